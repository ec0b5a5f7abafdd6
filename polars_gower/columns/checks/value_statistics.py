"""What the checks on a column may ask of its values, whether those are held or lazy."""

import functools
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import polars as pl

from polars_gower.columns import numbers
from polars_gower.columns.series import unnamed
from polars_gower.columns.spec import Spec, ValuesByName
from polars_gower.columns.text_cleaning import distinct_texts

SAMPLE_ROWS = 500
ROWS_PER_TAIL_ROW = 100  # The middle of a column leaves out 1% of its values at each end.
SQUEEZED = 0.02  # The share of its range that the middle must exceed.
_STRIDE = 16  # Of a subset that has well over two tails of values.


class Statistics(Protocol):
    """Counts and samples are of the first table, where a call compares two."""

    dtype: pl.DataType
    present: int

    @property
    def texts_by_table(self) -> list[list[str]]:
        """The distinct values of a text column."""

    def extremes(self) -> tuple[Any, Any]: ...
    def sample(self) -> pl.Series: ...
    def distinct_count(self) -> int: ...
    def can_name_rows(self) -> bool:
        """Whether, in every table, no value is null or repeated."""

    def sizes(self) -> list[int]:
        """How many rows have each value, from the least value up."""

    def middle_share(self) -> float | None:
        """The share of the range that the middle spans. May be None if it is not `SQUEEZED`."""


class HeldColumn:
    def __init__(self, tables: Sequence[pl.Series], unit_of: pl.DataType) -> None:
        if len(tables) > 1:
            tables = [series for series in tables if series.dtype != pl.Null] or tables
        self._tables, self._first, self._unit_of = tables, tables[0], unit_of
        self.dtype = self._first.dtype
        self.present = len(self._first) - self._first.null_count()

    @functools.cached_property
    def texts_by_table(self) -> list[list[str]]:
        return list(map(distinct_texts, self._tables))

    def extremes(self) -> tuple[Any, Any]:
        return self._first.min(), self._first.max()

    def sample(self) -> pl.Series:
        return unnamed(self._first).slice(0, SAMPLE_ROWS)

    def distinct_count(self) -> int:
        return self._first.n_unique()

    def can_name_rows(self) -> bool:
        return all(unnamed(each).drop_nulls().n_unique() == len(each) for each in self._tables)

    def sizes(self) -> list[int]:
        return unnamed(self._first).drop_nulls().sort().unique_counts().to_list()

    def middle_share(self) -> float | None:
        if sum(map(len, self._tables)) < ROWS_PER_TAIL_ROW:
            return None
        parts = [numbers.as_floats(series, 0, self._unit_of) for series in self._tables]
        values = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if np.isnan(high := values.max()):
            values = values[~np.isnan(values)]
            high = values.max(initial=-np.inf)
        if not (tail := len(values) // ROWS_PER_TAIL_ROW):
            return None
        low = float(values.min())
        # Any subset without its own `tail` extremes lies within the middle, and is quick to sort.
        for ordered in map(np.sort, (values[::_STRIDE], values)):
            share = share_of(float(ordered[tail]), float(ordered[-1 - tail]), low, float(high))
            if share >= SQUEEZED:
                return None
        return share


def held_statistics(spec: Spec, tables: Sequence[ValuesByName]) -> dict[str, Statistics]:
    return {
        column.name: HeldColumn([table[column.name] for table in tables], column.dtype)
        for column in spec.columns
        if column.is_inferred
    }


def share_of(inner_low: float, inner_high: float, low: float, high: float) -> float:
    """By halves, since the difference of two floats can overflow."""
    span = high / 2 - low / 2
    return (inner_high / 2 - inner_low / 2) / span if span > 0 else 1.0
