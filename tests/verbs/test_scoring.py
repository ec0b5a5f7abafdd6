"""`scores` of k-medoids, of shaped cuts and of given labels, and their stability."""

import generators
import numpy as np
import polars as pl
import pytest
from samples import COMPARED, assert_close, assert_same, collected, customers, encoded
from sklearn.metrics import adjusted_rand_score, silhouette_score

from polars_gower.metric.distinct import GroupedTable
from polars_gower.partitions.stability import adjusted_rand, drawn_positions

FRAME = generators.few_nulls(160, np.random.default_rng(3))
TABLE = customers(150).vstack(customers(2, seed=1).with_columns(shop=pl.lit("few")))
SPEC = TABLE.gower.fit(on=COMPARED)
RECIPES = [
    {},
    {"method": "pam"},
    {"refine": True},
    {"method": "average", "min_size": 8},
    {"method": "hdbscan", "min_size": 3},
]
each_recipe = pytest.mark.parametrize("recipe", RECIPES, ids=str)


def naive_scores(distances, labels):
    kept = labels.is_not_null().to_numpy()
    labels, sizes = labels.drop_nulls(), labels.drop_nulls().unique_counts()
    silhouette = silhouette_score(distances[np.ix_(kept, kept)], labels, metric="precomputed")
    return [len(sizes), silhouette, sizes.min(), sizes.max()]


@each_recipe
def test_it_scores_what_with_clusters_gives(recipe):
    found = FRAME.gower.scores([2, 3, 5], **recipe)
    assert found["k"].to_list() == [2, 3, 5]
    for row in found.drop("height").rows():
        labels = FRAME.gower.with_clusters(row[0], **recipe)["cluster"]
        assert_close(row, naive_scores(FRAME.gower.matrix(), labels))
    assert found["height"].null_count() == (3 if recipe == {"method": "pam"} else 0)


def test_with_a_least_size_the_height_is_that_of_the_cut_and_hopeless_k_are_skipped():
    options = {"method": "average", "min_size": 25}
    found = FRAME.gower.scores(**options)
    assert 0 < found.height < 9
    for k, height in found["k", "height"].rows():
        assert_same(
            *(
                FRAME.gower.with_clusters(**stop, **options)
                for stop in ({"k": k}, {"height": height})
            )
        )


@pytest.mark.parametrize("by", [[], ["shop"]])
def test_given_labels(given, by):
    table = TABLE.with_columns(
        sort=pl.Series(np.random.default_rng(0).choice(["u", "v", "w", ""], TABLE.height)).replace(
            "", None
        )
    ).filter(pl.col("shop").ne_missing("few"))
    found = collected(given(table).gower.scores(cluster="sort", by=by, spec=SPEC))
    assert found.columns == [*by, "k", "silhouette", "height", "smallest", "largest"]
    parts = table.sort(by).partition_by(by) if by else [table]
    expected = [naive_scores(part.gower.matrix(spec=SPEC), part["sort"]) for part in parts]
    assert_close(found.drop(*by, "height").rows(), expected)


def test_the_scored_column_is_never_compared():
    frame = FRAME.with_columns(sort=pl.Series(["a", "b"] * 80))
    expected = frame.gower.scores(cluster="sort", on=FRAME.columns)
    for options in ({}, {"on": frame.columns}, {"spec": frame.gower.fit()}):
        assert_same(frame.gower.scores(cluster="sort", **options), expected)
    assert frame.with_columns(sort=0).gower.scores(cluster="sort").row(0) == (
        1,
        None,
        None,
        160,
        160,
    )


@each_recipe
def test_stability_is_the_mean_adjusted_rand_index_to_the_samples(recipe):
    spec, groups = FRAME.gower.fit(), np.array([0, FRAME.height])
    by_value = GroupedTable(encoded(FRAME), groups).distinct().order
    samples = [by_value[drawn_positions(groups, 7, sample)[0]] for sample in range(3)]
    assert {len(set(rows)) for rows in samples} == {144}

    def labels(frame, k):
        return frame.gower.with_clusters(k, spec=spec, **recipe)["cluster"].fill_null(99)

    expected = [
        np.mean(
            [
                adjusted_rand_score(labels(FRAME, k)[rows], labels(FRAME[rows], k))
                for rows in samples
            ]
        )
        for k in (2, 3)
    ]
    found = FRAME.gower.scores([2, 3], stability=3, seed=7, **recipe)
    assert_close(found["stability"], expected)
    assert_same(found.drop("stability"), FRAME.gower.scores([2, 3], **recipe))


@each_recipe
def test_stability_by_group_in_any_order(given, recipe):
    options = {"k": [2, 4], "stability": 2, "spec": SPEC, "id": "id", **recipe}
    found = collected(given(TABLE).gower.scores(by="shop", **options))
    assert_same(TABLE.reverse().gower.scores(by="shop", **options), found)
    assert found["shop"].unique(maintain_order=True).to_list() == [None, "a", "b"]
    alone = TABLE.filter(shop="b").gower.scores(**options)
    assert_close(found.filter(shop="b").drop("shop").to_numpy(), alone.to_numpy())


def test_the_seed_and_a_history():
    first, second = (FRAME.gower.scores(stability=2, seed=seed) for seed in (0, 1))
    assert first["stability"].to_list() != second["stability"].to_list()
    assert_same(
        FRAME.gower.scores(stability=2, history=FRAME.gower.cluster(), method="ward"), first
    )


@pytest.mark.parametrize("seed", range(30))
def test_the_adjusted_rand_index_equals_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 9, 4)
    groups, owners = np.append(0, sizes.cumsum()), np.repeat(range(4), sizes)
    sides = rng.integers(-1, rng.integers(1, 9), (2, len(owners)))
    ours, theirs = np.where(sides < 0, -1, sides + 10 * owners)
    expected = [adjusted_rand_score(*sides[:, owners == group]) for group in range(4)]
    assert_close(adjusted_rand(ours, theirs, groups), expected)
