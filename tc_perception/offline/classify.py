"""Runs a model on photos, folders and video files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.crop import Crop, as_region
from tc_perception.errors import SensorError, SettingsError
from tc_perception.labels import UNKNOWN
from tc_perception.offline.inspection.file_kind import BAG_SUFFIXES
from tc_perception.offline.picture_files import find_pictures
from tc_perception.offline.replay.annotation import Annotator, draw_frame, title_of
from tc_perception.offline.replay.log import Log
from tc_perception.offline.video.reader import Video, image_message, is_video, video_sensors
from tc_perception.offline.video.writer import RATE, VideoWriter, writing_video
from tc_perception.pipeline.detector import Detector, Reading
from tc_perception.pipeline.judges import DoorwayJudge, FrameJudge, Judgement
from tc_perception.pipeline.model import Answer, Model
from tc_perception.pipeline.model_io import load_model
from tc_perception.progress import Progress, quietly
from tc_perception.sensing.pairing import Observation
from tc_perception.sensing.pictures import read_image_file
from tc_perception.settings import GateSettings, SensorSettings
from tc_perception.view import DOORWAY, SeenDoorway

UNREADABLE = Answer(UNKNOWN, UNKNOWN, 0.0, "unreadable file", -1)
SECONDS_A_PHOTO = 1

Region = tuple[float, ...] | None


def classify(
    paths: Sequence[str | Path],
    model: Model | str | Path,
    *,
    region: str | Sequence[float] | None = None,
    gate: GateSettings | None = None,
    reading_period: float | None = None,
    annotate: str | Path | None = None,
    progress: Progress = quietly,
) -> dict[str, Any]:
    """`results` has a row for each photo, each reading of a video, and each unreadable file.

    `failed` lists those of `paths` of which nothing could be read.
    """
    model = model if isinstance(model, Model) else load_model(model)
    box = None if region is None else as_region(region)
    _check_model(model, box)
    found = {path: _files(Path(path).expanduser()) for path in paths}
    files = list(dict.fromkeys(file for own in found.values() for file in own))
    with writing_video(Path(annotate)) if annotate else nullcontext() as writer:
        run = _Run(model, box, gate or GateSettings(), reading_period, writer, progress)
        for done, file in enumerate(files):
            progress("Classifying", done, len(files))
            run.add(file)
        read = {row["source"] for row in run.results if "error" not in row}
        if not read:
            errors = [row["error"] for row in run.results]
            raise SettingsError(" ".join(errors[:3]) or _nothing_in(paths))
    return {
        "results": run.results,
        "labels": dict(Counter(row["label"] for row in run.results).most_common()),
        "reasons": dict(Counter(r["reason"] for r in run.results if r["reason"]).most_common()),
        "alerts": [{**a, "source": v["source"]} for v in run.videos for a in v["alerts"]],
        "videos": run.videos,
        "failed": [str(path) for path, own in found.items() if read.isdisjoint(map(str, own))],
    }


class _Run:
    def __init__(
        self,
        model: Model,
        region: Region,
        gate: GateSettings,
        reading_period: float | None,
        writer: VideoWriter | None,
        progress: Progress,
    ) -> None:
        self._model, self._region, self._gate = model, region, gate
        self._sensors = video_sensors(reading_period)
        self._writer, self._progress = writer, progress
        self.results: list[dict[str, Any]] = []
        self.videos: list[dict[str, Any]] = []

    def add(self, path: Path) -> None:
        try:
            if is_video(path):
                self._add_video(Video(path))
            elif path.suffix.lower() in BAG_SUFFIXES:
                raise SensorError(f"{path} is a bag. Use `replay`.")
            else:
                self._add_photo(path)
        except SensorError as error:
            self.results.append({**_row(path, UNREADABLE), "error": str(error)})

    def _add_photo(self, path: Path) -> None:
        rgb = read_image_file(path)
        answer = self._model.classify(rgb, region=self._region)
        self.results.append(_row(path, answer))
        if self._writer:
            observation = Observation(image_message(rgb, "rgb8"), None, 0.0)
            reading = Reading(
                observation,
                **answer._asdict(),
                doubtful=False,
                door="",
                run=0,
                alert=False,
                doorway=_doorway(self._region),
            )
            height = self._writer.panel_height
            picture = draw_frame(reading, self._model, answer.label, title_of(path), height, None)
            self._writer.add(picture, SECONDS_A_PHOTO * RATE)

    def _add_video(self, video: Video) -> None:
        detector = _PictureDetector(self._model, self._region, self._sensors, self._gate)
        log = Log(detector, (), keep_readings=False)
        annotator = self._writer and Annotator(self._writer, self._model, video.path)
        for time, frame in video.frames(self._sensors.reading_period, self._progress):
            reading = detector.on_image(frame, time)
            log.add(time, reading)
            if annotator:
                annotator.add(detector, time, reading)
            if reading:
                self.results.append({**_row(video.path, reading), "time": round(time, 3)})
        if annotator:
            annotator.finish()
        if not log.readings:
            faults = " ".join(fault.message for fault in detector.faults(time))
            raise SensorError(f"{video.path} gave no reading. {faults}")
        interval = time / max(log.readings - 1, 1)
        if interval > self._gate.max_gap and not log.alerts:
            video.notes.append(
                f"Its frames are {interval:.1f} s apart, too far to count as a row of three. "
                "Give a larger --max-gap."
            )
        self.videos.append(
            {
                "source": str(video.path),
                "frames": video.frames_read,
                "readings": log.readings,
                "reasons": log.reasons,
                "alerts": log.alerts,
                "states": log.states,
                "notes": video.notes,
            }
        )


class _RegionJudge(FrameJudge):
    """Asks `Model.classify`, which can judge any model's region without a door map."""

    def __init__(self, model: Model, region: Region) -> None:
        self._model, self._region = model, region

    def judge(self, observation: Observation) -> list[Judgement]:
        answer = self._model.classify(observation.picture, region=self._region)
        return [Judgement(answer, doorway=_doorway(self._region))]


class _PictureDetector(Detector):
    """The node's detector, which with a region or a doorway model asks `_RegionJudge`."""

    def __init__(
        self, model: Model, region: Region, sensors: SensorSettings, gate: GateSettings
    ) -> None:
        self._own_judge = None
        if region or model.view.kind == DOORWAY:
            self._own_judge = _RegionJudge(model, region)
            model = replace(model, layout=replace(model.layout, beams=0))  # It needs no sonar.
        super().__init__(model, sensors, gate)

    def _judge_for(self, model: Model) -> FrameJudge | DoorwayJudge:
        return self._own_judge or super()._judge_for(model)


def _check_model(model: Model, region: Region) -> None:
    """Refuse at once what the model would refuse for every picture."""
    if model.layout.beams and model.view.kind != DOORWAY:
        raise SettingsError(
            f"The model was taught with {model.layout.beams} sonar beams, and photos and videos "
            "have no sonar. Train it with --camera-only, or `replay` a bag."
        )
    try:
        model.classify(np.zeros((10, 10, 3), np.uint8), region=region)
    except SensorError as error:
        hint = " The option is --region X0,Y0,X1,Y1." if region is None else ""
        raise SettingsError(f"{error}{hint}") from error


def _files(path: Path) -> list[Path]:
    with suppress(OSError):  # Reading it will say what is wrong.
        if path.is_dir():
            return find_pictures(path)
    return [path]


def _nothing_in(paths: Sequence[str | Path]) -> str:
    return f"There is no photo or video in {', '.join(map(str, paths))}. For a bag, use `replay`."


def _doorway(region: Region) -> SeenDoorway | None:
    return None if region is None else SeenDoorway(Crop.of_region(region))


def _row(path: Path, answer: Answer | Reading) -> dict[str, Any]:
    return {
        "source": str(path),
        "label": answer.label,
        "guess": answer.guess,
        "confidence": round(answer.confidence, 4),
        "reason": answer.reason,
    }
