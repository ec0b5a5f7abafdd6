"""Rounds that follow a chain, where each merge frees only the next.

On smooth, sorted data nearly every cluster knows its nearest, and yet a round merges one pair. A
cascade makes the same rounds, but reads only the lists that the last merges touched.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.matrix_free.clusters import length_of
from polars_gower.hierarchy.matrix_free.reciprocal_nn import (
    Rounds,
    Scratch,
    merge_reciprocal,
    read_lists,
)
from polars_gower.runtime.arrays import Codes, Flags, Ints, Offsets, offsets_of
from polars_gower.runtime.jit import compiled, inline, signed
from polars_gower.runtime.tasks import Runner, checkpoint

_MERGES_PER_STEP = 4096
# A merge that touches more lists is that of a hub, and a cascade would be no quicker than rounds.
_MOST_LISTS_PER_MERGE_AND_ENTRY = 32


class _Cascade(NamedTuple):
    listers: Codes  # For each cluster's first row, the clusters that listed it at the start.
    offsets: Offsets
    touched: Ints  # The clusters to read in this round.
    upcoming: Ints
    is_upcoming: Flags
    touched_count: Ints  # One number: how many are touched.


def merge_in_cascade(rounds: Rounds, last_read: Ints, enough: int, runner: Runner) -> None:
    """Go on from a round that read the lists of these clusters."""
    lists, clusters = rounds.lists, rounds.clusters
    is_entry = np.arange(lists.neighbours.shape[1]) < lists.lengths[last_read, None]
    listed = clusters.firsts[lists.neighbours[last_read][is_entry]]
    listers = np.repeat(last_read.astype(np.int32), lists.lengths[last_read])
    live = np.flatnonzero(clusters.sizes)
    cascade = _Cascade(
        listers=listers[np.argsort(listed, stable=True)],
        offsets=offsets_of(np.bincount(listed, minlength=len(clusters.weights))),
        touched=live,
        upcoming=np.empty_like(live),
        is_upcoming=np.zeros(clusters.number, np.bool_),
        touched_count=np.array([len(live)]),
    )
    left, scratch = len(live), Scratch.of(rounds)
    while cascade.touched_count[0] and left > enough:
        checkpoint()
        merged, measured = _follow(rounds, cascade, min(_MERGES_PER_STEP, left - enough), scratch)
        runner.progress.advance(merged)
        left -= merged
        if rounds.measures_too_much(measured, merged):
            break


@compiled
def _follow(rounds: Rounds, cascade: _Cascade, wanted: int, scratch: Scratch) -> tuple[int, int]:
    """Returns how many merges it made, and how many pairs of rows it measured."""
    merged = measured = 0
    most_per_merge = _MOST_LISTS_PER_MERGE_AND_ENTRY * rounds.lists.neighbours.shape[1]
    while cascade.touched_count[0] and merged < wanted:
        touched = cascade.touched[: cascade.touched_count[0]]
        measured += read_lists(rounds, touched, scratch)
        just_merged = merge_reciprocal(rounds, touched)
        merged += just_merged
        cascade.touched_count[0] = 0
        for cluster in touched:
            if rounds.last.partners[cluster] != cluster:
                _touch_listers(rounds, cascade, min(cluster, rounds.last.partners[cluster]))
        for at in range(cascade.touched_count[0]):
            cascade.touched[at] = cascade.upcoming[at]
            cascade.is_upcoming[cascade.upcoming[at]] = False
        if cascade.touched_count[0] > most_per_merge * just_merged:
            cascade.touched_count[0] = 0
    return merged, measured


@inline
def _touch_listers(rounds: Rounds, cascade: _Cascade, merged: int) -> None:
    """A list can name this cluster only if some part of its owner once listed some part of it."""
    clusters, row = rounds.clusters, rounds.clusters.firsts[merged]
    _touch(cascade, merged)
    for _ in range(length_of(clusters, merged)):
        for at in range(cascade.offsets[row], cascade.offsets[row + 1]):
            lister = cascade.listers[at]
            while clusters.sizes[lister] == 0:
                lister = rounds.last.partners[lister]
            _touch(cascade, signed(lister))
        row = clusters.members.following[row]


@inline
def _touch(cascade: _Cascade, cluster: int) -> None:
    if not cascade.is_upcoming[cluster]:
        cascade.upcoming[cascade.touched_count[0]], cascade.is_upcoming[cluster] = cluster, True
        cascade.touched_count[0] += 1
