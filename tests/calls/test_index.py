"""With an index, a verb gives what it gives with the table and the spec."""

import gc
import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cases import cases
from samples import FUNCTIONS, KINDS, TWO_TABLES, assert_same, customers, every_kind, labelled

import polars_gower as pg
from polars_gower.runtime.tuning import Tuning

pytestmark = pytest.mark.filterwarnings("ignore:impute")

VERBS = TWO_TABLES | {
    "assign": partial(pg.assign, cluster="label", prefix="_"),
    "nearest": partial(pg.nearest, k=3),
    "random ties": partial(pg.nearest, k=2, ties="random", seed=3),
    "plain": partial(pg.nearest, k=2, prefer_complete=False, max_distance=0.2),
    "impute": pg.impute,
    "impute first": partial(pg.impute, ties="first"),
}
CASES = {name: (frame, options) for name, frame, options in cases(330, seed=5)}
TUNINGS = {
    "usual": Tuning(),
    "tree": Tuning(most_tree_cost=np.inf),
    "tiled": Tuning(most_tree_cost=1e-9, most_resident_terms=0),
}
KNOWN, NEW = labelled(customers(400), "label"), customers(30, seed=2)
COMPARED = pl.exclude("label")


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("tuning", TUNINGS.values(), ids=TUNINGS)
def test_every_verb_on_every_table(case, tuning):
    frame, options = CASES[case]
    known, new = labelled(frame[30:], "label"), frame[:30]
    index = known.gower.index(on=COMPARED, _tuning=tuning, **options)
    assert_same(index.spec, known.gower.fit(on=COMPARED, **options))
    for verb in VERBS.values():
        for rows in (new[4:5], new):
            assert_same(verb(rows, index, _tuning=tuning), verb(rows, known, spec=index.spec))
    np.testing.assert_array_equal(pg.matrix(new, index), pg.matrix(new, known, spec=index.spec))


@pytest.mark.parametrize("verb", VERBS)
def test_every_kind_after_pickling(verb, given):
    known, new = labelled(every_kind(150), "label"), every_kind(25, seed=1)
    new = new.with_columns(word=pl.col("word") + "x", dose=pl.col("dose") + 0.25)
    index = given(known).gower.index(on=COMPARED, kinds=KINDS)
    expected = VERBS[verb](new, known, spec=index.spec, kinds=FUNCTIONS)
    assert_same(VERBS[verb](given(new), index), expected)
    assert_same(VERBS[verb](given(new), pickle.loads(pickle.dumps(index))), expected)


@pytest.mark.parametrize("verb", VERBS)
def test_its_id_and_by_are_the_defaults_of_a_call(verb):
    index = KNOWN.gower.index(on=COMPARED, id="id", by="shop")
    plain = KNOWN.gower.index(spec=index.spec)
    expected = VERBS[verb](NEW, KNOWN, spec=index.spec, id="id", by="shop")
    assert_same(VERBS[verb](NEW, index), expected)
    assert_same(VERBS[verb](NEW, plain, id="id", by="shop"), expected)
    assert_same(VERBS[verb](NEW, index, by=[]), VERBS[verb](NEW, KNOWN, spec=index.spec, id="id"))


def test_new_rows_need_no_id():
    index, new = KNOWN.gower.index(on=COMPARED, id="id"), NEW.drop("id")
    assert_same(new.gower.nearest(index), new.gower.nearest(KNOWN, spec=index.spec, id_right="id"))


def test_bounds_may_change_from_call_to_call():
    index = KNOWN.gower.index(on=["spend", "plan"], id="id")
    for within in ({"age": 0}, {"age": 2}, {"age": 1, "spend": 0}, None):
        expected = NEW.gower.nearest(KNOWN, k=2, spec=index.spec, id="id", within=within)
        assert_same(NEW.gower.nearest(index, k=2, within=within), expected)


def test_a_null_that_means_none_is_left_in_every_call():
    known = pl.DataFrame({"area": [0, 20, 30] * 20, "garage": [None, "brick", "wood"] * 20})
    index = known.gower.index()
    new = pl.DataFrame({"area": [0, 20], "garage": [None, None]})
    for _ in range(2):
        with pytest.warns(pg.GowerWarning, match="where 'area' is 0"):
            assert new.gower.impute(index)["garage"].to_list() == [None, "brick"]


@pytest.mark.parametrize("rows", [0, 1])
@pytest.mark.parametrize("verb", VERBS)
def test_tiny_tables(verb, rows):
    spec = KNOWN.gower.fit(on=COMPARED, id="id")
    for known, new in ((KNOWN[:rows], NEW), (KNOWN, NEW[:rows])):
        found = VERBS[verb](new, known.gower.index(spec=spec))
        assert_same(found, VERBS[verb](new, known, spec=spec))


def test_eight_threads_share_a_new_index():
    known = labelled(every_kind(3_000), "label")
    rows, spec = every_kind(6, seed=1).iter_slices(1), known.gower.fit(on=COMPARED, kinds=KINDS)
    jobs = [(verb, row) for row in rows for verb in VERBS.values()]
    expected = [verb(row, known, spec=spec, kinds=FUNCTIONS) for verb, row in jobs]
    index, usual = known.gower.index(spec=spec, kinds=FUNCTIONS), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            found = list(pool.map(lambda job: job[0](job[1], index), jobs * 3))
    finally:
        sys.setswitchinterval(usual)
    for ours, theirs in zip(found, expected * 3, strict=True):
        assert_same(ours, theirs)


@pytest.mark.parametrize("verb", VERBS)
def test_no_later_edit_reaches_it(verb):
    ages = np.arange(40.0)
    plans = pd.Categorical(["free", "pro"] * 20, ordered=True)
    columns = {"age": ages, "plan": plans, "label": np.arange(40) % 3}
    frame, new = pd.DataFrame(columns, copy=False), NEW.select("age", "plan").shift(1)
    index = pg.index(frame, on=COMPARED)
    expected = VERBS[verb](new, frame.copy(deep=True), spec=index.spec)
    ages[:], plans[:], columns["label"][:] = 0, "pro", 7
    frame.loc[:, "age"] = -1.0
    index.table[0, "age"], index.spec[0, "weight"] = 1e6, 50.0
    assert_same(VERBS[verb](new, index), expected)
    assert_same(VERBS[verb](new, pickle.loads(pickle.dumps(index))), expected)


def test_calls_with_ever_new_values_leave_memory_flat():
    index = KNOWN.gower.index(on=COMPARED, id="id", kinds={"shop": pg.Text})
    verbs = [VERBS[name] for name in ("assign", "nearest", "impute", "close to other")]

    def held_after(calls):
        for at in calls:
            row = {"shop": f"s{at}", "age": at, "spend": None, "plan": f"p{at}"}
            verbs[at % len(verbs)](pl.DataFrame([row]), index)
        gc.collect()
        sys._clear_type_cache()  # It keeps some thousands of the names that Numba looks up.
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before, after = held_after(range(40)), held_after(range(40, 240))
    finally:
        tracemalloc.stop()
    assert after - before < 200 * 100  # Less than the least array for each call.


@pytest.mark.parametrize(
    "option",
    [
        {"on": "age"},
        {"kinds": {"age": pg.Ordinal}},
        {"weights": "balanced"},
        {"combine": "mean"},
        {"min_coverage": 0.5},
        {"nulls": "differ"},
        {"spec": KNOWN.gower.fit(on="age")},
    ],
    ids=lambda option: next(iter(option)),
)
def test_the_distance_cannot_be_redefined(option, given):
    index, (name,) = KNOWN.gower.index(on=COMPARED, id="id"), option
    with pytest.raises(pg.GowerValueError, match=f"the index already fixes {name}; leave {name}="):
        given(NEW).gower.nearest(index, **option)


def test_mistakes_are_named():
    index = KNOWN.gower.index(on=COMPARED, id="id", by="shop")
    with pytest.raises(pg.GowerValueError, match="id column 'age' repeats"):
        KNOWN.gower.index(on="plan", id="age")
    with pytest.raises(pg.GowerValueError, match="names column 'age', which the table lacks"):
        NEW.drop("age").gower.nearest(index)
    with pytest.raises(pg.GowerValueError, match="cluster names column 'cluster'"):
        NEW.gower.assign(index)
    with pytest.raises(pg.GowerValueError, match="a matrix has no groups"):
        NEW.gower.matrix(index)
    with pytest.raises(pg.GowerTypeError, match=r"not Index; .* pass its \.table"):
        pg.cluster(index)
    with pytest.raises(pg.GowerTypeError, match=r"not Index; .* or \.spec"):
        KNOWN.gower.cluster(spec=index)
