"""Sums of distances between clusters, column by column, without visiting pairs of rows.

Where one row of a pair is complete, the other fixes the denominator, so the sum splits into a
sum for each column. Along sorted numbers, the summed gap to a cluster is a line that bends at
the cluster's own values; for codes it is a histogram. One sweep serves `LANES` clusters.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.formula import Shape
from polars_gower.metric.layout import aligned_zeros
from polars_gower.metric.table import Table
from polars_gower.metric.terms import MISSING
from polars_gower.runtime.arrays import Array, Codes, Floats, Ints
from polars_gower.runtime.jit import compiled, inline
from polars_gower.runtime.simd import LANES, as_floats, load, multiply_add, store

# The rows of a sweep's state, which has a lane for each source cluster. At a value x, the summed
# gap to the cluster is `(x - anchor) * slope + level`.
_TOTAL, _ANCHOR, _SLOPE, _LEVEL = range(4)


class Entries(NamedTuple):
    """For each column, its distinct pairs of value and cluster, sorted by value."""

    values: Floats
    clusters: Codes
    weights: Floats
    columns: Ints  # The offsets of each column's entries.
    scales: Floats  # Each column's weight for one unit of gap, or for a mismatch.
    number_count: int  # The columns of numbers come before those of categories.


def entries_of(table: Table, rows: Ints, clusters: Ints, weights: Floats) -> Entries:
    """The rows must come cluster by cluster."""
    taken, coded = table.rows.take(rows), table.metric.categories
    linear = [field for field in table.metric.numbers if field.shape == Shape.LINEAR]
    numbers = taken.numbers.T[[field.number for field in linear]]
    codes = taken.codes.T[[field.code for field in coded]]
    values = np.empty((len(linear) + len(coded), len(rows)))
    np.concatenate([numbers, np.where(codes == MISSING, np.nan, codes)], out=values)
    scales = np.array([field.scale for field in (*linear, *coded)])

    room = values.size
    entries = Entries(
        np.empty(room),
        np.empty(room, np.int32),
        np.empty(room),
        np.zeros(len(values) + 1, np.int64),
        scales,
        len(linear),
    )
    _pool(values, _stable_order(values), clusters, weights, entries)
    count = entries.columns[-1]
    return entries._replace(
        values=entries.values[:count].copy(),
        clusters=entries.clusters[:count].copy(),
        weights=entries.weights[:count].copy(),
    )


def _stable_order(values: Floats) -> Ints:
    """Of each row, nulls last. NumPy sorts 16 bits by radix, and what is nearly sorted quickly."""
    low = np.fmin.reduce(values, axis=1, keepdims=True, initial=np.inf)
    high = np.fmax.reduce(values, axis=1, keepdims=True, initial=-np.inf)
    with np.errstate(all="ignore"):
        coarse = np.fmin((values - low) * (0xFFFE / (high - low)), 0xFFFF).astype(np.uint16)
    order = np.argsort(coarse, stable=True)
    starts = np.arange(len(values))[:, None] * coarse.shape[1]
    return np.asarray(order.take(np.argsort(values.take(order + starts), stable=True) + starts))


@compiled
def _pool(values: Floats, order: Ints, clusters: Ints, weights: Floats, out: Entries) -> None:
    """Add up the weights of the rows that have one value and one cluster."""
    count = 0
    for column in range(len(values)):
        last_value, last_cluster, weight = np.nan, 0, 0.0
        for row in order[column]:
            value, cluster = values[column, row], clusters[row]
            if np.isnan(value):
                break
            is_new = (value != last_value) | (cluster != last_cluster)
            count += is_new
            weight = weights[row] + weight * (not is_new)
            out.values[count - 1], out.clusters[count - 1] = value, cluster
            out.weights[count - 1] = weight
            last_value, last_cluster = value, cluster
        out.columns[column + 1] = count


def add_sums(sources: Entries, targets: Entries, out: Floats) -> None:
    """Add to `out[target, source]`, for sources numbered below `LANES`."""
    _sweep(sources, targets, out, aligned_zeros((4, LANES)))


@compiled
def _sweep(sources: Entries, targets: Entries, out: Floats, state: Floats) -> None:
    for column in range(len(sources.scales)):
        start, stop = sources.columns[column], sources.columns[column + 1]
        for part in range(len(state)):
            store(state, part, as_floats(0.0))
        for at in range(start, stop):
            state[_TOTAL, sources.clusters[at]] += sources.weights[at]
        if column >= sources.number_count:
            _sweep_codes(sources, targets, column, out, state)
        else:
            _sweep_numbers(sources, targets, column, out, state)


@inline
def _sweep_numbers(
    sources: Entries, targets: Entries, column: int, out: Floats, state: Array
) -> None:
    """Walk up the targets' values. Each source value that is passed bends its cluster's line."""
    start, stop = sources.columns[column], sources.columns[column + 1]
    # Measuring from each cluster's median keeps tight clusters free of cancellation.
    for at in range(start, stop):
        lane = sources.clusters[at]
        if -2 * state[_SLOPE, lane] <= state[_TOTAL, lane]:
            state[_ANCHOR, lane] = sources.values[at]
        state[_SLOPE, lane] -= sources.weights[at]
    for at in range(start, stop):
        lane = sources.clusters[at]
        state[_LEVEL, lane] += sources.weights[at] * (sources.values[at] - state[_ANCHOR, lane])

    value, gaps = np.nan, as_floats(0.0)
    for at in range(targets.columns[column], targets.columns[column + 1]):
        if targets.values[at] != value:
            value = targets.values[at]
            while start < stop and sources.values[start] < value:
                lane, twice = sources.clusters[start], 2 * sources.weights[start]
                state[_SLOPE, lane] += twice
                state[_LEVEL, lane] -= twice * (sources.values[start] - state[_ANCHOR, lane])
                start += 1
            offset = value - load(state, _ANCHOR)
            gaps = multiply_add(offset, load(state, _SLOPE), load(state, _LEVEL))
        cluster, weight = targets.clusters[at], targets.weights[at] * sources.scales[column]
        store(out, cluster, multiply_add(gaps, weight, load(out, cluster)))


@inline
def _sweep_codes(
    sources: Entries, targets: Entries, column: int, out: Floats, state: Array
) -> None:
    start, stop = sources.columns[column], sources.columns[column + 1]
    code, others = np.nan, as_floats(0.0)
    for at in range(targets.columns[column], targets.columns[column + 1]):
        if targets.values[at] != code:
            code = targets.values[at]
            store(state, _LEVEL, load(state, _TOTAL))
            while start < stop and sources.values[start] <= code:
                if sources.values[start] == code:
                    state[_LEVEL, sources.clusters[start]] -= sources.weights[start]
                start += 1
            others = load(state, _LEVEL)
        cluster, weight = targets.clusters[at], targets.weights[at] * sources.scales[column]
        store(out, cluster, multiply_add(others, weight, load(out, cluster)))
