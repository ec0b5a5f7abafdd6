"""Names for the arrays that pass between layers, and index arithmetic on them."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Offsets = Ints  # Where each of some consecutive runs starts, and where the last one ends.
Codes = NDArray[np.int32]
Flags = NDArray[np.bool_]
Array = NDArray[Any]
Record = Any  # One element of a structured array.

NOT_FOUND = -1  # In place of a position.


def offsets_of(sizes: Array) -> Offsets:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def owners_of(offsets: Offsets) -> Ints:
    """The number of the run that each position lies in."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def slices_of(offsets: Offsets) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(offsets.tolist())]


def run_offsets(values: Array, *others: Array) -> Offsets:
    """The offsets of the runs of neighbours that are equal in all these arrays."""
    edges = np.ones(len(values) + 1, np.bool_)
    edges[1:-1] = values[1:] != values[:-1]
    for other in others:
        edges[1:-1] |= other[1:] != other[:-1]
    return np.flatnonzero(edges)


def sorted_runs(keys: list[Array]) -> tuple[Ints, Offsets]:
    """The stable order by whole-valued keys, the first foremost, and its runs of equal keys."""
    order = np.lexsort(keys[::-1])
    return order, run_offsets(*(key[order] for key in keys))


def first_in_each(flags: Flags, offsets: Offsets) -> Ints:
    """The position of the first flag that is set in each run. Every run must have one."""
    positions = np.flatnonzero(flags)
    return positions[np.searchsorted(positions, offsets[:-1])]


def count_from(starts: Ints, sizes: Ints) -> Ints:
    """The ranges `start .. start + size`, laid end to end."""
    offsets = offsets_of(sizes)
    counted = np.repeat(starts - offsets[:-1], sizes)
    counted += np.arange(offsets[-1])
    return counted


def inverse_of(order: Ints) -> Ints:
    inverse = np.empty_like(order)
    inverse[order] = np.arange(len(order))
    return inverse


def split_by_cost(costs: Array, budget: float, least: int = 1) -> list[slice]:
    """Cut a sequence into slices that each cost about `budget` and hold `least` items."""
    spent = np.cumsum(costs)
    slices, start = [], 0
    while start < len(costs):
        stop = int(np.searchsorted(spent, spent[start] - costs[start] + int(budget), "right"))
        stop = min(max(stop, start + least), len(costs))
        slices.append(slice(start, stop))
        start = stop
    return slices


def split_evenly(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def evenly_spaced(count: int, wanted: int) -> Ints:
    """At most so many distinct positions, from the first to the last."""
    return np.unique(np.linspace(0, count - 1, wanted).astype(np.int64))
