"""What the clustering verbs add to the algorithms: labels, groups, ids and saved histories."""

import functools

import naive
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from samples import (
    COMPARED,
    FUNCTIONS,
    KINDS,
    assert_close,
    assert_same,
    collected,
    customers,
    every_kind,
    through_parquet,
)
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

import polars_gower as pg

TABLE = customers(40).vstack(customers(1, seed=1).with_columns(shop=pl.lit("alone")))
SHUFFLED = TABLE.sample(fraction=1, shuffle=True, seed=0)
SPEC = TABLE.gower.fit(on=COMPARED)
OPTIONS = {"spec": SPEC, "id": "id"}
METHODS = ["ward", "single", "average", "centroid", "clustroid", "minimax", "divisive"]
STOPS = [{"k": 3}, {"height": 0.3}, {"max_diameter": 0.4}, {"max_radius": 0.2}]
each_stop = pytest.mark.parametrize("stop", STOPS, ids=str)


def partition_of(frame):
    return {frozenset(part["id"]) for part in frame.partition_by("cluster")}


def test_a_history_is_a_scipy_linkage_that_names_its_rows():
    history = TABLE.gower.cluster(**OPTIONS)
    assert hierarchy.is_valid_linkage(history["left", "right", "height", "size"].to_numpy())
    assert history["node"].to_list() == list(range(41, 81))
    ids = dict(enumerate(TABLE["id"]))
    for side in ("left", "right"):
        assert history[f"{side}_id"].to_list() == list(map(ids.get, history[side]))


@each_stop
@pytest.mark.parametrize("by", [None, "shop"])
def test_labels_count_from_the_largest_cluster_in_any_row_order(stop, by):
    found = TABLE.gower.with_clusters(**stop, by=by, details=True, **OPTIONS)
    assert_same(found[TABLE.columns], TABLE)
    sizes = np.bincount(found["cluster"]).tolist()
    assert sizes == sorted(sizes, reverse=True)
    assert sorted(found.filter("is_clustroid")["cluster"]) == list(range(len(sizes)))
    shuffled = SHUFFLED.gower.with_clusters(**stop, by=by, details=True, **OPTIONS)
    assert_same(shuffled.sort("id"), found.sort("id"))


@each_stop
def test_by_cuts_each_group_as_if_it_were_alone(given, stop):
    found = collected(given(TABLE).gower.with_clusters(**stop, by="shop", **OPTIONS))
    parts = [
        part.gower.with_clusters(**(stop if part.height > 1 else {"k": 1}), **OPTIONS)
        for part in TABLE.partition_by("shop")
    ]
    assert partition_of(found) == set().union(*map(partition_of, parts))


@pytest.mark.parametrize("verb", [pg.cluster, pg.scores, pg.contributions])
def test_by_leads_one_summary_a_group_under_the_whole_tables_ranges(given, verb):
    found = collected(verb(given(TABLE), by="shop", on=COMPARED, id="id"))
    parts = [
        verb(part, **OPTIONS).select(pl.lit(part["shop"][0], pl.String).alias("shop"), pl.all())
        for part in TABLE.sort("shop", maintain_order=True).partition_by("shop")
    ]
    assert_frame_equal(found, pl.concat(parts), rel_tol=1e-12, abs_tol=1e-12)


@each_stop
@pytest.mark.parametrize("by", [None, "shop"])
@pytest.mark.parametrize("method", ["ward", "centroid", "divisive"])
def test_a_saved_history_gives_the_same_labels(given, stop, by, method, tmp_path):
    history = TABLE.gower.cluster(method=method, by=by, prefix="tree_", **OPTIONS)
    history = through_parquet(history.reverse(), tmp_path)
    found = given(SHUFFLED).gower.with_clusters(**stop, history=given(history), by=by, **OPTIONS)
    assert_same(found, SHUFFLED.gower.with_clusters(**stop, method=method, by=by, **OPTIONS))


@pytest.mark.parametrize("id", [None, "id"])
@pytest.mark.parametrize("by", [None, "g"])
def test_a_history_fits_a_table_whose_empty_rows_are_filled(id, by):
    table = pl.DataFrame({"x": [None, 0, 1, None, 7, 11, 20, 3, 15, 26], "g": [0] * 7 + [1] * 3})
    table = table.with_columns(id=-pl.int_range(pl.len()))
    options = {"on": "x", "id": id, "by": by, "fill_distance": 1.0, "method": "average"}
    history = table.gower.cluster(**options)
    for verb in (functools.partial(pg.with_clusters, k=4, details=True), pg.scores):
        assert_same(verb(table, history=history, **options), verb(table, **options))


def test_a_history_needs_only_the_ids_or_the_positions():
    expected = TABLE.gower.with_clusters(k=4, **OPTIONS)["id", "cluster"]
    history = TABLE.gower.cluster(**OPTIONS)
    assert_same(TABLE[["id"]].gower.with_clusters(k=4, history=history, id="id"), expected)
    unnamed = history.drop("left_id", "right_id")
    assert_same(TABLE[["id"]].gower.with_clusters(k=4, history=unnamed), expected)
    with pytest.raises(pg.GowerValueError, match=r"row position.*collect the frame first"):
        TABLE.lazy().gower.with_clusters(k=4, history=unnamed)
    with pytest.raises(pg.GowerValueError, match="pass the same id="):
        TABLE.gower.with_clusters(k=4, history=history)
    with pytest.raises(pg.GowerValueError, match=r"has no ids.*leave id= out"):
        SHUFFLED.gower.with_clusters(k=4, history=unnamed, id="id")


@pytest.mark.parametrize("by", [None, "g"])
@pytest.mark.parametrize(("ours", "theirs"), ["pq", "qp", (None, "p")])
def test_the_history_of_one_group_does_not_fit_another(by, ours, theirs):
    table = pl.DataFrame({"g": [ours] * 3 + [theirs] * 3, "x": [0, 1, 9, 0, 8, 9]})
    history = table.gower.cluster(by="g").filter(pl.col("g").eq_missing(ours))
    found = table.head(3).gower.with_clusters(k=2, history=history, by=by)
    assert found["cluster"].to_list() == [0, 0, 1]
    with pytest.raises(pg.GowerValueError, match=f"does not fit.*'g' is {ours!r}"):
        table.tail(3).gower.with_clusters(k=2, history=history, by=by)


NEEDING_DISTANCES = {
    "scores": pg.scores,
    "details": functools.partial(pg.with_clusters, k=2, details=True),
    "max_radius": functools.partial(pg.with_clusters, max_radius=0.2),
    "max_diameter": functools.partial(pg.with_clusters, max_diameter=0.2),
    "heatmap": pg.plot.heatmap,
}


@pytest.mark.parametrize("verb", NEEDING_DISTANCES.values(), ids=NEEDING_DISTANCES)
def test_a_history_of_another_distance_is_refused_until_that_is_named(given, verb):
    table, weights = TABLE.drop("shop"), {"age": 5}
    history = table.gower.cluster(id="id", weights=weights)
    with pytest.raises(pg.GowerValueError, match=r"another distance.*spec=.*weights="):
        collected(verb(given(table), history=history, id="id"))
    for named in ({"weights": weights}, {"spec": table.gower.fit(id="id", weights=weights)}):
        assert collected(verb(given(table), history=history, id="id", **named)) is not None


@pytest.mark.parametrize("method", [*METHODS, "complete", "weighted", "median"])
def test_a_history_of_the_default_distance_needs_no_options(method):
    options = {"id": "id", "by": "shop"}
    history = TABLE.gower.cluster(method=method, square=method == "median", **options)
    expected = TABLE.gower.scores(method=method, square=method == "median", **options)
    assert_same(SHUFFLED.gower.scores(history=history, **options), expected)
    rounded = history.cast({"height": pl.Float32})
    assert_same(
        TABLE.gower.scores(history=rounded, **options)[["silhouette"]], expected[["silhouette"]]
    )


@pytest.mark.filterwarnings("ignore:k is .* parts rows")
def test_scores_describe_the_cuts_of_with_clusters(given):
    history = TABLE.gower.cluster(method="average", **OPTIONS)
    found = collected(given(SHUFFLED).gower.scores([5, 2, 41, 40, 5], history=history, **OPTIONS))
    assert found["k"].to_list() == [2, 5, 40]
    for k, silhouette, height, smallest, largest in found.rows():
        cut = TABLE.gower.with_clusters(k, method="average", details=True, **OPTIONS)
        sizes = np.bincount(cut["cluster"])
        assert (height, smallest, largest) == (history["height"][-k], min(sizes), max(sizes))
        assert_close(silhouette, cut["silhouette"].mean())


HISTORY, GROUPED = TABLE.gower.cluster(**OPTIONS), TABLE.gower.cluster(by="shop", **OPTIONS)
MISFITS = {
    "fewer rows": (TABLE.head(9), HISTORY, None),
    "fewer merges": (TABLE, HISTORY.head(9), None),
    "other ids": (TABLE.with_columns(pl.col("id") + 1), HISTORY, None),
    "an id twice": (TABLE, HISTORY.with_columns(left_id=TABLE["id"][0]), None),
    "null ids": (TABLE, HISTORY.with_columns(left_id=None), None),
    "no tree": (TABLE, HISTORY.with_columns(right="left"), None),
    "a cycle": (TABLE, HISTORY.with_columns(right="node"), None),
    "nodes out of range": (TABLE, HISTORY.with_columns(right=10**12), None),
    "negative nodes": (TABLE, HISTORY.with_columns(right=-5), None),
    "null heights": (TABLE, HISTORY.with_columns(height=pl.lit(None, pl.Float64)), None),
    "groups left out": (TABLE, GROUPED, None),
    "groups added": (TABLE, HISTORY, "shop"),
    "other groups": (TABLE.with_columns(pl.col("shop").shift(1)), GROUPED, "shop"),
    "half the ids": (TABLE, HISTORY.drop("right_id"), None),
}


@pytest.mark.parametrize(("table", "history", "by"), MISFITS.values(), ids=MISFITS)
def test_a_history_that_does_not_fit(given, table, history, by):
    with pytest.raises(pg.GowerValueError, match=r"history (does not fit|lacks)"):
        collected(given(table).gower.with_clusters(k=2, history=history, by=by, id="id"))


@pytest.mark.parametrize("method", METHODS)
def test_every_kind_clusters_as_its_naive_matrix_does(method, lookups):
    # Ties go by value in a table and by position in a matrix, which agree once it is sorted.
    table = every_kind(30).unique("x").sort("x")
    spec, distances = table.gower.fit(kinds=KINDS), naive.matrix(table, kinds=KINDS)
    found = table.gower.cluster(method=method, spec=spec, kinds=FUNCTIONS, **lookups)
    expected = pg.cluster_matrix(distances, method=method)
    assert_close(found["height"], expected["height"])
    assert_same(found.drop("height"), expected.drop("height"))


def test_fill_distance_stands_in_for_missing_distances(given):
    table = given({"x": [1, None, 3], "y": [None, 2, 4]})
    history = collected(table.gower.cluster(method="average", fill_distance=0.5))
    assert history["height"].to_list() == [0.5, 1]
    assert_same(
        pg.cluster_matrix(table.gower.matrix(), method="average", fill_distance=0.5)[["height"]],
        history[["height"]],
    )


@pytest.mark.parametrize("method", ["single", "complete", "average", "weighted", "ward", "median"])
def test_cluster_matrix_equals_scipy_and_leaves_its_input_alone(method):
    condensed = np.random.default_rng(0).random(150 * 149 // 2) + 1
    square = squareform(condensed)
    for distances in (condensed, square, np.asfortranarray(square), condensed.tolist()):
        before = np.array(distances)
        found = pg.cluster_matrix(distances, method=method, square=method in ("ward", "median"))
        assert_close(found["height", "size"], hierarchy.linkage(condensed, method)[:, 2:])
        np.testing.assert_array_equal(distances, before)


@pytest.mark.parametrize("noise", [np.float64(-2.2e-16), np.float32(-1.2e-7)])
def test_cluster_matrix_reads_rounding_below_zero_as_zero(noise):
    condensed = np.array([noise, 1, 1], noise.dtype)
    for distances in (condensed, squareform(condensed)):
        assert pg.cluster_matrix(distances, method="single")["height"].to_list() == [0, 1]


@pytest.mark.parametrize("distances", [[], [[0.0]], np.empty((0, 0))])
def test_cluster_matrix_of_too_few_rows(distances):
    assert_same(pg.cluster_matrix(distances, prefix="p"), TABLE.clear().gower.cluster(prefix="p"))


@pytest.mark.parametrize(
    ("distances", "message"),
    [
        ([1, 2], r"shape \(2,\); give an n by n"),
        (np.zeros((2, 3)), r"shape \(2, 3\)"),
        ([[0, 1], [1]], "array of numbers"),
        (["a"], "array of numbers"),
        ([[0, 1], [2, 0]], "rows 0 and 1.*symmetric"),
        ([[0, 1], [1, 1]], "rows 1 and 1.*diagonal must be 0"),
        ([1, -1, 1], "rows 0 and 2 is -1.*from 0"),
        ([1, np.inf, 1], "rows 0 and 2 is inf"),
        ([1, 1, np.nan], "rows 1 and 2 is nan.*fill_distance="),
    ],
)
def test_cluster_matrix_refuses(distances, message):
    with pytest.raises(pg.GowerError, match=message):
        pg.cluster_matrix(distances)


def test_later_verbs_do_not_compare_what_with_clusters_added():
    frame = pl.DataFrame({"x": [0, 1, 7, 11, 20]})
    detailed = frame.gower.with_clusters(k=2, details=True)
    assert detailed.gower.fit()["column"].to_list() == ["x"]
    own = detailed.drop("is_clustroid")
    assert own.gower.fit()["column"].to_list() == ["x", "silhouette"]
