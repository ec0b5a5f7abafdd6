"""A column's typical value in each cluster, and how far that lies from the whole table's.

Labels count from 0 without gaps.
"""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_gower.columns.ranks import dense_ranks, distinct_values
from polars_gower.columns.series import as_text, gathered
from polars_gower.runtime.arrays import Array, Floats, Ints, run_offsets

DIGITS_OF_AN_EFFECT = 12  # So that rounding breaks no tie.
_NEAR_OVERFLOW, _SCALE_NEAR_OVERFLOW = 1e290, 2.0**40  # A sum of 2^40 such values stays finite.
_SHORTEST_RESULTANT = 1e-12  # Directions that cancel out have no mean.
_DIGITS_OF_A_TURN = 14  # So that rounding cannot make 0 a whole turn.


class Centroid(NamedTuple):
    """One entry a cluster; NaN or None where a field does not apply."""

    mean: Floats
    mode: Array
    mode_share: Floats
    overall_mean: Floats
    overall_share: Floats
    median: Floats
    overall_median: Floats
    effect: Floats  # The mean or the level's share, less the overall one, in standard deviations.
    level: Array  # The value that is most over-represented.
    level_share: Floats
    overall_level_share: Floats

    @staticmethod
    def of_means(values: Floats, labels: Ints) -> "Centroid":
        is_huge = np.fmax.reduce(np.abs(values), initial=0) >= _NEAR_OVERFLOW
        scale = _SCALE_NEAR_OVERFLOW if is_huge else 1.0
        order = np.argsort(values)  # The same sums, in whatever order the rows came.
        values, labels = values[order] / scale, labels[order]
        by_cluster = np.argsort(labels, stable=True)
        starts, whole = run_offsets(labels[by_cluster])[:-1], np.zeros(1, np.int64)
        means, medians = _means_and_medians(values[by_cluster], starts)
        overall_mean, overall_median = _means_and_medians(values, whole)

        # From the deviations, since large values that differ little would round their means.
        standardised = _standardised(values - overall_median)
        return _blank(len(means))._replace(
            mean=means * scale,
            overall_mean=overall_mean.repeat(len(means)) * scale,
            median=medians * scale,
            overall_median=overall_median.repeat(len(means)) * scale,
            effect=_means_and_medians(standardised[by_cluster], starts)[0],
        )

    @staticmethod
    def of_circular_means(values: Floats, labels: Ints, period: float) -> "Centroid":
        """Values are points on a circle, and the effect is the gap between two mean points."""
        angles = values % period * (math.tau / period)
        sines = Centroid.of_means(np.sin(angles), labels)
        cosines = Centroid.of_means(np.cos(angles), labels)
        points = cosines.mean + 1j * sines.mean
        overall = cosines.overall_mean + 1j * sines.overall_mean
        variance = 1 - np.abs(overall) ** 2
        gaps = np.where((points * overall.conj()).imag < 0, -1, 1) * np.abs(points - overall)
        return _blank(len(points))._replace(
            mean=period * _turns(points),
            overall_mean=period * _turns(overall),
            effect=_in_deviations(gaps, np.where(variance > _SHORTEST_RESULTANT, variance, 0)),
        )

    @staticmethod
    def of_modes(series: pl.Series, labels: Ints) -> "Centroid":
        """A tie goes to the commoner value, and then to the lesser."""
        ranks = dense_ranks(series)
        owners, values, width = labels[ranks > 0], ranks[ranks > 0] - 1, ranks.max() + 1
        pairs, counts = np.unique(owners * width + values, return_counts=True)
        pair_owners, pair_values = np.divmod(pairs, width)
        shares = counts / np.bincount(owners)[pair_owners]
        overall = np.bincount(values)[pair_values] / max(len(values), 1)
        effects = _in_deviations(shares - overall, overall * (1 - overall))

        firsts = run_offsets(pair_owners)[:-1]
        modes = np.lexsort([-counts, pair_owners])[firsts]
        levels = np.lexsort([-counts, -effects.round(DIGITS_OF_AN_EFFECT), pair_owners])[firsts]
        centroid, clusters = _blank(int(labels.max()) + 1), pair_owners[firsts]
        distinct = distinct_values(series, ranks)
        centroid.mode[clusters] = as_text(gathered(distinct, pair_values[modes]))
        centroid.mode_share[clusters] = shares[modes]
        centroid.overall_share[clusters] = overall[modes]
        centroid.level[clusters] = as_text(gathered(distinct, pair_values[levels]))
        centroid.level_share[clusters] = shares[levels]
        centroid.overall_level_share[clusters] = overall[levels]
        centroid.effect[clusters] = effects[levels]
        return centroid

    def take(self, clusters: Ints) -> "Centroid":
        return Centroid._make(field[clusters] for field in self)


def _blank(clusters: int) -> Centroid:
    numbers = np.full((len(Centroid._fields), clusters), np.nan)
    modes, levels = np.full((2, clusters), None)
    return Centroid._make(numbers)._replace(mode=modes, level=levels)


def _means_and_medians(values: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """Of the runs that begin at `starts`. Each is sorted, with its NaN last."""
    counts = np.add.reduceat(~np.isnan(values), starts, dtype=np.int64)
    sums = np.add.reduceat(np.nan_to_num(values), starts)
    means = np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)
    lower, upper = starts + np.maximum(counts - 1, 0) // 2, starts + counts // 2
    return means, (values[lower] + values[upper]) / 2


def _standardised(values: Floats) -> Floats:
    """With a mean of 0 and, unless they are all equal, a standard deviation of 1."""
    greatest = np.fmax.reduce(np.abs(values), initial=0)
    if not greatest:
        return values
    values = values / greatest  # So that squares neither overflow nor vanish.
    return np.asarray((values - np.nanmean(values)) / np.nanstd(values))


def _in_deviations(gaps: Floats, variances: Floats) -> Floats:
    """Where nothing varies, nothing differs."""
    return np.asarray(np.divide(gaps, np.sqrt(variances), out=gaps * 0, where=variances > 0))


def _turns(points: Array) -> Floats:
    turns = (np.angle(points) / math.tau).round(_DIGITS_OF_A_TURN) % 1
    return np.where(np.abs(points) > _SHORTEST_RESULTANT, turns, np.nan)
