"""Stopping at the largest subtrees whose diameter or radius is within a bound.

A few probe rows rule out the big subtrees cheaply. Within the rest, each row walks up through
its ancestors, which are nested ranges in leaf order, and so meets every other row once.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.centres import extended
from polars_gower.hierarchy.copies import holds_only_copies
from polars_gower.hierarchy.cutting import Leaves, with_descendants
from polars_gower.metric.comparison import Comparison, Ranges
from polars_gower.metric.completeness import WEIGHT_STEPS, completeness
from polars_gower.metric.distinct import distinct_rows
from polars_gower.metric.kernel import TOLERANCE, inclusive
from polars_gower.metric.lanes import LANES
from polars_gower.metric.pairwise import all_distances, distances_of
from polars_gower.metric.shortlists import precedes
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Array, Flags, Floats, Ints, Record, inverse_of
from polars_gower.runtime.jit import inline, kernel
from polars_gower.runtime.tasks import Runner

MOST_ROWS_UNPROBED = 1024
_BYTES_A_ROW = 500  # As measured, probes included.

_EXTENT = np.dtype([("score", "f8"), ("rank", "i8"), ("radius", "f8"), ("diameter", "f8")])


class _Subtrees(NamedTuple):
    """Leaves are subtrees of identical rows. A subtree is known by its seam among the leaves."""

    starts: Ints
    stops: Ints
    copies: Floats
    rows_before: Ints  # The copies of all earlier leaves.
    ranks: Ints  # By value, to break ties between clustroids.
    completeness: Ints


def merges_within(
    table: Table,
    leaves: Leaves,
    bound: float,
    rule: int | None,
    prefer_complete: bool,
    runner: Runner,
) -> Flags:
    """Bounds the radius about the clustroid by a rule, or without one the diameter."""
    work = f"cutting {len(table):,} rows by their extents"
    runner.require(_BYTES_A_ROW * len(table) + 4 * table.nbytes, work, "cut by k= or height=")
    forest, table, limit = leaves.forest, table.take(leaves.order), float(inclusive(bound))
    first = leaves.starts[forest.rows :]
    last = first + forest.sizes[forest.rows :]
    is_uniform = holds_only_copies(table, leaves)[forest.rows :]
    runs = leaves.clusters(is_uniform)
    table, mixed = table.take(runs[:-1]), np.flatnonzero(~is_uniform)

    first, seams, last = (np.searchsorted(runs, ends) for ends in (first, leaves.seams, last))
    ranks = inverse_of(distinct_rows(table, np.array([0, len(table)])).order)
    starts, stops = np.full((2, len(runs)), -1)
    is_choosy = prefer_complete and rule is not None
    complete = completeness(table) if is_choosy else np.full(len(table), WEIGHT_STEPS)
    subtrees = _Subtrees(starts, stops, np.diff(runs).astype(np.float64), runs, ranks, complete)
    starts[seams[mixed]], stops[seams[mixed]] = first[mixed], last[mixed]

    groups = np.searchsorted(runs, forest.groups)
    ranges = Ranges.within(_unrefuted(table, subtrees, groups, limit, rule is None, runner))
    comparison, extents = Comparison.of(table), _unmeasured(len(runs))
    tasks = [(rows, ranges.take(rows)) for rows in comparison.tasks(ranges.sizes)]
    found = runner.map(_measure, (comparison, subtrees, rule or 0), tasks, stage="extents")
    for part, (_, span) in zip(found, tasks, strict=True):
        _combine(extents[span.start[0] :], part)

    extents = extents[seams[mixed]]
    is_within = is_uniform.copy()
    is_within[mixed] = extents["diameter" if rule is None else "radius"] <= limit
    is_within[mixed] &= extents["rank"] >= 0
    return with_descendants(forest, is_within)


def _unmeasured(count: int) -> Array:
    return np.repeat(np.array([(np.inf, -1, np.inf, 0.0)], _EXTENT), count)


def _unrefuted(
    table: Table, subtrees: _Subtrees, groups: Ints, limit: float, is_diameter: bool, runner: Runner
) -> Ints:
    """The bounds of the largest subtrees that probing does not show to be too wide."""
    bounds, large = [groups], np.flatnonzero(np.diff(groups) > MOST_ROWS_UNPROBED)
    # Where a tree sheds a row at a time, probing would cost more than it saves.
    pending = [(groups[at], groups[at + 1], 0) for at in large]
    while pending:
        start, stop, depth = pending.pop()
        size = stop - start
        if size <= MOST_ROWS_UNPROBED or depth > 32 + size // (16 * LANES):
            continue
        probes = np.linspace(start, stop - 1, LANES).astype(np.int64)
        comparison = Comparison.of(table.take(slice(start, stop)), table.take(probes).compacted())
        distances = all_distances(comparison, Ranges.everything(size, LANES), runner)
        distances[(probes - start) * LANES + np.arange(LANES)] = 0
        reach = distances.reshape(size, LANES).max(axis=1)
        if (reach.max() if is_diameter else reach.min()) > limit:
            inner = slice(start + 1, stop)
            seam = start + 1 + np.argmax(subtrees.stops[inner] - subtrees.starts[inner])
            bounds.append(np.array([seam]))
            pending += [(start, seam, depth + 1), (seam, stop, depth + 1)]
    return np.sort(np.concatenate(bounds))


def _measure(
    comparison: Comparison, subtrees: _Subtrees, rule: int, task: tuple[slice, Ranges]
) -> Array:
    rows, ranges = task
    extents = _unmeasured(ranges.stop[-1] - ranges.start[0])
    _climb(distances_of(comparison, task), rows.start, ranges, subtrees, rule, extents)
    return extents


@kernel
def _climb(
    distances: Floats, first_row: int, ranges: Ranges, subtrees: _Subtrees, rule: int, out: Array
) -> None:
    offset = 0
    for at in range(len(ranges.start)):
        start, stop, rank = first_row + at, first_row + at + 1, subtrees.ranks[first_row + at]
        origin, score, reach = offset - ranges.start[at], 0.0, 0.0
        own, no_more_complete = subtrees.completeness[start], subtrees.copies[start]
        while start > ranges.start[at] or stop < ranges.stop[at]:
            if subtrees.stops[start] == stop:
                seam, low, high = start, subtrees.starts[start], start
            else:
                seam, low, high = stop, stop, subtrees.stops[stop]
            met = distances[origin + low : origin + high]
            score, reach = extended(rule, score, reach, met, subtrees.copies[low:high])
            start, stop = subtrees.starts[seam], subtrees.stops[seam]

            # The row may be the clustroid if it is at least as complete as the median row.
            is_eligible = own == WEIGHT_STEPS
            if not is_eligible:
                for other in range(low, high):
                    is_counted = subtrees.completeness[other] <= own
                    no_more_complete += subtrees.copies[other] * is_counted
                size = subtrees.rows_before[stop] - subtrees.rows_before[start]
                is_eligible = 2 * no_more_complete > size
            _note(out[seam - ranges.start[0]], score if is_eligible else np.inf, rank, reach, reach)
        offset += ranges.stop[at] - ranges.start[at]


@kernel
def _combine(extents: Array, parts: Array) -> None:
    for at, part in enumerate(parts):
        _note(extents[at], part["score"], part["rank"], part["radius"], part["diameter"])


@inline
def _note(extent: Record, score: float, rank: int, radius: float, diameter: float) -> None:
    extent["diameter"] = max(extent["diameter"], diameter)
    if precedes(score, rank, extent["score"], extent["rank"], TOLERANCE):
        extent["score"], extent["rank"], extent["radius"] = score, rank, radius
