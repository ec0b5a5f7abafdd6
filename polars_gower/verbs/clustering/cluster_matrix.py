"""`cluster_matrix`: the merge history of distances that were made elsewhere."""

import contextlib
import math
from typing import Any, Unpack

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from polars_gower.calls.options import Linking, Prefix, Running, parsed, runner_for
from polars_gower.calls.results import frame_of, result_schema
from polars_gower.calls.signatures import with_options
from polars_gower.errors import GowerTypeError, GowerValueError
from polars_gower.hierarchy.linkage import cluster_square
from polars_gower.metric.tolerance import TOLERANCE
from polars_gower.runtime.arrays import Array, Flags, Floats, split_evenly
from polars_gower.verbs.clustering.history_format import COLUMNS, merge_columns
from polars_gower.verbs.clustering.trees import check_min_samples, linkage_of

_SINGLE_PRECISION = 1e-6  # What that, or a distance by dot products, leaves behind.
_LARGEST = 1e100
_ROWS_PER_STRIP = 128  # Few enough to be transposed in the cache.


class ClusterMatrixOptions(Running, Linking, Prefix): ...


@with_options
def cluster_matrix(distances: ArrayLike, **given: Unpack[ClusterMatrixOptions]) -> pl.DataFrame:
    """The merge history for distances that were made elsewhere.

    Parameters
    ----------
    distances
        A square matrix, or a condensed one as SciPy's `pdist` gives. NaN is a missing distance.

    Examples
    --------
    >>> pg.cluster_matrix([1.0, 4.0, 3.0], method="average")
    shape: (2, 5)
    ┌──────┬──────┬───────┬────────┬──────┐
    │ node ┆ left ┆ right ┆ height ┆ size │
    │ ---  ┆ ---  ┆ ---   ┆ ---    ┆ ---  │
    │ u32  ┆ u32  ┆ u32   ┆ f64    ┆ u32  │
    ╞══════╪══════╪═══════╪════════╪══════╡
    │ 3    ┆ 0    ┆ 1     ┆ 1.0    ┆ 2    │
    │ 4    ┆ 3    ┆ 2     ┆ 3.5    ┆ 3    │
    └──────┴──────┴───────┴────────┴──────┘
    """
    options = parsed(given)
    linkage = linkage_of(options)
    schema = result_schema([], COLUMNS, options["prefix"])
    numbers = _as_numbers(distances)
    rows = _row_count(numbers)
    if rows < 2:
        return pl.DataFrame(schema=schema)
    check_min_samples(linkage, rows)
    with runner_for(options) as runner:
        work = f"a copy of the distances of {rows:,} rows"
        runner.require(8 * rows * rows, work, "cluster fewer rows")
        square = _as_square(numbers, options["fill_distance"])
        dendrogram = cluster_square(square, linkage, runner)
    return frame_of(schema, merge_columns(dendrogram))


def _as_numbers(distances: ArrayLike) -> Array:
    with contextlib.suppress(TypeError, ValueError):
        if (given := np.asarray(distances)).dtype.kind in "fiub":
            return given
    raise GowerTypeError("distances must be an array of numbers, with NaN for missing ones")


def _row_count(given: Array) -> int:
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


def _as_square(given: Array, fill_distance: float | None) -> Floats:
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
    rows = _row_count(condensed)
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
