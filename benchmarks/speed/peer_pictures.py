"""Plain loops over a video and over photos. Arguments: VIDEO EXAMPLES STRIDE, or FOLDER."""

import sys
from itertools import count
from pathlib import Path

import cv2
import numpy as np


def classify(video, examples, stride):
    """With a stride of 3 it takes as many readings as ours, and converts no other frame."""
    from sklearn.neighbors import KNeighborsClassifier

    with np.load(examples) as arrays:
        knn = KNeighborsClassifier(1).fit(arrays["X"], arrays["y"])
    capture, numbers, labels = cv2.VideoCapture(str(video)), count(), []
    while capture.grab():
        if next(numbers) % int(stride) == 0:
            grid = cv2.resize(capture.retrieve()[1], (10, 10), interpolation=cv2.INTER_AREA)
            labels.append(knn.predict([grid[..., ::-1].ravel() / 255]))
    return len(labels)


def decode(folder):
    return len([cv2.imread(str(path)).shape for path in Path(folder).rglob("*.jpg")])


if __name__ == "__main__":
    print((classify if sys.argv[2:] else decode)(*sys.argv[1:]))
