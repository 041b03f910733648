"""The `onnx:FILE` encoder: a picture's embedding by an image network.

The contract for an ONNX file: its one input is float32 of shape 1x3xHxW, the whole picture in RGB,
resized without a crop and standardised with ImageNet's mean and standard deviation. Its first
output, flattened and L2-normalised, is the vector.
"""

import cv2
import numpy as np

from tc_perception.errors import SensorError
from tc_perception.network import Network

_IMAGENET_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)[:, None, None]
_IMAGENET_STD = 255 * np.array([0.229, 0.224, 0.225], np.float32)[:, None, None]


def embed(network: Network, rgb: np.ndarray) -> np.ndarray:
    """The network's embedding of an HxWx3 uint8 picture, as a float32 unit vector."""
    width, height = network.size
    shrinking = rgb.shape[1] >= width or rgb.shape[0] >= height
    method = cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
    planes = cv2.resize(rgb, (width, height), interpolation=method).transpose(2, 0, 1)
    planes = planes.astype(np.float32, order="C")
    vector = network.run(((planes - _IMAGENET_MEAN) / _IMAGENET_STD)[None])
    if vector.size != network.width or not np.isfinite(vector).all():
        raise SensorError(
            f"{network.path} did not give {network.width} finite values. Export the network again."
        )
    norm = float(np.linalg.norm(vector.astype(np.float64)))
    return vector / np.float32(norm or 1.0)
