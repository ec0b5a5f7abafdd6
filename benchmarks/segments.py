"""The targets of k-medoids, HDBSCAN, `refine` and `embed`. Prints Markdown.

python benchmarks/segments.py [section ...]
"""

from functools import partial

import numpy as np
import peers
import polars as pl
from measuring import (
    ALONE,
    VERSUS,
    alone,
    compile_kernels,
    duration,
    heading,
    row,
    run_sections,
    seconds,
    through_each_interface,
    verdict,
    versus,
)
from tables import table

import polars_gower as pg

CALLS = {
    "k-medoids": partial(pg.with_clusters, k=8, method="pam"),
    "HDBSCAN": partial(pg.with_clusters, method="hdbscan", min_size=20),
    "`refine`": partial(pg.with_clusters, k=8, refine=True),
    "`embed`": pg.embed,
    "`scores(stability=3)`": partial(pg.scores, stability=3),
}
SMALL_TABLES = ["penguins", "plantTraits", "Cars93", "birthwt", "pbc", "Carseats", "Salaries"]
SMALL_TABLES += ["HousePrices", "attrition", "credit_data"]


def beside_peers():
    heading("Beside the peer's matrix", *VERSUS)
    for name, hdbscan_target in (("diamonds", 50), ("lending_club", 10)):
        df = table(name, 15_000)
        ours, theirs = partial(CALLS["k-medoids"], df), partial(peers.k_medoids, df, 8)
        versus(f"k-medoids, {name} {df.height:,}", ours, theirs, 5)
        ours = partial(df.gower.with_clusters, method="hdbscan")
        theirs = partial(peers.hdbscan, df, 50)
        versus(f"HDBSCAN, {name} {df.height:,}", ours, theirs, hdbscan_target)


def beside_trees():
    heading("Beside our own trees", *VERSUS)
    for name, df in (("flights", table("flights")), ("million", table("million", 1_000_000))):
        labels = df.gower.with_clusters
        single, hdbscan = partial(labels, 8, method="single"), partial(labels, method="hdbscan")
        versus(f"HDBSCAN beside single linkage, {name}", hdbscan, single, 1 / 2)
        ward = versus(f"`embed` beside Ward, {name}", df.gower.embed, partial(labels, 8), 1)
        versus(f"`refine` beside Ward, {name}", partial(labels, 8, refine=True), ward, 1 / 2)
    heading("k-medoids in a process of its own", *ALONE)
    code = "df.gower.with_clusters(8, method='pam')"
    alone("flights 100,000", table("flights", 100_000), code, most_bytes=1e9)


def against_pam():
    """Negative is better than R. Both may pick any row."""
    ks, excess = [2, 3, 4, 5, 8, 12], []
    heading("Total distance above R's `pam`", "Table", *(f"k = {k}" for k in ks))
    for name in SMALL_TABLES:
        df = table(name, 2_000)
        distances, totals = df.gower.matrix(), []
        for k in ks:
            found = df.gower.with_clusters(k, method="pam", details=True, prefer_complete=False)
            totals.append(distances[found["is_clustroid"].to_numpy()].min(axis=0).sum())
        excess.append(totals / peers.pam_totals(distances, ks) - 1)
        row(f"{name} {df.height:,}", *(f"{each:+.2%}" for each in excess[-1]))
    print(f"\nMean {np.mean(excess):+.2%} ({verdict('1%', np.mean(excess) <= 0.01)}),", end=" ")
    print(f"worst {np.max(excess):+.2%} ({verdict('3%', np.max(excess) < 0.03)})")


def scores_beside_embed():
    heading("Growth from 40,000 rows to 160,000", "Table", "`scores` of 8 labels", "`embed`")
    hours = {"hour": pg.Circular(24), "month": pg.Circular(12)}
    capped = {pl.selectors.numeric(): pg.Numeric(quantiles=(0.05, 0.95))}
    for title, name, kinds in (
        ("Plain", "noisy_diamonds", None),
        ("Gaps beyond the range", "noisy_diamonds", capped),
        ("Circles and nulls", "flights", hours),
        ("Patterns of nulls", "more_gss_wages", None),
    ):
        frames = [table(name, rows) for rows in (40_000, 160_000)]
        frames = [frame.with_columns(cluster=pl.int_range(pl.len()) % 8) for frame in frames]
        cells = []
        for verb in (partial(pg.scores, cluster="cluster"), pg.embed):
            small, large = (seconds(partial(verb, frame, kinds=kinds)) for frame in frames)
            cells.append(f"{duration(small)} to {duration(large)}, {large / small:.1f}x")
        row(title, *cells)


def interfaces():
    heading("Each interface", "Work", "Eager", "Lazy", "Sink")
    for name, rows in (("storms", 100), ("hotel_rates", 10_000), ("us_employment", 100_000)):
        for work, call in CALLS.items():
            through_each_interface(f"{work}, {name} {rows:,}", table(name, rows), call)


if __name__ == "__main__":
    compile_kernels()
    for call in CALLS.values():
        call(table("gss_wages", 5_000))
    run_sections([beside_peers, beside_trees, against_pam, scores_beside_embed, interfaces])
