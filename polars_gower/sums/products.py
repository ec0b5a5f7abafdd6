"""Products of a table's distance matrix with vectors, which need no matrix on a large table.

Two patterns of nulls fix the weight that their rows share, so a sum between their rows splits by
column. Patterns are taken from the commonest down, each against itself and all that are left, while
that is quicker than measuring the pairs. The rows that remain meet pair by pair.
"""

from typing import NamedTuple, Protocol

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.coverage import distances_to_self, null_patterns
from polars_gower.metric.pairwise import square_distances
from polars_gower.metric.table import Table
from polars_gower.metric.terms import MISSING
from polars_gower.runtime.arrays import Floats, Ints, Offsets, inverse_of, offsets_of, split_evenly
from polars_gower.runtime.simd import LANES
from polars_gower.runtime.tasks import Runner, checkpoint
from polars_gower.sums.pair_by_pair import Members, reduce_by_cluster
from polars_gower.sums.running_sums import Slots, splits_by_column

_SIDE_IF_EXPENSIVE = 10  # Times `most_rows_for_dense_products`: a matrix of up to 200 MB.
_SLOT_COST = 50  # A row's slot in one column, in the columns of a pair, as measured.
_FEWEST_TARGETS_PER_TASK = 8 * LANES
_BYTES_PER_CELL, _BYTES_PER_ROW = 60, 100  # At most, for columns whose values are all distinct.


class Products(Protocol):
    def times(self, vectors: Floats) -> Floats:
        """Each row of `vectors` times the matrix, whose diagonal is 0. Zeros in it save time."""


def products_of(table: Table, runner: Runner, vectors: int = 1) -> Products:
    """Every pair of rows must have a distance.

    So many vectors share the rows between them, and thus visit each pair once between them.
    """
    if not _is_held(table, runner):
        return _ByPattern(table, runner, vectors)
    square = square_distances(Comparison.of(table, table, runner.tuning), runner)
    np.fill_diagonal(square, 0)
    return _Dense(square)


def cost_of_products(table: Table, vectors: int, runner: Runner) -> float:
    """For so many vectors, in the columns of a pair."""
    by_pair = float(len(table)) ** 2 * table.metric.cost
    if not splits_by_column(table):
        return by_pair
    saved, spent = _gains(table, _by_pattern(table)[1], len(table), vectors, runner)
    return by_pair - float(saved.sum() - spent.sum())


def bytes_for_products(table: Table, runner: Runner) -> int:
    if _is_held(table, runner):
        return 8 * len(table) ** 2
    return len(table) * (_BYTES_PER_ROW + _BYTES_PER_CELL * len(table.metric.fields))


def _is_held(table: Table, runner: Runner) -> bool:
    most = runner.tuning.most_rows_for_dense_products
    if table.metric.is_expensive and not splits_by_column(table):
        most *= _SIDE_IF_EXPENSIVE
    return len(table) <= most


class _Dense(NamedTuple):
    square: Floats

    def times(self, vectors: Floats) -> Floats:
        return vectors @ self.square


class _Patterns(NamedTuple):
    """Rows lie by pattern, the commonest first."""

    offsets: Offsets
    weights: Floats  # pattern, column: the column's weight, or 0 if the pattern lacks it


class _ByPattern:
    def __init__(self, table: Table, runner: Runner, vectors: int) -> None:
        self._runner, self._formula = runner, table.metric.formula
        self._order, self._patterns = _by_pattern(table)
        table = table.take(self._order)
        self._slots = Slots.of(table, runner) if splits_by_column(table) else None
        self._swept = 0
        if self._slots is not None:
            slots = len(self._slots.positions)
            self._swept = len(_gains(table, self._patterns, slots, vectors, runner)[0])
        self._paired = slice(self._patterns.offsets[self._swept], len(table))
        paired = table.take(self._paired)
        self._comparison = Comparison.of(paired, paired, runner.tuning)
        self._to_self = distances_to_self(table)

    def times(self, vectors: Floats) -> Floats:
        vectors = np.take(vectors, self._order, axis=1)
        sorted_products = self._runner.map(self._by_column, (), list(vectors), local=True)
        products = np.empty_like(vectors)
        for vector, product, out in zip(vectors, list(sorted_products), products, strict=True):
            product[self._paired] += self._by_pair(vector[self._paired])
            out[self._order] = product - self._to_self * vector
        return products

    def _by_column(self, vector: Floats) -> Floats:
        """The sums over the pairs in which at least one row is of a swept pattern."""
        offsets, weights = self._patterns
        formula, product = self._formula, np.zeros(len(vector))
        for at in range(self._swept):
            assert self._slots is not None
            checkpoint()
            start, middle, stop = offsets[at], offsets[at + 1], offsets[-1]
            own, later, both = slice(start, middle), slice(middle, stop), slice(start, stop)
            shared = (weights[at:] * (weights[at] > 0)).sum(axis=1)
            is_defined, sizes = shared >= formula.least_shared_weight, np.diff(offsets[at:])
            factors = np.repeat(formula.multiplier / np.where(is_defined, shared, np.inf), sizes)
            product[own] += self._slots.summed_terms(both, vector[both] * factors, own)
            if middle < stop:
                terms = self._slots.summed_terms(own, vector[own], later)
                product[later] += terms * factors[middle - start :]
            if formula.is_filled:
                fills = np.repeat(np.where(is_defined, 0, formula.fill), sizes)
                product[own] += (fills * vector[both]).sum()
                product[later] += fills[middle - start :] * vector[own].sum()
        return product

    def _by_pair(self, vector: Floats) -> Floats:
        rows = np.flatnonzero(vector)
        if not len(rows):
            return np.zeros(len(vector))
        size = max(_FEWEST_TARGETS_PER_TASK, self._comparison.rows_per_task(len(rows)))
        shared = (self._comparison, rows, vector[rows])
        sums = self._runner.map(_sums_to, shared, split_evenly(len(vector), size))
        return np.concatenate(list(sums))


def _gains(
    table: Table, patterns: _Patterns, slots: int, vectors: int, runner: Runner
) -> tuple[Floats, Floats]:
    """For each pattern that is worth sweeping, what that saves in pairs and what it costs."""
    sizes, left = np.diff(patterns.offsets), len(table) - patterns.offsets[:-1]
    saved = sizes * (2.0 * left - sizes) * table.metric.cost
    spent = _SLOT_COST * (left * len(table.metric.fields) + float(slots)) * vectors
    count = np.append(saved >= runner.tuning.least_gain_of_a_pattern * spent, False).argmin()
    return saved[:count], spent[:count]


def _sums_to(comparison: Comparison, rows: Ints, weights: Floats, targets: slice) -> Floats:
    """The weighted sum of these rows' distances to each of the targets."""
    count = targets.stop - targets.start
    sources = Members(np.zeros(len(rows), np.int64), weights)
    each_alone, out = Members(np.arange(count), np.ones(count)), np.zeros((1, count))
    to_targets = comparison._replace(right=comparison.right.take(targets))
    reduce_by_cluster(to_targets, rows, sources, each_alone, slice(0, count), False, out)
    return np.asarray(out[0])


def _by_pattern(table: Table) -> tuple[Ints, _Patterns]:
    """The order of the rows, and their patterns."""
    numbers, partial = np.zeros(len(table), np.int64), np.flatnonzero(~table.rows.complete)
    patterns = null_patterns(table.take(partial))
    keys = patterns.view(f"V{patterns.itemsize * patterns.shape[1]}").ravel()
    numbers[partial] = 1 + np.unique(keys, return_inverse=True)[1]
    sizes = np.bincount(numbers)
    commonest = np.argsort(-sizes, stable=True)
    order = np.argsort(inverse_of(commonest)[numbers], stable=True)
    offsets = offsets_of(sizes[commonest[: np.count_nonzero(sizes)]])
    has_value = table.rows.codes[order[offsets[:-1]]] != MISSING
    return order, _Patterns(offsets, has_value * np.array(table.metric.weights))
