"""The `collect` command's client and screen."""

import io
import json
from collections import Counter

import pytest
from rcl_interfaces.msg import SetParametersResult
from rcl_interfaces.srv import SetParameters
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from rich.console import Console
from std_msgs.msg import String
from std_srvs.srv import Trigger

from graph import TIMEOUT, wait_for
from tc_perception.cli.keyboard import Keyboard
from tc_perception.errors import GraphError
from tc_perception.nodes import client
from tc_perception.nodes.subscriptions import LATCHED
from world import FACING_LAB, floor, pose


@pytest.fixture
def node(robot, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT", TIMEOUT)
    with client.connected(robot.namespace) as made:
        yield made


def test_a_key_acts_once_though_answers_are_lost(robot, node, monkeypatch):
    heard, unanswered, group = Counter(), Future(), ReentrantCallbackGroup()

    async def set_parameters(request, response):
        heard["set"] += 1
        if heard["set"] == 1:
            await unanswered
        response.results = [SetParametersResult(successful=True) for _ in request.parameters]
        return response

    async def capture(request, response):
        heard["capture"] += 1
        heard["set before"] = heard["set"]
        if heard["capture"] == 2:
            await unanswered
        response.success = True
        return response

    robot.node.create_service(
        SetParameters, "it/set_parameters", set_parameters, callback_group=group
    )
    robot.node.create_service(Trigger, "snapshot/capture", capture, callback_group=group)
    robot.qos["snapshot/status"] = LATCHED
    robot.publish("snapshot/status", String(data=json.dumps({"node": f"{robot.namespace}/it"})))
    collector = client.CollectorClient(node)
    collector.call("capture")
    assert heard["capture"] == 1 and heard["set before"] > 1

    monkeypatch.setattr(client, "ANSWER_SECONDS", 0.2)
    with pytest.raises(GraphError, match="may still do it"):
        collector.call("capture")
    wait_for(lambda: heard["capture"] == 2)
    monkeypatch.setattr(client, "ANSWER_SECONDS", TIMEOUT)
    collector.call("capture")
    assert heard["capture"] == 3
    unanswered.set_result(None)


def test_the_screen_shows_the_door_in_view_its_needs_and_the_doors_left(robot, node, tmp_path):
    doors = tmp_path / "doors.yaml"
    doors.write_text("doors: {lab: {jambs: [[5, 2], [5, 3]]}, '[b]ay': {jambs: [[0, 4], [1, 4]]}}")
    robot.qos |= {"map": LATCHED, "pose": LATCHED}
    robot.publish("map", floor())
    robot.publish("pose", pose(*FACING_LAB))
    robot.label = "open"
    robot.start("snapshot_collector", data=tmp_path / "door.db", doors=doors)
    collector = client.CollectorClient(node)
    keyboard = Keyboard(collector, ["open", "closed"])

    def shows(*lines):
        console = Console(file=io.StringIO(), width=200)
        collector.listen(0.05)
        console.print(keyboard.screen())
        return all(line in console.file.getvalue() for line in lines)

    def press_until(key, line):
        """A capture is refused while a busy machine holds up the sensors."""

        def saved():
            keyboard.press(key)
            return shows(line)

        wait_for(saved, line)

    wait_for(lambda: shows("Door:    lab", "open 0/5, closed 0/5 from this side"))
    assert shows("0 of 2 done. Left: [b]ay and lab")
    press_until("2", "Saved snapshot 1 as closed")
    wait_for(lambda: shows("open 0/5, closed 1/5 from this side"))
    robot.publish("pose", pose(7.0, 2.5, 3.14))
    wait_for(lambda: shows("closed 0/5 from this side", "1/5 from the -x side, near (3.5, 2.5)"))
    keyboard.press("u")
    wait_for(lambda: shows("closed 0/5 from the -x side"))
    robot.publish("pose", pose(7.0, 2.5, 0.0))
    wait_for(lambda: shows("Door:    none in view"))
