"""Categorical: two values match or differ."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_gower.columns import dtypes
from polars_gower.columns.kinds.base import Coder, Column, Kind, Summary
from polars_gower.columns.ranks import dense_ranks, distinct_values, plain, positions_in
from polars_gower.columns.text_cleaning import all_cleaned, factorised
from polars_gower.metric.terms import MISSING, Mismatch, Values
from polars_gower.runtime.arrays import NOT_FOUND, Array


@dataclass(frozen=True)
class Categorical(Kind):
    """Labels: 0 if the values are equal, else 1.

    Parameters
    ----------
    exact
        If False, text matches without regard to surrounding white space, letter case or Unicode
        form, and blank text is missing.
    """

    exact: bool = False

    is_coded = True

    def reads_blank_as_missing(self) -> bool:
        return not self.exact

    def summary(self, has_other_dtype: bool) -> Summary:
        return Summary.DISTINCT if has_other_dtype else Summary.NOTHING

    def encode_reference(
        self, column: Column, reference: pl.Series, others: Sequence[pl.Series]
    ) -> tuple[Coder, Values]:
        """Codes follow the order of the values, so that they do not depend on that of the rows.

        Values that the reference lacks share one code, since they never meet each other.
        """
        if self.exact or not (dtypes.is_text(column.dtype) or dtypes.is_text(reference.dtype)):
            ranks = dense_ranks(reference)
            return _ExactCoder(distinct_values(reference, ranks)), Values(ranks)
        texts, positions = factorised(reference)
        cleaned = all_cleaned(texts)
        # The blank sorts first, and so gets the code of a missing value.
        coder = _CleaningCoder(sorted(dict.fromkeys(["", *cleaned])))
        return coder, coder.encode_cleaned(cleaned, positions)


@dataclass(frozen=True)
class _ExactCoder:
    known: pl.Series
    term = Mismatch()

    def encode(self, series: pl.Series) -> Values:
        positions = positions_in(self.known, series)
        codes = np.where(positions == NOT_FOUND, len(self.known), positions) + 1
        return Values(np.where(plain(series).is_null().to_numpy(), MISSING, codes))


@dataclass(frozen=True)
class _CleaningCoder:
    known: list[str]  # A value's position here is its code.
    term = Mismatch()

    def encode(self, series: pl.Series) -> Values:
        texts, positions = factorised(series)
        return self.encode_cleaned(all_cleaned(texts), positions)

    def encode_cleaned(self, cleaned: list[str], positions: Array) -> Values:
        """Takes the result of `factorised`."""
        codes = np.arange(1, len(cleaned) + 2, dtype=np.int32)
        if cleaned != self.known[1:]:
            codes[:-1] = list(map(self._codes.get, cleaned, itertools.repeat(len(self.known))))
        codes[-1] = MISSING
        return Values(codes[positions])

    @functools.cached_property
    def _codes(self) -> dict[str, int]:
        return dict(zip(self.known, itertools.count()))
