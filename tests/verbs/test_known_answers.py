"""Small tables whose answers can be worked out on paper."""

import numpy as np
import polars as pl
import pytest
from samples import assert_close, collected

import polars_gower as pg

NAN = float("nan")
PATIENTS = {
    "age": [14, 19, 10, 14, 21, 19, 30, 35],
    "pre": [4, 24, 31, 3, 3, 4, 31, 9],
    "post": [25, 94, 57, 30, 70, 25, 69, 95],
    "credit": [2200, 1000, 22000, 2100, 2000, 1000, 6000, 2200],
    "gender": list("MMMMFFFF"),
}
SUMS = np.array([1.9571, 2.5243, 0.1119, 1.9681, 1.2571, 3.4138, 3.0186])
BLOCKS = [0.4893, 0.6311, 0.0280, 1.2420, 1.0643, 1.6035, 1.5046]
EDITS = {"word": pg.Text(scaled=False)}
LARGE = pl.Series([2**62 + step for step in (0, 10, 40)])
X, QUARTERS = [0, 5, 10], [0.25, 1, 0.75]

# The table, its options, and the distances of the pairs (0, 1), (0, 2) and (1, 2).
TRIPLES = {
    "negative": ({"x": [-8, -6, 0]}, {}, QUARTERS),
    "integers": ({"a": [1, 2, 5], "b": [10, 30, 20]}, {}, [0.625, 0.75, 0.625]),
    "unsigned": ({"x": pl.Series([3, 5, 11], dtype=pl.UInt8)}, {}, QUARTERS),
    "large integers": ({"x": LARGE}, {}, QUARTERS),
    "nanoseconds": ({"x": LARGE.cast(pl.Datetime("ns"))}, {}, QUARTERS),
    "a range that overflows": ({"x": [-1e308, 0, 1e308]}, {}, [0.5, 1, 0.5]),
    "constant": ({"x": X, "k": [7, 7, 7]}, {}, [0.25, 0.5, 0.25]),
    "weights": ({"x": X, "c": list("aba")}, {"weights": {"x": 3, "c": 1}}, [0.625, 0.75, 0.625]),
    "null": ({"x": X, "c": ["a", None, "a"]}, {}, [0.5, 0.5, 0.5]),
    "NaN": ({"x": [0.0, NAN, 10.0], "c": list("uuu")}, {}, [0, 0.5, 0]),
    "nothing shared": ({"x": [1, None, 3], "y": [None, 2, 4]}, {}, [None, 1, 1]),
    "Boolean": ({"x": X, "b": [False, False, True]}, {}, QUARTERS),
    "absent twice": (
        {"x": X, "b": [False, False, True]},
        {"kinds": {"b": pg.Asymmetric}},
        [0.5, 1, 0.75],
    ),
    "all present": ({"x": X, "b": [True] * 3}, {"kinds": {"b": pg.Asymmetric}}, [0.25, 0.5, 0.25]),
    "only absences": (
        {"a": [0, 0, 1], "b": [0, 0, 0]},
        {"kinds": {"a": pg.Asymmetric, "b": pg.Asymmetric}},
        [0, 1, 1],
    ),
    "codes": ({"x": [1, 2, 9]}, {"kinds": {"x": pg.Categorical}}, [1, 1, 1]),
    "levels": ({"x": [2, 3, 5]}, {"kinds": {"x": pg.Ordinal(range(1, 7))}}, [1 / 3, 1, 2 / 3]),
    "months": ({"x": [1, 12, 7]}, {"kinds": {"x": pg.Circular(12)}}, [1 / 6, 1, 5 / 6]),
}


def clusters_of(result):
    groups = collected(result).group_by("cluster").agg("x")
    return sorted(groups["x"].to_list())


@pytest.mark.parametrize(
    ("combine", "expected"), [("sum", SUMS), ("mean", SUMS / 5), ("blocks", BLOCKS)]
)
def test_patients(given, combine, expected):
    found = collected(given(PATIENTS).gower.distance(combine=combine))["distance"][:7]
    np.testing.assert_allclose(found, expected, atol=5e-5, rtol=0)
    ranked = collected(given(PATIENTS).gower.nearest(k=7, combine=combine))["index_right"]
    assert (ranked[0], ranked[6]) == (3, 6)


@pytest.mark.parametrize(("words", "edits"), [(["abcde", "acfdeg"], 3), (["abcd", "ecdab"], 5)])
def test_edit_counts(given, words, edits):
    assert collected(given({"word": words}).gower.distance(kinds=EDITS))["distance"][0] == edits


@pytest.mark.parametrize("rule", ["sum", "max", "sum_squares"])
def test_the_clustroid_of_four_words(given, rule):
    frame = given({"word": ["abcd", "aecdb", "abecb", "ecdab"], "cluster": [0] * 4})
    distances = frame.gower.matrix(on="word", kinds=EDITS)
    assert distances.sum(axis=0).tolist() == [11, 7, 9, 11]
    assert distances.max(axis=0).tolist() == [5, 3, 4, 5]
    assert (distances**2).sum(axis=0).tolist() == [43, 17, 29, 45]
    found = collected(frame.gower.clustroids(on="word", kinds=EDITS, rule=rule))
    assert found.rows() == [("aecdb", 0, 4, 3, 5)]


def test_the_centroid_of_three_points(given):
    frame = given({"x": [1, 2, 3], "y": [1, 2, 0]})
    assert collected(frame.gower.with_clusters(k=1).gower.profile())["mean"].to_list() == [2, 1]
    kinds = dict.fromkeys("xy", pg.Numeric(power=2, scaled=False))
    history = frame.gower.cluster(method="centroid", kinds=kinds, combine="sum")
    assert_close(collected(history)["height"], [2, 4.5])


@pytest.mark.parametrize(("table", "options", "expected"), TRIPLES.values(), ids=TRIPLES)
def test_three_rows(given, table, options, expected):
    frame = given(table)
    assert_close(collected(frame.gower.distance(**options))["distance"], expected)
    assert_close(frame.gower.matrix(condensed=True, spec=frame.gower.fit(**options)), expected)


def test_rounding_drops_no_pair_on_a_boundary(given):
    frame = given({"x": range(101)})
    assert collected(frame.gower.distance(max_distance=0.1)).height == 955
    assert collected(frame.gower.nearest(ties="all")).height == 200


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ([1, 5], [2, 11], [[0.1, 1], [0.3, 0.6]]),
        ([1, 5], [1.5, 3.0], [[0.125, 0.5], [0.875, 0.5]]),
        (["b"], pl.Series(["a", "b"], dtype=pl.Categorical), [[1, 0]]),
    ],
)
def test_two_tables(given, left, right, expected):
    assert_close(given({"x": left}).gower.matrix(given({"x": right})), expected)


def test_values_beyond_a_spec_are_capped(given):
    old = given({"x": [0, 10]})
    found = given({"x": [4, 100]}).gower.distance(old, spec=old.gower.fit())
    assert_close(collected(found)["distance"], [0.4, 0.6, 1, 1])


def test_a_row_of_another_table_can_be_an_exact_match(given):
    found = given({"x": [1, 9]}).gower.nearest(given({"x": [1, 5, 9]}))
    assert collected(found)["index_right"].to_list() == [0, 2]


@pytest.mark.parametrize(
    ("options", "heights"),
    [
        ({"method": "average"}, [0.1, 0.35, 0.8333]),
        ({}, [0.1, 0.4333, 1.1167]),
        ({"square": True}, [0.1, 0.4041, 1.0206]),
        ({"method": "centroid"}, [0.1, 0.325, 0.7444]),
    ],
)
def test_heights(given, options, heights):
    found = collected(given({"x": [0, 1, 4, 10]}).gower.cluster(**options))
    np.testing.assert_allclose(found["height"], heights, atol=5e-5, rtol=0)


@pytest.mark.parametrize(
    ("x", "options", "expected"),
    [
        ([0, 1, 7, 11, 20], {"k": 2}, [[0, 1], [7, 11, 20]]),
        ([3, 3, 3, 8], {"k": 3}, [[3], [3, 3], [8]]),
        ([0, 1, 4], {"method": "single", "height": 0.25}, [[0, 1], [4]]),
    ],
)
@pytest.mark.filterwarnings("ignore:k is .* parts rows")
def test_cuts(given, x, options, expected):
    assert clusters_of(given({"x": x}).gower.with_clusters(**options)) == expected


def test_falling_heights(given):
    frame = given({"x": list("abc")})
    assert_close(collected(frame.gower.cluster(method="centroid"))["height"], [1, 0.75])
    assert len(clusters_of(frame.gower.with_clusters(k=2, method="centroid"))) == 2
    assert len(clusters_of(frame.gower.with_clusters(height=0.9, method="centroid"))) == 3


def test_silhouette(given):
    found = collected(given({"x": [0, 1, 9, 10]}).gower.scores(k=2))
    assert found["silhouette"].round(4).to_list() == [0.8885]


@pytest.mark.parametrize(("rule", "expected"), [("sum", 3), ("sum_squares", 7), ("max", 12)])
def test_each_rule_has_its_own_clustroid(given, rule, expected):
    frame = given({"x": [0, 1, 2, 3, 7, 12, 30]}).gower.with_clusters(1, details=True, rule=rule)
    assert collected(frame).filter("is_clustroid")["x"].to_list() == [expected]
    assert collected(frame.gower.clustroids(on="x", rule=rule))["x"].to_list() == [expected]


@pytest.mark.parametrize("rows", [0, 1])
def test_too_few_rows_to_merge(given, rows):
    frame = given(pl.DataFrame({"x": [1]}).head(rows))
    history = collected(frame.gower.cluster())
    assert history.is_empty()
    assert history.schema == pl.Schema(
        dict.fromkeys(["node", "left", "right"], pl.UInt32)
        | {"height": pl.Float64, "size": pl.UInt32}
    )
    assert collected(frame.gower.with_clusters(k=1))["cluster"].to_list() == [0] * rows


def test_text_ignores_case_and_blanks_do_not_match(given):
    names = given({"name": ["Harbour Nursery", "HARBOUR NURSERY", "Hilltop Nursery"]})
    assert collected(names.gower.nearest(kinds={"name": pg.Text}))["index_right"][0] == 1
    people = given({"name": ["Ada Quill", "Bo Marsh", "Ada Quill"], "home": ["", "", "4 Elm Row"]})
    assert collected(people.gower.nearest(kinds={pl.String: pg.Text}))["index_right"][0] == 2


def test_the_elements_of_sets_are_read_as_categories_are():
    frame = pl.DataFrame({"tags": [["Red", "blue"], [" blue", "red", ""], ["red", "blue"]]})
    assert frame.gower.matrix(kinds={"tags": pg.Set}).max() == 0
    assert frame.gower.matrix(kinds={"tags": pg.Set(exact=True)})[0, 1] == 1
    profile = frame.with_columns(cluster=0).gower.profile(kinds={"tags": pg.Set})
    assert profile.select("mode", "mode_share").row(0) == ("['blue', 'red']", 1)


def test_jaro_winkler_rewards_no_prefix_at_its_threshold():
    frame = pl.DataFrame({"name": ["J", "Jacqueline"]})
    assert_close(frame.gower.matrix(kinds={"name": pg.Text("jaro_winkler")})[0, 1], 0.3)
