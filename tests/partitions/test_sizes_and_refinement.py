"""`min_size` and `refine` against their definitions."""

import naive_partitions
import numpy as np
import polars as pl
import pytest
from cases import cases
from naive_partitions import as_sets, large_clusters_by_cut
from samples import COMPARED, assert_close, assert_same, collected, customers
from sklearn.metrics import silhouette_samples

import polars_gower as pg
from polars_gower.runtime.tuning import Tuning

CASES = {name: (frame, options) for name, frame, options in cases(150, seed=6)}
PATHS = {
    "dense": Tuning(),
    "patterns": Tuning(most_rows_for_dense_products=0, least_gain_of_a_pattern=0),
    "pairs": Tuning(most_rows_for_dense_products=0, least_gain_of_a_pattern=np.inf),
}
TABLE = customers(200).vstack(customers(2, seed=1).with_columns(shop=pl.lit("few")))
SPEC = TABLE.gower.fit(on=COMPARED)


@pytest.mark.parametrize("case", ["tie_free", "copies", "many_nulls", "categories"])
@pytest.mark.parametrize("method", ["ward", "single", "centroid"])
@pytest.mark.parametrize("min_size", [1, 2, 9, 40])
@pytest.mark.filterwarnings("ignore:k is .* parts rows")
def test_k_takes_the_highest_cut_with_enough_large_clusters(case, method, min_size):
    frame = CASES[case][0]
    history = frame.gower.cluster(method=method)
    cuts = large_clusters_by_cut(history, min_size)
    most = max(map(len, cuts))
    for k in {1, min(3, most), most}:
        found = frame.gower.with_clusters(k, min_size=min_size, history=history)
        assert as_sets(found["cluster"]) == [cut for cut in cuts if len(cut) == k][-1]
    if most < frame.height:
        with pytest.raises(
            pg.GowerValueError, match=f"the most that one has is {most}; pass k={most}"
        ):
            frame.gower.with_clusters(most + 1, min_size=min_size, method=method)


@pytest.mark.parametrize("k", [2, 50])
def test_a_group_gets_as_many_large_clusters_as_it_can(given, k):
    found = collected(given(TABLE).gower.with_clusters(k, min_size=12, by="shop", spec=SPEC))
    for part in found.partition_by("shop"):
        cuts = large_clusters_by_cut(part.gower.cluster(spec=SPEC), 12)
        count = min(k, max(map(len, cuts)))
        assert as_sets(part["cluster"]) == [cut for cut in cuts if len(cut) == count][-1]
    sizes = np.bincount(found["cluster"].drop_nulls()).tolist()
    assert sizes == sorted(sizes, reverse=True)


@pytest.mark.parametrize("stop", [{"height": 0.3}, {"max_diameter": 0.3}, {"max_radius": 0.15}])
def test_other_rules_drop_the_small_clusters_and_their_details(stop):
    frame = CASES["few_nulls"][0]
    everyone = frame.gower.with_clusters(details=True, **stop)
    found = frame.gower.with_clusters(min_size=5, details=True, **stop)
    kept = everyone.select(pl.len().over("cluster") >= 5).to_series().to_numpy()
    assert 0 < kept.sum() < frame.height
    assert_same(
        found.filter(kept)["cluster", "is_clustroid"],
        everyone.filter(kept)["cluster", "is_clustroid"],
    )
    assert set(found.filter(~kept)["cluster", "is_clustroid", "silhouette"].rows()) == {
        (None, False, None)
    }
    distances, labels = frame.gower.matrix()[np.ix_(kept, kept)], found["cluster"].drop_nulls()
    assert_close(
        found["silhouette"].drop_nulls(),
        silhouette_samples(distances, labels, metric="precomputed"),
    )


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(("k", "method"), [(4, "ward"), (9, "complete")])
def test_refine_moves_rows_as_the_definition_does(case, path, k, method):
    frame, options = CASES[case]
    cut = frame.gower.with_clusters(k, method=method, **options)["cluster"]
    found = frame.gower.with_clusters(k, method=method, refine=True, _tuning=PATHS[path], **options)
    expected = naive_partitions.refined(frame.gower.matrix(**options), cut.to_list())
    assert as_sets(found["cluster"]) == as_sets(expected)
    sizes = np.bincount(found["cluster"]).tolist()
    assert sizes == sorted(sizes, reverse=True)


@pytest.mark.parametrize(("k", "min_size"), [(3, 30), (5, 18), (6, 6)])
def test_refine_leaves_noise_alone_and_keeps_the_least_size(k, min_size):
    frame, options = CASES["few_nulls"][0], {"min_size": min_size, "method": "complete"}
    cut = frame.gower.with_clusters(k, **options)["cluster"]
    found = frame.gower.with_clusters(k, refine=True, **options)["cluster"]
    kept = cut.is_not_null().to_numpy()
    assert found.is_not_null().to_list() == kept.tolist()
    distances = frame.gower.matrix()[np.ix_(kept, kept)]
    expected = naive_partitions.refined(distances, cut.drop_nulls().to_list(), min_size)
    assert as_sets(found.drop_nulls()) == as_sets(expected)


@pytest.mark.parametrize("path", PATHS)
def test_groups_are_refined_as_they_would_be_alone_in_any_order(path):
    options = {
        "refine": True,
        "spec": SPEC,
        "id": "id",
        "method": "complete",
        "_tuning": PATHS[path],
    }
    found = TABLE.gower.with_clusters(5, by="shop", **options)
    assert_same(TABLE.reverse().gower.with_clusters(5, by="shop", **options), found.reverse())
    for part in found.partition_by("shop"):
        alone = part.drop("cluster").gower.with_clusters(min(5, part.height), **options)
        assert as_sets(alone["cluster"]) == as_sets(part["cluster"])
