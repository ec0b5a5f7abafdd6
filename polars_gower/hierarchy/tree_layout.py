"""Where the top of a dendrogram lies when it is drawn."""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.cutting import Leaves, merges_for_count
from polars_gower.hierarchy.dendrogram import Dendrogram
from polars_gower.runtime.arrays import Floats, Ints


class Branches(NamedTuple):
    """The tips in leaf order, and then the merges above them. The root is its own parent."""

    nodes: Ints
    rows: Ints
    cluster_counts: Ints
    first_labels: Ints
    places: Floats  # Along the axis of the tips, which lie at 0, 1, 2 and so on.
    heights: Floats
    parents: Ints


def top_branches(leaves: Leaves, labels: Ints, tips: int) -> Branches:
    """The last merges of one tree, down to so many tips. The labels are in leaf order."""
    tree = leaves.dendrogram
    merges = np.arange(tree.row_count - tips, tree.row_count - 1)
    left, right, merged = tree.left[merges], tree.right[merges], tree.row_count + merges
    root = len(tree.sizes) - 1
    ends = np.setdiff1d([*left, *right, root], merged)
    nodes = np.concatenate([ends[np.argsort(leaves.starts[ends])], merged])

    branch_of = {node: branch for branch, node in enumerate(nodes)}
    places, parents = np.arange(len(nodes), dtype=np.float64), np.arange(len(nodes))
    for branch, (a, b) in enumerate(zip(left, right, strict=True), tips):
        sides = [branch_of[a], branch_of[b]]
        places[branch], parents[sides] = places[sides].mean(), branch

    first, sizes = leaves.starts[nodes], tree.sizes[nodes]
    changes_before = np.cumsum(np.diff(labels, prepend=labels[0]) != 0)
    cluster_counts = 1 + changes_before[first + sizes - 1] - changes_before[first]
    heights = np.concatenate([np.zeros(tips), tree.heights[merges]])
    return Branches(nodes, sizes, cluster_counts, labels[first], places, heights, parents)


def cut_height(tree: Dendrogram, k: int) -> float | None:
    """A height that parts k clusters, for k above 1. None if heights tie or fall there."""
    is_made = merges_for_count(tree, k)
    below, above = tree.heights[is_made].max(initial=0), tree.heights[~is_made].min()
    return float(below + above) / 2 if below < above else None
