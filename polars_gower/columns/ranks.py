"""Values of any dtype as integers in value order, whatever codes or chunks Polars gave them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from polars_gower.columns.series import as_nulls, gathered, unnamed
from polars_gower.errors import GowerTypeError
from polars_gower.runtime.arrays import NOT_FOUND, Ints


def _by_value(dtype: Any) -> pl.DataType:
    """A dtype that compares by value alone, and that other tables' dtypes can join."""
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return pl.String()
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_by_value(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _by_value(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return pl.Datetime(dtype.time_unit, "UTC")
    return pl.Float64() if dtype.is_float() else dtype


def plain(series: pl.Series) -> pl.Series:
    """The series in such a dtype, unnamed, with NaN as null."""
    series = unnamed(series)
    if series.dtype != (dtype := _by_value(series.dtype)):
        series = series.cast(dtype)
    return series.fill_nan(None) if dtype.is_float() else series


def joined(columns: Sequence[pl.Series]) -> pl.Series:
    """End to end, in one plain dtype, under the last one's name."""
    parts = list(map(plain, columns))
    try:
        if len({part.dtype for part in parts}) > 1:
            parts = [as_nulls(part) if part.null_count() == len(part) else part for part in parts]
            frames = [part.to_frame() for part in _in_finest_unit(parts)]
            parts = pl.concat(frames, how="vertical_relaxed").get_columns()
        return pl.concat(parts).alias(columns[-1].name)
    except (pl.exceptions.PolarsError, OverflowError) as error:
        dtypes = " and ".join(str(column.dtype) for column in columns)
        raise GowerTypeError(
            f"column {columns[-1].name!r} has the dtypes {dtypes}; cast one to match the other"
        ) from error


def _in_finest_unit(parts: list[pl.Series]) -> list[pl.Series]:
    """Polars would join times in the coarsest unit, which makes different values equal."""
    timed = [part.dtype for part in parts if isinstance(part.dtype, pl.Datetime | pl.Duration)]
    if not timed:
        return parts
    finest = max(timed, key=lambda dtype: ("ms", "us", "ns").index(dtype.time_unit))
    finer = [part.cast(finest) for part in parts]
    for part, cast in zip(parts, finer, strict=True):
        if part.dtype != pl.Null and not cast.cast(part.dtype).equals(part):
            raise OverflowError(f"{finest} cannot hold these values")
    return finer


def dense_ranks(series: pl.Series) -> Ints:
    """From 1 in value order, and 0 where the value is missing."""
    if series.null_count() == len(series):
        return np.zeros(len(series), np.int64)
    if series.dtype == pl.Object:
        return _object_ranks(series)
    if isinstance(series.dtype, pl.Enum) and series.dtype.categories.is_sorted():
        series = series.to_physical()  # Quicker to rank than text.
    ranks = plain(series).rank("dense")
    return (ranks.fill_null(0) if ranks.has_nulls() else ranks).to_numpy().astype(np.int64)


def _object_ranks(series: pl.Series) -> Ints:
    values = series.to_list()
    try:
        distinct = sorted(set(values) - {None}, key=repr)
    except TypeError as error:
        raise GowerTypeError(
            f"column {series.name!r} holds objects that cannot be hashed; convert them first"
        ) from error
    ranks = {value: rank for rank, value in enumerate([None, *distinct])}
    return np.array([ranks[value] for value in values], np.int64)


def distinct_values(series: pl.Series, ranks: Ints) -> pl.Series:
    """The value of each rank from 1 up."""
    rows = np.zeros(ranks.max(initial=0) + 1, np.int64)
    rows[ranks] = np.arange(len(ranks))
    return gathered(series, rows[1:])


def positions_in(vocabulary: pl.Series, series: pl.Series) -> Ints:
    """Where each value lies among distinct values, or `NOT_FOUND`. Null is found only as null."""
    ranks = dense_ranks(joined([vocabulary, series]))
    positions = np.full(ranks.max(initial=0) + 1, NOT_FOUND)
    positions[ranks[: len(vocabulary)]] = np.arange(len(vocabulary))
    return positions[ranks[len(vocabulary) :]]


def group_numbers(frames: Sequence[pl.DataFrame], keys: Sequence[str]) -> Ints:
    """Number the frames' rows, end to end, from 0 in the order of their keys. Null comes first."""
    numbers = np.zeros(sum(frame.height for frame in frames), np.int64)
    for position, key in enumerate(keys):
        ranks = dense_ranks(joined([frame.get_column(key) for frame in frames]))
        if position:
            combined = numbers * (ranks.max(initial=0) + 1) + ranks
            numbers = np.unique(combined, return_inverse=True)[1]
        else:
            numbers = ranks - ranks.min(initial=1)
    return numbers
