"""Distances as NumPy arrays, to and from other libraries."""

from __future__ import annotations

from typing import Unpack

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, DTypeLike

from polars_gower.errors import GowerValueError, as_flag
from polars_gower.frames import history_format, matrix_input
from polars_gower.frames.fitter import Fitter
from polars_gower.frames.inputs import Inputs
from polars_gower.frames.options import (
    ClusterMatrixOptions,
    MatrixOptions,
    Options,
)
from polars_gower.frames.paired_inputs import PairedInputs
from polars_gower.frames.query_batches import EncodedInputs
from polars_gower.frames.results import frame_of, result_schema
from polars_gower.frames.signatures import with_options
from polars_gower.frames.sources import Input
from polars_gower.hierarchy.linkage import cluster_square
from polars_gower.metric.pairwise import all_distances, square_distances
from polars_gower.runtime.arrays import Array


@with_options
def matrix(
    frame: Input,
    other: Input | None = None,
    *,
    condensed: bool = False,
    dtype: DTypeLike = np.float64,
    **given: Unpack[MatrixOptions],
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
    condensed = as_flag("condensed", condensed)
    if condensed and other is not None:
        raise GowerValueError("only one table's matrix can be condensed; leave condensed= out")
    options, dtype = Options.parse(given), matrix_input.float_type(dtype)
    inputs = Inputs.of(frame, options, other)
    fitter = Fitter.of(inputs, options)

    with options.runner() as runner:
        tables = PairedInputs.read(inputs, fitter, may_stream=False)
        encoded = EncodedInputs(tables, fitter.fit(tables.fitted_on, runner), runner)
        (batch,) = encoded.batches()
        ranges = encoded.later_targets(batch) if condensed else batch.queries.ranges
        runner.require(
            int(ranges.sizes.sum()) * dtype.itemsize,
            f"a matrix of {batch.frame.height:,} by {tables.right.height:,} rows",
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
    options = Options.parse(given)
    options.require_tree()
    schema = result_schema([], history_format.COLUMNS, options.prefix)
    numbers = matrix_input.as_numbers(distances)
    rows = matrix_input.row_count(numbers)
    if rows < 2:
        return pl.DataFrame(schema=schema)
    options.check_min_samples(rows)
    with options.runner() as runner:
        work = f"a copy of the distances of {rows:,} rows"
        runner.require(8 * rows * rows, work, "cluster fewer rows")
        square = matrix_input.as_square(numbers, options.fill_distance)
        dendrogram = cluster_square(square, options.linkage, runner)
    return frame_of(schema, history_format.merge_columns(dendrogram))
