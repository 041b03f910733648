"""Reads image folders, and the exports and videos among them, as snapshots."""

import hashlib
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from tc_perception import reasons
from tc_perception.errors import SensorError, SettingsError, StorageError
from tc_perception.labels import clean_label, standard_label
from tc_perception.layout import Layout
from tc_perception.offline.ingest.export import TABLE, ExportRow, match_rows
from tc_perception.offline.ingest.folder_labels import folder_labels
from tc_perception.offline.ingest.source import Source, labelled_again
from tc_perception.offline.ingest.video_source import VideoSource
from tc_perception.offline.picture_files import UNSUPPORTED_PHOTO, is_visible
from tc_perception.offline.video.reader import VIDEO_SUFFIXES
from tc_perception.pipeline.snapshots import Entry
from tc_perception.pipeline.vectors import Vectoriser
from tc_perception.sensing.compressed import Compressed
from tc_perception.sensing.frames import Encoded
from tc_perception.sensing.grid import cell_means
from tc_perception.sensing.picture_check import PictureCheck
from tc_perception.sensing.pictures import (
    IMAGE_SUFFIXES,
    MAX_FILE_BYTES,
    PICTURE_SIDE,
    keep_picture,
    read_image_file,
)
from tc_perception.sensing.sonar import natural_order
from tc_perception.storage.snapshot import Profile, Snapshot

_BAD_EXPOSURES = {reasons.TOO_DARK: "nearly black", reasons.OVEREXPOSED: "blank and white"}


class _Image(NamedTuple):
    path: Path
    label: str
    row: ExportRow


class FolderSource(Source):
    def entries(self) -> Iterator[Entry]:
        try:
            images = list(self._images())
        except OSError as error:
            raise StorageError(f"Cannot read {error.filename}: {error.strerror}.") from error
        videos: list[_Image] = []
        copies: defaultdict[str, list[_Image]] = defaultdict(list)
        for done, image in enumerate(images):
            self.progress("Finding images", done, len(images))
            if not image.label:
                self.skipped["images outside a label's subfolder (give --label)"] += 1
                continue
            with self._skipping_unreadable(image.path):
                labelled = image._replace(label=clean_label(image.label))
                if image.path.suffix.lower() in VIDEO_SUFFIXES:
                    videos.append(labelled)
                else:
                    copies[image.row.key or self._key(image.path)].append(labelled)
        for done, (key, same) in enumerate(copies.items()):
            self.progress("Importing images", done, len(copies))
            if len({image.label for image in same}) > 1:
                self._leave_out(key, same)
                continue
            self.skipped["already imported"] += len(same) - 1
            with self._skipping_unreadable(same[0].path):
                yield self._entry(key, same[0])
        for path, label, _ in videos:
            options = replace(self.options, label=label)
            shared = self.store, self.stored, self.skipped, self.notes, self.progress
            with self._skipping_unreadable(path, "videos"):
                yield from VideoSource(path, options, *shared).entries()

    def _images(self) -> Iterator[_Image]:
        """Every image, with the label of its folder within the nearest export or the source."""
        groups: defaultdict[Path, list[Path]] = defaultdict(list)
        unsupported: Counter[str] = Counter()
        parent = self.path.parent  # The source may be one label's folder of an export.
        in_export = self.path.name != ".." and (parent / TABLE).is_file()
        files = self._walk(self.path, parent if in_export else self.path, set())
        for base, path in sorted(files, key=lambda file: natural_order(str(file[1]))):
            suffix = path.suffix.lower()
            if suffix in IMAGE_SUFFIXES or suffix in VIDEO_SUFFIXES:
                groups[base].append(path)
            elif UNSUPPORTED_PHOTO.fullmatch(suffix):
                unsupported[suffix] += 1
            elif path.name != TABLE:
                self.skipped["stray files"] += 1
        for suffix, count in unsupported.items():
            self.skipped[f"{suffix} pictures"] = count
            self.notes.append(f"{suffix} pictures cannot be read. Convert them to JPEG or PNG.")
        known = {snapshot.label for snapshot in self.stored.values()}
        for base, paths in groups.items():
            depth = len(base.parts)
            folders = {path: tuple(map(unquote, path.parts[depth:-1])) for path in paths}
            labels = folder_labels(set(folders.values()), known)
            rows = match_rows(base, paths) if (base / TABLE).is_file() else {}
            for path in paths:
                row = rows.get(path, ExportRow())
                label = self.options.label or _label(row, path, labels[folders[path]])
                exported_as = row.label or unquote(row.file.parent.name)
                if standard_label(label) != standard_label(exported_as):
                    row = row._replace(confirmed=False, self_labelled=False)
                yield _Image(path, label, row)

    def _walk(self, folder: Path, base: Path, seen: set[Path]) -> Iterator[tuple[Path, Path]]:
        """Every visible file, after its nearest export or else `base`. Links are followed once."""
        seen.add(folder.resolve())
        base = folder if (folder / TABLE).is_file() else base
        for path in folder.iterdir():
            visible = is_visible(path.name)
            if visible and path.is_file():
                yield base, path
            elif not visible or not path.is_dir():
                self.skipped["stray files"] += 1
            elif path.resolve() not in seen:
                yield from self._walk(path, base, seen)

    def _key(self, path: Path) -> str:
        """A hash of the file, or the key of the snapshot that it was exported from."""
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES)
        for snapshot in self._by_picture_size.get(len(content), []):
            if self.store and self.store.picture(snapshot.id) == content:
                return snapshot.key
        return hashlib.sha256(content).hexdigest()[:32]

    @cached_property
    def _by_picture_size(self) -> dict[int, list[Snapshot]]:
        sizes = self.store.picture_sizes() if self.store else {}
        snapshots = defaultdict(list)
        for snapshot in self.stored.values():
            snapshots[sizes.get(snapshot.id, 0)].append(snapshot)
        return snapshots

    def _entry(self, key: str, image: _Image) -> Entry:
        path, label, row = image
        door = self.options.door or row.door
        relative = "/".join(path.parts[len(self.path.parts) :])
        source = os.fsencode(relative).decode(errors="replace")
        if key in self.stored:
            again = labelled_again(self.stored[key], label, door)
            return replace(again, source=source, confirmed=row.confirmed), b""
        vectors = self.options.vectors
        rgb = _read_reduced(path) if vectors.encoder == "grid" else read_image_file(path)
        beams = 0 if row.ranges is None else len(row.ranges)
        layout = Layout.of(vectors.encoder, beams, vectors.max_range)
        vector = Vectoriser(layout).from_rgb(rgb, row.ranges)
        grid = vector[: layout.image_width] if layout.encoder == "grid" else cell_means(rgb)
        exposure = _BAD_EXPOSURES.get(PictureCheck().defect(grid))
        if exposure and not row.key:  # An export is read back whole.
            raise SensorError(f"The picture is {exposure}, so it shows nothing to learn.")
        snapshot = Snapshot(
            key,
            label,
            row.session or self.session,
            path.stat().st_mtime if row.time is None else row.time,
            Profile(layout, row.camera, row.reach if beams else 0.0, row.mounted),
            vector,
            row.ranges,
            door,
            row.pose,
            source,
            doorway=row.doorway,
            confirmed=row.confirmed,
            self_labelled=row.self_labelled,
        )
        return snapshot, keep_picture(rgb)

    def _leave_out(self, key: str, copies: list[_Image]) -> None:
        paths = " and ".join(str(image.path) for image in copies)
        message = f"{paths} are one picture under different labels. Remove the wrong one."
        if key in self.stored:
            raise SettingsError(f"{message} Nothing changed.")
        self.skipped["copies under different labels"] += len(copies)
        self.notes.append(message)

    @contextmanager
    def _skipping_unreadable(self, path: Path, what: str = "images") -> Iterator[None]:
        try:
            yield
        except (SensorError, SettingsError, OSError) as error:
            self.skipped[f"unreadable {what}"] += 1
            self.notes.append(str(error) if str(path) in str(error) else f"{path}: {error}")


def _read_reduced(path: Path) -> np.ndarray:
    """An upright JPEG is decoded little larger than the stored picture, which the grid allows."""
    if path.suffix.lower() in (".jpg", ".jpeg") and path.stat().st_size <= MAX_FILE_BYTES:
        with suppress(SensorError):  # It is raised again below, with the file's name.
            file = Compressed(memoryview(path.read_bytes()))
            if file.orientation() == 1:
                short, long = sorted((file.width, file.height))
                return Encoded(file).reduced_rgb(math.ceil(PICTURE_SIDE * short / long))
    return read_image_file(path)


def _label(row: ExportRow, path: Path, folder_label: str) -> str:
    """The folder's label. An exported picture that was not moved must still agree with its row."""
    if not row.label or row.file != path:
        return folder_label
    if standard_label(row.label) in map(standard_label, (folder_label, unquote(path.parent.name))):
        return row.label
    if folder_label:
        raise SettingsError(
            f"{row.where} has the label {row.label}, but its picture is under {folder_label}. "
            "Move the picture to the folder of its label."
        )
    return row.label
