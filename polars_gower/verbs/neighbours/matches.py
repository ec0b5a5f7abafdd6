"""The search that `nearest`, `join_nearest` and `assign` share, from the tables to the result."""

import copy
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_gower.calls.call import Call
from polars_gower.calls.lazy import batched, whole
from polars_gower.calls.pairing import Batch, Pairing
from polars_gower.calls.results import check_row_limit, frame_of
from polars_gower.calls.sources import Frame, collected
from polars_gower.columns.series import as_positions
from polars_gower.matching.optimal import optimal_matches
from polars_gower.metric.comparison import Comparison
from polars_gower.runtime.arrays import NOT_FOUND, Floats, Ints, split_evenly
from polars_gower.runtime.memory import NEGLIGIBLE
from polars_gower.runtime.tasks import Runner
from polars_gower.search.queries import Queries
from polars_gower.search.ranking import Ranked
from polars_gower.verbs.neighbours.request import Request
from polars_gower.verbs.neighbours.shared_rows import shared_rows_warning

_BYTES_PER_LAZY_BATCH = 16 << 20
_BYTES_PER_MATCH = 24  # And eight for each column of the result.
_FEWER = "ask for fewer with k= or max_distance="


class Matches(NamedTuple):
    """Positions in the batch and the right table. A row without a match meets `NOT_FOUND`."""

    rows: Ints
    others: Ints
    distances: Floats
    ranks: Ints
    coverage: Floats

    def take(self, part: slice) -> "Matches":
        return Matches._make(values[part] for values in self)


def search_neighbours(
    call: Call, request: Request, schema: pl.Schema, carried: list[str] | None = None
) -> Frame:
    """The result names each pair, or has the left table's columns and the `carried` right ones."""
    is_lazy, keeps_columns = call.left.is_lazy, carried is not None
    if is_lazy and not request.replaces:
        # A matching needs all the rows, and may be refused late: that must not harm a sink's file.
        def on_held_rows(frame: pl.DataFrame) -> pl.DataFrame:
            held = copy.copy(call)
            held.left = call.left._replace(frame=frame)
            return collected(search_neighbours(held, request, schema, carried))

        return whole(call.left.frame, schema, on_held_rows)

    def produce(wanted: int | None, runner: Runner) -> Iterator[pl.DataFrame]:
        pairing = Pairing(call, runner, ranks_ties=True, keeps_columns=keeps_columns)
        asked = request.at_most_all_of(pairing.index)
        is_join = keeps_columns and call.labels is None
        if is_join and (message := shared_rows_warning(pairing, request.replaces)):
            call.warn(message)
        row_bytes = _BYTES_PER_MATCH + 8 * len(schema)
        if keeps_columns:
            row_bytes += _carried_bytes(pairing)

        def require(count: int) -> None:
            check_row_limit(count, wanted, _FEWER)
            needed = min(count * row_bytes, _BYTES_PER_LAZY_BATCH) if is_lazy else count * row_bytes
            needed += asked.bytes_to_rank(count, runner)
            if needed > NEGLIGIBLE or not is_lazy:
                runner.require(needed, f"a frame of {count:,} neighbours", _FEWER)

        def frames_of(batches: Iterator[Batch]) -> Iterator[pl.DataFrame]:
            count = 0
            for batch in batches:
                for found in _matches(pairing, batch, asked, runner):
                    count += len(found.rows)
                    require(count)
                    step = 1 + (_BYTES_PER_LAZY_BATCH // row_bytes if is_lazy else len(found.rows))
                    for part in split_evenly(len(found.rows), step):
                        yield frame_of(schema, _columns(pairing, batch, found.take(part), carried))

        if request.limit == math.inf and request.replaces and not call.bounds:
            require(_expected_count(pairing, asked.k))
        return frames_of(pairing.batches(may_reorder=request.replaces))

    return batched(call.left.frame, schema, call.options, produce)


def _columns(
    pairing: Pairing, batch: Batch, found: Matches, carried: list[str] | None
) -> list[Any]:
    if carried is None:
        columns = pairing.pair_names(batch, found.rows, found.others)
    else:
        first, count = int(found.rows[0]), len(found.rows)
        has_each_row_once = found.rows[-1] - first + 1 == count  # For each has at least one entry.
        if has_each_row_once:
            columns = batch.frame.slice(first, count).get_columns()
        else:
            rows = as_positions(found.rows)
            columns = [series[rows] for series in batch.frame]
        others = as_positions(found.others)
        columns += [pairing.reference.frame.get_column(name)[others] for name in carried]
    ranks = [as_positions(found.ranks)] if pairing.call.labels is None else []
    return [*columns, found.distances, *ranks, found.coverage]


def _matches(pairing: Pairing, batch: Batch, request: Request, runner: Runner) -> Iterator[Matches]:
    comparison = batch.comparison
    queries = request.queries_among(batch, batch.queries, pairing.index, runner)
    queries = pairing.within_bounds(queries, batch.frame)
    if request.replaces:
        seeds = request.seeds_for(batch, pairing.call)
        found = request.ranked(pairing.index, comparison, queries, seeds, runner)
    else:
        found = _one_to_one(pairing, comparison, queries, request, runner)

    for ranked in found:
        has_match = ranked.targets != NOT_FOUND
        rows, targets = queries.rows[ranked.queries[has_match]], ranked.targets[has_match]
        others, coverage = np.full(len(has_match), NOT_FOUND), np.full(len(has_match), np.nan)
        others[has_match] = pairing.reference.grouping.order[targets]
        coverage[has_match] = comparison.left.coverage(rows, comparison.right, targets)
        ranks = np.where(has_match, ranked.ranks, NOT_FOUND)
        yield Matches(ranked.queries, others, ranked.distances, ranks, coverage)


def _one_to_one(
    pairing: Pairing,
    comparison: Comparison,
    queries: Queries,
    request: Request,
    runner: Runner,
) -> Iterator[Ranked]:
    ranks = pairing.left.id_ranks
    order = np.arange(len(queries.rows)) if ranks is None else np.argsort(ranks, stable=True)
    yield optimal_matches(
        pairing.index, comparison, queries, request.k, order, request.seed, runner
    )


def _expected_count(pairing: Pairing, k: int) -> int:
    """The rows of the result without a limit, leaving ties aside."""
    count = pairing.left.height * k
    if not pairing.call.by or k == 1:
        return count
    return min(count, pairing.count_pairs() * (1 if pairing.call.has_other else 2))


def _carried_bytes(pairing: Pairing) -> int:
    """What a row's lists and structs take. Repeating a row copies those, but shares its text."""
    total, call = 0.0, pairing.call
    sides = [(pairing.left.frame, call.left.schema), (pairing.reference.frame, call.right.schema)]
    for frame, schema in sides[:1] if call.labels else sides:
        nested = [name for name, dtype in schema.items() if dtype.is_nested()]
        if nested and isinstance(frame, pl.LazyFrame):  # Only an Array's size shows in the schema.
            frame = pl.DataFrame(schema=schema).clear(1)
        if isinstance(frame, pl.DataFrame) and frame.height:
            total += sum(frame.get_column(name).estimated_size() for name in nested) / frame.height
    return int(total)
