"""A door node as one would write it on rclpy, OpenCV and scikit-learn. Argument: EXAMPLES."""

import sys
from functools import partial

import cv2
import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, Range
from sklearn.neighbors import KNeighborsClassifier


class Peer(Node):
    def __init__(self, examples):
        super().__init__("peer")
        with np.load(examples) as arrays:
            self.knn = KNeighborsClassifier(1).fit(arrays["X"], arrays["y"])
        self.ranges, self.last = np.ones(24), 0.0
        self.readings = self.create_publisher(DiagnosticArray, "door/reading", 10)
        self.create_subscription(Image, "image", self.on_image, 1)
        for beam in range(24):
            callback = partial(self.on_range, beam)
            self.create_subscription(Range, f"sonar_{beam}", callback, qos_profile_sensor_data)

    def on_range(self, beam, message):
        self.ranges[beam] = min(message.range, 5) / 5

    def on_image(self, message):
        stamp = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
        if stamp - self.last < 0.09:
            return
        self.last = stamp
        rgb = np.frombuffer(message.data, np.uint8).reshape(message.height, message.width, 3)
        grid = cv2.resize(rgb, (10, 10), interpolation=cv2.INTER_AREA).ravel() / 255
        label = self.knn.predict([np.concatenate((grid, self.ranges))])[0]
        status = DiagnosticStatus(message=str(label))
        self.readings.publish(DiagnosticArray(header=message.header, status=[status]))


if __name__ == "__main__":
    rclpy.init()
    rclpy.spin(Peer(sys.argv[1]))
