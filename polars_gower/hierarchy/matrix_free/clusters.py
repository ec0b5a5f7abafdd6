"""Clusters in the making, which know their rows and so can be measured from the table."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.lance_williams import all_from_rows, from_rows
from polars_gower.hierarchy.member_lists import MemberLists, join_members, members_of
from polars_gower.hierarchy.methods import MERGE, Method
from polars_gower.metric.formula import Formula
from polars_gower.metric.kernel import distance_block
from polars_gower.metric.layout import Blocks, Rows, empty_blocks, place
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Array, Floats, Ints, Offsets, offsets_of, owners_of
from polars_gower.runtime.jit import compiled, inline, signed
from polars_gower.runtime.simd import LANES, as_floats, first_lanes, largest, load, total, where
from polars_gower.runtime.tasks import Runner
from polars_gower.sums import Members, accumulated, reduce_cluster_pairs

_PAIRS_PER_PACKED_ROW = 16  # What packing a row into a block costs.
_MOST_PAIRS_PER_ROW = 64  # Of the table, in one measuring.


class Clusters(NamedTuple):
    """Clusters are numbered from 0. One that is merged away keeps its number until `compacted`."""

    method: int  # A `Method`. With an enum inside, Numba would type the tuple anew on each call.
    firsts: Ints  # The row that names each cluster in `members` and in the merges.
    sizes: Floats  # Counting every copy of a row; 0 once the cluster is merged away.
    inner: Floats  # The sum of the heights of the merges within each cluster.
    weights: Floats  # How much each row counts in the sums of its cluster.
    members: MemberLists
    merges: Array
    merge_count: Ints  # One number, in an array so that compiled code can change it.

    @staticmethod
    def of(method: Method, copies: Floats) -> "Clusters":
        count = len(copies)
        return Clusters(
            method=int(method),
            firsts=np.arange(count),
            sizes=copies.copy(),
            inner=np.zeros(count),
            weights=np.ones(count) if method == Method.WEIGHTED else copies,
            members=MemberLists.of(count),
            merges=np.empty(count - 1, MERGE),
            merge_count=np.zeros(1, np.int64),
        )

    @property
    def number(self) -> int:
        return len(self.firsts)

    @property
    def lengths(self) -> Ints:
        """How many distinct rows each cluster has."""
        return self.members.lengths[self.firsts]

    def compacted(self) -> "Clusters":
        """The clusters that are left, numbered anew. Rows and merges stay shared."""
        live = np.flatnonzero(self.sizes)
        return self._replace(
            firsts=self.firsts[live], sizes=self.sizes[live], inner=self.inner[live]
        )

    def rows_of(self, clusters: Ints | slice) -> tuple[Ints, Members]:
        """The rows of these clusters, one cluster after the other."""
        firsts = self.firsts[clusters]
        offsets = offsets_of(self.members.lengths[firsts])
        rows = np.empty(offsets[-1], np.int64)
        _list_rows(self.members, firsts, offsets, rows)
        return rows, Members(owners_of(offsets), self.weights[rows])

    def distances(self, table: Table, runner: Runner) -> Iterator[tuple[slice, Floats]]:
        """Batches of compacted clusters, each with its distances to itself and all later ones."""
        rows, members = self.rows_of(slice(None))
        sizes, inner = self.sizes, self.inner
        stage = f"measuring {self.number:,} clusters"
        for batch, values in reduce_cluster_pairs(
            table.take(rows), members, self.method == Method.COMPLETE, runner, stage
        ):
            later = slice(batch.start, None)
            all_from_rows(
                self.method, values, sizes[batch], inner[batch], sizes[later], inner[later]
            )
            yield batch, values


class RowScratch(NamedTuple):
    """Room for `measure` to pack one block of a cluster's rows."""

    block: Blocks
    weights: Floats

    @staticmethod
    def of(rows: Rows) -> "RowScratch":
        return RowScratch(empty_blocks(rows, 1), np.zeros(LANES))


@compiled
def _list_rows(members: MemberLists, wanted: Ints, offsets: Offsets, out: Ints) -> None:
    for at in range(len(wanted)):
        members_of(members, wanted[at], out[offsets[at] :])


@inline
def unite(clusters: Clusters, a: int, b: int, height: float) -> None:
    """Merge cluster b into a."""
    ours, theirs = clusters.firsts[a], clusters.firsts[b]
    merge = clusters.merges[clusters.merge_count[0]]
    merge["a"], merge["b"], merge["height"] = ours, theirs, height
    clusters.merge_count[0] += 1
    clusters.sizes[a], clusters.sizes[b] = clusters.sizes[a] + clusters.sizes[b], 0
    clusters.inner[a] += clusters.inner[b] + height
    join_members(clusters.members, ours, theirs, ours)
    if clusters.method == Method.WEIGHTED:
        for _ in range(clusters.members.lengths[ours]):
            clusters.weights[ours] /= 2
            ours = clusters.members.following[ours]


@compiled
def unite_all(clusters: Clusters, merges: Array) -> None:
    for merge in merges:
        unite(clusters, merge["a"], merge["b"], merge["height"])


@inline
def length_of(clusters: Clusters, cluster: int) -> int:
    return int(clusters.members.lengths[clusters.firsts[cluster]])


@inline
def cost_of_measuring(clusters: Clusters, a: int, b: int) -> int:
    """In pairs of rows."""
    ours, theirs = length_of(clusters, a), length_of(clusters, b)
    blocks = (max(ours, theirs) + LANES - 1) // LANES
    return min(ours, theirs) * blocks * LANES + _PAIRS_PER_PACKED_ROW * max(ours, theirs)


@inline
def is_worth_measuring(clusters: Clusters, a: int, b: int) -> bool:
    """Two huge clusters had better wait for a pass, which need not visit their pairs of rows."""
    return cost_of_measuring(clusters, a, b) <= _MOST_PAIRS_PER_ROW * len(clusters.weights)


@inline
def measure(
    clusters: Clusters, formula: Formula, rows: Rows, a: int, b: int, scratch: RowScratch
) -> float:
    """The distance between two clusters, from all their pairs of rows."""
    # The larger is packed, so that its blocks are fuller.
    if (length_of(clusters, a), a) > (length_of(clusters, b), b):
        a, b = b, a
    following = clusters.members.following
    takes_greatest, reduced, block = clusters.method == Method.COMPLETE, 0.0, signed(0)
    coverage, packed = formula.least_shared_weight, clusters.firsts[b]
    for start in range(0, length_of(clusters, b), LANES):
        count = min(LANES, length_of(clusters, b) - start)
        for lane in range(count):
            place(rows, packed, scratch.block, block, lane)
            scratch.weights[lane], packed = clusters.weights[packed], following[packed]
        lanes, row = as_floats(0.0), clusters.firsts[a]
        for _ in range(length_of(clusters, a)):
            distances = distance_block(formula, rows, row, scratch.block, block, coverage)
            lanes = accumulated(lanes, distances, clusters.weights[row], takes_greatest)
            row = following[row]
        if takes_greatest:
            reduced = max(reduced, largest(where(first_lanes(count), lanes, 0.0)))
        else:
            reduced += total(where(first_lanes(count), lanes * load(scratch.weights, 0), 0.0))
    sizes, inner = clusters.sizes, clusters.inner
    return from_rows(clusters.method, reduced, sizes[a], sizes[b], inner[a], inner[b])
