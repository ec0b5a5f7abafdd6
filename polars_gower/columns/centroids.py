"""A column's typical value in each cluster: a mean for quantities, and a mode for the rest."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_gower.columns import dtypes, kinds, levels, numbers
from polars_gower.columns.kinds import Kind
from polars_gower.columns.ranks import dense_ranks, distinct_values, plain
from polars_gower.columns.series import as_text, gathered
from polars_gower.columns.spelling import in_commonest_spelling
from polars_gower.runtime.arrays import Array, Floats, Ints, run_bounds


class Centroid(NamedTuple):
    """One entry a cluster; NaN or None where a field does not apply."""

    mean: Floats
    mode: Array
    mode_share: Floats
    overall_mean: Floats
    overall_share: Floats


def centroid_of(series: pl.Series, kind: Kind, dtype: str, labels: Ints) -> Centroid:
    count = int(labels.max()) + 1
    mean, share, overall_mean, overall_share = np.full((4, count), np.nan)
    mode = np.full(count, None)
    series = _as_compared(series, kind, dtype)
    is_quantity = isinstance(kind, kinds.Numeric | kinds.Circular)
    if is_quantity or (
        isinstance(kind, kinds.Ordinal) and dtypes.family_of(dtype) in dtypes.QUANTITIES
    ):
        values = numbers.as_floats(series, 0, dtype)
        period = (
            numbers.amount_in(kind.period, "", dtype) if isinstance(kind, kinds.Circular) else None
        )
        mean, overall_mean[:] = _means(values, labels, period), _means(values, 0 * labels, period)
    if not is_quantity:
        if isinstance(kind, kinds.Set) and series.dtype != pl.Null:
            series = plain(series).list.drop_nulls().list.unique().list.sort()
        is_sorted_enum = series.dtype == pl.Enum and kind == kinds.Categorical(exact=False)
        ranks = dense_ranks(series.to_physical() if is_sorted_enum else series)
        owners, present, width = labels[ranks > 0], ranks[ranks > 0] - 1, ranks.max() + 1
        pairs, counts = np.unique(owners * width + present, return_counts=True)
        order = np.lexsort([-counts, pairs // width])  # A tie goes to the lesser value.
        best = order[run_bounds(pairs[order] // width)[:-1]]
        clusters, values_at = np.divmod(pairs[best], width)
        mode[clusters] = as_text(gathered(distinct_values(series, ranks), values_at))
        share[clusters] = counts[best] / np.bincount(owners)[clusters]
        overall_share[clusters] = np.bincount(present)[values_at] / max(len(present), 1)
    return Centroid(mean, mode, share, overall_mean, overall_share)


def _as_compared(series: pl.Series, kind: Kind, dtype: str) -> pl.Series:
    """The values with one spelling for all that the kind reads as the same."""
    is_text = dtypes.family_of(series.dtype) == dtypes.TEXT
    match kind:
        case kinds.Circular(wall_clock=True):
            return numbers.on_wall_clock(series)
        case kinds.Categorical(exact=False) if is_text:
            return in_commonest_spelling(series)
        case kinds.Ordinal(levels=known) if is_text and known:
            positions = np.nan_to_num(levels.positions(series, known, False, dtype))
            return gathered(pl.Series(known), positions.astype(np.int64) - 1)
    return series


def _means(values: Floats, labels: Ints, period: float | None) -> Floats:
    if period is not None:
        angles = values % period * (math.tau / period)
        sines, cosines = (_means(side(angles), labels, None) for side in (np.sin, np.cos))
        turns = (np.arctan2(sines, cosines) / math.tau).round(14) % 1
        return np.where(np.hypot(sines, cosines) > 1e-12, turns * period, np.nan)
    order = np.lexsort([values, labels])  # The same sums, in whatever order the rows came.
    values, starts = values[order], run_bounds(labels[order])[:-1]
    counts = np.add.reduceat(~np.isnan(values), starts, dtype=np.int64)
    scale = 1.0 if np.fmax.reduce(np.abs(values), initial=0) < 1e290 else 2.0**40
    sums = np.add.reduceat(np.nan_to_num(values) / scale, starts)
    means: Floats = np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)
    return means * scale
