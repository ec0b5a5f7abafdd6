"""Circular: the shorter way round a circle, such as the hours of a day."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from fractions import Fraction
from typing import NamedTuple

import polars as pl

from polars_gower.columns import numbers
from polars_gower.columns.centroids import Centroid
from polars_gower.columns.dtypes import MEASURABLE
from polars_gower.columns.kinds.base import (
    Coder,
    Column,
    Kind,
    Summary,
    check_amount,
    with_extremes,
)
from polars_gower.columns.series import unnamed
from polars_gower.metric.terms import Arc, Values
from polars_gower.runtime.arrays import Floats, Ints


@dataclass(frozen=True)
class Circular(Kind):
    """Positions on a circle: the shorter arc over half the period.

    Parameters
    ----------
    period
        One full turn, such as 24 for hours. A temporal column takes it as `Numeric` takes a range.
    wall_clock
        Read a datetime with a time zone as its own clock shows it. If False, it is read in UTC.
    """

    period: float | timedelta
    wall_clock: bool = True

    families = MEASURABLE
    is_quantity = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_amount("Circular's period", self.period)

    def for_dtype(self, name: str, dtype: pl.DataType) -> Kind:
        return replace(self, period=numbers.amount_in(self.period, name, dtype))

    def summary(self, has_other_dtype: bool) -> Summary:
        return Summary.EXTREMES

    def fit(self, column: Column, samples: Sequence[pl.Series]) -> Column:
        return with_extremes(column, samples)

    def encode_reference(
        self, column: Column, reference: pl.Series, others: Sequence[pl.Series]
    ) -> tuple[Coder, Values]:
        period = numbers.amount_in(self.period, column.name, column.dtype)
        coder = _Coder(Arc(period), column.dtype, self.wall_clock)
        return coder, coder.encode(reference)

    def turns(self, column: Column, series: pl.Series) -> Floats:
        """Each value's place on the circle, from 0 to 1."""
        period = numbers.amount_in(self.period, column.name, column.dtype)
        return self.encode_reference(column, series, [])[1].data / period

    def centroid(self, column: Column, series: pl.Series, labels: Ints) -> Centroid:
        values = numbers.as_floats(_as_read(series, self.wall_clock), 0, column.dtype)
        period = numbers.amount_in(self.period, column.name, column.dtype)
        return Centroid.of_circular_means(values, labels, period)


class _Coder(NamedTuple):
    term: Arc
    unit_of: pl.DataType
    wall_clock: bool

    def encode(self, series: pl.Series) -> Values:
        period = self.term.period
        whole_turns = Fraction(period).numerator  # The least whole number that the period divides.
        values = numbers.as_floats(_as_read(series, self.wall_clock), 0, self.unit_of, whole_turns)
        # Twice, because a tiny negative value first rounds to the period itself.
        return Values(values % period % period)


def _as_read(series: pl.Series, wall_clock: bool) -> pl.Series:
    if wall_clock and isinstance(series.dtype, pl.Datetime) and series.dtype.time_zone:
        return unnamed(series).dt.replace_time_zone(None).alias(series.name)
    return series
