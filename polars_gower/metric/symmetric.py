"""Every row's nearest rows in its own table, scoring each pair once for both of its rows.

Rows are cut into chunks, and a task is a pair of chunks. Tasks that run together share no chunk,
so they can write to one set of shortlists.
"""

import numpy as np

from polars_gower.metric.comparison import Comparison, Ranges, Tile
from polars_gower.metric.kernel import score
from polars_gower.metric.lanes import LANES, before, bits, load, lowest_bit, store
from polars_gower.metric.shortlists import Shortlists, offer, trim
from polars_gower.runtime.arrays import Codes, Floats, split_evenly
from polars_gower.runtime.jit import inline, kernel
from polars_gower.runtime.tasks import Runner

SMALLEST_CHUNK = 16 * LANES
_CHUNKS = 24


def nearest_both_ways(
    comparison: Comparison, k: int, runner: Runner, stage: str | None
) -> tuple[Floats, Codes]:
    """Keys count onward from each row, and break ties."""
    count = len(comparison.left)
    chunks = split_evenly(
        count, max(SMALLEST_CHUNK, count // (_CHUNKS * runner.width * LANES) * LANES)
    )
    limits = np.full(count + LANES, np.inf)  # Padded to a whole block.
    best = Shortlists.of(limits, k, np.int32(count), 0.0)

    def scan(task: tuple[slice, slice]) -> float:
        rows, targets = task
        start = np.maximum(np.arange(rows.start, rows.stop) + 1, targets.start)
        ranges = Ranges(start, np.full_like(start, targets.stop))
        for tile in comparison.tiles(rows, ranges):
            _scan_tile(tile, rows.start, count, best, np.empty(LANES))
        return float(ranges.sizes.sum())

    runner.progress.begin(stage or "", count * (count - 1) / 2 if stage else 0)
    for gap in range(len(chunks)):  # Near chunks first, since they set tight limits.
        for turn in (0, 1):
            firsts = [
                at for at in range(len(chunks) - gap) if at // (gap or len(chunks)) % 2 == turn
            ]
            for pairs in runner.map(
                scan, (), [(chunks[at], chunks[at + gap]) for at in firsts], local=True
            ):
                runner.progress.advance(pairs)
    values, keys = best.finished(ordered=False)
    return values[:count].copy(), keys[:count].copy()


@kernel
def _scan_tile(tile: Tile, first_row: int, count: int, best: Shortlists, spare: Floats) -> None:
    stop = tile.stop[0]
    end = (stop + LANES - 1) // LANES
    for strip in range(tile.start[0] // LANES, end, tile.strip):
        for query in range(len(tile.queries)):
            row, start = first_row + tile.queries[query], tile.start[query]
            for block in range(max(strip, start // LANES), min(strip + tile.strip, end)):
                lanes = score(tile.formula, tile.rows, query, tile.blocks, block - tile.first_block)
                first = block * LANES
                forward, backward = (
                    bits(lanes <= best.worst[row]),
                    bits(lanes <= load(best.worst, first)),
                )
                if forward | backward:
                    store(spare, 0, lanes)
                    inside = bits(before(stop - first)) & ~bits(before(start - first))
                    _offer_both(best, row, first, forward & inside, backward & inside, count, spare)


@inline
def _offer_both(
    best: Shortlists,
    row: int,
    first: int,
    forward: int,
    backward: int,
    count: int,
    distances: Floats,
) -> None:
    while forward:
        lane = lowest_bit(forward)
        forward &= forward - 1
        offer(best, row, distances[lane], first + lane - row)
    trim(best, row)
    while backward:
        lane = lowest_bit(backward)
        backward &= backward - 1
        offer(best, first + lane, distances[lane], row + count - first - lane)
        trim(best, first + lane)
