"""An observation to an answer for each door in it: from the whole frame, or from each doorway."""

import math
from typing import NamedTuple

import numpy as np

from tc_perception import reasons
from tc_perception.doors.door_map import Door
from tc_perception.doors.doorway import Doorway
from tc_perception.doors.echo import Echo
from tc_perception.doors.locator import Locator
from tc_perception.doors.viewpoints import Viewpoints
from tc_perception.labels import CLOSED, OPEN, UNKNOWN
from tc_perception.learning.rejection import MIN_CONFIDENCE
from tc_perception.pipeline.doorways import DoorwayFinder
from tc_perception.pipeline.model import Answer, Model
from tc_perception.sensing.pairing import Observation, Sensors
from tc_perception.settings import DoorSettings
from tc_perception.view import SeenDoorway

NO_ANSWER = Answer(UNKNOWN, UNKNOWN, 0.0, "", -1)
_STATE_BY_ECHO = {Echo.PLANE: CLOSED, Echo.BEYOND: OPEN}
# Past this slant an open leaf can look like a shut one, so `closed` needs higher log odds from the
# second classifier.
SAFE_SLANT, LOG_ODDS_PER_SLANT = 0.9, 14.0


class Judgement(NamedTuple):
    """`refusal` says why the model's answer does not count, or is empty."""

    answer: Answer
    refusal: str = ""
    door: Door | None = None
    doorway: SeenDoorway | None = None


class FrameJudge:
    """For a model of the whole frame or of a fixed region. A door map names the door faced."""

    def __init__(self, model: Model, locator: Locator | None, settings: DoorSettings) -> None:
        self._model, self._vectoriser, self._locator = model, model.vectoriser, locator
        self._viewpoints = {
            door.name: Viewpoints(model.for_door(door.name).viewpoints, settings)
            for door in (locator.doors if locator else ())
        }

    def judge(self, observation: Observation) -> list[Judgement]:
        door, refusal = self._locator.door_in_view() if self._locator else (None, "")
        vector = self._vectoriser.from_observation(observation)
        answer = self._model.classify_vector(vector, door.name if door else "")
        if door and self._locator and (pose := self._locator.pose):
            refusal = self._viewpoints[door.name].refusal(
                door, pose, answer.label, answer.confidence
            )
        return [Judgement(answer, refusal, door)]


class DoorwayJudge:
    """For a doorway model. The nearest doorway that can be judged comes first."""

    def __init__(self, model: Model, finder: DoorwayFinder, sensors: Sensors) -> None:
        self._model, self._vectoriser = model, model.vectoriser
        self._finder, self._sensors = finder, sensors

    def judge(self, observation: Observation) -> list[Judgement]:
        doorways, why_none = self._finder.find(observation)
        judgements = [self.judge_one(observation, doorway) for doorway in doorways]
        return judgements or [Judgement(NO_ANSWER, why_none)]

    def judge_one(self, observation: Observation, doorway: Doorway) -> Judgement:
        door, ring = doorway.door, self._sensors.ring_in_use
        if doorway.refusal:
            return Judgement(NO_ANSWER, doorway.refusal, door, SeenDoorway(doorway.crop))
        seen, echo = self._finder.measure(observation, doorway)
        vector = self._vectoriser.from_doorway(observation.picture, seen)
        answer = self._model.classify_vector(vector, door.name, check_confidence(doorway.slant))
        refusal = ""
        if self._model.for_door(door.name).by_echo:
            state = _STATE_BY_ECHO.get(echo)
            answer = Answer(state, state, 1.0, "", answer.example) if state else NO_ANSWER
            refusal = "" if state else reasons.NO_CLEAR_ECHO
        if ring and ring.too_many_dead:
            refusal = reasons.FAULTY_SONARS
        elif echo is Echo.BEFORE and not self._surely_open(answer, vector):
            refusal = reasons.IN_THE_WAY
        elif echo is Echo.PLANE and answer.label == OPEN:
            refusal = reasons.LEAF_ECHO
        return Judgement(answer, refusal, door, seen)

    def _surely_open(self, answer: Answer, vector: np.ndarray) -> bool:
        """An early echo may be from the open leaf, or from a person who hides a shut one."""
        return answer.label == OPEN and self._model.check_agrees(vector[None], OPEN)[0]


def check_confidence(slant: float) -> float:
    discount = math.exp(-LOG_ODDS_PER_SLANT * max(slant - SAFE_SLANT, 0))
    return MIN_CONFIDENCE / (MIN_CONFIDENCE + (1 - MIN_CONFIDENCE) * discount)
