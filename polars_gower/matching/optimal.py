"""As many pairs as can be, and among those the least total distance: on lists, or on matrices."""

import numpy as np

from polars_gower.matching.edges import Edges
from polars_gower.matching.on_lists import Lists
from polars_gower.matching.on_matrix import check_size, matched_on_matrix
from polars_gower.matching.problem import Problem
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.coverage import lacks_coverage
from polars_gower.metric.ranges import Ranges
from polars_gower.runtime.arrays import (
    NOT_FOUND,
    Flags,
    Ints,
    count_from,
    offsets_of,
    run_offsets,
    slices_of,
)
from polars_gower.runtime.tasks import Runner
from polars_gower.search.index import Index
from polars_gower.search.queries import Queries
from polars_gower.search.ranking import Ranked

_CROWDED_SHARE = 0.8  # If a group wants so many of its targets, lists grow until they hold most.


def optimal_matches(
    index: Index, comparison: Comparison, queries: Queries, k: int, order: Ints, runner: Runner
) -> Ranked:
    """Among equally good matchings, the `order` of the queries and that of the targets decide.

    In each group, the targets without any distance lie last.
    """
    (start, stop), usable_before = queries.ranges, offsets_of(~lacks_coverage(index.targets))
    sizes = usable_before[stop] - usable_before[start]
    sizes[lacks_coverage(comparison.left)[queries.rows]] = 0
    count, order = len(order), order[sizes[order] > 0]
    queries = queries._replace(ranges=Ranges(start, start + sizes))
    asked = queries.take(order)
    # Queries start their ties from different targets, so that copies do not all list the same.
    steps = np.arange(len(order)) * asked.ranges.sizes // max(len(order), 1)
    asked = asked._replace(origins=asked.ranges.start + steps)
    edges = _best_edges(Problem(index, comparison, asked, k, runner))

    rows = order[edges.queries]
    alone = np.setdiff1d(np.arange(count), rows)
    rows, targets = np.append(rows, alone), np.append(edges.targets, np.full(len(alone), NOT_FOUND))
    distances = np.append(edges.distances, np.full(len(alone), np.nan))
    ranks = count_from(np.ones(count, np.int64), np.bincount(rows, minlength=count))
    nearest_first = np.lexsort([targets, distances, rows])
    return Ranked(rows[nearest_first], targets[nearest_first], distances[nearest_first], ranks)


def _best_edges(problem: Problem) -> Edges:
    queries, on_matrices = problem.queries, []

    def leave_to_matrices(is_crowded: Flags) -> None:
        """A group that is too large is refused now, before any more is solved."""
        crowded = np.flatnonzero(is_crowded)
        crowded = crowded[np.argsort(problem.groups[crowded], stable=True)]
        for group in slices_of(run_offsets(problem.groups[crowded])):
            check_size(problem, crowded[group])
            on_matrices.append(crowded[group])

    wanted, offered = problem.wanted, queries.ranges.sizes
    is_crowded = np.isinf(queries.limits) & (not queries.windows.size)
    is_crowded &= wanted >= _CROWDED_SHARE * offered
    is_crowded &= wanted * offered >= problem.runner.tuning.fewest_cells_of_a_matching
    leave_to_matrices(is_crowded)
    listed = Lists(problem).matched(np.flatnonzero(~is_crowded), leave_to_matrices)
    groups = problem.runner.progress.over(on_matrices, "groups")
    return Edges.joined([listed, *(matched_on_matrix(problem, members) for members in groups)])
