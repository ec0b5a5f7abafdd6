"""Series operations that hold for any column name and any value.

Most Series methods select the column by its name, and read a name like `^a.*$` as a pattern.
"""

import numpy as np
import polars as pl

from polars_gower.runtime.arrays import Array


def unnamed(series: pl.Series) -> pl.Series:
    return series.alias("")


def by_position(schema: pl.Schema) -> dict[str, pl.Expr]:
    """Each column's expression."""
    return {name: pl.nth(place) for place, name in enumerate(schema)}


def as_nulls(series: pl.Series) -> pl.Series:
    """As long a series of dtype Null, which fits every kind."""
    return pl.Series(series.name, dtype=pl.Null).clear(len(series))


def gathered(series: pl.Series, rows: Array) -> pl.Series:
    """A negative row gives null."""
    return series[as_positions(rows)]


def as_positions(rows: Array) -> pl.Series:
    positions = pl.Series(rows.astype(np.uint32, copy=False))
    if rows.dtype.kind == "i" and len(absent := np.flatnonzero(rows < 0)):
        positions = positions.scatter(absent, None)
    return positions


def as_text(series: pl.Series) -> list[str]:
    if series.dtype.is_temporal():  # Python's dates reach less far, and stop at microseconds.
        return (
            unnamed(series)
            .dt.to_string("polars" if series.dtype == pl.Duration else None)
            .to_list()
        )
    return [str(v).lower() if isinstance(v, bool) else str(v) for v in series.to_list()]


def shown(series: pl.Series, row: int | np.integer) -> str:
    """One value, for a message."""
    value = series.slice(int(row), 1)
    return as_text(value)[0] if series.dtype.is_temporal() else repr(value.to_list()[0])


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
