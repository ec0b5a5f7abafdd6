"""The rows of a table that take part in a call, named and grouped but not yet measured."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_gower.columns.kinds import Column
from polars_gower.columns.missing import empty_rows
from polars_gower.columns.ranks import plain
from polars_gower.columns.series import as_positions, gathered
from polars_gower.reference.grouping import Grouping
from polars_gower.reference.ids import id_ranks
from polars_gower.runtime.arrays import NOT_FOUND, Array, Flags, Ints, Offsets


class NoRowsError(Exception):
    """No row takes part. `on_whole_table` then gives the result for an empty table."""


class Layout(NamedTuple):
    """How rows lie: group by group, and within a group in the order in which they win ties."""

    by: tuple[str, ...] = ()
    id: str | None = None
    labels: str | None = None  # They rank the rows in place of the ids.
    ranks_ties: bool = True  # Or else the rows of a group keep their order.


class GroupedRows:
    def __init__(
        self,
        table: pl.DataFrame,
        layout: Layout,
        takes_part: Flags | None = None,
        compared: Sequence[Column] = (),
    ) -> None:
        """A row without a value in any `compared` column needs no id."""
        self.by, self.id, self.table_height = layout.by, layout.id, table.height
        self.frame, self.positions = table, np.arange(table.height)  # In the given table.
        if takes_part is not None and not takes_part.all():
            self.frame, self.positions = table.filter(takes_part), np.flatnonzero(takes_part)
        self.id_ranks = id_ranks(self.frame, self.id, self.positions, compared)
        self.grouping = Grouping.of(self.frame, self.by)

    @property
    def groups(self) -> Offsets:
        return self.grouping.offsets

    def keys_of(self, groups: Ints) -> list[pl.Series]:
        """The values that these groups have in the columns of `by`."""
        return self.grouping.keys(self.frame, self.by, groups)

    def spread(self, values: Array) -> pl.Series:
        """Give the table's rows the values of the grouped ones, and null if they took no part.

        NaN and a negative label become null too.
        """
        values = self.grouping.restored(values)
        is_label = values.dtype.kind == "i"
        series = as_positions(values) if is_label else pl.Series(values, nan_to_null=True)
        if len(series) == self.table_height:
            return series
        rows = np.full(self.table_height, NOT_FOUND)
        rows[self.positions] = np.arange(len(series))
        return gathered(series, rows)


def rows_with_values(
    frame: pl.DataFrame, needed: Sequence[Column], labels: str | None = None
) -> Flags:
    """The rows with a value in one of the `needed` columns, and a label. There is at least one."""
    takes_part = np.ones(frame.height, np.bool_)
    if labels is not None:
        takes_part &= plain(frame.get_column(labels)).is_not_null().to_numpy()
    if needed:
        takes_part[empty_rows(frame, needed)] = False
    if not takes_part.any():
        raise NoRowsError
    return takes_part
