"""Bringing a left table to its targets: itself, or another table that is held in memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_gower.columns import dtypes, kinds, summaries
from polars_gower.columns.encoding import Columns, Encoder, compared_columns
from polars_gower.columns.ranks import joined, plain
from polars_gower.columns.selection import require_column
from polars_gower.columns.series import as_positions, gathered
from polars_gower.columns.spec import Spec
from polars_gower.columns.spelling import distinct_texts
from polars_gower.columns.suspects import near_misses
from polars_gower.metric.comparison import Comparison, Ranges
from polars_gower.metric.search import Index, Queries
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Array, Ints, inverse_of, owners_of
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs.call import Call
from polars_gower.verbs.lazy import collected, narrowed
from polars_gower.verbs.room import require_room_to_encode, require_room_to_look_up
from polars_gower.verbs.rows import Grouping, id_ranks, matching_groups, null_id_error

ROWS_A_BATCH = 1 << 16


class Batch(NamedTuple):
    """Some left rows, each a query that meets the targets of its group."""

    frame: pl.DataFrame
    offset: int
    comparison: Comparison
    queries: Queries


class Meeting:
    """Reads and checks the tables of a call. Targets lie by group, and then by position."""

    def __init__(
        self,
        call: Call,
        runner: Runner,
        *,
        may_stream: bool = True,
        keeps_columns: bool = False,
        labels: str | None = None,
    ) -> None:
        """With `labels`, the targets are the rows that have one, and they alone set the ranges."""
        self._call, self._runner, self.is_self = call, runner, call.other is None
        left = call.frame if keeps_columns else call.narrowed(call.frame)
        is_fixed = call.has_spec or labels is not None
        streams = may_stream and is_fixed and not self.is_self and summaries.can_summarise(left)
        self.left = left if streams else collected(left)
        self.right = self._read_targets(keeps_columns, labels)
        fitted_on = [self.right] if self.is_self or is_fixed else [collected(self.left), self.right]
        self.spec = call.spec_for(fitted_on, runner)

        compared = [column for column in self.spec.columns if column.weight]
        self.right_ranks = None
        if not streams:
            self.right_ranks = id_ranks(collected(self.left), call.id, compared=compared)
        if not self.is_self:
            has_ids = labels is None and call.id_right in self.right.columns
            id_right = call.id_right if has_ids else None
            self.right_ranks = id_ranks(self.right, id_right, compared=compared)

        self._right_values = compared_columns(self.right, self.spec.columns)
        self.left_rows, self._left_values = self.right.height, self._right_values
        if not self.is_self:
            self.left_rows, self._left_values = self._inspect_left()
        held = (
            0 if self.is_self else min(self.left_rows, ROWS_A_BATCH) if streams else self.left_rows
        )
        values = [self._left_values, self._right_values]
        require_room_to_encode(self.spec, held + self.right.height, values, runner)
        self._encoder = self.encoder_for(self.spec)
        if streams:
            self._encoder.check(self._left_values)
        self._warn_of_near_misses()
        self.arrange(None)

    def encoder_for(self, spec: Spec) -> Encoder:
        return Encoder(spec, self._right_values, [] if self.is_self else [self._left_values])

    @property
    def encoded_right(self) -> Table:
        """In the frame's own order."""
        return self._encoder.targets

    def arrange(self, ranks: Ints | None) -> None:
        """Order each group's targets by these ranks, which then break ties."""
        self.grouping = Grouping.of(self.right, self._call.by, ranks)
        is_moved = ranks is not None or self._call.by
        targets = self.encoded_right.take(self.grouping.order) if is_moved else self.encoded_right
        self.index = Index(targets, self.grouping.bounds)

    def batches(self) -> Iterator[Batch]:
        """Bad values in a table that is in memory are found before this returns."""
        if isinstance(self.left, pl.LazyFrame):
            return self._stream(self.left)
        return iter([self._meet_itself(self.left) if self.is_self else self._meet(self.left, 0)])

    def later_targets(self, batch: Batch) -> Ranges:
        """The ranges in which each pair of one table meets once."""
        rows, ranges = batch.queries[:2]
        return ranges._replace(start=rows + 1) if self.is_self else ranges

    def count_pairs(self) -> int:
        """How many pairs meet, counting those within one table once."""
        sizes, by = np.diff(self.grouping.bounds), self._call.by
        if self.is_self:
            return int((sizes * (sizes - 1) // 2).sum())
        if not by:
            return self.left_rows * self.right.height
        keys = narrowed(self.left, by)
        frames = [keys] if isinstance(keys, pl.DataFrame) else keys.collect_batches()
        return sum(int(self._ranges(frame).sizes.sum()) for frame in frames)

    def names(self, batch: Batch, rows: Array, others: Array) -> list[pl.Series]:
        """The `by` and id columns of pairs, from the rows' positions in their frames."""
        call = self._call
        keys = [gathered(batch.frame.get_column(name), rows) for name in call.by]
        if call.id is not None:
            keys.append(gathered(batch.frame.get_column(call.id), rows))
        else:
            keys.append(as_positions(rows) + batch.offset if batch.offset else as_positions(rows))
        if call.id_right is None:
            return [*keys, as_positions(others)]
        return [*keys, gathered(self.right.get_column(call.id_right), others)]

    def _read_targets(self, keeps_columns: bool, labels: str | None) -> pl.DataFrame:
        call = self._call
        if call.other is None or (
            call.other is call.frame and isinstance(self.left, pl.DataFrame) and labels is None
        ):
            return collected(self.left)  # Read once, so that both sides have one order.
        if labels is None:
            return collected(call.other if keeps_columns else call.narrowed(call.other))
        right = collected(call.narrowed(call.other, labels))
        return right.filter(plain(right.get_column(labels)).is_not_null())

    def _stream(self, left: pl.LazyFrame) -> Iterator[Batch]:
        offset = 0
        advance = self._runner.progress.take_over("rows", self.left_rows)
        for frame in left.collect_batches(chunk_size=ROWS_A_BATCH):
            yield self._meet(frame, offset)
            offset += frame.height
            advance(frame.height)

    def _meet_itself(self, frame: pl.DataFrame) -> Batch:
        rows, bounds = inverse_of(self.grouping.order), self.grouping.bounds
        queries = Queries.of(Ranges.within(bounds, owners_of(bounds)[rows]), labels=rows)
        require_room_to_look_up(self.index.targets, self.index.targets, self._runner)
        return Batch(frame, 0, Comparison.of(self.index.targets), queries._replace(rows=rows))

    def _meet(self, frame: pl.DataFrame, offset: int) -> Batch:
        table = self._encoder.encode(compared_columns(frame, self.spec.columns))
        require_room_to_look_up(table, self.index.targets, self._runner)
        comparison = Comparison.of(table, self.index.targets)
        return Batch(frame, offset, comparison, Queries.of(self._ranges(frame)))

    def _ranges(self, frame: pl.DataFrame) -> Ranges:
        by, bounds, count = self._call.by, self.grouping.bounds, len(self.grouping.bounds) - 1
        if not by:
            return Ranges.everything(frame.height, self.right.height)
        keys = self.grouping.keys(self.right, by, np.arange(count))
        with_empty_group = np.append(bounds, bounds[-1])
        return Ranges.within(with_empty_group, matching_groups(keys, count, frame))

    def _inspect_left(self) -> tuple[int, Columns]:
        """The height and the columns; of a lazy frame, summaries that show its bad values."""
        call, columns = self._call, self.spec.columns
        if isinstance(self.left, pl.DataFrame):
            return self.left.height, compared_columns(self.left, columns)

        # Values that are matched across two dtypes may not all fit the dtype that joins them.
        matched = [c.name for c in columns if isinstance(c.kind, kinds.Categorical | kinds.Set)]
        distinct = [
            name
            for name in (*call.by, *matched)
            if call.schema[name] not in (call.other_schema[name], pl.Null)
            and dtypes.family_of(call.schema[name]) != dtypes.TEXT
            and dtypes.are_comparable(call.schema[name], call.other_schema[name])
        ]
        distinct += self._enums_met_by_text()
        summary = summaries.aggregate(self.left, columns, id=call.id, distinct=distinct)
        row = summary.collect(engine="streaming").to_dict()
        if call.id is not None and (nulls := row["missing ids"][0]):
            raise null_id_error(call.id, f"{nulls:,} of the rows")
        for name, keys in summaries.values_of(row, call.by).items():
            joined([self.right.get_column(name), keys])
        return row["rows"][0], summaries.values_of(row, [column.name for column in columns])

    def _enums_met_by_text(self) -> list[str]:
        return [
            column.name
            for column in self.spec.columns
            if (column.dtype, column.kind) == ("Enum", kinds.Categorical(exact=True))
            and self._call.schema[column.name] in (pl.String, pl.Categorical)
        ]

    def _warn_of_near_misses(self) -> None:
        for name in self._enums_met_by_text():
            known, texts = (
                distinct_texts(side[name]) for side in (self._right_values, self._left_values)
            )
            if message := near_misses(name, known, texts):
                self._call.caller.warn(message)


def pair_columns(call: Call) -> list[tuple[str, pl.DataType]]:
    """The columns that `Meeting.names` gives."""
    name = "index" if call.id is None else call.id
    if call.id_right is not None:
        require_column(call.other_schema, call.id_right, "id (see id_right=)", "the other table")
    left = pl.UInt32() if call.id is None else call.schema[call.id]
    right = pl.UInt32() if call.id_right is None else call.other_schema[call.id_right]
    return [*call.by_columns(), (name, left), (f"{name}_right", right)]
