"""Each case's list of its nearest controls, which grows when the matching runs out of them."""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.explicit_pairs import Pairs
from polars_gower.metric.tolerance import inclusive
from polars_gower.runtime.arrays import (
    NOT_FOUND,
    Codes,
    Floats,
    Ints,
    Offsets,
    offsets_of,
    split_evenly,
)
from polars_gower.runtime.jit import compiled, unsigned
from polars_gower.runtime.tasks import Runner
from polars_gower.search.index import SearchIndex
from polars_gower.search.queries import Queries

BYTES_PER_CANDIDATE = 12
_BYTES_TO_SEARCH = 64  # For each candidate of a batch.


class Candidates(NamedTuple):
    """A list with a finite floor lies nearest first."""

    offsets: Offsets
    stops: Ints  # A list may not fill its room.
    controls: Codes
    distances: Floats
    floors: Floats  # No unlisted control is nearer. It is infinite if none of them is of use.

    @staticmethod
    def none(cases: int) -> "Candidates":
        offsets = np.zeros(cases + 1, np.int64)
        return Candidates(offsets, offsets[1:], np.empty(0, np.int32), np.empty(0), np.zeros(cases))

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def with_room(self, lengths: Ints) -> "Candidates":
        """The lists whose length changes are left to be filled."""
        offsets = offsets_of(lengths)
        controls, distances = np.empty(offsets[-1], np.int32), np.empty(offsets[-1])
        larger = Candidates(offsets, offsets[:-1].copy(), controls, distances, self.floors)
        _copy_lists(self, larger)
        return larger

    def fill(
        self,
        cases: Ints,
        index: SearchIndex,
        comparison: Comparison,
        queries: Queries,
        runner: Runner,
    ) -> None:
        is_whole = self.lengths[cases] == queries.ranges.sizes[cases]
        self._fill_with_all(cases[is_whole], index, comparison, queries, runner)
        self._fill_with_nearest(cases[~is_whole], index, comparison, queries, runner)

    def _fill_with_all(
        self,
        cases: Ints,
        index: SearchIndex,
        comparison: Comparison,
        queries: Queries,
        runner: Runner,
    ) -> None:
        """This needs no ranking, which would take most of the time."""
        self.floors[cases] = np.inf
        case_of_row = np.empty(len(comparison.left), np.int64)
        case_of_row[queries.rows[cases]] = cases
        for pairs in index.within(comparison, queries.take(cases), runner):
            _write_lists(self, pairs, case_of_row)

    def _fill_with_nearest(
        self,
        cases: Ints,
        index: SearchIndex,
        comparison: Comparison,
        queries: Queries,
        runner: Runner,
    ) -> None:
        lengths = self.lengths[cases]
        batches = []
        for length in np.unique(lengths).tolist():
            alike = cases[lengths == length]
            step = (
                runner.fitting(runner.tuning.neighbours_per_batch, _BYTES_TO_SEARCH) // length + 1
            )
            batches += [(alike[part], length) for part in split_evenly(len(alike), step)]

        for batch, length in runner.progress.over(batches, "candidates"):
            asked = queries.take(batch)
            found = index.nearest(
                comparison, asked, length, runner, is_sorted=True, stage="candidates"
            )
            places = self.offsets[batch, None] + np.arange(length)
            self.controls[places], self.distances[places] = found.targets, found.distances
            self.stops[batch] += np.count_nonzero(found.targets != NOT_FOUND, axis=1)
            # The floor lies a hair beyond the last control, so that in a tie the control wins.
            is_cut = found.targets[:, -1] != NOT_FOUND
            self.floors[batch] = np.where(is_cut, inclusive(found.distances[:, -1]), np.inf)


@compiled
def greatest_distance(lists: Candidates) -> float:
    greatest = 0.0
    for case in range(len(lists.stops)):
        for distance in lists.distances[lists.offsets[case] : lists.stops[case]]:
            greatest = max(greatest, distance)
    return greatest


@compiled
def _write_lists(lists: Candidates, pairs: Pairs, case_of_row: Ints) -> None:
    for at, row in enumerate(pairs.rows):
        case = case_of_row[row]
        stop = unsigned(lists.stops[case])
        lists.controls[stop], lists.distances[stop] = pairs.others[at], pairs.distances[at]
        lists.stops[case] += 1


@compiled
def _copy_lists(old: Candidates, new: Candidates) -> None:
    for case in range(len(old.stops)):
        start, shift = old.offsets[case], new.offsets[case] - old.offsets[case]
        if old.offsets[case + 1] + shift == new.offsets[case + 1]:
            new.stops[case] = old.stops[case] + shift
            for at in range(start, old.stops[case]):
                new.controls[at + shift] = old.controls[at]
                new.distances[at + shift] = old.distances[at]
