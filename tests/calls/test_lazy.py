"""A lazy result equals the eager one, whatever is done to it and whichever engine runs it."""

import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.io.plugins import register_io_source
from samples import COMPARED, TWO_TABLES, VERBS, assert_same, customers, labelled, through_parquet

import polars_gower as pg
from polars_gower.runtime.tuning import Tuning

LEFT, RIGHT = labelled(customers(40), "label"), labelled(customers(15, seed=1), "label")
SMALL_BATCHES = {"_tuning": Tuning(rows_per_batch=16, pairs_per_batch=600, neighbours_per_batch=30)}
OPTIONS = {"on": COMPARED, "id": "id"} | SMALL_BATCHES
SPEC = RIGHT.gower.fit(**OPTIONS)
each_verb = pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)
each_engine = pytest.mark.parametrize("engine", ["in-memory", "streaming"])


def source(schema, read):
    """A LazyFrame that calls `read` on each run."""

    def scan(columns, predicate, n_rows, _):
        frame = read().slice(0, n_rows)
        frame = frame if predicate is None else frame.filter(predicate)
        yield frame if columns is None else frame.select(columns)

    return register_io_source(scan, schema=schema)


def reshuffling(frame):
    """Like a join or a group-by at its worst: another row order on each run."""
    rng = np.random.default_rng(0)
    return source(frame.schema, lambda: frame[rng.permutation(frame.height)])


def queries_on(result):
    numbers = [each.name for each in result if each.dtype.is_numeric() and each.count()]
    name = next((n for n in ("distance", "height", "low", "mean") if n in numbers), numbers[-1])
    is_low = pl.col(name) <= result[name].median()
    return [
        lambda frame: frame,
        lambda frame: frame.filter(is_low),
        lambda frame: frame.head(2),
        lambda frame: frame.head(0),
        lambda frame: frame.slice(1, 2),
        lambda frame: frame.tail(2),
        lambda frame: frame.head(result.height // 2).filter(is_low),
        lambda frame: frame.filter(is_low).head(2),
        lambda frame: frame.select(reversed(result.columns[-2:])),
        lambda frame: frame.filter(is_low).select(result.columns[0]),
        lambda frame: frame.select(pl.len()),
        lambda frame: frame.filter(is_low).select(pl.len()),
        lambda frame: pl.concat([frame.filter(is_low), frame.head(3)]),
    ]


@each_verb
@each_engine
def test_queries_on_the_result(verb, engine):
    eager, lazy = verb(LEFT, RIGHT, **OPTIONS), verb(LEFT.lazy(), RIGHT.lazy(), **OPTIONS)
    assert isinstance(eager, pl.DataFrame)
    assert lazy.collect_schema() == eager.schema
    queries = queries_on(eager)
    together = pl.collect_all([query(lazy) for query in queries], engine=engine)
    for query, found in zip(queries, together, strict=True):
        assert_same(found, query(eager))
        assert_same(query(lazy).collect(engine=engine), query(eager))


@each_verb
@each_engine
@pytest.mark.parametrize(
    "reorder",
    [
        reshuffling,
        lambda frame: frame.lazy().group_by("id").first(),
        lambda frame: frame.lazy().select("id").reverse().join(frame.lazy(), on="id"),
    ],
    ids=["shuffle", "group_by", "join"],
)
def test_rows_that_come_in_another_order(verb, engine, reorder):
    def without_order(result):
        if "left_id" in result:  # Rows are numbered by position, and named by id.
            return result.drop("left", "right")
        if "id_right" in result and "rank" not in result and verb not in TWO_TABLES.values():
            ids = ("id", "id_right")
            result = result.with_columns(id=pl.min_horizontal(ids), id_right=pl.max_horizontal(ids))
        return (
            result.sort(name for name in ("id", "id_right") if name in result)
            if "id" in result
            else result
        )

    found = verb(reorder(LEFT), reorder(RIGHT), **OPTIONS).collect(engine=engine)
    assert_same(without_order(found), without_order(verb(LEFT, RIGHT, **OPTIONS)))


@each_verb
@pytest.mark.parametrize("has_spec", [False, True])
def test_building_a_plan_reads_no_row(verb, has_spec):
    reads = []

    def watched(frame):
        return source(frame.schema, lambda: reads.append(frame) or frame)

    options = {"spec": watched(SPEC)} if has_spec else OPTIONS
    plan = verb(watched(LEFT), watched(RIGHT), **options)
    plan.collect_schema()
    plan.explain()
    # The fields of `terms` are the spec's rows, so the schema cannot be known without them.
    assert all(frame is SPEC and "terms" in plan.collect_schema() for frame in reads)
    assert_same(plan, verb(LEFT, RIGHT, **({"spec": SPEC} if has_spec else OPTIONS)))
    assert any(frame is LEFT for frame in reads) or "format_version" in plan.collect_schema()


@each_verb
def test_an_eager_frame_gives_an_eager_result_whatever_the_others_are(verb):
    found = verb(LEFT, RIGHT.lazy(), spec=SPEC.lazy())
    assert isinstance(found, pl.DataFrame)
    assert_same(found, verb(LEFT, RIGHT, spec=SPEC))


@each_verb
@pytest.mark.parametrize("rows", [0, 40])
def test_results_survive_parquet(verb, rows, tmp_path):
    LEFT.head(rows).write_parquet(tmp_path / "input")
    result = verb(pl.scan_parquet(tmp_path / "input"), RIGHT, by="shop", **OPTIONS)
    assert_same(
        through_parquet(result, tmp_path), verb(LEFT.head(rows), RIGHT, by="shop", **OPTIONS)
    )


INFINITE = LEFT.with_columns(LEFT["spend"].clone().scatter(39, np.inf))
NAMELESS = LEFT.with_columns(LEFT["id"].clone().scatter(39, None))


@each_verb
@each_engine
@pytest.mark.parametrize("options", [OPTIONS, {"spec": SPEC, "id": "id"}], ids=["fitted", "spec"])
def test_a_refused_call_leaves_the_output_as_it_was(verb, engine, options, tmp_path):
    if verb is VERBS["fit"]:
        options, faults = OPTIONS, {"infinity": INFINITE}
    else:
        faults = {"infinity": INFINITE, "is null": NAMELESS}
    path = tmp_path / "out.parquet"
    path.write_text("last night's result")
    for message, table in faults.items():
        with pytest.raises(pg.GowerValueError, match=message):
            verb(table, RIGHT, **options)
        with pytest.raises(pg.GowerValueError, match=message):
            verb(table.lazy(), RIGHT, **options).sink_parquet(path, engine=engine)
        assert path.read_text() == "last night's result"


@pytest.mark.parametrize("verb", TWO_TABLES.values(), ids=TWO_TABLES)
@each_engine
@pytest.mark.parametrize("options", [{}, {"id": "id", "by": "shop"}], ids=["positions", "groups"])
def test_a_streamed_table_equals_the_eager_one(verb, engine, options):
    streamed = verb(LEFT.lazy(), RIGHT, spec=SPEC, **options, **SMALL_BATCHES)
    assert_same(streamed.collect(engine=engine), verb(LEFT, RIGHT, spec=SPEC, **options))


def test_a_streamed_table_is_never_held_whole():
    """Its first result comes while its source has hardly begun its second reading."""
    batch, chunks_read = LEFT.select(COMPARED), []

    def scan(columns, *_):
        for chunk in range(2_000):
            chunks_read.append(chunk)
            yield batch if columns is None else batch.select(columns)

    table = register_io_source(scan, schema=batch.schema)
    assert table.gower.nearest(RIGHT, spec=SPEC, **SMALL_BATCHES).head(1).collect().height == 1
    assert 2_000 < len(chunks_read) < 4_000


@each_engine
def test_verbs_chain(engine):
    def job(frame):
        spec = frame.gower.fit(**OPTIONS)
        history = frame.gower.cluster(spec=spec, id="id")
        segments = frame.gower.with_clusters(k=3, history=history, id="id")
        assigned = frame.gower.assign(segments.gower.clustroids(spec=spec), spec=spec)
        return assigned.drop("distance", "coverage").gower.assign(segments, spec=spec, prefix="re")

    assert_same(job(LEFT.lazy()).collect(engine=engine), job(LEFT))


@pytest.mark.slow
def test_nested_collections_do_not_deadlock_on_one_thread():
    script = """
import test_lazy as t
for engine in ("in-memory", "streaming"):
    t.test_verbs_chain(engine)
    spec = t.RIGHT.lazy().gower.fit(**t.OPTIONS)
    plans = [verb(t.LEFT.lazy(), t.RIGHT.lazy(), spec=spec) for verb in t.VERBS.values()]
    t.pl.collect_all(plans, engine=engine)
"""
    paths = [Path(__file__).parent, Path(pg.__file__).parents[1], *sys.path]
    environment = {"POLARS_MAX_THREADS": "1", "PYTHONPATH": os.pathsep.join(map(str, paths))}
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | environment, check=True, timeout=300
    )


@pytest.mark.parametrize("options", [{"by": "when"}, {"kinds": {"when": pg.Categorical}}])
def test_a_streamed_value_beyond_the_other_dtype_leaves_the_file_alone(options, tmp_path):
    new = pl.LazyFrame({"when": [datetime(2020, 1, 1), datetime(9999, 12, 31)], "x": [1, 2]})
    known = new.head(1).cast({"when": pl.Datetime("ns")}).collect()
    spec = known.gower.fit(**options)
    (path := tmp_path / "out.parquet").write_bytes(b"last night")
    plan = new.gower.nearest(known, spec=spec, by=options.get("by"))
    with pytest.raises(pg.GowerTypeError, match=r"'when'.*cast one to match"):
        plan.sink_parquet(path)
    assert path.read_bytes() == b"last night"
    new.gower.nearest(
        known.cast(new.collect_schema()), spec=spec, by=options.get("by")
    ).sink_parquet(path)
    assert pl.read_parquet(path).height == 2
