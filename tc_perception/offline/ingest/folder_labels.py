"""Which of the folders above an image is its label."""

import re
from collections.abc import Collection, Sequence

from tc_perception.labels import CLOSE, DOOR_LABELS, OPEN, name_key, standard_label

Folders = tuple[str, ...]

_SPLIT = re.compile(
    r"(train(ing)?|trainval|val(id(ation)?)?|dev|eval(uation)?|test(ing)?|hold_?out)"
    r"(_?(set|data|split|images))?_?\d*|(seg|fold|split)_?(train|test|val|\d+)"
)
_GENERIC = re.compile(r"archive|data(_?set)?|images?|imgs?|photos|unlabell?ed")


def folder_labels(paths: Collection[Folders], known: Collection[str]) -> dict[Folders, str]:
    """For each image's folders, outermost first, the one that is its label, or "".

    That is the innermost door label. Otherwise it is the outermost folder that is not a split of a
    data set or a wrapper. `known` are the labels in use, which decide between nested folders.
    """
    wrappers = _wrappers(paths, known)
    inner = {
        path: [
            folder
            for depth, folder in enumerate(path, 1)
            if path[:depth] not in wrappers and not _GENERIC.fullmatch(name_key(folder))
        ]
        for path in paths
    }
    names = {name_key(folder) for folders in inner.values() for folder in folders}
    splits = set(filter(_SPLIT.fullmatch, names))
    # Beside `car` and `bus`, with no other split and no labels inside it, `train` is a vehicle.
    trains = [folders for folders in inner.values() if "train" in map(name_key, folders)]
    if splits == {"train"} and names != splits and all(len(folders) == 1 for folders in trains):
        splits = set()
    return {path: _label(folders, splits, known) for path, folders in inner.items()}


def _wrappers(paths: Collection[Folders], known: Collection[str]) -> set[Folders]:
    """The folders above a door label, and those around everything, as an unpacked archive's is."""
    has_open = any(OPEN in map(standard_label, path) for path in paths)
    wrappers: set[Folders] = set()
    for path in paths:
        doors = [n for n, folder in enumerate(path) if standard_label(folder) in DOOR_LABELS]
        if has_open and not doors:  # In open/close/ or cup/close/, `close` is a distance.
            doors = [n for n, folder in enumerate(path) if name_key(folder) == CLOSE]
        if doors:
            wrappers |= _parents(path[: doors[-1] + 1])
    leaves = set(paths).difference(*map(_parents, paths))
    if len(leaves) > 1:
        common = set.intersection(*map(_parents, leaves))
        names = {standard_label(folder) for path in common for folder in path}
        if names.isdisjoint({*DOOR_LABELS, CLOSE, *known}):
            wrappers |= common
    return wrappers


def _parents(path: Folders) -> set[Folders]:
    return {path[:depth] for depth in range(len(path))}


def _label(folders: Sequence[str], splits: Collection[str], known: Collection[str]) -> str:
    if folders and standard_label(folders[0]) in DOOR_LABELS:
        return folders[0]
    split = next((n for n, folder in enumerate(folders) if name_key(folder) in splits), None)
    if split is not None:
        folders = folders[split + 1 :] or folders[:split]
    in_use = [folder for folder in folders if standard_label(folder) in known]
    return next(iter(in_use or folders), "")
