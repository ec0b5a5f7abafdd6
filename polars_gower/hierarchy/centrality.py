"""How central a row is in its cluster. The row of least cost is the medoid, or clustroid."""

from enum import IntEnum

from polars_gower.runtime.arrays import Floats
from polars_gower.runtime.jit import inline
from polars_gower.runtime.simd import LANES, as_floats, largest, load, total


class Rule(IntEnum):
    """What makes a cost of a row's distances to the others."""

    SUM = 0
    MAX = 1
    SUM_SQUARES = 2


@inline
def cost_with(rule: Rule, cost: float, distance: float, copies: float) -> float:
    """A row's cost once it meets so many copies of another. It works on lanes too."""
    if rule == Rule.MAX:
        return max(cost, distance)
    return cost + copies * (distance if rule == Rule.SUM else distance * distance)


@inline
def cost_and_reach_with(
    rule: Rule, cost: float, reach: float, distances: Floats, copies: Floats
) -> tuple[float, float]:
    """A row's cost and its greatest distance, once it meets these rows too."""
    whole = len(distances) // LANES * LANES
    if whole:
        costs = reaches = as_floats(0.0)
        for at in range(0, whole, LANES):
            costs = cost_with(rule, costs, load(distances, at), load(copies, at))
            reaches = max(reaches, load(distances, at))
        cost, reach = cost + total(costs), max(reach, largest(reaches))
    for at in range(whole, len(distances)):
        cost, reach = cost_with(rule, cost, distances[at], copies[at]), max(reach, distances[at])
    return reach if rule == Rule.MAX else cost, reach
