"""A robot's drivers, each in its own process: 30 fps, 24 Range topics at 10 Hz and TF at 50 Hz."""

import math
import multiprocessing
import time
from array import array
from contextlib import contextmanager
from itertools import count

import cv2
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.serialization import deserialize_message
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import CameraInfo, Image, Range

from simulator import bags, sonar
from tc_perception.nodes.client import connected
from tc_perception.nodes.subscriptions import LATCHED, message_class

SONARS = [f"sonar_{beam}" for beam in range(24)]
TYPES = get_typestore(Stores.ROS2_JAZZY)
PROCESSES = multiprocessing.get_context("spawn")


@contextmanager
def driving(frame, size, back=None):
    """Sends a simulated frame. With `back`, TF puts the robot that value's metres behind it."""
    stop = PROCESSES.Event()
    work = [(_camera, cv2.resize(frame.rgb, size), back is not None), (_ring, frame.ranges)]
    if back is not None:
        work.append((_localiser, frame.pose, back))
    processes = [PROCESSES.Process(target=_run, args=(stop, *each)) for each in work]
    for process in processes:
        process.start()
    try:
        yield
    finally:
        stop.set()
        for process in processes:
            process.join()


def _run(stop, driver, *arguments):
    """A driver gives its rate and a function that sends a message, given its number and stamp."""
    with connected() as node:
        rate, send = driver(node, *arguments)
        first = time.monotonic()
        for number in count():
            if stop.wait(max(first + number / rate - time.monotonic(), 0)):
                return
            send(number, node.get_clock().now())


def _camera(node, rgb, with_info):
    height, width, _ = rgb.shape
    image = Image(width=width, height=height, step=3 * width, encoding="rgb8")
    image.header.frame_id, image.data = bags.OPTICAL, array("B", rgb.tobytes())
    info = _to_ros(bags.camera_info_message(0, 640, 480))
    info.k[4] *= height / 480  # The picture is the simulator's, stretched.
    info.k[0] *= width / 640
    info.k[2], info.k[5], info.width, info.height = width / 2, height / 2, width, height
    images = node.create_publisher(Image, "image", 10)
    infos = node.create_publisher(CameraInfo, "camera_info", 10)

    def send(number, now):
        image.data[0] = number % 251  # Or it would be taken for a frozen camera.
        image.header.stamp = info.header.stamp = now.to_msg()
        images.publish(image)
        if with_info:
            infos.publish(info)

    return 30, send


def _ring(node, ranges):
    publishers = [node.create_publisher(Range, name, 10) for name in SONARS]

    def send(number, now):
        beam = number % len(SONARS)
        message = Range(range=float(ranges[beam]), min_range=0.1, max_range=sonar.MAX_RANGE)
        message.header.stamp, message.header.frame_id = now.to_msg(), SONARS[beam]
        publishers[beam].publish(message)

    return 10 * len(SONARS), send


def _localiser(node, pose, back):
    """Odometry's link in every message, and the localiser's in every fifth. The robot sways."""
    mounts = _to_ros(bags.static_transforms_message(0))
    for beam, name in enumerate(SONARS):
        mount, half = TransformStamped(child_frame_id=name), beam * math.pi / len(SONARS)
        mount.header.frame_id = bags.SONAR
        mount.transform.rotation.z, mount.transform.rotation.w = math.sin(half), math.cos(half)
        mounts.transforms.append(mount)
    node.create_publisher(type(mounts), "/tf_static", LATCHED).publish(mounts)
    node.create_publisher(OccupancyGrid, "map", LATCHED).publish(_to_ros(bags.map_message(0)))
    publisher = node.create_publisher(type(mounts), "/tf", 100)

    def send(number, now):
        place = pose.moved(0.02 * math.sin(number / 25) - back.value, 0, 0)
        message = _to_ros(bags.transforms_message(now.nanoseconds, place, place, bags.AMCL_AHEAD))
        if number % 5:
            del message.transforms[0]
        publisher.publish(message)

    return 50, send


def _to_ros(message):
    data = TYPES.serialize_cdr(message, message.__msgtype__)
    return deserialize_message(bytes(data), message_class(message.__msgtype__))
