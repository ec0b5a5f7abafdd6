"""Numeric: the gap between two values, as a share of the column's range."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_gower.columns import numbers
from polars_gower.columns.centroids import Centroid
from polars_gower.columns.dtypes import MEASURABLE, Family
from polars_gower.columns.kinds.base import (
    Coder,
    Column,
    Kind,
    Summary,
    check_amount,
    with_extremes,
)
from polars_gower.columns.numbers import Exact
from polars_gower.columns.ranks import joined, plain
from polars_gower.errors import GowerValueError, as_number
from polars_gower.metric.terms import Gap, Values
from polars_gower.runtime.arrays import Ints

_LARGEST_TERM = 1e100  # Squares and sums of unscaled terms must stay finite.
_LARGEST_EXPONENT = 300  # Of two, in a range that the kernel can divide by and multiply with.
_LARGEST_VALUE = 1e308


@dataclass(frozen=True)
class Numeric(Kind):
    """Numbers, dates and times: `min(1, abs(a - b) / range) ** power`.

    Parameters
    ----------
    range
        The gap that counts as 1; by default, max - min. For a temporal column give a timedelta,
        or a number of days (Date) or seconds (the others).
    quantiles
        Take the range between two quantiles, such as `(0.01, 0.99)`.
    power
        Raise the term to this power.
    scaled
        If False, the term is `abs(a - b) ** power`, with no range and no cap.
    """

    range: float | timedelta | None = None
    quantiles: tuple[float, float] | None = None
    power: float = 1
    scaled: bool = True

    families = MEASURABLE | {Family.BOOLEAN}
    is_quantity = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_amount("Numeric's power", as_number("Numeric's power", self.power))
        if self.range is not None:
            check_amount("Numeric's range", self.range, allow_zero=True)
        if (self.range is not None) + (self.quantiles is not None) + (not self.scaled) > 1:
            raise GowerValueError("give Numeric only one of range, quantiles and scaled=False")
        match self.quantiles:
            case None:
                pass
            case (int() | float() as low, int() | float() as high) if 0 <= low < high <= 1:
                object.__setattr__(self, "quantiles", (float(low), float(high)))
            case _:
                raise GowerValueError(
                    "Numeric's quantiles must be two rising numbers from 0 to 1, such as "
                    f"(0.01, 0.99); got {self.quantiles!r}"
                )

    def for_dtype(self, name: str, dtype: pl.DataType) -> Kind:
        if self.range is None:
            return self
        return replace(self, range=numbers.amount_in(self.range, name, dtype))

    def summary(self, has_other_dtype: bool) -> Summary:
        return Summary.EXTREMES if self.quantiles is None else Summary.EVERYTHING

    def fit(self, column: Column, samples: Sequence[pl.Series]) -> Column:
        column = with_extremes(column, samples)
        if self.quantiles is None:
            return column
        column = column._replace(kind=replace(self, quantiles=None))  # The ends now hold them.
        if column.low is None:
            return column
        ordered = plain(joined(samples)).drop_nulls().sort()
        low, high = (_quantile(ordered, share, column.dtype) for share in self.quantiles)
        return column._replace(low=low, high=high) if low < high else column

    def encode_reference(
        self, column: Column, reference: pl.Series, others: Sequence[pl.Series]
    ) -> tuple[Coder, Values]:
        origin = numbers.origin_within(column.low, column.high, column.dtype)
        span, exponent = self._span_and_exponent(column) if self.scaled else (None, 0)
        coder = _Coder(Gap(span, float(self.power)), column.dtype, origin, exponent)
        return coder, coder.encode(reference)

    def centroid(self, column: Column, series: pl.Series, labels: Ints) -> Centroid:
        return Centroid.of_means(numbers.as_floats(series, 0, column.dtype), labels)

    def _span_and_exponent(self, column: Column) -> tuple[float, int]:
        """A power of two brings an extreme range within reach of the kernel, and rounds nothing."""
        span = column.span
        if self.range is not None:
            span = Fraction(numbers.amount_in(self.range, column.name, column.dtype))
        exponent = span.numerator.bit_length() - span.denominator.bit_length()
        if abs(exponent) <= _LARGEST_EXPONENT:
            return float(span), 0
        return float(span / Fraction(2) ** exponent), exponent


class _Coder(NamedTuple):
    term: Gap
    unit_of: pl.DataType
    origin: Exact
    exponent: int  # Values are divided by this power of two.

    def encode(self, series: pl.Series) -> Values:
        values = numbers.as_floats(series, self.origin, self.unit_of)
        if self.term.span is None:
            greatest = np.fmax.reduce(np.abs(values), initial=1.0)
            if max(1.0, self.term.power) * math.log(greatest) > math.log(_LARGEST_TERM):
                raise GowerValueError(
                    f"column {series.name!r} has unscaled terms beyond {_LARGEST_TERM:g}; "
                    "divide it by a constant, or leave out scaled=False"
                )
        if self.exponent:
            with np.errstate(over="ignore"):
                values = np.ldexp(values, -self.exponent).clip(-_LARGEST_VALUE, _LARGEST_VALUE)
        return Values(values)


def _quantile(ordered: pl.Series, share: float, unit_of: pl.DataType) -> Exact:
    """By linear interpolation, in fractions: a far outlier must not round the rest together."""
    below, part = divmod(Fraction(str(share)) * (len(ordered) - 1), 1)
    around = [Fraction(value) for value in numbers.exact_values(ordered.slice(below, 2), unit_of)]
    return around[0] + part * (around[-1] - around[0])
