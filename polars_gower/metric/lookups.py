"""Terms that are computed between distinct values: text, sets and ready-made tables."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from polars_gower.metric.terms import Lookup
from polars_gower.runtime.arrays import Array, Codes, Flags, Floats, Ints, Offsets, offsets_of
from polars_gower.runtime.jit import compiled

SET_ELEMENT = np.dtype(">i4")  # Big-endian, so that sets sort by value as bytes.


class EditDistance(Lookup):
    def __init__(self, metric: str, scaled: bool) -> None:
        self._metric, self.bounded = metric, scaled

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

    def between(self, left: Array, right: Array) -> Floats:
        return _jaccard(left, right, 0, len(right))

    def paired(self, left: Array, right: Array) -> Floats:
        return _jaccard(left, right, 1, 1).ravel()


class _Sets(NamedTuple):
    elements: Codes
    offsets: Offsets

    @staticmethod
    def of(packed: Array) -> "_Sets":
        sizes = np.fromiter(map(len, packed), np.int64, len(packed)) // SET_ELEMENT.itemsize
        return _Sets(
            np.frombuffer(b"".join(packed), SET_ELEMENT).astype(np.int32), offsets_of(sizes)
        )


def _jaccard(left: Array, right: Array, step: int, width: int) -> Floats:
    """Left set `i` meets `width` right sets, from `i * step` on."""
    ours, theirs, terms = _Sets.of(left), _Sets.of(right), np.empty((len(left), width))
    held = np.zeros(max(sets.elements.max(initial=0) for sets in (ours, theirs)) + 1, np.bool_)
    _compare_sets(ours, theirs, step, held, np.zeros(len(theirs.elements) + 1, np.int64), terms)
    return terms


@compiled
def _compare_sets(
    left: _Sets, right: _Sets, step: int, held: Flags, counts: Ints, out: Floats
) -> None:
    for row in range(len(out)):
        ours = left.elements[left.offsets[row] : left.offsets[row + 1]]
        offsets = right.offsets[row * step : row * step + out.shape[1] + 1]
        for element in ours:
            held[element] = True
        # One running count over all their elements has no branch for each set to mispredict.
        count = counts[offsets[0]] = 0
        for at in range(np.uint64(offsets[0]), np.uint64(offsets[-1])):
            count += held[np.uint32(right.elements[at])]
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
