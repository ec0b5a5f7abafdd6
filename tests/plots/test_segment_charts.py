"""The map and the profile: what their data says, and that Vega draws them."""

import json

import numpy as np
import polars as pl
import pytest
from charts import AWKWARD, all_but_data, data_with, drawn_text, table
from naive_partitions import principal_coordinates
from samples import assert_close

import polars_gower as pg

LABELLED = table(200).gower.with_clusters(4)


def map_colours(chart):
    scale = chart.to_dict()["layer"][0]["encoding"]["color"]["scale"]
    return {
        name.split(" (")[0]: colour
        for name, colour in zip(scale["domain"], scale["range"], strict=True)
    }


def profile_colours(chart):
    return {panel.title.text.split(": ")[0]: panel.layer[0].mark.color for panel in chart.concat}


@pytest.mark.parametrize("square", [False, True])
def test_a_map_draws_the_axes_of_embed_with_their_shares(square):
    chart = LABELLED.gower.plot.map(square=square)
    points, expected = data_with(chart, "cluster"), LABELLED.gower.embed(square=square)
    assert_close(points["x", "y", "cluster"].rows(), expected["axis_1", "axis_2", "cluster"].rows())
    values, _ = principal_coordinates(LABELLED.gower.matrix() ** (1 + square))
    values /= values[values > 0].sum()
    shares = {f"Axis {at + 1} ({values[at]:.0%} of the variation)" for at in (0, 1)}
    assert shares <= set(drawn_text(chart))


def test_a_large_map_gives_shares_only_where_they_are_known():
    frame = pl.DataFrame(np.random.default_rng(0).random((2_100, 2)))
    assert "of the variation" in all_but_data(frame.gower.plot.map())
    assert "of the variation" not in all_but_data(frame.gower.plot.map(square=True))


def test_a_map_keeps_axes_of_another_distance():
    embedded = LABELLED.gower.embed(weights={"y": 9})
    chart = embedded.gower.plot.map()
    assert_close(data_with(chart, "cluster")["x"], embedded["axis_1"])
    assert "Axis 1" in drawn_text(chart)
    assert LABELLED.gower.embed().gower.plot.map().to_dict() == LABELLED.gower.plot.map().to_dict()


@pytest.mark.parametrize("k", [3, 700])
def test_a_large_map_is_binned_and_says_so(k):
    df = pl.DataFrame(np.random.default_rng(0).normal(size=(12_000, 3)))
    chart = df.with_columns(cluster=pl.int_range(12_000) % k).gower.plot.map()
    marks = data_with(chart, "rows")
    assert 1_000 < marks.height < 5_000
    assert marks["rows"].sum() == 12_000
    assert k > 3 or marks.group_by("cluster").agg(pl.sum("rows"))["rows"].to_list() == [4_000] * 3
    assert any("binned" in text for text in drawn_text(chart))


def test_a_map_shows_noise_and_needs_no_labels():
    noisy = table(200).gower.with_clusters(height=0.2, min_size=6)
    assert f"No cluster ({noisy['cluster'].null_count()} rows)" in drawn_text(
        noisy.gower.plot.map()
    )
    assert "Map of 200 rows" in drawn_text(table(200).gower.plot.map())
    all_noise = noisy.with_columns(cluster=pl.lit(None, pl.UInt32))
    assert "Map of 200 rows in 0 clusters" in drawn_text(all_noise.gower.plot.map())
    assert "Map of 1 row in 1 cluster" in drawn_text(LABELLED.head(1).gower.plot.map())


def test_all_charts_give_a_cluster_one_colour_even_once_it_is_named():
    tree = table(230).gower.cluster().gower.plot.dendrogram(4).to_dict()
    labelled = table(230).gower.with_clusters(4)
    assert labelled["cluster"].unique_counts().is_unique().all()  # Names go by size.
    colours = tree["layer"][0]["encoding"]["color"]["condition"]["scale"]["range"]
    names = ["west", "east", "south", "north"]
    named = labelled.with_columns(pl.col("cluster").replace_strict(range(4), names))
    for frame, keys in ((labelled, [f"Cluster {label}" for label in range(4)]), (named, names)):
        expected = dict(zip(keys, colours, strict=True))
        assert map_colours(frame.gower.plot.map()) == expected
        assert profile_colours(frame.gower.plot.profile()) == expected
    assert profile_colours(labelled.filter(cluster=2).gower.plot.profile()) == {
        "Cluster 2": colours[2]
    }


@pytest.mark.parametrize("prefix", ["", "p_"])
def test_a_profile_chart_shows_sizes_and_the_largest_effects(prefix):
    chart = LABELLED.gower.profile(prefix=prefix).gower.plot.profile(top=2)
    assert chart.to_dict() == LABELLED.gower.plot.profile(top=2).to_dict()
    expected = LABELLED.gower.profile(top=2)
    for panel, part in zip(chart.concat, expected.partition_by("cluster"), strict=True):
        assert panel.title.text.startswith(f"Cluster {part['cluster'][0]}: {part['size'][0]} rows")
        assert panel.layer[0].data["effect", "summary"].equals(part["effect", "summary"])
    assert set(expected["summary"]) <= set(drawn_text(chart))


def test_a_profile_of_many_clusters_or_groups():
    chart = table(200).gower.with_clusters(12, by="c").gower.plot.profile(by="c")
    assert len(chart.concat) == 20
    assert "These are the 20 largest of 36 clusters." in drawn_text(chart)


def test_names_are_drawn_as_they_are_written():
    name = "<b>a.b['\"]"
    df = table(42).with_columns(pl.Series(name, AWKWARD * 6), pl.Series("</script>", AWKWARD * 6))
    for chart in (df.gower.plot.map(cluster=name), df.gower.plot.profile(cluster=name)):
        drawn = " ".join(drawn_text(chart))
        assert all(label in drawn for label in AWKWARD)
        assert "</script><script>" not in chart.to_html()
        assert json.dumps(name)[1:-1] not in all_but_data(chart)


@pytest.mark.parametrize("draw", [pg.plot.map, pg.plot.profile])
def test_other_inputs_and_no_rows(draw):
    expected = draw(LABELLED).to_dict()
    assert draw(LABELLED.lazy()).to_dict() == draw(LABELLED.to_arrow()).to_dict() == expected
    with pytest.raises(pg.GowerValueError, match="no rows to draw"):
        draw(LABELLED.clear())


def test_a_map_of_several_groups_is_refused():
    with pytest.raises(pg.GowerValueError, match=r"3 groups by 'c'.*filter it to one"):
        LABELLED.gower.plot.map(by="c")
