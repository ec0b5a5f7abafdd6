"""A column's typical value in each cluster: a mean or a mode. Labels count from 0 without gaps."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_gower.columns.ranks import dense_ranks, distinct_values
from polars_gower.columns.series import as_text, gathered
from polars_gower.runtime.arrays import Array, Floats, Ints, run_offsets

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

    @staticmethod
    def of_means(values: Floats, labels: Ints) -> "Centroid":
        means, overall = _means(values, labels), _means(values, np.zeros_like(labels))
        return _blank(len(means))._replace(mean=means, overall_mean=overall.repeat(len(means)))

    @staticmethod
    def of_circular_means(values: Floats, labels: Ints, period: float) -> "Centroid":
        angles = values % period * (math.tau / period)
        sines = Centroid.of_means(np.sin(angles), labels)
        cosines = Centroid.of_means(np.cos(angles), labels)
        return sines._replace(
            mean=period * _turns(sines.mean, cosines.mean),
            overall_mean=period * _turns(sines.overall_mean, cosines.overall_mean),
        )

    @staticmethod
    def of_modes(series: pl.Series, labels: Ints, ranks: Ints | None = None) -> "Centroid":
        """A tie goes to the lesser value. `ranks` saves computing the series' dense ranks."""
        ranks = dense_ranks(series) if ranks is None else ranks
        owners, values, width = labels[ranks > 0], ranks[ranks > 0] - 1, ranks.max() + 1
        pairs, counts = np.unique(owners * width + values, return_counts=True)
        order = np.lexsort([-counts, pairs // width])
        commonest = order[run_offsets(pairs[order] // width)[:-1]]
        clusters, modes = np.divmod(pairs[commonest], width)

        centroid = _blank(int(labels.max()) + 1)
        centroid.mode[clusters] = as_text(gathered(distinct_values(series, ranks), modes))
        centroid.mode_share[clusters] = counts[commonest] / np.bincount(owners)[clusters]
        centroid.overall_share[clusters] = np.bincount(values)[modes] / max(len(values), 1)
        return centroid


def _blank(clusters: int) -> Centroid:
    mean, share, overall_mean, overall_share = np.full((4, clusters), np.nan)
    return Centroid(mean, np.full(clusters, None), share, overall_mean, overall_share)


def _means(values: Floats, labels: Ints) -> Floats:
    order = np.lexsort([values, labels])  # The same sums, in whatever order the rows came.
    values, starts = values[order], run_offsets(labels[order])[:-1]
    counts = np.add.reduceat(~np.isnan(values), starts, dtype=np.int64)
    is_huge = np.fmax.reduce(np.abs(values), initial=0) >= _NEAR_OVERFLOW
    scale = _SCALE_NEAR_OVERFLOW if is_huge else 1.0
    sums = np.add.reduceat(np.nan_to_num(values) / scale, starts)
    means: Floats = np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)
    return means * scale


def _turns(sines: Floats, cosines: Floats) -> Floats:
    turns = (np.arctan2(sines, cosines) / math.tau).round(_DIGITS_OF_A_TURN) % 1
    return np.where(np.hypot(sines, cosines) > _SHORTEST_RESULTANT, turns, np.nan)
