"""The charts: what their data says, and that Vega draws them."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from charts import AWKWARD, all_but_data, data_with, drawn_text, table
from scipy.cluster import hierarchy

import polars_gower as pg

LINKAGE = ("left", "right", "height", "size")


def leaf_order(history: pl.DataFrame) -> np.ndarray:
    return hierarchy.leaves_list(history.select(LINKAGE).to_numpy())


def chain(rows: int) -> pl.DataFrame:
    """The deepest tree: each merge adds one row."""
    merges = np.arange(rows - 1)
    left = np.where(merges, rows + merges - 1, 0)
    columns = [rows + merges, left, merges + 1, merges / rows, merges + 2]
    return pl.DataFrame(columns, schema=["node", *LINKAGE])


@pytest.mark.parametrize("method", ["ward", "single", "centroid"])
@pytest.mark.parametrize("k", [1, 3, 25])
def test_a_small_tree_has_every_row_in_leaf_order_with_its_label(method, k):
    df = table(25)
    history = df.gower.cluster(method=method)
    tips = data_with(history.gower.plot.dendrogram(k), "caption")
    labels = df.gower.with_clusters(k, method=method)["cluster"]
    assert [int(caption.split()[0]) for caption in tips["caption"]] == list(leaf_order(history))
    assert tips["cluster"].to_list() == labels.gather(leaf_order(history)).to_list()


def test_merges_lie_where_scipy_draws_them():
    history = table(20).gower.cluster()
    merges = data_with(history.gower.plot.dendrogram(), "parent_place").filter(pl.col("rows") > 1)
    links = hierarchy.dendrogram(history.select(LINKAGE).to_numpy(), no_plot=True)
    places = (np.mean(links["icoord"], axis=1) - 5) / 10
    expected = sorted(zip(places, np.array(links["dcoord"])[:, 1], strict=True))
    np.testing.assert_allclose(sorted(merges.select("place", "height").rows()), expected)


@pytest.mark.parametrize(("k", "count"), [(4, 30), (45, 45), (200, 60), (400, 60)])
@pytest.mark.filterwarnings("ignore:k is .* parts rows")
def test_a_truncated_tree_gives_sizes_and_colours_only_tips_of_one_cluster(k, count):
    df = table(400)
    history = df.gower.cluster()
    chart = history.gower.plot.dendrogram(k)
    tips = data_with(chart, "caption")
    labels = df.gower.with_clusters(k)["cluster"].to_numpy()[leaf_order(history)]
    held = [set(run) for run in np.split(labels, tips["rows"].cum_sum()[:-1].to_list())]
    assert (tips.height, tips["rows"].sum()) == (count, 400)
    assert tips["clusters"].to_list() == list(map(len, held))
    assert tips["cluster"].to_list() == [min(run) if len(run) == 1 else None for run in held]
    assert set(tips["caption"]) <= set(drawn_text(chart))


def test_the_legend_gives_each_label_with_its_size():
    history = pl.DataFrame({"x": [0, 1, 2, 50]}).gower.cluster()
    assert {"0 (3 rows)", "1 (1 row)"} <= set(drawn_text(history.gower.plot.dendrogram(2)))


def test_a_very_deep_tree_makes_a_small_chart():
    chart = chain(300_000).gower.plot.dendrogram(3)
    assert {"299,971 rows", "row 299999"} <= set(drawn_text(chart))
    assert sum(map(len, chart.to_dict()["datasets"].values())) < 100


@pytest.mark.parametrize(("outlier", "is_rooted"), [(9, False), (900, True)])
def test_a_towering_merge_gets_a_square_root_scale(outlier, is_rooted):
    chart = pl.DataFrame({"x": [0, 1, 2, 3, outlier]}).gower.cluster().gower.plot.dendrogram()
    assert ("merge height (square-root scale)" in drawn_text(chart)) == is_rooted


def test_falling_heights_are_drawn_as_they_are_and_without_a_cut():
    history = pl.DataFrame({"c": ["a", "b", "c"]}).gower.cluster(method="centroid")
    chart = history.gower.plot.dendrogram(2)
    assert data_with(chart, "parent_place")["height"].to_list() == [0, 0, 0, 1, 0.75]
    assert "Some merges lie lower than earlier ones." in drawn_text(chart)
    assert "strokeDash" not in all_but_data(chart)


@pytest.mark.parametrize("rows", [0, 1])
def test_a_history_without_merges_says_so(rows):
    history = table(5).head(rows).with_row_index("id").gower.cluster(id="id")
    assert "No merges" in drawn_text(history.gower.plot.dendrogram())


def test_several_groups_must_be_filtered_to_one():
    df = pl.DataFrame({"g": ["a", "a", "b", "b", "b"], "x": [0, 1, 2, 4, 8]})
    history = df.gower.cluster(by="g", prefix="tree_")
    with pytest.raises(pg.GowerError, match=r"2 groups by 'g'.*filter it to one group"):
        history.gower.plot.dendrogram()
    with pytest.raises(pg.GowerError, match=r"2 groups by 'g'.*filter it to one group"):
        df.gower.plot.heatmap(by="g")
    assert data_with(history.filter(g="b").gower.plot.dendrogram(2), "caption").height == 3
    assert data_with(df.filter(g="b").gower.plot.heatmap(by="g"), "distance").height == 9


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda df: df.gower.cluster().gower.plot.dendrogram(0), "k must be at least 1"),
        (lambda df: df.gower.cluster().gower.plot.dendrogram(2.5), "whole number"),
        (lambda df: df.gower.cluster().gower.plot.dendrogram(9), "has 8 rows"),
        (lambda df: df.gower.cluster().tail(3).gower.plot.dendrogram(), "use it whole"),
        (lambda df: df.gower.plot.dendrogram(), r"result of cluster\(\)"),
        (lambda df: df.gower.plot.scores(), r"result of scores\(\)"),
        (lambda df: df.clear().gower.plot.heatmap(), "no rows"),
        (lambda df: df.gower.plot.heatmap(metod="ward"), "did you mean 'method'"),
    ],
)
def test_a_mistake_is_named(draw, message):
    with pytest.raises(pg.GowerError, match=message):
        draw(table(8))


@pytest.mark.parametrize("rows", [1, 10, 70, 71, 500])
@pytest.mark.parametrize("options", [{}, {"method": "average", "weights": {"x": 3}}])
def test_heatmap_cells_are_exact_means_in_tree_order(rows, options):
    assert_exact_means(table(rows), options)


def test_heatmap_means_count_filled_distances_but_no_row_against_itself():
    df = table(300).select(pl.when(pl.col("y") > 0).then(pl.all()))
    assert_exact_means(df, {"fill_distance": 0.9})


def assert_exact_means(df: pl.DataFrame, options: dict) -> None:
    chart = df.gower.plot.heatmap(**options)
    order = leaf_order(df.gower.cluster(**options)) if df.height > 1 else [0]
    square = df.gower.matrix(weights=options.get("weights"))[np.ix_(order, order)]
    square = np.nan_to_num(square, nan=options.get("fill_distance", np.nan))
    cells = data_with(chart, "distance")
    expected = []
    for top, bottom, left, right in cells.select("top", "bottom", "left", "right").rows():
        block = square[top:bottom, left:right]
        expected.append(block.sum() / max(1, block.size - len(block) * (top == left)))
    np.testing.assert_allclose(cells["distance"], expected, atol=1e-12)
    assert (cells.height, cells["bottom"].max()) == (min(df.height, 70) ** 2, df.height)
    assert ("exact mean" in all_but_data(chart)) == (df.height > 70)


def test_a_heatmap_of_runs_says_what_a_cell_is():
    texts = drawn_text(table(140).gower.plot.heatmap())
    assert "Each cell is the exact mean distance between two runs of 2 rows." in texts
    assert texts.count("mean distance") == 1


def test_a_heatmap_follows_a_given_history():
    df = table(15).with_row_index("id")
    history = df.gower.cluster(id="id", method="single")
    chart = df.reverse().gower.plot.heatmap(id="id", history=history)
    assert data_with(chart, "caption")["caption"].to_list() == list(map(str, leaf_order(history)))


@pytest.mark.parametrize("prefix", ["", "a.b[0] "])
def test_scores_show_silhouettes_and_sizes(prefix):
    df = table(1500)
    chart, scores = df.gower.scores(prefix=prefix).gower.plot.scores(), df.gower.scores()
    assert data_with(chart, "k").rows() == scores.drop("height").rows()
    assert {f"{size:,}" for size in (*scores["smallest"], *scores["largest"])} <= {
        *drawn_text(chart)
    }


def test_scores_of_many_groups_are_summarised():
    scores = table(600).with_columns(g=np.arange(600) % 40).gower.scores(3, by="g")
    chart = scores.gower.plot.scores()
    expected = 3, scores["silhouette"].mean(), scores["smallest"].min(), scores["largest"].max()
    assert data_with(chart, "k").row(0) == pytest.approx(expected)
    assert any(text.startswith("40 groups") for text in drawn_text(chart))


def test_no_scores_and_too_many():
    assert "No scores" in " ".join(drawn_text(table(2).gower.scores().gower.plot.scores()))
    many = pl.DataFrame({"k": range(2, 6000), "silhouette": 0.5, "smallest": 1, "largest": 9})
    with pytest.raises(pg.GowerError, match="fewer values of k"):
        many.gower.plot.scores()


@pytest.mark.parametrize(
    ("ids", "captions"),
    [
        (AWKWARD, AWKWARD),
        ([2**63 - 1, 2**63 - 2], ["9223372036854775807", "9223372036854775806"]),
        (["a\0b", "c\nd"], ["a\\x00b", "c\\nd"]),
        (pl.Series([1, 2]).cast(pl.Datetime("ns")), ["1970-01-01 00:00:00.000000001"]),
    ],
)
def test_ids_are_drawn_as_they_are_written(ids, captions):
    name = "a.b['\"]"
    df = table(len(ids)).with_columns(pl.Series(name, ids))
    for chart in df.gower.cluster(id=name).gower.plot.dendrogram(2), df.gower.plot.heatmap(id=name):
        assert set(captions) <= set(drawn_text(chart))
        assert not any(json.dumps(text)[1:-1] in all_but_data(chart) for text in captions)
        assert "</script><script>" not in chart.to_html()


@pytest.mark.parametrize("groups", [AWKWARD, [2**63 - 1, 2**63 - 2, None]])
def test_groups_are_drawn_as_they_are_written(groups):
    name = "<b>a.b['\"]"
    df = table(6 * len(groups)).with_columns(pl.Series(name, groups * 6))
    chart = df.gower.scores(by=name).gower.plot.scores()
    captions = {"null" if group is None else str(group) for group in groups}
    assert captions | {f"Grouped by {name}."} <= set(drawn_text(chart))


@pytest.mark.parametrize("convert", [pl.DataFrame.lazy, pl.DataFrame.to_arrow])
def test_lazy_and_arrow_input_give_the_same_chart(convert):
    df = table(12)
    for draw, frame in [
        (pg.plot.dendrogram, df.gower.cluster()),
        (pg.plot.heatmap, df),
        (pg.plot.scores, df.gower.scores()),
    ]:
        assert draw(convert(frame)).to_dict() == draw(frame).to_dict()


@pytest.mark.parametrize("name", pg.plot.__all__)
def test_without_altair_the_error_names_the_extra(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "altair", None)
    with pytest.raises(ImportError, match="the extra `plot`") as caught:
        getattr(table(3).gower.plot, name)()
    assert isinstance(caught.value, pg.GowerError)


def test_altair_is_imported_only_to_draw():
    code = "import sys, polars_gower.plots; print('altair' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("character", ["\u2028", "\u2029", "\x85", "\x7f"])
def test_unusual_line_breaks_in_values_can_be_saved(character, tmp_path):
    frame = pl.DataFrame({"x": [0, 1, 9, 10], "g": f"a{character}b"})
    frame = frame.with_columns(id=pl.format("{}{}", "g", "x"))
    for chart in (
        frame.gower.scores(on="x", by="g").gower.plot.scores(),
        frame.gower.cluster(on="x", id="id").gower.plot.dendrogram(2),
        frame.gower.plot.heatmap(on="x", id="id"),
    ):
        chart.save(tmp_path / "chart.svg")
        assert (tmp_path / "chart.svg").read_text(encoding="utf-8").startswith("<svg")


@pytest.mark.parametrize("rows", [20, 300])
def test_a_dendrogram_cut_by_height(rows):
    history = table(rows).gower.cluster()
    height = history["height"].tail(4).head(2).mean()
    chart = history.gower.plot.dendrogram(height=height)
    assert data_with(chart, "caption").equals(
        data_with(history.gower.plot.dendrogram(4), "caption")
    )
    assert chart.layer[-1].data["height"].to_list() == [height]
    with pytest.raises(pg.GowerValueError, match="k or height"):
        history.gower.plot.dendrogram(2, height=1)


def test_up_to_500_leaves_are_named_by_their_bare_id():
    df = table(500).with_columns(name=pl.format("n{}", pl.int_range(500)))
    history = df.gower.cluster(id="name")
    every = history.gower.plot.dendrogram(3, leaves=500)
    assert (
        data_with(every, "caption")["caption"].to_list()
        == df["name"][leaf_order(history)].to_list()
    )
    assert set(df["name"]) <= set(drawn_text(every))
    some = data_with(history.gower.plot.dendrogram(leaves=300), "caption")
    assert some.height == 300
    assert set(some.filter(rows=1)["caption"]) < set(df["name"])
    with pytest.raises(pg.GowerValueError, match="at most 500"):
        history.gower.plot.dendrogram(leaves=501)


@pytest.mark.parametrize(("rows", "k"), [(12, 3), (400, 5), (400, 70)])
def test_a_heatmap_outlines_and_names_its_clusters(rows, k):
    df = table(rows)
    labels = df.gower.with_clusters(k)["cluster"].to_numpy()[leaf_order(df.gower.cluster())]
    chart = df.gower.plot.heatmap(k=k)
    boxes, edges = data_with(chart, "level"), set(data_with(chart, "distance")["top"])
    assert boxes.height == k
    for start, stop, name in boxes["start", "stop", "name"].rows():
        assert (labels[start:stop] == labels[start]).all()
        assert name.startswith(f"Cluster {labels[start]} ({stop - start} row")
        assert start in edges
    assert set(boxes["name"]) <= set(drawn_text(chart))


def test_scores_with_stability_get_a_third_panel():
    scores = table(60).gower.scores(stability=2, by="c", prefix="s_")
    chart = scores.gower.plot.scores()
    assert data_with(chart, "stability")["stability"].to_list() == scores["s_stability"].to_list()
    assert "stability" in drawn_text(chart)
