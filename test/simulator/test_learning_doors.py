"""Teaching and driving in the simulated office, through the three-reading gate."""

import numpy as np

from simulator import GLASS_DOOR, VISIBLE_DOORS, approach, teaching_snapshots
from tc_perception import TCClassifier, encode
from tc_perception.doors.gate import Gate


def teach(office, door, count, people=0.0, sonar=True):
    """`count` snapshots of each label in each of four lights."""
    views = [
        view
        for light in range(1, 5)
        for label in ("open", "closed", "no_door")
        for view in teaching_snapshots(office, door, label, count, light=light, people=people)
    ]
    X = [encode(view.rgb, view.ranges if sonar else None) for view in views]
    return TCClassifier().fit(X, [view.label for view in views], np.repeat(range(4), 3 * count))


def alerts(model, frames):
    gate = Gate()
    labels = ((model.decide(encode(f.rgb, f.ranges))[0], f.time) for f in frames)
    return {gate.state for label, time in labels if gate.update(label, time)}


def test_the_sonar_decides_the_glass_door_with_no_wrong_alert(office):
    model = teach(office, GLASS_DOOR, 15)
    assert list(model.metric_summary_) == ["front sonar"]
    for first, state in enumerate(("open", "closed"), 80_000):
        drives = (approach(office, GLASS_DOOR, state, light=first + 2 * n) for n in range(5))
        found = [alerts(model, frames) for frames in drives]
        assert set().union(*found) == {state} and sum(map(len, found)) >= 4
    assert not {"open", "closed"} & set(teach(office, GLASS_DOOR, 15, sonar=False).decidable_)


def test_a_person_in_the_doorway_is_no_shut_door(office):
    model = teach(office, "fire", 5, people=0.2)
    for light in range(7, 10):
        assert alerts(model, approach(office, "fire", "closed", light=light)) == {"closed"}
        for person in ("standing", "crossing"):
            frames = approach(office, "fire", "open", light=light, person=person)
            assert "closed" not in alerts(model, frames)


def test_six_doors_taught_in_one_light_are_known_in_five_others(office):
    def views(door, label, count, lights, **options):
        each = (teaching_snapshots(office, door, label, count, light=n, **options) for n in lights)
        return [encode(view.rgb, view.ranges) for snapshots in each for view in snapshots]

    labels, others = ("open", "closed", "no_door"), range(5, 10)
    truth, errors, right, false_closed = np.repeat(labels[:2], 40), 0, 0, 0
    for door in VISIBLE_DOORS:
        X = np.vstack([views(door, label, 20, [1]) for label in labels])
        model = TCClassifier().fit(X, np.repeat(labels, 20))
        result = model.assess(np.vstack([views(door, label, 8, others) for label in labels[:2]]))
        errors, right = errors + sum(result.guesses != truth), right + sum(result.labels == truth)
        false_closed += sum(model.decide(views(door, "open", 12, others, people=1)) == "closed")
    assert errors <= 6 and right >= 335 and false_closed <= 4
