"""Cutting a dendrogram into clusters. Each cluster is a run of rows in leaf order."""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.dendrogram import Dendrogram, merge_offsets
from polars_gower.metric.tolerance import inclusive
from polars_gower.runtime.arrays import (
    Flags,
    Floats,
    Ints,
    Offsets,
    inverse_of,
    offsets_of,
    owners_of,
)
from polars_gower.runtime.jit import compiled


class Leaves(NamedTuple):
    """A dendrogram laid out in leaf order."""

    dendrogram: Dendrogram
    starts: Ints  # Each node's first position.
    order: Ints  # The row at each position.

    @staticmethod
    def of(dendrogram: Dendrogram) -> "Leaves":
        starts = dendrogram.leaf_starts()
        return Leaves(dendrogram, starts, inverse_of(starts[: dendrogram.row_count]))

    @property
    def split_points(self) -> Ints:
        """For each merge, the position where its right side starts."""
        return self.starts[self.dendrogram.right]

    def clusters(self, is_made: Flags) -> Offsets:
        """The offsets of the clusters, if only these merges are made."""
        edges = np.ones(self.dendrogram.row_count + 1, np.bool_)
        edges[self.split_points[is_made]] = False
        return np.flatnonzero(edges)


def merges_for_count(dendrogram: Dendrogram, k: int) -> Flags:
    """The merges that leave k clusters in each group."""
    rows = np.diff(dendrogram.groups)[dendrogram.merge_groups()]
    return dendrogram.merge_ranks() < rows - min(k, dendrogram.row_count)


def merges_for_large_clusters(dendrogram: Dendrogram, k: int, min_size: int) -> Flags:
    """The most merges that leave k clusters of that size in each group, or as many as any do."""
    groups, is_large = dendrogram.groups, (dendrogram.sizes >= min_size).astype(np.int64)
    gains = is_large[dendrogram.row_count :] - is_large[dendrogram.left]
    gains -= is_large[dendrogram.right]

    # A group has as many cuts as rows: one before its first merge, and one after each.
    owners = owners_of(groups)
    gained, cuts = offsets_of(gains), np.arange(dendrogram.row_count)
    counts = gained[cuts - owners] - gained[merge_offsets(groups)[owners]]
    counts += np.add.reduceat(is_large[: dendrogram.row_count], groups[:-1])[owners]
    wanted = np.minimum(min(k, dendrogram.row_count), np.maximum.reduceat(counts, groups[:-1]))
    highest = np.maximum.reduceat(np.where(counts >= wanted[owners], cuts, 0), groups[:-1])
    return dendrogram.merge_ranks() < (highest - groups[:-1])[dendrogram.merge_groups()]


def merges_below(dendrogram: Dendrogram, height: float) -> Flags:
    """The merges whose whole subtree lies within a height."""
    highest = np.concatenate([np.zeros(dendrogram.row_count), dendrogram.heights])
    _hand_up_heights(dendrogram, highest)
    return highest[dendrogram.row_count :] <= inclusive(height)


def with_descendants(dendrogram: Dendrogram, is_made: Flags) -> Flags:
    nodes = np.concatenate([np.ones(dendrogram.row_count, np.bool_), is_made])
    _hand_down_flags(dendrogram, nodes)
    return nodes[dendrogram.row_count :]


@compiled
def _hand_up_heights(dendrogram: Dendrogram, highest: Floats) -> None:
    for at in range(len(dendrogram.left)):
        node = dendrogram.groups[-1] + at
        highest[node] = max(
            highest[node], highest[dendrogram.left[at]], highest[dendrogram.right[at]]
        )


@compiled
def _hand_down_flags(dendrogram: Dendrogram, nodes: Flags) -> None:
    for at in range(len(dendrogram.left) - 1, -1, -1):
        if nodes[dendrogram.groups[-1] + at]:
            nodes[dendrogram.left[at]] = nodes[dendrogram.right[at]] = True
