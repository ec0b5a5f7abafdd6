"""Custom: a user's function, run on all pairs of a column's distinct values, and checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_gower.columns.kinds.base import Coder, Column, Kind, Summary
from polars_gower.columns.ranks import dense_ranks, distinct_values, joined, plain, positions_in
from polars_gower.columns.series import shown, unnamed
from polars_gower.errors import GowerTypeError, GowerValueError
from polars_gower.metric.lookups import Tabulated
from polars_gower.metric.terms import Values
from polars_gower.metric.tolerance import TOLERANCE
from polars_gower.runtime.arrays import NOT_FOUND, Array, Flags, Floats, split_evenly

_MOST_VALUES = 5_000
_PAIRS_PER_CALL = 1 << 18
_BYTES_PER_TERM = 20  # The table, and what checking it takes.


@dataclass(frozen=True)
class Custom(Kind):
    """Your own term, for a column of at most 5,000 distinct values.

    Parameters
    ----------
    function
        Takes two NumPy arrays of values and returns their terms, element by element. It must be
        symmetric, give 0 for equal values and stay within 0 to 1.
    """

    function: Callable[[Any, Any], Any]

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise GowerTypeError("Custom needs a function of two arrays, such as lambda a, b: ...")

    def summary(self, has_other_dtype: bool) -> Summary:
        return Summary.DISTINCT

    def check_values(self, column: Column, series: pl.Series) -> None:
        self.encode_reference(column, series, [])

    def bytes_to_encode(self, samples: Sequence[pl.Series]) -> int:
        count = len(_distinct(samples))
        if count > _MOST_VALUES:  # Encoding refuses it, with a better message.
            return 0
        return _BYTES_PER_TERM * count * count

    def encode_reference(
        self, column: Column, reference: pl.Series, others: Sequence[pl.Series]
    ) -> tuple[Coder, Values]:
        coder = _Coder.of(self.function, _distinct([reference, *others]))
        return coder, coder.encode(reference)


class _Coder(NamedTuple):
    term: Tabulated
    function: Callable[[Any, Any], Any]
    known: pl.Series

    @staticmethod
    def of(function: Callable[[Any, Any], Any], known: pl.Series) -> "_Coder":
        return _Coder(Tabulated(_checked(_tabulated(function, known), known)), function, known)

    def encode(self, series: pl.Series) -> Values:
        positions = positions_in(self.known, series)
        is_new = (positions == NOT_FOUND) & plain(series).is_not_null().to_numpy()
        if is_new.any():  # A larger table of terms, in which the known values keep their places.
            known = joined([self.known, _distinct([series.filter(is_new)])])
            return _Coder.of(self.function, known).encode(series)
        data = np.where(positions == NOT_FOUND, np.nan, positions)
        return Values(data, np.arange(len(self.known)), self.term)


def _distinct(samples: Sequence[pl.Series]) -> pl.Series:
    values = joined(samples)
    return distinct_values(values, dense_ranks(values))


def _tabulated(function: Callable[[Any, Any], Any], distinct: pl.Series) -> Floats:
    count = len(distinct)
    if count > _MOST_VALUES:
        raise GowerValueError(
            f"column {distinct.name!r} has {count:,} distinct values, and Custom allows at most "
            f"{_MOST_VALUES:,}; round or bin the values, or use another kind"
        )
    values, terms = _as_array(unnamed(distinct)), np.empty((count, count))
    for rows in split_evenly(count, _PAIRS_PER_CALL // max(count, 1)):
        left, right = np.divmod(np.arange(rows.start * count, rows.stop * count), count)
        try:
            found = np.asarray(function(values[left], values[right]), np.float64)
        except Exception as error:
            rule = "take two NumPy arrays and return numbers"
            raise _broken(distinct, f"failed with {error!r}", rule) from error
        if found.shape != left.shape:
            fault = f"returned shape {found.shape} for {len(left)} pairs"
            raise _broken(distinct, fault, "return one number a pair")
        terms[rows] = found.reshape(-1, count)
    return terms


def _checked(terms: Floats, distinct: pl.Series) -> Floats:
    def refuse(is_wrong: Flags, rule: str) -> None:
        if is_wrong.any():
            a, b = map(int, np.unravel_index(is_wrong.argmax(), is_wrong.shape))
            fault = f"gave {terms[a, b]} for {shown(distinct, a)} and {shown(distinct, b)}"
            raise _broken(distinct, fault, rule)

    refuse(~((terms >= -TOLERANCE) & (terms <= 1 + TOLERANCE)), "stay within 0 to 1")
    refuse(np.diag(terms.diagonal() > TOLERANCE), "give 0 for equal values")
    refuse(terms - terms.T > TOLERANCE, "be symmetric, and the other order gave less")
    upper = np.triu(terms.clip(0, 1, out=terms), 1)  # Both orders get the same bits.
    return np.add(upper, upper.T, out=terms)


def _broken(values: pl.Series, fault: str, rule: str) -> GowerValueError:
    return GowerValueError(f"the Custom function of column {values.name!r} {fault}; it must {rule}")


def _as_array(values: pl.Series) -> Array:
    if _has_wide_integers(values.dtype):
        return np.fromiter(values.to_list(), object, len(values))
    # Differences of small or unsigned integers would wrap around.
    is_narrow = values.dtype.is_integer() and max(values.to_list(), default=0) < 1 << 63
    return (values.cast(pl.Int64) if is_narrow else values).to_numpy()


def _has_wide_integers(dtype: Any) -> bool:
    """NumPy has no integers of 128 bits."""
    if isinstance(dtype, pl.Struct):
        return any(_has_wide_integers(field.dtype) for field in dtype.fields)
    if isinstance(dtype, pl.List | pl.Array):
        return _has_wide_integers(dtype.inner)
    return isinstance(dtype, pl.Int128 | pl.UInt128)
