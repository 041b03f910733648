"""ROS 1 and ROS 2 recordings, read through the rosbags library with no ROS installed."""

from tc_perception.offline.bags.bag import Bag, Topic

__all__ = ["Bag", "Topic"]
