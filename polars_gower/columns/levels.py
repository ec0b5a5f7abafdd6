"""The levels of an Ordinal column: strings for text, and exact numbers for the rest."""

import bisect
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl

from polars_gower.columns import dtypes
from polars_gower.columns.numbers import exact_values
from polars_gower.columns.ranks import dense_ranks, distinct_values
from polars_gower.columns.series import shown
from polars_gower.columns.spelling import cleaned
from polars_gower.errors import GowerTypeError, GowerValueError
from polars_gower.runtime.arrays import Floats


def declared(levels: Sequence[Any] | None, name: str, dtype: pl.DataType) -> list[Any] | None:
    """The levels that the user or the dtype gives. None means that numbers will be ranked."""
    if levels is None:
        if isinstance(dtype, pl.Enum):
            return dtype.categories.to_list() or [""]
        if dtypes.family_of(dtype) == dtypes.TEXT:
            raise GowerValueError(
                f"column {name!r} is text, which has no order of its own; list its levels, as in "
                'pg.Ordinal(["low", "medium", "high"])'
            )
        return None
    series = pl.Series(list(levels), strict=False)
    if dtype == pl.Null:
        return _values(series, "Null")
    if dtypes.family_of(series.dtype) != dtypes.family_of(dtype) or series.has_nulls():
        raise GowerTypeError(
            f"column {name!r} has dtype {dtype}, which its levels {list(levels)!r} do not; "
            "write the levels as the column holds them"
        )
    if dtype.is_float() or (dtype.is_decimal() and series.dtype.is_float()):
        series = series.cast(dtype, strict=False).fill_null(series)
    return _values(series, dtypes.name_of(dtype))


def _values(series: pl.Series, unit_of: str) -> list[Any]:
    is_text = dtypes.family_of(series.dtype) == dtypes.TEXT
    return series.to_list() if is_text else exact_values(series, unit_of)


def observed(series: pl.Series, unit_of: str) -> list[Any]:
    return _values(distinct_values(series, dense_ranks(series)), unit_of)


def positions(series: pl.Series, levels: Sequence[Any], are_ranks: bool, unit_of: str) -> Floats:
    """Each value's level, from 1. Among ranks, a new number falls between its neighbours.

    Text that is no level is read as Categorical reads it, if that leaves no doubt.
    """
    ranks = dense_ranks(series)
    distinct = distinct_values(series, ranks)
    known = {level: position for position, level in enumerate(levels, 1)}
    found = [np.nan]
    for at, value in enumerate(_values(distinct, unit_of)):
        if value in known:
            found.append(known[value])
        elif are_ranks and not isinstance(value, str):
            found.append(_between(levels, value))
        elif isinstance(value, str) and (position := _respelled(levels, value)) is not None:
            found.append(position)
        else:
            raise GowerValueError(
                f"column {series.name!r} holds {shown(distinct, at)}, which is not one of its "
                "Ordinal levels; add it to the levels, or replace it with null"
            )
    return np.array(found)[ranks]


def _respelled(levels: Sequence[Any], text: str) -> float | None:
    value = cleaned(text)
    alike = [position for position, level in enumerate(levels, 1) if cleaned(str(level)) == value]
    if not alike and not value:
        return np.nan
    return alike[0] if len(alike) == 1 else None


def _between(levels: Sequence[Any], value: Any) -> float:
    # With no range only equality counts, so keep new numbers apart.
    if len(levels) < 2:
        return 1 + float((Fraction(value) - sum(map(Fraction, levels))) / 2)
    below = bisect.bisect(levels, value)
    if below in (0, len(levels)):
        return below + 0.5
    low, high = Fraction(levels[below - 1]), Fraction(levels[below])
    return below + float((Fraction(value) - low) / (high - low))
