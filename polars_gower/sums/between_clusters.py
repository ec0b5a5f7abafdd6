"""Sums of distances between clusters: by sweeps where the distance splits, else pair by pair."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison, formula_for
from polars_gower.metric.coverage import covered_weight, lacks_coverage
from polars_gower.metric.layout import aligned_zeros
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Floats, Ints, offsets_of, split_by_cost, split_evenly
from polars_gower.runtime.simd import LANES
from polars_gower.runtime.tasks import Runner, checkpoint
from polars_gower.sums.pair_by_pair import Members, reduce_by_cluster
from polars_gower.sums.sweeps import Entries, add_sums, entries_of

_TARGETS_PER_CHUNK = 1024  # Their sums stay in the second-level cache.
_SUMS_PER_TASK = 1 << 21


class _Chunk(NamedTuple):
    targets: slice
    complete: Entries  # Of the chunk's rows without nulls.
    partial: Entries  # Of those with nulls.


class _Sweeps(NamedTuple):
    table: Table
    sources: Members
    shares: Floats  # Each row's weight over its denominator against a complete row.
    chunks: list[_Chunk]


class Sums(NamedTuple):
    """One table's rows, divided into source clusters and again into target clusters.

    With `takes_greatest`, every "sum" in this file is a maximum.
    """

    paired: Comparison  # The rows whose pairs the sweeps do not cover.
    sources: Members
    targets: Members
    takes_greatest: bool
    sweeps: _Sweeps | None


def swept_share(table: Table) -> float:
    """The share of the pairs that sweeps can cover: those with a complete row, if terms split."""
    formula = formula_for(table, table)
    if not formula.is_plain or formula.is_squared:
        return 0.0
    return float(1 - (1 - table.rows.complete.mean()) ** 2)


def prepare_sums(
    table: Table,
    sources: Members,
    targets: Members,
    runner: Runner,
    *,
    takes_greatest: bool = False,
    may_sweep: bool = True,
    chunk: int = _TARGETS_PER_CHUNK,
) -> Sums:
    comparison, complete = Comparison.of(table, table, runner.tuning), table.rows.complete
    formula = comparison.formula
    share = swept_share(table) if may_sweep and not takes_greatest else 0.0
    rows_per_source = share * len(table) / (sources.clusters[-1] + 1)
    pays = share > 0 and rows_per_source >= runner.tuning.rows_per_cluster_for_sweeps
    if not pays or lacks_coverage(table).any():
        return Sums(comparison, sources, targets, takes_greatest, None)

    inverse = formula.multiplier / covered_weight(table)
    shares, target_shares = sources.weights * inverse, targets.weights * inverse

    def chunk_of(wanted: slice) -> _Chunk:
        rows = np.r_[targets.rows_of(wanted)]
        whole, partial = rows[complete[rows]], rows[~complete[rows]]
        return _Chunk(
            wanted,
            entries_of(
                table, whole, targets.clusters[whole] - wanted.start, targets.weights[whole]
            ),
            entries_of(
                table, partial, targets.clusters[partial] - wanted.start, target_shares[partial]
            ),
        )

    wanted = split_evenly(targets.clusters[-1] + 1, chunk)
    sweeps = _Sweeps(table, sources, shares, list(runner.map(chunk_of, (), wanted, local=True)))
    partial = np.flatnonzero(~complete)
    with_nulls = table.take(partial)
    paired = Comparison.of(with_nulls, with_nulls, runner.tuning)
    return Sums(paired, sources.take(partial), targets.take(partial), takes_greatest, sweeps)


def sums_between(sums: Sums, task: tuple[slice, slice]) -> Floats:
    """The sums from a range of sources to a range of targets."""
    sources, targets = task
    out = np.zeros((sources.stop - sources.start, targets.stop - targets.start))
    if sums.sweeps is not None:
        for start in range(0, len(out), LANES):
            batch = slice(sources.start + start, min(sources.start + start + LANES, sources.stop))
            _sweep(sums.sweeps, batch, targets, out[start : start + LANES])
    rows = sums.sources.rows_of(sources)
    members = Members(sums.sources.clusters[rows] - sources.start, sums.sources.weights[rows])
    reduce_by_cluster(sums.paired, rows, members, sums.targets, targets, sums.takes_greatest, out)
    return out


def _sweep(sweeps: _Sweeps, batch: slice, targets: slice, out: Floats) -> None:
    """Cover each pair with a complete row once: any source row against the complete targets, and
    the complete source rows against the rest. The row that may have nulls carries the denominator.
    """
    table, (clusters, weights) = sweeps.table, sweeps.sources
    rows = np.r_[sweeps.sources.rows_of(batch)]
    whole = rows[table.rows.complete[rows]]
    to_complete = entries_of(table, rows, clusters[rows] - batch.start, sweeps.shares[rows])
    to_partial = None
    for chunk in sweeps.chunks:
        first = chunk.targets.start
        start, stop = max(first, targets.start), min(chunk.targets.stop, targets.stop)
        if start >= stop:
            continue
        checkpoint()
        summed = aligned_zeros((chunk.targets.stop - first, LANES))
        add_sums(to_complete, chunk.complete, summed)
        if len(chunk.partial.values):
            to_partial = to_partial or entries_of(
                table, whole, clusters[whole] - batch.start, weights[whole]
            )
            add_sums(to_partial, chunk.partial, summed)
        place = slice(start - targets.start, stop - targets.start)
        out[:, place] = summed[start - first : stop - first, : len(out)].T


def reduce_cluster_pairs(
    table: Table, members: Members, takes_greatest: bool, runner: Runner, stage: str
) -> Iterator[tuple[slice, Floats]]:
    """Batches of clusters, each with its sums to itself and to every later cluster.

    The last batch comes first, so a cluster meets its neighbours in the order before the rest.
    """
    sums = prepare_sums(table, members, members, runner, takes_greatest=takes_greatest)
    sizes: Ints = np.bincount(members.clusters)
    count, later = len(sizes), len(table) - offsets_of(sizes)[:-1]
    if sums.sweeps is not None:
        batches, costs = split_evenly(count, LANES), later
    else:
        costs = sizes * later
        rows_per_task = max(4 * LANES, sums.paired.rows_per_task(len(table)))
        batches = split_by_cost(
            np.maximum(sizes, rows_per_task * count // _SUMS_PER_TASK), rows_per_task
        )
    runner.progress.begin(stage, float(costs.sum()))
    batches.reverse()
    tasks = [(batch, slice(batch.start, count)) for batch in batches]
    for values, batch in zip(runner.map(sums_between, (sums,), tasks), batches, strict=True):
        runner.progress.advance(float(costs[batch].sum()))
        yield batch, values
