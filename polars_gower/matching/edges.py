"""The pairs that a matching chooses from, as the edges of a graph, and its solver."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from polars_gower.runtime.arrays import (
    Array,
    Flags,
    Floats,
    Ints,
    count_from,
    offsets_of,
    run_offsets,
)

_LEAST_GAIN_OF_PRUNING = 0.03  # Of the edges. A pass that drops fewer is the last.


class Edges(NamedTuple):
    """They lie query by query, and a query's nearest comes first."""

    queries: Ints
    targets: Ints
    distances: Floats

    @staticmethod
    def joined(pieces: Iterable["Edges"]) -> "Edges":
        """Each query's edges must be in one piece."""
        none = Edges(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        edges = Edges._make(map(np.concatenate, zip(none, *pieces, strict=True)))
        return edges.take(np.argsort(edges.queries, stable=True))

    def take(self, part: Array) -> "Edges":
        return Edges._make(values[part] for values in self)

    def pruned(self, k: int) -> "Edges":
        """A query never goes beyond its k-th target that no other query has an edge to."""
        edges = self
        while len(edges.queries):
            is_own = np.bincount(edges.targets)[edges.targets] == 1
            own_before, offsets = offsets_of(is_own), run_offsets(edges.queries)
            is_needed = own_before[:-1] - np.repeat(own_before[offsets[:-1]], np.diff(offsets)) < k
            edges = edges.take(is_needed)
            if is_needed.mean() > 1 - _LEAST_GAIN_OF_PRUNING:
                break
        return edges

    def components(self, count: int) -> Ints:
        """A number for each of so many queries, shared by those that compete for targets."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        a_query_of = np.empty(self.targets.max(initial=0) + 1, np.int64)
        a_query_of[self.targets] = self.queries
        offsets = offsets_of(np.bincount(self.queries, minlength=count))
        links = (np.ones(len(self.queries)), a_query_of[self.targets], offsets)
        return np.asarray(connected_components(csr_array(links, (count, count)), False)[1])


def cost_of_no_match(matches: int, greatest_distance: float) -> float:
    """More than so many matches together, so that one more match always wins."""
    return (matches + 1) * (greatest_distance or 1.0)


def best_edges(k: int, edges: Edges) -> Flags:
    """As many as can be, at the least total distance: at most k of a query, and one of a target."""
    offsets = run_offsets(edges.queries)
    sizes = np.diff(offsets)
    # A query has a *slot* for each of its matches, and each slot has all the query's edges.
    query_of_slot = np.repeat(np.arange(len(sizes)), np.minimum(sizes, k))
    of_slots = count_from(offsets[query_of_slot], sizes[query_of_slot])
    rows = np.repeat(np.arange(len(query_of_slot)), sizes[query_of_slot])
    columns = np.unique(edges.targets, return_inverse=True)[1][of_slots]
    if rows.max() > columns.max():  # The solver works through the rows, so those should be fewer.
        rows, columns = columns, rows

    partners = _full_matching(rows, columns, edges.distances[of_slots])
    is_chosen = np.zeros(len(edges.queries), np.bool_)
    is_chosen[of_slots[partners[rows] == columns]] = True
    return is_chosen


def _full_matching(rows: Ints, columns: Ints, distances: Floats) -> Ints:
    """A row without a column of its own gets one, which means no match.

    The solver must match every row. Its check that it can do so also ends at once then, where it
    may otherwise take exponential time.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    count, width = int(rows.max()) + 1, int(columns.max()) + 1
    has_own = np.bincount(rows, np.bincount(columns)[columns] == 1) > 0
    lacking = np.flatnonzero(~has_own)
    costs = np.append(distances, np.full(len(lacking), cost_of_no_match(count, distances.max())))
    costs += np.finfo(np.float64).tiny  # It would read a cost of 0 as no edge.
    places = np.append(rows, lacking), np.append(columns, width + np.arange(len(lacking)))
    graph = csr_array((costs, places), (count, width + len(lacking)))
    return np.asarray(min_weight_full_bipartite_matching(graph)[1])
