"""The sum or the greatest of the distances between clusters, from every pair of their rows."""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.layout import aligned_zeros
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.tiles import Tile
from polars_gower.runtime.arrays import Array, Floats, Ints
from polars_gower.runtime.jit import inline, unsigned
from polars_gower.runtime.simd import LANES, Lanes, as_floats, greater, load, multiply_add, store


class Members(NamedTuple):
    """For each row, its cluster and how much it counts there. A cluster's rows lie together."""

    clusters: Ints
    weights: Floats

    def take(self, rows: Ints | slice) -> "Members":
        return Members(self.clusters[rows], self.weights[rows])

    def rows_of(self, clusters: slice) -> slice:
        return slice(*np.searchsorted(self.clusters, [clusters.start, clusters.stop]).tolist())


def reduce_by_cluster(
    comparison: Comparison,
    rows: Ints | slice,
    sources: Members,
    targets: Members,
    wanted: slice,
    takes_greatest: bool,
    out: Floats,
) -> None:
    """Reduce into `out[source, target - wanted.start]`. `sources` describes the given rows."""
    span, strip_rows = targets.rows_of(wanted), comparison.strip * LANES
    if span.stop == span.start:
        return
    reduction = _ByCluster(
        sources=sources,
        targets=targets,
        first_target=wanted.start,
        takes_greatest=takes_greatest,
        out=out,
        per_target=aligned_zeros((strip_rows,)),
        continues=np.empty(strip_rows),
        cluster_ends=np.empty(strip_rows, np.uint32),
        cluster_count=np.zeros(1, np.int64),
        origin=np.zeros(1, np.int64),
    )
    comparison.reduce(rows, Ranges.spanning(len(sources.clusters), span), reduction)


@inline
def accumulated(so_far: Lanes, distances: Lanes, weight: float, takes_greatest: bool) -> Lanes:
    return greater(distances, so_far) if takes_greatest else multiply_add(distances, weight, so_far)


class _ByCluster(NamedTuple):
    """Reduces first over a source cluster's rows, lane by lane, and then along the strip.

    All rows of a tile have the same range, so they agree on where each strip lies.
    """

    sources: Members
    targets: Members
    first_target: int
    takes_greatest: bool
    out: Floats
    per_target: Floats  # For each row of the strip, its reduction over the source's rows so far.
    continues: Floats  # 1 where a row of the strip is in the same cluster as the one before.
    cluster_ends: Array  # The last row of each cluster in the strip.
    cluster_count: Ints
    origin: Ints  # The first target of the strip's first block.

    def rows_per_pass(self, tile: Tile) -> int:
        return len(tile.queries)

    def begin_strip(self, tile: Tile, strip: int) -> None:
        self.origin[0], low, high = _strip_rows(tile, strip)
        clusters, count = self.targets.clusters[low:high], 0
        for at in range(len(clusters)):
            self.continues[at] = at > 0 and clusters[at] == clusters[at - 1]
            count += not self.continues[at]
            self.cluster_ends[count - 1] = at
        self.cluster_count[0] = count

    def add_block(self, tile: Tile, row: int, block: int, distances: Lanes) -> None:
        at = block * LANES - self.origin[0]
        so_far, weight = load(self.per_target, at), self.sources.weights[tile.queries[row]]
        store(self.per_target, at, accumulated(so_far, distances, weight, self.takes_greatest))

    def end_row(self, tile: Tile, row: int, strip: int) -> None:
        source = self.sources.clusters[tile.queries[row]]
        if row + 1 < len(tile.queries) and self.sources.clusters[tile.queries[row + 1]] == source:
            return
        origin, low, high = _strip_rows(tile, strip)
        clusters, weights = self.targets.clusters[low:high], self.targets.weights[low:high]

        # A running reduction without branches: clusters of uneven size defeat their prediction.
        running, values = 0.0, self.per_target[low - origin :]
        for at in range(len(clusters)):
            kept = running * self.continues[at]
            if self.takes_greatest:
                running = max(kept, values[at])
            else:
                running = kept + values[at] * weights[at]
            values[at] = running

        results = self.out[source]
        for end in self.cluster_ends[: self.cluster_count[0]]:
            target = unsigned(clusters[end] - self.first_target)
            so_far = results[target]
            results[target] = (
                max(so_far, values[end]) if self.takes_greatest else so_far + values[end]
            )
        for at in range(0, high - origin, LANES):
            store(self.per_target, at, as_floats(0.0))


@inline
def _strip_rows(tile: Tile, strip: int) -> tuple[int, int, int]:
    """The first target of the strip's first block, and the range of those that are wanted."""
    origin = (tile.start[0] // LANES + strip * tile.strip) * LANES
    return origin, max(tile.start[0], origin), min(tile.stop[0], origin + tile.strip * LANES)
