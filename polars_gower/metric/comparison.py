"""Two tables made ready for the kernel, whole or tile by tile."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polars_gower.metric import kernel
from polars_gower.metric.kernel import Formula
from polars_gower.metric.lanes import LANES
from polars_gower.metric.layout import Blocks, Rows
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Floats, Ints, owners_of, split_by_cost, split_evenly
from polars_gower.runtime.tasks import checkpoint

RESIDENT_TERMS = 2048 * 2048  # The largest table of looked-up terms that is computed whole.
_RESIDENT_TABLES = 8  # All columns together may hold this many tables of that size.
_TILE_QUERIES, _TILE_TARGETS = 2048, 512
_COLUMN_PAIRS_A_CALL = 1 << 29  # About a tenth of a second.
_COLUMN_PAIRS_A_TASK = 1 << 25
_FEWEST_PAIRS_A_TASK = 1 << 18
_PAIRS_A_TILED_TASK = 1 << 22
_STRIP_BYTES = 24 << 10  # Targets that stay in the first-level cache.


class Ranges(NamedTuple):
    """For each query, the targets `start .. stop` that it meets."""

    start: Ints
    stop: Ints

    @staticmethod
    def everything(queries: int, targets: int) -> "Ranges":
        return Ranges.spanning(queries, slice(0, targets))

    @staticmethod
    def spanning(queries: int, targets: slice) -> "Ranges":
        return Ranges(np.full(queries, targets.start), np.full(queries, targets.stop))

    @staticmethod
    def within(bounds: Ints, groups: Ints | None = None) -> "Ranges":
        """Each query meets its group. By default the queries are the targets themselves."""
        groups = owners_of(bounds) if groups is None else groups
        return Ranges(bounds[groups], bounds[groups + 1])

    @property
    def sizes(self) -> Ints:
        return self.stop - self.start

    def take(self, queries: Ints | slice) -> "Ranges":
        return Ranges(self.start[queries], self.stop[queries])


class Tile(NamedTuple):
    """One kernel call's worth of queries and targets."""

    formula: Formula
    rows: Rows
    queries: Ints  # Each row's position among the task's queries.
    start: Ints
    stop: Ints
    blocks: Blocks
    first_block: int  # The position of `blocks[0]` in the whole table of targets.
    strip: int  # How many blocks to score before moving to the next query.


def formula_for(left: Table, right: Table, lookups: dict[int, Floats] | None = None) -> Formula:
    """The formula with every shortcut that the tables allow. Absent lookups count as 0."""
    formula = right.metric.formula
    gaps, nullable = formula.gaps.copy(), left.nullable | right.nullable
    with np.errstate(over="ignore"):
        spread = np.maximum(left.high, right.high) - np.minimum(left.low, right.low)
    uncapped = (gaps["shape"] == kernel.LINEAR) & (spread <= gaps["cap"])
    constant = (gaps["shape"] == kernel.UNEQUAL) & (spread <= 0)
    plain = (uncapped | constant).all() and len(formula.parts) == 1 and not formula.skips_absences
    flat, offset = [], 0
    for place, terms in (lookups or {}).items():
        if terms.size:
            gap = gaps[place]
            gap["shape"], gap["offset"], gap["width"] = kernel.LOOKUP, offset, terms.shape[1]
            flat.append(terms.ravel())
            offset += terms.size
    joined = flat[0] if len(flat) == 1 else np.concatenate([formula.lookups, *flat])
    return formula._replace(gaps=gaps, nullable=nullable, lookups=joined, plain=bool(plain))


def _looked_up(left: Table, right: Table) -> Formula:
    lookups = {
        place: term.between(left.vocabularies[place], right.vocabularies[place])
        for place, term in right.metric.lookups.items()
    }
    return formula_for(left, right, lookups)


def _lookup_sizes(left: Table, right: Table) -> list[int]:
    return [len(ours) * len(right.vocabularies[at]) for at, ours in left.vocabularies.items()]


def _are_resident(sizes: list[int]) -> bool:
    each_fits = max(sizes, default=0) <= RESIDENT_TERMS
    return each_fits and sum(sizes) <= _RESIDENT_TABLES * RESIDENT_TERMS


def lookup_bytes(left: Table, right: Table, threads: int) -> int:
    """The most that looked-up terms take at once: as they are computed, and again joined."""
    sizes = _lookup_sizes(left, right)
    copies = 1 if len(sizes) == 1 else 2
    if _are_resident(sizes):
        return 8 * copies * sum(sizes)
    # A thread still holds its last tile while it computes the next.
    tiled = sum(min(size, _tile_queries(left) * _TILE_TARGETS) for size in sizes)
    return 8 * (copies + 1) * threads * tiled


def _tile_queries(table: Table) -> int:
    """With more columns to look up, fewer queries keep a tile's terms as small."""
    return max(_TILE_QUERIES // 8, _TILE_QUERIES // len(table.vocabularies))


class Comparison(NamedTuple):
    """Queries from the left table against targets in the right one."""

    left: Table
    right: Table
    resident: bool  # Whether the formula holds the lookups. Otherwise it gives lower bounds.
    formula: Formula

    @staticmethod
    def of(left: Table, right: Table | None = None) -> "Comparison":
        right = left if right is None else right
        resident = _are_resident(_lookup_sizes(left, right))
        formula = _looked_up(left, right) if resident else formula_for(left, right)
        return Comparison(left, right, resident, formula)

    def rows_a_task(self, targets: int) -> int:
        """How many queries of so many targets each make a task of a few milliseconds."""
        pairs = (
            _COLUMN_PAIRS_A_TASK // self.left.metric.cost if self.resident else _PAIRS_A_TILED_TASK
        )
        return max(LANES, pairs // (targets + LANES))

    def tasks(self, pairs: Ints) -> list[slice]:
        """Cut queries into such tasks, given how many targets each has."""
        shared = max(int(pairs.sum()) // 4, _FEWEST_PAIRS_A_TASK)  # Small jobs use threads too.
        return split_by_cost(pairs + LANES, min(shared, LANES * self.rows_a_task(0)), least=LANES)

    def tiles(self, rows: Ints | slice, ranges: Ranges) -> Iterator[Tile]:
        """Tiles that cover the ranges of these left rows."""
        queries = self.left.take(rows)
        row_bytes = 8 * queries.rows.numbers.shape[1] + 2 * queries.rows.marks.shape[1]
        strip = max(1, _STRIP_BYTES // (LANES * row_bytes))
        if self.resident:
            for call in split_by_cost(ranges.sizes, _COLUMN_PAIRS_A_CALL / self.left.metric.cost):
                checkpoint()
                positions = np.arange(call.start, call.stop)
                part = (queries.rows.take(call), positions, *ranges.take(call))
                yield Tile(self.formula, *part, self.right.blocks, 0, strip)
            return

        lowest = ranges.start.min(initial=len(self.right)) // LANES * LANES
        most_queries = _tile_queries(queries)
        width = _TILE_TARGETS * max(1, most_queries // 4 // max(1, len(queries)))
        for first in range(lowest, ranges.stop.max(initial=0), width):
            last = first + width
            clipped = Ranges(np.maximum(ranges.start, first), np.minimum(ranges.stop, last))
            meeting = np.flatnonzero(clipped.sizes > 0)
            for call in split_evenly(len(meeting), most_queries):
                checkpoint()
                positions = meeting[call]
                left = queries.take(positions).compacted()
                right = self.right.take(slice(first, last)).compacted()
                part = (left.rows, positions, *clipped.take(positions))
                yield Tile(_looked_up(left, right), *part, right.blocks, first // LANES, strip)
