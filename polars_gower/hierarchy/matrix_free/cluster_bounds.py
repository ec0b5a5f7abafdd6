"""Lower bounds on the distance between two clusters, from their summaries.

In one column, the mean term between two clusters is their two spreads plus a *separation*, which
is never negative (it is half the energy distance). For numbers, the mean gap is also at least the
gap between the means, so the separation is at least the gap between the summaries' intervals. For
categories, it is half the squared Euclidean distance between the shares.

With nulls, a column counts for the share of the pairs that have it, and no pair divides by more
than the weight that the two clusters share.

That bounds the mean distance, which is average and weighted linkage. Ward's distance is the mean
distance less a known amount for each cluster, times a factor of their sizes.
"""

import math
from typing import NamedTuple

from polars_gower.hierarchy.lance_williams import ward_factor
from polars_gower.hierarchy.matrix_free.clusters import Clusters
from polars_gower.hierarchy.matrix_free.summaries import (
    INNER,
    OFFSET,
    SIZE,
    SURE_SPREAD,
    Layout,
    summarise,
)
from polars_gower.hierarchy.methods import Method
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.formula import Formula
from polars_gower.metric.kernel import nan_to_zero, shared_weight
from polars_gower.metric.layout import Blocks, Rows
from polars_gower.runtime.arrays import NOT_FOUND, Floats, Ints, Record
from polars_gower.runtime.jit import inline
from polars_gower.runtime.simd import Lanes, as_floats, greater, load, multiply_add, where
from polars_gower.runtime.tasks import Runner

# Of the greatest distance. Rounding moves a mean of a million values by far less.
_MARGIN = 1e-11


class ClusterBound(NamedTuple):
    """The `Measure` of summaries."""

    layout: Layout
    margin: float
    is_ward: bool

    def to_rows(
        self, formula: Formula, rows: Rows, row: int, blocks: Blocks, block: int, least: float
    ) -> Lanes:
        ours, last = rows.numbers[row], self.layout.width
        terms = ours[last + SURE_SPREAD] + _theirs(blocks, block, last + SURE_SPREAD)
        for column in self.layout.columns:
            if column["number"] != NOT_FOUND:
                separation = _between_intervals(column, ours, blocks, blocks, block)
            else:
                separation = _between_categories(column, rows, row, blocks, block)
            at = column["presence"]
            if at != NOT_FOUND:
                presence = _theirs(blocks, block, at)
                separation = separation * (ours[at] * presence)
                terms = terms + (
                    ours[at + 1] * presence + ours[at] * _theirs(blocks, block, at + 1)
                )
            terms = multiply_add(separation, column["scale"], terms)

        mean = _averaged(self, formula, terms, rows, row, blocks, block)
        if formula.is_squared:
            mean = mean * mean
        if self.is_ward:
            mean = mean - (ours[last + INNER] + _theirs(blocks, block, last + INNER))
        return _linked(self, mean - self.margin, ours, blocks, block)

    def to_boxes(
        self,
        formula: Formula,
        rows: Rows,
        row: int,
        low: Blocks,
        high: Blocks,
        block: int,
        least: float,
    ) -> Lanes:
        """A cluster's spreads and `INNER` nearly cancel, so a box bounds their difference."""
        ours, last = rows.numbers[row], self.layout.width
        terms, offset = as_floats(ours[last + SURE_SPREAD]), _theirs(low, block, last + OFFSET)
        for column in self.layout.columns:
            if column["number"] != NOT_FOUND:
                separation = _between_intervals(column, ours, low, high, block)
            else:
                separation = _to_box_of_categories(column, rows, row, low, high, block)
            at = column["presence"]
            if at != NOT_FOUND:
                presence = _theirs(low, block, at)
                separation = separation * (ours[at] * presence)
                terms = multiply_add(presence, ours[at + 1], terms)
                if ours[at] < 1:  # Their spread counts only against our values.
                    offset = offset - (1 - ours[at]) * _theirs(high, block, at + 2)
            terms = multiply_add(separation, column["scale"], terms)

        mean = _averaged(self, formula, terms, rows, row, high, block) + offset
        if formula.is_squared:
            mean = greater(mean, 0.0) * mean
        if self.is_ward:
            mean = mean - ours[last + INNER]
            if not self.layout.subtracts_inner:
                mean = mean - _theirs(high, block, last + INNER)
        # A wider margin keeps a box below its rows' bounds, however the two round.
        return _linked(self, mean - 2 * self.margin, ours, low, block)


@inline
def _theirs(blocks: Blocks, block: int, place: int) -> Lanes:
    return load(blocks.numbers, (block, place))


@inline
def _between_intervals(
    column: Record, ours: Floats, low: Blocks, high: Blocks, block: int
) -> Lanes:
    above = _theirs(low, block, column["number"]) - ours[column["more"]]
    below = ours[column["number"]] - _theirs(high, block, column["more"])
    return nan_to_zero(greater(above, below))


@inline
def _between_categories(column: Record, rows: Rows, row: int, blocks: Blocks, block: int) -> Lanes:
    at, ours = column["more"], rows.numbers[row]
    mode, rest = _theirs(blocks, block, at), _theirs(blocks, block, at + 1)
    on_modes, on_rests = ours[at] - mode, ours[at + 1] - rest
    if_same = (on_modes * on_modes + on_rests * on_rests) * 0.5
    is_same = load(blocks.codes, (block, column["code"])) == rows.codes[row, column["code"]]
    return where(is_same, if_same, _between_modes(column, ours, mode, rest))


@inline
def _to_box_of_categories(
    column: Record, rows: Rows, row: int, low: Blocks, high: Blocks, block: int
) -> Lanes:
    at, code = column["more"], rows.codes[row, column["code"]]
    is_below = load(high.codes, (block, column["code"])) < code
    is_above = load(low.codes, (block, column["code"])) > code
    mode, rest = _theirs(low, block, at), _theirs(high, block, at + 1)
    return where(is_below | is_above, _between_modes(column, rows.numbers[row], mode, rest), 0.0)


@inline
def _between_modes(column: Record, ours: Floats, their_mode: Lanes, their_rest: Lanes) -> Lanes:
    """For different modes. A cluster's share of the other's mode is within the norm of its rest."""
    at_ours = greater(ours[column["more"]] - their_rest, 0.0)
    at_theirs = greater(their_mode - ours[column["more"] + 1], 0.0)
    return (at_ours * at_ours + at_theirs * at_theirs) * 0.5


@inline
def _averaged(
    bound: ClusterBound,
    formula: Formula,
    terms: Lanes,
    rows: Rows,
    row: int,
    fullest: Blocks,
    block: int,
) -> Lanes:
    weight = shared_weight(formula, rows, row, fullest, block)
    return nan_to_zero(terms * bound.layout.multiplier / weight)


@inline
def _linked(bound: ClusterBound, mean: Lanes, ours: Floats, low: Blocks, block: int) -> Lanes:
    if not bound.is_ward:
        return greater(mean, 0.0)
    size = bound.layout.width + SIZE
    return greater(mean, 0.0) * ward_factor(ours[size], _theirs(low, block, size))


def can_bound(formula: Formula) -> bool:
    """Caps and the other shapes of term have no such split, and a fill ignores the terms."""
    return formula.is_plain and not formula.is_filled


def bounds_between(
    clusters: Clusters, wanted: Ints, rows: Comparison, runner: Runner
) -> Comparison:
    """The summaries of some clusters against themselves. `rows` compares the rows."""
    formula = rows.formula
    layout = Layout.of(rows.left, formula, clusters.method)
    summaries = summarise(clusters, wanted, rows.left, layout, runner)
    greatest = layout.multiplier * max(1.0, math.fsum(formula.gaps["scale"] * summaries.high))
    margin = _MARGIN * greatest ** (2 if formula.is_squared else 1)
    bound = ClusterBound(layout, margin, clusters.method == Method.WARD)
    return Comparison(summaries, summaries, True, formula, bound)


def first_rows_between(clusters: Clusters, rows: Comparison, runner: Runner) -> Comparison:
    """The bounds of complete linkage: any one pair of rows is within the greatest distance."""
    firsts = rows.left.take(clusters.firsts)
    return Comparison.of(firsts, firsts, runner.tuning)
