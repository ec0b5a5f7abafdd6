"""The nearest-neighbour chain with only some rows of its matrix held, for tables that stall lists.

A row that is not held is measured from the table against the clusters that the chain began with.
It then replays the merges since, like any other.
"""

import numpy as np

from polars_gower.hierarchy.lance_williams import all_from_rows
from polars_gower.hierarchy.matrix_free.clusters import Clusters, unite_all
from polars_gower.hierarchy.methods import Method
from polars_gower.hierarchy.on_matrix.distance_matrix import Matrix
from polars_gower.hierarchy.on_matrix.nn_chain import NOT_HELD, Chain, follow_chain
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import NOT_FOUND
from polars_gower.runtime.tasks import Runner
from polars_gower.sums import reduce_by_cluster

_MERGES_PER_STEP = 256
_FEWEST_CACHED_ROWS = 3  # The chain's last two links, and one to replace.


def finish_with_cached_rows(clusters: Clusters, table: Table, entries: int, runner: Runner) -> None:
    """Make all the remaining merges, holding about so many entries of the matrix."""
    count, method = clusters.number, Method(clusters.method)
    target_rows, targets = clusters.rows_of(slice(None))
    comparison = Comparison.of(table, table.take(target_rows), runner.tuning)
    sizes, inner = clusters.sizes.copy(), clusters.inner.copy()

    cache = np.empty((max(_FEWEST_CACHED_ROWS, entries // count), count))
    holders = np.full(len(cache), NOT_HELD)  # The slot whose row is in each place of the cache.
    matrix, chain = Matrix.of(cache.ravel(), sizes, np.array([0, count])), Chain.of(count)
    matrix.offsets[:] = NOT_HELD
    runner.progress.begin("merging", count - 1)
    while (merged := matrix.merge_count[0]) < count - 1:
        slot = follow_chain(matrix, chain, method, min(merged + _MERGES_PER_STEP, count - 1))
        made = matrix.merges[merged : matrix.merge_count[0]]
        unite_all(clusters, made)
        runner.progress.advance(len(made))
        if slot == NOT_FOUND:
            continue

        # Give up the row of the smallest cluster, which is cheapest to measure again or is merged
        # away, but not one that the chain is using.
        worth = np.where(holders == NOT_HELD, 0.0, clusters.sizes[holders])
        in_use = matrix.offsets[chain.links[max(chain.length[0] - 2, 0) : chain.length[0]]]
        worth[in_use[in_use != NOT_HELD] // count] = np.inf
        place = int(worth.argmin())
        if holders[place] != NOT_HELD:
            matrix.offsets[holders[place]] = NOT_HELD
        holders[place], matrix.offsets[slot], matrix.replayed[slot] = slot, place * count, 0

        cluster, row = slice(slot, slot + 1), cache[place : place + 1]
        rows, source = clusters.rows_of(cluster)
        row[:] = 0
        takes_greatest = method == Method.COMPLETE
        reduce_by_cluster(comparison, rows, source, targets, slice(0, count), takes_greatest, row)
        all_from_rows(
            clusters.method, row, clusters.sizes[cluster], clusters.inner[cluster], sizes, inner
        )
