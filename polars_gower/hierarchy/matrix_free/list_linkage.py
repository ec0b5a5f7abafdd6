"""Complete, average, weighted and Ward linkage in memory that grows with the rows alone.

Lists of near clusters carry rounds of merges, and are refreshed when they stall: by a search where
one will do, and else by a pass over the clusters. The last few thousand clusters finish on a
matrix. Every choice here depends on the data and never on free memory or threads, so ties always
fall the same way.
"""

from collections.abc import Callable

import numpy as np

from polars_gower.hierarchy.matrix_free.cached_nn_chain import finish_with_cached_rows
from polars_gower.hierarchy.matrix_free.cascades import merge_in_cascade
from polars_gower.hierarchy.matrix_free.cluster_bounds import can_bound
from polars_gower.hierarchy.matrix_free.cluster_search import can_search, lists_by_search
from polars_gower.hierarchy.matrix_free.clusters import Clusters, unite_all
from polars_gower.hierarchy.matrix_free.lazy_complete import merge_lazily
from polars_gower.hierarchy.matrix_free.neighbour_lists import (
    NeighbourLists,
    first_lists,
    lists_by_pass,
)
from polars_gower.hierarchy.matrix_free.reciprocal_nn import Rounds, merge_in_rounds
from polars_gower.hierarchy.methods import Linkage, Method
from polars_gower.hierarchy.on_matrix.dispatch import merges_from_matrix
from polars_gower.hierarchy.on_matrix.distance_matrix import Matrix
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.pairwise import mirror
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Array, Floats
from polars_gower.runtime.tasks import Runner
from polars_gower.runtime.tuning import Tuning
from polars_gower.search.index import SearchIndex
from polars_gower.search.kd_splits import Splits
from polars_gower.sums import swept_share

# As measured: the lists with a search's or a refresh's scratch space, and the rest.
_BYTES_PER_ENTRY, _BYTES_PER_ROW = 32, 250
_SIDES_PER_LEFTOVER = 2  # While rounds go well, they run on to this fraction of the wanted side.
_PASSES_TO_FINISH = 8  # In cost, if there are too many clusters for the final matrix.


def bytes_needed(table: Table, method: Method, tuning: Tuning) -> int:
    rows = len(table)
    # Lists that exceed `most_entries` are the shortest, and take far less for each entry.
    lists = _BYTES_PER_ENTRY * min(tuning.list_length(rows, rows) * rows, tuning.most_entries)
    side = _greatest_side(table, method, tuning)
    return max(lists, 8 * side * side) + _BYTES_PER_ROW * rows


def _greatest_side(table: Table, method: Method, tuning: Tuning) -> int:
    """Where each pass must visit all pairs of rows, a larger final matrix saves passes."""
    return tuning.greatest_side(len(table), method != Method.COMPLETE and swept_share(table) < 0.5)


def merges_from_lists(
    table: Table, splits: Splits, copies: Floats, method: Method, runner: Runner
) -> Array:
    tuning, rows = runner.tuning, Comparison.of(table, table, runner.tuning)
    most = _greatest_side(table, method, tuning)
    clusters, is_narrow = _after_first_lists(Clusters.of(method, copies), rows, splits, runner)

    def by_search(clusters: Clusters) -> NeighbourLists | None:
        passes_saved = _PASSES_TO_FINISH if clusters.number > most else 1
        return lists_by_search(clusters, rows, passes_saved, runner)

    def by_pass(clusters: Clusters) -> NeighbourLists:
        length = tuning.list_length(clusters.number, len(table))
        return lists_by_pass(clusters, table, length, runner)

    if is_narrow:
        clusters = _refreshed(clusters, by_search, tuning.wanted_side(len(table)), rows, runner)
    clusters = _refreshed(clusters, by_pass, most, rows, runner)

    has_boxes = is_narrow and method == Method.COMPLETE and can_bound(rows.formula)
    if has_boxes and clusters.number <= most:
        clusters = merge_lazily(clusters, rows, runner)
    if clusters.number > most:
        finish_with_cached_rows(clusters, table, most * most, runner)
    elif clusters.number > 1:
        _finish_on_matrix(clusters, table, runner)
    return clusters.merges


def _after_first_lists(
    clusters: Clusters, rows: Comparison, splits: Splits, runner: Runner
) -> tuple[Clusters, bool]:
    """Also whether the table is *narrow*: where the tree prunes well, so will other bounds."""
    tuning, count = runner.tuning, clusters.number
    index = SearchIndex(rows.left, np.array([0, count]), tuning, splits)
    length = min(tuning.searched_list, count - 1)
    is_narrow = can_search(rows, clusters.method, tuning)
    is_narrow = is_narrow and index.tree_cost(rows, length) <= tuning.most_tree_cost_if_narrow
    if not is_narrow:  # Passes are expensive, and long lists need fewer.
        length = tuning.list_length(count, count)
    lists = first_lists(index, rows, clusters, length, runner)
    del index  # Its tree is as large as the table.
    return _merged(clusters, lists, rows, runner), is_narrow


def _refreshed(
    clusters: Clusters,
    new_lists: Callable[[Clusters], NeighbourLists | None],
    enough: int,
    rows: Comparison,
    runner: Runner,
) -> Clusters:
    """Refresh the lists and merge, until there are few enough clusters or it stops helping."""
    while (before := clusters.number) > enough:
        clusters = _merged(clusters, new_lists(clusters), rows, runner)
        if clusters.number > before / runner.tuning.least_shrinkage:
            break
    return clusters


def _merged(
    clusters: Clusters, lists: NeighbourLists | None, rows: Comparison, runner: Runner
) -> Clusters:
    """The clusters after all the merges that these lists can prove."""
    if lists is None:
        return clusters
    rounds = Rounds.of(lists, clusters, rows)
    enough = max(1, runner.tuning.wanted_side(len(rows.left)) // _SIDES_PER_LEFTOVER)
    if (chained := merge_in_rounds(rounds, enough, runner)) is not None:
        merge_in_cascade(rounds, chained, enough, runner)
    return clusters.compacted()


def _finish_on_matrix(clusters: Clusters, table: Table, runner: Runner) -> None:
    square = np.empty((clusters.number, clusters.number))
    for batch, distances in clusters.distances(table, runner):
        square[batch, batch.start :] = distances
    mirror(square, runner)
    matrix = Matrix.of(square.ravel(), clusters.sizes, np.array([0, clusters.number]))
    unite_all(clusters, merges_from_matrix(matrix, Linkage(Method(clusters.method)), runner))
