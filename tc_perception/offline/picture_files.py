"""Finds the photos and videos in a folder."""

import os
import re
from pathlib import Path

from tc_perception.offline.video.reader import is_video
from tc_perception.sensing.pictures import IMAGE_SUFFIXES
from tc_perception.sensing.sonar import natural_order

UNSUPPORTED_PHOTO = re.compile(
    r"\.(hei[cf]|avif|gif|jxl|jp2|p[bgnp]m|tga|exr|svg|dng|raw|cr[23]|nef|arw)"
)


def is_visible(name: str) -> bool:
    return not name.startswith((".", "__MACOSX"))


def find_pictures(folder: Path) -> list[Path]:
    """At any depth, in natural order. A linked folder is read once.

    What cannot be read is listed too, so that it is reported: a HEIC photo, or a locked folder.
    """
    seen, found = set[Path](), list[Path]()
    walk = os.walk(folder, onerror=lambda e: found.append(Path(e.filename)), followlinks=True)
    for parent, subfolders, names in walk:
        if (real := Path(parent).resolve()) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(filter(is_visible, subfolders))
        found += filter(_is_picture, (Path(parent, name) for name in names if is_visible(name)))
    return sorted(found, key=lambda path: natural_order(str(path)))


def _is_picture(path: Path) -> bool:
    suffix = path.suffix.lower()
    return bool(suffix in IMAGE_SUFFIXES or UNSUPPORTED_PHOTO.fullmatch(suffix) or is_video(path))
