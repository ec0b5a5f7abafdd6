"""Every dtype, with nulls, chunks, slices and extreme values: the naive answer or a GowerError."""

from decimal import Decimal

import naive
import numpy as np
import polars as pl
import pytest
from samples import VERBS, assert_close, assert_same, collected, labelled

import polars_gower as pg


def integers(dtype, bits, is_signed):
    low = -(1 << bits - 1) * is_signed
    return pl.Series([low, low + 1, 0, 1, low + (1 << bits) - 1], dtype=dtype)


def floats(dtype, numpy_type):
    limits = np.finfo(numpy_type)
    values = [limits.min, -0.0, 0.0, limits.smallest_subnormal, 1, np.nan, limits.max]
    return pl.Series(list(map(float, values))).cast(dtype)


def ticks(dtype, most):
    return pl.Series([-most, 0, 1, 1000, most]).cast(dtype)


WORDS = pl.Series(["b", "", "한글", "a\0b", "nul"])
QUANTITIES = {
    **{
        f"{name}{bits}": integers(getattr(pl, f"{name}{bits}"), bits, name == "Int")
        for name in ("Int", "UInt")
        for bits in (8, 16, 32, 64, 128)
    },
    "Float16": floats(pl.Float16, np.float16),
    "Float32": floats(pl.Float32, np.float32),
    "Float64": floats(pl.Float64, np.float64),
    "subnormal": pl.Series([0, 5e-324, 1.5e-323], dtype=pl.Float64),
    "only NaN": pl.Series([np.nan]),
    "close Int128": pl.Series([2**126 + step for step in (0, 1, 5)], dtype=pl.Int128),
    "Decimal": pl.Series(list(map(Decimal, ["-1.25", "0", "0.01", "1"])), dtype=pl.Decimal(5, 2)),
    "wide Decimal": pl.Series(["-" + "9" * 28, "0.0000000001", "9" * 28]).cast(pl.Decimal(38, 10)),
    "Date": ticks(pl.Date, 700_000),
    "far Date": ticks(pl.Date, 90_000_000),
    "Datetime": ticks(pl.Datetime("ns"), 2**63 - 1),
    "far Datetime": ticks(pl.Datetime("ms"), 2**52),
    "zoned": ticks(pl.Datetime("us", "Asia/Seoul"), 10**15),
    "Duration": ticks(pl.Duration("us"), 2**63 - 1),
    "far Duration": ticks(pl.Duration("ms"), 2**62),
    "Time": pl.Series([0, 1000, 10**9, 86_400 * 10**9 - 1]).cast(pl.Time),
}
LABELS = {
    "Boolean": pl.Series([True, False]),
    "String": WORDS,
    "Categorical": WORDS.cast(pl.Categorical),
    "Enum": WORDS.cast(pl.Enum(["unused", *WORDS])),
    "empty Enum": pl.Series([None], dtype=pl.Enum([])),
    "Binary": pl.Series([b"", b"\xff\x00", b"a"]),
    "Null": pl.Series([None]),
}
LISTS = {
    "List": pl.Series([[], [1], [2, 1], [1, 2], [1, None], [None]]),
    "List of Categorical": pl.Series([["b"], ["a", "b"], []], dtype=pl.List(pl.Categorical)),
    "List of Null": pl.Series([[], [None]]),
    "List of Boolean": pl.Series([[], [True], [False, True]]),
    "List of Int128": pl.Series([[2**100], [2**100, 1]], dtype=pl.List(pl.Int128)),
    "Array": pl.Series([[1.0, 2.0], [2.0, 1.0], [3.0, None]], dtype=pl.Array(pl.Float32, 2)),
    "empty Array": pl.Series([[]], dtype=pl.Array(pl.Int8, 0)),
}
RECORDS = {
    "Struct": pl.Series([{"a": 1, "b": "x"}, {"a": 1, "b": None}, {"a": None, "b": None}]),
    "Object": pl.Series([(1, 2), "a", 3.5], dtype=pl.Object),
}
EXOTIC = {
    "unhashable": pl.Series([{1}, {2}], dtype=pl.Object),
    "nested List": pl.Series([[[1], []], [[1, 2]], []]),
    "List of Struct": pl.Series([[{"a": 1}], [{"a": 2}, {"a": 1}]]),
    "empty Struct": pl.Series([{}, {}], dtype=pl.Struct([])),
    "Extension": pl.Series([1, 2, 3]).ext.to(pl.Extension("example.unit", pl.Int64)),
}
if hasattr(pl, "Map"):
    EXOTIC["Map"] = pl.Series([{"a": 1}, {"b": 2}], dtype=pl.Map(pl.String, pl.Int64))
VALUES = QUANTITIES | LABELS | LISTS | RECORDS | EXOTIC
KINDS = {
    "inferred": None,
    "Numeric": pg.Numeric(),
    "quantiles": pg.Numeric(quantiles=(0.25, 0.75)),
    "Categorical": pg.Categorical(),
    "Ordinal": pg.Ordinal(),
    "Asymmetric": pg.Asymmetric(),
    "Circular": pg.Circular(7),
    "Text": pg.Text(),
    "Set": pg.Set(),
    "Custom": pg.Custom(
        lambda a, b: np.array([not np.all(x == y) for x, y in zip(a, b, strict=True)])
    ),
}
# These must be answered. Any other pairing may be refused.
SUPPORTED = {
    "inferred": QUANTITIES | LABELS,
    **dict.fromkeys(["Numeric", "quantiles", "Circular"], QUANTITIES),
    "Categorical": QUANTITIES | LABELS | LISTS | RECORDS,
    "Ordinal": [*QUANTITIES, "Enum", "Boolean", "Null"],
    "Asymmetric": ["Boolean", "Null"],
    "Text": ["String", "Categorical", "Enum", "Null"],
    "Set": [*LISTS, "Null"],
}
each_dtype = pytest.mark.parametrize("dtype", VALUES)


def table_of(dtype, rows=9, seed=0):
    """The column `v` is a slice of two chunks, with nulls."""
    values, rng = VALUES[dtype].alias("v"), np.random.default_rng(seed)
    picks = rng.permutation([*np.arange(rows - 2) % len(values), None, None]).tolist()
    first, second = (
        values.gather(pl.Series(p, dtype=pl.UInt32)) for p in ([0, *picks[:4]], picks[4:])
    )
    return labelled(pl.DataFrame({"v": first.append(second)[1:], "x": rng.random(rows)}), "label")


def outcome(verb, *tables, **options):
    try:
        return collected(verb(*tables, **options))
    except pg.GowerError as error:
        return error


def assert_same_outcome(found, expected):
    assert type(found) is type(expected), (found, expected)
    if isinstance(expected, pl.DataFrame):
        assert found.schema == expected.schema
        assert_same(found.drop(pl.selectors.object()), expected.drop(pl.selectors.object()))


@each_dtype
def test_each_kind_gives_the_naive_distance_or_an_error(dtype):
    left, right = table_of(dtype), table_of(dtype, rows=6, seed=1)
    for name, kind in KINDS.items():
        options = {"on": ["v"], "kinds": {"v": kind} if kind else None}
        found = outcome(left.gower.matrix, right, **options)
        spec = outcome(left.lazy().gower.fit, **options)
        if isinstance(found, pg.GowerError):
            assert dtype not in SUPPORTED.get(name, ()), (name, found)
            assert "'v'" in str(found)
            continue
        assert_same(spec, left.gower.fit(**options))
        streamed = left.lazy().gower.distance(
            right, spec=spec, kinds=options["kinds"] if name == "Custom" else None
        )
        if dtype in EXOTIC or name == "Custom":
            options["kinds"] = {"v": pg.Categorical(exact=True)}
        if name != "Set" or dtype not in EXOTIC:
            assert_close(found, naive.matrix(left, right, **options))
            expected = naive.matrix(left, right, fitted_on=[left], **options)
            assert_close(streamed.collect()["distance"], expected.ravel())


@pytest.mark.parametrize("dtype", QUANTITIES)
@pytest.mark.parametrize("kind", [pg.Numeric(range=3), pg.Numeric(scaled=False)], ids=repr)
def test_a_gap_in_given_units_is_as_exact_as_floats_over_the_columns_span(dtype, kind):
    table, options = table_of(dtype), {"on": ["v"], "kinds": {"v": kind}}
    found = outcome(table.gower.matrix, **options)
    if isinstance(found, pg.GowerError):
        assert (dtype, kind.scaled) == ("Float64", False)
        return
    span = naive.spread([value for value in naive.values_of(table["v"]) if value is not None])
    rounding = 0 if table["v"].dtype.is_float() else float(span / 2**52)
    np.testing.assert_allclose(found, naive.matrix(table, **options), 1e-12, 1e-12 + rounding)


@pytest.mark.parametrize("kind", [pg.Numeric(range=10), pg.Numeric(quantiles=(0.2, 0.8))], ids=repr)
@pytest.mark.parametrize("sentinel", [-(2**63), 2**63 - 1])
def test_a_sentinel_does_not_round_the_other_values_together(kind, sentinel):
    table = pl.DataFrame({"v": [sentinel, *range(10)]})
    assert_close(table.gower.matrix(kinds={"v": kind}), naive.matrix(table, kinds={"v": kind}))


@each_dtype
def test_every_verb_compares_it(dtype):
    left, right = table_of(dtype), table_of(dtype, rows=6, seed=1)
    kind = pg.Numeric if dtype in QUANTITIES else pg.Set if "List" in dtype else pg.Categorical
    options = {"on": ["v", "x"], "kinds": {"v": kind}}
    for name, verb in VERBS.items():
        eager = outcome(verb, left, right, **options)
        assert dtype in EXOTIC or isinstance(eager, pl.DataFrame), (name, eager)
        assert_same_outcome(outcome(verb, left.lazy(), right.lazy(), **options), eager)
    balanced = outcome(left.gower.matrix, right, weights="balanced", **options)
    assert dtype in EXOTIC or np.isfinite(balanced).all()


@each_dtype
def test_it_is_carried_unchanged(dtype, given):
    left = table_of(dtype)
    for result in (
        given(left).gower.with_clusters(k=2, on="x"),
        given(left).gower.assign(left, on="x", cluster="label", prefix="new_"),
        given(left[["x"]]).gower.join_nearest(given(left)),
    ):
        assert_same_outcome(collected(result)[["v"]], left[["v"]])


@each_dtype
def test_it_groups_rows(dtype, given):
    left = table_of(dtype)
    values, options = naive.values_of(left["v"]), {"on": "x", "by": "v"}
    found = outcome(given(left).gower.distance, given(left), spec=left.gower.fit(on="x"), by="v")
    if isinstance(found, pg.GowerError):
        assert dtype in EXOTIC
        return
    expected = [(i, j) for i, a in enumerate(values) for j, b in enumerate(values) if a == b]
    assert found.select("index", "index_right").rows() == expected
    labels = collected(given(left).gower.with_clusters(k=1, **options))["cluster"]
    assert [(i, j) for i, j in np.ndindex(9, 9) if labels[i] == labels[j]] == expected
    recut = left.gower.with_clusters(k=1, history=given(left).gower.cluster(**options), by="v")
    assert recut["cluster"].equals(labels)


@each_dtype
def test_it_names_rows(dtype, given):
    ids = VALUES[dtype].alias("v")
    values = naive.values_of(ids)
    ids = ids.filter([v is not None and v not in values[:at] for at, v in enumerate(values)])
    frame, options = pl.DataFrame({"v": ids, "x": np.arange(len(ids)) ** 2}), {"id": "v"}
    found = outcome(given(frame).gower.distance, **options)
    if isinstance(found, pg.GowerError):
        assert dtype in EXOTIC
        return
    assert_same_outcome(found[["v"]], frame[frame.gower.distance(on="x")["index"]][["v"]])
    assert_same_outcome(collected(given(frame).gower.distance(pairs=found, **options)), found)
    streamed = given(frame).gower.nearest(frame, spec=frame.gower.fit(on="x"), **options)
    assert collected(streamed)["distance"].to_list() == [0] * len(ids)
    history = given(frame).gower.cluster(**options)
    assert_same_outcome(
        collected(given(frame).gower.with_clusters(height=0.5, history=history, **options)),
        frame.gower.with_clusters(height=0.5, **options),
    )
    with pytest.raises(pg.GowerValueError, match="repeats" if len(ids) else "null"):
        collected(
            given(frame.vstack(frame) if len(ids) else table_of(dtype)).gower.cluster(**options)
        )


MIXED = [
    *("Int8", "UInt64", "Int128", "UInt128", "Float16", "Float64", "Decimal", "wide Decimal"),
    *("Datetime", "far Datetime", "zoned", "Duration", "far Duration", "Boolean", "String"),
    *("Categorical", "Enum", "Binary", "Null", "List", "List of Null", "Array", "Struct", "Object"),
]


# The dtypes in each of these lists hold each other's values, and so must be compared.
COMPATIBLE = [
    ["Int8", "UInt64", "Int128", "Float16", "Float64"],
    ["Int8", "Decimal"],
    ["UInt64", "UInt128"],
    ["String", "Categorical", "Enum"],
    ["List", "List of Null", "Array"],
]


def must_meet(dtype, other, kind):
    if kind == "Ordinal" and "Enum" in (dtype, other):  # Its levels need not hold the other's.
        return dtype == other
    if dtype not in SUPPORTED[kind] or other not in SUPPORTED[kind]:
        return False
    if "Object" in (dtype, other):
        return dtype == other
    is_compatible = any(dtype in dtypes and other in dtypes for dtypes in COMPATIBLE)
    return dtype == other or "Null" in (dtype, other) or is_compatible


@pytest.mark.parametrize("dtype", MIXED)
@pytest.mark.parametrize("kind", ["inferred", "Categorical", "Ordinal", "Set"])
def test_two_tables_of_different_dtypes(dtype, kind):
    left = table_of(dtype)
    for other in MIXED:
        right = table_of(other, seed=1)
        options = {"on": ["v"], "kinds": {"v": KINDS[kind]} if KINDS[kind] else None}
        found = outcome(left.gower.matrix, right, **options)
        if isinstance(found, pg.GowerError):
            assert "'v'" in str(found)
            assert not must_meet(dtype, other, kind), (other, found)
        elif "Enum" not in (dtype, other) or kind != "Ordinal":
            assert_close(found, naive.matrix(left, right, **options))
