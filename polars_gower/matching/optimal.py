"""The fairest matching, and among those the one of least total distance.

As many cases as possible get one control, then as many as possible get a second, and so on.
Identical rows are collapsed for the solver, and what it gives them is then dealt out.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.matching.transport import Shipments, Transport
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.coverage import lacks_coverage
from polars_gower.metric.distinct import distinct_rows_by
from polars_gower.metric.ranges import Ranges
from polars_gower.runtime.arrays import (
    NOT_FOUND,
    Floats,
    Ints,
    Offsets,
    count_from,
    offsets_of,
    owners_of,
    run_offsets,
)
from polars_gower.runtime.tasks import Runner
from polars_gower.search.index import SearchIndex
from polars_gower.search.like_queries import LikeQueries
from polars_gower.search.queries import Queries
from polars_gower.search.ranking import Ranked


class _Copies(NamedTuple):
    """Runs of identical rows, group by group."""

    rows: Ints
    runs: Offsets

    @staticmethod
    def shuffled(by_value: Ints, runs: Offsets, groups: Ints, seed: int) -> "_Copies":
        """Both the runs of a group and the rows of a run. `groups` has one for each row."""
        rng = np.random.default_rng(seed)
        order = _shuffled_within(groups[by_value[runs[:-1]]], rng)
        by_value = by_value[_shuffled_within(owners_of(runs), rng)]
        sizes = np.diff(runs)[order]
        return _Copies(by_value[count_from(runs[order], sizes)], offsets_of(sizes))

    @property
    def firsts(self) -> Ints:
        return self.rows[self.runs[:-1]]

    @property
    def counts(self) -> Ints:
        return np.diff(self.runs)


def _shuffled_within(rising_keys: Ints, rng: np.random.Generator) -> Ints:
    count = len(rising_keys)
    return np.argsort(rising_keys * count + rng.permutation(count))


def optimal_matches(
    index: SearchIndex,
    comparison: Comparison,
    queries: Queries,
    k: int,
    order: Ints,
    seed: int,
    runner: Runner,
) -> Ranked:
    """The seed decides among equally good matchings.

    It starts from the rows' values and, among copies, from the queries' `order` and the targets'.
    """
    count, usable = len(order), ~lacks_coverage(index.targets)
    start, stop = offsets_of(usable)[np.array(queries.ranges)]
    is_idle = (start == stop) | lacks_coverage(comparison.left)[queries.rows]
    order = order[~is_idle[order]]
    if not len(order):
        return _ranked(count, order, order, np.empty(0))
    like = LikeQueries.among(queries.take(order), comparison.left)
    cases = _Copies.shuffled(order[like.order], like.runs, start, seed)
    controls = _distinct_controls(index, np.flatnonzero(usable), seed)

    # From here on, a query is a distinct case and a target is a distinct control.
    ranges = Ranges(*np.searchsorted(controls.runs, [start[cases.firsts], stop[cases.firsts]]))
    asked, index = queries.take(cases.firsts)._replace(ranges=ranges), index.take(controls.firsts)
    comparison, copies = comparison._replace(right=index.targets), (cases.counts, controls.counts)
    if len(cases.rows) > len(controls.rows) and _is_symmetric(comparison, asked, k):
        shipments = _chosen_by_controls(index, comparison, asked, copies, runner)
    else:
        shipments = Transport(index, comparison, asked, copies, k, runner).solved()
    return _ranked(count, *_dealt(shipments, cases, controls))


def _is_symmetric(comparison: Comparison, queries: Queries, k: int) -> bool:
    has_own_rules = queries.windows.size or queries.least_shared_weight.any()
    return k == 1 and not (has_own_rules or comparison.left.vocabularies)


def _chosen_by_controls(
    index: SearchIndex,
    comparison: Comparison,
    asked: Queries,
    copies: tuple[Ints, Ints],
    runner: Runner,
) -> Shipments:
    """The smaller side needs only short lists, where the larger would need whole ones."""
    cases, case_groups = comparison.left.take(asked.rows), asked.ranges.start
    own_groups = Ranges.within(index.groups).start
    ranges = Ranges(*np.searchsorted(case_groups, [own_groups, own_groups + 1]))
    wanted = np.flatnonzero(ranges.sizes)
    found = Transport(
        SearchIndex(cases, run_offsets(case_groups), runner.tuning),
        Comparison.of(index.targets, cases, runner.tuning),
        Queries.of(ranges).limited_to(asked.limits[0]).take(wanted),
        (copies[1][wanted], copies[0]),
        1,
        runner,
    ).solved()
    shipments = found._replace(cases=found.controls, controls=wanted[found.cases])
    order = np.argsort(shipments.controls, stable=True)
    return Shipments._make(column[order] for column in shipments)


def _distinct_controls(index: SearchIndex, rows: Ints, seed: int) -> _Copies:
    groups = owners_of(index.groups)
    distinct = distinct_rows_by(index.targets.take(rows), [groups[rows], *index.ranks[rows].T])
    return _Copies.shuffled(rows[distinct.order], distinct.runs, groups, seed)


def _dealt(shipments: Shipments, cases: _Copies, controls: _Copies) -> tuple[Ints, Ints, Floats]:
    """A case's copies take its controls in turn, nearest first."""
    given = np.bincount(shipments.controls, shipments.amounts, len(controls.firsts))
    targets = controls.rows[count_from(controls.runs[:-1], given.astype(np.int64))]
    takers = np.repeat(shipments.cases, shipments.amounts)
    distances = np.repeat(shipments.distances, shipments.amounts)

    order = np.lexsort([targets, distances, takers])
    takers, taken = takers[order], np.bincount(takers)
    turns = count_from(np.zeros_like(taken), taken) % cases.counts[takers]
    return cases.rows[cases.runs[takers] + turns], targets[order], distances[order]


def _ranked(count: int, rows: Ints, targets: Ints, distances: Floats) -> Ranked:
    """Each row's matches come nearest first."""
    matches = np.bincount(rows, minlength=count)
    alone = np.flatnonzero(matches == 0)
    rows, targets = np.append(rows, alone), np.append(targets, np.full(len(alone), NOT_FOUND))
    distances = np.append(distances, np.full(len(alone), np.nan))
    order, ranks = np.argsort(rows, stable=True), count_from(np.ones_like(matches), matches.clip(1))
    return Ranked(rows[order], targets[order], distances[order], ranks)
