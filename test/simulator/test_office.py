import math

import cv2
import numpy as np
import pytest
from scipy import ndimage

from simulator import (
    DATA_SETS,
    DOORS,
    PEOPLE,
    T1,
    VISIBLE_DOORS,
    Office,
    Scene,
    approach,
    occupancy_map,
    paper_data_sets,
    teaching_snapshots,
)
from simulator.floor import line_clearance, random_pose
from simulator.plan import ROBOT_RADIUS, ROOMS


def look(office, scene, pose):
    office.set_scene(scene)
    office.reseed(0)
    return office.picture(pose).astype(int)


def test_an_episode_depends_only_on_its_arguments(office):
    def views(office, seed):
        snapshots = teaching_snapshots(office, "lab", "closed", 2, light=1, seed=seed)
        frames = list(approach(office, "fire", light=2, seed=seed, person="crossing", start=1.2))
        return [view.rgb.tobytes() + view.ranges.tobytes() for view in snapshots + frames]

    other = views(office, 1)
    with Office(160, 120, seed=9) as fresh:
        expected = views(fresh, 0)
    assert views(office, 0) == expected
    assert not set(other) & set(expected)


@pytest.mark.parametrize("door", VISIBLE_DOORS)
def test_a_visible_door_changes_the_picture(office, door):
    pose = DOORS[door].centre.moved(-2)
    shut, wide = (look(office, Scene(doors={door: angle}), pose) for angle in (0, 1.6))
    assert abs(shut - wide)[:80, 60:100].mean() > 8


def test_light_changes_the_picture(office):
    first, second = (look(office, Scene(n), DOORS["lab"].centre.moved(-2)) for n in (1, 2))
    assert abs(first - second).mean() > 5


def test_culling_hides_nothing(office, monkeypatch):
    rng = np.random.default_rng(0)
    poses = [random_pose(rng, room) for room in list(ROOMS) * 3]
    culled = [look(office, Scene(), pose) for pose in poses]
    monkeypatch.setattr(office, "_in_view", lambda pose: True)
    assert np.array_equal(culled, [look(office, Scene(), pose) for pose in poses])


@pytest.mark.parametrize("door", DOORS)
def test_a_door_has_a_clear_run_on_both_sides_and_a_way_round(door):
    ends = [DOORS[door].centre.moved(step) for step in (-4, 4)]
    assert line_clearance(*ends) > ROBOT_RADIUS
    grid = occupancy_map()
    free = (grid.cells == 0).astype(np.uint8)
    cv2.line(free, *(grid.cell(*jamb)[::-1] for jamb in DOORS[door].jambs), 0, 2)
    regions, _ = ndimage.label(ndimage.distance_transform_edt(free) * 0.05 > ROBOT_RADIUS)
    front, back = (regions[grid.cell(end.x, end.y)] for end in ends)
    assert front == back != 0


@pytest.mark.parametrize("side", [1, -1])
def test_teaching_views_face_the_door_from_the_side_asked(office, side):
    doorway = DOORS["meeting"].facing(side)
    for view in teaching_snapshots(office, "meeting", "ajar", 10, light=0, side=side):
        assert view.label == "closed"
        assert 1 <= view.pose.distance(doorway) <= 3.5
        assert abs(view.pose.bearing(doorway)) < math.radians(13)
        assert abs(doorway.bearing(view.pose)) > math.radians(150)


@pytest.mark.parametrize(("door", "truth"), [("lobby", "closed"), (None, "no_door")])
def test_an_approach_keeps_its_pace_and_the_sonar_agrees(office, door, truth):
    frames = list(approach(office, door, light=0))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(61) / 10)
    assert np.diff([frame.distance for frame in frames]) == pytest.approx(-0.05, abs=0.005)
    assert {frame.truth for frame in frames} == {truth}
    assert np.median([abs(frame.ranges[0] - frame.distance) for frame in frames[-20:]]) < 0.1


@pytest.mark.parametrize("person", ["standing", "crossing"])
@pytest.mark.parametrize("side", [1, -1])
def test_a_person_comes_to_the_doorway(office, person, side):
    frames = approach(office, "lab", "open", light=0, side=side, person=person, start=2.0)
    spots = [spot for _ in frames for spot in office.scene.people.values()]
    assert min(spot.distance(DOORS["lab"].centre) for spot in spots) < 0.7
    assert (spots[0].distance(spots[-1]) > 0.5) == (person == "crossing")


def test_the_papers_data_sets_and_tasks(office):
    sets = paper_data_sets(office, 3)
    assert tuple(sets) == DATA_SETS
    assert {data.images.shape + data.ranges.shape for data in sets.values()} == {
        (3, 120, 160, 3, 3, 24)
    }
    assert (len(sets), len(T1), len(PEOPLE)) == (9, 13, 4)
    assert {name for plus, minus in T1.values() for name in plus + minus} == set(sets)
    assert list(T1.values())[-1] == (("open",), ("closed",))


def test_an_unknown_name_is_refused():
    with pytest.raises(ValueError, match="no 'cellar'"):
        Scene(doors={"cellar": 0.0})
