"""The medoid (or clustroid), radius and diameter of each cluster."""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.centrality import Rule, cost_and_reach_with, cost_with
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.distinct import GroupedTable
from polars_gower.metric.pairwise import distances_of
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.table import Table
from polars_gower.metric.tolerance import inclusive
from polars_gower.runtime.arrays import Floats, Ints, Offsets, first_in_each, owners_of
from polars_gower.runtime.jit import compiled
from polars_gower.runtime.simd import LANES, load, store
from polars_gower.runtime.tasks import Runner


class Medoids(NamedTuple):
    rows: Ints
    radii: Floats
    diameters: Floats


def medoids_of(
    rows: GroupedTable, owners: Ints, rule: Rule, standing: Ints, runner: Runner
) -> Medoids:
    """Ties go to the lesser values, and then to the first copy."""
    distinct = rows.distinct_in(owners)
    firsts = distinct.firsts
    found = central_rows(
        distinct.table, distinct.copies, distinct.groups, rule, standing[firsts], runner
    )
    return found._replace(rows=firsts[found.rows])


def central_rows(
    table: Table, copies: Floats, clusters: Offsets, rule: Rule, standing: Ints, runner: Runner
) -> Medoids:
    """For distinct rows. Only those of a cluster's highest standing count, and the first wins."""
    comparison = Comparison.of(table, table, runner.tuning)
    later = Ranges.within(clusters)._replace(start=np.arange(len(table)) + 1)
    tasks = [(rows, later.take(rows)) for rows in comparison.tasks(later.sizes)]
    found = runner.map(_costs_of_rows, (comparison, copies, rule), tasks, stage="clustroids")
    sums, reach = np.zeros((2, len(table)))
    for (more, farther), (rows, ranges) in zip(found, tasks, strict=True):
        span = slice(rows.start, ranges.stop[-1])
        sums[span] += more
        np.maximum(reach[span], farther, out=reach[span])

    starts, owners = clusters[:-1], owners_of(clusters)
    is_eligible = standing == np.maximum.reduceat(standing, starts)[owners]
    costs = np.where(is_eligible, reach if rule == Rule.MAX else sums, np.inf)
    least = inclusive(np.minimum.reduceat(costs, starts))
    best = first_in_each(costs <= least[owners], clusters)
    return Medoids(best, reach[best], np.maximum.reduceat(reach, starts))


def _costs_of_rows(
    comparison: Comparison, copies: Floats, rule: Rule, task: tuple[slice, Ranges]
) -> Floats:
    """What the pairs of these rows with later ones add to the costs and reaches of both."""
    rows, ranges = task
    copies = copies[rows.start : ranges.stop[-1]]
    out = np.zeros((2, len(copies)))
    _add_costs(distances_of(comparison, task), ranges.sizes, copies, rule, out[0], out[1])
    return out


@compiled
def _add_costs(
    distances: Floats, sizes: Ints, copies: Floats, rule: Rule, costs: Floats, reach: Floats
) -> None:
    offset = 0
    for row in range(len(sizes)):
        met, later = distances[offset : offset + sizes[row]], slice(row + 1, row + 1 + sizes[row])
        costs[row], reach[row] = cost_and_reach_with(
            rule, costs[row], reach[row], met, copies[later]
        )
        their_costs, their_reach, ours = costs[later], reach[later], copies[row]
        whole = len(met) // LANES * LANES
        for at in range(0, whole, LANES):
            store(their_costs, at, cost_with(rule, load(their_costs, at), load(met, at), ours))
            store(their_reach, at, max(load(their_reach, at), load(met, at)))
        for at in range(whole, len(met)):
            their_costs[at] = cost_with(rule, their_costs[at], met[at], ours)
            their_reach[at] = max(their_reach[at], met[at])
        offset += sizes[row]
