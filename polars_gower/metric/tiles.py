"""The tile loop: every brute-force pass over pairs runs here, and differs only in its reduction.

A tile is some queries, each with a range of targets. The loop takes the targets a strip at a
time, so that a strip stays in the first-level cache while many queries meet it.
"""

from typing import NamedTuple, Protocol

from polars_gower.metric.formula import Formula
from polars_gower.metric.kernel import distance_block
from polars_gower.metric.layout import Blocks, Rows
from polars_gower.runtime.arrays import Ints
from polars_gower.runtime.jit import compiled, compiled_protocol
from polars_gower.runtime.simd import LANES, Lanes, lowest_bit

# Enough to repay fetching a strip, and few enough for what they write to stay in the cache.
_ROWS_PER_PASS = 64
LONGEST_STRIP = 60  # Each of its blocks has a bit of an integer.
ALL_BLOCKS = -1


class Tile(NamedTuple):
    formula: Formula
    rows: Rows
    queries: Ints  # Each row's position among the queries of the task.
    start: Ints  # The targets that each row meets.
    stop: Ints
    blocks: Blocks
    first_block: int  # The position of `blocks[0]` in the whole table of targets.
    strip: int  # In blocks.


class Reduction(Protocol):
    """What becomes of a tile's distances. A reduction is a NamedTuple of the arrays it needs."""

    def add_block(self, tile: Tile, row: int, block: int, distances: Lanes) -> None:
        """Take a row's distances to a block, of which some targets may lie outside its range."""


@compiled_protocol
class _Steps(Reduction, Protocol):
    """All that the loop calls. A reduction defines the steps after `add_block` only if it must."""

    def add_block(self, tile: Tile, row: int, block: int, distances: Lanes) -> None:
        pass

    def rows_per_pass(self, tile: Tile) -> int:
        """How many rows meet a strip before the next is fetched."""
        return _ROWS_PER_PASS

    def shared_weight_needed(self, tile: Tile, row: int) -> float:
        """The weight that a target must share with the row to have a distance."""
        return tile.formula.least_shared_weight

    def wanted_blocks(self, tile: Tile, row: int, first: int, stop: int) -> int:
        """A bit for each of the strip's blocks, from `first` on. The others are not measured."""
        return ALL_BLOCKS

    def begin_strip(self, tile: Tile, strip: int) -> None:
        """Strips are counted from the start of each row's range."""

    def end_row(self, tile: Tile, row: int, strip: int) -> None:
        """The row has met this strip."""


def reduce_tile(tile: Tile, reduction: Reduction) -> None:
    _reduce_tile(tile, reduction)  # type: ignore[arg-type]


@compiled
def _reduce_tile(tile: Tile, reduction: _Steps) -> None:
    formula, rows, blocks = tile.formula, tile.rows, tile.blocks
    count, rows_per_pass = len(tile.queries), reduction.rows_per_pass(tile)
    for first_row in range(0, count, rows_per_pass):
        strip, has_more = 0, True
        while has_more:
            has_more = False
            reduction.begin_strip(tile, strip)
            for row in range(first_row, min(first_row + rows_per_pass, count)):
                first = tile.start[row] // LANES + strip * tile.strip
                end = (tile.stop[row] + LANES - 1) // LANES
                has_more |= first + tile.strip < end
                coverage = reduction.shared_weight_needed(tile, row)
                stop = max(first, min(first + tile.strip, end))
                in_strip = (1 << (stop - first)) - 1
                wanted = reduction.wanted_blocks(tile, row, first, stop) & in_strip
                while wanted:
                    block = first + lowest_bit(wanted)
                    wanted &= wanted - 1
                    held = block - tile.first_block
                    distances = distance_block(formula, rows, row, blocks, held, coverage)
                    reduction.add_block(tile, row, block, distances)
                reduction.end_row(tile, row, strip)
            strip += 1
