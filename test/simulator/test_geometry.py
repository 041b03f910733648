import math
from itertools import product

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from simulator import DOORS, Localiser, Office, Pose, Scene, approach, bags, teaching_snapshots
from simulator.floor import behind_another_door, clearance, line_clearance
from simulator.plan import ROBOT_RADIUS

WIDEST = math.radians(55)


def to_map(frame, *messages):
    """The 4x4 matrix that takes points from a frame to the map."""
    links = {link.child_frame_id: link for message in messages for link in message.transforms}
    matrix = np.eye(4)
    while frame != "map":
        t, q = links[frame].transform.translation, links[frame].transform.rotation
        step = np.eye(4)
        step[:3, :3] = Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix()
        step[:3, 3] = t.x, t.y, t.z
        matrix, frame = step @ matrix, links[frame].header.frame_id
    return matrix


@pytest.mark.parametrize(
    ("size", "slant", "aim"),
    [((320, 240), 0.0, 0.0), ((320, 240), 0.3, 0.25), ((424, 240), -0.3, -0.3)],
)
def test_a_door_projected_through_tf_and_camera_info_lands_on_the_rendered_door(size, slant, aim):
    door = DOORS["fire"]
    pose = door.centre.moved(0, turn=slant).moved(-4.2, turn=aim)
    with Office(*size) as office:
        office.set_scene(Scene(doors={"fire": 0.0}))
        rgb = office.picture(pose)
    frame = bags.image_message(0, rgb)[1].header.frame_id
    camera = to_map(
        frame, bags.static_transforms_message(0), bags.transforms_message(0, pose, pose)
    )
    left, right = door.jambs
    corners = [(*left, 0, 1), (*right, 0, 1), (*right, door.height, 1), (*left, door.height, 1)]
    projection = bags.camera_info_message(0, *size).p.reshape(3, 4) @ np.linalg.inv(camera)
    u, v, w = projection @ np.transpose(corners)
    outline = np.round(16 * np.column_stack([u / w, v / w])).astype(np.int32)
    projected = cv2.fillConvexPoly(np.zeros(rgb.shape[:2], np.uint8), outline, 1, shift=4) > 0
    red = rgb[..., 0] > 2.0 * rgb[..., 1:].max(axis=2)
    red &= cv2.dilate(projected.astype(np.uint8), np.ones((21, 21))) > 0
    assert (red & projected).sum() / (red | projected).sum() > 0.88


def test_tf_puts_the_sonar_at_the_believed_pose():
    true, believed = Pose(15.0, 9.0, 3.1), Pose(15.1, 8.8, -3.1)
    frame = bags.scan_message(0, np.ones(24)).header.frame_id
    matrix = to_map(
        frame, bags.static_transforms_message(0), bags.transforms_message(0, true, believed)
    )
    assert (*matrix[:2, 3], math.atan2(matrix[1, 0], matrix[0, 0])) == pytest.approx(believed)


def test_the_localisers_error_has_the_stated_size_and_drifts():
    localiser = Localiser(0)
    errors = np.array([localiser.locate(Pose(0.0, 0.0, 0.0)) for _ in range(20_000)])
    assert errors.std(axis=0) == pytest.approx([0.1, 0.1, 0.04], rel=0.15)
    assert np.diff(errors, axis=0).std(axis=0) == pytest.approx([0.02, 0.02, 0.008], rel=0.1)


def test_slanted_approaches_start_far_off_and_keep_the_door_in_sight(office, monkeypatch):
    monkeypatch.setattr(office, "observe", lambda pose, dt: (None, None))
    starts, bearings = [], []
    for door, side, state in product(DOORS, (1, -1), ("open", "closed")):
        doorway = DOORS[door].facing(side)
        frames = list(approach(office, door, state, light=0, side=side, start=6, off_axis=WIDEST))
        assert 3.2 <= frames[0].distance <= 6
        assert frames[-1].distance < 1.5
        assert all(clearance(frame.pose) > ROBOT_RADIUS for frame in frames)
        assert line_clearance(frames[0].pose, doorway) > 0
        before = -frames[0].pose.relative_to(doorway).x
        assert math.cos(frames[0].off_axis) == pytest.approx(before / frames[0].distance)
        starts.append((frames[0].distance, frames[0].off_axis))
        bearings.append(frames[0].pose.bearing(doorway))
    farthest, widest = np.max(starts, axis=0)
    assert farthest > 5.9
    assert math.radians(40) < widest < WIDEST + 0.05
    assert np.std(bearings) > 0.08


def test_a_door_behind_another_is_not_in_sight():
    doorway = DOORS["office"].facing(-1)
    assert behind_another_door(DOORS["fire"].centre.moved(0.4), doorway)
    assert not behind_another_door(DOORS["fire"].centre.moved(-0.4), doorway)


def test_teaching_views_can_be_far_and_slanted(office):
    views = teaching_snapshots(office, "fire", "open", 30, light=0, farthest=6, off_axis=WIDEST)
    assert 4 < max(view.pose.distance(DOORS["fire"].centre) for view in views) <= 6
    assert 0.7 < max(view.pose.off_axis(DOORS["fire"].centre) for view in views) <= WIDEST


def test_an_angle_in_degrees_is_refused(office):
    with pytest.raises(ValueError, match="radians"):
        next(approach(office, "lab", light=0, off_axis=55))
