"""Terms that are computed between distinct values: text, sets and ready-made tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from polars_gower.metric.terms import LetterBound, Letters, Lookup
from polars_gower.runtime.arrays import Array, Flags, Floats, Ints, offsets_of
from polars_gower.runtime.jit import compiled

SET_ELEMENT = np.dtype(">i4")  # Big-endian, so that sets sort by value as bytes.


class EditDistance(Lookup):
    def __init__(self, metric: str, scaled: bool) -> None:
        self._metric, self.bounded = metric, scaled
        self.letter_bound = {
            # Each letter without a match, on either side, is inserted or deleted.
            "indel": LetterBound(False, 1.0 if scaled else 2.0, scaled),
            "levenshtein": LetterBound(True, 1.0, scaled),
            # The longer string's matches are a third of Jaro's measure, and a shared prefix
            # forgives at most 0.4 of what is lost.
            "jaro_winkler": LetterBound(True, 0.2, scaled),
        }[metric]

    def letters(self, values: Array) -> Letters:
        codes = np.frombuffer("".join(values).encode("utf-32-le"), "<i4").astype(np.int32)
        return Letters(codes, offsets_of(np.fromiter(map(len, values), np.int64, len(values))))

    def between(self, left: Array, right: Array) -> Floats:
        return self._run("cdist", left, right)

    def paired(self, left: Array, right: Array) -> Floats:
        return self._run("cpdist", left, right)

    def _run(self, function: str, left: Array, right: Array) -> Floats:
        from rapidfuzz import distance, process

        module: Any = {
            "indel": distance.Indel,
            "levenshtein": distance.Levenshtein,
            "jaro_winkler": distance.JaroWinkler,
        }[self._metric]
        scorer = module.normalized_distance if self.bounded else module.distance
        terms = getattr(process, function)(
            left.tolist(), right.tolist(), scorer=scorer, dtype=np.float64
        )
        return np.asarray(terms)


class Jaccard(Lookup):
    """Each value is the bytes of a sorted set of `SET_ELEMENT`s."""

    letter_bound = LetterBound(by_longer=True, factor=1.0, is_scaled=True)

    def letters(self, values: Array) -> Letters:
        return _elements(values)

    def between(self, left: Array, right: Array) -> Floats:
        return _jaccard(left, right, 0, len(right))

    def paired(self, left: Array, right: Array) -> Floats:
        return _jaccard(left, right, 1, 1).ravel()


def _elements(packed: Array) -> Letters:
    sizes = np.fromiter(map(len, packed), np.int64, len(packed)) // SET_ELEMENT.itemsize
    return Letters(np.frombuffer(b"".join(packed), SET_ELEMENT).astype(np.int32), offsets_of(sizes))


def _jaccard(left: Array, right: Array, step: int, width: int) -> Floats:
    """Left set `i` meets `width` right sets, from `i * step` on."""
    ours, theirs, terms = _elements(left), _elements(right), np.empty((len(left), width))
    held = np.zeros(max(sets.codes.max(initial=0) for sets in (ours, theirs)) + 1, np.bool_)
    _compare_sets(ours, theirs, step, held, np.zeros(len(theirs.codes) + 1, np.int64), terms)
    return terms


@compiled
def _compare_sets(
    left: Letters, right: Letters, step: int, held: Flags, counts: Ints, out: Floats
) -> None:
    for row in range(len(out)):
        ours = left.codes[left.offsets[row] : left.offsets[row + 1]]
        offsets = right.offsets[row * step : row * step + out.shape[1] + 1]
        for element in ours:
            held[element] = True
        # One running count over all their elements has no branch for each set to mispredict.
        count = counts[offsets[0]] = 0
        for at in range(np.uint64(offsets[0]), np.uint64(offsets[-1])):
            count += held[np.uint32(right.codes[at])]
            counts[at + np.uint64(1)] = count
        for column in range(out.shape[1]):
            start, stop = offsets[column], offsets[column + 1]
            shared = counts[stop] - counts[start]
            union = len(ours) + stop - start - shared
            out[row, column] = (union - shared) / max(union, 1)
        for element in ours:
            held[element] = False


@dataclass(frozen=True, eq=False)
class Tabulated(Lookup):
    """Each value is a position in a table of terms."""

    terms: Floats

    def between(self, left: Array, right: Array) -> Floats:
        return np.asarray(self.terms[np.ix_(left, right)])

    def paired(self, left: Array, right: Array) -> Floats:
        return np.asarray(self.terms[left, right])
