"""A binary heap of numbered items, whose keys can be lowered."""

from typing import NamedTuple

import numpy as np

from polars_gower.runtime.arrays import Floats, Ints
from polars_gower.runtime.jit import inline, unsigned


class Heap(NamedTuple):
    keys: Floats  # By place in the heap, with the least first.
    items: Ints
    places: Ints  # By item. It holds only where `items` agrees, so emptying the heap is one write.
    size: Ints

    @staticmethod
    def of(room: int, places: Ints) -> "Heap":
        """Heaps that have no item in common may share `places`."""
        return Heap(np.empty(room), np.empty(room, np.int64), places, np.zeros(1, np.int64))


@inline
def push(heap: Heap, item: int, key: float) -> None:
    """Add an item, or lower its key."""
    place = heap.places[item]
    if place >= heap.size[0] or heap.items[place] != item:
        place = heap.size[0]
        heap.size[0] += 1
    while place > 0 and key < heap.keys[unsigned(place - 1) >> unsigned(1)]:
        parent = (place - 1) >> 1
        _put(heap, place, heap.items[parent], heap.keys[parent])
        place = parent
    _put(heap, place, item, key)


@inline
def pop_least(heap: Heap) -> int:
    least = heap.items[0]
    heap.size[0] -= 1
    size, place = heap.size[0], 0
    item, key = heap.items[size], heap.keys[size]
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += heap.keys[child + 1] < heap.keys[child]  # Past the end lies `key`, which stops it.
        if key <= heap.keys[child]:
            break
        _put(heap, place, heap.items[child], heap.keys[child])
        place = child
    _put(heap, place, item, key)
    return int(least)


@inline
def _put(heap: Heap, place: int, item: int, key: float) -> None:
    heap.keys[unsigned(place)], heap.items[unsigned(place)] = key, item
    heap.places[unsigned(item)] = place
