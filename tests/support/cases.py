"""The generated tables on which the algorithms are tested, each with its options."""

import generators
import numpy as np
import polars as pl

import polars_gower as pg

GENERATED = ["tie_free", "few_nulls", "copies", "categories", "grid", "growing_gaps", "clump"]
GENERATED += ["many_nulls", "sparse_flags", "scales", "all_equal"]


def every_term(rows, rng):
    """A table, and the options that give it every kind of term."""
    letters = rng.choice(list("abc"), (rows, 6))
    frame = pl.DataFrame(
        {
            "x": rng.integers(0, 20, rows) * 1.0,
            "y": rng.normal(size=rows),
            "hour": rng.integers(0, 24, rows),
            "flag": rng.random(rows) < 0.3,
            "name": ["".join(row[: rng.integers(7)]) for row in letters],
            "c": rng.choice(list("uvw"), rows),
        }
    )
    kinds = {
        "x": pg.Numeric(range=8),
        "y": pg.Numeric(power=2),
        "hour": pg.Circular(24),
        "flag": pg.Asymmetric,
        "name": pg.Text,
    }
    return generators.with_nulls(frame, 0.1, rng), {"kinds": kinds, "weights": {"x": 3, "c": 0.5}}


def cases(rows, seed=0):
    """Each table's name, frame and distance options."""
    rng = np.random.default_rng(seed)
    for name in GENERATED:
        frame = getattr(generators, name)(rows, rng)
        # Their outliers and unique labels are meant.
        kind = {"clump": pg.Numeric, "scales": pg.Numeric, "all_equal": pg.Categorical}.get(name)
        yield name, frame, {"kinds": dict.fromkeys(frame.columns, kind)} if kind else {}
    frame, options = every_term(rows, rng)
    yield "every_kind", frame, options
    yield "blocks", frame, options | {"combine": "blocks"}
    yield "sum", generators.few_nulls(rows, rng), {"combine": "sum", "weights": {"x1": 2.5}}
    flags = generators.sparse_flags(rows, rng)
    yield "asymmetric", flags, {"kinds": dict.fromkeys(flags.columns, pg.Asymmetric)}
    unscaled = {"x0": pg.Numeric(scaled=False), "x1": pg.Asymmetric}
    yield "unscaled", generators.grid(rows, rng).with_columns(pl.col("x1") % 2), {"kinds": unscaled}
    yield "nulls differ", frame, options | {"nulls": "differ"}
