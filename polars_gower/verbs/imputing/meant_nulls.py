"""Nulls that mean "none", such as the type of a garage whose area is 0."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_gower.columns.kinds import Categorical, Column
from polars_gower.columns.series import gathered, shown, unnamed
from polars_gower.metric.terms import MISSING
from polars_gower.runtime.arrays import Flags, Floats

_NEARLY_ALL = 0.9
_FEWEST_ROWS = 3
_MOST_CHANCE = 0.01  # That so many rows would all be among the nulls, if those fell at random.


class Marker(NamedTuple):
    """A value of another column, in whose rows a column never has a value."""

    column: Column
    value: pl.Series

    def rows_of(self, frame: pl.DataFrame) -> Flags:
        return _matching(self.column, self.value, self.column.values_in(frame))

    def __str__(self) -> str:
        return f"{self.column.name!r} is {shown(self.value, 0)}"


def markers_of(
    frame: pl.DataFrame, nulls: dict[str, Flags], others: Sequence[Column]
) -> dict[str, Marker]:
    """For the columns with these nulls, a value that nearly all those rows have and no others."""
    nulls = {name: flags for name, flags in nulls.items() if _could_tell(flags, flags.sum())}
    if not nulls or not others:
        return {}
    holed = np.flatnonzero(np.logical_or.reduce(list(nulls.values())))
    keys = np.stack([_keys(other, gathered(other.values_in(frame), holed)) for other in others])

    markers = {}
    for name, is_null in nulls.items():
        own = np.flatnonzero(is_null[holed])
        # A value that nearly all the rows have is their median.
        theirs = keys[:, own]
        is_median = theirs == np.sort(theirs)[:, [len(own) // 2]]
        counts = np.count_nonzero(is_median, axis=1)
        for at in np.argsort(-counts, stable=True):
            if counts[at] < _NEARLY_ALL * len(own) or not _could_tell(is_null, counts[at]):
                break
            row = int(holed[own[is_median[at].argmax()]])
            marker = Marker(others[at], others[at].values_in(frame).slice(row, 1))
            is_marked = marker.rows_of(frame)
            if is_null[is_marked].all() and is_marked.sum() == counts[at]:
                markers[name] = marker
                break
    return markers


def _could_tell(is_null: Flags, count: int) -> bool:
    if count < _FEWEST_ROWS:
        return False
    drawn = np.arange(count)
    log_chance = np.log((is_null.sum() - drawn) / (len(is_null) - drawn)).sum()
    return bool(log_chance <= math.log(_MOST_CHANCE))


def _as_labels(column: Column) -> Categorical:
    return Categorical(exact=not column.kind.reads_blank_as_missing())


def _keys(column: Column, values: pl.Series) -> Floats:
    """Equal for equal values, and NaN for missing ones."""
    if values.dtype.is_numeric() or values.dtype.is_temporal():
        return unnamed(values).to_physical().cast(pl.Float64).to_numpy()
    codes = _as_labels(column).encode_reference(column, values, [])[1].data
    return np.where(codes == MISSING, np.nan, codes)


def _matching(column: Column, value: pl.Series, values: pl.Series) -> Flags:
    coder, known = _as_labels(column).encode_reference(column, value, [])
    return np.asarray(coder.encode(values).data == known.data[0])
