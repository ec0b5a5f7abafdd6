"""Two tables made ready for the kernel, and cut into tasks and tiles.

The terms of Text, Set and Custom columns are looked up. If they are few they are *resident*:
computed once, and held in the formula. Otherwise each tile computes its own.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polars_gower.metric.formula import Formula, Shape
from polars_gower.metric.kernel import Distance, Measure
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.table import Table
from polars_gower.metric.tiles import LONGEST_STRIP, Reduction, Tile, reduce_tile
from polars_gower.runtime.arrays import Floats, Ints, split_by_cost, split_evenly
from polars_gower.runtime.simd import LANES
from polars_gower.runtime.tasks import checkpoint
from polars_gower.runtime.tuning import Tuning

_MOST_RESIDENT_COLUMNS = 8  # All columns together may hold so many times the terms of one.
_TILE_QUERIES, _TILE_TARGETS = 2048, 512  # Of a tile that computes its lookups: 8 MB of terms.
_COLUMN_PAIRS_PER_TILE = 1 << 29  # About a tenth of a second, so that Ctrl-C is heard.
_COLUMN_PAIRS_PER_TASK = 1 << 25  # A few milliseconds.
_FEWEST_PAIRS_PER_TASK = 1 << 18  # Less would not repay a thread.
_PAIRS_PER_TASK_WITH_LOOKUPS = 1 << 22
_STRIP_BYTES = 24 << 10  # Targets that stay in the first-level cache.


class Comparison(NamedTuple):
    """Queries from the left table against targets in the right one."""

    left: Table
    right: Table
    is_resident: bool
    formula: Formula  # Without resident lookups, it gives lower bounds.
    measure: Measure = Distance()  # Only the tree can search by another.

    @staticmethod
    def of(left: Table, right: Table, tuning: Tuning) -> "Comparison":
        is_resident = _are_resident(_lookup_sizes(left, right), tuning)
        formula = _with_lookups(left, right) if is_resident else formula_for(left, right)
        return Comparison(left, right, is_resident, formula)

    def rows_per_task(self, targets: int) -> int:
        """How many queries of so many targets each make a task."""
        pairs = _PAIRS_PER_TASK_WITH_LOOKUPS
        if self.is_resident:
            pairs = _COLUMN_PAIRS_PER_TASK // self.left.metric.cost
        return max(LANES, pairs // (targets + LANES))

    def tasks(self, pairs: Ints) -> list[slice]:
        """Cut queries into tasks, given how many targets each has."""
        quarter = max(int(pairs.sum()) // 4, _FEWEST_PAIRS_PER_TASK)  # Small jobs use threads too.
        usual = LANES * self.rows_per_task(0)
        return split_by_cost(pairs + LANES, min(quarter, usual), least=LANES)

    def reduce(self, rows: Ints | slice, ranges: Ranges, reduction: Reduction) -> None:
        """Give a reduction the distances from these left rows to their ranges."""
        for tile in self.tiles(rows, ranges):
            reduce_tile(tile, reduction)

    def tiles(self, rows: Ints | slice, ranges: Ranges) -> Iterator[Tile]:
        queries = self.left.take(rows)
        cut = self._resident_tiles if self.is_resident else self._tiles_with_own_lookups
        for tile in cut(queries, ranges):
            checkpoint()
            yield tile

    @property
    def strip(self) -> int:
        """How many blocks of targets make a strip."""
        rows = self.right.rows
        row_bytes = 8 * rows.numbers.shape[1] + 2 * rows.codes.shape[1]  # Half the codes are read.
        return min(max(1, _STRIP_BYTES // (LANES * row_bytes)), LONGEST_STRIP)

    def _resident_tiles(self, queries: Table, ranges: Ranges) -> Iterator[Tile]:
        for part in split_by_cost(ranges.sizes, _COLUMN_PAIRS_PER_TILE / self.left.metric.cost):
            rows, positions = queries.rows.take(part), np.arange(part.start, part.stop)
            start, stop = ranges.take(part)
            yield Tile(self.formula, rows, positions, start, stop, self.right.blocks, 0, self.strip)

    def _tiles_with_own_lookups(self, queries: Table, ranges: Ranges) -> Iterator[Tile]:
        most_queries = _tile_queries(queries)
        width = _TILE_TARGETS * max(1, most_queries // 4 // max(1, len(queries)))
        lowest = ranges.start.min(initial=len(self.right)) // LANES * LANES
        for first in range(lowest, ranges.stop.max(initial=0), width):
            last = first + width
            clipped = Ranges(np.maximum(ranges.start, first), np.minimum(ranges.stop, last))
            in_reach = np.flatnonzero(clipped.sizes > 0)
            for part in split_evenly(len(in_reach), most_queries):
                positions = in_reach[part]
                left = queries.take(positions).compacted()
                right = self.right.take(slice(first, last)).compacted()
                formula, (start, stop) = _with_lookups(left, right), clipped.take(positions)
                first_block = first // LANES
                yield Tile(
                    formula,
                    left.rows,
                    positions,
                    start,
                    stop,
                    right.blocks,
                    first_block,
                    self.strip,
                )


def formula_for(left: Table, right: Table, lookups: dict[int, Floats] | None = None) -> Formula:
    """The formula with every shortcut that the tables allow. Absent lookups count as 0."""
    formula = right.metric.formula
    gaps = formula.gaps.copy()
    with np.errstate(over="ignore"):
        spread = np.maximum(left.high, right.high) - np.minimum(left.low, right.low)
    is_uncapped = (gaps["shape"] == Shape.LINEAR) & (spread <= gaps["cap"])
    is_constant = (gaps["shape"] == Shape.UNEQUAL) & (spread <= 0)
    is_plain = bool((is_uncapped | is_constant).all())
    is_plain &= len(formula.parts) == 1 and not formula.skips_absences

    tables, start = [], 0
    for place, terms in (lookups or {}).items():
        if terms.size:
            gap = gaps[place]
            gap["shape"] = Shape.LOOKUP
            gap["lookup_start"] = start
            gap["lookup_width"] = terms.shape[1]
            tables.append(terms.ravel())
            start += terms.size
    joined = tables[0] if len(tables) == 1 else np.concatenate([formula.lookups, *tables])
    nullable = left.nullable | right.nullable
    gaps["has_nulls"] = nullable[[field.code for field in right.metric.numbers]]
    return formula._replace(gaps=gaps, nullable=nullable, lookups=joined, is_plain=is_plain)


def lookup_bytes(left: Table, right: Table, threads: int, tuning: Tuning) -> int:
    """The most that looked-up terms take at once: as they are computed, and again joined."""
    sizes = _lookup_sizes(left, right)
    copies = 1 if len(sizes) == 1 else 2
    if _are_resident(sizes, tuning):
        return 8 * copies * sum(sizes)
    # A thread still holds its last tile while it computes the next.
    tiled = sum(min(size, _tile_queries(left) * _TILE_TARGETS) for size in sizes)
    return 8 * (copies + 1) * threads * tiled


def _with_lookups(left: Table, right: Table) -> Formula:
    lookups = {
        place: term.between(left.vocabularies[place], right.vocabularies[place])
        for place, term in left.metric.lookups.items()
    }
    return formula_for(left, right, lookups)


def _lookup_sizes(left: Table, right: Table) -> list[int]:
    return [len(ours) * len(right.vocabularies[at]) for at, ours in left.vocabularies.items()]


def _are_resident(sizes: list[int], tuning: Tuning) -> bool:
    most = tuning.most_resident_terms
    return max(sizes, default=0) <= most and sum(sizes) <= _MOST_RESIDENT_COLUMNS * most


def _tile_queries(table: Table) -> int:
    """With more columns to look up, fewer queries keep a tile's terms as small."""
    return max(_TILE_QUERIES // 8, _TILE_QUERIES // len(table.vocabularies))
