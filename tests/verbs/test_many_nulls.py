"""Rows with many nulls do not stand for others, and empty rows change nothing."""

import io

import generators
import numpy as np
import polars as pl
import pytest
from cures import cures_in
from samples import COMPARED, VERBS, assert_same, collected, customers, labelled

import polars_gower as pg


def birds(rows=120, seed=0):
    """Three species with four measurements. The last two birds were never measured."""
    rng = np.random.default_rng(seed)
    species = rng.integers(0, 3, rows)
    sizes = generators.numbers(rng.normal(species[:, None], 0.6, (rows, 4)))
    is_measured = pl.int_range(rows) < rows - 2
    return sizes.select(pl.when(is_measured).then(pl.all())).with_columns(
        species=np.array(list("abc"))[species], island=rng.choice(["north", "south"], rows)
    )


def survey(rows, seed=0):
    """One respondent in five skipped most of the questions."""
    rng = np.random.default_rng(seed)
    answers = generators.numbers(rng.integers(0, 5, (rows, 12)))
    is_hasty = pl.Series(rng.random(rows) < 0.2)
    return answers.with_columns(pl.when(~is_hasty).then(pl.nth(range(3, 12))))


def test_no_measured_bird_is_nearest_to_one_without_measurements(given):
    for verb in (pg.nearest, lambda frame, **options: pg.nearest(frame, birds(), k=2, **options)):
        found = collected(verb(given(birds()))).filter(pl.col("index") < 118)
        assert found["index_right"].max() < 118
        plain = collected(verb(given(birds()), prefer_complete=False))
        assert (plain["index_right"] >= 118).mean() > 0.15


def test_no_neighbour_lacks_a_quarter_of_the_row_s_columns(given):
    table = survey(3_000)
    found = collected(given(table).gower.join_nearest(survey(2_500, seed=1), k=3))
    assert found.drop_nulls("x11")["coverage"].min() == 1


def test_all_rows_are_candidates_only_where_none_of_the_group_is_complete_enough(given):
    new = given({"g": ["a", "b"], "x": [0, 0], "y": [0, 0]})
    known = pl.DataFrame({"g": ["a", "a", "b"], "x": [0, 10, 1], "y": [None, 10, None]})
    assert collected(new.gower.nearest(known, by="g"))["index_right"].to_list() == [1, 2]
    close = collected(new.gower.nearest(known, by="g", max_distance=0.5))
    assert close["index_right"].to_list() == [None, 2]


def test_half_empty_rows_are_not_clustroids(given):
    table = labelled(survey(300))
    found = collected(given(table).gower.clustroids(on=table.columns[:12]))
    assert found["x11"].null_count() == 0
    plain = collected(given(table).gower.clustroids(on=table.columns[:12], prefer_complete=False))
    assert plain["x11"].null_count() == 2


def test_a_near_empty_row_does_not_take_a_cluster_s_new_rows(given):
    old, new = birds(300)[:-2], birds(300, seed=1)[:-2]
    sparse = pl.DataFrame({"species": ["a"], "island": ["north"]})
    known = old.gower.with_clusters(k=4)
    with_sparse = pl.concat(
        [known, sparse.with_columns(cluster=pl.lit(9, pl.UInt32))], how="diagonal"
    )
    expected = new.gower.assign(known, on=old.columns)
    assert_same(given(new).gower.assign(with_sparse, on=old.columns), expected)


@pytest.mark.parametrize(
    "table", [birds(), survey(400), generators.tied_nulls(300, np.random.default_rng(0))]
)
def test_assign_gives_a_labelled_row_its_own_label(given, table):
    # Copies share a label, but rows at distance 0 with other nulls need not.
    known = table.with_columns(cluster=pl.struct(pl.all()).rank("dense") % 5)
    found = collected(given(table).gower.assign(known, on=table.columns))
    assert found["cluster"].equals(known["cluster"])


BLANK_LINE = pl.read_csv(io.StringIO("age,job\n30,vet\n50,cook\n41,vet\n\n"))


def test_a_blank_line_gets_a_null_label(given):
    assert collected(given(BLANK_LINE).gower.with_clusters(k=2))["cluster"].to_list() == [
        0,
        1,
        0,
        None,
    ]
    with pytest.raises(pg.GowerValueError, match="has 3 rows that are not empty"):
        collected(given(BLANK_LINE).gower.with_clusters(k=4))
    filled = collected(given(BLANK_LINE).gower.with_clusters(k=2, fill_distance=5))
    assert filled["cluster"].to_list() == [0, 0, 0, 1]


CLEAN = labelled(customers(30), "label").cast({"age": pl.Float64})
EMPTY = CLEAN.clear(3).with_columns(
    age=pl.Series([None, np.nan, None]), plan=pl.Series([None, "", " \N{NO-BREAK SPACE}"])
)
PADDED = pl.concat([EMPTY[:1], CLEAN[:9], EMPTY[1:], CLEAN[9:]])
OPTIONS = {"on": COMPARED, "id": "id"}


@pytest.mark.parametrize("verb", [name for name in VERBS if name not in ("cluster", "hdbscan")])
@pytest.mark.parametrize("by", [None, "shop"])
@pytest.mark.parametrize("has_spec", [False, True])
@pytest.mark.filterwarnings("ignore:.* of the rows are in the other table")
def test_the_other_rows_get_what_they_would_without_empty_ones(given, verb, by, has_spec):
    options = {"spec": CLEAN.gower.fit(on=COMPARED), "id": "id"} if has_spec else OPTIONS
    found = collected(VERBS[verb](given(PADDED), PADDED, by=by, **options))
    expected = VERBS[verb](CLEAN, CLEAN, by=by, **options)
    if "id" in found:
        pairs = ["id", "id_right"] if "distance" in verb or verb == "explain" else ["id"]
        of_empty_rows = found.filter(pl.any_horizontal(pl.col(pairs).is_null()))
        added = [
            name
            for name in ("cluster", "segment", "distance", "silhouette", "axis_1")
            if name in found
        ]
        assert all(of_empty_rows[name].null_count() == of_empty_rows.height for name in added)
        found = found.drop_nulls(pairs)
    assert_same(found, expected)


@pytest.mark.parametrize("width", [1, 30])
def test_cluster_names_an_empty_row_and_the_filter_that_drops_it(given, width):
    table = PADDED.with_columns(pl.col("spend").alias(f"spend{at}") for at in range(width))
    options = {"id": "id", "on": pl.exclude("label")}
    with pytest.raises(pg.GowerValueError, match=r"row 0 is empty \(as are 2 more\)") as raised:
        collected(given(table).gower.cluster(**options))
    (cure,) = cures_in(raised.value)
    assert_same(cure(table)[0], table.drop_nulls("id"))
    assert collected(given(cure(table)[0]).gower.cluster(**options)).height == 29
    assert table.gower.cluster(on=options["on"], fill_distance=1).height == 32


@pytest.mark.parametrize(
    "options", [{"id": "id"}, OPTIONS, {"id": "id", "spec": CLEAN.gower.fit(on=COMPARED)}]
)
def test_the_history_of_the_other_rows_labels_a_table_with_empty_ones(given, options):
    found = given(PADDED).gower.with_clusters(
        k=3, history=CLEAN.gower.cluster(**OPTIONS), **options
    )
    assert_same(found, PADDED.gower.with_clusters(k=3, **OPTIONS))


def test_a_table_of_empty_rows_gets_only_nulls(given):
    found = collected(given(EMPTY).gower.with_clusters(k=2, details=True, **OPTIONS))
    assert found.select(pl.nth(-3, -2, -1).null_count()).row(0) == (3, 3, 3)
    assert collected(given(EMPTY).gower.scores(**OPTIONS)).is_empty()


def test_the_heatmap_leaves_empty_rows_out():
    charts = (frame.gower.plot.heatmap(**OPTIONS).to_dict() for frame in (PADDED, CLEAN))
    assert next(charts) == next(charts)


def test_errors_count_rows_as_the_table_has_them(given):
    table = given({"id": [None, 1, 2, 2], "x": [None, 1, None, 3], "y": [None, None, 2, 4]})
    with pytest.raises(pg.GowerValueError, match="rows 1 and 2 have nothing"):
        collected(table.gower.with_clusters(k=2, on=["x", "y"]))
    for verb in (pg.scores, pg.nearest):
        with pytest.raises(pg.GowerValueError, match="repeats 2, in rows 2 and 3"):
            collected(verb(table, id="id"))


@pytest.mark.parametrize("verb", [pg.clustroids, pg.profile])
def test_null_labels_are_passed_over(given, verb):
    table = CLEAN.with_columns(cluster=pl.when(pl.col("age") < 25).then("label"))
    spec = table.gower.fit(on=COMPARED)
    assert_same(verb(given(table), on=COMPARED), verb(table.drop_nulls("cluster"), spec=spec))
