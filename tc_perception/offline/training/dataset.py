"""Stored snapshots as arrays of one layout, from sensors that belong together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from tc_perception.errors import LearningError, SettingsError
from tc_perception.labels import CLOSED, NO_DOOR, OPEN
from tc_perception.layout import DEFAULT_ENCODER, DEFAULT_MAX_RANGE, Layout
from tc_perception.offline.training.starter_examples import StarterExamples
from tc_perception.pipeline.vectors import WHOLE_PICTURE, Vectoriser
from tc_perception.progress import Progress, quietly
from tc_perception.sensing.pictures import open_picture
from tc_perception.settings import TrainSettings, VectorSettings
from tc_perception.storage.snapshot import Profile, Snapshot, same_reach
from tc_perception.storage.store import SnapshotStore
from tc_perception.storage.tasks import DOOR, Task, load_tasks, target_task
from tc_perception.view import DOORWAY, FRAME, WHOLE_FRAME, View


@dataclass(frozen=True, eq=False)
class Dataset:
    """Row i of `X`, and of `grids` (10x10 RGB as uint8), belongs to snapshot i.

    `task` is the one to learn, and `defined_tasks` are those of the task file. A model also
    learns from the `starter`, whose examples are not among the rows.
    """

    snapshots: Sequence[Snapshot]
    X: np.ndarray
    grids: np.ndarray
    layout: Layout
    reach: float = 0.0
    notes: list[str] = field(default_factory=list)
    task: Task = DOOR
    defined_tasks: dict[str, Task] = field(default_factory=dict)
    view: View = WHOLE_FRAME
    starter: StarterExamples | None = None

    @property
    def labels(self) -> list[str]:
        return sorted({snapshot.label for snapshot in self.snapshots})

    def take(self, rows: np.ndarray) -> Dataset:
        snapshots = [self.snapshots[row] for row in rows]
        return replace(self, snapshots=snapshots, X=self.X[rows], grids=self.grids[rows])

    def with_starter_rows(self) -> Dataset:
        """With the starter's examples, if any, as the last rows."""
        if self.starter is None:
            return self
        added = self.starter.snapshots(self.layout)
        X = np.vstack([self.X, *(snapshot.vector for snapshot in added)])
        grids = np.vstack([self.grids, self.starter.grids])
        return replace(self, snapshots=[*self.snapshots, *added], X=X, grids=grids)

    def arrays(self, task: Task) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The task's X, y and groups, which are collection sessions."""
        rows, y = task.select(self.snapshots)
        return self.X[rows], y, np.array([self.snapshots[row].session.key for row in rows], str)


def sensor_profiles(snapshots: Sequence[Snapshot]) -> list[tuple[str, int]]:
    """Each profile in words, with its count, in order of appearance. Users count them from 1."""
    counts: Counter[str] = Counter()
    for profile, count in Counter(snapshot.profile for snapshot in snapshots).items():
        counts[str(profile)] += count
    return list(counts.items())


def load_dataset(
    store: SnapshotStore,
    settings: TrainSettings | None = None,
    *,
    encoder: str | None = None,
    max_range: float | None = None,
    progress: Progress = quietly,
) -> Dataset:
    """The usable snapshots. `encoder` and `max_range` default to those they were stored with.

    A starter brings its own encoder.
    """
    settings = settings or TrainSettings()
    defined = load_tasks(settings.tasks)
    snapshots = _of_profile(list(store.snapshots()), settings.profile)
    if not snapshots:
        raise LearningError(f"{store.path} has no labelled snapshots. Collect or import some.")
    task = target_task(settings.task, defined, sorted({s.label for s in snapshots}))
    starter, notes = None, list[str]()
    if settings.starter:
        _check_suits_starter(settings, task)
        starter = StarterExamples.read(settings.starter)
        encoder = starter.layout.encoder
        if not any(snapshot.doorway for snapshot in snapshots):
            snapshots = [replace(snapshot, doorway=WHOLE_PICTURE) for snapshot in snapshots]
    view = _choose_view(settings, task, snapshots)
    if view.kind == DOORWAY:
        task, snapshots = task.without(NO_DOOR), _with_doorway(snapshots, notes)
    profiles = list(dict.fromkeys(snapshot.profile for snapshot in snapshots))
    encoders = {profile.layout.encoder for profile in profiles}
    ranges = {profile.layout.max_range for profile in profiles}
    vectors = VectorSettings(
        encoder or (encoders.pop() if len(encoders) == 1 else DEFAULT_ENCODER),
        (ranges.pop() if len(ranges) == 1 else DEFAULT_MAX_RANGE)
        if max_range is None
        else max_range,
    )
    if not settings.camera_only:
        _refuse_mixed_sonar(snapshots, profiles, vectors.max_range)
    beams = 0 if settings.camera_only else profiles[0].layout.beams
    layout = Layout.of(vectors.encoder, beams, vectors.max_range)
    cameras = sorted({profile.camera or "image files" for profile in profiles})
    if len(cameras) > 1 and view.kind != DOORWAY:
        notes.append(
            f"The snapshots mix camera profiles ({', '.join(cameras)}). If their views differ, "
            "choose one with --profile; `inspect` lists them."
        )
    X = vectors_of(store, snapshots, layout, view, progress)
    grid = Layout()
    is_grid = layout.encoder == grid.encoder
    grids = X[:, : grid.width] if is_grid else vectors_of(store, snapshots, grid, view)
    reach = max(profile.reach for profile in profiles) if beams else 0.0
    grids = np.rint(grids * 255).astype(np.uint8)
    return Dataset(snapshots, X, grids, layout, reach, notes, task, defined, view, starter)


def vectors_of(
    store: SnapshotStore,
    snapshots: Sequence[Snapshot],
    layout: Layout,
    view: View = WHOLE_FRAME,
    progress: Progress = quietly,
) -> np.ndarray:
    """The stored live vector if it is of this encoder and view, and else one from the picture."""
    vectoriser = Vectoriser(layout, view)
    X = np.empty((len(snapshots), layout.width), np.float32)
    for row, snapshot in enumerate(snapshots):
        stored = snapshot.profile.layout
        same_encoder = (stored.digest or stored.encoder) == (layout.digest or layout.encoder)
        if view == WHOLE_FRAME and stored == layout:
            X[row] = snapshot.vector
        elif view == WHOLE_FRAME and same_encoder:
            X[row] = vectoriser.join(snapshot.vector[: layout.image_width], snapshot.ranges)
        else:
            rgb = open_picture(store.picture(snapshot.id))
            if view.kind == DOORWAY and snapshot.doorway:
                X[row] = vectoriser.from_doorway(rgb, snapshot.doorway)
            else:
                X[row] = vectoriser.from_rgb(rgb, snapshot.ranges)
            progress("Encoding pictures", row + 1, len(snapshots))
    return X


def _check_suits_starter(settings: TrainSettings, task: Task) -> None:
    if settings.view == FRAME:
        raise SettingsError("A starter looks at doorways. Leave out --view frame, or --starter.")
    if any(task.classes.get(label) != label for label in (OPEN, CLOSED)):
        raise SettingsError(
            f"A starter knows open and closed doors, not the task {task.name}. Leave out --starter."
        )


def _choose_view(settings: TrainSettings, task: Task, snapshots: Sequence[Snapshot]) -> View:
    """What the settings say or, failing that, what the snapshots of doors have in common."""
    if settings.region and settings.view:
        raise SettingsError("Give a region or a view, not both.")
    if settings.region:
        return View.of_region(settings.region)
    if settings.view:
        return View(settings.view)
    known = [bool(s.doorway) for s in snapshots if task.classes.get(s.label) in (OPEN, CLOSED)]
    if settings.starter:
        return View(DOORWAY)
    if any(known) and not all(known):
        raise LearningError(
            f"{sum(known)} snapshots record where their doorway is, and {known.count(False)} "
            "do not. Choose:"
            "\n  --view doorway  only the former, cropped to the doorway"
            "\n  --view frame    all of them, as whole frames"
        )
    return View(DOORWAY) if any(known) else WHOLE_FRAME


def _with_doorway(snapshots: Sequence[Snapshot], notes: list[str]) -> list[Snapshot]:
    kept = [s for s in snapshots if s.doorway and s.label != NO_DOOR]
    if not kept:
        raise LearningError(
            "No snapshot records where its doorway is. Collect or import with a door map, TF and "
            "camera_info, or leave out --view."
        )
    if left_out := len(snapshots) - len(kept):
        notes.append(f"{left_out} snapshots have no mapped doorway, and were not used.")
    return kept


def _of_profile(snapshots: list[Snapshot], number: int) -> list[Snapshot]:
    if not number:
        return snapshots
    profiles = sensor_profiles(snapshots)
    if number > len(profiles):
        raise SettingsError(f"There is no profile {number}; the data has {len(profiles)}.")
    return [snapshot for snapshot in snapshots if str(snapshot.profile) == profiles[number - 1][0]]


def _refuse_mixed_sonar(
    snapshots: list[Snapshot], profiles: list[Profile], max_range: float
) -> None:
    if all(
        one.layout.beams == other.layout.beams
        and same_reach(one.reach, other.reach, max_range)
        and (one.mounted == other.mounted or not one.layout.beams)
        for one, other in combinations(profiles, 2)
    ):
        return
    choices = "".join(
        f"\n  --profile {number}    {text} ({count} snapshots)"
        for number, (text, count) in enumerate(sensor_profiles(snapshots), 1)
    )
    raise LearningError(
        f"The snapshots come from different sensor profiles. Choose:{choices}"
        "\n  --camera-only  all of them, without sonar"
    )
