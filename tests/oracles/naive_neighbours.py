"""Imputation and matching from their definitions, on a whole matrix of distances."""

import collections
import itertools
from fractions import Fraction

import naive
import numpy as np
from scipy.optimize import linear_sum_assignment

import polars_gower as pg


def imputed(ours, theirs, kind, distances, k, meets, fills, keeps_ties):
    """`ours` and `theirs` are one column's values, as `naive.values_of` gives them."""
    has_value = np.array([value is not None for value in theirs], bool)
    donors = collections.defaultdict(list)
    for row, at, _ in naive.neighbours(distances, k, meets & has_value, fills, np.inf, keeps_ties):
        if at is not None and ours[row] is None:
            donors[row].append(at)
    filled = list(ours)
    for row, found in donors.items():
        nearness = distances[row, found].round(9) if keeps_ties else range(len(found))
        filled[row] = agreed([theirs[at] for at in found], nearness, kind)
    return filled


def agreed(values, nearness, kind):
    if isinstance(kind, pg.Circular):
        period = Fraction(kind.period)
        values = sorted(values, key=lambda value: (value % period, value))
        turns = [value % period for value in values]
        gaps = [turns[0] + period - turns[-1], *np.diff(turns)]
        start = gaps.index(max(gaps))
        return (values[start:] + values[:start])[(len(values) - 1) // 2]
    if isinstance(kind, pg.Numeric | pg.Ordinal):
        levels = getattr(kind, "levels", None)
        return sorted(values, key=levels and levels.index)[(len(values) - 1) // 2]
    votes = zip(nearness, values, strict=True)
    return min((-values.count(value), near, value) for near, value in votes)[2]


def best_matching(distances, k):
    """How many cases get at least 1, 2, ... k controls, and the least total. NaN forbids a pair."""
    costs, levels = np.repeat(distances, k, axis=0), np.tile(np.arange(k), len(distances))
    enough = np.nansum(np.fmax.reduce(costs, axis=1, initial=0)) + 1
    gains = np.nan_to_num(costs - enough * (k - levels[:, None]), nan=0)
    slots, controls = linear_sum_assignment(gains)
    slots, chosen = slots[gains[slots, controls] < 0], costs[slots, controls]
    return np.bincount(levels[slots], minlength=k).tolist(), np.nansum(chosen)


def best_matching_by_trying_all(distances, k):
    """The same, from every way of giving each control to a case or to none."""
    choices = [[None, *np.flatnonzero(~np.isnan(column))] for column in distances.T]
    ranked = []
    for takers in itertools.product(*choices):
        counts = [takers.count(case) for case in range(len(distances))]
        if max(counts) <= k:
            levels = [-sum(count > level for count in counts) for level in range(k)]
            pairs = ((case, control) for control, case in enumerate(takers) if case is not None)
            ranked.append((levels, sum(distances[pair] for pair in pairs)))
    levels, total = min(ranked)
    return [-count for count in levels], total


def are_within(left, right, bounds):
    """Whether each pair of rows keeps to all the bounds."""
    allowed = np.ones((left.height, right.height), bool)
    for name, bound in bounds.items():
        ours, theirs = (np.array(naive.values_of(side[name]), float) for side in (left, right))
        most = float(naive.amount(bound, left[name].dtype))
        allowed &= np.abs(ours[:, None] - theirs) <= most + 1e-9
    return allowed
