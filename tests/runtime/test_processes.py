"""Threads, interrupts, progress, memory limits and hostile installations."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import generators
import numba
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from samples import collected

import polars_gower as pg
from polars_gower.matching import transport
from polars_gower.matching.shortest_paths import meet_demand
from polars_gower.runtime import memory
from polars_gower.runtime.tasks import Runner, checkpoint
from polars_gower.runtime.tuning import Tuning

FRAME = generators.few_nulls(3_000, np.random.default_rng(0))
PRELUDE = "import numpy as np, polars as pl, polars_gower as pg\n"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process limits")


def run_python(code, cwd=None, **env):
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + code],
        env=os.environ | env,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def several_verbs(frame):
    lazy = frame.lazy()
    plans = [lazy.gower.cluster(), lazy.gower.nearest(k=2), lazy.gower.distance(max_distance=0.02)]
    return [*pl.collect_all(plans), frame.gower.with_clusters(k=3, method="single", details=True)]


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert_frame_equal(ours, theirs, check_exact=True)


def test_eight_python_threads_at_once():
    expected = several_verbs(FRAME)
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(several_verbs, [FRAME] * 8):
            assert_same(found, expected)


@pytest.mark.slow
def test_a_spawned_worker():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_same(pool.submit(several_verbs, FRAME).result(), several_verbs(FRAME))


def test_one_polars_thread(tmp_path):
    FRAME.write_parquet(tmp_path / "rows.parquet")
    code = """
rows = pl.scan_parquet("rows.parquet")
spec = rows.gower.fit()
labelled = rows.gower.with_clusters(k=4, spec=spec)
rows.gower.assign(labelled, spec=spec).sink_parquet("out.parquet")
print(pl.thread_pool_size())
"""
    assert run_python(code, tmp_path, POLARS_MAX_THREADS="1") == "1"
    expected = FRAME.gower.assign(FRAME.gower.with_clusters(k=4), on=FRAME.columns)
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), expected, check_exact=True)


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.slow
def test_a_lazy_plan_gets_several_threads(engine):
    code = f"""
import threading
names = set()
threading.setprofile(lambda *_: names.add(threading.current_thread().name))
rows = pl.DataFrame(np.random.default_rng(0).random((2_000, 40))).lazy()
rows.gower.cluster().collect(engine={engine!r})
print(any(name.endswith("_1") for name in names))
"""
    assert run_python(code, POLARS_MAX_THREADS="2") == "True"


@pytest.mark.slow
def test_works_where_no_folder_is_writable(tmp_path):
    # Files stand where the cache folders would go, which stops even root.
    package = shutil.copytree(
        Path(pg.__file__).parent,
        tmp_path / "polars_gower",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for source in package.rglob("__init__.py"):
        (source.parent / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    code = "labelled = pl.DataFrame({'x': [0, 1, 9]}).gower.with_clusters(2)"
    code += "; print(pg.__file__, labelled['cluster'].to_list())"
    found = run_python(code, tmp_path, HOME=str(home), XDG_CACHE_HOME=str(home), NUMBA_CACHE_DIR="")
    assert found == f"{package / '__init__.py'} [0, 0, 1]"
    assert not list(tmp_path.rglob("*.nbi"))


@linux_only
@pytest.mark.parametrize(
    "call",
    [
        "df.gower.cluster(progress=True)",
        "df.lazy().gower.cluster(progress=True).collect()",
        "df.lazy().gower.nearest(progress=True).sink_parquet('out.parquet')",
    ],
)
@pytest.mark.slow
def test_an_interrupt_ends_work_that_would_take_hours(call, tmp_path):
    code = f"""
df = pl.DataFrame(np.random.default_rng(0).random((600_000, 40)))
try:
    try:
        {call}
    finally:
        for _ in range(2):  # Polars can leave the signal pending, and this lets it arrive.
            pass
except KeyboardInterrupt:
    print("interrupted")
"""
    with subprocess.Popen(
        [sys.executable, "-c", PRELUDE + code],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as child:
        try:
            assert b"neighbours" in child.stderr.read(16)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0].strip() == b"interrupted"
        finally:
            child.kill()


def test_an_interrupted_matching_leaves_no_solver_running(monkeypatch):
    calls = []

    def interrupted(*arguments):
        calls.append(len(arguments[-1]) - meet_demand(*arguments))
        raise KeyboardInterrupt

    monkeypatch.setattr(transport, "meet_demand", interrupted)
    rng, threads = np.random.default_rng(0), threading.active_count()
    cases, controls = (pl.DataFrame({"x": rng.random(n) + n}) for n in (1_500, 2_000))
    with pytest.raises(KeyboardInterrupt):
        cases.gower.join_nearest(controls, replace=False, k=2)
    assert len(calls) == 1
    assert calls[0] > 0  # The solver handed back control with cases still to match.
    assert threading.active_count() <= threads


def test_a_failed_task_stops_the_others():
    started, stopped = threading.Event(), threading.Event()

    def task(item):
        if item == 0:
            started.wait()
            raise LookupError
        started.set()
        try:
            while True:
                checkpoint()
        finally:
            stopped.set()

    with pytest.raises(LookupError):
        list(Runner(Tuning(threads=2)).map(task, (), [0, 1]))
    assert stopped.is_set()


@pytest.mark.parametrize(("progress", "is_shown"), [(True, True), (False, False), (None, False)])
def test_progress_goes_to_standard_error_when_asked(progress, is_shown, capsys):
    FRAME.gower.cluster(progress=progress)
    out, err = capsys.readouterr()
    assert not out
    assert ("neighbours" in err and "left" in err) if is_shown else not err


@pytest.mark.parametrize(
    ("stage", "verb", "options"),
    [
        ("swaps", pg.with_clusters, {"k": 3, "method": "pam"}),
        ("neighbours", pg.with_clusters, {"method": "hdbscan"}),
        ("refining", pg.with_clusters, {"k": 3, "refine": True}),
        ("stability", pg.scores, {"k": 3, "stability": 2}),
        ("axes", pg.embed, {}),
    ],
)
def test_each_way_to_segment_shows_its_progress(stage, verb, options, capsys):
    verb(FRAME, progress=True, **options)
    assert stage in capsys.readouterr().err


@pytest.mark.parametrize("options", [{"method": "pam"}, {"refine": True}], ids=str)
def test_memory_limit_counts_the_distances_to_many_clusters(options):
    with pytest.raises(pg.GowerMemoryError, match=r"2,000 clusters.*memory_limit.*fewer clusters"):
        FRAME.gower.with_clusters(
            2_000, memory_limit=50e6, _tuning=Tuning(most_final_side=500), **options
        )


def test_a_streamed_table_has_one_bar_for_all_its_batches(capsys):
    options = {"spec": FRAME.gower.fit(), "_tuning": Tuning(rows_per_batch=500)}
    FRAME.lazy().gower.nearest(FRAME, progress=True, **options).collect()
    shown = capsys.readouterr().err
    assert "rows" in shown
    assert "neighbours" not in shown


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda **run: FRAME.gower.matrix(**run), "condensed=True"),
        (lambda **run: FRAME.gower.distance(**run), "sink_parquet"),
        (lambda **run: FRAME.gower.distance(max_distance=0.9, **run), "sink_parquet"),
        (lambda **run: FRAME.gower.nearest(k=2_000, **run), "k="),
        (lambda **run: FRAME.gower.cluster(method="centroid", **run), "use ward"),
        (lambda **run: FRAME.lazy().gower.cluster(**run).collect(), "by="),
        (lambda **run: FRAME.gower.cluster(method="hdbscan", **run), "lower min_samples"),
        (lambda **run: FRAME.gower.embed(50, **run), "fewer dimensions"),
    ],
)
def test_memory_limit_refuses_and_says_what_to_do(call, advice):
    with pytest.raises(pg.GowerMemoryError, match=f"memory_limit.*{advice}"):
        call(memory_limit=5e6)


def test_memory_limit_counts_the_group_that_needs_the_most():
    rng = np.random.default_rng(0)
    complete = generators.tie_free(90_000, rng).with_columns(group=0)
    holed = generators.with_nulls(generators.tie_free(40_000, rng), 0.4, rng).with_columns(group=1)
    with pytest.raises(pg.GowerMemoryError, match=r"of (39|40),\d+ distinct rows.*memory_limit"):
        complete.vstack(holed).gower.cluster(by="group", fill_distance=1, memory_limit=600e6)


def test_a_stream_of_pairs_takes_smaller_steps_under_a_memory_limit():
    frame = generators.tie_free(5_000, np.random.default_rng(0)).lazy()

    def peak(**options):
        tracemalloc.start()
        for _ in frame.gower.distance(**options).head(2_000_000).collect_batches():
            pass
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(memory_limit=60e6) < 60e6 < peak()


def test_memory_limit_changes_no_result():
    frame = generators.grid(12_000, np.random.default_rng(1))
    assert_frame_equal(
        frame.gower.cluster(memory_limit=250e6), frame.gower.cluster(), check_exact=True
    )


@linux_only
def test_a_cap_on_the_process_is_respected():
    code = """
import psutil, resource
df = pl.DataFrame({"x": np.random.default_rng(0).random(20_000)})
df.head(9).gower.cluster(method="median")
cap = psutil.Process().memory_info().vms + 10**9
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
try:
    df.gower.cluster(method="median")
except pg.GowerMemoryError as error:
    print(error)
"""
    assert "needs 3.2 GB" in run_python(code)


@pytest.mark.parametrize(
    ("membership", "mount", "names", "prefix"),
    [
        ("0::", "", ["memory.max", "memory.current"], ""),
        ("4:memory:", "memory", ["memory.limit_in_bytes", "memory.usage_in_bytes"], "total_"),
    ],
)
def test_all_that_a_control_group_holds_counts_against_its_cap(
    membership, mount, names, prefix, tmp_path
):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"3:cpu:/other\n{membership}/slurm/job/step\n")
    groups = {
        "slurm/job/step": ("max", 50),
        "slurm/job": (500, 400),
        "other": (7, 1),
        "": (900, 450),
    }
    for group, amounts in groups.items():
        (folder := tmp_path / "sys/fs/cgroup" / mount / group).mkdir(parents=True, exist_ok=True)
        for name, amount in zip(names, amounts, strict=True):
            (folder / name).write_text(f"{amount}\n")
        (folder / "memory.stat").write_text(f"{prefix}active_file 10\n{prefix}inactive_file 20\n")
    assert memory.cgroup_room(tmp_path) == [130, 480]


@pytest.mark.parametrize("verb", [partial(pg.nearest, ties="random"), pg.impute])
def test_many_ties_stay_within_the_memory_limit(verb):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"name": rng.integers(0, 6_000, 6_000), "a": rng.random(6_000) < 0.5})
    frame = frame.with_columns(b=pl.Series(rng.choice([0, 1, np.nan], 6_000)))
    options = {"kinds": {"name": pg.Categorical}, "memory_limit": 20e6}
    verb(frame, **options)
    tracemalloc.start()
    verb(frame, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_memory_limit_counts_text_terms_carried_arrays_and_silhouettes(given):
    rng = np.random.default_rng(0)
    texts = generators.numbers(rng.integers(0, 10**6, (2_000, 20))).cast(pl.String)
    with pytest.raises(pg.GowerMemoryError, match=r"20 Text.*memory_limit.*on="):
        collected(given(texts).gower.nearest(kinds={pl.String: pg.Text}, memory_limit=50e6))
    assert texts.gower.nearest(on="x0", kinds={pl.String: pg.Text}, memory_limit=50e6).height

    rows = pl.DataFrame({"x": rng.random(2_000)})
    carrying = rows.with_columns(vector=np.zeros((2_000, 1_000)))
    with pytest.raises(pg.GowerMemoryError, match=r"100,000 neighbours.*memory_limit.*k="):
        rows.gower.join_nearest(carrying, k=50, memory_limit=50e6)
    assert rows.gower.join_nearest(carrying, k=1, memory_limit=50e6).height == 2_000

    rows = pl.DataFrame({"x": rng.random(60_000)})
    history = rows.gower.cluster(method="single")
    with pytest.raises(pg.GowerMemoryError, match=r"250 clusters.*memory_limit.*fewer clusters"):
        rows.gower.scores([2, 250], history=history, memory_limit=50e6)
    assert rows.gower.scores([2, 5], history=history, memory_limit=50e6).height == 2


SMALL_JOB = "print(pl.DataFrame({'x': [0, 1, 4]}).gower.matrix(condensed=True))"


@pytest.mark.parametrize("damaged", ["*.nbi", "*.nbc"])
@pytest.mark.slow
def test_a_damaged_cache_is_mended(damaged, tmp_path):
    expected = run_python(SMALL_JOB, NUMBA_CACHE_DIR=str(tmp_path))
    files = list(tmp_path.rglob(damaged))
    assert files
    for file in files:
        file.write_bytes(b"")
    assert run_python(SMALL_JOB, NUMBA_CACHE_DIR=str(tmp_path)) == expected
    assert all(file.stat().st_size for file in files)


@pytest.mark.slow
def test_an_index_that_names_the_data_of_another_signature_is_not_trusted(tmp_path):
    code = """
from polars_gower.metric.pairwise import _mirror
for dtype in (np.float64, np.float32):
    _mirror(square := np.array([[0, 1], [0, 0]], dtype), 0, 2)
    print(square[1, 0])
"""
    expected = run_python(code, NUMBA_CACHE_DIR=str(tmp_path))
    first, second = sorted(tmp_path.rglob("*.nbc"))
    second.write_bytes(first.read_bytes())
    assert run_python(code, NUMBA_CACHE_DIR=str(tmp_path)) == expected == "1.0\n1.0"
    assert second.read_bytes() != first.read_bytes()


class Robot(NamedTuple):
    reach: float
    collect: int


def test_the_fields_of_other_tuples_stay_readable_in_compiled_code():
    FRAME.gower.nearest()
    assert numba.njit(lambda robot: robot.reach + robot.collect)(Robot(1.5, 2)) == 3.5


@linux_only
@pytest.mark.slow
def test_a_cache_that_cannot_grow_is_done_without(tmp_path):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))\n"
    assert run_python(full_disk + SMALL_JOB, NUMBA_CACHE_DIR=str(tmp_path)) == "[0.25 1.   0.75]"


def test_turning_compilation_off_is_named():
    code = f"try: {SMALL_JOB}\nexcept pg.GowerError as error: print(error)"
    assert "NUMBA_DISABLE_JIT is set" in run_python(code, NUMBA_DISABLE_JIT="1")
    assert run_python(code, NUMBA_DISABLE_JIT="0") == "[0.25 1.   0.75]"


@pytest.mark.slow
def test_a_processor_without_fused_multiply_add_gives_the_same_bits():
    code = """
import hashlib
rng = np.random.default_rng(0)
ratings = pl.DataFrame(rng.integers(0, 11, (6_000, 5)))
ratings = ratings.with_columns(c=rng.choice(["a", "b"], 6_000))
holed = ratings.with_columns(pl.nth(1, 2).replace(3, None))
for df in (ratings, holed):
    results = df.head(500).gower.matrix(weights={"c": 0.3}), df.gower.cluster(), df.gower.scores()
    print([hashlib.sha256(np.asarray(result).tobytes()).hexdigest() for result in results])
"""
    assert run_python(code, NUMBA_CPU_NAME="generic") == run_python(code)


@pytest.mark.slow
def test_the_cache_key_follows_any_numeric_file_and_the_compile_options(tmp_path):
    package = shutil.copytree(Path(pg.__file__).parent, tmp_path / "polars_gower")
    code = "from polars_gower.runtime.jit import cache_key; print(cache_key())"
    keys = [run_python(code, tmp_path, NUMBA_BOUNDSCHECK=checks) for checks in "01"]
    (package / "new" / "deeper").mkdir(parents=True)
    for value in (1, 2):
        (package / "new" / "deeper" / "constants.py").write_text(f"WIDTH = {value}")
        keys.append(run_python(code, tmp_path, NUMBA_BOUNDSCHECK="0"))
    assert len(set(keys)) == 4
    assert run_python(code, tmp_path, NUMBA_BOUNDSCHECK="0") == keys[-1]
