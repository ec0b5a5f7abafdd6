"""Nested cuts as a tree, so that a cluster that several cuts share is handled once.

The clusters of the finest cut are the *cells*, and every other cluster is a run of them.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.runtime.arrays import NOT_FOUND, Floats, Ints, Offsets, inverse_of, offsets_of


class NestedCuts(NamedTuple):
    """Nodes are the distinct clusters. They lie by group, then by the first cut to have them."""

    cut_count: int
    first_cells: Ints
    stop_cells: Ints
    sizes: Floats
    parents: Ints  # `NOT_FOUND` in the coarsest cut.
    of_cells: Ints  # Each cell's own node.
    new_in_cut: Offsets  # The nodes of each group and cut, in that order.

    @staticmethod
    def of(groups: Offsets, cuts: list[Offsets]) -> "NestedCuts":
        """The cuts go from coarse to fine."""
        starts, stops, parents, births = [], [], [], []
        above, nodes, count = groups, np.full(len(groups) - 1, NOT_FOUND), 0
        for at, cut in enumerate(cuts):
            within = np.searchsorted(above, cut[:-1], "right") - 1
            new = np.flatnonzero((np.diff(cut) < np.diff(above)[within]) | (at == 0))
            above, nodes = cut, nodes[within]
            starts.append(cut[new])
            stops.append(cut[new + 1])
            parents.append(nodes[new])
            births.append(np.full(len(new), at))
            nodes[new], count = count + np.arange(len(new)), count + len(new)

        start, stop, parent, birth = map(np.concatenate, (starts, stops, parents, births))
        keys = (np.searchsorted(groups, start, "right") - 1) * len(cuts) + birth
        order = np.argsort(keys, stable=True)
        places, parent = inverse_of(order), parent[order]
        return NestedCuts(
            cut_count=len(cuts),
            first_cells=np.searchsorted(cuts[-1], start[order]),
            stop_cells=np.searchsorted(cuts[-1], stop[order]),
            sizes=(stop - start)[order].astype(np.float64),
            parents=np.where(parent == NOT_FOUND, NOT_FOUND, places[parent]),
            of_cells=places[nodes],
            new_in_cut=offsets_of(np.bincount(keys, minlength=(len(groups) - 1) * len(cuts))),
        )
