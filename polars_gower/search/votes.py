"""The value that each query's neighbours agree on: their median, or their mode."""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.tolerance import TOLERANCE
from polars_gower.runtime.arrays import (
    Array,
    Floats,
    Ints,
    first_in_each,
    offsets_of,
    run_offsets,
    sorted_runs,
)


class Votes(NamedTuple):
    """They lie query by query, the nearest first. Every query has at least one."""

    queries: Ints
    values: Ints  # As ranks.
    counts: Ints  # How many identical neighbours cast the vote.
    nearness: Ints  # It rises with the distance, and is the same for votes that tie.
    turns: Floats | None  # For values on a circle, their places from 0 to 1.

    def take(self, part: Array) -> "Votes":
        return Votes._make(None if field is None else field[part] for field in self)

    def up_to(self, k: int) -> "Votes":
        """Those of the k nearest neighbours, and of all that tie with the last."""
        before, of_queries = offsets_of(self.counts), run_offsets(self.queries)
        of_ties = run_offsets(self.nearness)
        before_tie = np.repeat(before[of_ties[:-1]], np.diff(of_ties))
        before_query = np.repeat(before[of_queries[:-1]], np.diff(of_queries))
        return self.take(before_tie - before_query < k)

    def lower_medians(self) -> Ints:
        """A circle is cut at the widest gap between a query's values."""
        places = [self.values] if self.turns is None else [self.values, self.turns]
        votes = self.take(np.lexsort([*places, self.queries]))
        offsets, before = run_offsets(votes.queries), offsets_of(votes.counts)
        start, totals = before[offsets[:-1]], np.diff(before[offsets])
        middle = (totals - 1) // 2
        if votes.turns is not None:
            middle = (before[_after_widest_gaps(votes.turns, offsets)] - start + middle) % totals
        medians = np.searchsorted(before, start + middle, "right") - 1
        return np.asarray(votes.values[medians])

    def modes(self) -> Ints:
        """A tie goes to the value with the nearest vote, and then to the least value."""
        order, runs = sorted_runs([self.queries, self.values])
        totals = np.add.reduceat(self.counts[order], runs[:-1])
        votes = self.take(order[runs[:-1]])
        best_first = np.lexsort([votes.nearness, -totals, votes.queries])
        return votes.values[best_first[run_offsets(votes.queries)[:-1]]]


def _after_widest_gaps(turns: Floats, offsets: Ints) -> Ints:
    """For each run of rising turns, the position after its widest gap; in a tie, the first."""
    gaps = np.diff(turns, prepend=0)
    gaps[offsets[:-1]] = turns[offsets[:-1]] + 1 - turns[offsets[1:] - 1]
    widest = np.repeat(np.maximum.reduceat(gaps, offsets[:-1]), np.diff(offsets))
    return first_in_each(gaps >= widest - TOLERANCE, offsets)
