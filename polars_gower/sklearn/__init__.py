"""Estimators for scikit-learn pipelines, which take Polars and pandas frames.

They need the extra `sklearn`.
"""

from polars_gower.sklearn.clustering import GowerClustering
from polars_gower.sklearn.imputer import GowerImputer
from polars_gower.sklearn.neighbors import GowerNeighborsTransformer

__all__ = ["GowerClustering", "GowerImputer", "GowerNeighborsTransformer"]
