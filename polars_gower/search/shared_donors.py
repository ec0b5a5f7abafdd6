"""One search for a row with several nulls, whose nearest rows mostly hold every column's donors."""

import math

import numpy as np

from polars_gower.metric.tolerance import TOLERANCE, slack
from polars_gower.runtime.arrays import NOT_FOUND, Flags, Ints
from polars_gower.runtime.jit import compiled
from polars_gower.search.ranking import Ranked, listed
from polars_gower.search.top_k import Neighbours

_LEAST_SHARE = 0.25  # Of the targets. A column with fewer donors would need too long a list.


def list_length(k: int, share_of_donors: float) -> int:
    """Long enough to hold k donors and one more, barring five standard deviations of bad luck."""
    share = max(share_of_donors, _LEAST_SHARE)
    return math.ceil((k + 1 + 5 * math.sqrt((k + 1) * (1 - share))) / share)


def donors_in_lists(
    found: Neighbours, lists: Ints, is_donor: Flags, k: int, allows_ties: bool
) -> tuple[Flags, Ranked]:
    """Which of these sorted lists settle their k nearest donors, and those donors.

    A list does if it goes on beyond the k-th, and no further donor ties with that. Without
    `allows_ties`, no two of the k may tie either.
    """
    is_settled = np.zeros(len(lists), np.bool_)
    out = Neighbours(np.empty((len(lists), k)), np.empty((len(lists), k), np.int32))
    _pick(found, lists, is_donor, allows_ties, is_settled, out)
    return is_settled, listed(Neighbours._make(part[is_settled] for part in out), k)


@compiled
def _pick(
    found: Neighbours,
    lists: Ints,
    is_donor: Flags,
    allows_ties: bool,
    is_settled: Flags,
    out: Neighbours,
) -> None:
    k = out.targets.shape[1]
    for query, row in enumerate(lists):
        count, tied_up_to = 0, -np.inf
        for at in range(found.targets.shape[1]):
            target, distance = found.targets[row, at], found.distances[row, at]
            if count == k and distance > tied_up_to:
                is_settled[query] = True
                break
            if target == NOT_FOUND:
                break
            if not is_donor[target]:
                continue
            if count == k or (distance <= tied_up_to and not allows_ties):
                break
            out.targets[query, count], out.distances[query, count] = target, distance
            count, tied_up_to = count + 1, distance + slack(distance, TOLERANCE)
