"""The ways in: Arrow streams from other libraries, and the namespace."""

import inspect

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from samples import COMPARED, VERBS, assert_close, assert_same, customers, labelled

import polars_gower as pg

LEFT, RIGHT = labelled(customers(20), "label"), labelled(customers(9, seed=1), "segment")
CONVERSIONS = {
    "pyarrow": lambda frame: pa.concat_tables([frame[:3].to_arrow(), frame[3:].to_arrow()]),
    "reader": lambda frame: frame.to_arrow().to_reader(max_chunksize=4),
    "pandas": lambda frame: frame.to_pandas(),
    "duckdb": lambda frame: duckdb.connect().from_arrow(frame.to_arrow()),
}


@pytest.mark.parametrize("convert", CONVERSIONS.values(), ids=CONVERSIONS)
def test_every_verb_takes_an_arrow_stream(convert):
    spec, right = LEFT.gower.fit(on=COMPARED), RIGHT.rename({"segment": "label"})
    for name, verb in VERBS.items():
        other = right if name == "assign" else convert(right)
        assert_same(verb(convert(LEFT), other, on=COMPARED), verb(LEFT, right, on=COMPARED))
    found = pg.assign(LEFT, convert(RIGHT), cluster="segment", spec=convert(spec))
    assert_same(found, pg.assign(LEFT, RIGHT, cluster="segment", spec=spec))
    found = pg.with_clusters(LEFT, k=3, history=convert(pg.cluster(LEFT, id="id")), id="id")
    assert_same(found, pg.with_clusters(LEFT, k=3, id="id"))
    np.testing.assert_array_equal(pg.matrix(convert(LEFT)), pg.matrix(LEFT))


@pytest.mark.parametrize("convert", CONVERSIONS.values(), ids=CONVERSIONS)
def test_a_stream_on_both_sides_is_read_once(convert):
    table = convert(LEFT)
    assert_same(pg.distance(table, table), pg.distance(LEFT, LEFT))


def test_the_index_of_a_filtered_pandas_frame_is_not_a_column():
    table = LEFT.to_pandas().iloc[[7, 2, 3, 11]]
    assert_same(pg.with_clusters(table, k=2), LEFT[[7, 2, 3, 11]].gower.with_clusters(k=2))


def test_a_pandas_index_names_rows_once_it_is_reset():
    table = LEFT.to_pandas().set_index("id")
    assert_same(pg.nearest(table), LEFT.drop("id").gower.nearest())
    assert_same(pg.nearest(table.reset_index(), id="id"), LEFT.gower.nearest(id="id"))


def test_the_dtypes_of_pandas():
    table = pd.DataFrame(
        {
            "count": pd.array([1, None, 5], "Int64"),
            "colour": pd.Categorical(["a", "b", None]),
            "when": pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-05"], utc=True),
        }
    )
    assert pg.matrix(table, condensed=True).tolist() == [0.625, 1, 0.75]


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"x": [1, "a"]}),
        pd.DataFrame({"x": [1j, 2j]}),
        pd.DataFrame([[1, 2]], columns=["x", "x"]),
        pa.table([[1], [2]], names=["x", "x"]),
        pa.chunked_array([[1, 2]]),
        pl.Series([1, 2]),
        np.zeros((2, 2)),
        {"x": [1, 2]},
    ],
    ids=lambda table: type(table).__name__,
)
def test_what_is_not_a_table_is_refused(table):
    with pytest.raises(pg.GowerTypeError, match="Arrow"):
        pg.distance(table)


def test_the_namespace_binds_the_functions(given):
    namespace = given(LEFT).gower
    for name in set(dir(namespace)) - {"plot"}:
        bound, function = getattr(namespace, name), getattr(pg, name)
        assert bound.__doc__ == function.__doc__
        assert "memory_limit\n" in bound.__doc__
        assert ["frame", *inspect.signature(bound).parameters] == list(
            inspect.signature(function).parameters
        )
    with pytest.raises(AttributeError, match=r"no verb 'clusters'.*with_clusters"):
        namespace.clusters  # noqa: B018


ZIP_CODES = pd.DataFrame({"x": pd.Categorical([10001, 10002, 94110])})
DAYS = "select interval (i * i) day + interval (i // 2) month x from range(3) t(i)"
RISING = [1 / 3, 1, 2 / 3]
ARROW_TYPES = {
    "category of numbers": (ZIP_CODES, [1, 1, 1]),
    "dictionary of numbers": (pa.table(ZIP_CODES), [1, 1, 1]),
    "category of dates": (pd.Categorical(pd.date_range("2020", periods=3)), [1, 1, 1]),
    "category of decimals as text": (pd.Categorical(["1.5", "2.5", "9.5"]), [1, 1, 1]),
    "ordered": (pd.Categorical(list("sml"), list("smxl"), ordered=True), RISING),
    "ordered numbers": (pd.Categorical([9, 5, 1], [9, 5, 7, 1], ordered=True), RISING),
    "cut": (pd.cut([1, 12, 39], [0, 10, 20, 30, 40]), RISING),
    "cut with a null": (pd.cut([1, 99, 39], [0, 10, 40]), [np.nan, 1, np.nan]),
    "intervals": (pd.interval_range(0, 3), [1, 1, 1]),
    "periods": (pd.PeriodIndex(["2020-01-01", "2020-01-02", "2020-01-04"], freq="D"), RISING),
    "period with a null": (pd.PeriodIndex(["2020", None, "2021"], freq="Y"), [np.nan, 1, np.nan]),
    "SQL interval": (duckdb.sql(DAYS).to_arrow_table(), [1 / 34, 1, 33 / 34]),
    "offset": (pd.to_datetime([f"2020-01-01T0{hour}:00+05:30" for hour in (1, 2, 4)]), RISING),
    "decimal256": (pa.table({"x": pa.array([1, 2, 4], pa.decimal256(50, 2))}), RISING),
    "narrow decimal256": (pa.table({"x": pa.array([1, 2, 4], pa.decimal256(9, 2))}), RISING),
    "runs": (pa.table({"x": pc.run_end_encode(pa.array([1, 2, 4]))}), RISING),
}


@pytest.mark.parametrize(("table", "expected"), ARROW_TYPES.values(), ids=ARROW_TYPES)
def test_arrow_types(table, expected):
    table = table if isinstance(table, pa.Table | pd.DataFrame) else pd.DataFrame({"x": table})
    assert_close(pg.matrix(table, condensed=True), expected)
    assert_close(pg.matrix(table, condensed=True, spec=pg.fit(table)), expected)
    assert pg.distance(table[:0]).is_empty()


def test_a_dictionary_keeps_its_values_and_lends_its_kind_to_the_other_table():
    labelled = pg.with_clusters(ZIP_CODES, k=3)
    assert labelled["x"].to_list() == [10001, 10002, 94110]
    assert_close(pg.matrix(labelled, ZIP_CODES), 1 - np.eye(3))
    assert pg.fit(ZIP_CODES, kinds={"x": pg.Numeric})["kind"].to_list() == ["Numeric"]


def test_dictionaries_that_differ_between_chunks():
    chunks = [pa.array(values).dictionary_encode() for values in ([7, 8], [8, 100])]
    found = pg.matrix(pa.table({"x": pa.chunked_array(chunks)}), condensed=True)
    assert found.tolist() == [1, 1, 1, 0, 1, 1]


@pytest.mark.parametrize(
    "values",
    [
        pa.UnionArray.from_sparse(
            pa.array([0, 1], pa.int8()), [pa.array([1, 2]), pa.array(["a", "b"])]
        ),
        pa.array([[1], [2]], pa.list_view(pa.int64())),
    ],
    ids=lambda values: type(values).__name__,
)
def test_a_type_that_polars_lacks_is_named_with_a_cure(values):
    table = pa.table({"x": [0, 1], "odd": values})
    with pytest.raises(pg.GowerTypeError, match=r"column 'odd'.*drop_columns\('odd'\)"):
        pg.matrix(table)
    assert pg.matrix(pa.table(table).drop_columns("odd"), condensed=True).tolist() == [1]
