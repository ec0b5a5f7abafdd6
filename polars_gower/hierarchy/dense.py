"""Running a method's algorithm on a full matrix, in short steps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from polars_gower.hierarchy import rules
from polars_gower.hierarchy.chain import Chain, follow_chain
from polars_gower.hierarchy.clustroid import Clustroids, merge_clustroids
from polars_gower.hierarchy.divisive import merges_from_splits
from polars_gower.hierarchy.matrix import Matrix
from polars_gower.hierarchy.minimax import Radii, merge_minimax
from polars_gower.hierarchy.queue import Queue, merge_closest
from polars_gower.hierarchy.rules import Linkage
from polars_gower.runtime.arrays import Array, split_evenly
from polars_gower.runtime.tasks import Runner, checkpoint

_ENTRIES_A_STEP = 1 << 23


def _algorithm(matrix: Matrix, method: int, runner: Runner) -> tuple[Callable[..., Any], Any]:
    """The kernel for a method, and the state that it starts from."""
    if method in (rules.CENTROID, rules.MEDIAN):
        return merge_closest, Queue.of(matrix, runner)
    if method == rules.CLUSTROID:
        return merge_clustroids, Clustroids.of(matrix, runner)
    if method == rules.MINIMAX:
        return merge_minimax, Radii.of(matrix, runner)
    return follow_chain, Chain.of(len(matrix.sizes))


def merges_from_matrix(matrix: Matrix, linkage: Linkage, runner: Runner) -> Array:
    """Each group's merges, children before parents. The matrix is used up.

    Merges name slots, except that divisive's name rows, since it can part the copies in a slot.
    """
    matrix.clear_diagonal()
    if linkage.method == rules.DIVISIVE:
        return merges_from_splits(matrix, runner)
    advance, state = _algorithm(matrix, linkage.method, runner)
    option = linkage.rule if linkage.method == rules.CLUSTROID else linkage.method
    widest = int(np.diff(matrix.groups).max())
    runner.progress.begin("merging", len(matrix.merges))
    for step in split_evenly(len(matrix.merges), max(1, _ENTRIES_A_STEP // widest)):
        checkpoint()
        advance(matrix, state, option, step.stop)
        runner.progress.advance(step.stop - step.start)
    return matrix.merges
