"""The demo of a mapped door: the block, the route round it, and the release."""

import math
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.doors.door_map import Point
from tc_perception.doors.poses import Pose
from tc_perception.offline.demo import RECORDING
from tc_perception.offline.demo.route import Routes
from tc_perception.offline.ingest.importing import ImportOptions, import_source
from tc_perception.offline.replay.annotation import draw_frame
from tc_perception.offline.replay.map_panel import draw_map
from tc_perception.offline.replay.run import ReplayOptions, replay
from tc_perception.offline.training.train import train
from tc_perception.offline.video.writer import VideoWriter
from tc_perception.pipeline.debug_image import BACKGROUND, GREEN, MARGIN, RED, TEXT, write
from tc_perception.pipeline.detector import Detector, Reading
from tc_perception.pipeline.model import Model
from tc_perception.progress import Progress, quietly
from tc_perception.settings import DoorSettings

TEACHING, SPANS = RECORDING / "office_teach.mcap", RECORDING / "office_teach.csv"
DRIVE, DOORS = RECORDING / "office_drive.mcap", RECORDING / "office_doors.yaml"
DATA, MODEL, ANIMATION = "office.db", "office.tcm", "demo.gif"
GOALS = {"the lab": (8.2, 11.3), "the lounge": (8.4, 0.9)}
GOAL_TOLERANCE = 0.5
MAP_CENTRE = (6.5, 6.6)
# The animation's frames for which a reading is shown, and one with an event.
READING_FRAMES, EVENT_FRAMES = 1, 20
CAPTION_HEIGHT = 34
COLOURS = {"blocked": RED, "released": GREEN}

Event = dict[str, Any]


def teach(folder: Path, progress: Progress = quietly) -> dict[str, Any]:
    """Import the views of the mapped doors and train, leaving both files in `folder`."""
    options = ImportOptions(spans=SPANS, doors=DoorSettings(str(DOORS)))
    import_source(TEACHING, folder / DATA, options, progress)
    return train(folder / DATA, folder / MODEL, progress=progress)


def drive(
    model: Path,
    video: VideoWriter,
    on_event: Callable[[Event], None] = lambda event: None,
    progress: Progress = quietly,
) -> dict[str, Any]:
    """Replay the drive, and draw it. The result's `events` are the changes of route."""
    trip, options = _Trip(video, on_event), ReplayOptions(doors=DoorSettings(str(DOORS)))
    result = replay(DRIVE, model, options, watcher=trip.add, progress=progress)
    return {**result, "events": trip.events}


class _Trip:
    """Plans again whenever the goal or the detector's mask changes, and draws each reading."""

    def __init__(self, video: VideoWriter, on_event: Callable[[Event], None]) -> None:
        self._video, self._on_event = video, on_event
        self._goals, self._goal = list(GOALS), ""
        self._blocked: list[str] = []
        self._routes: Routes | None = None
        self.events: list[Event] = []
        self._events_shown = 0

    def add(self, detector: Detector, time: float, reading: Reading | None) -> None:
        locator, pose, model = detector.locator, detector.pose, detector.model
        mask = detector.keepout.mask() if reading else None
        if not (reading and model and pose and locator and locator.map) or mask is None:
            return
        cause = self._next_goal(pose) or self._mask_change(detector, pose)
        if cause or self._routes is None:
            self._routes = Routes(locator.map, mask, GOALS[self._goal])
        route = self._routes.starting_at((pose.x, pose.y))
        if cause:
            self._report(time, cause, route)
        if reading.doorway or self._events_shown:  # It starts when the first door comes in range.
            self._draw(detector, model, time, reading, route)

    def _draw(
        self, detector: Detector, model: Model, time: float, reading: Reading, route: list[Point]
    ) -> None:
        height, event = self._video.panel_height, self.events[-1]
        site = draw_map(detector, height, MAP_CENTRE, route)
        title = f"{time:.1f} s   simulated office, sped up"
        picture = draw_frame(reading, model, detector.state, title, height, site)
        caption = np.full((CAPTION_HEIGHT, picture.shape[1], 3), BACKGROUND, np.uint8)
        text, colour = "At {time:.1f} s: {text}".format(**event), COLOURS.get(event["event"], TEXT)
        write(caption, text, (MARGIN, CAPTION_HEIGHT - 10), colour, 0.62)
        frames = EVENT_FRAMES if len(self.events) > self._events_shown else READING_FRAMES
        self._video.add(np.vstack([caption, picture]), frames)
        self._events_shown = len(self.events)

    def _next_goal(self, pose: Pose) -> Event | None:
        arrived = not self._goal or math.dist(pose[:2], GOALS[self._goal]) < GOAL_TOLERANCE
        if not (arrived and self._goals):
            return None
        self._goal = self._goals.pop(0)
        return {"event": "goal", "text": f"The robot sets out for {self._goal}."}

    def _mask_change(self, detector: Detector, pose: Pose) -> Event | None:
        before, self._blocked = self._blocked, detector.keepout.blocked
        for door in detector.locator.doors if detector.locator else ():
            if (door.name in before) != (blocked := door.name in self._blocked):
                event, distance = "blocked" if blocked else "released", door.distance(*pose[:2])
                state = detector.door_states.get(door.name)
                text = f"The {door.name} door is {state}, {distance:.1f} m away, and is {event}."
                return {
                    "event": event,
                    "door": door.name,
                    "distance": round(distance, 2),
                    "text": text,
                }
        return None

    def _report(self, time: float, cause: Event, route: list[Point]) -> None:
        metres = round(sum(math.dist(*step) for step in pairwise(route)), 1)
        name = "Route" if cause["event"] == "goal" else "New route"
        text = f"{cause['text']} {name}: {metres} m." if route else f"{cause['text']} No route."
        self.events.append({**cause, "time": round(time, 3), "route": metres, "text": text})
        self._on_event(self.events[-1])
