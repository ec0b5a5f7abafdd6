"""The targets of distances, searches and trees, each beside its peer in one run. Prints Markdown.

python benchmarks/targets.py [section ...]
"""

import functools
import os
from concurrent.futures import ThreadPoolExecutor

import fastcluster
import numpy as np
import peers
import polars as pl
from measuring import (
    ALONE,
    FOLDER,
    VERSUS,
    alone,
    compile_kernels,
    duration,
    heading,
    in_new_process,
    reading,
    row,
    run_sections,
    saved,
    seconds,
    size,
    verdict,
    versus,
)
from rapidfuzz import distance, process
from tables import table

import polars_gower as pg
from polars_gower.runtime.tuning import Tuning

LISTED = ["ward", "average", "complete", "weighted"]
NEAREST_PEERS = {"cKDTree": peers.nearest_by_tree, "Faiss": peers.nearest_by_faiss}
TEXT = {"kinds": {"name": pg.Text}}


@functools.cache
def yardstick():
    """T: the peer's time for average linkage on 40,000 diamonds."""
    return seconds(functools.partial(peers.linkage, table("diamonds", 40_000), "average"))


def distances():
    heading("Distances", *VERSUS)
    for name, target in (("diamonds", 10), ("lending_club", 10), ("gss_wages", 6)):
        df = table(name, 20_000)
        ours = functools.partial(df.gower.matrix, condensed=True)
        theirs = functools.partial(peers.condensed, df)
        versus(f"condensed `matrix`, {name} {df.height:,}", ours, theirs, target)
    for name in ("diamonds", "gss_wages"):
        df = table(name, 20_000)
        versus(
            f"condensed `matrix`, {name} 20,000, beside filling its array",
            functools.partial(df.gower.matrix, condensed=True),
            functools.partial(filled, df.height * (df.height - 1) // 2),
            1 / 1.6,
        )
    df = table("diamonds", 10_000)
    for work, call in (
        ("lazy `distance`, collected", df.lazy().gower.distance().collect),
        ("`max_distance` that keeps all", functools.partial(df.gower.distance, max_distance=1)),
    ):
        versus(f"{work}, diamonds 10,000, beside eager", call, df.gower.distance, 1 / 1.5)
    versus("eager `distance`, diamonds 10,000", df.gower.distance, lambda: peers.condensed(df), 6)
    names = table("records", 10_000).select("name")
    versus(
        "`matrix`, 10,000 names, beside `cdist`",
        lambda: pg.matrix(names, **TEXT),
        lambda: all_names(names),
        1 / 1.5,
    )


def filled(count):
    """A new array, written once on all threads."""
    array = np.empty(count)
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        list(pool.map(lambda part: part.fill(0.5), np.array_split(array, 16)))
    return array


def all_names(frame, rows=slice(None), **options):
    names, scorer = frame["name"].to_list(), distance.Indel.normalized_distance
    return process.cdist(
        names if rows == slice(None) else names[rows], names, scorer=scorer, workers=-1, **options
    )


def linkages():
    heading("Clustering", *VERSUS)
    for name, rows, target, methods in (
        ("diamonds", 10_000, 2, [*LISTED, "single", "centroid", "median"]),
        ("diamonds", 20_000, 20, [*LISTED, "single"]),
        ("diamonds", 20_000, 3, ["centroid", "median"]),
        ("gss_wages", 20_000, 10, [*LISTED, "single"]),
        ("lending_club", None, 4, [*LISTED, "single"]),
        ("uniform", 10_000, 4, [*LISTED, "single"]),
    ):
        df = table(name, rows)
        for method in methods:
            ours, work = functools.partial(df.gower.cluster, method=method), f"{name} {df.height:,}"
            theirs = versus(
                f"{method}, {work}", ours, functools.partial(peers.linkage, df, method), target
            )
            if method == "ward":
                versus(
                    f"ward, `square=True`, {work}",
                    functools.partial(ours, square=True),
                    theirs,
                    None,
                )
            if (name, rows, method) == ("diamonds", 10_000, "average"):
                for other in ("clustroid", "minimax"):
                    versus(
                        f"{other}, {work}, beside average",
                        functools.partial(ours, method=other),
                        theirs,
                        1,
                    )
    df = table("diamonds", 3_000)
    versus(
        "divisive, diamonds 3,000, beside R",
        lambda: df.gower.cluster(method="divisive"),
        peers.diana_seconds(df),
        10,
    )


def exactness():
    heading(
        "Greatest relative difference from fastcluster's heights, 20,000 rows without ties",
        "Table",
        *LISTED,
        "single",
    )
    # At this size, tables with nulls are not narrow unless they are told so.
    narrow = Tuning(most_tree_cost_if_narrow=np.inf)
    for name, options in (("tie_free", {}), ("few_nulls", {}), ("few_nulls", {"_tuning": narrow})):
        df, cells = table(name, 20_000), []
        distances = peers.condensed_with_nulls(df)
        for method in [*LISTED, "single"]:
            power = 2 if method == "ward" else 1
            merges = fastcluster.linkage(distances ** (1 / power), method, preserve_input=False)
            found = df.gower.cluster(method=method, **options)["height"].to_numpy()
            difference = np.abs(found / merges[:, 2] ** power - 1).max()
            cells.append(verdict(f"{difference:.0e}", difference < 1e-9))
        row(f"{name}, by searches" if options else name, *cells)


def searches():
    heading("Neighbours, scores, clustroids and groups", *VERSUS)
    for name, rows, peers_to_try in (
        ("diamonds", None, NEAREST_PEERS),
        ("flights", 100_000, NEAREST_PEERS),
        ("lending_club", None, NEAREST_PEERS),
        # On these the tree takes minutes.
        ("uniform", 50_000, ["Faiss"]),
        ("normal_32", 50_000, ["Faiss"]),
    ):
        df = table(name, rows)
        times = {
            peer: seconds(functools.partial(NEAREST_PEERS[peer], df, 5)) for peer in peers_to_try
        }
        quickest = min(times, key=times.get)
        work = f"`nearest(k=5)`, {name} {df.height:,}, beside {quickest}"
        versus(work, functools.partial(df.gower.nearest, k=5), times[quickest], 5)
    df = table("diamonds", 20_000)
    versus(
        "`scores`, k = 2 to 10, diamonds 20,000",
        df.gower.scores,
        lambda: peers.scores(df, range(2, 11)),
        20,
    )
    spec, labelled = table("diamonds").gower.fit(), table("diamonds").gower.with_clusters(k=8)
    versus(
        "`clustroids`, 8 clusters, all diamonds",
        lambda: labelled.gower.clustroids(spec=spec),
        lambda: peers.clustroids(labelled),
        10,
    )
    groups = table("tie_free", 200_000).with_columns(group=pl.int_range(pl.len()) // 20)
    versus(
        "`with_clusters(k=2)`, 10,000 groups of 20",
        lambda: groups.gower.with_clusters(k=2, by="group"),
        lambda: peers.labels_by_group(groups, "group", 2),
        10,
    )
    people = table("records", 100_000)

    def every_name():  # In slices, since the whole matrix would take 40 GB.
        for start in range(0, people.height, 5_000):
            all_names(people, slice(start, start + 5_000))

    versus(
        "near-duplicates, 100,000 records, beside `cdist`",
        lambda: people.gower.distance(max_distance=0.05, **TEXT),
        every_name,
        1,
    )


def small():
    heading(
        "Small tables: the call that fares worst beside its peer",
        "Table",
        "Call",
        "Ours",
        "Peer",
        "Target",
    )
    for name in ("diamonds", "gss_wages", "lending_club", "uniform", "flights"):
        for rows in (100, 300, 2_000):
            df = table(name, rows)
            calls = {
                method: (
                    functools.partial(df.gower.cluster, method=method),
                    functools.partial(peers.linkage, df, method),
                )
                for method in [*LISTED, "single", "centroid", "median"]
            }
            calls["nearest"] = (
                functools.partial(df.gower.nearest, k=5),
                *(functools.partial(peer, df, 5) for peer in NEAREST_PEERS.values()),
            )
            times = {
                call: (seconds(ours, 0.2, 15), min(seconds(peer, 0.2, 15) for peer in theirs))
                for call, (ours, *theirs) in calls.items()
            }
            call, (ours, theirs) = max(times.items(), key=lambda item: item[1][0] - item[1][1])
            row(
                f"{name} {rows:,}",
                call,
                duration(ours),
                duration(theirs),
                verdict("peer + 5 ms", ours < theirs + 0.005),
            )


def stalls():
    methods = [*LISTED, "single"]
    heading(
        f"Tables built to stall, 20,000 rows in 300 MB; target T = {duration(yardstick())}",
        "Table",
        *methods,
    )
    for name in (
        "categories",
        "grid",
        "growing_gaps",
        "clump",
        "nulls_30",
        "sparse_flags",
        "scales",
        "all_equal",
    ):
        cluster = functools.partial(table(name, 20_000).gower.cluster, memory_limit=300e6)
        times = [seconds(functools.partial(cluster, method=method), most=1) for method in methods]
        row(name, *(verdict(duration(taken), taken < yardstick()) for taken in times))


def large():
    limit = yardstick()
    heading(f"Large tables; T = {duration(limit)}", *ALONE)
    flights = table("flights")
    million = table("million", 1_000_000)
    people = table("records", 50_000)
    for method, share in (("ward", 1), ("average", 1), ("single", 1), ("complete", 2)):
        alone(
            f"{method}, flights 336,776",
            flights,
            f"df.gower.cluster(method={method!r})",
            share * limit,
            4e9,
        )
    alone("ward, military 1,414,593", table("military"), "df.gower.cluster()", limit / 10)
    for method in ("ward", "average"):
        alone(f"{method}, million", million, f"df.gower.cluster(method={method!r})", 5 * limit, 8e9)
    alone(
        "average, 50,000 records with names",
        people,
        "df.gower.cluster(method='average', kinds={'name': pg.Text})",
        None,
        8e9,
    )


def ten_million():
    heading(
        "Ward on ten million distinct rows",
        "Table",
        "A million",
        "Ten million",
        "Ratio",
        "Peak memory",
    )
    for name in ("million", "noisy_diamonds"):
        (small, _), (large, peak) = (
            in_new_process("df.gower.cluster()", reading(table(name, rows)))
            for rows in (1_000_000, 10_000_000)
        )
        ratio = verdict(f"{large / small:.1f}x", large <= 15 * small)
        row(name, duration(small), duration(large), ratio, verdict(size(peak), peak < 16e9))


def streams():
    heading("Memory and streaming", *ALONE)
    diamonds, out = table("diamonds"), repr(str(FOLDER / "out.parquet"))
    alone(
        "lazy `distance` to Parquet, 20,000 rows",
        table("diamonds", 20_000),
        f"df.lazy().gower.distance().sink_parquet({out})",
        None,
        600e6,
    )
    alone(
        "near-duplicates, 100,000 records",
        table("records", 100_000),
        "df.gower.distance(max_distance=0.05, kinds={'name': pg.Text})",
        None,
        2e9,
    )
    alone(
        "`clustroids`, 8 clusters, all diamonds",
        diamonds.gower.with_clusters(k=8),
        f"df.gower.clustroids(on={diamonds.columns})",
        None,
        500e6,
    )
    labelled, rng = table("diamonds", 50_000).gower.with_clusters(k=8), np.random.default_rng(1)
    for rows in (1_000_000, 10_000_000):
        new = diamonds[rng.integers(0, diamonds.height, rows)].with_columns(
            pl.col("price") + rng.integers(-50, 50, rows)
        )
        code = f"pl.scan_parquet({saved(new)}).gower.assign(df, on={diamonds.columns})"
        code += f".sink_parquet({out})"
        alone(f"`assign`, {rows:,} rows, Parquet to Parquet", labelled, code, None, 1e9)


def starts():
    heading("Starting up", "Work", "Time", "Target")
    taken = min(in_new_process("import polars_gower", "import polars")[0] for _ in range(5))
    row("`import polars_gower` after Polars", duration(taken), verdict("100 ms", taken < 0.1))
    for rows, limits in ((300, (8, 1.5)), (100_000, (20, None))):
        work = f"{reading(table('flights', rows))}\ndf.gower.cluster()"
        env = os.environ | {"NUMBA_CACHE_DIR": str(FOLDER / f"cache_{rows}")}
        for state, limit, runs in zip(
            ("nothing compiled", "compiled before"), limits, (1, 3), strict=True
        ):
            taken = seconds(functools.partial(in_new_process, work, "", env), 5, runs)
            row(
                f"a new process clusters {rows:,} flights, {state}",
                duration(taken),
                verdict(duration(limit), taken < limit) if limit else "",
            )


def dask():
    from dask.distributed import Client, LocalCluster

    heading(
        "Dask: two single-thread workers beside local threads",
        "Work",
        "Dask",
        "Threads",
        "Ratio",
        "Target",
    )
    flights = table("flights")
    options = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            scheduler_kwargs={"dashboard": False},
            **options,
        ) as workers,
        Client(workers) as client,
    ):
        for k in (1, 5):
            local = seconds(functools.partial(flights.gower.nearest, k=k), 6)
            versus(
                f"`nearest(k={k})`, all of flights",
                functools.partial(flights.gower.nearest, k=k, executor=client),
                local,
                1 / 1.5,
            )


SECTIONS = [
    distances,
    linkages,
    exactness,
    searches,
    small,
    stalls,
    large,
    ten_million,
    streams,
    starts,
    dask,
]

if __name__ == "__main__":
    compile_kernels()
    run_sections(SECTIONS)
