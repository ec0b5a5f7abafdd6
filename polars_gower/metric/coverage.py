"""Finding pairs of rows that share too little to have a distance."""

import numpy as np

from polars_gower.metric.table import Table
from polars_gower.metric.terms import MISSING
from polars_gower.runtime.arrays import (
    NOT_FOUND,
    Flags,
    Floats,
    Ints,
    Offsets,
    owners_of,
    split_by_cost,
)
from polars_gower.runtime.jit import compiled
from polars_gower.runtime.simd import lowest_bit
from polars_gower.runtime.tasks import Runner

_PAIRS_PER_TASK = 1 << 25


def is_always_defined(table: Table, other: Table | None = None) -> bool:
    """Whether the columns without nulls are enough by themselves."""
    nullable = table.nullable if other is None else table.nullable | other.nullable
    certain = np.dot(table.metric.weights, ~nullable)
    return bool(certain >= table.metric.formula.least_shared_weight)


def covered_weight(table: Table) -> Floats:
    """Each row's weight of columns that are not missing."""
    covered = np.zeros(len(table))
    for codes, weight in zip(table.rows.codes.T, table.metric.weights, strict=True):
        covered += weight * (codes != MISSING)
    return covered


def lacks_coverage(table: Table) -> Flags:
    """The rows that have no distance to any row."""
    if is_always_defined(table):
        return np.zeros(len(table), np.bool_)
    return covered_weight(table) < table.metric.formula.least_shared_weight


def distances_to_self(table: Table) -> Floats:
    """What the kernel gives for a row and itself: 0, unless it is filled for lack of coverage."""
    fill = table.metric.fill**2 if table.metric.is_squared else table.metric.fill
    return np.where(lacks_coverage(table), fill, 0.0)


def null_patterns(table: Table) -> Ints:
    """For each row, words with a bit for each column that it has a value in."""
    packed = np.packbits(table.rows.codes != MISSING, axis=1, bitorder="little")
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view("<i8")


def undefined_pair(table: Table, groups: Offsets, runner: Runner) -> tuple[int, int] | None:
    """Two rows of one group that have no distance, if there are any."""
    if is_always_defined(table):
        return None
    owners = owners_of(groups)
    is_isolated = lacks_coverage(table) & (np.diff(groups) > 1)[owners]
    if is_isolated.any():
        row = int(is_isolated.argmax())
        first = int(groups[owners[row]])
        return first, max(row, first + 1)

    # One row stands for all in its group with the same nulls.
    patterns = null_patterns(table)
    keyed = np.column_stack([owners, patterns])
    rows = np.sort(np.unique(keyed.view(f"V{keyed.strides[0]}"), return_index=True)[1])
    stops = np.searchsorted(rows, groups)[owners[rows] + 1]
    shared = (patterns[rows], stops, np.array(table.metric.weights))
    least = table.metric.formula.least_shared_weight
    tasks = split_by_cost(stops - np.arange(len(rows)), _PAIRS_PER_TASK)
    found = runner.map(
        lambda task: _first_undefined(*shared, least, task.start, task.stop), (), tasks, local=True
    )
    return next(((int(rows[a]), int(rows[b])) for a, b in found if a != NOT_FOUND), None)


@compiled
def _first_undefined(
    patterns: Ints, stops: Ints, weights: Floats, least: float, start: int, stop: int
) -> tuple[int, int]:
    for row in range(start, stop):
        for other in range(row + 1, stops[row]):
            shared = 0.0
            for word in range(patterns.shape[1]):
                both = patterns[row, word] & patterns[other, word]
                while both and shared < least:
                    shared += weights[64 * word + lowest_bit(both)]
                    both &= both - 1
            if shared < least:
                return row, other
    return NOT_FOUND, NOT_FOUND
