"""`within=`: which of a column's values lie within a bound of each value of another table."""

import math
from datetime import timedelta
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl

from polars_gower.columns.dtypes import MEASURABLE, family_of
from polars_gower.columns.numbers import SAFE_INTEGER, amount_in, ticks_of
from polars_gower.columns.ranks import dense_ranks, distinct_values, joined
from polars_gower.columns.series import as_nulls
from polars_gower.runtime.arrays import Array, Codes

Bound = float | timedelta

_MOST_SLACK = 1e-3  # Of a bound, however coarse the floats are.


class BoundedColumn:
    """The targets' column, as ranks from 1. A null has rank 0, which lies in no window."""

    def __init__(self, targets: pl.Series) -> None:
        targets = _measurable(targets)
        self.ranks = dense_ranks(targets)
        self._known = distinct_values(targets, self.ranks)

    def windows(self, queries: pl.Series, bound: Bound) -> Codes:
        """For each value, the least and the greatest rank within the bound, which may be none."""
        queries, count = _measurable(queries), len(self._known)
        windows = np.tile(np.array([1, 0], np.int32), (len(queries), 1))
        both = joined([self._known, queries])
        is_present = both.is_finite() if both.dtype.is_float() else both.is_not_null()
        rows = np.flatnonzero(is_present.fill_null(False).to_numpy()[count:])
        if not (count and len(rows)):
            return windows

        values: Array
        if both.dtype.is_float():
            values = both.to_numpy()
            reach: Any = self._reach_of_floats(values[count + rows], bound, queries.dtype)
        else:
            values, reach = self._ticks_and_reach(both, bound, queries.dtype)
        known, asked = values[:count], values[count + rows]
        windows[rows, 0] = np.searchsorted(known, asked - reach, "left") + 1
        windows[rows, 1] = np.searchsorted(known, asked + reach, "right")
        return windows

    def _reach_of_floats(self, values: Array, within: Bound, dtype: pl.DataType) -> Array:
        """It allows for rounding, so that 0.8 is within 0.1 of 0.7."""
        bound = amount_in(within, self._known.name, dtype)
        is_single = pl.Float32 in (dtype, self._known.dtype)
        rounding = 2 * float(np.finfo(np.float32 if is_single else np.float64).eps)
        slack = rounding * np.abs(values) + rounding * bound
        return np.asarray(bound + np.minimum(slack, _MOST_SLACK * bound))

    def _ticks_and_reach(
        self, series: pl.Series, bound: Bound, dtype: pl.DataType
    ) -> tuple[Array, int]:
        """Whole values are compared exactly, in Python's integers where 64 bits are too few."""
        unit_of = pl.Duration() if isinstance(bound, timedelta) else dtype
        ticks, size = ticks_of(series, unit_of)
        reach = math.floor(Fraction(str(amount_in(bound, series.name, unit_of))) / size)
        ticks = ticks.fill_null(0)
        ends: list[Any] = [ticks.min(), ticks.max()]
        if max(-ends[0], ends[1], reach) < SAFE_INTEGER:
            return ticks.cast(pl.Int64).to_numpy(), reach
        return np.array(ticks.to_list(), object), reach


def _measurable(series: pl.Series) -> pl.Series:
    """Any other dtype has been found to hold no value."""
    return series if family_of(series.dtype) in MEASURABLE else as_nulls(series)
