"""What a user can assemble today, timed from the Polars frame like everything else."""

import subprocess
import tempfile
from pathlib import Path

import fastcluster
import kmedoids
import numpy as np
import polars as pl
from scipy.cluster.hierarchy import fcluster
from scipy.optimize import linear_sum_assignment
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.cluster import HDBSCAN
from sklearn.impute import KNNImputer
from sklearn.metrics import silhouette_score

_DIANA = """
library(cluster)
rows <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE)
cat(system.time(diana(daisy(rows, "gower"), keep.diss = FALSE))[["elapsed"]])
"""
_PAM = """
library(cluster)
given <- commandArgs(TRUE)
rows <- as.integer(given[2])
distances <- as.dist(matrix(readBin(given[1], "double", rows^2), rows))
for (k in as.integer(given[-(1:2)])) cat(pam(distances, k)$objective[["swap"]] * rows, "")
"""


def encoded(frame):
    """Scaled numbers and category codes. The peers cannot skip nulls, so those are filled."""
    numbers = [
        series.to_physical().cast(pl.Float64).to_numpy()
        for series in frame
        if series.dtype.is_numeric() or series.dtype.is_temporal()
    ]
    codes = [
        series.rank("dense").fill_null(0).to_numpy()
        for series in frame
        if not (series.dtype.is_numeric() or series.dtype.is_temporal())
    ]
    numbers, codes = (
        np.array(side, float).reshape(-1, frame.height).T.copy() for side in (numbers, codes)
    )
    low, high = np.nanmin(numbers, axis=0), np.nanmax(numbers, axis=0)
    return np.nan_to_num((numbers - low) / np.where(high > low, high - low, 1), nan=0.5), codes


def _gower(measure, numbers, codes, *others):
    """Cityblock on the numbers plus Hamming on the codes, without a spare copy."""
    width = numbers.shape[1] + codes.shape[1]
    total = None
    for side, metric in enumerate(("cityblock", "hamming")):
        tables = [(numbers, codes)[side], *others[side : side + 1]]
        if tables[0].shape[1] and side == 0:
            total = measure(*(table / width for table in tables), metric)
        elif tables[0].shape[1]:
            terms = measure(*tables, metric)
            terms *= codes.shape[1] / width
            total = terms if total is None else np.add(total, terms, out=total)
    return total


def condensed(frame):
    return _gower(pdist, *encoded(frame))


def condensed_with_nulls(frame):
    """Gower's distance by its definition, a row at a time, to check results with."""
    is_present = frame.select(pl.all().is_not_null()).to_numpy()
    is_number = np.array([dtype.is_numeric() for dtype in frame.dtypes])
    sides = (is_present[:, is_number], is_present[:, ~is_number])
    (numbers, codes), rows = encoded(frame), []
    for row in range(frame.height - 1):
        both = [side[row + 1 :] & side[row] for side in sides]
        terms = (np.abs(numbers[row + 1 :] - numbers[row]) * both[0]).sum(axis=1)
        terms += ((codes[row + 1 :] != codes[row]) & both[1]).sum(axis=1)
        rows.append(terms / (both[0].sum(axis=1) + both[1].sum(axis=1)))
    return np.concatenate(rows)


def between(frame, other):
    numbers, codes = encoded(pl.concat([frame, other]))
    rows = frame.height
    return _gower(cdist, numbers[:rows], codes[:rows], numbers[rows:], codes[rows:])


def linkage(frame, method):
    return fastcluster.linkage(condensed(frame), method, preserve_input=False)


def labels(frame, k, method="ward"):
    return fcluster(linkage(frame, method), k, "maxclust")


def labels_by_group(frame, by, k):
    numbers, codes = encoded(frame.drop(by))
    found = np.empty(frame.height, int)
    for rows in frame.with_row_index().group_by(by).agg("index")["index"].to_list():
        merges = fastcluster.linkage(
            _gower(pdist, numbers[rows], codes[rows]), "ward", preserve_input=False
        )
        found[rows] = fcluster(merges, k, "maxclust")
    return found


def _one_hot(frame):
    """Points whose cityblock distance is Gower's, times the number of columns."""
    numbers, codes = encoded(frame)
    return np.hstack([numbers, *((column[:, None] == np.unique(column)) / 2 for column in codes.T)])


def nearest_by_tree(frame, k):
    points = _one_hot(frame)
    return cKDTree(points).query(points, k + 1, p=1, workers=-1)


def nearest_by_faiss(frame, k):
    """In single precision, which is all that Faiss has."""
    import faiss

    points = _one_hot(frame).astype(np.float32)
    index = faiss.IndexFlat(points.shape[1], faiss.METRIC_L1)
    index.add(points)
    return index.search(points, k + 1)


def scores(frame, ks):
    distances = condensed(frame)
    square = squareform(distances)
    merges = fastcluster.linkage(distances, "ward", preserve_input=False)
    cuts = (fcluster(merges, k, "maxclust") for k in ks)
    return [silhouette_score(square, cut, metric="precomputed") for cut in cuts if cut.max() > 1]


def k_medoids(frame, k):
    return kmedoids.fasterpam(squareform(condensed(frame)), k, random_state=0).labels


def hdbscan(frame, min_size):
    peer = HDBSCAN(min_size, metric="precomputed", copy=False)
    return peer.fit_predict(squareform(condensed(frame)))


def imputed(frame, k):
    """A category's nulls are NaN in all of its one-hot columns."""
    numbers, codes = encoded(frame)
    is_number = [dtype.is_numeric() or dtype.is_temporal() for dtype in frame.dtypes]
    numbers[frame.select(pl.all().is_null()).to_numpy()[:, is_number]] = np.nan
    one_hot = (
        np.where(column[:, None] > 0, column[:, None] == np.unique(column[column > 0]), np.nan)
        for column in codes.T
    )
    return KNNImputer(n_neighbors=k).fit_transform(np.hstack([numbers, *one_hot]))


def matching(cases, controls):
    return linear_sum_assignment(between(cases, controls))


def pam_totals(distances, ks):
    """The total distance that R's `pam` reaches for each k. Needs Rscript."""
    with tempfile.TemporaryDirectory() as folder:
        distances.tofile(path := Path(folder) / "distances")
        return np.array(_run_r(_PAM, path, len(distances), *ks).split(), float)


def _run_r(code, *arguments):
    command = ["Rscript", "-e", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def clustroids(labelled):
    numbers, codes = encoded(labelled.drop("cluster"))
    found = []
    for rows in labelled.with_row_index().group_by("cluster").agg("index")["index"].to_list():
        inside, sums, reach = (numbers[rows], codes[rows]), [], []
        for start in range(0, len(rows), 500):
            chunk = _gower(cdist, *(side[start : start + 500] for side in inside), *inside)
            sums.append(chunk.sum(axis=1))
            reach.append(chunk.max(axis=1))
        best, reach = np.concatenate(sums).argmin(), np.concatenate(reach)
        found.append((rows[best], reach[best], reach.max()))
    return found


def diana_seconds(frame):
    """R's own clock, so that starting R and reading the table do not count. Needs Rscript."""
    with tempfile.TemporaryDirectory() as folder:
        frame.write_csv(path := Path(folder) / "rows.csv")
        return float(_run_r(_DIANA, path))
