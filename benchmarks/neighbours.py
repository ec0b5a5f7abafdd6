"""The targets of `impute`, one-to-one matching and the sparse graph. Prints Markdown.

python benchmarks/neighbours.py [section ...]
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
    heading,
    row,
    run_sections,
    through_each_interface,
    verdict,
    versus,
)
from tables import table

import polars_gower as pg
from polars_gower.sklearn import GowerNeighborsTransformer

MATCH = partial(pg.join_nearest, replace=False, prefix="match_")


def cases_first(frame, column, shift):
    """The rows in a random order, in which high values of a column come early, as cases do."""
    places = frame[column].rank().fill_null(0).to_numpy() / frame.height
    return frame[np.argsort(np.random.default_rng(0).normal(size=frame.height) - shift * places)]


def beside_peers():
    heading("Beside the peers", *VERSUS)
    df = table("gss_wages", 20_000)
    versus("`impute`, gss_wages 20,000", df.gower.impute, partial(peers.imputed, df, 5), 20)
    df = table("flights")
    versus(
        "`impute` beside `nearest`, flights", df.gower.impute, partial(df.gower.nearest, k=5), 1 / 3
    )
    for name, shift in (("like", 0), ("larger than", 4), ("much larger than", 20)):
        df = cases_first(table("diamonds", 52_000), "carat", shift)
        sides = df[:2_000], df[2_000:]
        work = f"matching 2,000 diamonds to 50,000, cases {name} the controls"
        versus(work, partial(MATCH, *sides), partial(peers.matching, *sides), 5)
    df = table("diamonds")
    graph = partial(GowerNeighborsTransformer().fit_transform, df)
    versus("the graph beside `nearest`, diamonds", graph, partial(df.gower.nearest, k=5), 1 / 1.2)


def memory():
    heading("In a process of its own", *ALONE)
    alone("`impute`, flights", table("flights"), "df.gower.impute()", most_bytes=2e9)
    code = (
        "df[:20_000].gower.join_nearest(df[20_000:], replace=False, max_distance=0.05, prefix='m')"
    )
    df = cases_first(table("flights", 320_000), "dep_delay", 4)
    alone("matching 20,000 flights to 300,000, `max_distance=0.05`", df, code, most_bytes=2e9)
    # The table is sorted by patient, so these cases crowd into one corner of the controls.
    code = "df[:10_000].gower.join_nearest(df[1::2], replace=False)"
    alone("matching the first 10,000 of nafld2 to 50,000", table("nafld2", 100_000), code)


def coarse_and_tied():
    heading("Coarse tables, in a process of their own", *ALONE)
    rng = np.random.default_rng(0)
    ages = rng.normal(np.repeat([65, 50], [20_000, 200_000]), 13).round().astype(int)
    df = pl.DataFrame({"age": ages, "sex": rng.choice(["f", "m"], len(ages))})
    code = "df[:20_000].gower.join_nearest(df[20_000:], replace=False)"
    alone("matching 20,000 to 200,000 on whole ages and sex", df, code, 2, 1e9)

    heading("Many ties, and many nulls", *VERSUS)
    rows = 30_000
    for names, numbers in (
        ("unique", np.arange(rows)),
        ("repeated", rng.integers(rows, size=rows)),
    ):
        df = pl.DataFrame({"name": [f"n{number}" for number in numbers]})
        df = df.with_columns(a=rng.choice(list("xy"), rows), b=rng.choice(list("uvw"), rows))
        holed = df.with_columns(b=pl.when(pl.Series(rng.random(rows) > 0.2)).then("b"))
        for verb, frame, ties in ((pg.nearest, df, "random"), (pg.impute, holed, "all")):
            work = f'`{verb.__name__}`, {names} names, "{ties}" ties beside "first"'
            ours, first = (partial(verb, frame, ties=each) for each in (ties, "first"))
            versus(work, ours, first, 1 / 5 if names == "unique" else None)

    numbers = np.where(rng.random((6_000, 30)) < 0.3, np.nan, rng.normal(size=(6_000, 30)))
    df = pl.DataFrame(numbers, nan_to_null=True).with_columns(table("records", 6_000)["name"])
    ours, matrix = (partial(verb, df, kinds={"name": pg.Text}) for verb in (pg.impute, pg.matrix))
    versus("`impute` beside `matrix`, with Text and 30% nulls", ours, matrix, 1 / 2)


def donors():
    heading("On public tables", "Measure", "Found", "Expected")
    titanic = table("TitanicSurvival")
    lacks_age = titanic["age"].is_null()
    tied = (
        titanic.filter(lacks_age)
        .with_row_index()
        .gower.join_nearest(titanic.filter(~lacks_age), on=titanic.columns, ties="all")
    )
    expected = tied.group_by("index").agg(pl.col("age_right").mean())["age_right"].mean()
    found = titanic.gower.impute(k=1, ties="random").filter(lacks_age)["age"].mean()
    aim = verdict(f"{expected:.1f}, over all tied donors", abs(found - expected) < 2)
    row("TitanicSurvival: the mean imputed age", f"{found:.1f}", aim)

    lalonde = table("lalonde").with_row_index("id")
    cases, controls = (lalonde.filter(treat=flag).drop("treat", "re78") for flag in (1, 0))
    uses = MATCH(cases, controls, id="id")["id_right"].drop_nulls().unique_counts()
    row(f"lalonde: the most uses of a control, in {len(uses)} matches", uses.max(), 1)
    row(
        "lalonde: cases without a control, k = 3",
        MATCH(cases, controls, k=3)["match_rank"].null_count(),
        0,
    )


def match_a_tenth(frame, controls):
    return MATCH(frame.gather_every(10), controls)


def interfaces():
    heading("Each interface", "Work", "Eager", "Lazy", "Sink")
    for name, rows, column in (
        ("storms", 100, "wind"),
        ("gss_abortion", 10_000, "age"),
        ("us_employment", 100_000, "Month"),
    ):
        df = table(name, rows)
        for work, call in {
            "`impute`": pg.impute,
            "`impute`, random ties": partial(pg.impute, k=1, ties="random"),
            "`nearest`, random ties": partial(pg.nearest, k=5, ties="random"),
            "`nearest`, `within`": partial(pg.nearest, k=5, within={column: 1}),
            '`nearest`, `nulls="differ"`': partial(pg.nearest, k=5, nulls="differ"),
            "matching a tenth": partial(match_a_tenth, controls=df.gather_every(2, offset=1)),
        }.items():
            through_each_interface(f"{work}, {name} {rows:,}", df, call)


if __name__ == "__main__":
    compile_kernels()
    small = table("gss_wages", 5_000)
    MATCH(small.gower.impute(ties="random")[:500], small)
    run_sections([beside_peers, memory, coarse_and_tied, donors, interfaces])
