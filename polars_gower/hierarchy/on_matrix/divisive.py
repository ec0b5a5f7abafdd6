"""Divisive analysis: split each cluster by a splinter group (Macnaughton-Smith and others, 1964).

The details are those of Kaufman and Rousseeuw's DIANA (1990).

The row that is farthest from the rest on average leaves first, and rows follow one at a time
while they are nearer to the splinter group than to the rest. A split's height is the cluster's
diameter.

Copies of a row share a slot of the matrix, but need not leave together. A cluster is therefore a
list of members, each of which stands for some of one slot's copies.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.methods import MERGE
from polars_gower.hierarchy.on_matrix.distance_matrix import Matrix, row_of
from polars_gower.metric.tolerance import TOLERANCE
from polars_gower.runtime.arrays import (
    Array,
    Floats,
    Ints,
    Offsets,
    count_from,
    offsets_of,
    owners_of,
)
from polars_gower.runtime.jit import compiled, inline, unsigned
from polars_gower.runtime.tasks import Runner, checkpoint

_WORN = 16  # A sum that has shrunk by this factor is added up again, to shed its rounding.
_ENTRIES_PER_STEP = 1 << 23

_MEMBER = np.dtype(
    [
        ("slot", "i8"),
        ("first_row", "i8"),
        ("copies", "f8"),
        ("copies_gone", "f8"),
        ("to_rest", "f8"),  # The sum of one copy's distances to the rows that stay.
        ("to_splinter", "f8"),
        ("fresh_sum", "f8"),  # `to_rest` when it was last added up.
        ("farthest", "i8"),  # A slot.
        ("reach", "f8"),
    ]
)


class _Splits(NamedTuple):
    """A cluster has a place for each of its rows, and its members fill the first of those."""

    members: Array
    member_counts: Ints  # Of the cluster that starts at each place.
    stops: Ints
    groups: Offsets  # The group of each place.
    seen_in: Ints  # For each slot, the last split that it took part in.
    splinter: Array
    merges: Array


def merges_from_splits(matrix: Matrix, runner: Runner) -> Array:
    """Merges name rows, counting every copy. Copies that are never parted get no merge."""
    first_rows = offsets_of(matrix.sizes.astype(np.int64))
    rows, group_rows, widths = first_rows[-1], first_rows[matrix.groups], np.diff(matrix.groups)
    splits = _Splits(
        members=np.zeros(rows, _MEMBER),
        member_counts=np.zeros(rows, np.int64),
        stops=np.zeros(rows, np.int64),
        groups=owners_of(group_rows),
        seen_in=np.full(len(matrix.sizes), -1),
        splinter=np.zeros(widths.max(), _MEMBER),
        merges=np.zeros(rows, MERGE),
    )
    splits.member_counts[group_rows[:-1]], splits.stops[group_rows[:-1]] = widths, group_rows[1:]
    members, places = splits.members, count_from(group_rows[:-1], widths)
    members["slot"][places] = members["farthest"][places] = np.arange(len(places))
    members["first_row"][places], members["copies"][places] = first_rows[:-1], matrix.sizes
    members["fresh_sum"][places] = np.inf

    start, made, step = 0, 0, max(1, _ENTRIES_PER_STEP // int(widths.max()))
    runner.progress.begin("splitting", rows)
    while start < rows:
        checkpoint()
        reached, made = _split_clusters(matrix, splits, start, made, made + step)
        runner.progress.advance(reached - start)
        start = reached
    return splits.merges[:made][::-1].copy()  # Children before their parents.


@compiled
def _split_clusters(
    matrix: Matrix, splits: _Splits, start: int, made: int, until: int
) -> tuple[int, int]:
    """Always split the first cluster that has several members. Returns `start` and `made`."""
    while made < until and start < len(splits.members):
        members = splits.members[start : start + splits.member_counts[start]]
        if len(members) == 1:
            start = splits.stops[start]
            continue
        group = splits.groups[start]
        first, stop = matrix.groups[group], matrix.groups[group + 1]
        for member in members:
            splits.seen_in[member["slot"]] = made
            member["copies_gone"] = member["to_splinter"] = 0.0

        diameter = _diameter(matrix, members, splits.seen_in, made, first, stop)
        if diameter > 0:
            _grow_splinter(matrix, members, first, stop)
        else:
            members[0]["copies_gone"] = members[0]["copies"]
        middle = _part(splits, start)

        merge = splits.merges[made]
        merge["a"], merge["b"] = members[0]["first_row"], splits.members[middle]["first_row"]
        merge["height"] = diameter
        made += 1
    return start, made


@inline
def _diameter(
    matrix: Matrix, members: Array, seen_in: Ints, split: int, first: int, stop: int
) -> float:
    """Members carry their sums and reaches from split to split, until those are out of date."""
    diameter = 0.0
    for member in members:
        is_current = seen_in[member["farthest"]] == split
        is_worn = member["to_rest"] * _WORN < member["fresh_sum"]
        if is_worn or (member["reach"] > diameter and not is_current):
            row = row_of(matrix, member["slot"], first, stop)
            total, reach, farthest = 0.0, 0.0, member["slot"]
            for other in members:
                distance = row[unsigned(other["slot"] - first)]
                total += distance * other["copies"]
                if distance > reach:
                    reach, farthest = distance, other["slot"]
            member["to_rest"] = member["fresh_sum"] = total
            member["reach"], member["farthest"] = reach, farthest
        diameter = max(diameter, member["reach"])
    return diameter


@inline
def _grow_splinter(matrix: Matrix, members: Array, first: int, stop: int) -> None:
    """Count the copies of each member that leave. A tie goes to the earlier member."""
    rest, splinter, leaving = 0.0, 0.0, 0
    for at, member in enumerate(members):
        rest += member["copies"]
        if member["to_rest"] > members[leaving]["to_rest"] * (1 + TOLERANCE):
            leaving = at

    while leaving >= 0 and rest > 1:
        row = row_of(matrix, members[leaving]["slot"], first, stop)
        copies = min(rest - 1, _leaving_in_a_row(members, leaving, row, first, rest, splinter))
        members[leaving]["copies_gone"] += copies
        rest, splinter = rest - copies, splinter + copies
        leaving, best_gain = -1, 0.0
        for at, member in enumerate(members):
            moved = copies * row[unsigned(member["slot"] - first)]
            member["to_rest"] -= moved
            member["to_splinter"] += moved
            to_splinter = member["to_splinter"] / splinter
            gain = member["to_rest"] / (rest - 1) - to_splinter
            is_better = gain > best_gain + TOLERANCE * to_splinter
            if is_better and member["copies_gone"] < member["copies"]:
                leaving, best_gain = at, gain


@inline
def _leaving_in_a_row(
    members: Array, leaving: int, row: Floats, first: int, rest: float, splinter: float
) -> float:
    """How many copies of a member surely leave before any other row does; at least 1.

    Times `splinter * (rest - 1)`, a row's gain is `splinter * total - others * to_splinter`. That
    is a straight line in the number of copies that leave, so a rival overtakes at a known point.
    """
    ours, others = members[leaving], rest + splinter - 1
    copies = ours["copies"] - ours["copies_gone"]
    if copies == 1:
        return 1.0
    our_slope = ours["to_rest"] + ours["to_splinter"]
    our_gain = splinter * our_slope - others * ours["to_splinter"]
    for rival in members:
        total = rival["to_rest"] + rival["to_splinter"]
        catching_up = total - others * row[rival["slot"] - first] - our_slope
        if catching_up > 0 and rival["copies_gone"] < rival["copies"]:
            lead = our_gain - (splinter * total - others * rival["to_splinter"])
            copies = min(copies, np.floor(lead / catching_up))
    return float(max(copies, 1.0))


@inline
def _part(splits: _Splits, start: int) -> int:
    """Make the splinter group a cluster of its own, after the rest, and return where it starts."""
    members, splinter = splits.members, splits.splinter
    kept, gone, middle = start, 0, start
    for at in range(start, start + splits.member_counts[start]):
        member = members[at]
        if member["copies_gone"] > 0:
            splinter[gone] = member
            splinter[gone]["copies"] = member["copies_gone"]
            splinter[gone]["to_rest"] = splinter[gone]["fresh_sum"] = member["to_splinter"]
            gone += 1
            member["first_row"] += int(member["copies_gone"])
            member["copies"] -= member["copies_gone"]
        if member["copies"] > 0:
            middle += int(member["copies"])
            members[kept] = member
            kept += 1
    for at in range(gone):
        members[middle + at] = splinter[at]
    splits.member_counts[start], splits.member_counts[middle] = kept - start, gone
    splits.stops[start], splits.stops[middle] = middle, splits.stops[start]
    return middle
