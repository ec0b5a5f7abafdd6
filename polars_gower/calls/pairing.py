"""The two sides of a comparison: the right table as a reference, the left as batches of queries."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_gower.calls.call import Call
from polars_gower.calls.left_checks import LeftTable, checked_left, warn_of_near_misses
from polars_gower.calls.sources import Frame, collected, narrowed
from polars_gower.columns import summaries
from polars_gower.columns.series import as_positions, gathered
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.table import Table
from polars_gower.reference.grouped_rows import Layout
from polars_gower.reference.memory_checks import require_room_to_encode, require_room_to_look_up
from polars_gower.reference.reference import Reference
from polars_gower.runtime.arrays import Array, owners_of
from polars_gower.runtime.tasks import Runner
from polars_gower.search.queries import Queries


class Batch(NamedTuple):
    """Some left rows, each a query that meets the targets of its group."""

    frame: pl.DataFrame
    offset: int  # The position of its first row in the left table.
    comparison: Comparison
    queries: Queries


class Pairing:
    """It serves one run, and finds bad ids, keys and values before the first batch."""

    def __init__(
        self,
        call: Call,
        runner: Runner,
        *,
        ranks_ties: bool = False,
        may_stream: bool = True,
        keeps_columns: bool = False,
    ) -> None:
        """With `ranks_ties`, a group's targets lie in the order in which they win ties."""
        self.call, self._runner = call, runner
        # With labels, the right table alone sets the ranges.
        left_sets_ranges = call.is_inferred and call.has_other and call.labels is None
        left, right = _read(call, may_stream and not left_sets_ranges, keeps_columns)
        spec = call.fit([collected(left), right] if left_sets_ranges else [right], runner)

        has_ids = call.labels is None and call.id_right in call.right.schema
        layout = Layout(tuple(call.by), call.id_right if has_ids else None, call.labels, ranks_ties)
        if not call.has_other:
            self.reference = own = Reference(right, spec, layout, runner)
            self.left = LeftTable(left, right.height, own.values, own.id_ranks)
        else:
            self.left = checked_left(call, left, right, spec)
            held = self.left.height
            if isinstance(left, pl.LazyFrame):
                held = min(held, runner.tuning.rows_per_batch)
            if call.index is not None:
                require_room_to_encode(spec, held, [self.left.values], runner)
                self.reference = call.index._reference(layout, runner)
            else:
                both = [self.left.values, spec.values_in(right)]
                require_room_to_encode(spec, held + right.height, both, runner)
                self.reference = Reference(right, spec, layout, runner, expected=self.left.values)
            warn_of_near_misses(call, self.left, self.reference)
        if isinstance(left, pl.LazyFrame):
            self.reference.metric.check(self.left.values)
        self.index = self.reference.search_index(list(call.bounds))

    def batches(self, *, may_reorder: bool = False) -> Iterator[Batch]:
        """Bad values in a table that is in memory are found before this returns.

        With `may_reorder`, a table that was given twice is encoded once, in the targets' order.
        """
        left = self.left.frame
        if isinstance(left, pl.LazyFrame):
            return self._stream(left)
        is_own = not self.call.has_other or (may_reorder and left is self.reference.frame)
        return iter([self._own_batch(left) if is_own else self._batch(left, 0)])

    def later_targets(self, batch: Batch) -> Ranges:
        """The ranges in which each pair of one table meets once."""
        ranges = batch.queries.ranges
        return ranges if self.call.has_other else ranges._replace(start=batch.queries.rows + 1)

    def within_bounds(self, queries: Queries, frame: pl.DataFrame) -> Queries:
        """The queries of all a frame's rows, with the windows that `within` gives them."""
        windows = [
            self.reference.bounded_column(name).windows(frame.get_column(name), bound)
            for name, bound in self.call.bounds.items()
        ]
        return queries.looking_through(np.stack(windows, axis=1)) if windows else queries

    def count_pairs(self) -> int:
        """How many pairs meet, counting those within one table once."""
        if not self.call.has_other:
            sizes = np.diff(self.reference.groups)
            return int((sizes * (sizes - 1) // 2).sum())
        if not self.call.by:
            return self.left.height * self.reference.frame.height
        keys = narrowed(self.left.frame, self.call.by)
        frames = [keys] if isinstance(keys, pl.DataFrame) else keys.collect_batches()
        return sum(int(self.reference.ranges_for(frame).sizes.sum()) for frame in frames)

    def pair_names(self, batch: Batch, rows: Array, others: Array) -> list[pl.Series]:
        """The values of `pair_columns`, from positions in the batch and in the right table."""
        call = self.call
        columns = [gathered(batch.frame.get_column(name), rows) for name in call.by]
        if call.id is not None:
            columns.append(gathered(batch.frame.get_column(call.id), rows))
        else:
            positions = as_positions(rows)
            columns.append(positions + batch.offset if batch.offset else positions)
        if call.id_right is None:
            return [*columns, as_positions(others)]
        return [*columns, gathered(self.reference.frame.get_column(call.id_right), others)]

    def _stream(self, left: pl.LazyFrame) -> Iterator[Batch]:
        offset = 0
        advance = self._runner.progress.take_over("rows", self.left.height)
        for frame in left.collect_batches(chunk_size=self._runner.tuning.rows_per_batch):
            yield self._batch(frame, offset)
            offset += frame.height
            advance(frame.height)

    def _batch(self, frame: pl.DataFrame, offset: int) -> Batch:
        comparison = self._comparison(self.reference.metric.encode(frame))
        return Batch(frame, offset, comparison, Queries.of(self.reference.ranges_for(frame)))

    def _own_batch(self, frame: pl.DataFrame) -> Batch:
        """The targets as queries. Each skips itself, unless the table was given twice."""
        places, groups = self.reference.places, self.reference.groups
        queries = Queries.of(Ranges.within(groups, owners_of(groups)[places]))
        tags = queries.tags if self.call.has_other else places
        queries = queries._replace(rows=places, tags=tags)
        return Batch(frame, 0, self._comparison(self.reference.table), queries)

    def _comparison(self, left: Table) -> Comparison:
        require_room_to_look_up(left, self.reference.table, self._runner)
        return Comparison.of(left, self.reference.table, self._runner.tuning)


def _read(call: Call, may_stream: bool, keeps_columns: bool) -> tuple[Frame, pl.DataFrame]:
    """The left table stays lazy only if it streams."""
    left = call.left.frame if keeps_columns else call.narrowed(call.left.frame)
    if not (may_stream and call.has_other and summaries.can_summarise(left)):
        left = collected(left)
    is_same_frame = call.right.frame is call.left.frame and call.labels is None
    if is_same_frame and isinstance(left, pl.DataFrame):
        return left, left  # Read once, so that both sides have one order.
    keeps_right = keeps_columns and call.labels is None
    return left, collected(call.right.frame if keeps_right else call.narrowed(call.right.frame))
