"""Gower distance and exact hierarchical clustering of mixed-type Polars frames.

Importing the package registers the `gower` namespace on DataFrame and LazyFrame.
"""

import importlib
from typing import TYPE_CHECKING

from polars_gower import namespace
from polars_gower.errors import (
    GowerError,
    GowerMemoryError,
    GowerTypeError,
    GowerValueError,
    GowerWarning,
)

if TYPE_CHECKING:
    from polars_gower import plots as plot
    from polars_gower.calls.index import Index
    from polars_gower.columns.kinds import (
        Asymmetric,
        Categorical,
        Circular,
        Custom,
        Kind,
        Numeric,
        Ordinal,
        Set,
        Text,
    )
    from polars_gower.verbs.clustering.cluster import cluster, with_clusters
    from polars_gower.verbs.clustering.cluster_matrix import cluster_matrix
    from polars_gower.verbs.clustering.scores import scores
    from polars_gower.verbs.describing.clustroids import clustroids
    from polars_gower.verbs.describing.profile import profile
    from polars_gower.verbs.distances.distance import distance
    from polars_gower.verbs.distances.matrix import matrix
    from polars_gower.verbs.embedding.embed import embed
    from polars_gower.verbs.fitting.fit import contributions, fit
    from polars_gower.verbs.fitting.index import index
    from polars_gower.verbs.imputing.impute import impute
    from polars_gower.verbs.neighbours.nearest import assign, join_nearest, nearest
else:

    def __getattr__(name: str) -> object:
        """Load the verbs and kinds on first use, since they bring in NumPy and Numba."""
        if name == "plot":
            return importlib.import_module("polars_gower.plots")
        if name == "Index":
            return importlib.import_module("polars_gower.calls.index").Index
        module = (namespace.VERBS | {"cluster_matrix": "clustering.cluster_matrix"}).get(name)
        if module is not None:
            return getattr(importlib.import_module(f"polars_gower.verbs.{module}"), name)
        if name in __all__:
            return getattr(importlib.import_module("polars_gower.columns.kinds"), name)
        raise AttributeError(f"module 'polars_gower' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


__version__ = "0.4.0"
__all__ = [
    "Asymmetric",
    "Categorical",
    "Circular",
    "Custom",
    "GowerError",
    "GowerMemoryError",
    "GowerTypeError",
    "GowerValueError",
    "GowerWarning",
    "Index",
    "Kind",
    "Numeric",
    "Ordinal",
    "Set",
    "Text",
    "assign",
    "cluster",
    "cluster_matrix",
    "clustroids",
    "contributions",
    "distance",
    "embed",
    "fit",
    "impute",
    "index",
    "join_nearest",
    "matrix",
    "nearest",
    "plot",
    "profile",
    "scores",
    "with_clusters",
]
