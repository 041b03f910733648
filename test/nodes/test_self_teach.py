import json
import time

from sensor_msgs.msg import CameraInfo
from std_msgs.msg import String

from corridor import DOORS, SONARS, Rig
from graph import silence, wait_for
from needs import need
from nodes.test_tf import tf
from tc_perception.nodes.subscriptions import LATCHED
from tc_perception.pipeline.model_io import load_model
from world import floor, run


def test_driving_alone_gives_a_model_and_forget_takes_it_back(robot, tmp_path):
    need("tf2_msgs")
    rig, data, model = Rig(), tmp_path / "door.db", tmp_path / "door.tcm"
    (tmp_path / "doors.yaml").write_text(DOORS)
    robot.qos |= {"map": LATCHED, "tf_static": LATCHED}
    robot.publish("map", floor())
    robot.publish("tf_static", tf(*rig.mounts().transforms))
    info = CameraInfo(width=320, height=240, d=list(rig.distortion), k=rig.K.ravel())
    place = [1.5, 2.5, 0.0]
    route = []

    def everything(label, number):
        place[:] = route.pop(0) if route else place
        (_, pose), *sensors = rig.messages(time.time(), place, label)
        return [("tf", tf(*pose.transforms)), ("camera_info", info), *sensors]

    robot.ring, robot.camera, robot.label = everything, silence, "open"
    heard = robot.listen(String, "snapshot/status", LATCHED)
    ring = {"sonar_topics": [f"sonar{n}" for n in range(len(SONARS))], "beams": len(SONARS)}
    files = {"data": data, "model": model, "doors": tmp_path / "doors.yaml"}
    remaps = "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"
    robot.start("snapshot_collector", *remaps, **ring, **files, self_teach=True)

    def status():
        return json.loads(wait_for(lambda: heard)[-1].data)

    def drive(label, stop):
        """It ends with a turn away from the door. A busy machine may drop too much of one drive."""
        line = [(1.5 + n / 20, 2.5, 0.0) for n in range(round(20 * (stop - 1.5)))]
        robot.label = label
        route.extend([*line, *[(stop, 2.5, 3.1)] * 40, *[(1.5, 2.5, 3.1)] * 3])
        wait_for(lambda: not route, "the end of the drive")
        return status()["counts"].get(label, 0) >= 5

    wait_for(lambda: (status()["in_view"] or {}).get("door") == "lab", "the door in view")
    wait_for(lambda: drive("open", 5.4), "open labels", seconds=60)
    wait_for(lambda: drive("closed", 3.8), "closed labels", seconds=60)
    wait_for(model.exists, "a model")
    assert load_model(model).summary["doors"] == ["lab"]
    assert status()["self_teach"]["used"] >= 10
    assert run("forget", "--data", data)["labels"] == {}
    wait_for(lambda: not load_model(model).can_decide, "a model without the labels")
