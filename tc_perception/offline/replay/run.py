"""Runs bags through the detector that the live node runs."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tc_perception.errors import BagError, TCError
from tc_perception.layout import DEFAULT_BEAMS
from tc_perception.offline.bags import Bag
from tc_perception.offline.ingest.spans import read_spans
from tc_perception.offline.inspection import topics
from tc_perception.offline.replay.config import select_configured_sonar
from tc_perception.offline.replay.log import Log
from tc_perception.offline.replay.playback import Playback
from tc_perception.offline.replay.scoring import score
from tc_perception.pipeline.detector import Detector, Reading
from tc_perception.pipeline.model import Model
from tc_perception.pipeline.model_io import load_model
from tc_perception.progress import Progress, quietly
from tc_perception.settings import DoorSettings, GateSettings, KeepoutSettings, SensorSettings


@dataclass(frozen=True)
class ReplayOptions:
    topic_options: topics.TopicOptions = field(default_factory=topics.TopicOptions)
    gate: GateSettings = field(default_factory=GateSettings)
    doors: DoorSettings = field(default_factory=DoorSettings)
    keepout: KeepoutSettings = field(default_factory=KeepoutSettings)
    span_times: str | None = None


# Is given the detector, the time and any reading, after each message and each tick of the clock.
Watcher = Callable[[Detector, float, Reading | None], None]


def replay(
    path: str | Path,
    model: Model | str | Path,
    options: ReplayOptions | None = None,
    *,
    truth: str | Path | None = None,
    timeline: str | Path | None = None,
    annotate: str | Path | None = None,
    mcap: str | Path | None = None,
    watcher: Watcher | None = None,
    progress: Progress = quietly,
) -> dict[str, Any]:
    """Stream one bag. Every `time` in the result is in seconds from its first message.

    `timeline`, `annotate` and `mcap` are files to write.
    """
    options = options or ReplayOptions()
    model = model if isinstance(model, Model) else load_model(model)
    if timeline:
        from tc_perception.offline.replay.timeline import draw_timeline, picture_kind

        picture_kind(Path(timeline))
    with Bag(path) as bag, ExitStack() as outputs:
        spans = []
        if truth:
            spans = read_spans(truth, bag.start, bag.end, options.span_times, options.doors)
        camera = topics.choose_camera(bag, options.topic_options.image_topic)
        sensors, sonar = _sonar_for(model, bag, select_configured_sonar(bag, options.topic_options))
        detector = Detector(model, sensors, options.gate, options.doors, options.keepout)
        playback = Playback(bag, detector, options.topic_options, camera, sonar)
        log = Log(detector, spans, keep_readings=bool(timeline))
        watchers = [watcher] if watcher else []
        if annotate:
            watchers.append(outputs.enter_context(_annotating(Path(annotate), model, bag)))
        if mcap:
            from tc_perception.offline.replay.mcap_output import writing_mcap

            watchers.append(outputs.enter_context(writing_mcap(Path(mcap), bag.start)).add)
        for time, reading in playback.run(progress):
            log.add(time, reading)
            for watch in watchers:
                watch(detector, time, reading)
        if not log.readings:
            raise BagError(f"{path} gave no reading. {playback.why_nothing()}")
        result: dict[str, Any] = {
            "bag": str(path),
            "start": bag.start,
            "duration": round(bag.end - bag.start, 6),
            "topics": playback.topics,
            "frames": detector.sensors.camera.received,
            "dropped": dict(+detector.sensors.camera.dropped),
            "readings": log.readings,
            "doubtful": log.doubtful,
            "reasons": log.reasons,
            "alerts": log.alerts,
            "states": log.states,
            "blocks": log.blocks,
            "faults": [
                {"time": round(time, 3), "part": fault.part, "message": fault.message}
                for time, fault in playback.faults.values()
            ],
            "notes": bag.notes,
        }
    if truth:
        result["score"] = score(log.alerts, log.states, spans, model.labels)
        result["score"]["judged_readings"] = log.judged
    if timeline:
        draw_timeline(Path(timeline), result, log.trace, spans)
    return result


def replay_many(
    bags: Sequence[str | Path],
    model: str | Path,
    options: ReplayOptions | None = None,
    *,
    truths: Sequence[str | Path | None] = (),
    jobs: int = -1,
    progress: Progress = quietly,
) -> list[dict[str, Any]]:
    """Replay in parallel, on joblib's active backend. A bag that is refused gives its `error`."""
    from joblib import Parallel, delayed

    load_model(model)
    pairs = list(zip(bags, truths or [None] * len(bags), strict=True))

    def calls() -> Iterator[Any]:
        # joblib takes more calls as earlier ones end. Before 1.3 it has no other sign of progress.
        for started, (bag, truth) in enumerate(pairs):
            progress("Replaying bags", started, len(pairs))
            yield delayed(_result_or_error)(bag, model, options, truth)

    return Parallel(n_jobs=jobs, pre_dispatch="n_jobs", batch_size=1)(calls())


def combine(results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Many bags' results under `bags`, with their totals, and every alert with its bag."""
    done = [result for result in results if "error" not in result]
    reasons = sum((Counter(result["reasons"]) for result in done), Counter[str]())
    return {
        "frames": sum(result["frames"] for result in done),
        "readings": sum(result["readings"] for result in done),
        "reasons": dict(reasons.most_common()),
        "alerts": [
            {**alert, "bag": result["bag"]} for result in done for alert in result["alerts"]
        ],
        "bags": list(results),
    }


def _sonar_for(
    model: Model, bag: Bag, chosen: topics.TopicOptions
) -> tuple[SensorSettings, topics.Sonar | None]:
    if model.optional_sonar:
        try:
            beams = chosen.sensors.get("beams") or DEFAULT_BEAMS
            return topics.sensor_settings(bag, chosen, beams, use_mounts=True)
        except BagError as error:
            if chosen.sonar_topic:
                raise
            bag.notes.append(f"No sonar was used. {error}")
    sensors, sonar = topics.sensor_settings(bag, chosen, model.layout.beams, model.mounted)
    if model.layout.beams and sonar is None:
        raise BagError(" ".join([model.sensor_mismatch(0), *bag.notes]))
    return sensors, sonar


@contextmanager
def _annotating(path: Path, model: Model, bag: Bag) -> Iterator[Watcher]:
    from tc_perception.offline.replay.annotation import Annotator
    from tc_perception.offline.video.writer import writing_video

    with writing_video(path) as video:
        annotator = Annotator(video, model, bag.path)
        yield annotator.add
        annotator.finish()


def _result_or_error(
    bag: str | Path, model: str | Path, options: ReplayOptions | None, truth: str | Path | None
) -> dict[str, Any]:
    try:
        return replay(bag, model, options, truth=truth)
    except TCError as error:
        return {"bag": str(bag), "error": str(error)}
