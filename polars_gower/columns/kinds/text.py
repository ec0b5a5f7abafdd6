"""Text: the edit distance between two strings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from polars_gower.columns.dtypes import Family
from polars_gower.columns.kinds.base import Coder, Column, Kind
from polars_gower.columns.ranks import dense_ranks, distinct_values
from polars_gower.errors import GowerValueError, check_choice
from polars_gower.metric.lookups import EditDistance
from polars_gower.metric.terms import Values


@dataclass(frozen=True)
class Text(Kind):
    """Strings, by edit distance in code points.

    Parameters
    ----------
    metric
        "indel" counts insertions and deletions, over the sum of the lengths. "levenshtein" also
        allows substitutions, over the greater length. "jaro_winkler" is 1 minus that similarity.
    scaled
        If False, the term is the count of edits.
    """

    metric: Literal["indel", "levenshtein", "jaro_winkler"] = "indel"
    scaled: bool = True

    families = frozenset({Family.TEXT})

    def __post_init__(self) -> None:
        check_choice("Text metric", self.metric, ("indel", "levenshtein", "jaro_winkler"))
        if self.metric == "jaro_winkler" and not self.scaled:
            raise GowerValueError("jaro_winkler counts no edits; leave out scaled=False")

    def encode_reference(
        self, column: Column, reference: pl.Series, others: Sequence[pl.Series]
    ) -> tuple[Coder, Values]:
        coder = _Coder(EditDistance(self.metric, bool(self.scaled)))
        return coder, coder.encode(reference)


class _Coder(NamedTuple):
    term: EditDistance

    def encode(self, series: pl.Series) -> Values:
        return with_own_vocabulary(series)


def with_own_vocabulary(series: pl.Series) -> Values:
    """Strings or bytes, as positions among their distinct values."""
    ranks = dense_ranks(series)
    vocabulary = np.array(distinct_values(series, ranks).to_list(), object)
    return Values(np.where(ranks == 0, np.nan, ranks - 1), vocabulary)
