"""Ordinal: the gap between the positions of two levels.

Levels are strings for text, and exact numbers for the rest.
"""

import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_gower.columns import dtypes, numbers
from polars_gower.columns.centroids import Centroid
from polars_gower.columns.dtypes import MEASURABLE, Family
from polars_gower.columns.kinds.base import Coder, Column, Kind, Summary
from polars_gower.columns.ranks import dense_ranks, distinct_values
from polars_gower.columns.series import gathered, shown
from polars_gower.columns.text_cleaning import cleaned
from polars_gower.errors import GowerTypeError, GowerValueError
from polars_gower.metric.terms import Gap, Values
from polars_gower.runtime.arrays import Floats, Ints


@dataclass(frozen=True)
class Ordinal(Kind):
    """Ordered labels: the gap between level positions, over their observed range.

    Parameters
    ----------
    levels
        The values from lowest to highest. An Enum brings its own, and numbers use their ranks.
    """

    levels: Sequence[Any] | None = None

    families = MEASURABLE | {Family.BOOLEAN, Family.TEXT}
    is_quantity = True

    def __post_init__(self) -> None:
        if self.levels is None:
            return
        is_unordered = isinstance(self.levels, str | bytes | set | frozenset)
        if is_unordered or not isinstance(self.levels, Iterable):
            raise GowerTypeError("Ordinal's levels must be a list, from lowest to highest")
        levels = tuple(self.levels)
        if not levels or None in levels or len(set(map(repr, levels))) < len(levels):
            raise GowerValueError(
                f"Ordinal's levels must be distinct values, none null; got {list(levels)!r}"
            )
        object.__setattr__(self, "levels", levels)

    def for_dtype(self, name: str, dtype: pl.DataType) -> Kind:
        if self.levels is not None:
            return Ordinal(_as_levels_of(self.levels, name, dtype))
        if isinstance(dtype, pl.Enum):
            return Ordinal(dtype.categories.to_list() or [""])
        if dtypes.is_text(dtype):
            raise GowerValueError(
                f"column {name!r} is text, which has no order of its own; list its levels, as in "
                'pg.Ordinal(["low", "medium", "high"])'
            )
        return self

    def reads_blank_as_missing(self) -> bool:
        return all(cleaned(str(level)) for level in self.levels or ())

    def summary(self, has_other_dtype: bool) -> Summary:
        return Summary.DISTINCT

    def fit(self, column: Column, samples: Sequence[pl.Series]) -> Column:
        if self.levels is None:
            distinct = (distinct_values(series, dense_ranks(series)) for series in samples)
            ranks = sorted(
                {value for series in distinct for value in _values(series, column.dtype)}
            )
            return column._replace(ranks=ranks, low=1, high=max(1, len(ranks)))
        found = np.concatenate(list(map(self._coder(column).positions, samples)))
        found = found[~np.isnan(found)]
        return (
            column._replace(low=int(found.min()), high=int(found.max())) if len(found) else column
        )

    def encode_reference(
        self, column: Column, reference: pl.Series, others: Sequence[pl.Series]
    ) -> tuple[Coder, Values]:
        coder = self._coder(column)
        return coder, coder.encode(reference)

    def canonical(self, column: Column, series: pl.Series) -> pl.Series:
        if not (self.levels and dtypes.is_text(series.dtype)):
            return series
        return gathered(pl.Series(self.levels), self._level_numbers(column, series) - 1)

    def value_ranks(self, column: Column, series: pl.Series) -> Ints:
        return self._level_numbers(column, series) if self.levels else dense_ranks(series)

    def centroid(self, column: Column, series: pl.Series, labels: Ints) -> Centroid:
        """The mode, and for numbers the mean too."""
        modes = super().centroid(column, series, labels)
        if dtypes.family_of(column.dtype) not in MEASURABLE:
            return modes
        means = Centroid.of_means(numbers.as_floats(series, 0, column.dtype), labels)
        return means._replace(
            mode=modes.mode, mode_share=modes.mode_share, overall_share=modes.overall_share
        )

    def _level_numbers(self, column: Column, series: pl.Series) -> Ints:
        return np.nan_to_num(self._coder(column).positions(series)).astype(np.int64)

    def _coder(self, column: Column) -> "_Coder":
        levels = self.levels or column.ranks or []
        return _Coder(Gap(float(column.span)), levels, self.levels is None, column.dtype)


class _Coder(NamedTuple):
    term: Gap
    levels: Sequence[Any]
    are_ranks: bool  # Then a new number falls between its neighbours.
    unit_of: pl.DataType

    def encode(self, series: pl.Series) -> Values:
        return Values(self.positions(series))

    def positions(self, series: pl.Series) -> Floats:
        """Each value's level, from 1; NaN if it is missing."""
        ranks = dense_ranks(series)
        distinct = distinct_values(series, ranks)
        known = {level: position for position, level in enumerate(self.levels, 1)}
        found = [np.nan]
        for at, value in enumerate(_values(distinct, self.unit_of)):
            position = known[value] if value in known else self._position_of_new(value)
            if position is None:
                raise GowerValueError(
                    f"column {series.name!r} holds {shown(distinct, at)}, which is not one of its "
                    "Ordinal levels; add it to the levels, or replace it with null"
                )
            found.append(position)
        return np.array(found)[ranks]

    def _position_of_new(self, value: Any) -> float | None:
        if isinstance(value, str):
            return _respelled(self.levels, value)
        return _between(self.levels, value) if self.are_ranks else None


def _values(series: pl.Series, unit_of: pl.DataType) -> list[Any]:
    return (
        series.to_list() if dtypes.is_text(series.dtype) else numbers.exact_values(series, unit_of)
    )


def _as_levels_of(levels: Sequence[Any], name: str, dtype: pl.DataType) -> list[Any]:
    """The user's levels, as a column of this dtype would hold them."""
    series = pl.Series(list(levels), strict=False)
    if dtype == pl.Null:
        return _values(series, dtype)
    if dtypes.family_of(series.dtype) is not dtypes.family_of(dtype) or series.has_nulls():
        raise GowerTypeError(
            f"column {name!r} has dtype {dtype}, which its levels {list(levels)!r} do not; "
            "write the levels as the column holds them"
        )
    if dtype.is_float() or (dtype.is_decimal() and series.dtype.is_float()):
        series = series.cast(dtype, strict=False).fill_null(series)
    return _values(series, dtype)


def _respelled(levels: Sequence[Any], text: str) -> float | None:
    """Text is read as Categorical reads it, if that leaves no doubt."""
    value = cleaned(text)
    alike = [position for position, level in enumerate(levels, 1) if cleaned(str(level)) == value]
    if not alike and not value:
        return np.nan
    return alike[0] if len(alike) == 1 else None


def _between(ranks: Sequence[Any], value: Any) -> float:
    if len(ranks) < 2:  # With no range only equality counts, so new numbers are just kept apart.
        return 1 + float((Fraction(value) - sum(map(Fraction, ranks))) / 2)
    below = bisect.bisect(ranks, value)
    if below in (0, len(ranks)):
        return below + 0.5
    low, high = Fraction(ranks[below - 1]), Fraction(ranks[below])
    return below + float((Fraction(value) - low) / (high - low))
