"""Set: the Jaccard distance between two lists."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from polars_gower.columns.dtypes import Family
from polars_gower.columns.kinds.base import Coder, Column, Kind, Summary
from polars_gower.columns.kinds.text import with_own_vocabulary
from polars_gower.columns.ranks import dense_ranks, distinct_values, plain, positions_in
from polars_gower.metric.lookups import SET_ELEMENT, Jaccard
from polars_gower.metric.terms import Values
from polars_gower.runtime.arrays import NOT_FOUND, Ints

_CODES = 1 << 32  # More than there can be, so that a row and a code make one number.


@dataclass(frozen=True)
class Set(Kind):
    """Lists, as sets: their Jaccard distance. Two empty lists are at 0."""

    families = frozenset({Family.LIST})

    def summary(self, has_other_dtype: bool) -> Summary:
        return Summary.DISTINCT if has_other_dtype else Summary.NOTHING

    def encode_reference(
        self, column: Column, reference: pl.Series, others: Sequence[pl.Series]
    ) -> tuple[Coder, Values]:
        elements, _ = _elements(reference)
        coder = _Coder(distinct_values(elements, dense_ranks(elements)))
        return coder, coder.encode(reference)

    def canonical(self, column: Column, series: pl.Series) -> pl.Series:
        if series.dtype == pl.Null:
            return series
        return plain(series).list.drop_nulls().list.unique().list.sort()


@dataclass(frozen=True)
class _Coder:
    known: pl.Series  # The elements of the reference table. New ones get the codes after theirs.
    term = Jaccard()

    def encode(self, series: pl.Series) -> Values:
        """Each list becomes the bytes of its distinct elements' codes, in order."""
        elements, rows = _elements(series)
        ranks, codes = dense_ranks(elements), positions_in(self.known, elements)
        codes = np.where(codes == NOT_FOUND, len(self.known) + ranks, codes)
        rows, codes = np.divmod(np.unique((rows * _CODES + codes)[ranks > 0]), _CODES)
        packed = codes.astype(SET_ELEMENT).tobytes()
        offsets = np.searchsorted(rows, np.arange(len(series) + 1)) * SET_ELEMENT.itemsize
        sets = pl.Series([packed[a:b] for a, b in pairwise(offsets.tolist())], dtype=pl.Binary)
        return with_own_vocabulary(sets.set(plain(series).is_null(), None))


def _elements(series: pl.Series) -> tuple[pl.Series, Ints]:
    """The elements of all the lists, and the row of each."""
    if series.dtype == pl.Null:
        return series.clear(), np.empty(0, np.int64)
    lists = plain(series)
    lengths = lists.list.len().fill_null(0).to_numpy()
    elements = lists.explode(empty_as_null=False, keep_nulls=False)
    return elements, np.repeat(np.arange(len(series)), lengths)
