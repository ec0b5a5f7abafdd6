"""A lazy table's columns, reduced by one Polars aggregation to the values that matter.

A summary stands in for its column when a spec is fitted or bad values are looked for.
"""

import functools
import math
from collections.abc import Collection, Sequence
from typing import Any

import polars as pl

from polars_gower.columns import dtypes, kinds
from polars_gower.columns.encoding import Columns
from polars_gower.columns.evidence import ROWS_A_TAIL_ROW, SAMPLE_ROWS, SQUEEZED, share_of
from polars_gower.columns.missing import has_value
from polars_gower.columns.selection import Choice
from polars_gower.columns.spec import Fitted
from polars_gower.columns.spelling import distinct_texts


def can_summarise(frame: pl.DataFrame | pl.LazyFrame) -> bool:
    """Polars cannot aggregate objects, which are in memory in any case."""
    return isinstance(frame, pl.LazyFrame) and pl.Object not in frame.collect_schema().dtypes()


def aggregate(
    frame: pl.LazyFrame,
    columns: Sequence[Choice | Fitted],
    *,
    id: str | None = None,
    distinct: Collection[str] = (),
    checked: Collection[str] = (),
) -> pl.LazyFrame:
    """One row, for `values_of` and `SummarisedColumn`, which serves the `checked` columns.

    It has all the values of the `distinct` columns, and counts the `rows` and the `missing ids`
    of rows that are not empty.
    """
    schema, outputs = frame.collect_schema(), {"rows": pl.len()}
    # By position, since a name could be read as a pattern.
    selected = {name: pl.nth(place) for place, name in enumerate(schema)}
    columns = [each for each in columns if dtypes.fits(schema[each.name], each.dtype, each.kind)]
    if id is not None:
        filled = [has_value(selected[c.name], schema[c.name], c.kind) for c in columns if c.weight]
        has_id = has_value(selected[id], schema[id], kinds.Categorical(exact=True))
        outputs["missing ids"] = (~has_id & pl.any_horizontal(False, *filled)).sum()
    for name in distinct:
        outputs[f"values {name}"] = selected[name].unique().implode()
    for name, kind in ((each.name, each.kind) for each in columns):
        column, dtype = selected[name], schema[name]
        if dtype == pl.Null:
            continue
        is_checked_text = name in checked and dtypes.family_of(dtype) == dtypes.TEXT
        if isinstance(kind, kinds.Numeric) and kind.quantiles is not None:
            outputs[f"values {name}"] = column.implode()
        elif isinstance(kind, kinds.Numeric | kinds.Circular):
            outputs |= {f"least {name}": column.min(), f"most {name}": column.max()}
        elif isinstance(kind, kinds.Ordinal | kinds.Asymmetric | kinds.Custom) or is_checked_text:
            outputs[f"values {name}"] = column.unique().implode()
        if name not in checked:
            continue
        outputs[f"count {name}"] = column.count()
        if isinstance(kind, kinds.Numeric):
            floats = _as_floats(column)
            outputs |= {f"mean {name}": floats.mean(), f"deviation {name}": floats.std(ddof=0)}
        if dtype.is_integer():
            outputs[f"sample {name}"] = column.head(SAMPLE_ROWS).implode()
            outputs[f"distinct {name}"] = column.approx_n_unique()
    return frame.select(**outputs)


def values_of(row: Columns, names: Collection[str]) -> Columns:
    summaries = {}
    for name in names:
        if f"least {name}" in row:
            values = pl.concat([row[f"least {name}"], row[f"most {name}"]])
        else:
            values = row[f"values {name}"][0] if f"values {name}" in row else pl.Series()
        summaries[name] = values.alias(name)
    return summaries


def _as_floats(column: pl.Expr) -> pl.Expr:
    return column.to_physical().cast(pl.Float64).fill_nan(None)


class SummarisedColumn:
    """The evidence in a summary. Where that raises a suspicion, the column is read once more."""

    def __init__(self, frame: pl.LazyFrame, row: Columns, name: str, dtype: pl.DataType) -> None:
        self._frame, self._row, self._name = frame, row, name
        self._values = values_of(row, [name])[name].alias("value")
        self.dtype = dtype
        self.present = 0 if self.dtype == pl.Null else self._field("count")

    @property
    def _column(self) -> pl.LazyFrame:
        place = self._frame.collect_schema().names().index(self._name)
        return self._frame.select(pl.nth(place).alias("value"))

    @functools.cached_property
    def texts_by_table(self) -> list[list[str]]:
        return [distinct_texts(self._values)]

    def extremes(self) -> tuple[Any, Any]:
        return self._values[0], self._values[1]

    def sample(self) -> pl.Series:
        return pl.Series(self._field("sample"))

    def distinct_count(self) -> int:
        return int(self._field("distinct"))

    def sizes(self) -> list[int]:
        counts = self._column.drop_nulls().group_by("value").len().sort("value")
        return counts.collect(engine="streaming")["len"].to_list()

    def middle_share(self) -> float | None:
        low, high = self._values.to_physical().cast(pl.Float64).to_list()
        if self.present < ROWS_A_TAIL_ROW or not low < high:
            return None
        # A squeezed column varies most if both tails lie at the very ends of its range.
        centre = share_of(low, self._field("mean"), low, high)
        widest = math.hypot(centre, 1 - centre) / math.sqrt(ROWS_A_TAIL_ROW) + SQUEEZED
        if widest * (high - low) < self._field("deviation") < math.inf:
            return None
        values, most = _as_floats(pl.col("value")).drop_nulls(), self.present // ROWS_A_TAIL_ROW + 1
        count, lowest, highest = self._column.select(
            count=values.len(),
            lowest=values.bottom_k(most).sort().implode(),
            highest=values.top_k(most).sort(descending=True).implode(),
        ).collect(engine="streaming")
        tail = count[0] // ROWS_A_TAIL_ROW
        return share_of(lowest[0][tail], highest[0][tail], low, high)

    def _field(self, field: str) -> Any:
        return self._row[f"{field} {self._name}"][0]
