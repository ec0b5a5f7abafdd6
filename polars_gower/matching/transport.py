"""The best matching of distinct cases to distinct controls, on lists that grow until it is exact.

A case may waive its demand at the floor of its list, which is no worse than any control that the
list leaves out. An optimum without such a waiver is therefore the optimum of the whole problem.
Until there is one, lists grow. The new controls lie beyond the floor, so the prices still hold.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.errors import GowerMemoryError
from polars_gower.matching.candidates import BYTES_PER_CANDIDATE, Candidates, greatest_distance
from polars_gower.matching.shortest_paths import Cases, Controls, Search, meet_demand
from polars_gower.metric.comparison import Comparison
from polars_gower.runtime.arrays import (
    Flags,
    Floats,
    Ints,
    offsets_of,
    owners_of,
    run_offsets,
    split_by_cost,
)
from polars_gower.runtime.heap import Heap
from polars_gower.runtime.tasks import Runner, checkpoint
from polars_gower.search.index import SearchIndex
from polars_gower.search.queries import Queries

_GROWTH = 4
_CROWDED_SHARE = 0.8  # If a group wants so many of its controls, lists may grow to hold most.
_MOST_WORK = 1e13  # Candidates times the paths that may each read them all: some hours.
_CASES_PER_TASK = 512
_SMALLER = "split it into groups with by=, or allow fewer pairs with within= or max_distance="


class Shipments(NamedTuple):
    """How many of its rows each control gives to each case. They lie control by control."""

    cases: Ints
    controls: Ints
    amounts: Ints
    distances: Floats


class Transport:
    """Cases and controls both lie group by group, and every case has a control in its range."""

    def __init__(
        self,
        index: SearchIndex,
        comparison: Comparison,
        queries: Queries,
        copies: tuple[Ints, Ints],
        k: int,
        runner: Runner,
    ) -> None:
        """`copies` has those of the cases and those of the controls. Each copy wants k."""
        # Cases start their ties from different controls, so that they do not all list the same.
        steps = np.arange(len(queries.rows)) * queries.ranges.sizes // len(queries.rows)
        queries = queries._replace(origins=queries.ranges.start + steps)
        self._index, self._comparison, self._queries = index, comparison, queries
        self._k, self._runner = k, runner
        self._groups = run_offsets(queries.ranges.start)
        self._cases, self._controls = _unmatched(*copies, k)
        self._lists = Candidates.none(len(queries.rows))
        self._search = _idle_search(len(queries.rows), len(index.targets))

        seats, (start, stop) = self._controls.seats, queries.ranges
        self._wanted, self._offered = self._group_totals(k * copies[0]), seats[stop] - seats[start]
        # A case never needs more controls than there are matches to make.
        self._longest = np.minimum(queries.ranges.sizes, self._wanted)

    def solved(self) -> Shipments:
        cases, lengths = self._cases, self._first_lengths()
        while True:
            self._grow_lists(lengths)
            self._meet_demand()
            is_short = (cases.waived > 0) & np.isfinite(self._lists.floors)
            if not is_short.any():
                break
            is_growing = is_short | self._are_nearly_short(is_short)
            lengths = np.where(is_growing, _GROWTH * lengths, lengths).clip(max=self._longest)
            self._take_back_waivers(is_short)

        controls = self._controls
        used = np.flatnonzero(controls.amounts)
        seats = (controls.served, controls.owners, controls.amounts, controls.distances)
        return Shipments._make(column[used] for column in seats)

    def _first_lengths(self) -> Ints:
        sizes = self._queries.ranges.sizes
        is_free = np.isinf(self._queries.limits) & (not self._queries.windows.size)
        self._refuse_long_work(is_free & (self._wanted >= _CROWDED_SHARE * self._offered), sizes)

        # Each length is a search of its own, so they are rounded up to a few.
        usual = 2 * self._k + self._runner.tuning.spare_targets_of_a_match
        needed = 2 * self._cases.unmet * sizes / self._offered
        steps = np.ceil(np.emath.logn(_GROWTH, needed / usual)).clip(min=0).astype(np.int64)
        # Where some must go without, only a whole list shows that a case is one of them.
        is_scarce = is_free & (self._wanted > self._offered)
        return np.where(is_scarce, sizes, usual * _GROWTH**steps).clip(max=self._longest)

    def _grow_lists(self, lengths: Ints) -> None:
        before, count = self._lists.lengths, int(lengths.sum())
        self._refuse_long_work((lengths > before) & (before > 0), lengths)
        self._runner.require(
            BYTES_PER_CANDIDATE * (count + int(before.sum())),
            f"a matching among {count:,} pairs",
            _SMALLER,
        )
        self._lists = lists = self._lists.with_room(lengths)
        grown = np.flatnonzero(lengths > before)
        lists.fill(grown, self._index, self._comparison, self._queries, self._runner)
        lists.floors[lengths == self._longest] = np.inf
        self._raise_penalties()

    def _raise_penalties(self) -> None:
        """A penalty exceeds the distance of any path, so one more match or a fairer one wins."""
        cases, greatest = self._cases, greatest_distance(self._lists) or 1.0
        longest_paths = np.minimum(self._group_totals(1), self._queries.ranges.sizes) + 1
        is_too_low = cases.penalties < longest_paths * greatest
        cases.penalties[is_too_low] = _GROWTH * longest_paths[is_too_low] * greatest
        self._take_back_waivers(is_too_low)

    def _take_back_waivers(self, whose: Flags) -> None:
        self._cases.unmet[whose] += self._cases.waived[whose]
        self._cases.waived[whose] = 0

    def _meet_demand(self) -> None:
        groups, pending = self._groups, np.flatnonzero(self._cases.unmet)
        pending_groups = np.searchsorted(pending, groups)
        parts = split_by_cost(np.diff(pending_groups), _CASES_PER_TASK)

        def meet(part: slice) -> None:
            left = pending[pending_groups[part.start] : pending_groups[part.stop]]
            most_cases = int(np.diff(groups[part.start : part.stop + 1]).max())
            most_controls = int(self._queries.ranges.take(left).sizes.max(initial=0))
            search = self._search._replace(
                cases_met=np.empty(most_cases, np.int64),
                controls_met=np.empty(most_controls, np.int64),
                heap=Heap.of(most_controls, self._search.heap.places),
            )
            while len(left):
                checkpoint()
                done = meet_demand(self._cases, self._controls, self._lists, search, left)
                left = left[done:]
                if len(parts) == 1:  # Several tasks are counted as they end.
                    self._runner.progress.advance(done / len(pending))

        self._runner.run(meet, (), parts, stage="matching")

    def _are_nearly_short(self, is_short: Flags) -> Flags:
        """The cases that are halfway through their lists would only run short in the next round."""
        lists = self._lists
        is_cut = np.isfinite(lists.floors) & (self._group_totals(is_short) > 0)
        halfway = lists.distances[lists.offsets[:-1] + lists.lengths // 2]
        return np.asarray(is_cut & (self._cases.budgets > halfway))

    def _refuse_long_work(self, is_crowded: Flags, lengths: Ints) -> None:
        rivals, sizes = self._group_totals(is_crowded), self._queries.ranges.sizes
        work = self._group_totals(is_crowded * lengths) * np.minimum(rivals, sizes).astype(float)
        if work.max() > _MOST_WORK:
            worst = work.argmax()
            raise GowerMemoryError(
                f"a matching in which {rivals[worst]:,} distinct rows compete for {sizes[worst]:,} "
                f"others is too large to solve; {_SMALLER}"
            )

    def _group_totals(self, amounts: Ints | Flags | int) -> Ints:
        """For each case, the sum over its group."""
        amounts = np.broadcast_to(amounts, len(self._queries.rows))
        totals = np.add.reduceat(amounts, self._groups[:-1], dtype=np.int64)
        return np.repeat(totals, np.diff(self._groups))


def _unmatched(case_copies: Ints, control_copies: Ints, k: int) -> tuple[Cases, Controls]:
    count, seats = len(case_copies), offsets_of(control_copies)
    cases = Cases(
        copies=case_copies,
        unmet=k * case_copies,
        waived=np.zeros(count, np.int64),
        budgets=np.zeros(count),
        penalties=np.zeros(count),
    )
    controls = Controls(
        seats=seats,
        spare=control_copies.copy(),
        prices=np.zeros(len(control_copies)),
        seats_in_use=np.zeros(len(control_copies), np.int64),
        owners=owners_of(seats),
        served=np.zeros(seats[-1], np.int64),
        amounts=np.zeros(seats[-1], np.int64),
        distances=np.zeros(seats[-1]),
    )
    return cases, controls


def _idle_search(cases: int, controls: int) -> Search:
    steps, takers, places = np.zeros((3, controls), np.int64)
    return Search(
        case_costs=np.full(cases, np.inf),
        control_costs=np.full(controls, np.inf),
        case_steps=np.zeros(cases, np.int64),
        control_steps=steps,
        control_takers=takers,
        cases_met=np.empty(0, np.int64),
        controls_met=np.empty(0, np.int64),
        heap=Heap.of(0, places),
    )
