"""One table, made ready for the verbs that work on its groups or clusters."""

import contextlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_gower.columns.fitted_metric import FittedMetric
from polars_gower.columns.kinds import Column
from polars_gower.columns.missing import empty_rows, filter_for
from polars_gower.columns.ranks import plain
from polars_gower.columns.series import as_positions, gathered, shown
from polars_gower.columns.spec import Spec
from polars_gower.errors import GowerValueError, NoDistanceError
from polars_gower.frames.grouping import Grouping
from polars_gower.frames.ids import id_ranks
from polars_gower.frames.inputs import Inputs
from polars_gower.frames.lazy import whole
from polars_gower.frames.memory_checks import require_room_to_encode, require_room_to_look_up
from polars_gower.frames.options import Options
from polars_gower.frames.sources import Frame
from polars_gower.metric.coverage import is_always_defined, undefined_pair
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import NOT_FOUND, Array, Ints
from polars_gower.runtime.tasks import Runner


class NoRowsError(Exception):
    """No row takes part. `on_whole_table` then gives the result for an empty table."""


class GroupedInput(NamedTuple):
    """The rows that take part, grouped by `by` and then by label. There is at least one."""

    inputs: Inputs
    frame: pl.DataFrame
    positions: Ints  # Of its rows in the table that was given.
    table_height: int
    id_ranks: Ints | None
    grouping: Grouping

    @staticmethod
    def of(frame: pl.DataFrame, inputs: Inputs, needed: Sequence[Column] = ()) -> "GroupedInput":
        """Leaves out the rows without a label, and those without a value in any `needed` column."""
        takes_part, keys = np.ones(frame.height, np.bool_), inputs.by
        if inputs.labels is not None:
            takes_part &= plain(frame.get_column(inputs.labels)).is_not_null().to_numpy()
            keys = [*keys, inputs.labels]
        if needed:
            takes_part[empty_rows(frame, needed)] = False
        positions = np.flatnonzero(takes_part)
        if not len(positions):
            raise NoRowsError
        kept = frame if len(positions) == frame.height else frame.filter(takes_part)
        ranks = id_ranks(kept, inputs.id, positions)
        return GroupedInput(inputs, kept, positions, frame.height, ranks, Grouping.of(kept, keys))

    @property
    def groups(self) -> Ints:
        return self.grouping.offsets

    @property
    def tie_order(self) -> Ints | None:
        """The order in which identical rows of the encoded table win ties: by id."""
        return self.grouping.ordered_by(self.id_ranks)

    def encode(self, spec: Spec, fill_distance: float | None, runner: Runner) -> Table:
        """The rows, group by group. Every pair within a group has a distance."""
        values = spec.values_in(self.frame)
        require_room_to_encode(spec, self.frame.height, [values], runner)
        table = FittedMetric(spec, values).reference
        require_room_to_look_up(table, table, runner)
        if self.grouping.group_count > 1:
            table = table.take(self.grouping.order)
        if fill_distance is not None:
            return table if is_always_defined(table) else table.measured_by(fill=fill_distance)
        if pair := undefined_pair(table, self.groups, runner):
            a, b = (self._named(int(self.grouping.order[row])) for row in pair)
            cause = (
                "share less than min_coverage" if spec.min_coverage else "have nothing to compare"
            )
            raise NoDistanceError(
                f"rows {a} and {b} {cause} because of their nulls, so they have no distance; drop "
                "or fill such rows, or give those pairs a distance with fill_distance="
            )
        return table

    def keys_of(self, groups: Ints, names: Sequence[str] | None = None) -> list[pl.Series]:
        """The values that these groups have in the columns `names`, by default those of `by`."""
        return self.grouping.keys(self.frame, self.inputs.by if names is None else names, groups)

    def spread(self, values: Array) -> pl.Series:
        """Give the table's rows the values of the encoded ones, and null if they took no part.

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

    def _named(self, row: int) -> str:
        return _row_name(self.frame, self.inputs.id, row, int(self.positions[row]))


def needed_columns(spec: Spec, options: Options) -> list[Column]:
    """Those in which a row must have a value to have distances, unless they are filled."""
    return spec.needed if options.fill_distance is None else []


def refuse_empty_rows(frame: pl.DataFrame, inputs: Inputs, needed: Sequence[Column]) -> None:
    if needed and len(empty := empty_rows(frame, needed)):
        first = _row_name(frame, inputs.id, int(empty[0]), int(empty[0]))
        others = f" (as are {len(empty) - 1:,} more)" if len(empty) > 1 else ""
        cure = filter_for(frame[empty], needed, inputs.left.schema.names())
        raise GowerValueError(
            f"row {first} is empty{others}, so it has no distance to any row and no place in a "
            f"merge history; drop such rows with {cure}, or give them a distance with "
            "fill_distance="
        )


def _row_name(frame: pl.DataFrame, id: str | None, row: int, position: int) -> str:
    if id is None or frame.get_column(id).slice(row, 1).has_nulls():
        return str(position)
    return f"{position} (id {shown(frame.get_column(id), row)})"


def on_whole_table(
    frame: Frame,
    schema: pl.Schema,
    options: Options,
    compute: Callable[[pl.DataFrame, Runner], pl.DataFrame],
    *,
    adds_columns: bool = False,
) -> Frame:
    """Compute a result now or, for a lazy frame, on each run of its plan."""

    def run(table: pl.DataFrame) -> pl.DataFrame:
        if table.height:
            with contextlib.suppress(NoRowsError), options.runner() as runner:
                return compute(table, runner)
        nothing = pl.DataFrame(schema=schema)
        if not adds_columns:
            return nothing
        return table.hstack(nothing.clear(table.height).get_columns()[table.width :])

    return whole(frame, schema, run)
