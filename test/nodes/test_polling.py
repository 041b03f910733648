"""A node that takes its messages itself: fast cameras, simulated time and standby."""

from itertools import pairwise

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from graph import silence, wait_for
from tc_perception.nodes.flow_clock import FlowClock
from tc_perception.nodes.subscriptions import LATCHED, AdaptiveSubscription
from tc_perception.sensing.camera import IMAGE_TYPES, stamp_of
from world import FACING_LAB, floor, frame, pose, ranges, scan, sonar_range

NAMES = [f"sonar_{n}" for n in range(24)]


def test_a_fast_camera_and_a_staggered_ring(robot, sonar_model):
    def third_of_the_ring(label, number):
        sweep = zip(NAMES, map(sonar_range, ranges(label, number)), strict=True)
        return list(sweep)[number % 3 :: 3]

    robot.period, robot.ring = 1 / 30, third_of_the_ring
    robot.start(model=sonar_model, sonar_topics=NAMES)
    for label in ("closed", "open"):
        robot.show(label)
    robot.ring = silence
    robot.wait_for_words("sonar", "sends nothing")
    robot.wait_for_words("camera", "OK")


@pytest.mark.parametrize("speed", [0.5, 4])
def test_readings_are_paced_by_simulated_time(robot, sonar_model, speed):
    def with_clock(label, number):
        clock = Clock(clock=Time(seconds=100 + number / 20).to_msg())
        return [("/clock", clock), ("sonar", scan(ranges(label, number), 100 + number / 20))]

    robot.period, robot.ring = 1 / 20 / speed, with_clock
    robot.camera = lambda label, n: [("image", frame(label, n, 100 + n / 20))]
    readings = robot.listen(DiagnosticArray, "door/reading")
    robot.start(model=sonar_model, use_sim_time=True, reading_period=0.2)
    robot.show("closed")

    def four_frames_apart():
        steps = [round(20 * (stamp_of(b) - stamp_of(a))) for a, b in pairwise(list(readings))]
        return len(steps) > 5 and steps.count(4) > 3

    wait_for(four_frames_apart, "readings 0.2 simulated seconds apart")
    robot.period = 1 / 20
    assert robot.set("door_classifier", use_sim_time=False).successful
    robot.show("open")


def test_the_executor_waits_for_nothing_of_a_polled_topic(robot):
    """Or it would wake without end while a message has not been taken."""
    simulated = [Parameter("use_sim_time", value=True)]
    node = Node("polling", context=robot.node.context, parameter_overrides=simulated)
    FlowClock(node)
    AdaptiveSubscription(node, "image", IMAGE_TYPES)
    entities = [e for each in node.subscriptions for e in (each, *each.event_handlers)]
    awaited = [entity for entity in entities if entity.callback_group.can_execute(entity)]
    node.destroy_node()
    assert len(entities) >= 2 and not awaited


def test_far_from_every_door_the_sensors_are_not_subscribed(robot, sonar_model, doors_file):
    def subscribers():
        return [robot.node.count_subscribers(f"{robot.namespace}/{t}") for t in ("image", "sonar")]

    def stands_by():
        door = robot.diagnostic("door")
        return door and ("standby", "True") in [(pair.key, pair.value) for pair in door.values]

    def leave():
        robot.publish("pose", pose(-20.0, 2.5, 0.0))
        wait_for(lambda: stands_by() and subscribers() == [0, 0], "standby")

    robot.qos |= {"map": LATCHED, "pose": LATCHED}
    robot.publish("map", floor())
    robot.label = "closed"
    robot.start(model=sonar_model, doors=doors_file)
    leave()
    robot.publish("pose", pose(*FACING_LAB))
    robot.show("closed")
    leave()
    robot.label = None
    robot.unplug("image")
    robot.wait_for_words("camera", "Nothing publishes")
