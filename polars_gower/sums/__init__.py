"""Sums of distances between sets of rows. The rest of the package asks only for these names.

A sum splits by column where it can, and then takes about linear time. Sweeps serve many clusters at
once, but need plain columns and a complete row in each pair. Running sums serve one set of rows at
a time, and also take caps, circles and patterns of nulls. What is left goes pair by pair.
"""

from polars_gower.sums.between_clusters import reduce_cluster_pairs, swept_share
from polars_gower.sums.mean_terms import mean_terms
from polars_gower.sums.pair_by_pair import Members, accumulated, reduce_by_cluster
from polars_gower.sums.products import Products, bytes_for_products, products_of
from polars_gower.sums.running_sums import splits_by_column
from polars_gower.sums.to_rows import SumsToRows

__all__ = [
    "Members",
    "Products",
    "SumsToRows",
    "accumulated",
    "bytes_for_products",
    "mean_terms",
    "products_of",
    "reduce_by_cluster",
    "reduce_cluster_pairs",
    "splits_by_column",
    "swept_share",
]
