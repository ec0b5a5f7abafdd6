"""Finishing complete linkage on a matrix of lower bounds, which are made exact only on demand.

A greatest distance lies between two clusters' far sides, so few of their rows can set it. The rows
are cut into *pieces* of one block, each with a box, and two pieces are measured only if the far
corners of their boxes exceed the greatest distance so far.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.matrix_free.cluster_bounds import first_rows_between
from polars_gower.hierarchy.matrix_free.clusters import Clusters, unite_all
from polars_gower.hierarchy.member_lists import MemberLists, join_members
from polars_gower.hierarchy.methods import Method
from polars_gower.hierarchy.on_matrix.distance_matrix import Matrix
from polars_gower.hierarchy.on_matrix.nn_chain import Chain, follow_chain
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.formula import Formula, Shape
from polars_gower.metric.kernel import distance_block, shared_weight
from polars_gower.metric.layout import Blocks, Rows, empty_blocks, pack, place
from polars_gower.metric.pairwise import square_distances
from polars_gower.metric.table import Table
from polars_gower.metric.terms import MISSING
from polars_gower.runtime.arrays import NOT_FOUND, Floats, Ints, Offsets, owners_of, sorted_runs
from polars_gower.runtime.jit import inline, signed
from polars_gower.runtime.simd import (
    LANES,
    Lanes,
    as_floats,
    bits,
    first_lanes,
    largest,
    lesser,
    load,
    lowest_bit,
    store,
    where,
)
from polars_gower.runtime.tasks import Runner, checkpoint

_ROUNDING = 1 + 1e-12
_STEPS = 64  # Each step makes this fraction of the merges that are left.


def merge_lazily(clusters: Clusters, rows: Comparison, runner: Runner) -> Clusters:
    """Merge until one cluster is left, or the boxes have shown that they rule out too little."""
    count = clusters.number
    bounds = square_distances(first_rows_between(clusters, rows, runner), runner)
    matrix, chain = Matrix.of(bounds.ravel(), clusters.sizes, np.array([0, count])), Chain.of(count)
    pieces = _Pieces.of(clusters, rows, runner.tuning.most_share_measured_lazily)

    runner.progress.begin("merging", count - 1)
    while (merged := matrix.merge_count[0]) < count - 1:
        checkpoint()
        until = merged + 1 + (count - 1 - merged) // _STEPS
        if follow_chain(matrix, chain, Method.COMPLETE, until, pieces) != NOT_FOUND:
            break
        runner.progress.advance(until - merged)
    unite_all(clusters, matrix.merges[: matrix.merge_count[0]])
    return clusters.compacted()


class _Pieces(NamedTuple):
    """The chain's `Judge`. A piece's rows are of one cluster, and have the same nulls."""

    formula: Formula
    rows: Rows
    offsets: Offsets
    blocks: Blocks
    centres: Rows  # Where a piece has several categories, its centre has one of its own.
    radii: Floats  # How far the sum of terms can move between the centre and a row.
    members: MemberLists  # Of pieces.
    firsts: Ints  # For each cluster, its first piece.
    known: Ints  # For each cluster, the last whose true distance it learnt, and their pieces then.
    allowance: Floats  # One number: how many more blocks may be measured.
    # Scratch space for one block of centres.
    packed: Blocks
    packed_pieces: Ints
    packed_radii: Floats
    reaches: Floats

    @staticmethod
    def of(clusters: Clusters, comparison: Comparison, share_allowed: float) -> "_Pieces":
        table, formula = comparison.left, comparison.formula
        order, offsets, first_pieces = _cut_into_pieces(clusters, table)
        rows = table.rows.take(order)
        centres, radii = _centres_and_radii(rows, offsets, formula)
        following = np.arange(1, len(offsets))
        following[first_pieces[1:] - 1] = first_pieces[:-1]
        return _Pieces(
            formula=formula,
            rows=rows,
            offsets=offsets,
            blocks=pack(rows, offsets),
            centres=centres,
            radii=radii,
            members=MemberLists(following, np.diff(first_pieces)[owners_of(first_pieces)]),
            firsts=first_pieces[:-1].copy(),
            known=np.zeros((clusters.number, 2), np.int64),
            allowance=np.array([share_allowed * len(table) ** 2 / (2 * LANES)]),
            packed=empty_blocks(rows, 1),
            packed_pieces=np.zeros(LANES, np.int64),
            packed_radii=np.zeros(LANES),
            reaches=np.zeros(LANES),
        )

    def true_distance(self, a: int, b: int, bound: float, enough: float) -> float:
        following, lengths = self.members
        first, theirs = self.firsts[a], self.firsts[b]
        if lengths[first] > lengths[theirs]:  # The larger is packed, so that its blocks are fuller.
            first, theirs = theirs, first
        greatest, length = bound, lengths[theirs]
        if self.known[a, 0] == b and self.known[a, 1] == lengths[first] + length:
            return bound
        for start in range(0, length, LANES):
            count = min(LANES, length - start)
            for lane in range(count):
                place(self.centres, theirs, self.packed, signed(0), lane)
                self.packed_pieces[lane], self.packed_radii[lane] = theirs, self.radii[theirs]
                theirs = following[theirs]
            ours = first
            for _ in range(lengths[first]):
                greatest = _raised_by(self, ours, count, greatest, enough)
                if greatest > enough:
                    return greatest
                ours = following[ours]
            if self.allowance[0] < 0:
                return np.nan
        self.known[a, 0], self.known[a, 1] = b, lengths[first] + length
        return greatest

    def note_merge(self, a: int, b: int) -> None:
        join_members(self.members, self.firsts[a], self.firsts[b], self.firsts[a])


@inline
def _raised_by(pieces: _Pieces, ours: int, count: int, greatest: float, enough: float) -> float:
    """The greatest distance so far, after one piece has met the `count` that are packed."""
    reaches = _upper_bounds(pieces, ours, pieces.packed, signed(0), load(pieces.packed_radii, 0))
    beyond = bits((reaches > greatest) & first_lanes(count))
    if beyond:
        store(pieces.reaches, 0, reaches)
    while beyond and greatest <= enough:
        lane = lowest_bit(beyond)
        beyond &= beyond - 1
        if pieces.reaches[lane] > greatest:
            greatest = _farthest(pieces, ours, pieces.packed_pieces[lane], greatest, enough)
    return greatest


@inline
def _farthest(pieces: _Pieces, ours: int, theirs: int, greatest: float, enough: float) -> float:
    """The greatest distance so far, after two pieces have met."""
    formula, offsets, coverage = pieces.formula, pieces.offsets, pieces.formula.least_shared_weight
    reaches = _upper_bounds(pieces, theirs, pieces.blocks, ours, as_floats(0.0))
    beyond = bits((reaches > greatest) & first_lanes(offsets[ours + 1] - offsets[ours]))
    is_row = first_lanes(offsets[theirs + 1] - offsets[theirs])
    while beyond and greatest <= enough:
        row = offsets[ours] + lowest_bit(beyond)
        met = distance_block(formula, pieces.rows, row, pieces.blocks, theirs, coverage)
        pieces.allowance[0] -= 1
        beyond &= beyond - 1
        if bits((met > greatest) & is_row):
            greatest = largest(where(is_row, met, 0.0))
            beyond &= bits(reaches > greatest)
    return greatest


@inline
def _upper_bounds(pieces: _Pieces, piece: int, blocks: Blocks, block: int, radii: Lanes) -> Lanes:
    """No row of the piece is farther than this from anything within these radii of a block."""
    formula, centres = pieces.formula, pieces.centres
    pieces.allowance[0] -= 1
    slack = (pieces.radii[piece] + radii) / shared_weight(formula, centres, piece, blocks, block)
    distances = distance_block(formula, centres, piece, blocks, block, formula.least_shared_weight)
    return lesser((distances + slack) * _ROUNDING, formula.ceiling)


def _cut_into_pieces(clusters: Clusters, table: Table) -> tuple[Ints, Offsets, Offsets]:
    """The rows in order, the offsets of the pieces among them, and of the clusters among those."""
    rows, members = clusters.rows_of(slice(None))
    nulls = [table.rows.codes[rows, place] == MISSING for place in np.flatnonzero(table.nullable)]
    order, runs = sorted_runs([members.clusters, *reversed(nulls)])
    places_in_run = np.arange(len(rows)) - runs[owners_of(runs)]
    offsets = np.append(np.flatnonzero(places_in_run % LANES == 0), len(rows))
    first_pieces = np.searchsorted(members.clusters[offsets[:-1]], np.arange(clusters.number + 1))
    return rows[order], offsets, first_pieces


def _centres_and_radii(rows: Rows, offsets: Offsets, formula: Formula) -> tuple[Rows, Floats]:
    starts = offsets[:-1]
    low, high = np.minimum.reduceat(rows.numbers, starts), np.maximum.reduceat(rows.numbers, starts)
    centres = low + (high - low) / 2
    scales = np.where(formula.gaps["shape"] == Shape.LINEAR, formula.gaps["scale"], 0.0)
    radii = (np.nan_to_num(np.maximum(high - centres, centres - low)) * scales).sum(axis=1)

    codes = np.minimum.reduceat(rows.codes, starts)
    own_codes = rows.codes.max() + 1 + np.arange(len(starts), dtype=np.int32)
    codes = np.where(codes == np.maximum.reduceat(rows.codes, starts), codes, own_codes[:, None])
    return Rows(centres, codes, rows.complete[starts]), formula.multiplier * radii
