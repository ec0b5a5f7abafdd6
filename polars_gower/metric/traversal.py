"""The two ways to visit targets, down the box tree or tile by tile, and what both keep."""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Ranges, Tile
from polars_gower.metric.kernel import Formula, bound, null_difference, score_candidates, slack
from polars_gower.metric.lanes import (
    LANES,
    Lanes,
    before,
    bits,
    load,
    lowest_bit,
    smallest,
    store,
    where,
)
from polars_gower.metric.layout import Blocks, Rows
from polars_gower.metric.shortlists import Shortlists, is_wanted, offer, trim
from polars_gower.metric.tree import Tree
from polars_gower.runtime.arrays import Array, Floats, Ints
from polars_gower.runtime.jit import inline, kernel, signed

HIT = np.dtype([("query", "i4"), ("target", "i4"), ("distance", "f8")])
POSITION_BITS = 32  # The lower half of a key. The upper half is the difference of nulls.
_QUERIES_A_STRIP = 64


class Found(NamedTuple):
    """What a task's queries ask for and have found.

    If there is room for `hits`, all targets within a query's limit go there, and its shortlist
    stays empty.
    """

    best: Shortlists  # A key holds a target's position, counted onward from the query's origin.
    origins: Ints
    least_coverage: Floats  # The weight that a target must share with each query.
    null_scale: float  # What makes a difference of nulls a whole number; 0 if ties ignore it.
    labels: Ints  # A query skips the targets that carry its label.
    targets: int
    hits: Array
    hit_count: Ints
    spare: Floats  # One row for a leaf's distances, then one for each level's bounds.
    null_differences: Floats  # Of the same lanes.


@kernel
def scan_tile(tile: Tile, labels: Ints, found: Found) -> None:
    formula, rows, blocks = tile.formula, tile.rows, tile.blocks
    for batch in range(0, len(tile.queries), _QUERIES_A_STRIP):
        skipped, unfinished = 0, True
        while unfinished:
            unfinished = False
            for row in range(batch, min(batch + _QUERIES_A_STRIP, len(tile.queries))):
                query, start, stop = tile.queries[row], tile.start[row], tile.stop[row]
                first, end = start // LANES + skipped, (stop + LANES - 1) // LANES
                unfinished |= first + tile.strip < end
                reach, coverage = _reach(found, query), found.least_coverage[query]
                for block in range(first, min(first + tile.strip, end)):
                    held = block - tile.first_block
                    lanes = score_candidates(formula, rows, row, blocks, held, coverage)
                    near = bits(lanes <= reach)
                    if near:
                        _note_nulls(found, signed(0), formula, rows, row, blocks, blocks, held)
                        near = _contenders(found, query, lanes, near, block * LANES, stop - 1)
                        while near:
                            lane = lowest_bit(near)
                            near &= near - 1
                            target = block * LANES + lane
                            if start <= target < stop:
                                _consider(found, query, target, labels[target], lane)
                        trim(found.best, query)
                        reach = _reach(found, query)
            skipped += tile.strip


@kernel
def search_tree(
    formula: Formula, rows: Rows, ranges: Ranges, tree: Tree, labels: Ints, found: Found, path: Ints
) -> int:
    """Depth first, nearest child first. Returns how many blocks it scored."""
    leaves, root, visits = tree.level_starts[1], len(tree.first) - 2, 0
    for query in range(len(rows.complete)):
        start, stop = ranges.start[query], ranges.stop[query]
        level, block, coverage = signed(0), root, found.least_coverage[query]
        while block >= 0:
            visits += 1
            first = tree.first[block]
            children = before(tree.first[block + 1] - first)
            if block < leaves:
                lanes = score_candidates(formula, rows, query, tree.leaves, block, coverage)
                store(found.spare, 0, lanes)
                near = bits((lanes <= _reach(found, query)) & children)
                if near:
                    leaf = tree.leaves
                    _note_nulls(found, signed(0), formula, rows, query, leaf, leaf, block)
                while near:
                    lane = lowest_bit(near)
                    near &= near - 1
                    target = tree.first_row[first + lane]
                    if start <= target < stop:
                        _consider(found, query, target, labels[first + lane], lane)
                trim(found.best, query)
            else:
                level += 1
                path[level] = first
                lanes = bound(formula, rows, query, tree.low, tree.high, block - leaves, coverage)
                _note_nulls(found, level, formula, rows, query, tree.low, tree.high, block - leaves)
                store(found.spare, level, where((lanes >= 0.0) & children, lanes, np.inf))

            block = -1
            while level > 0 and block < 0:
                lanes = load(found.spare, level)
                least = smallest(lanes)
                if least > _reach(found, query) or least == np.inf:
                    level -= 1
                    continue
                lane = lowest_bit(bits(lanes == least))
                found.spare[level, lane] = np.inf
                entry = path[level] + lane
                low, high = tree.first_row[entry], tree.last_row[entry]
                wanted = low < stop and high >= start and labels[entry] != found.labels[query]
                nulls = found.null_differences[level, lane]
                if wanted and _may_improve(found, query, least, nulls, low, high):
                    block = entry - found.targets
        if found.hit_count[0] > len(found.hits):
            break
    return visits


@inline
def _reach(found: Found, query: int) -> float:
    worst = found.best.worst[query]
    return float(worst + slack(worst, found.best.tolerance))


@inline
def _note_nulls(
    found: Found,
    level: int,
    formula: Formula,
    rows: Rows,
    row: int,
    low: Blocks,
    high: Blocks,
    block: int,
) -> None:
    if found.null_scale:
        store(found.null_differences, level, null_difference(formula, rows, row, low, high, block))


@inline
def _key(found: Found, query: int, nulls: float, target: int) -> int:
    """Among tied targets the least key wins: first by the difference of nulls, then by position."""
    position = target - found.origins[query]
    if position < 0:
        position += found.targets
    return int(signed(nulls * found.null_scale + 0.5) << POSITION_BITS | position)


@inline
def _may_improve(found: Found, query: int, least: float, nulls: float, low: int, high: int) -> bool:
    """Whether a target at `low .. high` and this distance could be kept. It prunes ties."""
    origin = found.origins[query]
    first = origin if low <= origin <= high else low
    return is_wanted(found.best, query, least, _key(found, query, nulls, first))


@inline
def _contenders(found: Found, query: int, lanes: Lanes, near: int, first: int, last: int) -> int:
    """The near lanes, unless all of them lose a tie."""
    store(found.spare, 0, lanes)
    least = smallest(where(lanes >= 0.0, lanes, np.inf))
    nulls = smallest(load(found.null_differences, 0)) if found.null_scale else 0.0
    return near * _may_improve(found, query, least, nulls, first, min(last, first + LANES - 1))


@inline
def _consider(found: Found, query: int, target: int, label: int, lane: int) -> None:
    if label == found.labels[query]:
        return
    distance = found.spare[0, lane]
    if len(found.hits) == 0:
        key = _key(found, query, found.null_differences[0, lane], target)
        offer(found.best, query, distance, key)
        return
    if found.hit_count[0] < len(found.hits):
        hit = found.hits[found.hit_count[0]]
        hit["query"], hit["target"], hit["distance"] = query, target, distance
    found.hit_count[0] += 1
