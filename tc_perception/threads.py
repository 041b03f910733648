"""Our arrays are small, so more threads would only spin on the robot's other cores."""

import os


def use_one_thread() -> None:
    """For our own processes, before NumPy and OpenCV are imported. The user's values stand."""
    for name in (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
    ):
        os.environ.setdefault(name, "1")
