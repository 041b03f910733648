"""What the HTML pages share: template filters for snapshots, and writing the page."""

import base64
import math
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np

from tc_perception.errors import StorageError
from tc_perception.sensing.pictures import open_picture
from tc_perception.sensing.ranges import normalise_ranges
from tc_perception.storage.atomic import replacing
from tc_perception.storage.snapshot import Snapshot
from tc_perception.storage.store import SnapshotStore

DOCTYPE = b"<!doctype html"
QUALITY = 75


def check_replaceable(path: Path) -> None:
    """Refuse to overwrite anything but an HTML page, such as a data file given as --out."""
    try:
        if not path.is_file():  # Reading a pipe or a terminal would wait.
            return
        with path.open("rb") as file:
            head = file.read(len(DOCTYPE)).lower()
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error
    if head not in (b"", DOCTYPE):
        raise StorageError(f"{path} is not an HTML page, so it was kept. Choose another --out.")


def write_page(
    path: Path, template: str, store: SnapshotStore | None = None, **values: Any
) -> None:
    """Fill a template under `offline/`. Everything is escaped, and the pictures are inside."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("tc_perception", "offline"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"percent": percent, "data_uri": data_uri, "beams": _beams}
    if store is not None:
        pages.filters["picture"] = lambda snapshot: data_uri(_picture(store, snapshot), "jpeg")
    page = pages.get_template(template).render(values)
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def data_uri(image: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def _picture(store: SnapshotStore, snapshot: Snapshot) -> bytes:
    rgb = open_picture(store.picture(snapshot.id))
    if snapshot.doorway:
        snapshot.doorway.crop.draw(rgb)
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()


def _beams(snapshot: Snapshot) -> dict[str, str]:
    """SVG paths for the ring's `echo`, `silent` and `faulty` wedges: radius 100, front up."""
    paths = {"silent": "", "faulty": "", "echo": ""}
    shares = normalise_ranges(np.asarray(snapshot.ranges), snapshot.profile.layout.max_range)
    half = 0.42 * math.tau / max(len(shares), 12)
    for beam, share in enumerate(shares.tolist()):
        kind = "faulty" if math.isnan(share) else "silent" if share == 1 else "echo"
        radius, angle = 100 * (share if kind == "echo" else 1), math.tau * beam / len(shares)
        corners = (
            f"L{-radius * math.sin(edge):.0f} {-radius * math.cos(edge):.0f}"
            for edge in (angle - half, angle + half)
        )
        paths[kind] += f"M0 0{''.join(corners)}Z"
    return paths
