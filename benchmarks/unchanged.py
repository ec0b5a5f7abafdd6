"""Whether every verb gives the bits that another checkout gives, and in what time. Prints Markdown.

git worktree add ../before HEAD~1
python benchmarks/unchanged.py ../before [part of a work's name ...]
"""

import os
import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from measuring import FOLDER, duration, heading, row, seconds
from tables import table

import polars_gower as pg

ROUNDS = 2  # The checkouts take turns, since the machine's speed drifts.
LINKAGES = ["ward", "average", "complete", "weighted", "single", "hdbscan"]
ON_A_MATRIX = ["centroid", "median", "clustroid", "minimax", "divisive"]


def scenes():
    """Each table with the options that define its distance, its ids and its groups."""
    yield "diamonds", table("diamonds", 20_000), {}
    yield "gss_wages", table("gss_wages", 12_000), {"by": "gender"}
    yield "lending_club", table("lending_club", 6_000), {"weights": "balanced"}
    flights = table("flights", 30_000).with_row_index("id").sample(fraction=1, shuffle=True, seed=0)
    yield "flights", flights, {"id": "id"}
    storms = table("storms", 4_000).with_columns(
        is_hurricane=pl.col("wind") > 63, letters=pl.col("name").str.split("")
    )
    kinds = {
        "name": pg.Text,
        "letters": pg.Set,
        "hour": pg.Circular(24),
        "category": pg.Ordinal,
        "is_hurricane": pg.Asymmetric,
        "pressure": pg.Numeric(quantiles=(0.05, 0.95), power=2),
        "month": pg.Custom(np.not_equal),
    }
    yield "storms, every kind", storms, {"kinds": kinds}
    yield "penguins", table("penguins"), {"nulls": "differ", "combine": "blocks"}


def calls(df, options):
    small, new = df.head(1_500), df.gather_every(7).reverse()
    own = partial(dict, **options, prefix="_")
    labelled = df.with_columns(label=pl.int_range(pl.len()) % 6)
    named = own(on=pl.exclude("label"), cluster="label")
    yield "fit", partial(pg.fit, df, **options)
    yield "contributions", partial(pg.contributions, df, **own())
    yield "distance", partial(pg.distance, small, **own())
    yield "explain", partial(pg.distance, small[:300], new[:100], explain=True, **own())
    yield "close pairs", partial(pg.distance, df, max_distance=0.004, **own())
    yield "matrix", partial(pg.matrix, small, **{n: v for n, v in options.items() if n != "by"})
    for ties in ("first", "all", "random"):
        yield f"nearest, {ties}", partial(pg.nearest, df, k=3, ties=ties, **own())
        yield f"impute, {ties}", partial(pg.impute, df, ties=ties, **options)
    for replace in (True, False):
        join = partial(pg.join_nearest, new, df[1::2], k=2, replace=replace, **own())
        yield f"join_nearest, {replace=}", join
    yield "assign", partial(pg.assign, new, labelled, **named)
    for method in LINKAGES + ON_A_MATRIX:
        rows = small if method in ON_A_MATRIX else df
        yield method, partial(pg.cluster, rows, method=method, **own())
    for name, stop in {
        "details": {"k": 5, "details": True},
        "pam": {"k": 5, "method": "pam"},
        "refine": {"k": 5, "refine": True},
        "max_radius": {"max_radius": 0.3},
        "noise": {"method": "hdbscan", "min_size": 20, "details": True},
    }.items():
        yield name, partial(pg.with_clusters, df, **stop, **own())
    yield "scores", partial(pg.scores, df, **own())
    yield "stability", partial(pg.scores, small, [3, 4], stability=2, **own())
    yield "embed", partial(pg.embed, df, **own())
    for verb in (pg.scores, pg.clustroids, pg.profile):
        yield f"{verb.__name__} of labels", partial(verb, labelled, **named)


def measure(path, wanted):
    found = {}
    for scene, df, options in scenes():
        for name, call in calls(df, options):
            if any(part in f"{name}, {scene}" for part in wanted):
                found[f"{name}, {scene}"] = call(), seconds(call, patience=0.15)
    Path(path).write_bytes(pickle.dumps(found))


def measured_in(checkout, wanted):
    env, path = os.environ | {"PYTHONPATH": str(checkout.resolve())}, FOLDER / "found.pickle"
    subprocess.run([sys.executable, __file__, "--measure", path, *wanted], env=env, check=True)
    return pickle.loads(path.read_bytes())


def difference(ours, theirs):
    if isinstance(ours, np.ndarray):
        return "" if np.array_equal(ours, theirs, equal_nan=True) else "differs"
    if ours.equals(theirs):
        return ""
    floats = pl.selectors.float()
    if not ours.drop(floats).equals(theirs.drop(floats)):
        return "differs"
    return f"by {np.nanmax(np.abs((ours.select(floats) - theirs.select(floats)).to_numpy())):.1g}"


def compare(checkout, wanted):
    checkouts = (Path(__file__).parents[1], checkout)
    runs = [[measured_in(each, wanted) for each in checkouts] for _ in range(ROUNDS)]
    heading(f"Beside {checkout}", "Work", "Now", "Then", "Now over then", "Result")
    ratios, changed = [], 0
    for work in runs[0][0]:
        now, then = (min(run[side][work][1] for run in runs) for side in (0, 1))
        change = difference(*(found[work][0] for found in runs[0]))
        ratios, changed = [*ratios, now / then], changed + bool(change)
        row(work, duration(now), duration(then), f"{now / then:.2f}", change or "the same")
    slower = sum(ratio > 1.05 for ratio in ratios)
    print(f"\n{changed} of {len(ratios)} results differ, and {slower} calls are over 5% slower.")
    print(f"The median ratio of the times is {np.median(ratios):.2f}.")


if __name__ == "__main__":
    if sys.argv[1] == "--measure":
        measure(sys.argv[2], sys.argv[3:])
    else:
        compare(Path(sys.argv[1]), sys.argv[2:] or [""])
