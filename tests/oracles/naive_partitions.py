"""Flat clusters and coordinates by their definitions, from a whole distance matrix."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

TIE = 1e-12


def as_sets(labels):
    """The clusters, without the noise."""
    labels = list(labels)
    return {
        frozenset(row for row, own in enumerate(labels) if own == label)
        for label in set(labels) - {None, -1}
    }


def best_swap(distances, medoids, candidates):
    """The least total distance that one swap can give."""
    return min(
        distances[[*medoids[:place], candidate, *medoids[place + 1 :]]].min(axis=0).sum()
        for place in range(len(medoids))
        for candidate in candidates
    )


def mutual_reachability(distances, min_samples, step=0):
    cores = np.sort(distances)[:, min(min_samples, len(distances)) - 1].clip(min=step)
    reach = np.maximum(distances, np.maximum.outer(cores, cores))
    np.fill_diagonal(reach, 0)
    return reach


def hdbscan(reach, min_size):
    """From the top down, taking away all the edges of one length together."""
    # Only at the heights of single linkage can anything come apart.
    lengths = np.unique([0, *linkage(squareform(reach), "single")[:, 2]])[::-1]

    def parts_of(rows, length):
        _, parts = connected_components(reach[np.ix_(rows, rows)] < length - TIE)
        return [rows[parts == part] for part in np.flatnonzero(np.bincount(parts) >= min_size)]

    def best(rows, born):
        stability, staying, parts = 0, rows, []
        for length in lengths[lengths < born - TIE]:
            parts = parts_of(staying, length)
            kept = parts[0] if len(parts) == 1 else staying[:0]
            if len(kept) < len(staying):
                density = 1 / length if length > TIE else np.inf
                stability += (len(staying) - len(kept)) * (density - 1 / born)
            staying = kept
            if len(parts) != 1:
                break
        below = [best(part, length) for part in parts]
        below_stability = sum(each for each, _ in below)
        if born < np.inf and stability >= below_stability * (1 - TIE):
            return stability, {frozenset(rows.tolist())}
        return below_stability, set().union(*(clusters for _, clusters in below))

    return best(np.arange(len(reach)), np.inf)[1]


def large_clusters_by_cut(history, min_size):
    """Before the first merge, and after each."""
    count = history.height + 1
    clusters = {row: frozenset([row]) for row in range(count)}
    cuts = [set(clusters.values())]
    for node, left, right in history.select("node", "left", "right").rows():
        clusters[node] = clusters.pop(left) | clusters.pop(right)
        cuts.append(set(clusters.values()))
    return [{rows for rows in cut if len(rows) >= min_size} for cut in cuts]


def refined(distances, labels, min_size=1):
    labels, k = np.array(labels), max(labels) + 1
    for _ in range(100):
        members = [labels == cluster for cluster in range(k)]
        costs = np.array(
            [distances[rows].mean(0) - distances[np.ix_(rows, rows)].mean() / 2 for rows in members]
        )
        stays = costs[labels, np.arange(len(labels))] <= costs.min(axis=0) + TIE
        moved = np.where(stays, labels, costs.argmin(axis=0))
        if stays.all() or np.bincount(moved, minlength=k).min() < min_size:
            break
        labels = moved
    return labels


def principal_coordinates(distances):
    """All the eigenvalues, greatest first, and the axes of the positive ones."""
    centring = np.eye(len(distances)) - 1 / len(distances)
    values, vectors = np.linalg.eigh(centring @ distances @ centring / -2)
    values, vectors = values[::-1], vectors[:, ::-1]
    return values, vectors * np.sqrt(np.maximum(values, 0))
