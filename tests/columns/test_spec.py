"""The spec as a frame to read and edit."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import naive
import polars as pl
import pytest
from samples import KINDS, assert_close, assert_same, every_kind, through_parquet

import polars_gower as pg

TABLE = pl.DataFrame({"x": [0, 5, 20], "c": ["a", "b", "a"], "grade": ["lo", "hi", "lo"]})
SPEC = TABLE.gower.fit(kinds={"grade": pg.Ordinal(["lo", "hi"])})


def edited(name, spec=SPEC, **changes):
    rows = [row | changes if row["column"] == name else row for row in spec.to_dicts()]
    return pl.DataFrame(rows, spec.schema)


def test_the_schema_is_the_same_for_every_table():
    assert SPEC.columns[:6] == ["column", "dtype", "kind", "weight", "low", "high"]
    assert every_kind(5).gower.fit(kinds=KINDS).schema == SPEC.schema
    assert SPEC.row(0)[:6] == ("x", "Int64", "Numeric", 1, 0, 20)


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        (edited("x", weight=3), {"weights": {"x": 3}}),
        (edited("x", high=10), {"kinds": {"x": pg.Numeric(range=10)}}),
        (edited("x", low=0.1, high=7.6), {"kinds": {"x": pg.Numeric(range=7.5)}}),
        (edited("x", range=8, power=2), {"kinds": {"x": pg.Numeric(range=8, power=2)}}),
        (edited("x", kind="Categorical"), {"kinds": {"x": pg.Categorical}}),
        (edited("x", kind="Circular", period=12), {"kinds": {"x": pg.Circular(12)}}),
        (edited("c", kind="Text"), {"kinds": {"c": pg.Text}}),
        (SPEC.filter(pl.col("column") != "c").reverse(), {"on": ["x", "grade"]}),
        (SPEC.with_columns(combine=pl.lit("sum"), note=1), {"combine": "sum"}),
        (SPEC.with_columns(weight=pl.Series([2, 1, 0])), {"weights": {"x": 2, "grade": 0}}),
    ],
)
def test_an_edit_takes_effect(spec, options):
    assert_close(TABLE.gower.matrix(spec=spec), naive.matrix(TABLE, **options))


def test_an_edited_end_overrides_its_exact_form():
    table = pl.DataFrame({"x": [1, 2**62 + 1]})
    spec = edited("x", table.gower.fit(), high=11)
    assert pl.DataFrame({"x": [1, 6]}).gower.distance(spec=spec)["distance"][0] == 0.5


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (edited("x", weight=-1), "'x'.*at least 0"),
        (edited("x", weight=None), "'x'.*must be a number"),
        (edited("x", low=99), "'x'.*low must not exceed high"),
        (edited("x", high=None), "'x'.*null alone"),
        (edited("x", high=float("inf")), "'x'.*finite"),
        (edited("x", kind="Number"), "unknown kind 'Number'.*'Numeric'"),
        (edited("x", kind="Circular"), "'x'.*period"),
        (edited("x", kind="Ordinal"), "'x'.*needs levels or ranks"),
        (edited("x", kind="Ordinal", levels=["1", None]), "'x'.*unusable"),
        (edited("x", dtype=None), "'x'.*unusable"),
        (edited("x", column=None), "must be a column name"),
        (edited("x", combine="sum"), "same combine in every row"),
        (edited("c", kind="Numeric"), "'c'.*cannot be Numeric"),
        (SPEC.with_columns(weight=0), "all weights are 0"),
        (SPEC.with_columns(format_version=3), "version 3.*upgrade"),
        (SPEC.drop("exact"), "lacks the columns.*exact"),
        (SPEC.with_columns(levels=5), "unusable"),
        (SPEC.vstack(SPEC), "a column twice"),
        (SPEC.clear(), "at least one row"),
        (SPEC.drop("ranks"), r"lacks the columns \['ranks'\]"),
    ],
)
def test_a_bad_edit_is_refused(spec, message):
    with pytest.raises(pg.GowerError, match=message):
        TABLE.gower.distance(spec=spec)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([0.3, 0.1, 0.2], pl.Float32),
        ([Decimal("0.3"), Decimal("0.1"), Decimal("0.2")], pl.Decimal(4, 2)),
        ([date(2020, 1, day) for day in (9, 1, 2)], pl.Date),
        ([datetime(2020, 1, 1, 0, 0, 0, tick) for tick in (9, 1, 2)], pl.Datetime("ns")),
        ([2**62 + 9, 2**62 + 1, 2**62 + 2], pl.Int64),
        (["1/2", "3", "nan"], pl.Categorical),
    ],
)
def test_levels_of_any_dtype_survive(values, dtype, tmp_path):
    table = pl.DataFrame({"v": pl.Series(values, dtype=dtype)})
    spec = through_parquet(table.gower.fit(kinds={"v": pg.Ordinal(values)}), tmp_path)
    assert table.gower.matrix(spec=spec, condensed=True).tolist() == [0.5, 1, 0.5]


@pytest.mark.parametrize(
    ("dtype", "number"), [(pl.Date, 4), (pl.Datetime("ms"), 345_600), (pl.Datetime("ns"), 345_600)]
)
@pytest.mark.parametrize("later", [pl.Date, pl.Datetime("us")])
def test_a_temporal_range_is_in_days_or_seconds_whatever_dtype_comes_later(dtype, number, later):
    table = pl.DataFrame({"t": [date(2020, 1, 1), date(2020, 1, 2)]}).cast(dtype)
    spec = table.gower.fit(kinds={"t": pg.Numeric(range=timedelta(days=4))})
    assert_same(spec, table.gower.fit(kinds={"t": pg.Numeric(range=number)}))
    assert table.cast(later).gower.distance(spec=spec)["distance"][0] == 0.25


def test_a_null_column_fits_any_kind(given):
    table = every_kind(6)
    kinds = {name: kind for name, kind in KINDS.items() if name != "dose"}
    blank = table.select("x", **dict.fromkeys(table.columns[1:]))
    expected = table.gower.distance(table, on="x")
    assert_same(given(blank).gower.distance(table, spec=table.gower.fit(kinds=kinds)), expected)
    assert_same(given(blank).gower.distance(table, kinds=KINDS), expected)
    assert_same(given(table).gower.distance(blank, kinds=KINDS), expected)
