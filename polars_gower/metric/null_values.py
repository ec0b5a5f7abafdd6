"""`nulls="differ"`: a null as one more value, equal to itself and at 1 from every other.

The encoded table then has no nulls, so nothing after the encoding needs to know.
"""

from typing import Any

import numpy as np

from polars_gower.metric.terms import (
    MISSING,
    PRESENT,
    Arc,
    Gap,
    Letters,
    Lookup,
    Mismatch,
    Term,
    Values,
)
from polars_gower.runtime.arrays import Array, Flags, Floats, offsets_of

# Beyond the cap of any range, which is under 1e91 as encoded, and yet far from overflowing.
_FAR_AWAY = 3.0517e150


def with_null_as_value(term: Term, values: Values) -> tuple[Term, Values]:
    data = values.data
    if isinstance(term, Mismatch):
        codes = np.where(data == MISSING, PRESENT + 1, data) if term.skips_absences else data + 1
        return term, Values(codes)
    is_null = np.isnan(data)
    if isinstance(term, Gap) and term.span is not None:
        return term, Values(np.where(is_null, _FAR_AWAY, data))

    # No number lies at 1 from all others on a circle or without a cap, so those are looked up.
    vocabulary = values.vocabulary
    if not isinstance(term, Lookup):
        term, vocabulary = _BetweenNumbers(term), np.unique(data[~is_null])
        data = np.searchsorted(vocabulary, data)
    assert vocabulary is not None
    positions = np.where(is_null, len(vocabulary), data).astype(np.float64)
    with_null = np.append(vocabulary.astype(object), np.array([None]))
    return _WithNull(term, vocabulary.dtype), Values(positions, with_null)


class _BetweenNumbers(Lookup):
    def __init__(self, term: Gap | Arc) -> None:
        self.term, self.bounded = term, isinstance(term, Arc)

    def between(self, left: Array, right: Array) -> Floats:
        return self.paired(left[:, None], right)

    def paired(self, left: Array, right: Array) -> Floats:
        gaps = np.abs(left - right)
        if isinstance(self.term, Gap):
            return np.asarray(gaps**self.term.power)
        return np.asarray(np.minimum(gaps, self.term.period - gaps) / (self.term.period / 2))


class _WithNull(Lookup):
    """Its values are objects: None for a null, and otherwise those of the inner lookup."""

    def __init__(self, inner: Lookup, dtype: np.dtype[Any]) -> None:
        self._inner, self._dtype, self.bounded = inner, dtype, inner.bounded
        # A null has no letters, which would put it more than one edit from a longer text.
        self.letter_bound = inner.letter_bound if inner.bounded else None

    def letters(self, values: Array) -> Letters:
        is_present, lengths = _are_present(values), np.zeros(len(values), np.int64)
        codes, offsets = self._inner.letters(values[is_present])
        lengths[is_present] = np.diff(offsets)
        return Letters(codes, offsets_of(lengths))

    def between(self, left: Array, right: Array) -> Floats:
        ours, theirs = _are_present(left), _are_present(right)
        terms = (ours[:, None] != theirs).astype(np.float64)
        present = left[ours].astype(self._dtype), right[theirs].astype(self._dtype)
        terms[np.ix_(ours, theirs)] = self._inner.between(*present)
        return np.asarray(terms)

    def paired(self, left: Array, right: Array) -> Floats:
        ours, theirs = _are_present(left), _are_present(right)
        terms, both = (ours != theirs).astype(np.float64), ours & theirs
        present = left[both].astype(self._dtype), right[both].astype(self._dtype)
        terms[both] = self._inner.paired(*present)
        return np.asarray(terms)


def _are_present(values: Array) -> Flags:
    return np.array([value is not None for value in values.tolist()], np.bool_)
