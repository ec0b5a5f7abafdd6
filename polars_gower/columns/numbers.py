"""Numbers, dates and times as floats, without losing the gaps between large whole values.

A value is measured in its column's unit: days for a Date, seconds for other temporal dtypes.
"""

import math
from datetime import timedelta
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl

from polars_gower.columns.dtypes import TEMPORAL, family_of
from polars_gower.columns.series import unnamed
from polars_gower.errors import GowerTypeError, GowerValueError
from polars_gower.runtime.arrays import Floats

Exact = int | float | Fraction

_ONE = Fraction(1)
_DAY = 86_400
_TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
SAFE_INTEGER = 1 << 62
_EXACT_IN_A_FLOAT = 1 << 52


def origin_within(low: Exact | None, high: Exact | None, dtype: pl.DataType) -> Exact:
    """What to subtract before rounding to floats: the tick of the range that is nearest 0."""
    if low is None or high is None or dtype.is_float():
        return 0
    nearest = min(max(0, low), high)
    if isinstance(nearest, int):
        return nearest
    tick = _tick_size(dtype, dtype)
    return math.floor(Fraction(nearest) / tick) * tick


def amount_in(amount: float | timedelta, column: str, dtype: pl.DataType) -> float:
    """A range or a period, in the unit of a column of this dtype."""
    if not isinstance(amount, timedelta):
        return float(amount)
    if family_of(dtype) not in TEMPORAL and dtype != pl.Null:
        raise GowerTypeError(f"column {column!r} has dtype {dtype}; give a number, not a timedelta")
    return amount / timedelta(seconds=_DAY if dtype == pl.Date else 1)


def _tick_size(dtype: pl.DataType, unit_of: pl.DataType) -> Fraction:
    """The step between two neighbouring values of a whole-valued dtype."""
    if isinstance(dtype, pl.Decimal):
        return Fraction(1, 10**dtype.scale)
    if not dtype.is_temporal():
        return _ONE
    unit = _DAY if isinstance(unit_of, pl.Date) else 1
    if isinstance(dtype, pl.Date):
        return Fraction(_DAY, unit)
    return Fraction(1, _TICKS_PER_SECOND[getattr(dtype, "time_unit", "ns")] * unit)


def ticks_of(series: pl.Series, unit_of: pl.DataType) -> tuple[pl.Series, Fraction]:
    """A whole-valued series as integers, and the size of one."""
    series, dtype = unnamed(series), series.dtype
    if dtype.is_integer():
        return series, _ONE
    if dtype.is_temporal() or dtype.is_decimal():
        return series.to_physical(), _tick_size(dtype, unit_of)
    return series.cast(pl.UInt8), _ONE


def exact_values(series: pl.Series, unit_of: pl.DataType) -> list[Exact]:
    """The values of a series without nulls, as Python numbers that compare exactly."""
    if series.dtype.is_float():
        return list((as_floats(series, 0, unit_of) + 0.0).tolist())  # Adding 0 unsigns -0.
    ticks, size = ticks_of(series, unit_of)
    return ticks.to_list() if size == 1 else [tick * size for tick in ticks.to_list()]


def extremes(series: pl.Series, unit_of: pl.DataType) -> list[Exact]:
    """The least and the greatest value, or nothing if all are missing."""
    if series.dtype.is_float():
        values = as_floats(series, 0, unit_of)
        low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        return [float(low), float(high)] if low <= high else []
    ticks, size = ticks_of(series, unit_of)
    ends: list[Any] = [ticks.min(), ticks.max()]
    if ends[0] is None:
        return []
    return ends if size == 1 else [end * size for end in ends]


def as_floats(series: pl.Series, origin: Exact, unit_of: pl.DataType, cycle: int = 0) -> Floats:
    """`value - origin`, and NaN where it is missing.

    Whole values subtract, and drop their full cycles, before they round.
    """
    if series.dtype.is_integer() and not cycle and _are_exact_floats(series, origin):
        return np.asarray(series.cast(pl.Float64).to_numpy() - float(origin))
    if not series.dtype.is_float():
        return _whole_as_floats(series, origin, unit_of, cycle)
    values = series.cast(pl.Float64).to_numpy()
    if np.isinf(values).any():
        raise GowerValueError(
            f"column {series.name!r} holds infinity, which has no distance to any value; "
            "replace it with null or with a finite number"
        )
    return values - float(origin) if origin else values


def _are_exact_floats(series: pl.Series, origin: Exact) -> bool:
    ends: list[Any] = [series.min() or 0, series.max() or 0]
    return isinstance(origin, int) and max(-ends[0], ends[1], abs(origin)) < _EXACT_IN_A_FLOAT


def _whole_as_floats(series: pl.Series, origin: Exact, unit_of: pl.DataType, cycle: int) -> Floats:
    """Works in whole steps of `1 / divisor`, in Python's integers where 64 bits are too few."""
    ticks, size = ticks_of(series, unit_of)
    least: Any = ticks.min()
    most: Any = ticks.max()
    if least is None:
        return np.full(len(series), np.nan)
    numerator, denominator = origin.as_integer_ratio()
    divisor = math.lcm(denominator, size.denominator)
    factor = size.numerator * (divisor // size.denominator)
    shift = numerator * (divisor // denominator)
    filled = ticks.fill_null(ticks.drop_nulls()[:1]) if ticks.has_nulls() else ticks
    if max(max(-least, most, 1) * factor, abs(shift), divisor) < SAFE_INTEGER:
        steps = filled.cast(pl.Int64).to_numpy() * factor - shift
    else:
        steps = np.array(filled.to_list(), object) * factor - shift
    if cycle and (cycle * divisor < SAFE_INTEGER or steps.dtype == object):
        steps = np.sign(steps) * (abs(steps) % (cycle * divisor))
    values: Floats = (steps / divisor).astype(np.float64, copy=False)
    if ticks.has_nulls():
        values[ticks.is_null().to_numpy()] = np.nan
    return values
