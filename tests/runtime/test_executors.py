"""The same tasks on other processes give the same bits."""

import multiprocessing
import os
import pickle
import re
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import generators
import numpy as np
import polars as pl
import pytest
from cases import every_term
from dask.distributed import Client, LocalCluster
from polars.testing import assert_frame_equal

import polars_gower as pg
from polars_gower.runtime import executors
from polars_gower.runtime.tasks import Runner
from polars_gower.runtime.tuning import Tuning

FRAME = generators.few_nulls(6_000, np.random.default_rng(0))
KINDS, OPTIONS = every_term(300, np.random.default_rng(0))
FLAGS = generators.numbers(np.random.default_rng(0).random((3_000, 24)) < 0.4)
GROUPED = FRAME.with_columns(group=pl.int_range(pl.len()) // 300)
NARROW = Tuning(most_tree_cost_if_narrow=np.inf)
SCREENED = Tuning(most_tree_cost=1e-9, most_screen_cost=np.inf)
JOBS = {
    "nearest": lambda **run: FRAME.gower.nearest(k=3, **run),
    "ward": lambda **run: FRAME.gower.cluster(**run),
    "no tree": lambda **run: FLAGS.gower.cluster(method="average", **run),
    "single, no tree": lambda **run: FLAGS.gower.cluster(method="single", **run),
    "searches": lambda **run: FRAME.gower.cluster(_tuning=NARROW, **run),
    "complete, searches": lambda **run: FRAME.gower.cluster(
        method="complete", _tuning=NARROW, **run
    ),
    "screen": lambda **run: FLAGS.gower.nearest(k=3, _tuning=SCREENED, **run),
    "small clusters": lambda **run: FRAME.gower.with_clusters(k=5_900, details=True, **run),
    "single": lambda **run: FRAME.gower.cluster(method="single", **run),
    "pairs": lambda **run: FRAME.head(2_000).lazy().gower.distance(**run).collect(),
    "close pairs": lambda **run: FRAME.gower.distance(max_distance=0.01, **run),
    "groups": lambda **run: GROUPED.gower.with_clusters(k=3, by="group", details=True, **run),
    "k-medoids": lambda **run: FRAME.head(1_500).gower.with_clusters(3, method="pam", **run),
    "hdbscan": lambda **run: FRAME.gower.with_clusters(method="hdbscan", **run),
    "refine": lambda **run: FRAME.head(1_500).gower.with_clusters(3, refine=True, **run),
    "embed": lambda **run: FRAME.head(600).gower.embed(1, square=True, **run),
    "every kind": lambda **run: KINDS.gower.scores(**OPTIONS, **run),
    "matrix": lambda **run: pl.DataFrame(KINDS.gower.matrix(dtype=np.float32, **OPTIONS, **run)),
}


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            protocol="tcp://",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as workers,
        Client(workers) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.fixture
def threads():
    with ThreadPoolExecutor(3) as pool:
        yield pool


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("executor", ["client", "processes", "threads"])
def test_equals_local_threads(job, executor, request):
    expected = JOBS[job]()
    assert_frame_equal(
        JOBS[job](executor=request.getfixturevalue(executor)), expected, check_exact=True
    )


def test_dask_workers_do_the_work_and_keep_nothing(client):
    def executed(dask_worker):
        return dask_worker.state.executed_count

    before = client.run(executed)
    JOBS["ward"](executor=client)
    assert all(count > before[worker] for worker, count in client.run(executed).items())
    assert set(client.run(lambda: len(executors._held)).values()) == {0}


@pytest.mark.parametrize("job", ["nearest", "ward"])
def test_survives_a_worker_killed_midway(job, client, monkeypatch):
    client.wait_for_workers(2)
    victim, submit, submitted = min(client.run(os.getpid).values()), client.submit, []

    def submit_and_kill(*args, **kwargs):
        submitted.append(submit(*args, **kwargs))
        if len(submitted) == 2:
            os.kill(victim, signal.SIGKILL)
        return submitted[-1]

    monkeypatch.setattr(client, "submit", submit_and_kill)
    assert_frame_equal(JOBS[job](executor=client), JOBS[job](), check_exact=True)
    assert len(submitted) >= 2
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()


def test_targets_reach_a_worker_once_however_many_batches_stream():
    sent = []

    class Weighing(ThreadPoolExecutor):
        def submit(self, *task):
            sent.append(len(pickle.dumps(task)))
            return super().submit(*task)

    spec, new = FRAME.gower.fit(), FRAME.head(40).lazy()
    totals = []
    for rows in (40, 4):
        with Weighing(1) as pool:
            new.gower.nearest(
                FRAME, spec=spec, executor=pool, _tuning=Tuning(rows_per_batch=rows)
            ).collect()
        totals.append((len(sent), sum(sent)))
        sent.clear()
    assert totals[1][0] > totals[0][0]
    assert totals[1][1] < 1.5 * totals[0][1]


def test_a_worker_that_lost_its_tables_is_sent_them_again():
    class Forgetful(ThreadPoolExecutor):
        def submit(self, run, call, items, parcels):
            def forget_and_run():
                executors._held.clear()
                return run(call, items, parcels)

            return super().submit(forget_and_run)

    with Forgetful(1) as pool:
        assert_frame_equal(JOBS["ward"](executor=pool), JOBS["ward"](), check_exact=True)


def test_refuses_what_is_not_an_executor():
    with pytest.raises(pg.GowerTypeError, match=r"concurrent\.futures\.Executor"):
        FRAME.lazy().gower.cluster(executor="dask")


class Unpackable:
    def __reduce__(self):
        return int, ("this worker cannot read it",)


def test_a_table_that_workers_cannot_take_ends_with_the_cause(client):
    with Runner(Tuning(), client) as runner, pytest.raises(pg.GowerError) as raised:
        list(runner.map(max, (Unpackable(),), [1, 2]))
    assert re.search(r"in 4 tries.*this worker cannot read it.*executor=", str(raised.value))


def test_tasks_in_flight_follow_a_pool_that_grows():
    submitted, most_ahead = [], 0

    class Growing(ThreadPoolExecutor):
        def submit(self, *task):
            submitted.append(task)
            return super().submit(*task)

    with Growing(1) as pool, Runner(Tuning(seconds_between_worker_counts=0), pool) as runner:
        for done, _ in enumerate(runner.map(abs, (), range(2_000))):
            pool._max_workers = 8
            most_ahead = max(most_ahead, len(submitted) - done // 16)
    assert most_ahead >= 32
