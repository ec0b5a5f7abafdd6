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
from polars_gower.columns.text_cleaning import all_cleaned, factorised, in_commonest_spelling
from polars_gower.metric.lookups import SET_ELEMENT, Jaccard
from polars_gower.metric.terms import Values
from polars_gower.runtime.arrays import NOT_FOUND, Ints

_CODES = 1 << 32  # More than there can be, so that a row and a code make one number.


@dataclass(frozen=True)
class Set(Kind):
    """Lists, as sets: their Jaccard distance. Two empty lists are at 0.

    Parameters
    ----------
    exact
        If False, text elements match as they do for `Categorical`, and blank ones are ignored.
    """

    exact: bool = False

    families = frozenset({Family.LIST})

    def summary(self, has_other_dtype: bool) -> Summary:
        return Summary.DISTINCT if has_other_dtype else Summary.NOTHING

    def encode_reference(
        self, column: Column, reference: pl.Series, others: Sequence[pl.Series]
    ) -> tuple[Coder, Values]:
        elements, _ = _elements(reference, self.exact)
        coder = _Coder(distinct_values(elements, dense_ranks(elements)), self.exact)
        return coder, coder.encode(reference)

    def canonical(self, column: Column, series: pl.Series) -> pl.Series:
        if series.dtype == pl.Null:
            return series
        lists = plain(series)
        if lists.dtype == pl.List(pl.String) and not self.exact:
            texts, _ = _elements(series, exact=True)
            spellings = in_commonest_spelling(texts).cast(pl.String)
            respelled = dict(set(zip(texts, spellings, strict=True)))
            lists = lists.list.eval(pl.element().replace(respelled))
        return lists.list.drop_nulls().list.unique().list.sort()


@dataclass(frozen=True)
class _Coder:
    known: pl.Series  # The elements of the reference table. New ones get the codes after theirs.
    exact: bool
    term = Jaccard()

    def encode(self, series: pl.Series) -> Values:
        """Each list becomes the bytes of its distinct elements' codes, in order."""
        elements, rows = _elements(series, self.exact)
        ranks, codes = dense_ranks(elements), positions_in(self.known, elements)
        codes = np.where(codes == NOT_FOUND, len(self.known) + ranks, codes)
        rows, codes = np.divmod(np.unique((rows * _CODES + codes)[ranks > 0]), _CODES)
        packed = codes.astype(SET_ELEMENT).tobytes()
        offsets = np.searchsorted(rows, np.arange(len(series) + 1)) * SET_ELEMENT.itemsize
        sets = pl.Series([packed[a:b] for a, b in pairwise(offsets.tolist())], dtype=pl.Binary)
        return with_own_vocabulary(sets.set(plain(series).is_null(), None))


def _elements(series: pl.Series, exact: bool) -> tuple[pl.Series, Ints]:
    """The elements of all the lists, and the row of each."""
    if series.dtype == pl.Null:
        return series.clear(), np.empty(0, np.int64)
    lists = plain(series)
    lengths = lists.list.len().fill_null(0).to_numpy()
    elements = lists.explode(empty_as_null=False, keep_nulls=False)
    if elements.dtype == pl.String and not exact:
        texts, positions = factorised(elements)
        cleaned = [text or None for text in all_cleaned(texts)]
        elements = pl.Series([*cleaned, None], dtype=pl.String).gather(positions)
    return elements, np.repeat(np.arange(len(series)), lengths)
