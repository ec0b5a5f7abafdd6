"""Checking what the verbs on matrices are given, and making a square of condensed distances."""

import contextlib
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from polars_gower.errors import GowerTypeError, GowerValueError
from polars_gower.metric.tolerance import TOLERANCE
from polars_gower.runtime.arrays import Array, Flags, Floats, split_evenly

_SINGLE_PRECISION = 1e-6  # What that, or a distance by dot products, leaves behind.
_LARGEST = 1e100
_ROWS_PER_STRIP = 128  # Few enough to be transposed in the cache.


def float_type(given: DTypeLike) -> np.dtype[Any]:
    with contextlib.suppress(TypeError, ValueError):
        if (dtype := np.dtype(given)) in (np.float64, np.float32, np.float16):
            return dtype
    raise GowerTypeError(f"dtype must be a NumPy float type, such as np.float32; got {given!r}")


def as_numbers(distances: ArrayLike) -> Array:
    with contextlib.suppress(TypeError, ValueError):
        if (given := np.asarray(distances)).dtype.kind in "fiub":
            return given
    raise GowerTypeError("distances must be an array of numbers, with NaN for missing ones")


def row_count(given: Array) -> int:
    """Of a square or a condensed matrix."""
    if given.ndim == 2 and given.shape[0] == given.shape[1]:
        return len(given)
    rows = math.isqrt(2 * given.size) + 1
    if given.ndim != 1 or rows * (rows - 1) != 2 * given.size:
        raise GowerValueError(
            f"distances has shape {given.shape}; give an n by n matrix, or the n * (n - 1) / 2 "
            "values above its diagonal"
        )
    return rows


def as_square(given: Array, fill_distance: float | None) -> Floats:
    """What lies above the diagonal is checked, and then mirrored below it."""
    is_square = given.ndim == 2
    square = given.astype(np.float64, order="C") if is_square else _above_diagonal(given)
    # How far below 0 a formula such as `1 - similarity` can land.
    rounding = TOLERANCE if given.dtype == np.float64 else _SINGLE_PRECISION
    for strip in split_evenly(len(square), _ROWS_PER_STRIP):
        first = strip.start
        upper, lower = square[strip, first:], square[first:, strip].T
        if is_square:
            is_off_zero = np.diag(np.abs(upper.diagonal()) > _SINGLE_PRECISION)
            _refuse(is_off_zero, upper, first, "the diagonal must be 0")
            is_near = np.isclose(upper, lower, _SINGLE_PRECISION, TOLERANCE, equal_nan=True)
            _refuse(~is_near, upper, first, "the matrix must be symmetric")
        corner = np.triu(upper[:, : len(upper)], 1)
        upper[:, : len(upper)] = corner + corner.T
        if not (upper.min() >= 0 and upper.max() < _LARGEST):
            if fill_distance is not None:
                upper[np.isnan(upper)] = fill_distance
            upper[(upper < 0) & (upper >= -rounding)] = 0
            _refuse(np.isnan(upper), upper, first, "pass fill_distance= for missing distances")
            _refuse((upper < 0) | (upper >= _LARGEST), upper, first, "it must be from 0 to 1e100")
        lower[:] = upper
    return square


def _above_diagonal(condensed: Array) -> Floats:
    rows = row_count(condensed)
    square, start = np.zeros((rows, rows)), 0
    for row in range(rows - 1):
        square[row, row + 1 :] = condensed[start : start + rows - row - 1]
        start += rows - row - 1
    return square


def _refuse(is_wrong: Flags, values: Floats, first: int, cure: str) -> None:
    if is_wrong.any():
        place: Any = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
        raise GowerValueError(
            f"the distance of rows {first + place[0]} and {first + place[1]} "
            f"is {values[place]}; {cure}"
        )
