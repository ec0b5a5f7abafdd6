"""The thresholds that choose among algorithms and size the batches.

Every setting gives a right result. The defaults were measured on the benchmark tables, and tests
turn them down so that small tables take the paths of large ones. Those that choose a clustering
algorithm depend on the data alone, since another algorithm may break a tie another way.
"""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # How many threads work. By default, as many as Polars has.
    threads: int | None = None
    # Counting the workers of a Dask cluster is a round trip, so a count is kept for this long.
    seconds_between_worker_counts: float = 0.5

    # A streamed table is read, and a lazy result is made, in batches of about these sizes.
    rows_per_batch: int = 1 << 16
    pairs_per_batch: int = 1 << 20
    neighbours_per_batch: int = 1 << 21

    # A column's looked-up terms are computed once if they are this few, and else tile by tile.
    most_resident_terms: int = 2048 * 2048
    # Sums are swept column by column if the clusters have this many rows, and else pair by pair.
    rows_per_cluster_for_sweeps: float = 3
    # Silhouettes search for each row's nearest cluster if no more of the pairs lie within one.
    most_share_in_searched_clusters: float = 1 / 4000

    # A k-d tree is tried if a search has this many pairs for each target; fewer do not repay it.
    pairs_per_target_for_a_tree: float = 512
    # It is used if a few probes cost at most this share of what brute force would.
    most_tree_cost: float = 1
    # Likewise for the 16-bit screen, counting the rows of both tables.
    pairs_per_row_for_a_screen: float = 1000
    most_screen_cost: float = 1
    # A task that finds more pairs within their limit is run again on fewer queries.
    most_hits_per_task: int = 1 << 21
    # Random ties are drawn as they are met if a target has at most so many copies on average.
    most_copies_for_own_draws: float = 64
    # The fewest rows in a chunk of the neighbour graph's brute force.
    fewest_rows_per_chunk: int = 512

    # A matching starts from twice as many targets as each row wants, and so many more.
    spare_targets_of_a_match: int = 7

    # Up to here a matrix is quicker than neighbour lists; 2.5 times as far for expensive metrics.
    most_rows_on_a_matrix: int = 2048
    # A table is narrow if the tree costs at most this share of brute force, and no column's
    # categories are rarer than this. Its lists are then refreshed by cheap searches, and are short.
    most_tree_cost_if_narrow: float = 0.15
    rows_per_category_if_narrow: float = 50
    searched_list: int = 16
    # The searches end when measuring what they find costs this share of what it saves.
    most_measuring_cost: float = 1
    # The lists of other tables. Large ones take long lists, which need fewer passes.
    short_list: int = 48
    long_list: int = 128
    rows_for_long_lists: int = 100_000
    # Lists shorten so that all together have no more entries, down to those of a narrow table.
    most_entries: int = 100_000_000
    # A refresh of the lists that does not shrink the clusters by this factor is not repeated.
    least_shrinkage: float = 1.2

    # The last clusters finish on a matrix. Searches aim at so many entries for each row.
    wanted_entries_per_row: int = 40
    # Passes run only to bring it within the greatest of these: a side, so many entries for each
    # row or, if each pass visits all pairs of rows, a share of the rows.
    least_final_side: int = 5200
    final_entries_per_row: int = 400
    final_share_if_paired: float = 0.25
    most_final_side: int = 20_000
    # Complete linkage gives up on boxes once it has measured this share of the pairs of rows.
    most_share_measured_lazily: float = 0.12

    # The neighbours that each row keeps for Boruvka's rounds.
    boruvka_neighbours: int = 8
    # Up to here k-medoids tries every swap on a matrix, and beyond it only those that will help.
    most_rows_for_all_swaps: int = 600
    # Products with the distances hold them as a matrix up to here, or further if expensive.
    most_rows_for_dense_products: int = 500
    # Up to here all the eigenvectors are quicker to find than the leading ones.
    most_rows_for_dense_eigenvectors: int = 200
    # Rows with one pattern of nulls are summed by column if that saves this many times its cost.
    least_gain_of_a_pattern: float = 2
    # Rows get their sums to clusters from products if that costs at most this share of the pairs.
    most_cost_of_products: float = 0.5
    # A larger subtree is probed before its diameter or radius is measured in full.
    most_rows_unprobed: int = 1024

    def list_length(self, clusters: int, rows: int) -> int:
        length = self.short_list if rows < self.rows_for_long_lists else self.long_list
        length = min(length, max(self.searched_list, self.most_entries // clusters))
        return min(clusters - 1, length)

    def greatest_side(self, rows: int, is_paired: bool = False) -> int:
        side = max(self.least_final_side, math.isqrt(self.final_entries_per_row * rows))
        if is_paired:
            side = max(side, int(self.final_share_if_paired * rows))
        return min(side, rows, self.most_final_side)

    def wanted_side(self, rows: int) -> int:
        return min(self.greatest_side(rows), math.isqrt(self.wanted_entries_per_row * rows))
