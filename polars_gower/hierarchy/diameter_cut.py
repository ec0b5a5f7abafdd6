"""Stopping at the largest subtrees whose diameter or radius is within a limit.

A few probe rows rule out the big subtrees cheaply. Within the rest, each row walks up through
its ancestors, which are nested ranges in leaf order, and so meets every other row once.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.centrality import Rule, cost_and_reach_with
from polars_gower.hierarchy.copy_subtrees import holds_only_copies
from polars_gower.hierarchy.cutting import Leaves, with_descendants
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.completeness import standings
from polars_gower.metric.distinct import GroupedTable
from polars_gower.metric.pairwise import all_distances, distances_of
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.table import Table
from polars_gower.metric.tolerance import TOLERANCE, inclusive, precedes
from polars_gower.runtime.arrays import (
    NOT_FOUND,
    Array,
    Flags,
    Floats,
    Ints,
    Offsets,
    Record,
    inverse_of,
)
from polars_gower.runtime.jit import compiled, inline
from polars_gower.runtime.simd import LANES
from polars_gower.runtime.tasks import Runner

# Where a tree sheds a row at a time, probing would cost more than it saves. So a subtree is
# probed only to this depth, and one level deeper for every so many of its rows.
_PROBED_DEPTH, _ROWS_PER_PROBED_LEVEL = 32, 512
_PROBES = LANES
_BYTES_PER_ROW = 500  # As measured, probes included.

# A subtree's diameter, and what is known of its best medoid so far.
_EXTENT = np.dtype(
    [("standing", "i8"), ("cost", "f8"), ("rank", "i8"), ("radius", "f8"), ("diameter", "f8")]
)


class _Subtrees(NamedTuple):
    """Leaves are subtrees of copies. A subtree is known by the leaf at which it splits."""

    starts: Ints
    stops: Ints
    copies: Floats
    ranks: Ints  # By value, to break ties between clustroids.
    standings: Ints


def merges_within(
    table: Table,
    leaves: Leaves,
    limit: float,
    rule: Rule | None,
    prefer_complete: bool,
    runner: Runner,
) -> Flags:
    """The merges within the largest subtrees whose extent is within the limit.

    The extent is the radius about the medoid by a rule or, without one, the diameter.
    """
    work = f"cutting {len(table):,} rows by their extents"
    runner.require(_BYTES_PER_ROW * len(table) + 4 * table.nbytes, work, "cut by k= or height=")
    dendrogram, table, limit = leaves.dendrogram, table.take(leaves.order), float(inclusive(limit))
    first = leaves.starts[dendrogram.row_count :]
    last = first + dendrogram.sizes[dendrogram.row_count :]
    is_uniform = holds_only_copies(table, leaves)[dendrogram.row_count :]
    runs = leaves.clusters(is_uniform)
    standing = standings(table, dendrogram.groups, prefer_complete)[runs[:-1]]
    table, mixed = table.take(runs[:-1]), np.flatnonzero(~is_uniform)

    # From here on, a leaf is a subtree of copies.
    first, last = np.searchsorted(runs, first), np.searchsorted(runs, last)
    split_points = np.searchsorted(runs, leaves.split_points)
    ranks = inverse_of(GroupedTable(table, np.array([0, len(table)])).distinct().order)
    starts, stops = np.full((2, len(runs)), NOT_FOUND)
    subtrees = _Subtrees(starts, stops, np.diff(runs).astype(np.float64), ranks, standing)
    starts[split_points[mixed]], stops[split_points[mixed]] = first[mixed], last[mixed]

    groups = np.searchsorted(runs, dendrogram.groups)
    ranges = Ranges.within(_unrefuted(table, subtrees, groups, limit, rule is None, runner))
    comparison, extents = Comparison.of(table, table, runner.tuning), _unmeasured(len(runs))
    tasks = [(rows, ranges.take(rows)) for rows in comparison.tasks(ranges.sizes)]
    found = runner.map(_measure, (comparison, subtrees, rule or Rule.SUM), tasks, stage="extents")
    for part, (_, span) in zip(found, tasks, strict=True):
        _combine(extents[span.start[0] :], part)

    extents = extents[split_points[mixed]]
    is_within = is_uniform.copy()
    is_within[mixed] = extents["diameter" if rule is None else "radius"] <= limit
    is_within[mixed] &= extents["rank"] != NOT_FOUND  # Otherwise probing has ruled it out.
    return with_descendants(dendrogram, is_within)


def _unmeasured(count: int) -> Array:
    return np.repeat(np.array([(-1, np.inf, NOT_FOUND, np.inf, 0.0)], _EXTENT), count)


def _unrefuted(
    table: Table,
    subtrees: _Subtrees,
    groups: Offsets,
    limit: float,
    is_diameter: bool,
    runner: Runner,
) -> Ints:
    """The offsets of the largest subtrees that probing does not show to be too wide."""
    most_unprobed = runner.tuning.most_rows_unprobed
    offsets, large = [groups], np.flatnonzero(np.diff(groups) > most_unprobed)
    pending = [(groups[at], groups[at + 1], 0) for at in large]
    while pending:
        start, stop, depth = pending.pop()
        size = stop - start
        if size <= most_unprobed or depth > _PROBED_DEPTH + size // _ROWS_PER_PROBED_LEVEL:
            continue
        probes = np.linspace(start, stop - 1, _PROBES).astype(np.int64)
        rows, probed = table.take(slice(start, stop)), table.take(probes).compacted()
        comparison = Comparison.of(rows, probed, runner.tuning)
        distances = all_distances(comparison, Ranges.everything(size, _PROBES), runner)
        distances = distances.reshape(size, _PROBES)
        distances[probes - start, np.arange(_PROBES)] = 0  # A row of nulls may have a filled one.
        reach = distances.max(axis=1)
        if (reach.max() if is_diameter else reach.min()) > limit:
            inner = slice(start + 1, stop)
            split_point = start + 1 + np.argmax(subtrees.stops[inner] - subtrees.starts[inner])
            offsets.append(np.array([split_point]))
            pending += [(start, split_point, depth + 1), (split_point, stop, depth + 1)]
    return np.sort(np.concatenate(offsets))


def _measure(
    comparison: Comparison, subtrees: _Subtrees, rule: Rule, task: tuple[slice, Ranges]
) -> Array:
    rows, ranges = task
    extents = _unmeasured(ranges.stop[-1] - ranges.start[0])
    _climb(distances_of(comparison, task), rows.start, ranges, subtrees, rule, extents)
    return extents


@compiled
def _climb(
    distances: Floats, first_row: int, ranges: Ranges, subtrees: _Subtrees, rule: Rule, out: Array
) -> None:
    """Take each row up through its ancestors, and note it as a possible medoid of each.

    `start .. stop` is always a subtree, and `cost` and `reach` are the row's within it. The parent
    splits at one of those two ends, and adds the rows `low .. high`.
    """
    offset = 0
    for at in range(len(ranges.start)):
        start, stop, rank = first_row + at, first_row + at + 1, subtrees.ranks[first_row + at]
        origin, cost, reach = offset - ranges.start[at], 0.0, 0.0
        standing = subtrees.standings[start]
        while start > ranges.start[at] or stop < ranges.stop[at]:
            if subtrees.stops[start] == stop:
                split_point, low, high = start, subtrees.starts[start], start
            else:
                split_point, low, high = stop, stop, subtrees.stops[stop]
            met = distances[origin + low : origin + high]
            cost, reach = cost_and_reach_with(rule, cost, reach, met, subtrees.copies[low:high])
            start, stop = subtrees.starts[split_point], subtrees.stops[split_point]
            _note(out[split_point - ranges.start[0]], standing, cost, rank, reach, reach)
        offset += ranges.stop[at] - ranges.start[at]


@compiled
def _combine(extents: Array, parts: Array) -> None:
    for at, part in enumerate(parts):
        _note(
            extents[at],
            part["standing"],
            part["cost"],
            part["rank"],
            part["radius"],
            part["diameter"],
        )


@inline
def _note(
    extent: Record, standing: int, cost: float, rank: int, radius: float, diameter: float
) -> None:
    extent["diameter"] = max(extent["diameter"], diameter)
    is_more_central = precedes(cost, rank, extent["cost"], extent["rank"], TOLERANCE)
    if standing > extent["standing"] or (standing == extent["standing"] and is_more_central):
        extent["standing"], extent["cost"] = standing, cost
        extent["rank"], extent["radius"] = rank, radius
