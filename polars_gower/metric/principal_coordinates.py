"""Principal coordinates (Gower, Biometrika 53, 1966): the axes that show the most variation.

They are the leading eigenvectors of the double-centred matrix -D / 2, each times the root of its
eigenvalue. The eigensolver needs only products with that matrix. Identical rows are collapsed, and
weighing them by the roots of their counts keeps it symmetric.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polars_gower.metric.distinct import distinct_rows
from polars_gower.metric.products import bytes_for_products, products_of
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Floats, Offsets, slices_of
from polars_gower.runtime.tasks import Runner

MOST_DIMENSIONS = 1000
_NOISE = 1e-10  # An eigenvalue below this share of the whole variation is rounding.
_PRECISION = 1e-12
_PRECISION_OF_A_CHECK, _VECTORS_OF_A_CHECK = 1e-3, 8
_FEWEST_VECTORS = 20  # What SciPy keeps by default.
_USUAL_PRODUCTS = 40

_Operator = Callable[[Floats], Floats]  # Takes vectors as rows.


class Embedding(NamedTuple):
    coordinates: Floats  # row, axis
    shares: Floats  # group, axis: of the group's variation


def principal_coordinates(
    table: Table, groups: Offsets, dimensions: int, runner: Runner
) -> Embedding:
    """Each group has its own axes. An axis without a positive eigenvalue is all 0."""
    distinct = distinct_rows(table, groups)
    spans, copies = slices_of(distinct.groups), distinct.copies
    largest = distinct.table.take(max(spans, key=lambda rows: rows.stop - rows.start))
    vectors = min(len(largest), _vector_count(dimensions))
    runner.require(
        bytes_for_products(largest, runner)
        + 8 * (4 * vectors * len(largest) + 3 * dimensions * len(table)),
        f"{dimensions:,} axes of {len(table):,} rows",
        "ask for fewer dimensions, or embed fewer rows",
    )

    coordinates = np.zeros((len(distinct.table), dimensions))
    shares = np.zeros((len(spans), dimensions))
    for at, rows in enumerate(runner.progress.over(spans, "groups")):
        if rows.stop - rows.start > 1:
            axes, found = _axes(distinct.table.take(rows), copies[rows], dimensions, runner)
            coordinates[rows, : len(axes)], shares[at, : len(axes)] = axes.T, found
    return Embedding(distinct.expanded(coordinates), shares)


def _axes(table: Table, copies: Floats, dimensions: int, runner: Runner) -> tuple[Floats, Floats]:
    """Those with a positive eigenvalue, and their shares of the variation."""
    products, roots, rows = products_of(table, runner), np.sqrt(copies), copies.sum()
    variation = (products.times(copies[None])[0] * copies).sum() / (2 * rows)
    if variation <= 0:
        return np.empty((0, len(table))), np.empty(0)

    def centred(vectors: Floats) -> Floats:
        means = (vectors * roots).sum(axis=1, keepdims=True) / rows
        return np.asarray(vectors - means * roots)

    def times(vectors: Floats) -> Floats:
        runner.progress.advance(1)
        return centred(products.times(centred(vectors) * roots) * roots / (-2 * variation))

    runner.progress.begin("axes", _USUAL_PRODUCTS + 2 * _vector_count(dimensions))
    most_dense = max(runner.tuning.most_rows_for_dense_eigenvectors, _vector_count(dimensions))
    solve = _dense_eigenvectors if len(table) <= most_dense else _leading_eigenvectors
    shares, vectors = solve(times, len(table), dimensions)
    leading = np.argsort(-shares, stable=True)[:dimensions]
    leading = leading[shares[leading] > _NOISE]
    axes = vectors[leading] / roots * np.sqrt(variation * shares[leading, None])
    return axes * _signs(axes), shares[leading]


def _dense_eigenvectors(times: _Operator, size: int, count: int) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(times(np.eye(size)))
    return values, vectors.T


def _leading_eigenvectors(times: _Operator, size: int, count: int) -> tuple[Floats, Floats]:
    """At least the leading `count`.

    Lanczos's method can miss the repeats of an eigenvalue, which balanced categories give. So it
    is started afresh on what the vectors found leave, until that holds nothing greater.
    """
    from scipy.sparse.linalg import LinearOperator, eigsh

    values, vectors, rng = np.empty(0), np.empty((0, size)), np.random.default_rng(0)

    def shifted_rest(vector: Floats) -> Floats:
        # Adding 1 makes SciPy's relative precision an absolute one, which a value of 0 can meet.
        rest = times(vector[None])[0] - np.einsum("a,ar", values * _dot(vectors, vector), vectors)
        return np.asarray(rest + vector)

    def solve(count: int, precision: float, room: int) -> tuple[Floats, Floats]:
        operator = LinearOperator((size, size), shifted_rest, dtype=np.float64)
        found, columns = eigsh(operator, count, which="LA", ncv=room, tol=precision, rng=rng)
        return found - 1, columns.T

    wanted = count
    while True:
        more, their_vectors = solve(wanted, _PRECISION, _vector_count(wanted))
        values, vectors, wanted = np.append(values, more), np.vstack([vectors, their_vectors]), 1
        if count == 1:
            return values, vectors
        (greatest_left,), _ = solve(1, _PRECISION_OF_A_CHECK, _VECTORS_OF_A_CHECK)
        if greatest_left <= max(np.sort(values)[-count], 0) + _NOISE:
            return values, vectors


def _dot(vectors: Floats, vector: Floats) -> Floats:
    return np.asarray(np.einsum("ar,r", vectors, vector))


def _vector_count(dimensions: int) -> int:
    return max(2 * dimensions + 1, _FEWEST_VECTORS)


def _signs(axes: Floats) -> Floats:
    """The row that lies farthest out is on the positive side; in a tie, the first by value."""
    sizes = np.abs(axes)
    farthest = (sizes >= (1 - 1e-6) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    return np.asarray(np.sign(np.take_along_axis(axes, farthest[:, None], axis=1)))
