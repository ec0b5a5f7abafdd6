"""Principal coordinates (Gower, Biometrika 53, 1966): the axes that show the most variation.

They are the leading eigenvectors of the double-centred matrix -D / 2, each times the root of its
eigenvalue. The eigensolver needs only products with that matrix. Identical rows are collapsed, and
weighing them by the roots of their counts keeps it symmetric.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polars_gower.metric.distinct import GroupedTable
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Floats, slices_of
from polars_gower.runtime.tasks import Runner
from polars_gower.sums import Products, bytes_for_products, products_of, splits_by_column
from polars_gower.verbs.embedding.eigenvectors import (
    NOISE,
    all_eigenvectors,
    leading_eigenvectors,
    vector_count,
)

MOST_DIMENSIONS = 1000
_USUAL_PRODUCTS = 40
_MOST_ROWS_FOR_A_SPECTRUM = 2000  # All their eigenvalues take about half a second.


class Embedding(NamedTuple):
    coordinates: Floats  # row, axis
    is_arbitrary: bool  # Whether so many axes tie that rounding has chosen among them.


def principal_coordinates(grouped: GroupedTable, dimensions: int, runner: Runner) -> Embedding:
    """Each group has its own axes. An axis without a positive eigenvalue is all 0."""
    table, distinct = grouped.table, grouped.distinct()
    spans, copies = slices_of(distinct.groups), distinct.copies
    largest = distinct.table.take(max(spans, key=lambda rows: rows.stop - rows.start))
    vectors = min(len(largest), vector_count(dimensions))
    runner.require(
        bytes_for_products(largest, runner)
        + 8 * (4 * vectors * len(largest) + 3 * dimensions * len(table)),
        f"{dimensions:,} axes of {len(table):,} rows",
        "ask for fewer dimensions, or embed fewer rows",
    )

    coordinates = np.zeros((len(distinct.table), dimensions))
    is_arbitrary = False
    for rows in runner.progress.over(spans, "groups"):
        if rows.stop - rows.start > 1:
            axes, is_open = _axes(distinct.table.take(rows), copies[rows], dimensions, runner)
            coordinates[rows, : len(axes)] = axes.T
            is_arbitrary |= is_open
    return Embedding(distinct.expanded(coordinates), is_arbitrary)


def total_variation(grouped: GroupedTable, runner: Runner) -> float:
    """The sum of one group's positive eigenvalues, or NaN if it is too large to find them all.

    The trace is that sum only if no eigenvalue is negative, as with plain columns without nulls.
    """
    table, distinct = grouped.table, grouped.distinct()
    is_euclidean = splits_by_column(table) and not table.nullable.any()
    if not is_euclidean and len(distinct.table) > _MOST_ROWS_FOR_A_SPECTRUM:
        return np.nan
    if is_euclidean:
        return _DoubleCentred.of(distinct.table, distinct.copies, runner).trace
    held = Runner(replace(runner.tuning, most_rows_for_dense_products=_MOST_ROWS_FOR_A_SPECTRUM))
    matrix = _DoubleCentred.of(distinct.table, distinct.copies, held)
    if matrix.trace <= 0:
        return 0.0
    values = np.linalg.eigvalsh(matrix.times(np.eye(len(distinct.table))))
    return float(values[values > 0].sum() * matrix.trace)


class _DoubleCentred(NamedTuple):
    products: Products
    roots: Floats  # Of the copies.
    row_count: float
    trace: float

    @staticmethod
    def of(table: Table, copies: Floats, runner: Runner) -> "_DoubleCentred":
        products, rows = products_of(table, runner), copies.sum()
        trace = (products.times(copies[None])[0] * copies).sum() / (2 * rows)
        return _DoubleCentred(products, np.sqrt(copies), rows, float(trace))

    def times(self, vectors: Floats) -> Floats:
        """Takes vectors as rows. The matrix is scaled to a trace of 1."""
        products = self.products.times(self._centred(vectors) * self.roots)
        return self._centred(products * self.roots / (-2 * self.trace))

    def _centred(self, vectors: Floats) -> Floats:
        means = (vectors * self.roots).sum(axis=1, keepdims=True) / self.row_count
        return np.asarray(vectors - means * self.roots)


def _axes(table: Table, copies: Floats, dimensions: int, runner: Runner) -> tuple[Floats, bool]:
    """Those with a positive eigenvalue, and whether the last are an arbitrary choice."""
    matrix = _DoubleCentred.of(table, copies, runner)
    if matrix.trace <= 0:
        return np.empty((0, len(table))), False

    def times(vectors: Floats) -> Floats:
        runner.progress.advance(1)
        return matrix.times(vectors)

    runner.progress.begin("axes", _USUAL_PRODUCTS + 2 * vector_count(dimensions))
    most_dense = max(runner.tuning.most_rows_for_dense_eigenvectors, vector_count(dimensions))
    solve = all_eigenvectors if len(table) <= most_dense else leading_eigenvectors
    shares, vectors, has_all_ties = solve(times, len(table), dimensions)
    order = np.argsort(-shares, stable=True)[: np.count_nonzero(shares > NOISE)]
    axes = vectors[order] / matrix.roots * np.sqrt(matrix.trace * shares[order, None])

    ties = np.flatnonzero(np.diff(shares[order], prepend=np.inf, append=-np.inf) < -NOISE)
    for tied in slices_of(ties):
        if tied.start < dimensions:
            _turn_to_farthest_rows(axes[tied], dimensions - tied.start)
    return axes[:dimensions], not has_all_ties


def _turn_to_farthest_rows(axes: Floats, wanted: int) -> None:
    """Any rotation of tied axes is as good, so each in turn points at the row farthest out.

    Of rows that are equally far out, the first by value counts. For one axis this sets the sign.
    """
    rest = axes.copy()
    for axis in axes[:wanted]:
        lengths = np.linalg.norm(rest, axis=0)
        farthest = np.argmax(lengths >= (1 - 1e-6) * lengths.max())
        direction = rest[:, farthest] / lengths[farthest]
        axis[:] = np.einsum("a,ar", direction, rest)
        rest -= direction[:, None] * axis
