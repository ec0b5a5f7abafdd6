"""What an error tells the user to do works on the input that caused it.

The cures for text, empty rows and histories are run beside the tests of those.
"""

import re
from datetime import timedelta
from functools import partial

import generators
import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from cures import cures_in

import polars_gower as pg

TABLE = pl.DataFrame({"age": [20, 30, 45], "plan": ["a", "b", "a"]})
LABELLED, SPEC = TABLE.gower.with_clusters(k=2), TABLE.gower.fit()
LARGE = generators.tie_free(3_000, np.random.default_rng(0)).with_columns(
    g=pl.int_range(3_000) // 30
)
TIGHT = {"memory_limit": 5e6, "on": ["x0", "x1", "c0"]}
SAME = {"age": pg.Custom(np.not_equal)}
HUGE = {"z": [0.0, 1e200, 1]}
DISJOINT = TABLE.with_columns(x=pl.Series([1, None, 3]), y=pl.Series([None, 2, 4]))


def extended(**columns):
    return TABLE.hstack(pl.DataFrame(columns))


def case(advice, verb, table, options, *cures):
    """A cure is options to change, a function of the table, or a tuple with another verb too."""
    return pytest.param(advice, verb, table, options, cures, id=advice)


def changed(**columns):
    return lambda table: table.with_columns(**columns)


CASES = [
    case(
        "round or bin the values$",
        pg.nearest,
        pl.DataFrame({"age": range(2_000)}),
        {"kinds": SAME, "memory_limit": 20e6},
        changed(age=pl.col("age") // 10),
    ),
    case(
        "cut by k= or height=",
        pg.with_clusters,
        LARGE,
        {"max_radius": 0.2, "history": LARGE.gower.cluster(), "memory_limit": 1e6},
        {"max_radius": None, "k": 2},
        {"max_radius": None, "height": 0.2},
    ),
    case("did you mean 'age'", pg.distance, TABLE, {"on": "Age"}, {"on": "age"}),
    case("use a k from 1 to that", pg.with_clusters, TABLE, {"k": 4}, {"k": 3}),
    case(
        "rename or drop it, or pass a prefix=",
        pg.with_clusters,
        LABELLED,
        {"k": 2},
        {"prefix": "new_"},
        lambda table: table.drop("cluster"),
        lambda table: table.rename({"cluster": "old"}),
    ),
    case(
        "pass another suffix=",
        pg.join_nearest,
        TABLE,
        {"other": TABLE, "suffix": ""},
        {"suffix": "_2"},
    ),
    case(
        "leave it out for single",
        pg.cluster,
        TABLE,
        {"method": "single", "square": True},
        {"square": None},
    ),
    case(
        r"as in pg.Circular\(24\)",
        pg.fit,
        TABLE,
        {"kinds": {"age": pg.Circular}},
        {"kinds": {"age": pg.Circular(24)}},
    ),
    case(
        "cast it first, or give it another kind",
        pg.fit,
        TABLE,
        {"kinds": {"age": pg.Text}},
        changed(age=pl.col("age").cast(pl.String)),
        {"kinds": {"age": pg.Ordinal}},
    ),
    case(
        "list its levels",
        pg.fit,
        TABLE,
        {"kinds": {"plan": pg.Ordinal}},
        {"kinds": {"plan": pg.Ordinal(["a", "b"])}},
    ),
    case(
        "write the levels as the column holds them",
        pg.fit,
        TABLE,
        {"kinds": {"age": pg.Ordinal(["20", "30", "45"])}},
        {"kinds": {"age": pg.Ordinal([20, 30, 45])}},
    ),
    case(
        "add it to the levels, or replace it with null",
        pg.fit,
        TABLE,
        {"kinds": {"plan": pg.Ordinal(["a"])}},
        {"kinds": {"plan": pg.Ordinal(["a", "b"])}},
        changed(plan=pl.col("plan").replace("b", None)),
    ),
    case(
        "give a number, not a timedelta",
        pg.fit,
        TABLE,
        {"kinds": {"age": pg.Circular(timedelta(1))}},
        {"kinds": {"age": pg.Circular(1)}},
    ),
    case("name at least one with on=", pg.fit, TABLE, {"id": "age", "by": "plan"}, {"on": "age"}),
    case(
        "a positive weight",
        pg.fit,
        TABLE,
        {"weights": {cs.all(): 0}},
        {"weights": {cs.all(): 0, "age": 1}},
    ),
    case(
        "make the least of them 0",
        pg.fit,
        TABLE,
        {"weights": {"age": 1e-200}},
        {"weights": {"age": 0}},
    ),
    case(
        "divide them by a constant",
        pg.cluster,
        TABLE,
        {"weights": {cs.all(): 1e300}, "combine": "sum"},
        {"weights": {cs.all(): 1e30}},
    ),
    case(
        "cast one to match",
        pg.nearest,
        extended(z=[True, False, True]),
        {"other": extended(z=[1, 0, 1])},
        changed(z=pl.col("z").cast(pl.Int64)),
        {"other": extended(z=[True, False, True])},
    ),
    case(
        "pass spec=, or on=",
        pg.assign,
        TABLE,
        {"labelled": LABELLED},
        {"spec": SPEC},
        {"on": TABLE.columns},
    ),
    case("pass id= alone", pg.nearest, TABLE, {"id_right": "age"}, {"id_right": None, "id": "age"}),
    case(
        r"use distance\(by=...\), or filter",
        pg.matrix,
        TABLE,
        {"by": "plan"},
        (pg.distance, {}),
        (lambda table, by: pg.matrix(table.filter(plan="a")), {}),
    ),
    case(
        "leave condensed= out",
        pg.matrix,
        TABLE,
        {"other": TABLE, "condensed": True},
        {"condensed": None},
    ),
    case("such as np.float32", pg.matrix, TABLE, {"dtype": pl.Float32}, {"dtype": np.float32}),
    case(
        "give it to fit",
        pg.distance,
        TABLE,
        {"spec": SPEC, "on": "age"},
        {"on": None, "spec": TABLE.gower.fit(on="age")},
    ),
    case(
        "pass its function again",
        pg.distance,
        TABLE,
        {"spec": TABLE.gower.fit(kinds=SAME)},
        {"kinds": SAME},
    ),
    case("drop it from kinds", pg.distance, TABLE, {"spec": SPEC, "kinds": SAME}, {"kinds": None}),
    case(
        "drop or fill such rows, or give",
        pg.cluster,
        DISJOINT,
        {"on": ["x", "y"]},
        {"fill_distance": 1},
        lambda table: table[1:],
        lambda table: table.fill_null(0),
    ),
    case(
        "replace it with null or with a finite",
        pg.fit,
        extended(z=[0.0, np.inf, 1]),
        {},
        changed(z=pl.col("z").replace(np.inf, None)),
        changed(z=pl.col("z").clip(0, 9)),
    ),
    case(
        "compare it with 0 first",
        pg.fit,
        TABLE,
        {"kinds": {"age": pg.Asymmetric}},
        changed(age=pl.col("age") != 0),
    ),
    case(
        "divide it by a constant, or leave out scaled",
        pg.distance,
        extended(**HUGE),
        {"kinds": {"z": pg.Numeric(scaled=False)}},
        changed(z=pl.col("z") / 1e150),
        {"kinds": {"z": pg.Numeric}},
    ),
    case(
        "drop the repeats or leave id= out",
        pg.nearest,
        TABLE,
        {"id": "plan"},
        {"id": None},
        lambda table: table.unique("plan"),
    ),
    case(
        "give every row an id, or leave id= out",
        pg.nearest,
        DISJOINT,
        {"id": "x"},
        {"id": None},
        lambda table: table.fill_null(0),
    ),
    case(
        "round or bin the values, or use another kind",
        pg.nearest,
        pl.DataFrame({"age": range(5_001)}),
        {"kinds": SAME},
        changed(age=pl.col("age") // 100),
        {"kinds": {"age": pg.Categorical}},
    ),
    case(
        "filter the pairs to rows that exist",
        pg.distance,
        TABLE,
        {"pairs": pl.DataFrame({"index": [0, 0], "index_right": [1, 9]})},
        {"pairs": pl.DataFrame({"index": [0], "index_right": [1]})},
    ),
    case(
        "pass id=, or collect the frame first",
        pg.distance,
        TABLE.lazy(),
        {"pairs": TABLE.gower.distance()},
        pl.LazyFrame.collect,
        {"id": "age", "pairs": TABLE.gower.distance(id="age")},
    ),
    case(
        "collect the frame first, or make the history again",
        pg.with_clusters,
        TABLE.lazy(),
        {"k": 2, "history": TABLE.gower.cluster()},
        pl.LazyFrame.collect,
        {"id": "age", "history": TABLE.gower.cluster(id="age")},
    ),
    case(
        "pass the same id= here",
        pg.with_clusters,
        TABLE,
        {"k": 2, "history": TABLE.gower.cluster(id="age")},
        {"id": "age"},
    ),
    case(
        "leave id= out and pass on=",
        pg.with_clusters,
        TABLE,
        {"k": 2, "id": "age", "history": TABLE.gower.cluster()},
        {"id": None, "on": pl.exclude("age")},
        {"history": TABLE.gower.cluster(id="age")},
    ),
    case(
        "use it whole",
        pg.with_clusters,
        TABLE,
        {"k": 2, "history": TABLE.gower.cluster()[1:]},
        {"history": TABLE.gower.cluster()},
        {"history": None},
    ),
    case(r"use with_clusters\(k=", pg.cluster, TABLE, {"k": 2}, (pg.with_clusters, {})),
    case(
        "here it is called 'k'",
        pg.nearest,
        TABLE,
        {"n_neighbors": 2},
        {"n_neighbors": None, "k": 2},
    ),
    case(
        "rename them to agree",
        pg.nearest,
        TABLE,
        {"other": TABLE.rename({"age": "years"}), "right_on": "years"},
        {"other": TABLE, "right_on": None, "on": "age"},
    ),
    case(
        "for only the close pairs",
        pg.matrix,
        TABLE,
        {"sparse": True},
        (pg.distance, {"sparse": None, "max_distance": 0.5}),
        (pg.nearest, {"sparse": None, "k": 1}),
    ),
    case(
        "pass fill_distance= for missing",
        pg.cluster_matrix,
        [1, np.nan, 1],
        {},
        {"fill_distance": 1},
    ),
    case(
        "pass condensed=True or dtype=np.float32, or use",
        pg.matrix,
        LARGE,
        TIGHT | {"memory_limit": 40e6},
        {"condensed": True},
        {"dtype": np.float32},
        (pg.nearest, {}),
        (pg.distance, {"max_distance": 0.01}),
    ),
    case(
        r"stream them with .lazy\(\) and sink_parquet",
        pg.distance,
        LARGE,
        TIGHT,
        (
            lambda table, **options: pg.distance(table.lazy(), **options).sink_parquet(
                "out.parquet"
            ),
            {},
        ),
        {"max_distance": 0.01},
        {"by": "g"},
        (pg.nearest, {}),
    ),
    case(
        "ask for fewer with k= or max_distance=",
        pg.nearest,
        LARGE,
        TIGHT | {"k": 100},
        {"k": 5},
        {"max_distance": 0.005},
    ),
    case(
        "use ward.*or cluster fewer rows, or split",
        pg.cluster,
        LARGE[:1_500],
        TIGHT | {"method": "median", "memory_limit": 10e6},
        lambda table: table[:500],
        {"by": "g"},
    ),
    case(
        "use ward, average",
        pg.cluster,
        generators.grid(12_000, np.random.default_rng(0)),
        {"method": "median", "memory_limit": 300e6},
        *({"method": method} for method in ("ward", "average", "complete", "weighted", "single")),
    ),
    case(
        "pass fewer values of k",
        pg.scores,
        LARGE[:500],
        TIGHT | {"k": range(2, 499)},
        {"k": range(2, 9)},
    ),
    case(
        "compare fewer rows, or fewer columns",
        pg.nearest,
        generators.sparse_flags(30_000, np.random.default_rng(0)),
        {"memory_limit": 15e6},
        lambda table: table[:3_000],
        {"on": ["x0", "x1"]},
    ),
    case(
        "filter it to one group first, or leave by= out",
        pg.plot.heatmap,
        TABLE,
        {"by": "plan"},
        lambda table: table.filter(plan="a"),
        {"by": None},
    ),
    case(
        "filter it to one group first$",
        pg.plot.dendrogram,
        LARGE[:60].gower.cluster(by="g"),
        {},
        lambda history: history.filter(g=0),
    ),
]


def run(verb, table, options):
    """An option that is None is left out."""
    verb(table, **{name: value for name, value in options.items() if value is not None})


@pytest.mark.parametrize(("advice", "verb", "table", "options", "cures"), CASES)
def test_the_advice_works(advice, verb, table, options, cures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(pg.GowerError, match=advice):
        run(verb, table, options)
    for cure in cures:
        if isinstance(cure, tuple):
            run(cure[0], table, options | cure[1])
        elif isinstance(cure, dict):
            run(verb, table, options | cure)
        else:
            run(verb, cure(table), options)


WITHOUT_PER_KIND = {
    "List": pl.Series([[1], [2], []]),
    "Struct": pl.Series([{"a": 1}, {"a": 2}, {"a": 1}]),
    "Object": pl.Series([(1,), "a", 3.5], dtype=pl.Object),
    "Extension": pl.Series([1, 2, 3]).ext.to(pl.Extension("example.unit", pl.Int64)),
}
if hasattr(pl, "Map"):
    WITHOUT_PER_KIND["Map"] = pl.Series([{"a": 1}] * 3, dtype=pl.Map(pl.String, pl.Int64))


@pytest.mark.parametrize("values", WITHOUT_PER_KIND.values(), ids=WITHOUT_PER_KIND)
def test_the_code_in_the_message_about_a_dtype_works(values):
    table = TABLE.with_columns(z=values)
    with pytest.raises(pg.GowerTypeError, match="no kind is inferred") as raised:
        table.gower.distance()
    cures = cures_in(raised.value)
    assert len(cures) >= 2
    for cure in cures:
        cured, options = cure(table)
        assert cured.gower.distance(**options).height == 3


def test_a_vector_is_spread_out_and_counts_as_one_column():
    table = TABLE.with_columns(pl.Series("z.1", np.eye(3, 384, dtype=np.float32)))
    with pytest.raises(pg.GowerTypeError, match="no kind is inferred") as raised:
        table.gower.distance()
    assert "pg.Set" not in str(raised.value)
    unnest, weights = re.findall(r"with (\.with.*) and .* weights=(.*}),", str(raised.value))[0]
    spec = eval(f"table{unnest}").gower.fit(weights=eval(weights))
    assert (spec.height, spec["weight"].sum()) == (386, pytest.approx(3))


def test_a_file_whose_lines_end_in_a_carriage_return_is_refused(given):
    text = TABLE.write_csv(line_terminator="\r").encode()
    with pytest.raises(pg.GowerValueError, match=r"has no rows.*eol_char='\\r'"):
        given(pl.read_csv(text)).gower.with_clusters(k=2)
    assert pl.read_csv(text, eol_char="\r").gower.with_clusters(k=2).equals(LABELLED)
    assert TABLE.rename({"age": "age\rin years"}).gower.fit().height == 2


FLAGS = {
    "square": [pg.cluster, pg.embed, pg.plot.map],
    "details": [partial(pg.with_clusters, k=2)],
    "refine": [partial(pg.with_clusters, k=2)],
    "explain": [pg.distance],
    "condensed": [pg.matrix],
    "progress": [pg.distance],
    "prefer_complete": [pg.nearest],
    "replace": [partial(pg.join_nearest, other=TABLE)],
}


@pytest.mark.parametrize(("name", "verb"), [(n, v) for n, verbs in FLAGS.items() for v in verbs])
def test_a_flag_is_a_boolean_of_python_or_numpy(name, verb):
    with pytest.raises(pg.GowerTypeError, match=f"{name} must be True or False; got 'no'"):
        verb(TABLE, **{name: "no"})
    found, expected = (verb(TABLE, **{name: flag}) for flag in (np.True_, True))
    assert str(found) == str(expected)


@pytest.mark.parametrize(
    ("kind", "name"),
    [(pg.Numeric, "scaled"), (pg.Text, "scaled"), (pg.Text, "exact"), (pg.Set, "exact")],
)
def test_so_is_a_flag_of_a_kind(kind, name):
    with pytest.raises(pg.GowerTypeError, match=f"{name} must be True or False"):
        kind(**{name: "no"})
    assert getattr(kind(**{name: np.False_}), name) is False
