"""The transport problem, by successive shortest paths (Edmonds and Karp, 1972).

A case and a control each stand for some identical rows. A case's *demand* is met by controls, or
else it is *waived* at a cost. Every control has a *price*, and every case a *budget*. No listed
control costs a case less than its budget, counting distance and price; those that serve it cost
exactly that; and a control with rows to spare has no price. That proves the matching optimal.

More demand is met along the cheapest path on which cases pass controls on to one another, and
which ends at a spare row or at a waiver. Prices and budgets then rise so that the proof holds.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.matching.candidates import Candidates
from polars_gower.runtime.arrays import NOT_FOUND, Floats, Ints, Offsets
from polars_gower.runtime.heap import Heap, pop_least, push
from polars_gower.runtime.jit import compiled, inline, signed, unsigned

_CANDIDATES_PER_CALL = 1 << 25  # Some hundredths of a second, so that Ctrl-C is heard.
_ROUNDING = 1e-15  # Of a cost. Paths that differ by less tie, and a tie ends the search.


class Cases(NamedTuple):
    copies: Ints
    unmet: Ints
    waived: Ints
    budgets: Floats
    penalties: Floats  # For waiving a copy's last match. Each earlier one costs that much more.


class Controls(NamedTuple):
    """Each has a *seat* for each of its rows. Those in use come first, one for each case served."""

    seats: Offsets
    spare: Ints
    prices: Floats
    seats_in_use: Ints
    # For each seat: its control, the case, how many rows that gets, and at what distance.
    owners: Ints
    served: Ints
    amounts: Ints
    distances: Floats


class Search(NamedTuple):
    """Dijkstra's state. Groups share no row, so each may have a thread to itself."""

    case_costs: Floats  # Of the cheapest path so far; infinite between two searches.
    control_costs: Floats
    case_steps: Ints  # The last step of that path: the seat that the case gives up.
    control_steps: Ints  # The entry of a list by which a case takes the control.
    control_takers: Ints
    # These belong to one task.
    cases_met: Ints
    controls_met: Ints
    heap: Heap


class _End(NamedTuple):
    cost: float
    case: int
    control: int  # `NOT_FOUND` if the case waives.


@compiled
def meet_demand(
    cases: Cases, controls: Controls, lists: Candidates, search: Search, pending: Ints
) -> int:
    """Work through these cases for a while. Returns how many of them are done."""
    done = work = 0
    while done < len(pending) and work < _CANDIDATES_PER_CALL:
        source = pending[done]
        if cases.unmet[source] == 0:
            done += 1
            continue
        end, case_count, control_count, read = _cheapest_path(
            cases, controls, lists, search, source
        )
        _pass_along(cases, controls, lists, search, source, end)
        for case in search.cases_met[:case_count]:
            cases.budgets[case] += max(end.cost - search.case_costs[case], 0.0)
            search.case_costs[case] = np.inf
        for control in search.controls_met[:control_count]:
            controls.prices[control] += max(end.cost - search.control_costs[control], 0.0)
            search.control_costs[control] = np.inf
        work += read + 1
    return done


@inline
def _cheapest_path(
    cases: Cases, controls: Controls, lists: Candidates, search: Search, source: int
) -> tuple[_End, int, int, int]:
    """Also how many cases and controls it met, and how many candidates it read."""
    end, heap = _End(np.inf, source, signed(NOT_FOUND)), search.heap
    case_count, cases_read, control_count, read = 1, 0, 0, 0
    search.cases_met[0], search.case_costs[source], heap.size[0] = source, 0.0, 0
    while True:
        while cases_read < case_count:
            case = search.cases_met[cases_read]
            cases_read += 1
            reached = search.case_costs[case]
            base = reached - cases.budgets[case]
            if base + _waiver_cost(cases, lists, case) < end.cost:
                end = _End(base + _waiver_cost(cases, lists, case), case, signed(NOT_FOUND))

            start, stop = lists.offsets[case], _stop_within(lists, case, end.cost - base)
            read += stop - start
            for at in range(unsigned(start), unsigned(stop)):
                control = unsigned(lists.controls[at])
                cost = max(base + lists.distances[at] + controls.prices[control], reached)
                if cost >= min(search.control_costs[control], end.cost):
                    continue
                if search.control_costs[control] == np.inf:
                    search.controls_met[control_count] = control
                    control_count += 1
                search.control_costs[control] = cost
                search.control_steps[control], search.control_takers[control] = at, case
                if controls.spare[control]:
                    end = _End(cost, case, signed(control))
                else:
                    push(heap, signed(control), cost)

        rounding = _ROUNDING * (cases.budgets[source] + end.cost)
        if heap.size[0] == 0 or heap.keys[0] >= end.cost - rounding:
            return end, case_count, control_count, read
        taken = pop_least(heap)
        for seat in _seats_of(controls, taken):
            loser = controls.served[seat]
            if search.case_costs[loser] == np.inf:
                search.case_costs[loser] = search.control_costs[taken]
                search.case_steps[loser], search.cases_met[case_count] = seat, loser
                case_count += 1


@inline
def _stop_within(lists: Candidates, case: int, distance: float) -> int:
    """A place in a case's list beyond which no control is nearer than this."""
    low, high = lists.offsets[case], lists.stops[case]
    while low < high and lists.floors[case] < np.inf:
        middle = (low + high) // 2
        if lists.distances[middle] < distance:
            low = middle + 1
        else:
            high = middle
    return int(high)


@inline
def _waiver_cost(cases: Cases, lists: Candidates, case: int) -> float:
    """While a list leaves controls out, a waiver stands in for those, at the list's floor."""
    if lists.floors[case] < np.inf:
        return float(lists.floors[case])
    return float(cases.penalties[case] * (cases.waived[case] // cases.copies[case] + 1))


@inline
def _seats_of(controls: Controls, control: int) -> range:
    first = controls.seats[control]
    return range(first, first + controls.seats_in_use[control])


@inline
def _pass_along(
    cases: Cases, controls: Controls, lists: Candidates, search: Search, source: int, end: _End
) -> None:
    """Move as many rows along the path as all its steps allow."""
    amount, case = cases.unmet[source], end.case
    if end.control != NOT_FOUND:
        amount = min(amount, controls.spare[end.control])
    elif lists.floors[case] == np.inf:  # Beyond this, the penalty rises.
        amount = min(amount, cases.copies[case] - cases.waived[case] % cases.copies[case])
    while case != source:
        amount = min(amount, controls.amounts[search.case_steps[case]])
        case = search.control_takers[controls.owners[search.case_steps[case]]]

    cases.unmet[source] -= amount
    case = end.case
    if end.control == NOT_FOUND:
        cases.waived[case] += amount
    else:
        controls.spare[end.control] -= amount
        _seat(controls, lists, search, end.control, amount)
    while case != source:
        control = controls.owners[search.case_steps[case]]
        _unseat(controls, search.case_steps[case], amount)
        _seat(controls, lists, search, control, amount)
        case = search.control_takers[control]


@inline
def _seat(controls: Controls, lists: Candidates, search: Search, control: int, amount: int) -> None:
    """Give rows of a control to the case that takes it on the path."""
    case = search.control_takers[control]
    for seat in _seats_of(controls, control):
        if controls.served[seat] == case:
            controls.amounts[seat] += amount
            return
    seat = controls.seats[control] + controls.seats_in_use[control]
    controls.served[seat], controls.amounts[seat] = case, amount
    controls.distances[seat] = lists.distances[search.control_steps[control]]
    controls.seats_in_use[control] += 1


@inline
def _unseat(controls: Controls, seat: int, amount: int) -> None:
    controls.amounts[seat] -= amount
    if controls.amounts[seat] == 0:
        control = controls.owners[seat]
        controls.seats_in_use[control] -= 1
        last = controls.seats[control] + controls.seats_in_use[control]
        controls.served[seat] = controls.served[last]
        controls.distances[seat] = controls.distances[last]
        controls.amounts[seat], controls.amounts[last] = controls.amounts[last], 0
