"""Specs and histories that any release wrote must keep loading and giving the same results.

The files in data/ are never written again. A new format gets new files beside them.
"""

from datetime import timedelta
from pathlib import Path

import naive
import polars as pl
import pytest
from samples import FUNCTIONS, KINDS, assert_close, assert_same, collected

import polars_gower as pg

DATA = Path(__file__).parents[1] / "data"


def stored(name):
    return pl.read_parquet(DATA / f"{name}.parquet")


ROWS, SPEC, PAIRS, HISTORY, GROUPED_HISTORY = (
    stored(f"{name}_v1") for name in ("rows", "spec", "pairs", "history", "grouped_history")
)
FIRST_KINDS = {
    "Numeric",
    "Categorical",
    "Ordinal",
    "Asymmetric",
    "Circular",
    "Text",
    "Set",
    "Custom",
}
SPELLINGS = stored("spelling_rows_v1")
DAILY = {"opens": pg.Circular(timedelta(days=1))}
FITTED_WITH = {
    "on": SPEC["column"].to_list(),
    "kinds": KINDS
    | {"count": pg.Numeric(quantiles=(0.1, 0.9), power=2)}
    | {"word": pg.Text(exact=True), "tags": pg.Set(exact=True)},
    "weights": {"x": 2.5},
    "combine": "blocks",
    "min_coverage": 0.1,
}
NULLS_DIFFER = {"min_coverage": 0, "nulls": "differ"}


@pytest.mark.parametrize("version", [1, 2])
def test_the_spec_gives_the_distances_that_it_gave(given, version):
    spec = stored(f"spec_v{version}")
    assert set(spec["kind"]) == FIRST_KINDS
    found = collected(given(ROWS).gower.distance(spec=given(spec), kinds=FUNCTIONS))
    assert_close(found["distance"], PAIRS["distance"])
    assert_close(
        found["distance"], naive.matrix(ROWS, **FITTED_WITH)[PAIRS["index"], PAIRS["index_right"]]
    )


def test_every_kind_is_in_a_stored_spec():
    found = {kind for path in DATA.glob("*spec*") for kind in stored(path.stem)["kind"]}
    assert found == {kind.__name__ for kind in pg.Kind.__subclasses__()}


def test_fit_still_writes_the_newest_spec():
    spec = ROWS.gower.fit(**FITTED_WITH | NULLS_DIFFER)
    # Set had no `exact` when this file was written, and was exact.
    exact = pl.when(kind="Set").then(True).otherwise("exact")
    assert_same(spec, stored("differing_nulls_spec_v2").with_columns(exact=exact))


@pytest.mark.parametrize("name", ["spec_v1", "spec_v2", "differing_nulls_spec_v2"])
def test_stored_text_and_sets_are_still_exact(name):
    spec = stored(name).filter(pl.col("kind").is_in(["Text", "Set"]))
    rows = pl.DataFrame({"word": ["ab", "AB"], "tags": [["a"], ["A"]]})
    assert rows.gower.distance(spec=spec, explain=True)["terms"][0] == {"word": 1, "tags": 1}


def test_a_spec_keeps_the_rule_for_nulls():
    found = ROWS.gower.matrix(spec=stored("differing_nulls_spec_v2"), kinds=FUNCTIONS)
    assert_close(found, naive.matrix(ROWS, **FITTED_WITH | NULLS_DIFFER))


@pytest.mark.parametrize(
    ("version", "kinds"),
    [
        (1, {"home": pg.Categorical(exact=True), "opens": pg.Circular(86_400, wall_clock=False)}),
        (2, DAILY),
    ],
)
def test_each_version_reads_spellings_and_time_zones_as_it_did(given, version, kinds):
    spec, pairs = stored(f"spelling_spec_v{version}"), stored(f"spelling_pairs_v{version}")
    assert_same(given(SPELLINGS).gower.distance(spec=given(spec)), pairs)
    expected = naive.matrix(SPELLINGS, kinds=kinds)[pairs["index"], pairs["index_right"]]
    assert_close(pairs["distance"], expected)


def test_fit_rewrites_an_old_spec_in_the_newest_format(given):
    spec = collected(given(SPELLINGS).gower.fit(spec=stored("spelling_spec_v1")))
    assert spec["format_version"].to_list() == [2, 2]
    assert_same(SPELLINGS.gower.distance(spec=spec), stored("spelling_pairs_v1"))


@pytest.mark.parametrize(
    ("history", "by", "labels"),
    [(HISTORY, None, "of_3"), (GROUPED_HISTORY, "shop", "of_3_by_shop")],
)
def test_a_history_gives_the_labels_that_it_gave(given, history, by, labels):
    found = given(ROWS.reverse()).gower.with_clusters(k=3, history=history, id="id", by=by)
    assert collected(found)["cluster"].to_list() == ROWS[labels].reverse().to_list()
    assert ROWS.gower.cluster(on="x", id="id", by=by).schema == history.schema
