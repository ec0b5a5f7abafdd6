"""Hierarchical clustering from the definitions, on a full matrix."""

import numpy as np

CLOSE = 1e-9


def members_of(history):
    """The rows under every node."""
    members = [[row] for row in range(history.height + 1)]
    for left, right in history.select("left", "right").iter_rows():
        members.append(members[left] + members[right])
    return members


def _lance_williams(method, x, y, height, p, q, m):
    return {
        "single": lambda: np.minimum(x, y),
        "complete": lambda: np.maximum(x, y),
        "average": lambda: (p * x + q * y) / (p + q),
        "weighted": lambda: (x + y) / 2,
        "ward": lambda: ((p + m) * x + (q + m) * y - m * height) / (p + q + m),
        "centroid": lambda: (p * x + q * y) / (p + q) - p * q * height / (p + q) ** 2,
        "median": lambda: x / 2 + y / 2 - height / 4,
    }[method]()


def replay(history, distances, method, square=False):
    """Assert that each merge joins a closest pair at its stated height."""
    rows = len(distances)
    assert history["node"].to_list() == list(range(rows, 2 * rows - 1))
    between = distances ** (2 if square else 1)
    np.fill_diagonal(between, np.inf)
    slots, sizes = {row: row for row in range(rows)}, np.ones(rows)
    for node, left, right, height, size in history.select(
        "node", "left", "right", "height", "size"
    ).iter_rows():
        a, b = slots.pop(left), slots.pop(right)
        found = between[a, b]
        assert abs(found - height ** (2 if square else 1)) <= CLOSE * max(1, found), node
        assert found <= between.min() + CLOSE * max(1, found), node
        merged = _lance_williams(method, between[a], between[b], found, sizes[a], sizes[b], sizes)
        between[a] = between[:, a] = merged
        between[b] = between[:, b] = between[a, a] = np.inf
        slots[node], sizes[a] = a, sizes[a] + sizes[b]
        assert sizes[a] == size


def clustroid(distances, rows, rule, standings=None):
    """A tie goes to the first row, so the table must be sorted by value."""
    rows = sorted(rows)
    inner = distances[np.ix_(rows, rows)]
    scores = {"sum": inner.sum(1), "max": inner.max(1), "sum_squares": (inner**2).sum(1)}[rule]
    if standings is not None:
        scores[standings[rows] < standings[rows].max()] = np.inf
    return rows[np.flatnonzero(scores <= scores.min() + 1e-12)[0]]


def radius(distances, rows, rule, standings=None):
    return distances[clustroid(distances, rows, rule, standings), rows].max()


def diameter(distances, rows):
    return distances[np.ix_(rows, rows)].max()


def replay_by_definition(history, between):
    """The same check as `replay`, given the distance between two lists of rows."""
    members = members_of(history)
    live = set(range(history.height + 1))
    gaps = {(a, b): between([a], [b]) for a in live for b in live if a < b}
    for node, left, right, height in history.select("node", "left", "right", "height").iter_rows():
        assert abs(gaps[min(left, right), max(left, right)] - height) <= CLOSE
        assert height <= min(gaps.values()) + CLOSE
        live -= {left, right}
        gaps = {pair: gap for pair, gap in gaps.items() if live.issuperset(pair)}
        gaps |= {(other, node): between(members[other], members[node]) for other in live}
        live.add(node)


def divisive(distances):
    """Each cluster that is split, with its diameter."""
    heights, pending = {}, [list(range(len(distances)))]
    while pending:
        if len(rest := pending.pop()) == 1:
            continue
        heights[frozenset(rest)] = diameter(distances, rest)
        splinter = []
        while len(rest) > 1:
            gains = distances[np.ix_(rest, rest)].sum(1) / (len(rest) - 1)
            if splinter:
                gains -= distances[np.ix_(rest, splinter)].mean(1)
                if gains.max() <= 0:
                    break
            splinter.append(rest.pop(gains.argmax()))
        pending += [rest, splinter]
    return heights


def largest_subtrees(history, is_within):
    members, rows = members_of(history), history.height + 1
    found, pending = set(), [len(members) - 1]
    while pending:
        node = pending.pop()
        if node < rows or is_within(members[node]):
            found.add(frozenset(members[node]))
        else:
            pending += history.select("left", "right").row(node - rows)
    return found


def partition_of(labels):
    labels = np.asarray(labels)
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels.tolist())}
