"""Text: the edit distance between two strings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
import polars as pl

from polars_gower.columns.dtypes import Family
from polars_gower.columns.kinds.base import Coder, Column, Kind
from polars_gower.columns.ranks import dense_ranks, distinct_values
from polars_gower.columns.text_cleaning import all_cleaned, factorised
from polars_gower.errors import GowerValueError, check_choice
from polars_gower.metric.lookups import EditDistance
from polars_gower.metric.terms import Values

TextMetric = Literal["indel", "levenshtein", "jaro_winkler", "token_sort"]


@dataclass(frozen=True)
class Text(Kind):
    """Strings, by edit distance in code points.

    Parameters
    ----------
    metric
        "indel" counts insertions and deletions, over the sum of the lengths. "levenshtein" also
        allows substitutions, over the greater length. "jaro_winkler" is 1 minus that similarity.
        "token_sort" is "indel" after sorting the words, so that their order does not matter.
    scaled
        If False, the term is the count of edits.
    exact
        If False, text is compared without regard to surrounding white space, letter case or
        Unicode form, and blank text is missing.
    """

    metric: TextMetric = "indel"
    scaled: bool = True
    exact: bool = False

    families = frozenset({Family.TEXT})

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("Text metric", self.metric, get_args(TextMetric))
        if self.metric == "jaro_winkler" and not self.scaled:
            raise GowerValueError("jaro_winkler counts no edits; leave out scaled=False")

    def reads_blank_as_missing(self) -> bool:
        return not self.exact

    def encode_reference(
        self, column: Column, reference: pl.Series, others: Sequence[pl.Series]
    ) -> tuple[Coder, Values]:
        sorts_words = self.metric == "token_sort"
        term = EditDistance("indel" if sorts_words else self.metric, self.scaled)
        coder = _Coder(term, cleans=not self.exact, sorts_words=sorts_words)
        return coder, coder.encode(reference)


class _Coder(NamedTuple):
    term: EditDistance
    cleans: bool
    sorts_words: bool

    def encode(self, series: pl.Series) -> Values:
        if not (self.cleans or self.sorts_words):
            return with_own_vocabulary(series)
        texts, positions = factorised(series)
        if self.cleans:
            texts = all_cleaned(texts)
        if self.sorts_words:
            texts = [" ".join(sorted(text.split())) for text in texts]
        compared = [None if self.cleans and not text else text for text in texts]
        by_text = with_own_vocabulary(pl.Series([*compared, None], dtype=pl.String))
        return by_text._replace(data=by_text.data[positions])


def with_own_vocabulary(series: pl.Series) -> Values:
    """Strings or bytes, as positions among their distinct values."""
    ranks = dense_ranks(series)
    vocabulary = np.array(distinct_values(series, ranks).to_list(), object)
    return Values(np.where(ranks == 0, np.nan, ranks - 1), vocabulary)
