import time

from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import CameraInfo, Image

from corridor import SONARS, Rig
from graph import cells, silence, to_ros, values, wait_for
from needs import need
from tc_perception.nodes.subscriptions import LATCHED, message_class
from tf_messages import link
from world import floor, run


def tf(*links):
    transforms = [to_ros(each, TransformStamped()) for each in links]
    return message_class("tf2_msgs/msg/TFMessage")(transforms=transforms)


def test_tf_alone_gives_the_pose_and_its_faults_name_the_frames(robot, camera_model, doors_file):
    need("tf2_msgs")
    robot.qos |= {"map": LATCHED, "tf_static": LATCHED}
    robot.publish("map", floor())
    masks = robot.listen(OccupancyGrid, "door/keepout_mask", LATCHED)
    robot.publish("tf_static", tf(link("odom", "wheels", 3.0), link("base_link", "camera")))
    robot.label = "closed"
    remaps = "-r", "/tf:=tf", "-r", "/tf_static:=tf_static", "-r", "image:=eye/image"
    camera = robot.camera
    robot.camera = lambda label, n: [("eye/image", camera(label, n)[0][1])]
    robot.start("door_classifier", *remaps, model=camera_model, doors=doors_file)
    robot.wait_for_words("pose", "no path from 'map' to 'base_link'")
    wait_for(lambda: robot.node.count_subscribers(f"{robot.namespace}/eye/camera_info") == 1)

    def moving(label, number):
        localiser = link("map", "odom", 0.0, 2.5, stamp=time.time() + 1)
        return [("tf", tf(localiser, link("wheels", "base_link", stamp=time.time())))]

    robot.ring = moving
    wait_for(lambda: masks and (cells(masks[-1]) == 100).any(), "a block")
    robot.ring = lambda label, number: []
    robot.wait_for_words("pose", "from 'wheels' to 'base_link'")


def test_both_nodes_look_at_the_doorway_with_eight_sonars(robot, tmp_path):
    need("tf2_msgs")
    rig, files = Rig(), {"doors": tmp_path / "doors.yaml", "model": tmp_path / "door.tcm"}
    rig.teach(tmp_path)
    robot.qos |= {"map": LATCHED, "tf_static": LATCHED}
    robot.publish("map", floor())
    robot.publish("tf_static", tf(*rig.mounts().transforms))
    info = CameraInfo(width=320, height=240, d=list(rig.distortion), k=rig.K.ravel())

    def everything(label, number):
        (_, pose), *sensors = rig.messages(time.time(), (1.5, 1.9, 0.0), label, "closed")
        return [("tf", tf(*pose.transforms)), ("camera_info", info), *sensors]

    robot.ring, robot.camera = everything, silence
    ring = {"sonar_topics": [f"sonar{n}" for n in range(len(SONARS))], "beams": len(SONARS)}
    remaps = "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"
    debug = robot.listen(Image, "door/debug_image")
    robot.start("door_classifier", *remaps, **ring, **files)
    live = {"data": tmp_path / "live.db", "label": "open", "door": "lab"}
    robot.start("snapshot_collector", *remaps, **ring, **files, **live)
    robot.label = "open"
    wait_for(lambda: len(robot.alerts) == 2 and debug, "an alert for each door")
    alerted = {values(alert)["door"]: values(alert)["state"] for alert in robot.alerts}
    assert alerted == {"lab": "open", "store": "closed"}

    def captured_doorways():
        """The collector may hear its first frames before TF and camera_info."""
        return robot.call("snapshot/capture").success and run("inspect", live["data"])["doorways"]

    assert wait_for(captured_doorways, "a snapshot with its doorway") == 1


def test_a_camera_only_doorway_model_heeds_the_sonars(robot, tmp_path):
    need("tf2_msgs")
    rig, files = Rig(), {"doors": tmp_path / "doors.yaml", "model": tmp_path / "door.tcm"}
    Rig(sonar=False).teach(tmp_path)
    robot.qos |= {"map": LATCHED, "tf_static": LATCHED}
    robot.publish("map", floor())
    robot.publish("tf_static", tf(*rig.mounts().transforms))
    info = CameraInfo(width=320, height=240, d=list(rig.distortion), k=rig.K.ravel())

    def everything(label, number):
        (_, pose), *sensors = rig.messages(time.time(), (2.0, 2.5, 0.0), label, person=True)
        return [("tf", tf(*pose.transforms)), ("camera_info", info), *sensors]

    robot.ring, robot.camera, robot.label = everything, silence, "closed"
    ring = {"sonar_topics": [f"sonar{n}" for n in range(len(SONARS))], "beams": len(SONARS)}
    remaps = "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"
    robot.start("door_classifier", *remaps, **ring, **files)
    wait_for(lambda: "something is in the way" in str(robot.diagnostic("door")), "the early echo")
