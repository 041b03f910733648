import math
import signal
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point32, PolygonStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from visualization_msgs.msg import Marker, MarkerArray

from graph import cells, values, wait_for
from tc_perception.nodes.door_map_watcher import DoorMapWatcher
from tc_perception.nodes.subscriptions import LATCHED
from tc_perception.pipeline.detector import Detector
from tc_perception.settings import DoorSettings
from world import DOORS, FACING_LAB, floor, pose


@pytest.fixture
def place(camera_model, doors_file):
    """Puts a robot in front of the lab's door, with a classifier and a clean mask."""

    def start(robot, where=None, **parameters):
        robot.qos |= {"map": LATCHED, "pose": LATCHED}
        robot.publish("map", floor())
        robot.publish("pose", where or pose(*FACING_LAB))
        robot.masks = robot.listen(OccupancyGrid, "door/keepout_mask", LATCHED)
        process = robot.start(model=camera_model, doors=doors_file, **parameters)
        assert (cells(wait_for(lambda: robot.masks)[0]) == -1).all()
        return process

    return start


def blocked(robot):
    return (cells(robot.masks[-1]) == 100).any()


def block(robot):
    robot.show("closed")
    wait_for(lambda: blocked(robot), "a block")


def change_state(robot, transition):
    return robot.call(
        "door_classifier/change_state", ChangeState, transition=Transition(id=transition)
    )


def test_the_mask_has_the_maps_geometry_and_reaches_a_late_subscriber(robot, place):
    place(robot)
    block(robot)
    time.sleep(0.5)
    assert len(robot.masks) == 2
    late = robot.listen(OccupancyGrid, "door/keepout_mask", LATCHED)
    mask = wait_for(lambda: late)[0]
    assert (mask.header.frame_id, mask.info.width, mask.info.height) == ("map", 200, 100)
    assert mask.info.resolution == pytest.approx(0.05)
    assert set(np.unique(cells(mask))) == {-1, 100}
    assert (cells(mask)[40:60, 99:102] == 100).all()
    rows, columns = np.nonzero(cells(mask) == 100)
    assert 38 <= rows.min() <= rows.max() <= 61 and 97 <= columns.min() <= columns.max() <= 102
    assert values(robot.alerts[0])["door"] == "lab"
    (info,) = robot.node.get_publishers_info_by_topic(f"{robot.namespace}/door/keepout_mask")
    assert info.qos_profile.reliability == ReliabilityPolicy.RELIABLE
    assert info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
    markers = robot.listen(MarkerArray, "door/markers", LATCHED)
    assert wait_for(lambda: markers)[-1].markers[1].text == "lab: blocked"


LIFTS = {
    "open": lambda robot, process: robot.show("open"),
    "expiry": lambda robot, process: None,
    "clear": lambda robot, process: robot.call("door/clear"),
    "entering": lambda robot, process: robot.publish("pose", pose(4.8, 2.5, 0.0)),
    "deactivation": lambda robot, process: change_state(robot, Transition.TRANSITION_DEACTIVATE),
    "shutdown": lambda robot, process: change_state(robot, Transition.TRANSITION_ACTIVE_SHUTDOWN),
    "SIGINT": lambda robot, process: process.send_signal(signal.SIGINT),
    "SIGTERM": lambda robot, process: process.terminate(),
}


@pytest.mark.parametrize("way", LIFTS)
def test_every_way_of_lifting_a_block(robot, place, way):
    process = place(robot, block_duration=1.5 if way == "expiry" else 120)
    block(robot)
    robot.label = None
    if way != "expiry":
        time.sleep(0.3)
        assert blocked(robot)
    LIFTS[way](robot, process)
    wait_for(lambda: not blocked(robot), f"{way} to lift the block")


@pytest.mark.parametrize("damaged", [False, True])
def test_a_restart_after_a_crash_leaves_no_block(robot, place, camera_model, doors_file, damaged):
    process = place(robot)
    block(robot)
    process.kill()
    robot.label = None
    robot.start(model=doors_file if damaged else camera_model, doors=doors_file)
    wait_for(lambda: not blocked(robot))


def test_the_node_goes_round_its_whole_lifecycle(robot, place):
    place(robot)
    block(robot)
    for name in ("DEACTIVATE", "CLEANUP", "CONFIGURE"):
        assert change_state(robot, getattr(Transition, f"TRANSITION_{name}")).success
    wait_for(lambda: robot.state == "unknown" and not blocked(robot))
    time.sleep(0.6)
    assert robot.alerted == ["closed"]
    assert change_state(robot, Transition.TRANSITION_ACTIVATE).success
    block(robot)


def test_a_huge_new_map_is_followed_and_readings_go_on(robot, place):
    place(robot)
    block(robot)
    readings = robot.listen(DiagnosticArray, "door/reading")
    robot.publish("map", floor(4000, 4000))
    wait_for(lambda: robot.masks[-1].info.width == 4000)
    assert (cells(robot.masks[-1])[40:60, 99:102] == 100).all()
    robot.show("open")
    wait_for(lambda: not blocked(robot) and readings)
    assert robot.alerted == ["closed", "open"]


def test_a_block_that_would_touch_nav2s_footprint_is_withheld(robot, place):
    place(robot)
    block(robot)
    wide = PolygonStamped()
    wide.polygon.points = [Point32(x=x, y=y) for x in (1.0, 5.0) for y in (2.0, 3.0)]
    robot.ring = lambda label, number: [("global_costmap/published_footprint", wide)]
    wait_for(lambda: not blocked(robot), "the robot to be freed", seconds=20)


def door_states(messages):
    return {s.name: {pair.key: pair.value for pair in s.values} for s in messages[-1].status}


def test_door_states_follow_a_door_map_that_changes(robot, place, doors_file, tmp_path):
    hall = "hall: {jambs: [[1, 0.5], [2, 0.5]]}"
    place(robot)
    block(robot)
    robot.label = "no_door"
    states = robot.listen(DiagnosticArray, "door/states", LATCHED)
    wait_for(lambda: states and 1 < float(door_states(states)["lab"]["age"]) < 100, "an old state")
    assert (states[-1].status[0].message, door_states(states)["lab"]["blocked"]) == (
        "closed",
        "true",
    )

    doors_file.write_text("doors: {lab: ")
    robot.wait_for_words("door map", "previous doors stay")
    assert "Cannot read" in robot.set("door_classifier", doors="lost.yaml").reason
    assert "Restart" in robot.set("door_classifier", doors="").reason
    doors_file.write_text(f"{DOORS[:-1]}, {hall}}}")
    wait_for(lambda: "hall" in door_states(states) and not robot.diagnostic("door map"))
    never = {"door": "hall", "state": "unknown", "age": "inf", "blocked": "false"}
    assert (door_states(states)["hall"], blocked(robot)) == (never, True)

    markers = robot.listen(MarkerArray, "door/markers", LATCHED)
    wait_for(lambda: markers)
    (tmp_path / "upstairs.yaml").write_text(f"doors: {{{hall}}}")
    assert robot.set("door_classifier", doors=str(tmp_path / "upstairs.yaml")).successful
    wait_for(lambda: list(door_states(states)) == ["hall"] and not blocked(robot))
    wait_for(
        lambda: [m.action for m in markers[-1].markers] == [0, 0, Marker.DELETE, Marker.DELETE]
    )


def test_half_a_door_map_is_not_taken_while_it_is_being_written(doors_file):
    detector = Detector(None, doors=DoorSettings(str(doors_file)))
    watcher, seen = DoorMapWatcher(detector, str(doors_file), print), []
    for line in ("doors:", " a: {jambs: [[1, 1], [1, 2]]}", " b: {jambs: [[3, 1], [3, 2]]}", ""):
        if line:
            doors_file.write_text(
                ("" if line == "doors:" else doors_file.read_text()) + line + "\n"
            )
        watcher.poll()
        seen.append([door.name for door in detector.locator.doors])
    assert (seen, watcher.faults) == ([["lab"]] * 3 + [["a", "b"]], [])


def test_front_and_rear_cameras_share_one_mask(robot, place, camera_model, doors_file, monkeypatch):
    doors_file.write_text(f"{DOORS[:-1]}, back: {{jambs: [[1, 2], [1, 3]]}}}}")
    front, behind = robot.camera, ["closed"]
    robot.camera = lambda label, n: [*front(label, n), ("rear/image", front(behind[0], n)[0][1])]
    place(robot, other_cameras=["rear"])
    shared = "-r", f"map:={robot.namespace}/map", "-r", f"pose:={robot.namespace}/pose"
    with monkeypatch.context() as patch:
        patch.setattr(robot, "namespace", f"{robot.namespace}/rear")
        robot.start(
            "door_classifier", *shared, model=camera_model, doors=doors_file, camera_yaw=math.pi
        )
    states = robot.listen(DiagnosticArray, "door/states", LATCHED)

    def painted():
        return {
            name for name, x in (("lab", 100), ("back", 20)) if cells(robot.masks[-1])[50, x] > 0
        }

    robot.label = "closed"
    wait_for(lambda: painted() == {"lab", "back"}, "a block from each camera")
    robot.label, behind[0] = "no_door", "open"
    wait_for(lambda: painted() == {"lab"} and door_states(states)["back"]["state"] == "open")
    robot.publish("pose", pose(3.0, 2.5, math.pi))
    wait_for(lambda: not painted(), "the rear camera to lift the front camera's block")


def odometry(x):
    message = pose(x, 0.0, 0.0, "odom")
    message.twist = None
    return message


@pytest.mark.parametrize(
    ("where", "words"),
    [
        (pose(*FACING_LAB, frame_id="odom"), "frame 'odom'"),
        (pose(*FACING_LAB, sigma=2.0), "uncertain"),
        (pose(*FACING_LAB), "stands still"),
    ],
)
def test_a_pose_that_cannot_be_trusted_blocks_nothing(robot, place, where, words):
    robot.ring = lambda label, number: [("odom", odometry(number / 5))]
    robot.label = "no_door"
    place(robot, where)
    robot.wait_for_words("pose", words)
    readings, robot.label = robot.listen(DiagnosticArray, "door/reading"), "closed"
    wait_for(lambda: len(readings) > 6)
    assert (robot.alerts, blocked(robot)) == ([], False)


def test_the_pose_may_be_odometry_in_the_map_frame(robot, place):
    where = pose(*FACING_LAB)
    where.twist = None
    place(robot, where)
    block(robot)


def test_two_namespaced_robots_do_not_disturb_each_other(robots, place):
    one, other = robots(), robots()
    place(one)
    place(other)
    block(one)
    other.show("open")
    assert other.call("door/clear").success
    time.sleep(0.3)
    assert (one.alerted, other.alerted) == (["closed"], ["open"])
    assert (len(one.masks), blocked(one), len(other.masks)) == (2, True, 1)
