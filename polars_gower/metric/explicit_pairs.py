"""The distances of a list of pairs."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import formula_for
from polars_gower.metric.formula import Formula
from polars_gower.metric.kernel import distance_block
from polars_gower.metric.layout import Blocks, Rows, empty_blocks, place
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Array, Floats, Ints, owners_of, run_offsets, split_evenly
from polars_gower.runtime.jit import compiled, signed
from polars_gower.runtime.simd import LANES, store
from polars_gower.runtime.tasks import Runner

_PAIRS_PER_TASK = 1 << 16
_LONG_RUN = 48  # From so many pairs with one left value, preparing that value once is quicker.


class Pairs(NamedTuple):
    rows: Array  # Positions in the left table.
    others: Array  # In the right one.
    distances: Floats

    def take(self, part: Array) -> "Pairs":
        return Pairs(self.rows[part], self.others[part], self.distances[part])


def pair_distances(left: Table, right: Table, rows: Ints, others: Ints, runner: Runner) -> Floats:
    """The distance from `left[rows[i]]` to `right[others[i]]`, for each i."""
    tasks = [(rows[part], others[part]) for part in split_evenly(len(rows), _PAIRS_PER_TASK)]
    return np.concatenate([np.empty(0), *runner.map(measure_pairs, (left, right), tasks)])


def measure_pairs(left: Table, right: Table, pairs: tuple[Ints, Ints]) -> Floats:
    """One task of `pair_distances`."""
    rows, others = pairs
    lookups = {}
    if left.vocabularies:
        # Each pair gets its own term: a lookup of one row, in which pair i reads position i.
        runs = run_offsets(rows)
        left, right = left.take(rows[runs[:-1]]), right.take(others)
        rows, others = owners_of(runs), np.arange(len(rows))
        for column in left.vocabularies:
            lookups[column] = _looked_up_terms(left, right, rows, column)[None]
            left.rows.numbers[:, column], right.rows.numbers[:, column] = 0, others
    distances = np.empty(len(rows) + LANES)
    formula, scratch = formula_for(left, right, lookups), empty_blocks(right.rows, 1)
    _write_distances(formula, left.rows, rows, right.rows, others, distances, scratch)
    return distances[: len(rows)]


def _looked_up_terms(left: Table, right: Table, rows: Ints, column: int) -> Floats:
    """The term from `left[rows[i]]` to `right[i]`, or 0 if either is missing."""
    ours, theirs = left.rows.numbers[rows, column], right.rows.numbers[:, column]
    present = np.flatnonzero(~np.isnan(ours + theirs))
    our_positions = ours[present].astype(np.int64)
    our_values = left.vocabularies[column][our_positions]
    their_values = right.vocabularies[column][theirs[present].astype(np.int64)]

    lookup, terms = left.metric.lookups[column], np.zeros(len(rows))
    runs = run_offsets(our_positions)
    if len(present) < _LONG_RUN * len(runs):
        terms[present] = lookup.paired(our_values, their_values)
    else:
        for start, stop in pairwise(runs.tolist()):
            one_value = our_values[start : start + 1]
            terms[present[start:stop]] = lookup.between(one_value, their_values[start:stop])[0]
    return terms


@compiled
def _write_distances(
    formula: Formula,
    left: Rows,
    rows: Ints,
    right: Rows,
    others: Ints,
    out: Floats,
    scratch: Blocks,
) -> None:
    """Neighbouring pairs with the same left row fill one block."""
    start = block = signed(0)
    while start < len(rows):
        stop = start
        while stop < min(len(rows), start + LANES) and rows[stop] == rows[start]:
            place(right, others[stop], scratch, block, stop - start)
            stop += 1
        coverage = formula.least_shared_weight
        store(out, start, distance_block(formula, left, rows[start], scratch, block, coverage))
        start = stop
