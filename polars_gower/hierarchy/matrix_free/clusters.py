"""Clusters in the making, which know their rows and so can be measured from the table."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.lance_williams import all_from_rows, from_rows
from polars_gower.hierarchy.member_lists import MemberLists, join_members, members_of
from polars_gower.hierarchy.methods import MERGE, Method
from polars_gower.metric.cluster_reductions import Members, accumulated
from polars_gower.metric.cluster_sums import reduce_cluster_pairs
from polars_gower.metric.formula import Formula
from polars_gower.metric.kernel import distance_block
from polars_gower.metric.layout import Blocks, Rows, empty_blocks, place
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Array, Floats, Ints, Offsets, offsets_of, owners_of
from polars_gower.runtime.jit import compiled, inline, signed
from polars_gower.runtime.simd import LANES, as_floats, first_lanes, largest, load, total, where
from polars_gower.runtime.tasks import Runner


class Clusters(NamedTuple):
    """A cluster is named by its first row."""

    method: Method
    sizes: Floats  # Counting every copy of a row.
    inner: Floats  # The sum of the heights of the merges within each cluster.
    weights: Floats  # How much each row counts in the sums of its cluster.
    members: MemberLists  # A cluster that was merged away has length 0.
    merges: Array
    merge_count: Ints  # One number, in an array so that compiled code can change it.

    @staticmethod
    def of(method: Method, copies: Floats) -> "Clusters":
        count = len(copies)
        return Clusters(
            method=method,
            sizes=copies.copy(),
            inner=np.zeros(count),
            weights=np.ones(count) if method == Method.WEIGHTED else copies.copy(),
            members=MemberLists.of(count),
            merges=np.empty(count - 1, MERGE),
            merge_count=np.zeros(1, np.int64),
        )

    def live(self) -> Ints:
        return np.flatnonzero(self.members.lengths)

    def rows_of(self, clusters: Ints) -> tuple[Ints, Members]:
        """The rows of these clusters, one cluster after the other."""
        offsets = offsets_of(self.members.lengths[clusters])
        rows = np.empty(offsets[-1], np.int64)
        _list_rows(self.members, clusters, offsets, rows)
        return rows, Members(owners_of(offsets), self.weights[rows])

    def distances(self, table: Table, runner: Runner) -> Iterator[tuple[slice, Floats]]:
        """Batches of live clusters, each with its distances to itself and all later ones."""
        live = self.live()
        rows, members = self.rows_of(live)
        sizes, inner = self.sizes[live], self.inner[live]
        stage, takes_greatest = f"measuring {len(live):,} clusters", self.method == Method.COMPLETE
        for batch, values in reduce_cluster_pairs(
            table.take(rows), members, takes_greatest, runner, stage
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
    merge = clusters.merges[clusters.merge_count[0]]
    merge["a"], merge["b"], merge["height"] = a, b, height
    clusters.merge_count[0] += 1
    clusters.sizes[a] += clusters.sizes[b]
    clusters.inner[a] += clusters.inner[b] + height
    join_members(clusters.members, a, b, a)
    clusters.members.lengths[b] = 0
    if clusters.method == Method.WEIGHTED:
        row = a
        for _ in range(clusters.members.lengths[a]):
            clusters.weights[row] /= 2
            row = clusters.members.following[row]


@compiled
def unite_all(clusters: Clusters, merges: Array, names: Ints) -> None:
    """Apply merges that were made among the clusters `names`."""
    for merge in merges:
        unite(clusters, names[merge["a"]], names[merge["b"]], merge["height"])


@inline
def measure(
    clusters: Clusters, formula: Formula, rows: Rows, a: int, b: int, scratch: RowScratch
) -> float:
    """The distance between two clusters, from all their pairs of rows."""
    following, lengths = clusters.members
    if (lengths[a], a) > (lengths[b], b):  # The larger is packed, so that its blocks are fuller.
        a, b = b, a
    takes_greatest, reduced, block = clusters.method == Method.COMPLETE, 0.0, signed(0)
    coverage, packed = formula.least_shared_weight, b
    for start in range(0, lengths[b], LANES):
        count = min(LANES, lengths[b] - start)
        for lane in range(count):
            place(rows, packed, scratch.block, block, lane)
            scratch.weights[lane], packed = clusters.weights[packed], following[packed]
        lanes, row = as_floats(0.0), a
        for _ in range(lengths[a]):
            distances = distance_block(formula, rows, row, scratch.block, block, coverage)
            lanes = accumulated(lanes, distances, clusters.weights[row], takes_greatest)
            row = following[row]
        if takes_greatest:
            reduced = max(reduced, largest(where(first_lanes(count), lanes, 0.0)))
        else:
            reduced += total(where(first_lanes(count), lanes * load(scratch.weights, 0), 0.0))
    sizes, inner = clusters.sizes, clusters.inner
    return from_rows(clusters.method, reduced, sizes[a], sizes[b], inner[a], inner[b])
