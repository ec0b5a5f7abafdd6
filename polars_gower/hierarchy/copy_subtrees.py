"""Subtrees that hold nothing but copies of one row, and what their merges say of the distance."""

import numpy as np

from polars_gower.hierarchy.cutting import Leaves
from polars_gower.hierarchy.dendrogram import Dendrogram
from polars_gower.metric.coverage import lacks_coverage
from polars_gower.metric.distinct import differs
from polars_gower.metric.explicit_pairs import pair_distances
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Flags, offsets_of
from polars_gower.runtime.tasks import Runner

_ROUNDING = 1e-6  # Heights may have been stored as Float32, or with six decimals.


def holds_only_copies(table: Table, leaves: Leaves) -> Flags:
    """For each node. The table lies in leaf order."""
    changes_before = offsets_of(differs(table.columns()) | lacks_coverage(table)[1:])
    last = leaves.starts + leaves.dendrogram.sizes - 1
    return np.asarray(changes_before[leaves.starts] == changes_before[last])


def misfit_merge(
    dendrogram: Dendrogram, table: Table, is_hdbscan: bool, runner: Runner
) -> tuple[float, float] | None:
    """A height and a distance which show that the history was made with another distance.

    In every method two rows merge at their own distance. So do two sets of copies, except that
    Ward multiplies it by a factor, or with squared distances by the root of that. Only in
    HDBSCAN can they merge at any greater height.
    """
    leaves = Leaves.of(dendrogram)
    table = table.take(leaves.order)
    is_one_row = holds_only_copies(table, leaves)
    merges = np.flatnonzero(is_one_row[dendrogram.left] & is_one_row[dendrogram.right])
    left = dendrogram.left[merges]
    right = dendrogram.right[merges]
    heights = dendrogram.heights[merges]
    distances = pair_distances(table, table, leaves.starts[left], leaves.starts[right], runner)

    ward = 2 / (1 / dendrogram.sizes[left] + 1 / dendrogram.sizes[right])
    fits = is_hdbscan & (heights > distances)
    for factor in (1, ward, np.sqrt(ward)):
        fits |= np.isclose(heights, factor * distances, _ROUNDING, _ROUNDING)
    return None if fits.all() else (heights[fits.argmin()], distances[fits.argmin()])
