"""Choosing a method's algorithm, and running it in steps that are short enough for Ctrl-C."""

from collections.abc import Callable
from typing import Any

import numpy as np

from polars_gower.hierarchy.methods import Linkage, Method
from polars_gower.hierarchy.on_matrix.clustroid import Clustroids, merge_clustroids
from polars_gower.hierarchy.on_matrix.distance_matrix import Matrix
from polars_gower.hierarchy.on_matrix.divisive import merges_from_splits
from polars_gower.hierarchy.on_matrix.minimax import Radii, merge_minimax
from polars_gower.hierarchy.on_matrix.nn_chain import Chain, follow_chain
from polars_gower.hierarchy.on_matrix.priority_queue import Queue, merge_closest
from polars_gower.runtime.arrays import Array, split_evenly
from polars_gower.runtime.tasks import Runner, checkpoint

_ENTRIES_PER_STEP = 1 << 23


def _algorithm(matrix: Matrix, method: Method, runner: Runner) -> tuple[Callable[..., Any], Any]:
    """The kernel for a method, and the state that it starts from."""
    if method in (Method.CENTROID, Method.MEDIAN):
        return merge_closest, Queue.of(matrix, runner)
    if method == Method.CLUSTROID:
        return merge_clustroids, Clustroids.of(matrix, runner)
    if method == Method.MINIMAX:
        return merge_minimax, Radii.of(matrix, runner)
    return follow_chain, Chain.of(len(matrix.sizes))


def merges_from_matrix(matrix: Matrix, linkage: Linkage, runner: Runner) -> Array:
    """Each group's merges, children before parents. The matrix is used up.

    Merges name slots, except that divisive's name rows, since it can part the copies in a slot.
    """
    matrix.clear_diagonal()
    if linkage.method == Method.DIVISIVE:
        return merges_from_splits(matrix, runner)
    advance, state = _algorithm(matrix, linkage.method, runner)
    option = linkage.rule if linkage.method == Method.CLUSTROID else linkage.method
    widest = int(np.diff(matrix.groups).max())
    runner.progress.begin("merging", len(matrix.merges))
    for step in split_evenly(len(matrix.merges), max(1, _ENTRIES_PER_STEP // widest)):
        checkpoint()
        advance(matrix, state, option, step.stop)
        runner.progress.advance(step.stop - step.start)
    return matrix.merges
