"""The right table encoded as targets, and the left one as batches of queries that meet them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_gower.columns.fitted_metric import FittedMetric
from polars_gower.columns.ranks import dense_ranks
from polars_gower.columns.series import as_positions, gathered
from polars_gower.columns.spec import Spec
from polars_gower.columns.windows import BoundedColumn
from polars_gower.frames.grouping import Grouping, matching_groups
from polars_gower.frames.inputs import Inputs
from polars_gower.frames.memory_checks import require_room_to_encode, require_room_to_look_up
from polars_gower.frames.paired_inputs import PairedInputs
from polars_gower.frames.sources import narrowed
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.coverage import lacks_coverage
from polars_gower.metric.distinct import distinct_rows_by
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Array, Ints, inverse_of, owners_of
from polars_gower.runtime.tasks import Runner
from polars_gower.search.index import Index
from polars_gower.search.queries import Queries


class Batch(NamedTuple):
    """Some left rows, each a query that meets the targets of its group."""

    frame: pl.DataFrame
    offset: int  # The position of its first row in the left table.
    comparison: Comparison
    queries: Queries


class EncodedInputs:
    """Targets lie by group, and `grouping.order` gives each one's row in the right table."""

    def __init__(
        self, tables: PairedInputs, spec: Spec, runner: Runner, *, ranks_ties: bool = False
    ) -> None:
        """With `ranks_ties`, a group's targets lie in the order in which they win ties."""
        self.tables, self.inputs, self._runner = tables, tables.inputs, runner
        self.checked = checked = tables.check(spec)
        is_streamed, held_rows = isinstance(tables.left, pl.LazyFrame), tables.right.height
        if self.inputs.has_other:
            most = runner.tuning.rows_per_batch if is_streamed else checked.left_height
            held_rows += min(most, checked.left_height)
        require_room_to_encode(spec, held_rows, [checked.left_values, checked.right_values], runner)

        self.metric = self.metric_for(spec)
        if is_streamed:
            self.metric.check(checked.left_values)
        self._bounded = {
            name: BoundedColumn(tables.right.get_column(name), bound)
            for name, bound in self.inputs.bounds.items()
        }
        ranks = self._tie_ranks() if ranks_ties else None
        self.grouping = Grouping.of(tables.right, self.inputs.by, ranks)
        self.index = self._index(is_reordered=ranks is not None or bool(self.inputs.by))

    def metric_for(self, spec: Spec) -> FittedMetric:
        expected = self.checked.left_values if self.inputs.has_other else None
        return FittedMetric(spec, self.checked.right_values, expected)

    def batches(self, *, may_reorder: bool = False) -> Iterator[Batch]:
        """Bad values in a table that is in memory are found before this returns.

        With `may_reorder`, a table that was given twice is encoded once, in the targets' order.
        """
        left = self.tables.left
        if isinstance(left, pl.LazyFrame):
            return self._stream(left)
        is_own = not self.inputs.has_other or (may_reorder and left is self.tables.right)
        return iter([self._own_batch(left) if is_own else self._batch(left, 0)])

    def later_targets(self, batch: Batch) -> Ranges:
        """The ranges in which each pair of one table meets once."""
        ranges = batch.queries.ranges
        return ranges if self.inputs.has_other else ranges._replace(start=batch.queries.rows + 1)

    def within_bounds(self, queries: Queries, frame: pl.DataFrame) -> Queries:
        """The queries of all a frame's rows, with the windows that `within` gives them."""
        if not self._bounded:
            return queries
        windows = [column.windows(frame.get_column(name)) for name, column in self._bounded.items()]
        return queries.looking_through(np.stack(windows, axis=1))

    def count_pairs(self) -> int:
        """How many pairs meet, counting those within one table once."""
        if not self.inputs.has_other:
            sizes = np.diff(self.grouping.offsets)
            return int((sizes * (sizes - 1) // 2).sum())
        if not self.inputs.by:
            return self.checked.left_height * self.tables.right.height
        keys = narrowed(self.tables.left, self.inputs.by)
        frames = [keys] if isinstance(keys, pl.DataFrame) else keys.collect_batches()
        return sum(int(self._ranges(frame).sizes.sum()) for frame in frames)

    def pair_names(self, batch: Batch, rows: Array, others: Array) -> list[pl.Series]:
        """The values of `pair_columns`, from positions in the batch and in the right table."""
        inputs = self.inputs
        columns = [gathered(batch.frame.get_column(name), rows) for name in inputs.by]
        if inputs.id is not None:
            columns.append(gathered(batch.frame.get_column(inputs.id), rows))
        else:
            positions = as_positions(rows)
            columns.append(positions + batch.offset if batch.offset else positions)
        if inputs.id_right is None:
            return [*columns, as_positions(others)]
        return [*columns, gathered(self.tables.right.get_column(inputs.id_right), others)]

    def _tie_ranks(self) -> Ints | None:
        """By id; or by label, null last, and then by value, so that row order cannot matter."""
        if self.inputs.labels is None:
            ranks, is_empty = self.checked.right_id_ranks, lacks_coverage(self.metric.reference)
            if not is_empty.any():
                return ranks
            # Empty rows go last, so that they move no other row and change no draw.
            return (np.arange(len(is_empty)) if ranks is None else ranks) + len(is_empty) * is_empty
        labels = dense_ranks(self.tables.right.get_column(self.inputs.labels))
        labels[labels == 0] = len(labels) + 1
        return inverse_of(distinct_rows_by(self.metric.reference, [labels]).order)

    def _index(self, is_reordered: bool) -> Index:
        order, targets = self.grouping.order, self.metric.reference
        ranks = np.empty((len(order), len(self._bounded)), np.int32)
        for place, column in enumerate(self._bounded.values()):
            ranks[:, place] = column.ranks[order]
        targets = targets.take(order) if is_reordered else targets
        return Index(targets, self.grouping.offsets, self._runner.tuning, ranks=ranks)

    def _stream(self, left: pl.LazyFrame) -> Iterator[Batch]:
        offset = 0
        advance = self._runner.progress.take_over("rows", self.checked.left_height)
        for frame in left.collect_batches(chunk_size=self._runner.tuning.rows_per_batch):
            yield self._batch(frame, offset)
            offset += frame.height
            advance(frame.height)

    def _batch(self, frame: pl.DataFrame, offset: int) -> Batch:
        comparison = self._comparison(self.metric.encode(frame))
        return Batch(frame, offset, comparison, Queries.of(self._ranges(frame)))

    def _own_batch(self, frame: pl.DataFrame) -> Batch:
        """The targets as queries. Each skips itself, unless the table was given twice."""
        places, groups = inverse_of(self.grouping.order), self.grouping.offsets
        queries = Queries.of(Ranges.within(groups, owners_of(groups)[places]))
        tags = queries.tags if self.inputs.has_other else places
        queries = queries._replace(rows=places, tags=tags)
        return Batch(frame, 0, self._comparison(self.index.targets), queries)

    def _comparison(self, left: Table) -> Comparison:
        require_room_to_look_up(left, self.index.targets, self._runner)
        return Comparison.of(left, self.index.targets, self._runner.tuning)

    def _ranges(self, frame: pl.DataFrame) -> Ranges:
        right, groups, count = self.tables.right, self.grouping.offsets, self.grouping.group_count
        if not self.inputs.by:
            return Ranges.everything(frame.height, right.height)
        keys = self.grouping.keys(right, self.inputs.by, np.arange(count))
        with_empty_group = np.append(groups, groups[-1])
        return Ranges.within(with_empty_group, matching_groups(keys, count, frame))


def pair_columns(inputs: Inputs) -> list[tuple[str, pl.DataType]]:
    """The `by` and id columns of a frame of pairs."""
    name = "index" if inputs.id is None else inputs.id
    if inputs.id_right is not None:
        inputs.right.require(inputs.id_right, "id (see id_right=)")
    left = pl.UInt32() if inputs.id is None else inputs.left.schema[inputs.id]
    right = pl.UInt32() if inputs.id_right is None else inputs.right.schema[inputs.id_right]
    return [*inputs.by_columns(), (name, left), (f"{name}_right", right)]
