"""Turning frames into encoded tables, under a spec."""

from collections.abc import Mapping, Sequence

import polars as pl

from polars_gower.columns import dtypes, kinds
from polars_gower.columns.coders import coder_for
from polars_gower.columns.selection import Choice
from polars_gower.columns.series import as_nulls
from polars_gower.columns.spec import Fitted, Spec
from polars_gower.metric.formula import Metric
from polars_gower.metric.table import Table
from polars_gower.metric.terms import Column

Columns = Mapping[str, pl.Series]


def compared_columns(frame: pl.DataFrame, columns: Sequence[Fitted | Choice]) -> Columns:
    """A column whose dtype does not fit has been found to hold no value, and becomes Null."""
    found = {}
    for column in columns:
        series = frame.get_column(column.name)
        fits = dtypes.fits(series.dtype, column.dtype, column.kind)
        found[column.name] = series if fits else as_nulls(series)
    return found


def block_of(column: Fitted, combine: str) -> int:
    is_quantity = isinstance(column.kind, kinds.Numeric | kinds.Ordinal | kinds.Circular)
    return int(combine == "blocks" and not is_quantity)


class Encoder:
    """Encodes a table of targets, and then the tables that meet it."""

    def __init__(self, spec: Spec, targets: Columns, others: Sequence[Columns] = ()) -> None:
        weighted = [column for column in spec.columns if column.weight]
        self._coders = {
            column.name: coder_for(
                column, targets[column.name], [other[column.name] for other in others]
            )
            for column in weighted
        }
        columns = tuple(
            Column(self._coders[column.name].term, column.weight, block_of(column, spec.combine))
            for column in weighted
        )
        self._metric = Metric(columns, spec.combine == "sum", spec.min_coverage)
        self.targets = self.encode(targets)

    def encode(self, columns: Columns) -> Table:
        values = [coder.encode(columns[name]) for name, coder in self._coders.items()]
        return Table.of(self._metric, values)

    def check(self, summaries: Columns) -> None:
        """Raise what encoding the summarised table would."""
        for name, coder in self._coders.items():
            coder.encode(summaries[name])
