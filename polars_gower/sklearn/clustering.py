"""Clustering as an estimator that can also label new rows."""

import contextlib
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from sklearn.base import ClusterMixin

from polars_gower.calls.inputs import Inputs
from polars_gower.calls.options import MethodName, parsed, runner_for
from polars_gower.columns.kinds import Kind
from polars_gower.columns.selection import Names
from polars_gower.errors import NoDistanceError
from polars_gower.metric.tolerance import inclusive
from polars_gower.partitions.centres import Centres
from polars_gower.partitions.partition import top_heights
from polars_gower.reference.grouped_rows import Layout, NoRowsError, rows_with_values
from polars_gower.reference.reference import Reference
from polars_gower.runtime.arrays import Floats, Ints
from polars_gower.sklearn.base import GowerEstimator
from polars_gower.verbs.clustering.strategies import strategy_for
from polars_gower.verbs.neighbours.nearest import assign, nearest

_NOISE = -1
_PREFIX = "polars_gower "  # So that the added columns clash with none of the user's.
_LABEL = _PREFIX + "label"


class GowerClustering(ClusterMixin, GowerEstimator):  # type: ignore[misc]
    """Cluster rows as `with_clusters` does, and label new rows by the method's own rule.

    Labels count from 0 for the largest cluster. Noise, and a row without any value, get -1.
    Two rows that have nothing to compare count as being as far apart as rows can be.

    Parameters
    ----------
    n_clusters
        The number of clusters. It is not used with `height`, or with `method="hdbscan"`.
    method, height, min_size, min_samples, allow_single_cluster, refine
        As for `with_clusters`.
    on, kinds, weights, combine, nulls, prefer_complete
        As for every verb.

    Attributes
    ----------
    labels_, n_clusters_
        Each fitted row's label, and the number of clusters.
    medoid_indices_, medoids_
        With `method="pam"`, the position and the row of each label's medoid. Otherwise None.

    Examples
    --------
    >>> model = GowerClustering(n_clusters=2)
    >>> model.fit_predict(pl.DataFrame({"age": [20, 24, 60]}))
    array([0, 0, 1])
    >>> model.predict(pl.DataFrame({"age": [50]}))
    array([1])
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        method: MethodName = "ward",
        height: float | None = None,
        min_size: int | None = None,
        min_samples: int | None = None,
        allow_single_cluster: bool = False,
        refine: bool = False,
        on: Names | None = None,
        kinds: Mapping[Any, Kind | type[Kind]] | None = None,
        weights: Mapping[Any, float] | Literal["balanced"] | None = None,
        combine: Literal["mean", "sum", "blocks"] = "mean",
        nulls: Literal["skip", "differ"] = "skip",
        prefer_complete: bool = True,
    ) -> None:
        self.n_clusters, self.method, self.height = n_clusters, method, height
        self.min_size, self.min_samples, self.refine = min_size, min_samples, refine
        self.allow_single_cluster = allow_single_cluster
        self.on, self.kinds, self.weights = on, kinds, weights
        self.combine, self.nulls, self.prefer_complete = combine, nulls, prefer_complete

    def fit(self, X: Any, y: Any = None) -> Self:
        self._learn(X)
        self.labels_ = np.full(self.rows_.height, _NOISE)
        self.medoid_indices_: Ints | None = None
        self.medoids_: pl.DataFrame | None = None
        self._reaches: Floats | None = None
        self._centres: Centres | None = None
        with contextlib.suppress(NoRowsError):
            self._cluster()
        self.n_clusters_ = int(self.labels_.max(initial=_NOISE)) + 1
        labels = pl.Series(_LABEL, self.labels_).replace(_NOISE, None)
        self.index_ = self.index_._with_table(self.rows_.hstack([labels]))
        return self

    def predict(self, X: Any) -> Ints:
        """A row gets the label of its nearest medoid for k-medoids, and else of its nearest row.

        With `refine`, it then moves to the nearest centre, unless it is noise. With HDBSCAN, it is
        noise if it lies farther from that row than any member was when it joined the cluster.
        """
        rows = self._new_rows(X)
        if self.medoid_indices_ is not None:
            found = nearest(rows, self._medoids, prefer_complete=False)
            return self._labels_of_medoids[_filled(found.to_series(1))]

        found = assign(
            rows,
            self.index_,
            cluster=_LABEL,
            prefix=_PREFIX,
            prefer_complete=self.prefer_complete,
        )
        labels, distances = _filled(found[_PREFIX + _LABEL]), found[_PREFIX + "distance"].to_numpy()
        if self._reaches is not None:
            labels[distances > self._reaches[labels]] = _NOISE
        if self._centres is not None:
            self._move_to_nearest_centres(rows, labels)
        return labels

    def _cluster(self) -> None:
        own = ("method", "min_size", "min_samples", "allow_single_cluster", "refine")
        options = parsed({name: getattr(self, name) for name in (*own, "prefer_complete")})
        k = self.n_clusters if self.height is None and self.method != "hdbscan" else None
        strategy = strategy_for(options, k=k, height=self.height)
        rows, spec = self.rows_, self.index_._spec
        farthest = float({"mean": 1, "blocks": 2, "sum": self.spec_["weight"].sum()}[self.combine])
        with runner_for(options) as runner:
            reference = Reference(rows, spec, Layout(), runner, rows_with_values(rows, spec.needed))
            try:
                reference.define_every_distance(None, runner)
            except NoDistanceError:  # One fold of a search should not fail for two of its rows.
                reference.define_every_distance(farthest, runner)
            leaves, partition = strategy.clusters(Inputs(rows, options), reference, None, runner)
            labels, positions = partition.labels(), reference.positions[reference.grouping.order]
            self.labels_[positions] = labels

            if partition.medoids is not None:
                self._learn_medoids(positions[partition.medoids])
            elif self.method == "hdbscan":
                heights = top_heights(labels, leaves)
                self._reaches = np.append(inclusive(heights), np.inf)  # The last is for noise.
            elif self.refine and len(partition.sizes):
                self._metric = reference.metric
                self._centres = Centres.of(
                    reference.encoded.measured_by(fill=farthest), labels, runner
                )

    def _learn_medoids(self, medoids: Ints) -> None:
        """They come in the order in which they win ties."""
        self._medoids = self.index_._with_table(self.rows_[medoids])
        self._labels_of_medoids = np.append(self.labels_[medoids], _NOISE)
        self.medoid_indices_ = medoids[np.argsort(self.labels_[medoids])]
        self.medoids_ = self.rows_[self.medoid_indices_]

    def _move_to_nearest_centres(self, rows: pl.DataFrame, labels: Ints) -> None:
        """In a tie a row stays, as it does in refinement."""
        assert self._centres is not None
        moving = np.flatnonzero(labels != _NOISE)
        with runner_for(parsed({})) as runner:
            distances = self._centres.distances_from(self._metric.encode(rows[moving]), runner)
        to_own = distances[np.arange(len(moving)), labels[moving]]
        stays = to_own <= inclusive(distances.min(axis=1))
        labels[moving] = np.where(stays, labels[moving], distances.argmin(axis=1))


def _filled(labels: pl.Series) -> Ints:
    return labels.cast(pl.Int64).fill_null(_NOISE).to_numpy(writable=True)
