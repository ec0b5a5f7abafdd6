"""Complete, average, weighted and Ward linkage in memory that grows with the rows alone.

Lists of near clusters carry rounds of merges, and are refreshed when they stall: by a search where
one will do, and else by a pass over the clusters. The last few thousand clusters finish on a
matrix. Every choice here depends on the data and never on free memory or threads, so ties always
fall the same way.
"""

from collections.abc import Callable

import numpy as np

from polars_gower.hierarchy.matrix_free.cached_nn_chain import finish_with_cached_rows
from polars_gower.hierarchy.matrix_free.cluster_bounds import can_bound
from polars_gower.hierarchy.matrix_free.clusters import Clusters, unite_all
from polars_gower.hierarchy.matrix_free.neighbour_lists import (
    NeighbourLists,
    first_lists,
    refresh,
    refresh_from_first_rows,
    refresh_from_summaries,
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
    has_summaries = _suits_summaries(comparison, clusters.method, tuning)
    length = tuning.list_length(len(table))
    first_length = min(length, tuning.list_with_summaries) if has_summaries else length
    lists = first_lists(index, comparison, clusters, first_length, runner)

    def merge_until_stalled() -> None:
        enough = max(1, most_on_final_matrix // _SIDES_PER_LEFTOVER)
        merge_in_rounds(lists, clusters, comparison, enough, runner)

    def refresh_while_it_helps(refresh_lists: Callable[[], None], enough: int) -> None:
        while (before := len(clusters.live())) > enough:
            refresh_lists()
            merge_until_stalled()
            if len(clusters.live()) > before / tuning.least_shrinkage:
                break

    merge_until_stalled()
    if has_summaries:
        refresh_while_it_helps(
            lambda: refresh_from_summaries(lists, clusters, comparison, runner),
            tuning.least_final_side,
        )
        # Passes are dear, so if any follow they fill lists of the full length.
        lists = NeighbourLists.empty(len(table), length)
    # Complete linkage has no sweeps, so it first tries to do without a pass over all the pairs.
    are_large = len(clusters.live()) * tuning.rows_per_cluster_for_first_rows <= len(table)
    if clusters.method == Method.COMPLETE and comparison.is_resident and are_large:
        refresh_while_it_helps(
            lambda: refresh_from_first_rows(lists, clusters, table, runner), most_on_final_matrix
        )
    refresh_while_it_helps(lambda: refresh(lists, clusters, table, runner), most_on_final_matrix)


def _suits_summaries(comparison: Comparison, method: Method, tuning: Tuning) -> bool:
    """Summaries are loose bounds on a greatest distance, and on columns of rare categories.

    Those of a wide table would also outgrow its lists.
    """
    codes = comparison.left.rows.codes
    rows, columns = codes.shape
    return (
        method != Method.COMPLETE
        and rows >= tuning.rows_for_summaries
        and columns <= tuning.most_columns_for_summaries
        and codes.max() <= tuning.most_categories_for_summaries
        and can_bound(comparison.formula)
    )


def _finish_on_matrix(clusters: Clusters, table: Table, runner: Runner) -> None:
    live = clusters.live()
    square = np.empty((len(live), len(live)))
    for batch, distances in clusters.distances(table, runner):
        square[batch, batch.start :] = distances
    mirror(square, runner)
    matrix = Matrix.of(square.ravel(), clusters.sizes[live], np.array([0, len(live)]))
    unite_all(clusters, merges_from_matrix(matrix, Linkage(clusters.method), runner), live)
