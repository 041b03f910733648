"""The exact area mean of an image over the 10x10 grid."""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np

from tc_perception.layout import GRID

# cv2.reduce is vectorised in OpenCV 5. In 4.6 NumPy sums rows 2.5 times faster than it does.
_OPENCV_SUMS_FASTER = int(cv2.__version__.partition(".")[0]) >= 5
_ROWS_THAT_FIT_UINT16 = 257


def cell_means(pixels: np.ndarray, extent: tuple[float, float] | None = None) -> np.ndarray:
    """The mean of HxWxC uint8 `pixels` over each cell, / 255, as float32 of shape 10x10xC.

    A pixel on a cell's edge is shared between cells by area. Each band of rows is summed first,
    in integers, which is the only pass over the image. `extent` is the (height, width) that the
    grid covers, for an image whose last row and column are only partly picture.
    """
    height, width, channels = pixels.shape
    extent_height, extent_width = extent or (height, width)
    rows = pixels.reshape(height, width * channels)
    if rows.strides[1] != 1:
        rows = np.ascontiguousarray(rows)
    spans, edge_rows, shares = _bands(extent_height)
    sums = _sum_bands(rows, spans)
    if shares is not None:
        above_edge = rows[edge_rows] * shares
        sums += above_edge[1:]
        sums -= above_edge[:-1]
    means = _column_means(sums.reshape(GRID, width, channels), extent_width)
    means /= 255 * extent_height / GRID
    return np.minimum(means, 1.0, out=means)


def _sum_bands(rows: np.ndarray, spans: tuple[slice, ...]) -> np.ndarray:
    if _OPENCV_SUMS_FASTER and len(rows) > 2 * GRID:
        sums = np.empty((GRID, 1, rows.shape[1]), np.int32)
        for span, band in zip(spans, sums, strict=True):
            cv2.reduce(rows[span], 0, cv2.REDUCE_SUM, band, cv2.CV_32S)
    else:
        fits = len(rows) <= GRID * _ROWS_THAT_FIT_UINT16
        sums = np.empty((GRID, rows.shape[1]), np.uint16 if fits else np.uint32)
        for span, band in zip(spans, sums, strict=True):
            np.add.reduce(rows[span], axis=0, dtype=band.dtype, out=band)
    return sums.reshape(GRID, -1).astype(np.float32)


@lru_cache(maxsize=16)
def _bands(height: float) -> tuple[tuple[slice, ...], np.ndarray, np.ndarray | None]:
    """Each band's whole rows; the row that each edge cuts; and that row's share above the edge."""
    edges = np.arange(GRID + 1) * height / GRID
    whole = edges.astype(int)
    shares = (edges - whole).astype(np.float32)[:, None]
    spans = tuple(map(slice, whole[:-1].tolist(), whole[1:].tolist()))
    return spans, np.minimum(whole, int(np.ceil(height)) - 1), shares if shares.any() else None


def _column_means(bands: np.ndarray, width: float) -> np.ndarray:
    """INTER_AREA is the exact area mean when it shrinks, and takes up to four channels."""
    if width < GRID:
        bands, width = bands.repeat(GRID, axis=1), width * GRID
    if bands.shape[2] > 4:
        return np.dstack([_column_means(plane[..., None], width) for plane in cv2.split(bands)])
    means = cv2.resize(bands, None, fx=GRID / width, fy=1, interpolation=cv2.INTER_AREA)
    return means.reshape(GRID, GRID, -1)
