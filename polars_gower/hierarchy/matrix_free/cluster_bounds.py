"""Lower bounds on the distance between two clusters, from one summary row for each.

In a column of numbers, the mean gap between two clusters' rows is at least the gap between their
means (Jensen's inequality). In a column of categories, the modes and their shares limit how many
pairs can match. With nulls, a column counts for the share of the pairs that have it, and no pair
divides by more than the weight that the two clusters share.

That bounds the mean distance, which is average and weighted linkage and is below complete linkage.
Ward's distance is the mean distance less a known amount for each cluster, times a factor of sizes.

The summaries are a table, and `ClusterBound` stands in for its formula. So the same searches that
find near rows find near clusters.
"""

import math
from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.lance_williams import ward_factor
from polars_gower.hierarchy.matrix_free.clusters import Clusters
from polars_gower.hierarchy.methods import Method
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.formula import Formula, Shape
from polars_gower.metric.kernel import gaps_to, nan_to_zero, shared_weight
from polars_gower.metric.layout import Blocks, Rows
from polars_gower.metric.table import Table
from polars_gower.metric.terms import MISSING
from polars_gower.runtime.arrays import NOT_FOUND, Array, Flags, Floats, Ints, split_by_cost
from polars_gower.runtime.jit import compiled, inline
from polars_gower.runtime.simd import (
    Lanes,
    as_floats,
    greater,
    lesser,
    load,
    multiply_add,
    where,
)
from polars_gower.runtime.tasks import Runner

_ROWS_PER_TASK = 1 << 15
# Of the greatest distance. Rounding moves a mean of a million values by far less.
_MARGIN = 1e-11

# Where a summary row's numbers describe one column. The means lie where a row has its values.
_COLUMN = np.dtype(
    [
        ("number", "i8"),  # Its place among the numbers; `NOT_FOUND` for a category.
        ("code", "i8"),  # A summary's code is the mode, or just whether any row has a number.
        ("scale", "f8"),
        ("lowest", "f8"),  # Means are measured from here, to keep their digits.
        ("presence", "i8"),  # The share of the rows with a value; `NOT_FOUND` if there is no null.
        ("mode_share", "i8"),  # The Euclidean norm of all the categories' shares comes next.
    ]
)


class ClusterBound(NamedTuple):
    # What the searches read of any formula.
    runs: Array
    parts: Array
    nullable: Flags
    least_shared_weight: float

    columns: Array
    size: int  # The places of a cluster's size, and of what Ward subtracts for it.
    inner: int
    multiplier: float  # Of the mean term.
    margin: float
    is_squared: bool
    is_ward: bool

    def to_rows(self, rows: Rows, row: int, blocks: Blocks, block: int, least: float) -> Lanes:
        terms, ours = as_floats(0.0), rows.numbers[row]
        for column in self.columns:
            our_presence, their_presence = _presences(column, ours, blocks, block)
            if column["number"] != NOT_FOUND:
                term = gaps_to(ours[column["number"]], blocks, None, block, column["number"])
                if column["presence"] != NOT_FOUND:
                    term = nan_to_zero(term) * (our_presence * their_presence)
            else:
                at = column["mode_share"]
                our_mode, their_mode = ours[at], load(blocks.numbers, (block, at))
                our_rest, their_rest = our_presence - our_mode, their_presence - their_mode
                mode_meets_rest = our_mode * their_rest + our_rest * their_mode
                # Different modes never match, and a row of the rest matches only one of the
                # other's mode and the other's rest.
                if_different = our_mode * their_mode + lesser(
                    mode_meets_rest, our_rest * their_rest
                )
                is_same = (
                    load(blocks.codes, (block, column["code"])) == rows.codes[row, column["code"]]
                )
                # By the Cauchy-Schwarz inequality, no more than this share of the pairs match.
                matching = ours[at + 1] * load(blocks.numbers, (block, at + 1))
                term = where(is_same, mode_meets_rest, if_different)
                term = greater(term, our_presence * their_presence - matching)
            terms = multiply_add(term, column["scale"], terms)
        return _linked(self, terms, rows, row, blocks, blocks, block, self.margin)

    def to_boxes(
        self, rows: Rows, row: int, low: Blocks, high: Blocks, block: int, least: float
    ) -> Lanes:
        terms, ours = as_floats(0.0), rows.numbers[row]
        for column in self.columns:
            our_presence, their_presence = _presences(column, ours, low, block)
            if column["number"] != NOT_FOUND:
                term = gaps_to(ours[column["number"]], low, high, block, column["number"])
                term = nan_to_zero(term) * (our_presence * their_presence)
            else:
                at, code = column["mode_share"], rows.codes[row, column["code"]]
                lowest = load(low.codes, (block, column["code"]))
                closest = lesser(load(high.codes, (block, column["code"])), greater(lowest, code))
                term = where(closest == code, 0.0, ours[at] * load(low.numbers, (block, at)))
                matching = ours[at + 1] * load(high.numbers, (block, at + 1))
                term = greater(term, our_presence * their_presence - matching)
            terms = multiply_add(term, column["scale"], terms)
        # A wider margin keeps a box below its rows' bounds, however the two round.
        return _linked(self, terms, rows, row, low, high, block, 2 * self.margin)


@inline
def _presences(column: Array, ours: Floats, blocks: Blocks, block: int) -> tuple[float, Lanes]:
    if column["presence"] == NOT_FOUND:
        return 1.0, as_floats(1.0)
    return ours[column["presence"]], load(blocks.numbers, (block, column["presence"]))


@inline
def _linked(
    bound: ClusterBound,
    terms: Lanes,
    rows: Rows,
    row: int,
    low: Blocks,
    high: Blocks,
    block: int,
    margin: float,
) -> Lanes:
    """From the summed terms to the distance of the linkage."""
    weight = as_floats(bound.parts[0]["weight"])
    if not (rows.complete[row] and high.complete[block]):
        weight = shared_weight(bound, rows, row, high, block)  # type: ignore[arg-type]
    mean = nan_to_zero(terms * bound.multiplier / weight)
    if bound.is_squared:
        mean = mean * mean
    if not bound.is_ward:
        return greater(mean - margin, 0.0)
    inner = rows.numbers[row, bound.inner] + load(high.numbers, (block, bound.inner))
    factor = ward_factor(rows.numbers[row, bound.size], load(low.numbers, (block, bound.size)))
    return greater(mean - inner - margin, 0.0) * factor


def can_bound(formula: Formula) -> bool:
    """Caps and the other shapes of term break Jensen's inequality, and a fill ignores the terms."""
    return formula.is_plain and not formula.is_filled


def summarise(clusters: Clusters, wanted: Ints, rows: Comparison, runner: Runner) -> Comparison:
    """The summaries of some clusters against themselves. `rows` compares the rows."""
    table, formula = rows.left, rows.formula
    columns, width = _layout(table, formula)
    spread = np.nan_to_num(table.high - table.low, neginf=0.0)
    multiplier = formula.total_weight if formula.is_summed else 1.0
    greatest = multiplier * max(1.0, math.fsum(formula.gaps["scale"] * spread))
    bound = ClusterBound(
        runs=formula.runs,
        parts=formula.parts,
        nullable=formula.nullable,
        least_shared_weight=0.0,
        columns=columns,
        size=width,
        inner=width + 1,
        multiplier=multiplier,
        margin=_MARGIN * greatest ** (2 if formula.is_squared else 1),
        is_squared=formula.is_squared,
        is_ward=clusters.method == Method.WARD,
    )

    numbers = np.zeros((len(wanted), width + 2))
    codes = np.ones((len(wanted), table.rows.codes.shape[1]), np.int32)
    summaries = Rows(numbers, codes, np.empty(len(wanted), np.bool_))
    greatest_code = int(table.rows.codes.max())

    def summarise_part(part: slice) -> None:
        shares = np.zeros(greatest_code + 1)
        _summarise(clusters, wanted[part], table.rows, bound, summaries.take(part), shares)

    budget = max(_ROWS_PER_TASK, greatest_code)
    parts = split_by_cost(clusters.members.lengths[wanted], budget)
    runner.run(summarise_part, (), parts, f"summarising {len(wanted):,} clusters")
    low, high = np.zeros_like(spread), spread
    summarised = Table(table.metric, summaries, {}, table.nullable, low, high)
    return Comparison(summarised, summarised, True, bound)  # type: ignore[arg-type]


def _layout(table: Table, formula: Formula) -> tuple[Array, int]:
    """The `_COLUMN`s, and how many numbers they take."""
    metric, columns, width = table.metric, [], len(formula.gaps)
    number_of = {column: place for place, column in enumerate(metric.number_order)}
    for code, column in enumerate(metric.code_order):
        presence = mode_share = NOT_FOUND
        if table.nullable[code]:
            presence, width = width, width + 1
        if column in number_of:
            number = number_of[column]
            gap = formula.gaps[number]
            scale = gap["scale"] if gap["shape"] == Shape.LINEAR else 0.0  # Else it is constant.
            columns.append((number, code, scale, table.low[number], presence, mode_share))
        else:
            mode_share, width = width, width + 2
            columns.append((NOT_FOUND, code, metric.weights[code], 0.0, presence, mode_share))
    return np.array(columns, _COLUMN), width


@compiled
def _summarise(
    clusters: Clusters, wanted: Ints, rows: Rows, bound: ClusterBound, out: Rows, shares: Floats
) -> None:
    """`shares` is scratch space for each code, and is 0 before and after."""
    following, lengths = clusters.members
    for at, cluster in enumerate(wanted):
        summary, size = out.numbers[at], clusters.sizes[cluster]
        # The rows' weights sum to 1 under weighted linkage, and to the size otherwise.
        per_weight = 1.0 if clusters.method == Method.WEIGHTED else 1 / size
        out.complete[at] = True
        for column in bound.columns:
            presence, total, mode, row = 0.0, 0.0, MISSING, cluster
            for _ in range(lengths[cluster]):
                code, share = rows.codes[row, column["code"]], clusters.weights[row] * per_weight
                if code != MISSING:
                    presence += share
                    if column["number"] != NOT_FOUND:
                        total += share * (rows.numbers[row, column["number"]] - column["lowest"])
                        mode = code
                    else:
                        shares[code] += share
                        mode = code if shares[code] > shares[mode] else mode
                row = following[row]

            out.codes[at, column["code"]] = mode
            out.complete[at] &= mode != MISSING
            if column["presence"] != NOT_FOUND:
                summary[column["presence"]] = presence
            if column["number"] != NOT_FOUND:
                summary[column["number"]] = total / presence
                continue
            summary[column["mode_share"]], squares = shares[mode], 0.0
            for _ in range(lengths[cluster]):
                code = rows.codes[row, column["code"]]
                squares += shares[code] * shares[code]
                shares[code], row = 0.0, following[row]
            summary[column["mode_share"] + 1] = np.sqrt(squares)
        summary[bound.size], summary[bound.inner] = size, clusters.inner[cluster] / (2 * size)
