"""Which values are missing: null, NaN and, for the kinds that clean text, blank text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from polars_gower.columns import dtypes
from polars_gower.columns.kinds import Column, Kind
from polars_gower.columns.series import by_position, gathered
from polars_gower.columns.text_cleaning import WHITE_SPACE
from polars_gower.runtime.arrays import Flags, Ints

_MOST_NAMES_LISTED = 8


def has_value(column: pl.Expr, dtype: pl.DataType, kind: Kind) -> pl.Expr:
    if dtype.is_float():
        return column.is_not_nan().fill_null(False)
    if _can_be_blank(dtype, kind):
        return (column.cast(pl.String).str.strip_chars(WHITE_SPACE) != "").fill_null(False)
    return column.is_not_null()


def _can_be_blank(dtype: pl.DataType, kind: Kind) -> bool:
    return dtypes.is_text(dtype) and kind.reads_blank_as_missing()


def are_present(series: pl.Series, kind: Kind) -> Flags:
    return (
        series.to_frame().select(has_value(pl.first(), series.dtype, kind)).to_series().to_numpy()
    )


def with_missing_values(
    frame: pl.DataFrame | pl.LazyFrame, columns: Sequence[Column]
) -> list[Column]:
    """One aggregation reads those columns of a lazy frame."""
    schema = frame.collect_schema()
    selected = by_position(schema)
    tests = [has_value(selected[c.name], schema[c.name], c.kind).all() for c in columns]
    if not tests:
        return []
    named = (test.alias(str(place)) for place, test in enumerate(tests))
    engine: Any = "streaming" if isinstance(frame, pl.LazyFrame) else "in-memory"
    are_whole = frame.lazy().select(named).collect(engine=engine).row(0)
    return [column for column, is_whole in zip(columns, are_whole, strict=True) if not is_whole]


def is_all_missing(frame: pl.DataFrame | pl.LazyFrame, name: str, kind: Kind) -> bool:
    """Reads that one column of a lazy frame."""
    schema = frame.collect_schema()
    column = by_position(schema)[name]
    return not frame.lazy().select(has_value(column, schema[name], kind).any()).collect().item()


def empty_rows(frame: pl.DataFrame, columns: Sequence[Column]) -> Ints:
    """The rows that have no value in any of these columns."""
    unsure = []
    for column in columns:
        series = frame.get_column(column.name)
        is_text = _can_be_blank(series.dtype, column.kind)
        if not (series.has_nulls() or series.dtype.is_float() or is_text):
            return np.empty(0, np.int64)
        unsure.append((is_text, series, column.kind))

    rows = np.arange(frame.height)
    for _, series, kind in sorted(unsure, key=lambda entry: entry[0]):  # Text is slowest to check.
        if not len(rows):
            break
        values = series if len(rows) == frame.height else gathered(series, rows)
        rows = rows[~are_present(values, kind)]
    return rows


def filter_for(empty: pl.DataFrame, columns: Sequence[Column], every_name: list[str]) -> str:
    """The code that drops a table's empty rows, given those rows."""
    by_test: dict[str, list[str]] = {}
    for column in columns:
        series = empty.get_column(column.name)
        if series.null_count() == len(series):
            test = ".is_not_null()"
        elif series.dtype.is_float():
            test = ".is_not_nan()"
        else:
            test = r".cast(pl.String).str.contains(r'[^\s\u200b\ufeff]')"
        by_test.setdefault(test, []).append(column.name)
    tests = (_selected(names, every_name) + test for test, names in by_test.items())
    return f".filter(pl.any_horizontal({', '.join(tests)}))"


def _selected(names: list[str], every_name: list[str]) -> str:
    others = [name for name in every_name if name not in names]
    if len(names) <= max(_MOST_NAMES_LISTED, len(others)):
        return f"pl.col({', '.join(map(repr, names))})"
    return f"pl.exclude({', '.join(map(repr, others))})" if others else "pl.all()"
