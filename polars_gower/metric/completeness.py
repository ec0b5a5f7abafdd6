"""Keeping rows with many nulls from standing for others.

Gower's distance skips nulls, so such a row looks close to everything. A row's completeness is the
share of the weight that it has values for.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.coverage import covered_weight
from polars_gower.metric.formula import Formula
from polars_gower.metric.kernel import shared_weight
from polars_gower.metric.layout import Blocks, Rows
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.table import Table
from polars_gower.metric.terms import MISSING
from polars_gower.metric.tolerance import TOLERANCE
from polars_gower.runtime.arrays import Flags, Floats, Ints, Offsets, owners_of
from polars_gower.runtime.jit import compiled
from polars_gower.runtime.simd import LANES, bits, lowest_bit
from polars_gower.runtime.tasks import Runner

# Shares of the weight are compared in this many whole steps, so that rounding breaks no tie.
FULL_STANDING = WEIGHT_STEPS = 1 << 30
# Of a query's weight, for which its neighbours must have values; and of the median row's
# completeness, which a row needs to be a medoid or to join a dense group.
_ENOUGH = 0.75


def completeness(table: Table) -> Ints:
    return _in_steps(covered_weight(table), table)


def null_differences(left: Table, rows: Ints, right: Table, others: Ints) -> Ints:
    """For pairs of rows, the share of the weight that just one of the two lacks."""
    differing = np.zeros(len(rows))
    for place in np.flatnonzero(left.nullable | right.nullable):
        ours, theirs = left.rows.codes[rows, place], right.rows.codes[others, place]
        differing += left.metric.weights[place] * ((ours == MISSING) != (theirs == MISSING))
    return _in_steps(differing, left)


def _in_steps(weights: Floats, table: Table) -> Ints:
    return np.asarray(weights * (WEIGHT_STEPS / sum(table.metric.weights)) + 0.5, np.int64)


def standings(table: Table, groups: Offsets, prefer_complete: bool) -> Ints:
    """Each row's right to stand for others: a cluster's medoid has its highest standing.

    It is `FULL_STANDING` for a row that is complete enough beside its group's median row, and
    otherwise the row's completeness.
    """
    if not (prefer_complete and table.nullable.any()):
        return np.full(len(table), FULL_STANDING)
    shares, owners = completeness(table), owners_of(groups)
    ascending = shares[np.lexsort([shares, owners])]
    medians = ascending[(groups[:-1] + groups[1:]) // 2]
    is_enough = shares + 1 >= _ENOUGH * medians[owners]  # A step allows for rounding.
    return np.where(is_enough, FULL_STANDING, shares)


class OpenTargets(NamedTuple):
    """Those that a search may find."""

    is_open: Flags
    complete_before: Offsets  # How many of them are complete, before each position.


def candidate_weights(
    comparison: Comparison,
    rows: Ints,
    ranges: Ranges,
    skipped: Ints,
    targets: OpenTargets,
    runner: Runner,
) -> Floats:
    """The weight that a target must share with each query; 0 if none in its range shares it.

    `skipped` is each query's own position among the targets, or negative.
    """
    left, right = comparison.left, comparison.right
    rounding = TOLERANCE * sum(left.metric.weights)
    needed = _ENOUGH * covered_weight(left.take(rows)) - rounding

    # A complete target shares all that a query has.
    is_open, complete_before = targets
    complete_targets = complete_before[ranges.stop] - complete_before[ranges.start]
    complete_targets -= (skipped >= 0) & left.rows.complete[rows]
    unsure = np.flatnonzero(complete_targets <= 0)
    if not len(unsure):
        return needed

    def drop_unmet(task: slice) -> None:
        asked = unsure[task]
        queries, is_met = left.rows.take(rows[asked]), np.zeros(len(asked), np.bool_)
        wishes = (ranges.take(asked), skipped[asked], needed[asked])
        _find_candidates(comparison.formula, queries, *wishes, right.blocks, is_open, is_met)
        needed[asked[~is_met]] = 0

    runner.run(drop_unmet, (), comparison.tasks(ranges.sizes[unsure]))
    return needed


@compiled
def _find_candidates(
    formula: Formula,
    queries: Rows,
    ranges: Ranges,
    skipped: Ints,
    needed: Floats,
    targets: Blocks,
    is_open: Flags,
    is_met: Flags,
) -> None:
    for query in range(len(needed)):
        start, stop = ranges.start[query], ranges.stop[query]
        for block in range(start // LANES, (stop + LANES - 1) // LANES):
            enough = bits(shared_weight(formula, queries, query, targets, block) >= needed[query])
            while enough and not is_met[query]:
                target = block * LANES + lowest_bit(enough)
                enough &= enough - 1
                if start <= target < stop:
                    is_met[query] = is_open[target] and target != skipped[query]
            if is_met[query]:
                break
