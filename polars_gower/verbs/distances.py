"""`distance`: pairs of rows as a frame."""

from __future__ import annotations

from collections.abc import Generator
from typing import Unpack

import polars as pl

from polars_gower.errors import as_flag, check_number
from polars_gower.frames.explanations import Explainer, explained_columns
from polars_gower.frames.explicit_pairs import ExplicitPairs
from polars_gower.frames.fitter import Fitter
from polars_gower.frames.inputs import Inputs
from polars_gower.frames.lazy import batched
from polars_gower.frames.options import (
    Options,
    PairOptions,
)
from polars_gower.frames.pair_batches import ResultSize, all_pairs, close_pairs
from polars_gower.frames.paired_inputs import PairedInputs
from polars_gower.frames.query_batches import EncodedInputs, pair_columns
from polars_gower.frames.results import frame_of, result_schema
from polars_gower.frames.signatures import verb
from polars_gower.frames.sources import Frame, Input
from polars_gower.metric.coverage import is_always_defined
from polars_gower.runtime.tasks import Runner


@verb
def distance(
    frame: Input,
    other: Input | None = None,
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
        A second table, matched to the first by column name.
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
    options, explain = Options.parse(given), as_flag("explain", explain)
    inputs = Inputs.of(frame, options, other)
    fitter = Fitter.of(inputs, options)
    added = {"distance": pl.Float64} | (explained_columns(fitter.outline()) if explain else {})
    schema = result_schema(pair_columns(inputs), added, options.prefix)
    explicit = None if pairs is None else ExplicitPairs(pairs, inputs)

    def produce(wanted: int | None, runner: Runner) -> Generator[pl.DataFrame | None]:
        tables = PairedInputs.read(inputs, fitter, may_stream=explicit is None)
        spec = fitter.fit(tables.fitted_on, runner)
        encoded = EncodedInputs(tables, spec, runner)
        explainer = Explainer(encoded, runner) if explain else None
        size = ResultSize.of(inputs, len(spec.columns) if explain else 0, wanted)
        if explicit is not None:
            batches = explicit.measured(encoded, max_distance, runner)
        elif max_distance is not None:
            batches = close_pairs(encoded, max_distance, size, runner)
        else:
            batches = all_pairs(encoded, size, inputs.left.is_lazy or explain, runner)
        yield None

        for batch, found in batches:
            left, right = batch.comparison.left, batch.comparison.right
            may_be_null = explicit is not None or not is_always_defined(left, right)
            columns = encoded.pair_names(batch, found.rows, found.others)
            columns.append(pl.Series(found.distances, nan_to_null=may_be_null))
            columns += explainer.columns(batch, found) if explainer else []
            yield frame_of(schema, columns)

    return batched(inputs.left.frame, schema, options, produce)
