"""What a search keeps of the targets that it meets: the k nearest, or all within a limit.

The tree and brute force both feed a collector, and both therefore give the same answer.
"""

from typing import NamedTuple, Protocol

import numpy as np

from polars_gower.metric.completeness import WEIGHT_STEPS
from polars_gower.metric.table import Table
from polars_gower.metric.tolerance import TOLERANCE, inclusive, slack
from polars_gower.runtime.arrays import Array, Floats, Ints
from polars_gower.runtime.jit import compiled, compiled_protocol, inline, signed, unsigned
from polars_gower.runtime.scrambling import shuffled
from polars_gower.runtime.simd import Lanes, bits
from polars_gower.search.queries import Queries
from polars_gower.search.top_k import POSITION_BITS, TopK, is_wanted, key_of, offer, reach_of, trim

NO_FLOORS = np.empty(0)
_HIT = np.dtype([("query", "i4"), ("target", "i4"), ("distance", "f8")])


@compiled_protocol
class Collector(Protocol):
    """`nulls` is the weight in which a target's nulls differ from the query's."""

    def reach(self, query: int) -> float:
        """No target that is farther than this is wanted."""

    def reach_of_each(self) -> Floats:
        """The `reach` of every query, for callers that are not compiled."""

    def may_want(self, query: int, distance: float, nulls: float, low: int, high: int) -> bool:
        """Whether a target at `low .. high`, in reach and no better than this, could be kept."""

    def contenders(self, query: int, targets: Lanes, distances: Lanes, nulls: Lanes) -> int:
        """Where ties are drawn, a bit for each lane that could be kept."""

    def collect(self, query: int, target: int, distance: float, nulls: float) -> None:
        """Take a target that is within reach."""

    def end_block(self, query: int) -> None:
        """Called at least once for every `LANES` targets that are collected."""

    def is_full(self) -> bool:
        """Whether the search may as well stop."""


class NearestK(NamedTuple):
    best: TopK
    null_scale: float  # What makes a difference of nulls a whole number.
    floors: Floats  # The least distance that each target counts as, if there are any.

    @staticmethod
    def of(
        queries: Queries, targets: Table, k: int, is_tolerant: bool, floors: Floats = NO_FLOORS
    ) -> "NearestK":
        """`is_tolerant` lets distances tie that differ only by rounding."""
        tolerance = TOLERANCE if is_tolerant else 0.0
        best = TopK.of(
            queries.limits,
            queries.origins,
            len(targets),
            k,
            tolerance,
            np.int64,
            queries.draws_ties,
        )
        return NearestK(best, WEIGHT_STEPS / sum(targets.metric.weights), floors)

    def reach(self, query: int) -> float:
        return reach_of(self.best, query)

    def reach_of_each(self) -> Floats:
        return inclusive(self.best.worst)

    def may_want(self, query: int, distance: float, nulls: float, low: int, high: int) -> bool:
        origin = self.best.origins[query]
        first = origin if low <= origin <= high else low
        place = 0 if self.best.draws_ties else key_of(self.best, query, first)
        return is_wanted(self.best, query, distance, _key(self, place, nulls))

    def contenders(self, query: int, targets: Lanes, distances: Lanes, nulls: Lanes) -> int:
        worst, worst_key = self.best.worst[query], self.best.worst_keys[query]
        is_nearer = distances < worst - slack(worst, self.best.tolerance)
        has_liker_nulls = nulls * self.null_scale + 0.5 < float(worst_key >> POSITION_BITS)
        is_luckier = shuffled(targets, self.best.origins[query]) < worst_key  # Its lower bits.
        return int(bits(is_nearer | has_liker_nulls | is_luckier))

    def collect(self, query: int, target: int, distance: float, nulls: float) -> None:
        if len(self.floors):
            distance = max(distance, self.floors[target])
        if self.best.draws_ties:
            place = shuffled(target, self.best.origins[query])
        else:
            place = key_of(self.best, query, target)
        offer(self.best, query, distance, _key(self, place, nulls))

    def end_block(self, query: int) -> None:
        trim(self.best, query)

    def is_full(self) -> bool:
        return False


@inline
def _key(nearest: NearestK, place: int, nulls: float) -> int:
    """Among tied targets the least key wins: first by the difference of nulls, then by place."""
    steps = signed(nulls * nearest.null_scale + 0.5)
    return steps << POSITION_BITS | place


class WithinLimit(NamedTuple):
    limits: Floats
    hits: Array
    hit_count: Ints  # It counts on when there is no more room.

    @staticmethod
    def of(queries: Queries, room: int) -> "WithinLimit":
        return WithinLimit(queries.limits, np.empty(room, _HIT), np.zeros(1, np.int64))

    def reach(self, query: int) -> float:
        return float(self.limits[query])

    def reach_of_each(self) -> Floats:
        return self.limits

    def may_want(self, query: int, distance: float, nulls: float, low: int, high: int) -> bool:
        return True

    def contenders(self, query: int, targets: Lanes, distances: Lanes, nulls: Lanes) -> int:
        return -1

    def collect(self, query: int, target: int, distance: float, nulls: float) -> None:
        if self.hit_count[0] < len(self.hits):
            hit = self.hits[self.hit_count[0]]
            hit["query"], hit["target"], hit["distance"] = query, target, distance
        self.hit_count[0] += 1

    def end_block(self, query: int) -> None:
        pass

    def is_full(self) -> bool:
        return bool(self.hit_count[0] > len(self.hits))

    def by_query(self) -> tuple[Ints, Array, Floats]:
        """How many hits each query has, and their targets in rising order with their distances."""
        hits, places = self.hits[: self.hit_count[0]], np.zeros(len(self.limits) + 1, np.int64)
        targets, distances = np.empty(len(hits), np.uint32), np.empty(len(hits))
        is_rising = _sort_by_query(hits, places, targets, distances)
        counts = np.diff(places[:-1], prepend=0)
        if is_rising:
            return counts, targets, distances
        owners = np.repeat(np.arange(len(counts)), counts)
        order = np.argsort(owners << POSITION_BITS | targets)
        return counts, targets[order], distances[order]


@compiled
def _sort_by_query(hits: Array, places: Ints, targets: Array, distances: Floats) -> bool:
    """A counting sort, which leaves in `places` where each query ends.

    Returns whether each query's targets rise, as brute force finds them.
    """
    for hit in hits:
        places[hit["query"] + 1] += 1
    for query in range(1, len(places)):
        places[query] += places[query - 1]
    for hit in hits:
        place = unsigned(places[hit["query"]])
        targets[place], distances[place] = hit["target"], hit["distance"]
        places[hit["query"]] += 1

    falls = start = 0
    for stop in places[:-1]:
        for at in range(start + 1, stop):
            falls += targets[at] < targets[at - 1]
        start = stop
    return falls == 0
