"""The search that `nearest`, `join_nearest` and `assign` share, from the tables to the result."""

import math
from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_gower.columns.series import as_positions
from polars_gower.frames.fitter import Fitter
from polars_gower.frames.inputs import Inputs
from polars_gower.frames.lazy import batched, whole
from polars_gower.frames.neighbour_request import Request
from polars_gower.frames.options import Options
from polars_gower.frames.paired_inputs import PairedInputs
from polars_gower.frames.query_batches import Batch, EncodedInputs
from polars_gower.frames.results import check_row_limit, frame_of
from polars_gower.frames.shared_rows import shared_rows_warning
from polars_gower.frames.sources import Frame, collected
from polars_gower.matching.optimal import optimal_matches
from polars_gower.metric.comparison import Comparison
from polars_gower.runtime.arrays import NOT_FOUND, Floats, Ints, split_evenly
from polars_gower.runtime.memory import NEGLIGIBLE
from polars_gower.runtime.tasks import Runner
from polars_gower.search.queries import Queries
from polars_gower.search.ranking import Ranked

_BYTES_PER_LAZY_BATCH = 16 << 20
_BYTES_PER_MATCH = 24  # And eight for each column of the result.
_FEWER = "ask for fewer with k= or max_distance="


class Matches(NamedTuple):
    """Positions in the batch and the right table. A row without a match meets `NOT_FOUND`."""

    rows: Ints
    others: Ints
    distances: Floats
    ranks: pl.Series
    coverage: Floats

    def take(self, part: slice) -> "Matches":
        return Matches._make(values[part] for values in self)


def search_neighbours(
    inputs: Inputs,
    fitter: Fitter,
    options: Options,
    request: Request,
    schema: pl.Schema,
    columns_of: Callable[[EncodedInputs, Batch, Matches], list[Any]],
    *,
    keeps_columns: bool,
) -> Frame:
    is_lazy = inputs.left.is_lazy
    if is_lazy and not request.replaces:
        # A matching needs all the rows, and may be refused late: that must not harm a sink's file.
        def on_held_rows(frame: pl.DataFrame) -> pl.DataFrame:
            held = inputs._replace(left=inputs.left._replace(frame=frame))
            arguments = (held, fitter, options, request, schema, columns_of)
            return collected(search_neighbours(*arguments, keeps_columns=keeps_columns))

        return whole(inputs.left.frame, schema, on_held_rows)

    def produce(wanted: int | None, runner: Runner) -> Generator[pl.DataFrame | None]:
        tables = PairedInputs.read(inputs, fitter, keeps_columns=keeps_columns)
        spec = fitter.fit(tables.fitted_on, runner)
        encoded = EncodedInputs(tables, spec, runner, ranks_ties=True)
        asked = request.at_most_all_of(encoded.index)
        is_join = keeps_columns and inputs.labels is None
        if is_join and (message := shared_rows_warning(tables, spec, request.replaces)):
            fitter.caller.warn(message)
        row_bytes = _BYTES_PER_MATCH + 8 * len(schema)
        if keeps_columns:
            row_bytes += _carried_bytes(tables)

        def require(count: int) -> None:
            check_row_limit(count, wanted, _FEWER)
            needed = min(count * row_bytes, _BYTES_PER_LAZY_BATCH) if is_lazy else count * row_bytes
            needed += asked.bytes_to_rank(count, runner)
            if needed > NEGLIGIBLE or not is_lazy:
                runner.require(needed, f"a frame of {count:,} neighbours", _FEWER)

        if request.limit == math.inf and request.replaces and not inputs.bounds:
            require(_expected_count(encoded, asked.k))
        batches, count = encoded.batches(may_reorder=request.replaces), 0
        yield None

        for batch in batches:
            for found in _matches(encoded, batch, asked, runner):
                count += len(found.rows)
                require(count)
                step = 1 + (_BYTES_PER_LAZY_BATCH // row_bytes if is_lazy else len(found.rows))
                for part in split_evenly(len(found.rows), step):
                    yield frame_of(schema, columns_of(encoded, batch, found.take(part)))

    return batched(inputs.left.frame, schema, options, produce)


def _matches(
    encoded: EncodedInputs, batch: Batch, request: Request, runner: Runner
) -> Iterator[Matches]:
    comparison = batch.comparison
    queries = request.queries_among(batch, batch.queries, encoded.index, runner)
    queries = encoded.within_bounds(queries, batch.frame)
    if request.replaces:
        seeds = request.seeds_for(batch, encoded.inputs)
        found = request.ranked(encoded.index, comparison, queries, seeds, runner)
    else:
        found = _one_to_one(encoded, comparison, queries, request, runner)

    for ranked in found:
        has_match = ranked.targets != NOT_FOUND
        rows, targets = queries.rows[ranked.queries[has_match]], ranked.targets[has_match]
        others, coverage = np.full(len(has_match), NOT_FOUND), np.full(len(has_match), np.nan)
        others[has_match] = encoded.grouping.order[targets]
        coverage[has_match] = comparison.left.coverage(rows, comparison.right, targets)
        ranks = as_positions(np.where(has_match, ranked.ranks, NOT_FOUND))
        yield Matches(ranked.queries, others, ranked.distances, ranks, coverage)


def _one_to_one(
    encoded: EncodedInputs,
    comparison: Comparison,
    queries: Queries,
    request: Request,
    runner: Runner,
) -> Iterator[Ranked]:
    ranks = encoded.checked.left_id_ranks
    order = np.arange(len(queries.rows)) if ranks is None else np.argsort(ranks, stable=True)
    yield optimal_matches(
        encoded.index, comparison, queries, request.k, order, request.seed, runner
    )


def _expected_count(encoded: EncodedInputs, k: int) -> int:
    """The rows of the result without a limit, leaving ties aside."""
    count = encoded.checked.left_height * k
    if not encoded.inputs.by or k == 1:
        return count
    return min(count, encoded.count_pairs() * (1 if encoded.inputs.has_other else 2))


def _carried_bytes(tables: PairedInputs) -> int:
    """What a row's lists and structs take. Repeating a row copies those, but shares its text."""
    total = 0.0
    for frame in [tables.left] if tables.inputs.labels else [tables.left, tables.right]:
        schema = frame.collect_schema()
        nested = [name for name, dtype in schema.items() if dtype.is_nested()]
        if nested and isinstance(frame, pl.LazyFrame):  # Only an Array's size shows in the schema.
            frame = pl.DataFrame(schema=schema).clear(1)
        if isinstance(frame, pl.DataFrame) and frame.height:
            total += sum(frame.get_column(name).estimated_size() for name in nested) / frame.height
    return int(total)
