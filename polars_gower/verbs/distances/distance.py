"""`distance`: pairs of rows as a frame."""

from collections.abc import Iterator
from typing import Unpack

import polars as pl

from polars_gower.calls.call import Call
from polars_gower.calls.index import Index
from polars_gower.calls.lazy import batched
from polars_gower.calls.options import Distance, Groups, OtherIds, Prefix, parsed
from polars_gower.calls.pairing import Batch, Pairing
from polars_gower.calls.results import frame_of, result_schema
from polars_gower.calls.signatures import verb
from polars_gower.calls.sources import Frame, Input
from polars_gower.errors import as_flag, check_number
from polars_gower.metric.coverage import is_always_defined
from polars_gower.metric.explicit_pairs import Pairs
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs.distances.explanations import Explainer, explained_columns
from polars_gower.verbs.distances.explicit_pairs import ExplicitPairs
from polars_gower.verbs.distances.pair_batches import ResultSize, all_pairs, close_pairs


class PairOptions(Distance, Groups, OtherIds, Prefix): ...


@verb
def distance(
    frame: Input,
    other: Input | Index | None = None,
    *,
    max_distance: float | None = None,
    pairs: Input | None = None,
    explain: bool = False,
    **given: Unpack[PairOptions],
) -> Frame:
    """Measure pairs of rows: `<id>, <id>_right, distance`.

    One table gives each pair once, in SciPy's condensed order. Two give every pair, left row by
    left row. A pair with nothing to compare has a null distance. A lazy result streams.

    Parameters
    ----------
    other
        A second table or an index, matched to the first by column name.
    max_distance
        Keep only pairs within this distance, without ever holding the rest.
    pairs
        Measure only the pairs in this frame of `<id>, <id>_right`, in its order.
    explain
        Add each pair's `coverage`, and a struct `terms` with a field for each column.

    Examples
    --------
    >>> df = pl.DataFrame({"age": [20, 30, 40], "plan": ["free", "pro", "free"]})
    >>> df.gower.distance()
    shape: (3, 3)
    ┌───────┬─────────────┬──────────┐
    │ index ┆ index_right ┆ distance │
    │ ---   ┆ ---         ┆ ---      │
    │ u32   ┆ u32         ┆ f64      │
    ╞═══════╪═════════════╪══════════╡
    │ 0     ┆ 1           ┆ 0.75     │
    │ 0     ┆ 2           ┆ 0.5      │
    │ 1     ┆ 2           ┆ 0.75     │
    └───────┴─────────────┴──────────┘
    """
    if max_distance is not None:
        check_number("max_distance", max_distance)
    options, explain = parsed(given), as_flag("explain", explain)
    call = Call(frame, options, other)
    added = {"distance": pl.Float64} | (explained_columns(call.outline()) if explain else {})
    schema = result_schema(call.pair_columns(), added, options["prefix"])
    explicit = None if pairs is None else ExplicitPairs(pairs, call)

    def produce(wanted: int | None, runner: Runner) -> Iterator[pl.DataFrame]:
        pairing = Pairing(call, runner, may_stream=explicit is None)
        explainer = Explainer(pairing.reference, runner) if explain else None
        size = ResultSize.of(call, len(pairing.reference.spec.columns) if explain else 0, wanted)
        if explicit is not None:
            batches = explicit.measured(pairing, max_distance, runner)
        elif max_distance is not None:
            batches = close_pairs(pairing, max_distance, size, runner)
        else:
            batches = all_pairs(pairing, size, call.left.is_lazy or explain, runner)

        def as_frame(batch: Batch, found: Pairs) -> pl.DataFrame:
            left, right = batch.comparison.left, batch.comparison.right
            may_be_null = explicit is not None or not is_always_defined(left, right)
            columns = pairing.pair_names(batch, found.rows, found.others)
            columns.append(pl.Series(found.distances, nan_to_null=may_be_null))
            columns += explainer.columns(batch, found) if explainer else []
            return frame_of(schema, columns)

        return (as_frame(batch, found) for batch, found in batches)

    return batched(call.left.frame, schema, options, produce)
