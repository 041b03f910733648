"""Video files: read as camera frames, and written from pictures."""

import os

import cv2

# FFmpeg and OpenCV would print a line for each fault that the reader reports once.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
getattr(cv2.utils, "logging", cv2).setLogLevel(2)  # Errors only. OpenCV 5 has moved it.
