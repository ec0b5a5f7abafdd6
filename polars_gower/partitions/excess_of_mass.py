"""HDBSCAN's choice of clusters by excess of mass (Campello, Moulavi and Sander, 2013).

Density is 1 / height. Going down the tree, a cluster sheds the parts that have too few rows, until
it vanishes or splits into several that have enough. Its *stability* sums, over its rows, the range
of density for which each stayed. It is chosen if it is as stable as the best choice below it.

Merges of one height are undone together, as a *level*, so the order of tied merges decides nothing.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.cutting import with_descendants
from polars_gower.hierarchy.dendrogram import Dendrogram
from polars_gower.metric.tolerance import TOLERANCE, slack
from polars_gower.runtime.arrays import NOT_FOUND, Flags, Floats, Ints
from polars_gower.runtime.jit import compiled


class _Condensed(NamedTuple):
    """For each merge. Only the top merge of a level counts, and stands for the whole level."""

    sizes: Ints
    densities: Floats
    above: Ints  # The level that it is a part of, or `NOT_FOUND` for a root.
    large_parts: Ints  # How many of its parts have enough rows.


class _Totals(NamedTuple):
    """For each level, of the cluster that it belongs to."""

    masses: Floats  # The sum of the densities at which the level's rows leave the cluster.
    best_below: Floats  # The stability of the best choice among the cluster's descendants.
    ends: Ints  # The level at which the cluster splits or vanishes.

    @staticmethod
    def of(count: int) -> "_Totals":
        return _Totals(np.zeros(count), np.zeros(count), np.arange(count))


def most_stable_merges(dendrogram: Dendrogram, min_size: int, allows_single: bool) -> Flags:
    """The merges within the chosen clusters. `min_size` is above 1.

    Only with `allows_single` may the cluster that starts with all of a group's rows be chosen.
    As in scikit-learn, it then keeps just the rows that stayed in it to the end.
    """
    count = len(dendrogram.left)
    above, is_top = np.full(count, NOT_FOUND), np.ones(count, np.bool_)
    _find_levels(dendrogram, above, is_top)
    sizes, heights = dendrogram.sizes[dendrogram.row_count :], dendrogram.heights
    is_large = is_top & (sizes >= min_size)
    large = np.flatnonzero(is_large & (above != NOT_FOUND))
    densities = np.divide(1, heights, out=np.full(count, np.inf), where=heights > 0)
    tree = _Condensed(sizes, densities, above, np.bincount(above[large], minlength=count))

    is_chosen = np.zeros(count, np.bool_)
    _choose(tree, np.flatnonzero(is_large), allows_single, _Totals.of(count), is_chosen)
    return with_descendants(dendrogram, is_chosen)


@compiled
def _find_levels(dendrogram: Dendrogram, above: Ints, is_top: Flags) -> None:
    rows, heights = dendrogram.groups[-1], dendrogram.heights
    for merge in range(len(above) - 1, -1, -1):
        level = merge if is_top[merge] else above[merge]
        for child in (dendrogram.left[merge] - rows, dendrogram.right[merge] - rows):
            if child >= 0:
                above[child] = level
                is_top[child] = heights[child] < heights[level] - slack(heights[level], TOLERANCE)


@compiled
def _choose(
    tree: _Condensed, large: Ints, allows_single: bool, totals: _Totals, is_chosen: Flags
) -> None:
    """Bottom up."""
    masses, best_below, ends = totals
    for level in large:
        size, parent = tree.sizes[level], tree.above[level]
        if tree.large_parts[level] != 1:  # The cluster ends here, and all its rows leave.
            masses[level] = size * tree.densities[level]

        if parent == NOT_FOUND:  # It was born at a density of 0.
            is_stablest = masses[level] >= best_below[level] * (1 - TOLERANCE)
            is_chosen[ends[level]] = allows_single and is_stablest
        elif tree.large_parts[parent] == 1:  # The same cluster goes on upward, with more rows.
            masses[parent] = masses[level] + (tree.sizes[parent] - size) * tree.densities[parent]
            best_below[parent], ends[parent] = best_below[level], ends[level]
        else:
            stability = masses[level] - size * tree.densities[parent]
            is_chosen[level] = stability >= best_below[level] * (1 - TOLERANCE)
            best_below[parent] += max(stability, best_below[level])
