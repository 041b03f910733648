import time

from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import OccupancyGrid

from graph import cells, to_ros, wait_for
from needs import need
from tc_perception.nodes.subscriptions import LATCHED, message_class
from tf_messages import link
from world import floor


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
    assert robot.node.count_subscribers(f"{robot.namespace}/eye/camera_info") == 1

    def moving(label, number):
        localiser = link("map", "odom", 0.0, 2.5, stamp=time.time() + 1)
        return [("tf", tf(localiser, link("wheels", "base_link", stamp=time.time())))]

    robot.ring = moving
    wait_for(lambda: masks and (cells(masks[-1]) == 100).any(), "a block")
    robot.ring = lambda label, number: []
    robot.wait_for_words("pose", "from 'wheels' to 'base_link'")
