"""Small batches against an index, beside a plain Polars scan of the table. Prints Markdown.

python benchmarks/serving.py [one_row batches estimator threads memory]
"""

import itertools
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import polars as pl
import psutil
from measuring import duration, heading, row, run_sections, seconds, verdict
from tables import table

import polars_gower as pg
from polars_gower.sklearn import GowerClustering

TABLES = {"flights": None, "million": 1_000_000, "diamonds": None, "loans": None}
HELD_OUT = 10_000
CALLS = 300


@cache
def split(name):
    """The table's index, with labels, and rows that it has not seen."""
    shuffled = table(name, TABLES[name]).sample(fraction=1, shuffle=True, seed=0)
    count = min(HELD_OUT, shuffled.height // 10)
    known = shuffled[count:].with_columns(cluster=pl.int_range(pl.len()) % 8)
    return known.gower.index(), shuffled[:count]


def plain_scan(known, columns, k, engine, new):
    """What a user would write: the mean term of each row, and then the least."""
    terms = []
    for name, kind, low, high in columns:
        column, value = pl.col(name), new[name]
        if kind == "Numeric":
            gap = column.to_physical() - value.to_physical().item()
            terms.append(gap.abs() / ((high - low) or 1))
        else:
            terms.append(column != pl.lit(value.item(), value.dtype))
    distance = pl.mean_horizontal(terms)
    return known.select(distance.arg_min() if k == 1 else distance.bottom_k(k)).collect(
        engine=engine
    )


def scan_seconds(index, k, new):
    """With the quicker of Polars' two engines."""
    scan = partial(
        plain_scan, index.table.lazy(), index.spec["column", "kind", "low", "high"].rows(), k
    )
    return min(
        usual_seconds(partial(scan, each), new, 40)[0] for each in ("in-memory", "streaming")
    )


def usual_seconds(work, new, calls=CALLS):
    """The median and the 99th percentile, over calls that each get another one-row frame."""
    times = []
    for one in itertools.islice(new.iter_slices(1), calls):
        start = time.perf_counter()
        work(one)
        times.append(time.perf_counter() - start)
    return statistics.median(times), statistics.quantiles(times, n=100, method="inclusive")[-1]


def verbs(index):
    yield "`assign`", 1, partial(pg.assign, labelled=index, prefix="_")
    yield "`nearest(k=5)`", 5, partial(pg.nearest, other=index, k=5)


def one_row():
    heading("One row", "Work", "First call", "Median", "99th", "Plain scan", "Ratio", "Target")
    for name in TABLES:
        index, new = split(name)
        for verb, k, work in verbs(index):
            first = seconds(partial(work, new[-1:]), most=1)
            ours, slowest = usual_seconds(work, new)
            theirs = scan_seconds(index, k, new)
            target = verdict("5x", theirs > 5 * ours) if name in ("flights", "million") else ""
            times = map(duration, (first, ours, slowest, theirs))
            row(f"{verb}, {name}", *times, f"{theirs / ours:.1f}x", target)


def batches():
    heading("Batches", "Work", "100 rows", "10,000 rows", "10,000 rows, without an index")
    for name in TABLES:
        index, new = split(name)
        many = new.sample(10_000, with_replacement=new.height < 10_000, seed=0)
        for verb, k, work in verbs(index):
            as_table = {"labelled" if k == 1 else "other": index.table, "spec": index.spec}
            ways = (partial(work, new[:100]), partial(work, many), partial(work, many, **as_table))
            row(f"{verb}, {name}", *(duration(seconds(way)) for way in ways))


def estimator():
    heading("`GowerClustering.predict` of one row", "Table", "`predict`", "`assign`", "Target")
    for name in ("flights", "million"):
        index, new = split(name)
        model = GowerClustering(8).fit(index.table.drop("cluster"))
        ours, _ = usual_seconds(model.predict, new)
        verb, _ = usual_seconds(partial(pg.assign, labelled=index, prefix="_"), new)
        row(name, duration(ours), duration(verb), verdict("within 1 ms", ours < verb + 1e-3))


def memory():
    heading("Resident memory over one-row calls against flights", "Calls so far", "Memory")
    index, new = split("flights")
    works = [work for _, _, work in verbs(index)] + [partial(pg.impute, donors=index)]
    for done, one in enumerate(new.iter_slices(1), 1):
        for work in works:
            work(one)
        if done % 2_000 == 0:
            row(f"{done * len(works):,}", f"{psutil.Process().memory_info().rss / 1e6:.1f} MB")


def threads():
    heading("One-row calls of `assign` a second, on flights", "Threads", "Calls")
    index, new = split("flights")
    work, rows = partial(pg.assign, labelled=index, prefix="_"), list(new[:1_000].iter_slices(1))
    for count in (1, 2, 8):
        with ThreadPoolExecutor(count) as pool:
            taken = seconds(lambda pool=pool: list(pool.map(work, rows)))
        row(count, f"{len(rows) / taken:,.0f}")


if __name__ == "__main__":
    run_sections([one_row, batches, estimator, threads, memory])
