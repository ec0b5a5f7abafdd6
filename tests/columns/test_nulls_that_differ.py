"""`nulls="differ"`, and the options of Text that clean it or sort its words."""

import naive
import numpy as np
import polars as pl
import pytest
from samples import FUNCTIONS, KINDS, assert_close, assert_same, collected, every_kind

import polars_gower as pg

MORE_KINDS = KINDS | {
    "count": pg.Numeric(scaled=False, power=2),
    "day": pg.Numeric(range=30, power=0.5),
    "word": pg.Text("levenshtein", scaled=False),
}


@pytest.mark.parametrize("kinds", [KINDS, MORE_KINDS], ids=["scaled", "unscaled"])
@pytest.mark.parametrize("combine", ["mean", "sum", "blocks"])
def test_every_kind_follows_the_definition(kinds, combine, lookups):
    left, right = every_kind(25, nulls=0.4), every_kind(20, seed=1, nulls=0.4)
    options = {"kinds": kinds, "combine": combine, "nulls": "differ", "weights": {"hour": 2}}
    for other in (None, right, right.drop_nulls("hour"), right.clear(3)):
        distances, _, terms = naive.explained(left, other, **options)
        assert_close(left.gower.matrix(other, **options, **lookups), distances)
        found = left.gower.distance(left if other is None else other, explain=True, **options)
        assert set(found["coverage"]) == {1}
        for name, expected in terms.items():
            assert_close(found["terms"].struct.field(name), expected.ravel())


def test_the_spec_keeps_it(given):
    frame, new = every_kind(20), every_kind(9, seed=1).with_columns(pl.col("count") * 1000)
    spec = given(frame).gower.fit(kinds=KINDS, nulls="differ")
    expected = naive.matrix(new, frame, kinds=KINDS, nulls="differ", fitted_on=[frame])
    found = collected(given(new).gower.distance(frame, spec=spec, kinds=FUNCTIONS))
    assert_close(found["distance"], expected.ravel())
    with pytest.raises(pg.GowerValueError, match="spec already fixes nulls"):
        frame.gower.distance(spec=spec, nulls="skip")


def test_no_row_is_empty_and_nulls_count_in_the_contributions():
    frame = pl.DataFrame({"x": [0, 1, None, None], "c": ["a", "a", None, " "]})
    assert frame.gower.with_clusters(2, nulls="differ")["cluster"].to_list() == [0, 0, 1, 1]
    assert frame.gower.cluster(nulls="differ").height == 3
    assert_close(frame.gower.contributions(nulls="differ")["mean_term"], [5 / 6, 4 / 6])
    with pytest.raises(pg.GowerValueError, match="leave out min_coverage="):
        frame.gower.distance(nulls="differ", min_coverage=0.5)


def test_then_every_row_needs_an_id(given):
    frame = pl.DataFrame({"id": [1, None], "x": [1, None]})
    spec = frame.gower.fit(on="x", nulls="differ")
    with pytest.raises(pg.GowerValueError, match="'id' is null"):
        collected(given(frame).gower.nearest(frame[:1], id="id", spec=spec))


NAMES = [
    "Ltd Acme",
    "acme  ltd ",
    "ACME LTD",
    "",
    " ",
    None,
    "Straße 1",
    "1 STRASSE",
    "e\u0301",
    "É",
]


@pytest.mark.parametrize("metric", ["indel", "levenshtein", "jaro_winkler", "token_sort"])
@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_text_may_be_cleaned_and_its_words_sorted(metric, exact, dtype, lookups):
    frame = pl.DataFrame({"name": pl.Series(NAMES, dtype=dtype), "x": np.arange(10) % 3})
    kinds = {"name": pg.Text(metric, exact=exact)}
    assert_close(frame.gower.matrix(kinds=kinds, **lookups), naive.matrix(frame, kinds=kinds))
    spec = frame.gower.fit(kinds=kinds)
    assert_same(
        frame.gower.distance(frame[:4], spec=spec), frame.gower.distance(frame[:4], kinds=kinds)
    )


def test_the_order_of_words_and_their_case_need_not_matter():
    kinds = {"name": pg.Text("token_sort", exact=False)}
    assert pl.DataFrame({"name": NAMES[:3]}).gower.matrix(kinds=kinds).max() == 0
