"""The rows of each cluster, as circular linked lists that join in one step."""

from typing import NamedTuple

import numpy as np

from polars_gower.runtime.arrays import Ints
from polars_gower.runtime.jit import inline, inline_view


class MemberLists(NamedTuple):
    """A cluster is named by one of its rows."""

    following: Ints  # For each row, the next of its cluster.
    lengths: Ints

    @staticmethod
    def of(rows: int) -> "MemberLists":
        return MemberLists(np.arange(rows), np.ones(rows, np.int64))


@inline
def join_members(lists: MemberLists, a: int, b: int, merged: int) -> None:
    lists.following[a], lists.following[b] = lists.following[b], lists.following[a]
    lists.lengths[merged] = lists.lengths[a] + lists.lengths[b]


@inline_view
def members_of(lists: MemberLists, cluster: int, out: Ints) -> Ints:
    row = cluster
    for at in range(lists.lengths[cluster]):
        out[at] = row
        row = lists.following[row]
    return out[: lists.lengths[cluster]]
