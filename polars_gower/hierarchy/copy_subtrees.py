"""Subtrees that hold nothing but copies of one row, and what their merges say of the distance."""

import numpy as np

from polars_gower.hierarchy.cutting import Leaves
from polars_gower.hierarchy.dendrogram import Dendrogram
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.coverage import lacks_coverage
from polars_gower.metric.distinct import differs
from polars_gower.metric.explicit_pairs import pair_distances
from polars_gower.metric.pairwise import all_distances
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.resolution import coarsest_step
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Flags, Floats, Ints, evenly_spaced, offsets_of
from polars_gower.runtime.tasks import Runner

_ROUNDING = 1e-6  # Heights may have been stored as Float32, or with six decimals.
_PROBED_MERGES = 16  # Each is measured against the whole table.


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
    HDBSCAN can they merge higher, at a core distance.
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
    fits = np.zeros(len(merges), np.bool_)
    for factor in (1, ward, np.sqrt(ward)):
        fits |= np.isclose(heights, factor * distances, _ROUNDING, _ROUNDING)
    if is_hdbscan:
        higher = np.flatnonzero(~fits & (heights > distances))
        fits[higher] = True
        higher = higher[heights[higher] > coarsest_step(table) + _ROUNDING]
        probed = higher[evenly_spaced(len(higher), min(len(higher), _PROBED_MERGES))]
        rows = leaves.starts[np.column_stack([left[probed], right[probed]])]
        fits[probed] = _may_be_cores(table, rows, heights[probed], runner)
    return None if fits.all() else (heights[fits.argmin()], distances[fits.argmin()])


def _may_be_cores(table: Table, pairs: Ints, heights: Floats, runner: Runner) -> list[bool]:
    """Whether each height is the distance from one of its pair of rows to some row."""
    comparison = Comparison.of(table.take(pairs.ravel()).compacted(), table, runner.tuning)
    ranges, found = Ranges.everything(2, len(table)), []
    for at, height in enumerate(heights):
        distances = all_distances(comparison, ranges, runner, np.array([2 * at, 2 * at + 1]))
        found.append(bool((abs(distances - height) <= _ROUNDING * (1 + height)).any()))
    return found
