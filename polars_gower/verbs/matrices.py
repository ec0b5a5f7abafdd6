"""Distances as NumPy arrays, to and from other libraries."""

import contextlib
import math
from typing import Any, Unpack

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, DTypeLike

from polars_gower.errors import GowerTypeError, GowerValueError
from polars_gower.hierarchy.linkage import cluster_square
from polars_gower.metric.kernel import TOLERANCE
from polars_gower.metric.pairwise import all_distances, square_distances
from polars_gower.runtime.arrays import Array, Flags, Floats, split_evenly
from polars_gower.verbs import history
from polars_gower.verbs.call import Call, check_run_options, runners_for
from polars_gower.verbs.lazy import frame_of
from polars_gower.verbs.linking import fill_of, linkage_of
from polars_gower.verbs.meeting import Meeting
from polars_gower.verbs.options import Input, MatrixOptions, PairOptions, option, with_options

_ASYMMETRY = 1e-6  # What single precision, or a distance by dot products, leaves behind.


@with_options
def matrix(
    frame: Input,
    other: Input | None = None,
    *,
    condensed: bool = False,
    dtype: DTypeLike = np.float64,
    **options: Unpack[PairOptions],
) -> Array:
    """Measure all pairs of rows into a NumPy array, for SciPy, scikit-learn and the like.

    A pair with nothing to compare is NaN. A LazyFrame is collected.

    Parameters
    ----------
    other
        A second table, whose rows become the columns of the array.
    condensed
        Give each pair of one table once, as SciPy's `pdist` does.
    dtype
        A NumPy float type.

    Examples
    --------
    >>> df = pl.DataFrame({"age": [20, 30, 40], "plan": ["free", "pro", "free"]})
    >>> df.gower.matrix(condensed=True)
    array([0.75, 0.5 , 0.75])
    """
    call = Call(frame, options, other)
    if call.by:
        raise GowerValueError("matrix has no groups; use distance(by=...), or filter to one group")
    if condensed and other is not None:
        raise GowerValueError("only one table's matrix can be condensed; leave condensed= out")
    dtype = _float_type(dtype)

    with call.runner() as runner:
        meeting = Meeting(call, runner, may_stream=False)
        batch = next(meeting.batches())
        ranges = meeting.later_targets(batch) if condensed else batch.queries.ranges
        runner.require(
            int(ranges.sizes.sum()) * dtype.itemsize,
            f"a matrix of {batch.frame.height:,} by {meeting.right.height:,} rows",
            "pass condensed=True or dtype=np.float32, or use cluster(), nearest() or "
            "distance(max_distance=...), which hold no matrix",
        )
        if condensed:
            return all_distances(batch.comparison, ranges, runner, dtype=dtype, stage="distances")
        distances = square_distances(batch.comparison, runner, dtype, "distances")
    if other is None:
        np.fill_diagonal(distances, 0)
    return distances


@with_options
def cluster_matrix(distances: ArrayLike, **options: Unpack[MatrixOptions]) -> pl.DataFrame:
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
    check_run_options(options)
    linkage, fill, prefix = linkage_of(options), fill_of(options), option(options, "prefix")
    schema = pl.Schema({prefix + name: dtype for name, dtype in history.COLUMNS.items()})
    given = _as_numbers(distances)
    rows = _rows_of(given)
    if rows < 2:
        return pl.DataFrame(schema=schema)
    with runners_for(options)() as runner:
        runner.require(
            8 * rows * rows, f"a copy of the distances of {rows:,} rows", "cluster fewer rows"
        )
        square = _as_square(given, rows, fill)
        return frame_of(schema, history.columns_of(cluster_square(square, linkage, runner)))


def _float_type(given: DTypeLike) -> np.dtype[Any]:
    with contextlib.suppress(TypeError, ValueError):
        if (dtype := np.dtype(given)) in (np.float64, np.float32, np.float16):
            return dtype
    raise GowerTypeError(f"dtype must be a NumPy float type, such as np.float32; got {given!r}")


def _as_numbers(distances: ArrayLike) -> Array:
    with contextlib.suppress(TypeError, ValueError):
        if (given := np.asarray(distances)).dtype.kind in "fiub":
            return given
    raise GowerTypeError("distances must be an array of numbers, with NaN for missing ones")


def _rows_of(given: Array) -> int:
    if given.ndim == 2 and given.shape[0] == given.shape[1]:
        return len(given)
    rows = math.isqrt(2 * given.size) + 1
    if given.ndim != 1 or rows * (rows - 1) != 2 * given.size:
        raise GowerValueError(
            f"distances has shape {given.shape}; give an n by n matrix, or the n * (n - 1) / 2 "
            "values above its diagonal"
        )
    return rows


def _as_square(given: Array, rows: int, fill: float) -> Floats:
    square = np.zeros((rows, rows)) if given.ndim == 1 else given.astype(np.float64, order="C")
    for row in range(rows - 1) if given.ndim == 1 else ():
        start = row * (2 * rows - row - 1) // 2
        square[row, row + 1 :] = given[start : start + rows - row - 1]

    # How far below 0 a formula such as `1 - similarity` can land.
    rounding = TOLERANCE if given.dtype == np.float64 else _ASYMMETRY
    for part in split_evenly(rows, 128):  # Strips that can be transposed in the cache.
        upper, lower = square[part, part.start :], square[part.start :, part].T
        if given.ndim == 2:
            diagonal = np.diag(np.abs(upper.diagonal()) > _ASYMMETRY)
            _refuse(diagonal, upper, part.start, "the diagonal must be 0")
            is_near = np.isclose(upper, lower, _ASYMMETRY, 1e-12, equal_nan=True)
            _refuse(~is_near, upper, part.start, "the matrix must be symmetric")
        corner = np.triu(upper[:, : len(upper)], 1)
        upper[:, : len(upper)] = corner + corner.T
        if not (upper.min() >= 0 and upper.max() < 1e100):
            upper[np.isnan(upper)] = fill
            upper[(upper < 0) & (upper >= -rounding)] = 0
            _refuse(np.isnan(upper), upper, part.start, "pass fill_distance= for missing distances")
            _refuse((upper < 0) | (upper >= 1e100), upper, part.start, "it must be from 0 to 1e100")
        lower[:] = upper
    return square


def _refuse(is_wrong: Flags, values: Floats, corner: int, fix: str) -> None:
    if is_wrong.any():
        place: Any = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
        raise GowerValueError(
            f"the distance of rows {corner + place[0]} and {corner + place[1]} "
            f"is {values[place]}; {fix}"
        )
