"""`matrix`: distances as a NumPy array, for other libraries."""

import contextlib
from typing import Any, Unpack

import numpy as np
from numpy.typing import DTypeLike

from polars_gower.calls.call import Call
from polars_gower.calls.index import Index
from polars_gower.calls.options import Distance, parsed, runner_for
from polars_gower.calls.pairing import Pairing
from polars_gower.calls.signatures import with_options
from polars_gower.calls.sources import Input
from polars_gower.errors import GowerTypeError, GowerValueError, as_flag
from polars_gower.metric.pairwise import all_distances, square_distances
from polars_gower.runtime.arrays import Array


@with_options
def matrix(
    frame: Input,
    other: Input | Index | None = None,
    *,
    condensed: bool = False,
    dtype: DTypeLike = np.float64,
    **given: Unpack[Distance],
) -> Array:
    """Measure all pairs of rows into a NumPy array, for SciPy, scikit-learn and the like.

    A pair with nothing to compare is NaN. A LazyFrame is collected.

    Parameters
    ----------
    other
        A second table or an index, whose rows become the columns of the array.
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
    options, dtype = parsed(given), _float_type(dtype)
    call = Call(frame, options, other)
    if call.by:
        raise GowerValueError(
            "a matrix has no groups, and the index has by=; use distance(), or an index without it"
        )

    with runner_for(options) as runner:
        pairing = Pairing(call, runner, may_stream=False)
        (batch,) = pairing.batches()
        ranges = pairing.later_targets(batch) if condensed else batch.queries.ranges
        runner.require(
            int(ranges.sizes.sum()) * dtype.itemsize,
            f"a matrix of {batch.frame.height:,} by {pairing.reference.frame.height:,} rows",
            "pass condensed=True or dtype=np.float32, or use cluster(), nearest() or "
            "distance(max_distance=...), which hold no matrix",
        )
        if condensed:
            return all_distances(batch.comparison, ranges, runner, dtype=dtype, stage="distances")
        distances = square_distances(batch.comparison, runner, dtype, "distances")
    if other is None:
        np.fill_diagonal(distances, 0)
    return distances


def _float_type(given: DTypeLike) -> np.dtype[Any]:
    with contextlib.suppress(TypeError, ValueError):
        if (dtype := np.dtype(given)) in (np.float64, np.float32, np.float16):
            return dtype
    raise GowerTypeError(f"dtype must be a NumPy float type, such as np.float32; got {given!r}")
