"""Distances against the naive ones, and the same bits by every route."""

import itertools
from datetime import timedelta

import naive
import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from samples import (
    FUNCTIONS,
    KINDS,
    assert_close,
    assert_same,
    collected,
    every_kind,
    through_parquet,
)

import polars_gower as pg

WEIGHTS = {"x": 0.3, "colour": 2.5, "rare": 4, "day": 0, "word": 1.7}
PLAIN = ["x", "count", "day", "colour", "flag"]
OPTIONS = {
    "inferred": {"on": PLAIN},
    "every kind": {"kinds": KINDS},
    "weighted": {"kinds": KINDS, "weights": WEIGHTS},
    "sum": {"kinds": KINDS, "weights": WEIGHTS, "combine": "sum"},
    "blocks": {"kinds": KINDS, "weights": WEIGHTS, "combine": "blocks"},
    "coverage": {"kinds": KINDS, "weights": WEIGHTS, "min_coverage": 0.6},
    "sparse blocks": {"on": ["count", "rare", "tags"], "kinds": KINDS, "combine": "blocks"},
    "sparse sum": {"on": ["rare", "flag"], "kinds": KINDS, "combine": "sum", "min_coverage": 0.5},
    "ranges": {
        "on": PLAIN,
        "kinds": {
            "x": pg.Numeric(quantiles=(0.1, 0.8)),
            "count": pg.Numeric(range=4, power=0.5),
            "day": pg.Numeric(range=timedelta(days=50)),
        },
    },
    "powers": {
        "on": [*PLAIN, "stars"],
        "kinds": {
            "x": pg.Numeric(power=2, scaled=False),
            "count": pg.Numeric(quantiles=(0.25, 0.7), power=3),
            "day": pg.Circular(7),
            "flag": pg.Numeric,
            "stars": pg.Numeric(range=0),
        },
    },
    **{name: {"on": [name], "kinds": KINDS} for name in KINDS},
    "levenshtein": {"on": ["x", "word"], "kinds": {"word": pg.Text("levenshtein")}},
    "jaro_winkler": {"on": ["x", "word"], "kinds": {"word": pg.Text("jaro_winkler")}},
    "edit counts": {"on": ["x", "word"], "kinds": {"word": pg.Text(scaled=False)}},
}
LEFT, RIGHT = every_kind(37, seed=1), every_kind(9, seed=2)
each_option = pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)


def functions_in(options):
    return FUNCTIONS if "dose" in options.get("on", ["dose"]) else None


@each_option
@pytest.mark.parametrize("other", [None, RIGHT], ids=["one table", "two tables"])
def test_every_route_gives_the_naive_distance_in_the_same_bits(options, other, lookups):
    options = options | lookups
    found = LEFT.gower.matrix(other, **options)
    assert_close(found, naive.matrix(LEFT, other, **options))

    pairs = LEFT.gower.distance(other, **options)
    all_pairs = itertools.product(range(found.shape[0]), range(found.shape[1]))
    assert pairs.drop("distance").rows() == [p for p in all_pairs if other is RIGHT or p[0] < p[1]]
    assert not pairs["distance"].is_nan().any()
    listed = pairs.sample(50, seed=0, shuffle=True)
    assert_same(LEFT.gower.distance(other, pairs=listed, **options), listed)
    close = LEFT.gower.distance(other, max_distance=0.5, **options)
    assert_same(close, pairs.filter(pl.col("distance") <= 0.5 + 1e-12))

    nearest = LEFT.gower.nearest(other, k=3, **options)
    fills = [naive.filled(frame, **options) for frame in (LEFT, LEFT if other is None else other)]
    expected = naive.neighbours(found, 3, naive.meetings(LEFT, other), fills)
    assert nearest.select("index", "index_right", "rank").rows() == expected
    for result in (pairs, nearest.drop_nulls()):
        np.testing.assert_array_equal(
            result["distance"], found[result["index"], result["index_right"]]
        )


@each_option
def test_symmetry_and_self_distance_are_exact(options, lookups):
    options = options | lookups
    square, spec = LEFT.gower.matrix(**options), LEFT.gower.fit(**options)
    crossed = LEFT.gower.matrix(LEFT.clone(), spec=spec, kinds=functions_in(options), **lookups)
    np.testing.assert_array_equal(crossed, crossed.T)
    assert not np.nan_to_num(crossed.diagonal()).any()
    np.fill_diagonal(crossed, 0)
    np.testing.assert_array_equal(square, crossed)
    condensed = LEFT.gower.matrix(condensed=True, **options)
    np.testing.assert_array_equal(condensed, square[np.triu_indices(len(square), 1)])
    np.testing.assert_array_equal(
        LEFT.gower.matrix(RIGHT, **options), RIGHT.gower.matrix(LEFT, **options).T
    )


@each_option
def test_a_saved_spec_changes_no_bit(options, given, tmp_path):
    spec = through_parquet(given(LEFT).gower.fit(**options), tmp_path)
    assert_same(spec, LEFT.gower.fit(**options))
    with_spec = given(LEFT).gower.distance(spec=given(spec), kinds=functions_in(options))
    assert_same(with_spec, LEFT.gower.distance(**options))


@each_option
def test_a_spec_keeps_its_ranges_for_new_rows(options, given):
    new = LEFT.with_columns(pl.col("x") * 3, pl.col("stars") * 3 - 3, pl.col("grade").shift(1))
    spec = RIGHT.gower.fit(**options)
    found = given(new).gower.distance(RIGHT, spec=spec, kinds=functions_in(options))
    expected = naive.matrix(new, RIGHT, fitted_on=[RIGHT], **options)
    assert_close(collected(found)["distance"], expected.ravel())


@each_option
@pytest.mark.parametrize("other", [None, RIGHT], ids=["one table", "two tables"])
def test_explain_gives_the_naive_terms_and_coverage(options, other):
    found = LEFT.gower.distance(other, explain=True, **options)
    _, coverage, terms = naive.explained(LEFT, other, **options)
    at = (found["index"], found["index_right"])
    assert_close(found["coverage"], coverage[at])
    assert found["terms"].struct.fields == list(terms)
    for name, expected in terms.items():
        assert_close(found["terms"].struct.field(name), expected[at])
    nearest = LEFT.gower.nearest(other, **options).drop_nulls()
    assert_close(nearest["coverage"], coverage[nearest["index"], nearest["index_right"]])


@pytest.mark.parametrize("metric", ["indel", "levenshtein", "jaro_winkler"])
def test_long_text(metric, lookups):
    rng = np.random.default_rng(0)
    long = "".join(rng.choice(list("abc한글🙂"), 1000))
    frame = pl.DataFrame({"text": [long, long[900:] + "ab", long[:70], "", None, "🙂"]})
    kinds = {"text": pg.Text(metric)}
    assert_close(frame.gower.matrix(kinds=kinds, **lookups), naive.matrix(frame, kinds=kinds))


def test_selectors_choose_columns_and_the_later_entry_wins():
    found = LEFT.gower.matrix(
        on=[cs.integer(), "colour"],
        kinds={cs.integer(): pg.Categorical, "stars": pg.Ordinal},
        weights={"count": 9, cs.numeric(): 2, "stars": 5},
    )
    expected = naive.matrix(
        LEFT,
        on=["count", "stars", "colour"],
        kinds={"count": pg.Categorical, "stars": pg.Ordinal},
        weights={"count": 2, "stars": 5},
    )
    assert_close(found, expected)


def test_dtypes_choose_columns_as_they_do_in_cast():
    found = LEFT.gower.fit(on=[pl.Int64, pl.Date()], kinds={pl.Int64: pg.Ordinal})
    assert dict(found["column", "kind"].rows()) == {
        "count": "Ordinal",
        "stars": "Ordinal",
        "day": "Numeric",
    }


def test_two_tables_match_by_name_and_only_carry_the_rest():
    shuffled = RIGHT.select(reversed(RIGHT.columns))
    assert_close(LEFT[PLAIN].gower.matrix(shuffled), naive.matrix(LEFT, RIGHT, on=PLAIN))


@pytest.mark.parametrize("dtype", [np.float32, np.float16, "float32", np.dtype("f4"), "f4"])
def test_a_narrow_matrix_is_the_rounded_one(dtype):
    found = LEFT.gower.matrix(on=PLAIN, dtype=dtype)
    assert found.dtype == dtype
    np.testing.assert_array_equal(found, LEFT.gower.matrix(on=PLAIN).astype(dtype))
