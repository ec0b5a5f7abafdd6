"""The screen: a lower bound in 16 bits that rules out most targets before the kernel meets them.

It only ever lets too many through, so a search gives the same bits with it as without.

Numbers are cut down to whole steps, which can widen a gap by one step, and the screen allows for
that. Terms that it cannot bound count as 0. A sum that overflows wraps round to a smaller one,
which is still a lower bound. `screen_encoding` makes the tables.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.ranges import Ranges
from polars_gower.metric.tiles import ALL_BLOCKS, LONGEST_STRIP, Tile
from polars_gower.runtime.arrays import Array, Flags, Floats, Ints
from polars_gower.runtime.jit import compiled, inline, unsigned
from polars_gower.runtime.simd import (
    LANES,
    Lanes,
    blocks_with_any,
    converter,
    greater,
    high_half,
    lesser,
    loader,
    store,
    where,
)

BAND = 4 * LANES  # The targets that are screened at once, in four AVX-512 registers.
FULL_SCALE = 0xFFFF
BUCKETS = 32  # Letters are counted in these.
NULL = 0  # In a column that may have nulls, values count from 1.
_STRIP_BYTES = 32 << 10

_as_steps, _as_singles = converter(np.uint16, BAND), converter(np.float32, BAND)
_load = loader(BAND)

# One column of text or sets. Its length comes first among the steps, and then its buckets.
COUNTED = np.dtype(
    [
        ("place", "u4"),
        ("by_longer", "u4"),
        ("scale", "f4"),
        ("most_divisor", "f4"),  # 1 if the term is not scaled by the length.
    ]
)


class Screen(NamedTuple):
    """Steps lie in this order: sure numbers, sure categories, guarded numbers, guarded categories.

    A sure column has no nulls and no cap. The last step of a row is the sum of its sure ones.
    """

    queries: Array  # left row, column
    targets: Array  # column, right row; padded by a band
    stops: Array  # Where each of those four sorts of column ends.
    caps: Array  # The most that a column adds; for a sure category, half of it.
    weights: Array  # What a guarded column adds to the divisor.
    counted: Array
    fixed_weight: int  # What the other columns add to it.
    slack: int
    is_squared: bool
    limit_per_distance: float
    fill: float  # A pair without a distance may have this one, whatever its terms.

    @staticmethod
    def none() -> "Screen":
        """Lets everything through. It has the types of any other, so nothing compiles again."""
        table, column = np.zeros((0, 0), np.uint16), np.zeros(0, np.uint16)
        counted = np.zeros(0, COUNTED)
        return Screen(table, table, column, column, column, counted, 0, 0, False, 0.0, 0.0)

    @property
    def is_used(self) -> bool:
        return len(self.stops) > 0

    def adapted(self, tile: Tile) -> Tile:
        """The same tile, with strips whose steps fill the cache, since few blocks are read."""
        if not self.is_used:
            return tile
        bands = _STRIP_BYTES // (BAND * self.targets.itemsize * len(self.targets))
        return tile._replace(strip=min(max(1, bands) * BAND // LANES, LONGEST_STRIP))

    def limits(self, reaches: Floats) -> Array:
        """`limit_for` each reach, padded by a band."""
        limits = np.zeros(len(reaches) + BAND, np.uint16)
        _write_limits(self, reaches, limits)
        return limits

    def survivors(self, rows: Ints, ranges: Ranges, reaches: Floats) -> tuple[Ints, int]:
        """The targets that may be in reach of any of these left rows.

        Also how many blocks may be, counting each for every such row.
        """
        start, stop = int(ranges.start.min()), int(ranges.stop.max())
        first = start // LANES * LANES
        passed = np.zeros(max(stop - first, 0) + BAND, np.bool_)
        blocks = _mark(self, rows, ranges, self.limits(reaches), first, passed.view(np.uint8))
        return start + np.flatnonzero(passed[start - first : stop - first]), blocks


@inline
def limit_for(screen: Screen, reach: float) -> int:
    """A reach as a fraction of `FULL_SCALE`, which itself lets everything through."""
    distance = np.sqrt(max(reach, 0.0)) if screen.is_squared else max(reach, 0.0)
    if distance >= screen.fill:
        return FULL_SCALE
    return int(min(distance * screen.limit_per_distance + 1, FULL_SCALE))


@inline
def passing_blocks(
    screen: Screen, row: int, blocks: tuple[int, int], limit: int, their_limits: Array | None
) -> int:
    """A bit for each of a range of blocks: whether it may have a target within either's limit.

    Bits beyond the range may be set.
    """
    if len(screen.stops) == 0:
        return ALL_BLOCKS
    passed, (first, stop) = 0, blocks
    for block in range(first, stop, BAND // LANES):
        limits = _as_steps(limit)
        if their_limits is not None:
            limits = greater(limits, _load(their_limits, block * LANES))
        passed |= blocks_with_any(_passes(screen, row, block * LANES, limits)) << (block - first)
    return passed


@inline
def _passes(screen: Screen, row: int, first: int, limits: Lanes) -> Lanes:
    """Which of the band of targets from `first` on may lie within their limits."""
    ours, targets, stops = screen.queries[row], screen.targets, screen.stops

    # A gap is the two values less twice their overlap, and the overlap is one instruction.
    overlap = _as_steps(0)
    for column in range(unsigned(0), unsigned(stops[0])):
        overlap = overlap + lesser(_load(targets, (column, first)), ours[column])
    for column in range(unsigned(stops[0]), unsigned(stops[1])):
        matches = _load(targets, (column, first)) == ours[column]
        overlap = where(matches, overlap + screen.caps[column], overlap)
    last = len(ours) - 1
    terms = _load(targets, (last, first)) + ours[last] - overlap - overlap

    weight = _as_steps(screen.fixed_weight)
    for column in range(unsigned(stops[1]), unsigned(stops[3])):
        if ours[column] == NULL:
            continue
        theirs, cap = _load(targets, (column, first)), screen.caps[column]
        is_shared = theirs != NULL
        weight = where(is_shared, weight + screen.weights[column], weight)
        if column < stops[2]:
            gap = greater(theirs, ours[column]) - lesser(theirs, ours[column])
            terms = where(is_shared, terms + lesser(gap, cap), terms)
        else:
            terms = where(is_shared & (theirs != ours[column]), terms + cap, terms)

    for counted in screen.counted:
        if ours[counted["place"]] != NULL:
            terms = terms + _unmatched_letters(counted, ours, targets, first)
    return (terms <= high_half(limits, weight) + screen.slack) | (limits == FULL_SCALE)


@inline
def _unmatched_letters(counted: Array, ours: Array, targets: Array, first: int) -> Lanes:
    """Two strings match in no more places than their letter counts have in common."""
    place, common = unsigned(counted["place"]), _as_steps(0)
    for bucket in range(place + unsigned(1), place + unsigned(1 + BUCKETS)):
        common = common + lesser(_load(targets, (bucket, first)), ours[bucket])
    theirs = _load(targets, (place, first))
    longer, shorter = greater(theirs, ours[place]), lesser(theirs, ours[place])
    length = longer + (longer if counted["by_longer"] else shorter) - 2  # Twice the length.
    divisor = lesser(_as_singles(greater(length, 1)), counted["most_divisor"])
    term = _as_singles(length - common - common) * counted["scale"] / divisor
    return where(theirs != NULL, _as_steps(lesser(term, FULL_SCALE)), 0)


@compiled
def _write_limits(screen: Screen, reaches: Floats, out: Array) -> None:
    for at, reach in enumerate(reaches):
        out[at] = limit_for(screen, reach)


@compiled
def _mark(screen: Screen, rows: Ints, ranges: Ranges, limits: Array, first: int, out: Flags) -> int:
    count = 0
    for band in range(first, first + len(out) - BAND, BAND):
        for at, row in enumerate(rows):
            if band < ranges.stop[at] and ranges.start[at] < band + BAND:
                passes = _passes(screen, row, band, _as_steps(limits[at]))
                blocks = blocks_with_any(passes)
                store(out, band - first, where(passes, 1, _load(out, band - first)))
                count += (blocks & 1) + (blocks >> 1 & 1) + (blocks >> 2 & 1) + (blocks >> 3)
    return count
