"""What the verbs that work on clusters share: one table, grouped, encoded and checked."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from polars_gower.columns.encoding import Encoder, compared_columns
from polars_gower.columns.kinds import Categorical
from polars_gower.columns.missing import Compared, empty_rows, filter_for
from polars_gower.columns.ranks import NOT_FOUND, plain
from polars_gower.columns.series import gathered, shown
from polars_gower.columns.spec import Fitted, Spec
from polars_gower.errors import GowerValueError, check_choice, check_number
from polars_gower.hierarchy import rules
from polars_gower.hierarchy.forest import Forest
from polars_gower.hierarchy.linkage import cluster_table
from polars_gower.hierarchy.rules import Linkage
from polars_gower.metric.coverage import is_always_defined, undefined_pair
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Array, Ints
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs import history
from polars_gower.verbs.call import Call
from polars_gower.verbs.lazy import collected, whole
from polars_gower.verbs.options import Frame, option
from polars_gower.verbs.room import require_room_to_encode, require_room_to_look_up
from polars_gower.verbs.rows import Grouping, id_ranks


def rule_of(options: Mapping[str, Any]) -> int:
    check_choice("rule", rule := option(options, "rule"), rules.RULES)
    return rules.RULES.index(rule)


def linkage_of(options: Mapping[str, Any]) -> Linkage:
    method, square = option(options, "method"), bool(option(options, "square"))
    check_choice("method", method, rules.METHODS)
    if square and method not in ("ward", "centroid", "median"):
        raise GowerValueError(f"square is for ward, centroid and median; leave it out for {method}")
    return Linkage(rules.METHODS.index(method), rule_of(options), square)


def fill_of(options: Mapping[str, Any]) -> float:
    if options.get("fill_distance") is None:
        return math.nan
    check_number("fill_distance", options["fill_distance"], most=1e100)
    return float(options["fill_distance"])


class Grouped:
    """The rows of a frame that take part, which are those with a label and a compared value.

    Its table lies in the order of `grouping`.
    """

    def __init__(
        self,
        call: Call,
        source: pl.DataFrame,
        runner: Runner,
        *,
        labels: str | None = None,
        saved: Frame | None = None,
        measures: bool = True,
        refuses_empty: bool = False,
    ) -> None:
        self._measures = measures
        self._call, self._runner, self.source = call, runner, source
        self._saved = None if saved is None else collected(saved)
        self.frame, self.positions = source, np.arange(source.height)
        if labels is not None:
            self._drop(np.flatnonzero(plain(source.get_column(labels)).is_null().to_numpy()))
        if math.isnan(fill_of(call.options)):
            columns = self._deciding_columns()
            empty = empty_rows(self.frame, columns) if columns else np.empty(0, np.int64)
            if refuses_empty and len(empty):
                raise self._empty_row_error(empty, columns)
            self._drop(empty)
        self.id_ranks = id_ranks(self.frame, call.id, self.positions)
        self.grouping = Grouping.of(self.frame, call.by if labels is None else [*call.by, labels])

    @functools.cached_property
    def spec(self) -> Spec:
        return self._call.spec_for([self.frame], self._runner)

    @functools.cached_property
    def table(self) -> Table:
        """Every pair within a group has a distance."""
        values = compared_columns(self.frame, self.spec.columns)
        require_room_to_encode(self.spec, self.frame.height, [values], self._runner)
        table = Encoder(self.spec, values).targets
        require_room_to_look_up(table, table, self._runner)
        if len(self.grouping.bounds) > 2:
            table = table.take(self.grouping.order)
        if not math.isnan(fill := fill_of(self._call.options)):
            return table if is_always_defined(table) else table.measured_by(fill=fill)
        if pair := undefined_pair(table, self.grouping.bounds, self._runner):
            a, b = map(self._named, self.grouping.order[list(pair)])
            cause = "have nothing to compare"
            if self.spec.min_coverage:
                cause = "share less than min_coverage"
            raise GowerValueError(
                f"rows {a} and {b} {cause} because of their nulls, so they have no distance; drop "
                "or fill such rows, or give those pairs a distance with fill_distance="
            )
        return table

    def forest(self, linkage: Linkage) -> Forest:
        if self._saved is None:
            ties = self.grouping.ordered_by(self.id_ranks)
            return cluster_table(self.table, self.grouping.bounds, linkage, self._runner, ties)
        forest = history.read_for(self._saved, self._call, self.frame, self.grouping)
        if self._call.compares and not self._call.names_distance:
            history.check_distance(forest, self.table, self._runner)
        return forest

    def spread(self, values: Array) -> pl.Series:
        """Give the source's rows the values of the grouped rows, and null if they took no part."""
        series = pl.Series(self.grouping.restored(values), nan_to_null=True)
        if self.frame is self.source:
            return series
        rows = np.full(self.source.height, NOT_FOUND)
        rows[self.positions] = np.arange(len(series))
        return gathered(series, rows)

    def _deciding_columns(self) -> Sequence[Compared]:
        """The columns that a row must have a value in."""
        call = self._call
        if call.compares and self._measures:
            return [column for column in self.spec.columns if column.weight]
        if self._saved is None:
            return []
        groups = len(Grouping.of(self.frame, call.by).bounds) - 1
        if self._saved.height == self.frame.height - groups:  # The history holds every row.
            return []
        return [Fitted(name, "", Categorical(), 1.0) for name in call.visible_names()]

    def _drop(self, rows: Ints) -> None:
        if len(rows):
            is_kept = np.ones(self.frame.height, np.bool_)
            is_kept[rows] = False
            self.frame, self.positions = self.frame.filter(is_kept), self.positions[is_kept]

    def _named(self, row: int) -> str:
        id = self._call.id
        if id is None or self.frame.get_column(id)[int(row)] is None:
            return str(self.positions[row])
        return f"{self.positions[row]} (id {shown(self.frame.get_column(id), row)})"

    def _empty_row_error(self, empty: Ints, columns: Sequence[Compared]) -> GowerValueError:
        others = f" (as are {len(empty) - 1:,} more)" if len(empty) > 1 else ""
        cure = filter_for(self.frame[empty], columns, self._call.schema.names())
        return GowerValueError(
            f"row {self._named(empty[0])} is empty{others}, so it has no distance to any row and "
            f"no place in a merge history; drop such rows with {cure}, or give them a distance "
            "with fill_distance="
        )


def on_groups(
    call: Call,
    frame: Frame,
    schema: pl.Schema,
    compute: Callable[[Grouped, Runner], pl.DataFrame],
    *,
    keeps_rows: bool = False,
    **selection: Any,
) -> Frame:
    """`selection` goes to `Grouped`. With `keeps_rows`, the result adds columns to the frame."""
    fill_of(call.options)  # A bad one is an error at the call, not at collection.

    def run(source: pl.DataFrame) -> pl.DataFrame:
        if source.height:
            with call.runner() as runner:
                rows = Grouped(call, source, runner, **selection)
                if rows.frame.height:
                    return compute(rows, runner)
        nothing = pl.DataFrame(schema=schema)
        if not keeps_rows:
            return nothing
        return source.hstack(nothing.clear(source.height).get_columns()[source.width :])

    return whole(frame, schema, run)
