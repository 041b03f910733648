"""Takes the newest messages ten times a second, with no executor, and does nothing with them.

Arguments: `sensors` for the camera and 24 Range topics, `camera_info`, and `tf` for all of /tf.
"""

import sys
import time
from functools import partial
from itertools import count

import rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, Image, Range

from tc_perception.nodes.memory import reuse_frame_memory


def subscribe(node, kind, topic, depth=1, reliability=ReliabilityPolicy.BEST_EFFORT):
    """A function that takes one message."""
    qos = QoSProfile(depth=depth, reliability=reliability)
    return partial(node.create_subscription(kind, topic, id, qos).handle.take_message, kind, False)


def main():
    reuse_frame_memory()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node, newest, every = rclpy.create_node("listener"), [], []
    if "sensors" in sys.argv:
        # Best effort would lose every frame.
        newest.append(subscribe(node, Image, "image", reliability=ReliabilityPolicy.RELIABLE))
        newest += [subscribe(node, Range, f"sonar_{beam}") for beam in range(24)]
    if "camera_info" in sys.argv:
        newest.append(subscribe(node, CameraInfo, "camera_info"))
    if "tf" in sys.argv:
        from tf2_msgs.msg import TFMessage

        every.append(subscribe(node, TFMessage, "/tf", depth=100))
    first = time.monotonic()
    for number in count():
        time.sleep(max(first + number / 10 - time.monotonic(), 0))
        for take in newest:
            take()
        for take in every:
            while take():
                pass


if __name__ == "__main__":
    main()
