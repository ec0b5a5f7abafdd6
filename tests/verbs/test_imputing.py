"""`impute` against its definition, and what it promises of rows, dtypes and given values."""

from datetime import date
from decimal import Decimal

import generators
import naive
import naive_neighbours
import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import COMPARED, FUNCTIONS, KINDS, assert_same, collected, customers, every_kind
from searches import PATHS

import polars_gower as pg
from polars_gower.runtime.tuning import Tuning


def values(series, kind):
    found = naive.values_of(series, kind)
    is_set = isinstance(kind, pg.Set)
    return [sorted(set(v) - {None}) if is_set and v is not None else v for v in found]


@pytest.mark.parametrize("on", [None, ["colour", "flag", "grade"]], ids=["all", "many ties"])
@pytest.mark.parametrize("has_donors", [False, True])
@pytest.mark.parametrize(
    ("k", "ties", "by"), [(5, "all", None), (4, "first", "g"), (1, "all", "g")]
)
@pytest.mark.parametrize("path", ["tree", "screen", "brute force"])
def test_it_equals_the_definition(on, has_donors, k, ties, by, path, prefer_complete):
    left, right = (
        every_kind(rows, seed, 0.3).with_columns(g=pl.int_range(rows) % groups)
        for rows, seed, groups in ((70, 0, 3), (110, 1, 2))
    )
    donors, right = (right, right) if has_donors else (None, left)
    options = {"on": on or left.columns[:-1], "kinds": KINDS}
    found = left.gower.impute(
        donors,
        k=k,
        ties=ties,
        by=by,
        prefer_complete=prefer_complete,
        _tuning=PATHS[path],
        **options,
    )
    assert found.schema == left.schema
    distances, meets = left.gower.matrix(donors, **options), naive.meetings(left, donors, by)
    fills = [naive.filled(side, **options) for side in (left, right)] * prefer_complete
    for name in left.columns:
        kind = naive.kind_of(left[name], KINDS.get(name))
        ours, theirs = values(left[name], kind), values(right[name], kind)
        assert values(found[name], kind) == naive_neighbours.imputed(
            ours, theirs, kind, distances, k, meets, fills, ties == "all"
        )
        is_given = pl.Series([value is not None for value in ours])
        assert found[name].filter(is_given).equals(left[name].filter(is_given))


@pytest.mark.parametrize(
    "options", [{}, {"ties": "first", "id": "id"}, {"ties": "random", "id": "id"}]
)
def test_row_order_and_batches_do_not_matter(options):
    left, right = (
        every_kind(90, seed, 0.3).with_columns(id=pl.int_range(90) * 7 % 90) for seed in (0, 1)
    )
    on = ["colour", "flag", "count", "dose"]
    expected = left.gower.impute(on=on, kinds=KINDS, **options)
    assert_same(left.reverse().gower.impute(on=on, kinds=KINDS, **options).reverse(), expected)
    options = options | {"spec": right.gower.fit(on=on, kinds=KINDS), "kinds": FUNCTIONS}
    small = Tuning(rows_per_batch=8, neighbours_per_batch=12, most_hits_per_task=1)
    streamed = left.lazy().gower.impute(right.reverse(), _tuning=small, **options)
    assert_same(streamed, left.gower.impute(right, **options))


def test_tied_donors_all_count_or_take_turns():
    """As on the Titanic: a few classes, each with many donors, of whom the first is old."""
    rng = np.random.default_rng(0)
    ages = np.concatenate([[70] * 3, rng.integers(10, 45, 297), [np.nan] * 600])
    frame = pl.DataFrame({"class": list("abc") * 300, "age": ages})
    known = frame.drop_nans().group_by("class", maintain_order=True)

    def filled(**options):
        return frame.gower.impute(k=1, **options)["age"][300:]

    assert set(filled(ties="first")) == {70}
    assert filled()[:3].equals(known.agg(pl.col("age").quantile(0.5, "lower"))["age"])
    drawn = filled(ties="random")
    assert abs(drawn.mean() - np.nanmean(ages)) < 2
    assert abs(drawn.std() - np.nanstd(ages)) < 2


def test_a_table_full_of_copies_is_not_searched_copy_by_copy():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"c": rng.choice(["a", "b"], 200_000), "x": rng.random(200_000)})
    frame = frame.with_columns(y=pl.when(pl.col("x") > 0.5).then(pl.col("c") == "a"))
    for ties in ("all", "random"):
        found = frame.gower.impute(on="c", ties=ties, memory_limit=200e6)
        assert found["y"].equals(frame["c"] == "a")


DTYPES = [pl.Int8, pl.UInt64, pl.Int128, pl.Float32, pl.Decimal(9, 2), pl.Date, pl.Time]
DTYPES += [pl.Datetime("ns", "Asia/Seoul"), pl.Duration("ms"), pl.Boolean]
SERIES = [pl.Series([1, 1, 0]).cast(dtype) for dtype in DTYPES]
SERIES += [pl.Series(list("aab"), dtype=dtype) for dtype in (pl.Categorical, pl.Enum(["b", "a"]))]
SERIES += [pl.Series([[1], [1], [2]]), pl.Series([[1], [1], [2]], dtype=pl.Array(pl.Int64, 1))]
SERIES += [pl.Series([{"a": 1}, {"a": 1}, {"a": 2}]), pl.Series([b"a", b"a", b"b"])]


@pytest.mark.parametrize("series", SERIES, ids=lambda series: str(series.dtype))
def test_every_dtype_is_filled_and_kept(given, series):
    frame = pl.DataFrame({"x": [0, 1, 9], "^v.*$": series})
    holed = pl.DataFrame({"x": [0, 1, 9], "^v.*$": series[pl.Series([0, None, 2])]})
    found = collected(given(holed).gower.impute(k=1, on="x"))
    assert (found.schema, found.rows()) == (frame.schema, frame.rows())


def test_blank_text_is_filled_in_the_commonest_spelling():
    frame = pl.DataFrame(
        {"x": [1, 1, 1, 1, 1, 1], "c": ["rent", "rent", "Own", "own ", "Own", " "]}
    )
    with pytest.warns(pg.GowerWarning, match="spell"):
        assert frame.gower.impute()["c"].to_list() == [*frame["c"][:5], "Own"]


def test_hours_are_filled_round_midnight():
    frame = pl.DataFrame({"c": ["a"] * 4, "hour": [23, 0, 1, None]})
    assert frame.gower.impute(kinds={"hour": pg.Circular(24)})["hour"][3] == 0


def test_only_the_chosen_columns_are_filled_and_never_keys_or_labels(given):
    frame = customers(60).with_columns(
        cluster=pl.when(pl.col("age") > 21).then(0), extra=pl.col("spend")
    )
    nulls = frame.null_count()
    found = collected(given(frame).gower.impute(id="id", by="shop", on=COMPARED))
    assert_same(found.null_count(), nulls.with_columns(pl.col("spend", "extra") * 0))
    found = collected(given(frame).gower.impute(on=COMPARED, columns="extra"))
    assert_same(found.null_count(), nulls.with_columns(pl.col("extra") * 0))
    with pytest.raises(
        pg.GowerValueError, match=r"columns names column 'extra'.*other table lacks"
    ):
        given(frame).gower.impute(customers(9), on=COMPARED, columns="extra")


def test_nulls_without_a_donor_stay_with_a_warning(given):
    frame = pl.DataFrame({"g": list("aab"), "x": [1, 2, 3], "y": [5, None, None]})
    frame = frame.with_columns(z=pl.lit(None, pl.Date))
    with pytest.warns(pg.GowerWarning, match=r"1 in 'y', 3 in 'z'\.") as caught:
        found = collected(given(frame).gower.impute(by="g"))
    assert [warning.filename for warning in caught] == [__file__]
    assert_same(found, frame.with_columns(y=pl.Series([5, 5, None])))


@pytest.mark.parametrize("blank", [pl.Series([None]), pl.Series([" "]), pl.Series([np.nan])])
def test_a_column_without_values_takes_the_dtype_of_the_donors(given, blank):
    donors = pl.DataFrame({"x": [1, 9], "day": [date(2020, 1, 1), date(2021, 1, 1)]})
    found = given({"x": [8], "day": blank}).gower.impute(donors, k=1, spec=donors.gower.fit())
    assert_same(found, pl.DataFrame({"x": [8], "day": [date(2021, 1, 1)]}))


@pytest.mark.parametrize(
    ("ours", "fitting", "too_fine"),
    [
        (pl.Series([1, None]), [2.0], [2.5]),
        (pl.Series([1, None], dtype=pl.Int8), [100], [300]),
        (pl.Series(["a", None], dtype=pl.Enum(["a", "b"])), ["b"], ["c"]),
        (pl.Series([Decimal("0.1"), None]), [Decimal("0.50")], [Decimal("0.55")]),
    ],
)
def test_a_value_is_never_changed_to_fit_the_dtype(given, ours, fitting, too_fine):
    frame = given({"x": [0, 1], "v": ours})
    found = collected(frame.gower.impute(pl.DataFrame({"x": [0], "v": fitting}), on="x"))
    assert (found["v"].dtype, found["v"][1]) == (ours.dtype, fitting[0])
    with pytest.raises(pg.GowerTypeError, match=r"'v'.*cannot hold.*cast it"):
        collected(frame.gower.impute(pl.DataFrame({"x": [0], "v": too_fine}), on="x"))


def test_codes_of_a_pandas_categorical_get_their_mode():
    frame = pd.DataFrame({"x": [0] * 6, "zip": pd.Categorical([1, 2, 3, 9, 9, None])})
    for on in (None, "x"):
        assert pg.impute(frame, on=on)["zip"][5] == 9


def test_a_column_that_is_nearly_all_null_is_filled_silently_only_by_name():
    frame = pl.DataFrame({"x": np.arange(200) % 9, "pool": ["grand"] * 3 + [None] * 197})
    with pytest.warns(pg.GowerWarning, match=r"'pool' from under 10%.*columns="):
        found = frame.gower.impute()
    assert_same(frame.gower.impute(columns="pool"), found)


def houses(rows):
    rng = np.random.default_rng(0)
    has_garage = np.arange(rows) % 3 > 0
    garage = pl.Series(rng.choice(["attached", "detached"], rows))
    return pl.DataFrame(
        {"rooms": rng.integers(2, 6, rows), "garage_area": has_garage * rng.integers(9, 40, rows)}
    ).with_columns(garage=pl.when(pl.Series(has_garage)).then(garage))


@pytest.mark.parametrize("rows", [12, 300])
@pytest.mark.parametrize("options", [{}, {"on": "rooms"}, {"columns": pl.String}], ids=str)
def test_a_null_that_means_none_stays_unless_its_column_is_named(given, rows, options):
    frame = houses(rows)
    with pytest.warns(pg.GowerWarning, match="in 'garage' where 'garage_area' is 0") as caught:
        assert_same(given(frame).gower.impute(**options), frame)
    assert len(caught) == 1
    filled = collected(given(frame).gower.impute(**options | {"columns": "garage"}))
    assert not filled["garage"].has_nulls()


def test_the_donors_show_what_a_null_means_and_other_nulls_are_filled(given):
    frame = houses(300).with_columns(
        garage=pl.when(pl.int_range(300) > 2).then("garage"),
        garage_area=pl.when(garage_area=0).then(pl.lit("None")).otherwise(pl.lit("some")),
    )
    new = given({"rooms": [3, 3], "garage_area": ["none ", "some"], "garage": [None, None]})
    with pytest.warns(pg.GowerWarning, match="'garage_area' is 'None'"):
        found = collected(new.gower.impute(frame, spec=frame.gower.fit()))
    assert found["garage"].is_null().to_list() == [True, False]


def test_one_value_in_such_a_row_shows_that_null_is_a_gap():
    frame = houses(300)
    frame[0, "garage"] = "attached"
    assert not frame.gower.impute()["garage"].has_nulls()


@pytest.mark.parametrize("ties", ["all", "first", "random"])
def test_unique_names_and_rows_with_many_nulls_equal_the_definition(ties):
    rng = np.random.default_rng(0)
    frame = generators.with_nulls(generators.numbers(rng.normal(size=(150, 12))), 0.3, rng)
    frame = frame.with_columns(
        name=rng.integers(0, 400, 150), c=pl.Series(rng.choice([0, 1, np.nan], 150))
    )
    for on in [frame.columns] + [["name", "c"]] * (ties != "random"):
        options = {"on": on, "kinds": {"name": pg.Categorical}}
        found, distances = frame.gower.impute(ties=ties, **options), frame.gower.matrix(**options)
        meets, fills = naive.meetings(frame), [naive.filled(frame, **options)] * 2
        for name in ("x1", "x7", "c"):
            given = naive.values_of(frame[name])
            assert naive.values_of(found[name]) == naive_neighbours.imputed(
                given, given, pg.Numeric(), distances, 5, meets, fills, ties == "all"
            )
