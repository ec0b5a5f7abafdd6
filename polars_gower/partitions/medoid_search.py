"""Searching one group for k medoids that no single swap improves.

Such medoids need not be the best, so a small group tries several starts on its matrix. A large
group holds no matrix: passes over the pairs find the few candidates that help, and only their
distances are kept. A sample gives it a second start, and sets the order of the passes so that
swaps come early. The last pass has tried every candidate against every row.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.centrality import Rule
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.coverage import distances_to_self
from polars_gower.metric.pairwise import all_distances
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.table import Table
from polars_gower.metric.tolerance import inclusive
from polars_gower.partitions.medoids import central_rows
from polars_gower.partitions.swaps import Assignment, best_changes, swap_until_stable
from polars_gower.runtime.arrays import Floats, Ints, sorted_runs, split_evenly
from polars_gower.runtime.tasks import Runner
from polars_gower.runtime.tuning import Tuning

_SPREAD_STARTS = 6
_CANDIDATES_PER_TASK = 256
_FIRST_BATCH, _LARGEST_BATCH = 512, 8192
_CANDIDATES_HELD = 32  # At a time, beside the medoids.
_SAMPLED_ROWS_PER_MEDOID = 16


class Found(NamedTuple):
    total: float
    medoids: Ints
    assignment: Assignment


def distances_held(rows: Ints, ks: Ints, tuning: Tuning) -> Ints:
    """The most at once, for groups of so many distinct rows and medoids."""
    is_small = rows <= tuning.most_rows_for_all_swaps
    return rows * np.where(is_small, rows, ks + np.maximum(ks, _CANDIDATES_HELD))


class MedoidSearch(NamedTuple):
    """Its methods count the distinct rows from the group's first."""

    comparison: Comparison  # Of all the groups.
    rows: slice
    copies: Floats
    candidates: Ints  # The rows that may be medoids, in order.
    runner: Runner

    def best_from(self, start: Ints) -> Ints:
        if len(self.copies) <= self.runner.tuning.most_rows_for_all_swaps:
            return self._on_matrix(start).medoids
        starts = [start, *self._best_of_a_sample(start)]
        best = _least([self._descend(each, is_thorough=False) for each in starts])
        return self.stable_from(best.medoids)

    def stable_from(self, start: Ints) -> Ints:
        return self._descend(start, is_thorough=True).medoids

    def owners_for(self, medoids: Ints) -> Ints:
        """Each row's nearest medoid. Ties go to the first, but a medoid is its own."""
        distances = self._distances_from(medoids)
        owners = (distances <= inclusive(distances.min(axis=0))).argmax(axis=0)
        owners[medoids] = np.arange(len(medoids))
        return np.asarray(owners)

    def clustroids_of(self, owners: Ints, standing: Ints) -> Ints:
        order, clusters = sorted_runs([owners])
        table, copies = self._table.take(order), self.copies[order]
        found = central_rows(table, copies, clusters, Rule.SUM, standing[order], self.runner)
        return order[found.rows]

    def _on_matrix(self, start: Ints) -> Found:
        """From this start, a greedy one, and some that are spread evenly over the rows."""
        k, distances = len(start), self._distances_from(self.candidates)
        shifts = np.arange(_SPREAD_STARTS)[:, None] / _SPREAD_STARTS
        spread = ((np.arange(k) + shifts) * (len(self.candidates) / k) + 1e-9).astype(np.int64)
        starts = [
            np.searchsorted(self.candidates, start),
            _built(distances, self.copies, k),
            *spread,
        ]
        return _least([self._swap(distances, self.candidates, places) for places in starts])

    def _best_of_a_sample(self, start: Ints) -> list[Ints]:
        """Nothing if the medoids are too many for a sample to place them."""
        size = self.runner.tuning.most_rows_for_all_swaps
        if _SAMPLED_ROWS_PER_MEDOID * len(start) > size:
            return []
        rows, copies = self._sample(size, start)
        table, is_candidate = self._table.take(rows), np.isin(rows, self.candidates)
        comparison = self.comparison._replace(left=table, right=table)
        search = MedoidSearch(
            comparison, slice(0, len(rows)), copies, np.flatnonzero(is_candidate), self.runner
        )
        return [rows[search._on_matrix(np.searchsorted(rows, start)).medoids]]

    def _descend(self, start: Ints, is_thorough: bool) -> Found:
        """Swap while that helps. Unless `is_thorough`, only the likeliest candidates are tried."""
        found, measured = self._swap_among(start), np.full(len(self.copies), np.nan)
        while True:
            ranked = self._likeliest_first(found, measured)
            better = self._improve(
                found, ranked if is_thorough else ranked[:_FIRST_BATCH], measured
            )
            if better is None:
                return found
            found = better

    def _likeliest_first(self, found: Found, measured: Floats) -> Ints:
        """The candidates, by what they would have changed when last tried, or else in a sample."""
        k = len(found.medoids)
        size = max(self.runner.tuning.most_rows_for_all_swaps, _SAMPLED_ROWS_PER_MEDOID * k)
        rows, copies = self._sample(size, found.medoids)
        sampled = found.assignment.take(rows)._replace(copies=copies)
        others = np.setdiff1d(self.candidates, found.medoids, assume_unique=True)
        changes, untried = measured[others], np.isnan(measured[others])
        changes[untried] = self._changes(self._table.take(rows), sampled, k, others[untried])
        return others[np.argsort(changes, stable=True)]

    def _improve(self, found: Found, candidates: Ints, measured: Floats) -> Found | None:
        """The swaps of the first batch of candidates that has any."""
        table, k = self._table, len(found.medoids)
        self.runner.progress.begin("swaps", len(candidates))
        for batch in _growing_batches(candidates):
            # A medoid's distance to itself is 0, even where the kernel gives the filled one.
            changes = self._changes(table, found.assignment, k, batch)
            measured[batch] = changes = changes - distances_to_self(table.take(batch))
            helping = batch[np.argsort(changes, stable=True)[: np.count_nonzero(changes < 0)]]
            better = found
            for part in split_evenly(len(helping), max(k, _CANDIDATES_HELD)):
                better = self._swap_among(better.medoids, helping[part])
            if better.total < found.total:
                return better
            self.runner.progress.advance(len(batch))
        return None

    def _sample(self, size: int, medoids: Ints) -> tuple[Ints, Floats]:
        """Evenly spaced rows and the medoids, each with the number of times that it was drawn."""
        ends = np.cumsum(self.copies)
        drawn = np.searchsorted(ends, np.linspace(1, ends[-1], size))
        rows = np.union1d(drawn, medoids)
        counts = np.bincount(np.searchsorted(rows, drawn), minlength=len(rows))
        return rows, counts.astype(np.float64)

    def _changes(self, rows: Table, assignment: Assignment, k: int, candidates: Ints) -> Floats:
        shared = (self.comparison._replace(left=rows), assignment, k)
        parts = split_evenly(len(candidates), _CANDIDATES_PER_TASK)
        tasks = [self.rows.start + candidates[part] for part in parts]
        return np.concatenate([np.empty(0), *self.runner.map(best_changes, shared, tasks)])

    def _swap_among(self, medoids: Ints, others: Ints | None = None) -> Found:
        held = medoids if others is None else np.append(medoids, others)
        return self._swap(self._distances_from(held), held, np.arange(len(medoids)))

    def _swap(self, distances: Floats, held: Ints, places: Ints) -> Found:
        """`places` names the medoids among the rows whose distances are held."""
        assignment = Assignment.unknown(self.copies)
        total = swap_until_stable(distances, places, assignment, np.empty(len(places)))
        return Found(total, held[places], assignment)

    def _distances_from(self, rows: Ints) -> Floats:
        ranges = Ranges.spanning(len(rows), self.rows)
        distances = all_distances(self.comparison, ranges, self.runner, self.rows.start + rows)
        distances = distances.reshape(len(rows), -1)
        distances[np.arange(len(rows)), rows] = 0
        return distances

    @property
    def _table(self) -> Table:
        return self.comparison.left.take(self.rows)


def _built(distances: Floats, copies: Floats, k: int) -> Ints:
    """PAM's own start: each medoid in turn is the candidate that lowers the total most."""
    places, nearest = np.empty(k, np.int64), np.full(len(copies), np.inf)
    for count in range(k):
        totals = (np.minimum(distances, nearest) * copies).sum(axis=1)
        totals[places[:count]] = np.inf
        places[count] = totals.argmin()
        nearest = np.minimum(nearest, distances[places[count]])
    return places


def _least(found: list[Found]) -> Found:
    """In a tie, the first."""
    least = inclusive(min(each.total for each in found))
    return next(each for each in found if each.total <= least)


def _growing_batches(candidates: Ints) -> Iterator[Ints]:
    start, size = 0, _FIRST_BATCH
    while start < len(candidates):
        yield candidates[start : start + size]
        start, size = start + size, min(2 * size, _LARGEST_BATCH)
