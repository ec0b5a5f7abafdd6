"""Matching one group on the matrix of its distances."""

import itertools

import numpy as np

from polars_gower.errors import GowerMemoryError
from polars_gower.matching.edges import Edges, cost_of_no_match
from polars_gower.matching.problem import SMALLER, Problem
from polars_gower.runtime.arrays import Ints, split_evenly
from polars_gower.runtime.tasks import in_background

_MOST_WORK = 1e13  # Cells times the shorter side, which is the solver's worst case: some hours.
_BYTES_PER_CELL = 9


def check_size(problem: Problem, members: Ints) -> None:
    wanted, offered = problem.k * len(members), int(problem.queries.ranges.sizes[members[0]])
    work = f"a matching in which {len(members):,} rows compete for {offered:,} others"
    if wanted * offered * min(wanted, offered) > _MOST_WORK:
        raise GowerMemoryError(f"{work} is too large to solve; {SMALLER}")
    problem.runner.require(_BYTES_PER_CELL * wanted * offered, work, SMALLER)


def matched_on_matrix(problem: Problem, members: Ints) -> Edges:
    """`members` are the queries of one group."""
    from scipy.optimize import linear_sum_assignment

    index, comparison, _, k, runner = problem
    queries = problem.queries.take(members)
    first, offered = queries.ranges.start[0], queries.ranges.sizes[0]
    # The solver would copy a matrix that has more rows than columns.
    is_transposed = k * len(members) > offered
    costs = np.full((k * len(members), offered), np.inf, order="F" if is_transposed else "C")

    member_of_row, greatest = np.empty(len(comparison.left), np.int64), 0.0
    member_of_row[queries.rows] = np.arange(len(members))
    step = runner.tuning.pairs_per_batch // offered + 1
    batches = runner.progress.over(split_evenly(len(members), step), "distances")
    found = (index.within(comparison, queries.take(batch), runner) for batch in batches)
    for pairs in itertools.chain.from_iterable(found):
        slots, columns = k * member_of_row[pairs.rows], pairs.others - first
        for slot in range(k):
            costs[slots + slot, columns] = pairs.distances
        greatest = pairs.distances.max(initial=greatest)
    no_match = cost_of_no_match(min(costs.shape), greatest)
    np.minimum(costs, no_match, out=costs)

    if is_transposed:
        columns, slots = in_background(linear_sum_assignment, costs.T)
    else:
        slots, columns = in_background(linear_sum_assignment, costs)
    edges = Edges(members[slots // k], first + columns, costs[slots, columns])
    return edges.take(edges.distances < no_match)
