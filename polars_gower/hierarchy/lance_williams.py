"""How far a cluster lies from another: by updating after a merge, or from their rows."""

from polars_gower.hierarchy.methods import Method
from polars_gower.runtime.arrays import Floats
from polars_gower.runtime.jit import compiled, inline


@inline
def lance_williams(
    method: int,
    to_a: float,
    to_b: float,
    height: float,
    size_a: float,
    size_b: float,
    size: float,
) -> float:
    """The distance from a cluster of `size` rows to the union of a and b, which lay `height` apart.

    The updates are those of Lance and Williams (1967).
    """
    if method == Method.SINGLE:
        return min(to_a, to_b)
    if method == Method.COMPLETE:
        return max(to_a, to_b)
    share = size_a / (size_a + size_b)
    if method == Method.AVERAGE:
        return share * to_a + (1 - share) * to_b
    if method == Method.WEIGHTED:
        return (to_a + to_b) / 2
    if method == Method.WARD:
        weighted = (size_a + size) * to_a + (size_b + size) * to_b - size * height
        return weighted / (size_a + size_b + size)
    if method == Method.CENTROID:
        return share * to_a + (1 - share) * to_b - share * (1 - share) * height
    return (to_a + to_b) / 2 - height / 4


@inline
def from_rows(
    method: int, reduced: float, size_a: float, size_b: float, inner_a: float, inner_b: float
) -> float:
    """The distance between two clusters, from the sum or the maximum over their pairs of rows.

    `inner` is the sum of the heights of the merges within a cluster. Ward reads the distances as
    squared Euclidean ones. A cluster's sum of squares is then the sum over its pairs, divided by
    its size, and each height is twice what its merge adds to that. So `inner` is twice the sum of
    squares, and the formula below is twice its growth.
    """
    if method == Method.AVERAGE:
        return reduced / (size_a * size_b)
    if method == Method.WARD:
        return (2 * reduced - size_b * inner_a - size_a * inner_b) / (size_a + size_b)
    return reduced


@compiled
def all_from_rows(
    method: int,
    reduced: Floats,
    sizes: Floats,
    inner: Floats,
    other_sizes: Floats,
    other_inner: Floats,
) -> None:
    """`from_rows` for a matrix of some clusters against others, in place."""
    for a in range(len(reduced)):
        size, within, row = sizes[a], inner[a], reduced[a]
        for b in range(len(row)):
            row[b] = from_rows(method, row[b], size, other_sizes[b], within, other_inner[b])


@inline
def ward_factor(copies_a: float, copies_b: float) -> float:
    """What turns the distance between two rows into Ward's, for so many copies of them."""
    return 2 * copies_a * copies_b / (copies_a + copies_b)
