"""The pairs that `distance` gives, a batch at a time: all of them, or the close ones."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polars_gower.calls.inputs import Inputs
from polars_gower.calls.pairing import Batch, Pairing
from polars_gower.calls.results import check_row_limit
from polars_gower.metric.explicit_pairs import Pairs
from polars_gower.metric.pairwise import all_distances, pair_names
from polars_gower.runtime.arrays import split_by_cost, split_evenly
from polars_gower.runtime.tasks import Runner

# Each batch of left rows with some of its pairs, which name rows by position in their frames.
PairBatches = Iterator[tuple[Batch, Pairs]]

_FEWER_PAIRS = "keep only close pairs with max_distance=, block with by=, or use nearest()"
_BATCHES_PER_STEP = 8  # Measured together, since each step must start threads and map memory.
_BYTES_PER_PAIR = 16  # Two positions and a distance.
_BYTES_PER_KEY = 16  # An id or a `by` value, which may be a string.
_BYTES_TO_EXPLAIN = 48  # And a float for each term.


class ResultSize(NamedTuple):
    """What a frame of pairs takes, and how much of it is wanted."""

    bytes_per_pair: int
    is_lazy: bool
    wanted: int | None

    @staticmethod
    def of(inputs: Inputs, explained_columns: int, wanted: int | None) -> "ResultSize":
        keys = len(inputs.by) + 2 * (inputs.id is not None)
        size = _BYTES_PER_PAIR + _BYTES_PER_KEY * keys
        if explained_columns:
            size += _BYTES_TO_EXPLAIN + 8 * explained_columns
        return ResultSize(size, inputs.left.is_lazy, wanted)

    def require(self, pairs: int, runner: Runner) -> None:
        check_row_limit(pairs, self.wanted, _FEWER_PAIRS)
        if not self.is_lazy:
            advice = f"stream them with .lazy() and sink_parquet(), {_FEWER_PAIRS}"
            runner.require(pairs * self.bytes_per_pair, f"a frame of {pairs:,} pairs", advice)


def all_pairs(pairing: Pairing, size: ResultSize, in_steps: bool, runner: Runner) -> PairBatches:
    """Too many are refused before this returns. Without `in_steps`, they come in one piece."""
    batches, count = pairing.batches(), pairing.count_pairs()
    size.require(count, runner)
    runner.progress.begin("pairs", count)
    step = runner.tuning.pairs_per_batch * _BYTES_PER_PAIR // size.bytes_per_pair
    pairs_per_step = step * runner.fitting(_BATCHES_PER_STEP, step * size.bytes_per_pair)
    right_rows = pairing.reference.grouping.order.astype(np.uint32)

    def pairs_of(batch: Batch) -> Iterator[Pairs]:
        ranges = pairing.later_targets(batch)
        left_rows = np.arange(batch.frame.height, dtype=np.uint32)
        for part in split_by_cost(ranges.sizes, pairs_per_step) if in_steps else [slice(None)]:
            met = ranges.take(part)
            queries = batch.queries.rows[part]
            stage = None if in_steps else "pairs"
            distances = all_distances(batch.comparison, met, runner, queries, stage=stage)
            rows, others = pair_names(met, left_rows[part], right_rows, runner)
            runner.progress.advance(len(distances))
            for piece in split_evenly(len(distances), step) if in_steps else [slice(None)]:
                yield Pairs(rows[piece], others[piece], distances[piece])

    return ((batch, pairs) for batch in batches for pairs in pairs_of(batch))


def close_pairs(pairing: Pairing, limit: float, size: ResultSize, runner: Runner) -> PairBatches:
    """Too many are refused only as they are found."""
    batches, order = pairing.batches(), pairing.reference.grouping.order

    def search() -> PairBatches:
        count = 0
        for batch in batches:
            queries = batch.queries._replace(ranges=pairing.later_targets(batch)).limited_to(limit)
            for rows, others, distances in pairing.index.within(batch.comparison, queries, runner):
                count += len(rows)
                size.require(count, runner)
                if pairing.call.by:  # Or else the targets lie in their own order.
                    rows = rows if pairing.call.has_other else order[rows]
                    others = order[others]
                yield batch, Pairs(rows, others, distances)

    return search()
