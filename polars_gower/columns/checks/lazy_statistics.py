"""The statistics of a lazy column, from one aggregation and seldom a second."""

import functools
import math
from typing import Any

import polars as pl

from polars_gower.columns import dtypes, summaries
from polars_gower.columns.checks.value_statistics import (
    ROWS_PER_TAIL_ROW,
    SAMPLE_ROWS,
    SQUEEZED,
    share_of,
)
from polars_gower.columns.kinds import Column, Numeric, Summary
from polars_gower.columns.series import by_position
from polars_gower.columns.spec import Spec, ValuesByName
from polars_gower.columns.text_cleaning import distinct_texts


def outputs_to_fit(schema: pl.Schema, spec: Spec) -> dict[str, pl.Expr]:
    """The aggregation that serves both fitting and `SummarisedColumn`."""
    wanted = {column.name: column.kind.summary(has_other_dtype=False) for column in spec.columns}
    outputs, selected = {"rows": pl.len()}, by_position(schema)
    for column in spec.columns:
        if not column.is_inferred or column.dtype == pl.Null:
            continue
        name, values = column.name, selected[column.name]
        outputs[f"count {name}"] = values.count()
        if dtypes.is_text(column.dtype):
            wanted[name] = Summary.DISTINCT
        if isinstance(column.kind, Numeric):
            floats = _as_floats(values)
            outputs |= {f"mean {name}": floats.mean(), f"deviation {name}": floats.std(ddof=0)}
        if column.dtype.is_integer():
            outputs[f"sample {name}"] = values.head(SAMPLE_ROWS).implode()
            outputs[f"distinct {name}"] = values.approx_n_unique()
    return outputs | summaries.outputs_for(schema, wanted)


def _as_floats(column: pl.Expr) -> pl.Expr:
    return column.to_physical().cast(pl.Float64).fill_nan(None)


class SummarisedColumn:
    """The statistics in a summary. Where that raises a suspicion, the column is read once more."""

    def __init__(self, frame: pl.LazyFrame, row: ValuesByName, column: Column) -> None:
        name, dtype = column.name, column.dtype
        self._frame, self._row, self._name = frame, row, name
        self._values = summaries.values_of(row, [name])[name].alias("value")
        self.dtype = dtype
        self.present = 0 if self.dtype == pl.Null else self._field("count")

    @property
    def _column(self) -> pl.LazyFrame:
        return self._frame.select(value=by_position(self._frame.collect_schema())[self._name])

    @functools.cached_property
    def texts_by_table(self) -> list[list[str]]:
        return [distinct_texts(self._values)]

    def extremes(self) -> tuple[Any, Any]:
        return self._values[0], self._values[1]

    def sample(self) -> pl.Series:
        return pl.Series(self._field("sample"))

    def distinct_count(self) -> int:
        return int(self._field("distinct"))

    def can_name_rows(self) -> bool:
        is_unique = pl.col("value").drop_nulls().n_unique() == pl.len()
        return bool(self._column.select(is_unique).collect(engine="streaming").item())

    def sizes(self) -> list[int]:
        counts = self._column.drop_nulls().group_by("value").len().sort("value")
        return counts.collect(engine="streaming")["len"].to_list()

    def middle_share(self) -> float | None:
        low, high = self._values.to_physical().cast(pl.Float64).to_list()
        if self.present < ROWS_PER_TAIL_ROW or not low < high:
            return None
        # A squeezed column varies most if both tails lie at the very ends of its range.
        centre = share_of(low, self._field("mean"), low, high)
        widest = math.hypot(centre, 1 - centre) / math.sqrt(ROWS_PER_TAIL_ROW) + SQUEEZED
        if widest * (high - low) < self._field("deviation") < math.inf:
            return None
        values = _as_floats(pl.col("value")).drop_nulls()
        most = self.present // ROWS_PER_TAIL_ROW + 1
        count, lowest, highest = self._column.select(
            count=values.len(),
            lowest=values.bottom_k(most).sort().implode(),
            highest=values.top_k(most).sort(descending=True).implode(),
        ).collect(engine="streaming")
        tail = count[0] // ROWS_PER_TAIL_ROW
        return share_of(lowest[0][tail], highest[0][tail], low, high)

    def _field(self, field: str) -> Any:
        return self._row[f"{field} {self._name}"][0]
