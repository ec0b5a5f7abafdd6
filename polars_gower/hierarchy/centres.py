"""The clustroid, radius and diameter of each cluster."""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.rules import MAX, centrality
from polars_gower.metric.comparison import Comparison, Ranges
from polars_gower.metric.completeness import reaches_median_completeness
from polars_gower.metric.distinct import distinct_rows
from polars_gower.metric.kernel import inclusive
from polars_gower.metric.lanes import LANES, as_floats, largest, load, store, total
from polars_gower.metric.pairwise import distances_of
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Floats, Ints, owners_of
from polars_gower.runtime.jit import inline, kernel
from polars_gower.runtime.tasks import Runner


class Centres(NamedTuple):
    rows: Ints
    radii: Floats
    diameters: Floats


def centres_of(
    table: Table,
    clusters: Ints,
    rule: int,
    prefer_complete: bool,
    order: Ints | None,
    runner: Runner,
) -> Centres:
    """Clusters are runs of rows. Ties go to the lesser values, then to the first in `order`."""
    distinct = distinct_rows(table, clusters, order)
    comparison, count = Comparison.of(distinct.table), len(distinct.table)
    later = Ranges.within(distinct.groups)._replace(start=np.arange(count) + 1)
    tasks = [(rows, later.take(rows)) for rows in comparison.tasks(later.sizes)]
    found = runner.map(_score_rows, (comparison, distinct.counts, rule), tasks, stage="clustroids")
    sums, reach = np.zeros((2, count))
    for (more, farther), (rows, ranges) in zip(found, tasks, strict=True):
        span = slice(rows.start, ranges.stop[-1])
        sums[span] += more
        np.maximum(reach[span], farther, out=reach[span])
    scores = reach if rule == MAX else sums
    if prefer_complete and table.nullable.any():
        is_eligible = reaches_median_completeness(table, clusters)
        scores = np.where(is_eligible[distinct.order[distinct.runs[:-1]]], scores, np.inf)

    starts, owners = distinct.groups[:-1], owners_of(distinct.groups)
    tied = np.flatnonzero(scores <= inclusive(np.minimum.reduceat(scores, starts))[owners])
    best = tied[np.searchsorted(tied, starts)]
    return Centres(
        distinct.order[distinct.runs[best]], reach[best], np.maximum.reduceat(reach, starts)
    )


def _score_rows(
    comparison: Comparison, copies: Floats, rule: int, task: tuple[slice, Ranges]
) -> Floats:
    """What the pairs of these rows with later ones add to the scores and reaches of both."""
    rows, ranges = task
    copies = copies[rows.start : ranges.stop[-1]]
    out = np.zeros((2, len(copies)))
    _score(distances_of(comparison, task), ranges.sizes, copies, rule, out[0], out[1])
    return out


@kernel
def _score(
    distances: Floats, sizes: Ints, copies: Floats, rule: int, scores: Floats, reach: Floats
) -> None:
    offset = 0
    for row in range(len(sizes)):
        met, later = distances[offset : offset + sizes[row]], slice(row + 1, row + 1 + sizes[row])
        scores[row], reach[row] = extended(rule, scores[row], reach[row], met, copies[later])
        their_scores, their_reach, ours = scores[later], reach[later], copies[row]
        whole = len(met) // LANES * LANES
        for at in range(0, whole, LANES):
            store(their_scores, at, centrality(rule, load(their_scores, at), load(met, at), ours))
            store(their_reach, at, max(load(their_reach, at), load(met, at)))
        for at in range(whole, len(met)):
            their_scores[at] = centrality(rule, their_scores[at], met[at], ours)
            their_reach[at] = max(their_reach[at], met[at])
        offset += sizes[row]


@inline
def extended(
    rule: int, score: float, reach: float, distances: Floats, copies: Floats
) -> tuple[float, float]:
    """A row's score as the clustroid and its greatest distance, once it meets more rows."""
    whole = len(distances) // LANES * LANES
    if whole:
        scores = reaches = as_floats(0.0)
        for at in range(0, whole, LANES):
            scores = centrality(rule, scores, load(distances, at), load(copies, at))
            reaches = max(reaches, load(distances, at))
        score, reach = score + total(scores), max(reach, largest(reaches))
    for at in range(whole, len(distances)):
        score, reach = centrality(rule, score, distances[at], copies[at]), max(reach, distances[at])
    return reach if rule == MAX else score, reach
