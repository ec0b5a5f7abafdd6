"""Numbers, dates and times as floats, without losing the gaps between large whole values.

A value is measured in its column's unit: days for a Date, seconds for other temporal dtypes.
"""

import math
import re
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

_DAY = 86_400
_TICKS_A_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
_SAFE_INTEGER = 1 << 62
_EXACT_IN_A_FLOAT = 1 << 52


def origin_within(low: Exact | None, high: Exact | None, dtype: str) -> Exact:
    """What to subtract before rounding to floats: the tick of the range that is nearest 0."""
    if low is None or high is None or dtype.startswith("Float"):
        return 0
    nearest = min(max(0, low), high)
    if isinstance(nearest, int):
        return nearest
    detail = re.search(r"time_unit='(\w+)'|scale=(\d+)|^(Time)$", dtype)
    ticks = 1
    if detail:
        ticks = 10 ** int(detail[2]) if detail[2] else _TICKS_A_SECOND[detail[1] or "ns"]
    return Fraction(math.floor(Fraction(nearest) * ticks), ticks)


def amount_in(amount: float | timedelta, column: str, dtype: str) -> float:
    """A range or a period, in the unit of a column of this dtype."""
    if not isinstance(amount, timedelta):
        return float(amount)
    if family_of(dtype) not in TEMPORAL and dtype != "Null":
        raise GowerTypeError(f"column {column!r} has dtype {dtype}; give a number, not a timedelta")
    return amount / timedelta(seconds=_DAY if dtype == "Date" else 1)


def _ticks(series: pl.Series, unit_of: str) -> tuple[pl.Series, Fraction]:
    """A whole-valued series as integers, and the size of one."""
    series = unnamed(series)
    dtype, unit = series.dtype, _DAY if unit_of == "Date" else 1
    if isinstance(dtype, pl.Decimal):
        return series.to_physical(), Fraction(1, 10**dtype.scale)
    if dtype == pl.Date:
        return series.to_physical(), Fraction(_DAY, unit)
    if dtype.is_temporal():
        ticks = _TICKS_A_SECOND[getattr(dtype, "time_unit", "ns")]
        return series.to_physical(), Fraction(1, ticks * unit)
    return series if dtype.is_integer() else series.cast(pl.UInt8), Fraction(1)


def exact_values(series: pl.Series, unit_of: str) -> list[Exact]:
    """The values of a series without nulls, as Python numbers that compare exactly."""
    if series.dtype.is_float():
        return list((as_floats(series, 0, unit_of) + 0.0).tolist())  # Adding 0 unsigns -0.
    ticks, size = _ticks(series, unit_of)
    return ticks.to_list() if size == 1 else [tick * size for tick in ticks.to_list()]


def extremes(series: pl.Series, unit_of: str) -> list[Exact]:
    """The least and the greatest value, or nothing if all are missing."""
    if series.dtype.is_float():
        values = as_floats(series, 0, unit_of)
        low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        return [float(low), float(high)] if low <= high else []
    ticks, size = _ticks(series, unit_of)
    ends: list[Any] = [ticks.min(), ticks.max()]
    return [] if ends[0] is None else ends if size == 1 else [end * size for end in ends]


def on_wall_clock(series: pl.Series) -> pl.Series:
    """A datetime with a time zone as its own clock shows it, and other values as they are."""
    if isinstance(series.dtype, pl.Datetime) and series.dtype.time_zone:
        return unnamed(series).dt.replace_time_zone(None).alias(series.name)
    return series


def around_circle(series: pl.Series, period: float, unit_of: str) -> Floats:
    """From 0 up to the period, and NaN where the value is missing."""
    # Twice, because a tiny negative value first rounds to the period itself.
    return as_floats(series, 0, unit_of, Fraction(period).numerator) % period % period


def as_floats(series: pl.Series, origin: Exact, unit_of: str, cycle: int = 0) -> Floats:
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


def _whole_as_floats(series: pl.Series, origin: Exact, unit_of: str, cycle: int) -> Floats:
    ticks, size = _ticks(series, unit_of)
    least: Any = ticks.min()
    most: Any = ticks.max()
    if least is None:
        return np.full(len(series), np.nan)
    numerator, denominator = origin.as_integer_ratio()
    divisor = math.lcm(denominator, size.denominator)
    factor = size.numerator * (divisor // size.denominator)
    shift = numerator * (divisor // denominator)
    filled = ticks.fill_null(ticks.drop_nulls()[:1]) if ticks.has_nulls() else ticks
    if max(max(-least, most, 1) * factor, abs(shift), divisor) < _SAFE_INTEGER:
        steps = filled.cast(pl.Int64).to_numpy() * factor - shift
    else:
        steps = np.array(filled.to_list(), object) * factor - shift
    if cycle and (cycle * divisor < _SAFE_INTEGER or steps.dtype == object):
        steps = np.sign(steps) * (abs(steps) % (cycle * divisor))
    values: Floats = (steps / divisor).astype(np.float64, copy=False)
    if ticks.has_nulls():
        values[ticks.is_null().to_numpy()] = np.nan
    return values


def written(number: Exact) -> str:
    return repr(number) if isinstance(number, float) else str(number)


def read(text: str) -> Exact:
    if "/" in text:
        return Fraction(text)
    return int(text) if text.lstrip("-").isdigit() else float(text)
