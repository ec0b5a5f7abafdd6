"""HDBSCAN against single linkage on mutual reachability, its definition, and scikit-learn."""

from dataclasses import replace
from functools import partial

import generators
import naive
import naive_partitions
import numpy as np
import polars as pl
import pytest
from cases import cases
from naive_partitions import as_sets, mutual_reachability
from samples import COMPARED, assert_close, assert_same, collected, customers
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.cluster import HDBSCAN

import polars_gower as pg
from polars_gower.runtime.tuning import Tuning

CASES = {name: (frame, options) for name, frame, options in cases(130, seed=4)}
STEPS = {name: naive.coarsest_step(frame, **options) for name, (frame, options) in CASES.items()}
SHORT = Tuning(short_list=3, searched_list=2, boruvka_neighbours=2)
PATHS = {
    "usual": Tuning(),
    "tree": replace(SHORT, pairs_per_target_for_a_tree=0, most_tree_cost=np.inf),
    "screen": replace(
        SHORT,
        most_tree_cost=1e-9,
        most_resident_terms=0,
        pairs_per_row_for_a_screen=0,
        most_screen_cost=np.inf,
    ),
}
PLAIN = {"method": "hdbscan", "prefer_complete": False}


def cophenetic(history):
    return hierarchy.cophenet(history.select("left", "right", "height", "size").to_numpy())


def single_linkage(reach):
    return hierarchy.cophenet(hierarchy.linkage(squareform(reach), "single"))


def blobs(seed):
    rng = np.random.default_rng(seed)
    centres = rng.random((5, 3)) * 10
    points = centres[rng.integers(5, size=300)] + rng.normal(size=(300, 3)) * rng.uniform(0.2, 0.8)
    return pl.DataFrame(np.vstack([points, rng.random((40, 3)) * 10]))


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("min_samples", [1, 4, 20])
@pytest.mark.parametrize("path", PATHS)
def test_the_tree_is_single_linkage_on_mutual_reachability(case, min_samples, path):
    frame, options = CASES[case]
    history = frame.gower.cluster(min_samples=min_samples, _tuning=PATHS[path], **PLAIN, **options)
    reach = mutual_reachability(frame.gower.matrix(**options), min_samples, STEPS[case])
    assert history["height"].is_sorted()
    assert_close(cophenetic(history), single_linkage(reach))


def test_a_matrix_gives_the_same_tree():
    distances = CASES["copies"][0].gower.matrix()
    history = pg.cluster_matrix(distances, method="hdbscan", min_samples=6)
    assert_close(cophenetic(history), single_linkage(mutual_reachability(distances, 6)))


@pytest.mark.parametrize("case", sorted(set(CASES) - {"growing_gaps", "scales", "clump"}))
@pytest.mark.parametrize(("min_size", "min_samples"), [(2, None), (5, None), (8, 2), (4, 9)])
def test_labels_follow_the_definition_with_ties_too(case, min_size, min_samples):
    frame, options = CASES[case]
    found = frame.gower.with_clusters(
        min_size=min_size, min_samples=min_samples, **PLAIN, **options
    )
    reach = mutual_reachability(frame.gower.matrix(**options), min_samples or min_size, STEPS[case])
    assert as_sets(found["cluster"]) == naive_partitions.hdbscan(reach, min_size)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("min_size", "min_samples"), [(10, 1), (15, 2), (15, 5), (25, 25)])
def test_labels_equal_scikit_learn_where_ties_do_not_decide(seed, min_size, min_samples):
    frame = blobs(seed)
    distances = frame.gower.matrix()
    peer = HDBSCAN(min_size, min_samples, metric="precomputed", copy=True)
    theirs = peer.fit_predict(distances)
    found = frame.gower.with_clusters(method="hdbscan", min_size=min_size, min_samples=min_samples)
    ours = found["cluster"].cast(pl.Int64).fill_null(-1).to_numpy()

    # A row that bridges two clusters is noise here. There, the order of its tied edges decides.
    joins = squareform(single_linkage(mutual_reachability(distances, min_samples)))
    tied = np.flatnonzero((ours < 0) & (theirs >= 0))
    for row in tied:
        lowest = joins[row][ours >= 0].min()
        assert len(set(ours[joins[row] == lowest]) - {-1}) > 1
    assert len(tied) <= (0 if min_samples == 1 else 5)
    theirs[tied] = -1
    assert as_sets(ours) == as_sets(theirs) != set()


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("far", [0, 1.5, 9])
def test_a_single_cluster_is_allowed_as_in_scikit_learn(seed, far):
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(rng.normal(size=(200, 2)) + far * (np.arange(200) < 80)[:, None])
    peer = HDBSCAN(25, 1, metric="precomputed", allow_single_cluster=True, copy=True)
    found = frame.gower.with_clusters(
        method="hdbscan", min_size=25, min_samples=1, allow_single_cluster=True
    )
    assert as_sets(found["cluster"]) == as_sets(peer.fit_predict(frame.gower.matrix())) != set()


def test_a_single_cluster_is_only_for_the_rule_of_density():
    for options in ({"k": 2}, {"k": 2, "method": "hdbscan"}):
        with pytest.raises(pg.GowerValueError, match="allow_single_cluster is for"):
            blobs(0).gower.with_clusters(allow_single_cluster=True, **options)


AGES = np.random.default_rng(0).normal(np.repeat([30, 60], 2_000), 3)
ROUNDED = {
    "whole years": (AGES.round(), pg.Numeric),
    "tenths in single precision": ((AGES.round() / 10).astype(np.float32), pg.Numeric),
    "with a filled-in mean": (np.append(AGES.round()[:-1], 59.73), pg.Numeric),
    "ranked": (AGES.round(), pg.Ordinal),
    "on a circle": (AGES.round(), pg.Circular(90)),
    "two piles": (np.repeat([30, 60], 2_000), pg.Numeric),
}


@pytest.mark.parametrize(("ages", "kind"), ROUNDED.values(), ids=ROUNDED)
def test_rounding_parts_no_dense_group(ages, kind):
    found = pl.DataFrame({"age": ages}).gower.with_clusters(method="hdbscan", kinds={"age": kind})
    young, old = (
        set(half.drop_nulls()) for half in (found["cluster"][:2_000], found["cluster"][2_000:])
    )
    assert len(young) == len(old) == 1
    assert young != old
    assert found["cluster"].null_count() < 40


def test_assign_leaves_noise_as_noise(given):
    frame = pl.DataFrame({"age": [19, 22, 23, 25, 34, 35, 37, 40, 42, 90]})
    labelled = frame.gower.with_clusters(method="hdbscan", min_size=3)
    found = collected(given(frame).gower.assign(given(labelled), on="age"))
    assert found["cluster"].equals(labelled["cluster"])
    assert found["cluster"][9] is None
    assert frame.gower.assign(labelled.drop_nulls(), on="age")["cluster"][9] == 0


@pytest.mark.parametrize("method", ["ward", "hdbscan"])
@pytest.mark.parametrize("on", ["column_0", ["column_0", "column_1"]], ids=str)
def test_a_history_of_other_columns_is_refused_wherever_distances_are_needed(given, method, on):
    frame, options = blobs(1).with_row_index("id"), {"id": "id", "method": method}
    options["history"] = frame.gower.cluster(**options)
    for verb in (
        pg.scores,
        partial(pg.with_clusters, k=2, details=True),
        partial(pg.with_clusters, max_radius=0.2),
        pg.plot.heatmap,
    ):
        for distance in ({"on": on}, {"spec": frame.gower.fit(on=on, weights="balanced")}):
            with pytest.raises(pg.GowerValueError, match="made with another distance"):
                collected(verb(given(frame), **options, **distance))
        collected(verb(given(frame), on=frame.columns[1:], **options))


def test_sparse_rows_bridge_nothing_join_last_and_are_noise():
    frame = blobs(0)
    sparse = frame.head(30).with_columns(column_1=None, column_2=None).cast(pl.Float64)
    both, options = pl.concat([frame, sparse, sparse]), {"method": "hdbscan", "min_size": 10}
    found = both.gower.with_clusters(**options)
    assert_same(found.head(frame.height), frame.gower.with_clusters(**options))
    assert found["cluster"].tail(60).is_null().all()
    assert both.gower.with_clusters(**PLAIN, min_size=10)["cluster"].tail(60).is_not_null().any()

    history = both.gower.cluster(method="hdbscan", min_samples=10)
    assert history["height"].is_sorted()
    last = history.tail(60).select(pl.min_horizontal("left", "right")).to_series()
    assert sorted(last) == list(range(frame.height, both.height))
    assert_close(
        history["height"][:-60], frame.gower.cluster(method="hdbscan", min_samples=10)["height"]
    )


@pytest.mark.parametrize("path", PATHS)
def test_groups_are_as_they_would_be_alone_in_any_order(given, path):
    table = customers(300).vstack(customers(2, seed=1).with_columns(shop=pl.lit("few")))
    options = {"method": "hdbscan", "min_size": 4, "id": "id", "spec": table.gower.fit(on=COMPARED)}
    options |= {"details": True, "_tuning": PATHS[path]}
    found = collected(given(table).gower.with_clusters(by="shop", **options))
    assert_same(table.reverse().gower.with_clusters(by="shop", **options), found.reverse())
    assert found.filter(shop="few")["cluster"].is_null().all()
    for part in found.filter(pl.col("shop").ne_missing("few")).partition_by("shop"):
        alone = part[table.columns].gower.with_clusters(**options)
        assert as_sets(alone["cluster"]) == as_sets(part["cluster"]) != set()
        assert_close(alone["silhouette"], part["silhouette"])


@pytest.mark.parametrize("stop", [{}, {"k": 3}, {"height": 0.06}, {"max_diameter": 0.4}], ids=str)
def test_a_saved_tree_gives_the_same_labels(stop):
    frame, options = blobs(1), {"method": "hdbscan", "min_size": 12, "details": True, **stop}
    history = frame.gower.cluster(method="hdbscan", min_samples=12)
    found = frame.gower.with_clusters(history=history, **options)
    assert_same(found, frame.gower.with_clusters(**options))
    assert found["cluster"].drop_nulls().value_counts()["count"].min() >= 12


def test_a_saved_tree_that_is_not_declared_is_refused_with_the_cure():
    frame = blobs(1)
    history = frame.gower.cluster(method="hdbscan")
    with pytest.raises(pg.GowerValueError, match='or method="hdbscan" if it was made with that'):
        frame.gower.scores(history=history)
    assert_same(
        frame.gower.scores(history=history, method="hdbscan"), frame.gower.scores(method="hdbscan")
    )


def test_a_large_table_with_many_samples():
    frame = generators.few_nulls(2600, np.random.default_rng(0))
    history = frame.gower.cluster(min_samples=70, **PLAIN)
    assert_close(cophenetic(history), single_linkage(mutual_reachability(frame.gower.matrix(), 70)))


def test_a_table_that_is_all_noise_gets_a_warning():
    frame = pl.DataFrame({"x": [0.0, 1, 2, 3, 4, 10, 11, 12, 13, 14]})
    with pytest.warns(pg.GowerWarning, match=r"every row is noise.*smaller min_size="):
        assert frame.gower.with_clusters(method="hdbscan", min_size=6)["cluster"].is_null().all()
    assert frame.gower.with_clusters(method="hdbscan", min_size=3)["cluster"].n_unique() == 2
