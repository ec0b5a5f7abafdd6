"""Timing, peak memory and the printed report."""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import polars as pl
from peak import peak_bytes
from tables import table

import polars_gower as pg

warnings.simplefilter("ignore", pg.GowerWarning)

_SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(_SCRATCH.name)
VERSUS = ("Work", "Ours", "Peer", "Ratio", "Target")
ALONE = ("Work", "Time", "Peak memory", "Target")
_CHILD = """
import json, time, warnings
from peak import peak_bytes
warnings.simplefilter("ignore")
{setup}
start = time.perf_counter()
{work}
seconds = time.perf_counter() - start
print(json.dumps([seconds, peak_bytes()]))
"""


def compile_kernels():
    """Run every kernel once, so that no timing includes compiling or loading one."""
    text = {"kinds": {"name": pg.Text}}
    for name, rows, options in (
        ("records", 3_000, text),
        ("gss_wages", 12_000, {}),
        ("sparse_flags", 9_000, {}),
    ):
        df = table(name, rows)
        for method in ("ward", "average", "single"):
            df.gower.with_clusters(max_radius=0.2, method=method, details=True, **options)
        df.gower.distance(max_distance=0.001, **options)
        df.head(3_000).gower.matrix(**options)
    table("identical", 9).gower.cluster()
    table("uniform", 600).gower.nearest()
    table("uniform", 9_000).gower.nearest(table("uniform", 9_000).reverse())
    table("growing_gaps", 5_300).gower.cluster()
    for method in ("ward", "complete"):
        table("flights", 100_000).gower.cluster(method=method)
    small = table("diamonds", 50)
    for method in ("centroid", "clustroid", "minimax", "divisive"):
        small.gower.cluster(method=method)
    small.select(pl.col("cut").str.split("")).gower.distance(explain=True, kinds={"cut": pg.Set})


def with_peak(work):
    """The seconds that some work takes, and the most memory that it adds. Linux only."""
    Path("/proc/self/clear_refs").write_text("5")
    before, taken = peak_bytes(), seconds(work, 0.4, 3)
    return taken, max(0, peak_bytes() - before)


def seconds(work, patience=1.5, most=7):
    """The best of several runs, for as long as they fit in `patience` seconds together."""
    times = []
    while len(times) < most and sum(times) < patience:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        del result
    return min(times)


def in_new_process(work, setup="import polars as pl, polars_gower as pg", env=None):
    """The seconds that some code takes, and the peak memory of its whole process. Linux only."""
    return run_script(_CHILD.format(setup=setup, work=work), env)


def run_script(code, env=None):
    """Run code in a new process, and read the JSON that it prints last."""
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=Path(__file__).parent,
        env=env,
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(done.stdout.splitlines()[-1])


def saved(frame):
    frame.write_parquet(path := FOLDER / f"{len(list(FOLDER.iterdir()))}.parquet")
    return repr(str(path))


def reading(frame):
    """Code that gives a new process this frame, as `df`."""
    return (
        f"import polars as pl, polars_gower as pg\ndf = pl.read_parquet({saved(frame)}).rechunk()"
    )


def duration(value):
    return f"{value * 1e3:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def size(value):
    return f"{value / 1e6:.0f} MB" if value < 1e9 else f"{value / 1e9:.1f} GB"


def heading(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def verdict(target, is_met):
    return target if is_met else f"**missed:** {target}"


def versus(work, ours, theirs, target):
    """`theirs` is the peer's work, or the seconds that it took."""
    theirs, ours = seconds(theirs) if callable(theirs) else theirs, seconds(ours, patience=4)
    aim = verdict(f"{target:.2g}x", theirs / ours >= target) if target else ""
    row(work, duration(ours), duration(theirs), f"{theirs / ours:.1f}x", aim)
    return theirs


def alone(work, frame, code, most_seconds=None, most_bytes=None):
    """Run `code` on the frame `df` in a process of its own."""
    taken, peak = in_new_process(code, reading(frame))
    aims = [verdict(duration(most_seconds), taken < most_seconds)] if most_seconds else []
    aims += [verdict(size(most_bytes), peak < most_bytes)] if most_bytes else []
    row(work, duration(taken), size(peak), ", ".join(aims))


def through_each_interface(work, frame, call):
    """A row of the times of `call`: eager, collected, and from Parquet to Parquet."""
    frame.write_parquet(source := FOLDER / "source.parquet")
    ways = (
        lambda: call(frame),
        lambda: call(frame.lazy()).collect(),
        lambda: call(pl.scan_parquet(source)).sink_parquet(FOLDER / "sink.parquet"),
    )
    row(work, *(duration(seconds(way, patience=0.5)) for way in ways))


def run_sections(sections):
    """Those that the command line names, or else all."""
    for section in sections:
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            section()
