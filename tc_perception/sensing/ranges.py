"""Ranges in metres to the sonar block of a vector."""

import numpy as np
from numpy.typing import ArrayLike

from tc_perception.errors import SensorError
from tc_perception.layout import MAX_BEAMS


def normalise_ranges(ranges: ArrayLike, max_range: float) -> np.ndarray:
    """Scale to [0, 1]: 0 is too close (-inf), 1 no echo, and NaN a fault (or a negative range)."""
    if not 0 < max_range < np.inf:
        raise SensorError(f"max_range must be a positive number of metres, not {max_range}.")
    try:
        metres = np.asarray(ranges, np.float64)
    except (TypeError, ValueError) as error:
        raise SensorError(f"Sonar ranges must be numbers: {error}") from error
    if metres.ndim != 1 or not 0 < metres.size <= MAX_BEAMS:
        raise SensorError(
            f"Sonar must be a flat list of 1 to {MAX_BEAMS} ranges, not of shape {metres.shape}."
        )
    scaled = (np.minimum(np.maximum(metres, 0.0), max_range) / max_range).astype(np.float32)
    scaled[(metres < 0) & (metres > -np.inf)] = np.nan
    return scaled
