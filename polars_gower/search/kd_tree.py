"""A wide k-d tree. Each node is a block, so that one call of the kernel bounds all its children.

Rows and nodes share one numbering, as *entries*. Rows come first, in tree order. Node `b` is
entry `row_count + b`; the leaves are the first nodes, and the root is the last.
"""

import threading
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from polars_gower.metric.layout import Blocks, Rows, pack
from polars_gower.metric.table import Table
from polars_gower.metric.terms import MISSING
from polars_gower.runtime.arrays import Array, Ints, Offsets, offsets_of
from polars_gower.runtime.jit import compiled
from polars_gower.search.kd_splits import MOST_CHILDREN, Splits
from polars_gower.search.queries import MIXED_TAGS, Traits

_FEWEST_CHILDREN = MOST_CHILDREN // 3  # Emptier nodes waste more lanes than tighter boxes save.


class Tree(NamedTuple):
    row_count: int
    leaves: Blocks
    low: Blocks  # For each inner node, the corners of its children's boxes.
    high: Blocks
    children: Offsets  # The entries that each node holds.
    levels: Offsets  # The nodes of each level, from the leaves up.
    # For each entry, the least and the greatest table position under it. The first is padded, so
    # that any leaf's can be loaded as lanes.
    first_row: Ints
    last_row: Ints

    @property
    def order(self) -> Ints:
        """The table's rows in tree order."""
        return self.first_row[: self.row_count]


class LazyTree:
    """Splits that become a tree where they are used, since a tree costs more to send."""

    def __init__(self, splits: Splits | None = None) -> None:
        self._splits, self._lock = splits, threading.Lock()
        self._tree: Tree | None = None

    @property
    def is_built(self) -> bool:
        return self._tree is not None

    def over(self, table: Table, split: Callable[[], Splits] | None = None) -> Tree:
        """`split` is for a tree that was made without its splits."""
        with self._lock:
            if self._tree is None:
                self._splits = self._splits or (split and split())
                assert self._splits is not None
                self._tree = _build(table, self._splits)
            return self._tree

    def __reduce__(self) -> tuple[type, tuple[Splits | None]]:
        return LazyTree, (self._splits,)


def entry_traits(tree: Tree, of_rows: Traits) -> Traits:
    """A node has the tag that all its rows share, or `MIXED_TAGS`, and the extent of them all."""

    def over_nodes(operation: np.ufunc, values: Array) -> Array:
        return _over_nodes(tree.children, tree.levels, operation, values)

    tags, extents = of_rows.tags[tree.order], of_rows.extents[tree.order]
    least_tags, greatest_tags = over_nodes(np.minimum, tags), over_nodes(np.maximum, tags)
    node_tags = np.where(least_tags == greatest_tags, least_tags, MIXED_TAGS)
    ends = [over_nodes(np.minimum, extents[:, :, 0]), over_nodes(np.maximum, extents[:, :, 1])]
    return Traits(np.append(tags, node_tags), np.concatenate([extents, np.stack(ends, axis=2)]))


def _build(table: Table, splits: Splits) -> Tree:
    groupings: list[Offsets] = []
    depths = splits.depths
    while len(groupings) < 2 or len(depths) > 2:  # The root is never a leaf.
        offsets = np.zeros(len(depths), np.int64)
        groupings.append(offsets[: _group_into_nodes(depths, offsets)])
        depths = depths[groupings[-1]]
    children = offsets_of(np.concatenate([np.diff(offsets) for offsets in groupings]))
    levels = offsets_of(np.array([len(offsets) - 1 for offsets in groupings]))

    def least(values: Array) -> Array:
        return _over_nodes(children, levels, np.minimum, values)

    def greatest(values: Array) -> Array:
        return _over_nodes(children, levels, np.maximum, values)

    # A null makes a number's corners NaN, which the kernel reads as no bound. A box of codes with
    # a null is widened to hold every code, to the same effect.
    is_in_order = (splits.order[1:] > splits.order[:-1]).all()
    rows = table.rows if is_in_order else table.rows.take(splits.order)
    low_codes, high_codes = least(rows.codes), greatest(rows.codes)
    high_codes[(low_codes == MISSING) & (high_codes != MISSING)] = np.iinfo(np.int32).max
    complete = (high_codes != MISSING).all(axis=1)
    of_inner_nodes = children[levels[1] :] - len(table)
    return Tree(
        row_count=len(table),
        leaves=pack(rows, children[: levels[1] + 1]),
        low=pack(Rows(least(rows.numbers), low_codes, complete), of_inner_nodes),
        high=pack(Rows(greatest(rows.numbers), high_codes, complete), of_inner_nodes),
        children=children,
        levels=levels,
        first_row=np.pad(np.concatenate([splits.order, least(splits.order)]), (0, MOST_CHILDREN)),
        last_row=np.concatenate([splits.order, greatest(splits.order)]),
    )


def _over_nodes(children: Offsets, levels: Offsets, operation: np.ufunc, values: Array) -> Array:
    """Reduce the rows' values to one for each node, level by level."""
    reduced = []
    for start, stop in pairwise(levels):
        values = operation.reduceat(values, children[start:stop] - children[start], axis=0)
        reduced.append(values)
    return np.concatenate(reduced)


@compiled
def _group_into_nodes(depths: Ints, offsets: Offsets) -> int:
    """Gather neighbours into nodes, parting them at the splits that are nearest the root.

    Returns how many offsets it wrote.
    """
    count, start, end = 1, 0, len(depths) - 1
    while start < end:
        cut = min(start + MOST_CHILDREN, end)
        for at in range(cut - 1, start + _FEWEST_CHILDREN, -1):
            if depths[at] < depths[cut]:
                cut = at
        offsets[count] = start = cut
        count += 1
    return count
