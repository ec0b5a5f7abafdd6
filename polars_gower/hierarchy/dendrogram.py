"""A dendrogram: one tree for each group of rows. Node numbering is defined here.

Rows lie group by group and are nodes `0 .. n`. Merges also lie group by group, each group's in
the order that they were made, and merge `t` is node `n + t`.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.runtime.arrays import Array, Floats, Ints, Offsets, owners_of
from polars_gower.runtime.jit import compiled, inline


class Dendrogram(NamedTuple):
    left: Ints
    right: Ints
    heights: Floats
    sizes: Ints  # Of every node, rows included.
    groups: Offsets

    @property
    def row_count(self) -> int:
        return int(self.groups[-1])

    def merge_groups(self) -> Ints:
        return owners_of(merge_offsets(self.groups))

    def merge_ranks(self) -> Ints:
        """Each merge's position within its group."""
        return np.arange(len(self.left)) - merge_offsets(self.groups)[self.merge_groups()]

    def numbered_by_group(self, nodes: Ints) -> Ints:
        """Renumber one node of each merge as SciPy would, were its group the whole table."""
        first_row, first_merge, rows = _group_offsets(self.groups)
        return np.where(nodes < self.row_count, nodes - first_row, nodes - first_merge + rows)

    def with_rows_numbered(self, numbers: Ints) -> "Dendrogram":
        """Each row gets another number within its group."""
        nodes = np.append(numbers, np.arange(self.row_count, len(self.sizes)))
        return self._replace(left=nodes[self.left], right=nodes[self.right])

    def leaf_starts(self) -> Ints:
        """Each node's first position in leaf order. A row's is its own."""
        starts = np.empty(len(self.sizes), np.int64)
        starts[: self.row_count] = np.arange(self.row_count)
        starts[self.row_count :] = self.groups[self.merge_groups()]
        _hand_down_starts(self, starts)
        return starts


def merge_offsets(groups: Offsets) -> Ints:
    return groups - np.arange(len(groups))


def _group_offsets(groups: Offsets) -> tuple[Ints, Ints, Ints]:
    """For each merge: its group's first row, first merge node, and number of rows."""
    offsets = merge_offsets(groups)
    owners = owners_of(offsets)
    return groups[owners], groups[-1] + offsets[owners], np.diff(groups)[owners]


def dendrogram_from_nodes(
    left: Ints, right: Ints, heights: Floats, groups: Offsets
) -> Dendrogram | None:
    """Read nodes that are numbered by group. None unless they make one tree a group."""
    rows = int(groups[-1])
    first_row, first_merge, counts = _group_offsets(groups)
    own = np.arange(len(left)) + rows - first_merge + counts
    if any(((side < 0) | (side >= own)).any() for side in (left, right)):
        return None
    left, right = (
        np.where(side < counts, side + first_row, side - counts + first_merge)
        for side in (left, right)
    )
    if np.bincount(np.concatenate([left, right])).max(initial=0) > 1:
        return None
    dendrogram = Dendrogram(left, right, heights, np.ones(rows + len(left), np.int64), groups)
    _add_up_sizes(dendrogram)
    return dendrogram


def dendrogram_from_merges(merges: Array, order: Ints, groups: Offsets) -> Dendrogram:
    """Merges name a position in `order` on each side. The side that starts first goes left."""
    count, rows = len(merges), len(order)
    sides, sizes = np.empty((2, count), np.int64), np.ones(rows + count, np.int64)
    dendrogram = Dendrogram(sides[0], sides[1], merges["height"].copy(), sizes, groups)
    _name_nodes(merges, dendrogram, np.arange(rows), order.copy())
    return dendrogram


@inline
def root_of(parents: Ints, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@compiled
def _name_nodes(merges: Array, dendrogram: Dendrogram, parents: Ints, nodes: Ints) -> None:
    for at in range(len(merges)):
        a, b = root_of(parents, merges[at]["a"]), root_of(parents, merges[at]["b"])
        a, b, node = min(a, b), max(a, b), len(parents) + at
        dendrogram.left[at], dendrogram.right[at] = nodes[a], nodes[b]
        dendrogram.sizes[node] = dendrogram.sizes[nodes[a]] + dendrogram.sizes[nodes[b]]
        parents[b], nodes[a] = a, node


@compiled
def _add_up_sizes(dendrogram: Dendrogram) -> None:
    sizes, rows = dendrogram.sizes, dendrogram.groups[-1]
    for at in range(len(dendrogram.left)):
        sizes[rows + at] = sizes[dendrogram.left[at]] + sizes[dendrogram.right[at]]


@compiled
def _hand_down_starts(dendrogram: Dendrogram, starts: Ints) -> None:
    for at in range(len(dendrogram.left) - 1, -1, -1):
        start = starts[dendrogram.groups[-1] + at]
        starts[dendrogram.left[at]] = start
        starts[dendrogram.right[at]] = start + dendrogram.sizes[dendrogram.left[at]]
