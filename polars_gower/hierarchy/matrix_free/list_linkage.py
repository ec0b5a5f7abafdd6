"""Complete, average, weighted and Ward linkage in memory that grows with the rows alone.

Lists of near clusters carry rounds of merges, and a pass over the clusters refreshes them when
they stall. The last few thousand clusters finish on a matrix. Every choice here depends on the
data and never on free memory or threads, so ties always fall the same way.
"""

import numpy as np

from polars_gower.hierarchy.matrix_free.cached_nn_chain import finish_with_cached_rows
from polars_gower.hierarchy.matrix_free.clusters import Clusters, unite_all
from polars_gower.hierarchy.matrix_free.neighbour_lists import (
    first_lists,
    refresh,
    refresh_from_first_rows,
)
from polars_gower.hierarchy.matrix_free.reciprocal_nn import merge_in_rounds
from polars_gower.hierarchy.methods import Linkage, Method
from polars_gower.hierarchy.on_matrix.dispatch import merges_from_matrix
from polars_gower.hierarchy.on_matrix.distance_matrix import Matrix
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.pairwise import mirror
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Array, Floats
from polars_gower.runtime.tasks import Runner
from polars_gower.runtime.tuning import Tuning
from polars_gower.search.index import Index

# As measured: the lists with a search's or a refresh's scratch space, and the rest.
_BYTES_PER_ENTRY, _BYTES_PER_ROW = 32, 500
_SIDES_PER_LEFTOVER = 8  # While rounds go well, they run on to this fraction of the final matrix.


def bytes_needed(rows: int, tuning: Tuning) -> int:
    lists, matrix = (
        _BYTES_PER_ENTRY * tuning.list_length(rows) * rows,
        8 * tuning.final_side(rows) ** 2,
    )
    return max(lists, matrix) + _BYTES_PER_ROW * rows


def merges_from_lists(index: Index, copies: Floats, method: Method, runner: Runner) -> Array:
    table = index.targets
    clusters, most_on_final_matrix = (
        Clusters.of(method, copies),
        runner.tuning.final_side(len(table)),
    )
    _merge_by_lists(index, clusters, most_on_final_matrix, runner)
    if len(clusters.live()) > most_on_final_matrix:
        finish_with_cached_rows(
            clusters, table, most_on_final_matrix * most_on_final_matrix, runner
        )
    else:
        _finish_on_matrix(clusters, table, runner)
    return clusters.merges


def _merge_by_lists(
    index: Index, clusters: Clusters, most_on_final_matrix: int, runner: Runner
) -> None:
    table, tuning = index.targets, runner.tuning
    comparison = Comparison.of(table, table, tuning)
    lists = first_lists(index, comparison, clusters, tuning.list_length(len(table)), runner)

    def merge_until_stalled() -> int:
        merge_in_rounds(
            lists, clusters, comparison, max(1, most_on_final_matrix // _SIDES_PER_LEFTOVER), runner
        )
        return len(clusters.live())

    remaining, ways_to_refresh = merge_until_stalled(), [refresh]
    # Complete linkage has no sweeps, so it first tries to do without a pass over all the pairs.
    are_large = remaining * tuning.rows_per_cluster_for_first_rows <= len(table)
    if clusters.method == Method.COMPLETE and comparison.is_resident and are_large:
        ways_to_refresh.insert(0, refresh_from_first_rows)
    for refresh_lists in ways_to_refresh:
        is_helping = True
        while is_helping and remaining > most_on_final_matrix:
            refresh_lists(lists, clusters, table, runner)
            before, remaining = remaining, merge_until_stalled()
            is_helping = remaining <= before / tuning.least_shrinkage


def _finish_on_matrix(clusters: Clusters, table: Table, runner: Runner) -> None:
    live = clusters.live()
    square = np.empty((len(live), len(live)))
    for batch, distances in clusters.distances(table, runner):
        square[batch, batch.start :] = distances
    mirror(square, runner)
    matrix = Matrix.of(square.ravel(), clusters.sizes[live], np.array([0, len(live)]))
    unite_all(clusters, merges_from_matrix(matrix, Linkage(clusters.method), runner), live)
