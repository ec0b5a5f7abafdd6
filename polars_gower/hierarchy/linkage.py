"""From a table to its dendrogram: collapse the rows, and pick an algorithm for each group."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.dendrogram import Dendrogram, dendrogram_from_merges, root_of
from polars_gower.hierarchy.matrix_free import boruvka, list_linkage
from polars_gower.hierarchy.matrix_free.mutual_reachability import reachability_tree
from polars_gower.hierarchy.methods import MERGE, Linkage, Method
from polars_gower.hierarchy.on_matrix.dispatch import merges_from_matrix
from polars_gower.hierarchy.on_matrix.distance_matrix import Matrix, weigh_copies_for_ward
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.distinct import Distinct, GroupedTable
from polars_gower.metric.pairwise import all_distances, square_distances
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Array, Floats, Ints, Offsets, owners_of, split_by_cost
from polars_gower.runtime.jit import compiled
from polars_gower.runtime.tasks import Runner
from polars_gower.runtime.tuning import Tuning
from polars_gower.search.index import TABLE_COPIES, SearchIndex
from polars_gower.search.kd_splits import kd_splits

_ENTRIES_PER_BATCH = 1 << 19
_LESS_MEMORY = "cluster fewer rows, or split them into groups with by="
_NO_MATRIX = "use ward, average, complete, weighted or single, which hold no matrix"


class _Batch(NamedTuple):
    """Whole groups of distinct rows, counted from 0. A large group is alone in its batch."""

    table: Table
    copies: Floats
    groups: Offsets


def cluster_table(rows: GroupedTable, linkage: Linkage, runner: Runner) -> Dendrogram:
    """Every pair in a group must have a distance. Identical rows merge in their order."""
    if linkage.method == Method.HDBSCAN:
        return reachability_tree(rows, linkage, runner)
    distinct, groups = rows.distinct(), rows.groups
    distinct = distinct._replace(table=distinct.table.measured_by(is_squared=linkage.is_squared))
    merges = _finished(_merge_distinct(distinct, linkage, runner), groups, linkage)
    if len(distinct.table) < distinct.row_count:
        merges = _after_copies(merges, distinct.runs, groups)
    return dendrogram_from_merges(merges, distinct.order, groups)


def cluster_square(distances: Floats, linkage: Linkage, runner: Runner) -> Dendrogram:
    """Cluster a symmetric matrix, which is used up."""
    groups = np.array([0, len(distances)])
    if linkage.is_squared:
        np.square(distances, out=distances)
    if linkage.method == Method.HDBSCAN:
        cores = np.array([np.sort(row)[linkage.min_samples - 1] for row in distances])
        np.maximum(distances, cores, out=distances)
        np.maximum(distances, cores[:, None], out=distances)
        linkage = Linkage(Method.SINGLE)
    matrix = Matrix.of(distances.ravel(), np.ones(len(distances)), groups)
    merges = _finished(merges_from_matrix(matrix, linkage, runner), groups, linkage)
    return dendrogram_from_merges(merges, np.arange(len(distances)), groups)


def _merge_distinct(distinct: Distinct, linkage: Linkage, runner: Runner) -> Array:
    """The merges of each group in turn. They name rows by their place in `distinct.order`."""
    groups, copies, sizes = distinct.groups, distinct.copies, np.diff(distinct.groups)
    is_large = sizes > _most_on_a_matrix(distinct.table, runner.tuning)
    # What a large group needs depends on its own nulls, so the largest need not need the most.
    for group in sorted({sizes.argmax(), *np.flatnonzero(is_large)}, key=lambda at: -sizes[at]):
        rows = slice(groups[group], groups[group + 1])
        _require_memory(distinct.table.take(rows), linkage, runner)
    # A large group costs a whole batch, and so is alone in one.
    parts = split_by_cost(sizes * sizes + is_large * _ENTRIES_PER_BATCH, _ENTRIES_PER_BATCH)

    def batch_of(part: slice) -> _Batch:
        rows = slice(groups[part.start], groups[part.stop])
        table = distinct.table.take(rows).compacted()
        return _Batch(table, copies[rows], groups[part.start : part.stop + 1] - rows.start)

    # Many small batches are one task each. A large group makes tasks of its own.
    small = [part for part in parts if not is_large[part.start] and len(parts) > 1]
    results = runner.map(
        _merge_small_batch, (linkage, runner.tuning), list(map(batch_of, small)), stage="groups"
    )
    done = {part.start: result for result, part in zip(results, small, strict=True)}
    merges = []
    for part in parts:
        made = done.get(part.start)
        if made is None:
            made = _merge_batch(linkage, batch_of(part), runner)
        first = groups[part.start]
        for side in ("a", "b"):
            # Divisive can part the copies of a row, so its merges already count every copy. The
            # other methods name distinct rows.
            if linkage.method == Method.DIVISIVE:
                made[side] += distinct.runs[first]
            else:
                made[side] = distinct.runs[first + made[side]]
        merges.append(made)
    return np.concatenate(merges)


def _most_on_a_matrix(table: Table, tuning: Tuning) -> int:
    return int(tuning.most_rows_on_a_matrix * (2.5 if table.metric.is_expensive else 1))


def _require_memory(table: Table, linkage: Linkage, runner: Runner) -> None:
    rows = len(table)
    needed, advice = 8.0 * rows * rows, _LESS_MEMORY
    if not linkage.is_matrix_free:
        advice = f"{_NO_MATRIX}, or {advice}"
    elif rows > _most_on_a_matrix(table, runner.tuning):
        needed = list_linkage.bytes_needed(table, linkage.method, runner.tuning)
        if linkage.method == Method.SINGLE:
            needed = boruvka.BYTES_PER_ROW * rows
        needed += TABLE_COPIES * table.nbytes
    runner.require(
        needed, f"{linkage.method.name.lower()} linkage of {rows:,} distinct rows", advice
    )


def _merge_small_batch(linkage: Linkage, tuning: Tuning, batch: _Batch) -> Array:
    return _merge_batch(linkage, batch, Runner(replace(tuning, threads=1)))


def _merge_batch(linkage: Linkage, batch: _Batch, runner: Runner) -> Array:
    table, copies, groups = batch
    if not linkage.is_matrix_free or groups[1] <= _most_on_a_matrix(table, runner.tuning):
        comparison = Comparison.of(table, table, runner.tuning)
        if len(groups) == 2:
            distances = square_distances(comparison, runner, stage="distances").ravel()
        else:
            distances = all_distances(comparison, Ranges.within(groups), runner)
        matrix = Matrix.of(distances, copies, groups)
        if linkage.method == Method.WARD and copies.max() > 1:
            weigh_copies_for_ward(matrix)
        return merges_from_matrix(matrix, linkage, runner)

    # Renumber the rows in the order of a k-d tree, so that near clusters are near in memory too.
    splits = kd_splits(table, groups)
    kd_order, renumbered = splits.order, splits._replace(order=np.arange(len(table)))
    copies = copies[kd_order]
    for array in table.rows:  # In place, since the rows are large and nothing else reads them.
        array[:] = np.take(array, kd_order, axis=0)
    if linkage.method == Method.SINGLE:
        merges = boruvka.single_linkage_merges(
            SearchIndex(table, groups, runner.tuning, renumbered), runner
        )
    else:
        merges = list_linkage.merges_from_lists(table, renumbered, copies, linkage.method, runner)
    merges["a"], merges["b"] = kd_order[merges["a"]], kd_order[merges["b"]]
    return merges


def _finished(merges: Array, groups: Offsets, linkage: Linkage) -> Array:
    """Put merges in order of height, unless the method's heights may really fall."""
    if linkage.is_monotone:
        _raise_to_children(merges, np.arange(groups[-1]), np.zeros(groups[-1]))
        merges = np.take(merges, np.lexsort([merges["height"], owners_of(groups)[merges["a"]]]))
    if linkage.is_squared:
        merges["height"] = np.sqrt(merges["height"])
    return merges


@compiled
def _raise_to_children(merges: Array, parents: Ints, heights: Floats) -> None:
    """Rounding can put a merge a hair below the tied one that it builds on."""
    for merge in merges:
        a, b = root_of(parents, merge["a"]), root_of(parents, merge["b"])
        merge["height"] = heights[a] = max(merge["height"], heights[a], heights[b])
        parents[b] = a


def _after_copies(merges: Array, runs: Offsets, groups: Offsets) -> Array:
    """Lead each group's merges with those of its identical rows."""
    firsts = runs[owners_of(runs)]
    for side in ("a", "b"):  # Where divisive has parted copies, a new run starts.
        firsts[merges[side]] = merges[side]
    firsts = np.maximum.accumulate(firsts)
    later = np.flatnonzero(firsts != np.arange(len(firsts)))
    copies = np.zeros(len(later), MERGE)
    copies["a"], copies["b"] = firsts[later], later
    merges = np.concatenate([copies, merges])
    return np.take(merges, np.argsort(owners_of(groups)[merges["a"]], stable=True))
