"""Replay as one would write it on rosbags, OpenCV and scikit-learn. Arguments: BAG EXAMPLES."""

import sys
from pathlib import Path

import cv2
import numpy as np
from rosbags.highlevel import AnyReader
from sklearn.neighbors import KNeighborsClassifier


def replay(bag, examples):
    """The number of readings. Frames between readings are not even deserialised."""
    with np.load(examples) as arrays:
        knn = KNeighborsClassifier(1).fit(arrays["X"], arrays["y"])
    readings, last, ranges = [], 0, None
    with AnyReader([Path(bag)]) as reader:
        wanted = [c for c in reader.connections if c.msgtype.startswith("sensor_msgs")]
        for connection, time, data in reader.messages(wanted):
            if connection.msgtype.endswith("LaserScan"):
                ranges = reader.deserialize(data, connection.msgtype).ranges
            elif ranges is not None and time - last > 0.09e9:
                last, frame = time, reader.deserialize(data, connection.msgtype)
                if hasattr(frame, "format"):
                    rgb = cv2.imdecode(frame.data, cv2.IMREAD_COLOR)
                else:
                    rgb = frame.data.reshape(frame.height, frame.width, 3)
                grid = cv2.resize(rgb, (10, 10), interpolation=cv2.INTER_AREA).ravel() / 255
                readings.append(knn.predict([np.concatenate((grid, np.minimum(ranges, 5) / 5))]))
    return len(readings)


if __name__ == "__main__":
    print(replay(*sys.argv[1:]))
