"""A column's centroids as phrases for people, with dates as dates."""

import math
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from polars_gower.columns.centroids import Centroid
from polars_gower.columns.kinds import Circular, Column
from polars_gower.columns.numbers import amount_in
from polars_gower.columns.series import shortened
from polars_gower.runtime.arrays import Floats

_SMALL_EFFECT = 0.2  # Cohen's threshold.
_DIGITS = 3
_LONGEST_VALUE = 40
_DAY = 86_400
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS_OF_TIME = (("days", _DAY), ("h", 3600), ("min", 60), ("s", 1))

# Writes a value finely enough to show a gap of the given size.
_Writer = Callable[[float, float], str]


def phrases_for(column: Column, centroid: Centroid, shares_present: Floats) -> list[str]:
    """`shares_present` says how many of each cluster's rows have a value."""
    name, write, comparatives = column.name, _writer_for(column), _comparatives(column)
    phrases = []
    described = (centroid.mean, centroid.overall_mean, centroid.effect, centroid.level)
    level_shares = (centroid.level_share, centroid.overall_level_share)
    for present, mean, overall, effect, level, share, overall_share in zip(
        *(field.tolist() for field in (shares_present, *described, *level_shares)), strict=True
    ):
        if math.isnan(effect):
            phrase = f"{name} is {'mostly ' if present else ''}missing"
        elif level is not None:
            phrase = _about_level(name, level, share, overall_share, effect)
        elif math.isnan(mean):
            phrase = f"{name} is spread all round"
        elif isinstance(column.kind, Circular):
            usual = "" if math.isnan(overall) else f" (overall {write(overall, 0)})"
            phrase = f"{name} is around {write(mean, 0)}{usual}"
        else:
            word = "typical" if abs(effect) < _SMALL_EFFECT else comparatives[effect > 0]
            # Even a typical cluster's means need show no less than a small effect.
            gap = abs(mean - overall) * max(1, _SMALL_EFFECT / abs(effect)) if effect else 0
            phrase = f"{word} {name} (mean {write(mean, gap)}, overall {write(overall, gap)})"
        if 0 < present < 0.5:
            phrase += f"; {percentage(present)} have a value"
        phrases.append(phrase)
    return phrases


def _about_level(name: str, level: str, share: float, overall: float, effect: float) -> str:
    level = shortened(level.strip() or repr(level), _LONGEST_VALUE)
    shares = f"{percentage(share)}, overall {percentage(overall)}"
    if effect < _SMALL_EFFECT:
        return f"typical {name} ({level} {shares})"
    return f"{name} {'is' if share > 0.5 else 'is more often'} {level} ({shares})"


def _comparatives(column: Column) -> tuple[str, str]:
    if column.dtype == pl.Duration:
        return "shorter", "longer"
    return ("earlier", "later") if column.dtype.is_temporal() else ("lower", "higher")


def _writer_for(column: Column) -> _Writer:
    dtype = column.dtype
    if not dtype.is_temporal():
        return _number
    unit = _DAY if dtype == pl.Date else 1
    if isinstance(column.kind, Circular):
        period = unit * amount_in(column.kind.period, column.name, dtype)
        if period == _DAY:
            return lambda value, _: _moment(unit * value, "%H:%M")
        if period == 7 * _DAY and dtype != pl.Duration:
            return lambda value, _: _moment(unit * value, "%A")
        return lambda value, _: f"{_duration(unit * value, 0)} into the cycle"
    if dtype == pl.Duration:
        return _duration
    if dtype == pl.Date:
        return lambda value, _: _moment(unit * (value + 0.5), "%Y-%m-%d")
    if dtype == pl.Time:
        return lambda value, gap: _moment(value, _clock_for(gap))
    zone = getattr(dtype, "time_zone", None)
    return lambda value, gap: _moment(
        value, "%Y-%m-%d" if gap >= 2 * _DAY else f"%Y-%m-%d {_clock_for(gap)}", zone
    )


def _number(value: float, gap: float) -> str:
    """Three digits, and more where that would hide the gap."""
    if value == 0 or not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{_DIGITS}g}"
    decimals = _DIGITS - 1 - math.floor(math.log10(abs(value)))
    if 0 < gap < math.inf:
        decimals = min(max(decimals, -math.floor(math.log10(gap))), 15)
    separator = "," if abs(value) + gap >= 1e4 else ""  # A year has none.
    text = f"{value:{separator}.{max(decimals, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def percentage(share: float) -> str:
    """Only none and all read as 0% and 100%."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _duration(seconds: float, gap: float) -> str:
    unit, size = next((u for u in _UNITS_OF_TIME if abs(seconds) >= 2 * u[1]), _UNITS_OF_TIME[-1])
    return f"{_number(seconds / size, gap / size)} {unit}"


def _clock_for(gap: float) -> str:
    return "%H:%M:%S" if 0 < gap < 120 else "%H:%M"


def _moment(seconds: float, pattern: str, zone: str | None = None) -> str:
    try:
        moment = _EPOCH + timedelta(seconds=round(seconds))
        return (moment if zone is None else moment.astimezone(ZoneInfo(zone))).strftime(pattern)
    except OverflowError:  # Python's years end at 9999.
        return str(np.datetime64(int(seconds // _DAY), "D"))
