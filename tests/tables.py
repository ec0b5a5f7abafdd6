"""Seeded tables, most of them built to be awkward: ties, nulls, copies and lopsided scales."""

import numpy as np
import polars as pl

import polars_gower as pg


def with_nulls(frame, share, rng, keep=1):
    """Null out cells at random, but not in the first `keep` columns."""
    return frame.with_columns(
        series.set(pl.Series(rng.random(len(series)) < share), None)
        for series in frame.get_columns()[keep:]
    )


def numbers(values):
    return pl.DataFrame({f"x{at}": column for at, column in enumerate(values.T)})


def tie_free(rows, rng):
    return numbers(rng.random((rows, 3))).with_columns(c=pl.Series(rng.choice(list("abc"), rows)))


def few_nulls(rows, rng):
    return with_nulls(tie_free(rows, rng), 0.05, rng)


def many_nulls(rows, rng):
    return with_nulls(numbers(rng.integers(0, 9, (rows, 6)) * 1.0), 0.3, rng)


def copies(rows, rng):
    return few_nulls(rows // 2 + 1, rng)[
        rng.integers(0, rows // 2 + 1, rows) ** 2 * 2 // (rows + 2)
    ]


def categories(rows, rng):
    return numbers(rng.integers(0, 3, (rows, 10))).cast(pl.String)


def grid(rows, rng):
    return numbers(np.stack(np.divmod(rng.permutation(rows), int(rows**0.5)), axis=1) * 1.0)


def growing_gaps(rows, rng):
    return numbers(rng.permutation(rows)[:, None] ** 2.0)


def clump(rows, rng):
    return numbers(rng.normal(size=(rows, 4)) * np.where(rng.random((rows, 1)) < 0.02, 1e6, 1))


def sparse_flags(rows, rng):
    return numbers(rng.random((rows, 60)) < 0.04)


def scales(rows, rng):
    return numbers(rng.normal(size=(rows, 40)) * np.exp(3 * rng.random((rows, 1))))


def all_equal(rows, rng):
    return pl.DataFrame(
        {"c": pl.Series(rng.permutation(rows)).cast(pl.String).cast(pl.Categorical)}
    )


STALLING = [categories, grid, growing_gaps, clump, many_nulls, sparse_flags, scales, all_equal]


def every_kind(rows, rng):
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
    return with_nulls(frame, 0.1, rng), {"kinds": kinds, "weights": {"x": 3, "c": 0.5}}


def undefined_pairs(rows, rng):
    return with_nulls(numbers(rng.integers(0, 9, (rows, 3)) * 1.0), 0.4, rng, keep=0)


def tied_nulls(rows, rng):
    """Nearly every distance ties, so the nulls decide who is picked."""
    return with_nulls(numbers(rng.random((rows, 9)) < 0.05), 0.15, rng, keep=0)


def mostly_null(rows, rng):
    """Many rows share three quarters of their columns with no other row."""
    return with_nulls(numbers(rng.integers(0, 3, (rows, 24))), 0.65, rng)


def cases(rows, seed=0):
    """Each table's name, frame and distance options."""
    rng = np.random.default_rng(seed)
    for make in (tie_free, few_nulls, copies, *STALLING):
        frame = make(rows, rng)
        confirmed = {"kinds": dict.fromkeys(frame.columns, pg.Numeric)}  # Its outliers are meant.
        yield make.__name__, frame, confirmed if make is clump else {}
    frame, options = every_kind(rows, rng)
    yield "every_kind", frame, options
    yield "blocks", frame, options | {"combine": "blocks"}
    yield "sum", few_nulls(rows, rng), {"combine": "sum", "weights": {"x1": 2.5}}
    flags = sparse_flags(rows, rng)
    yield "asymmetric", flags, {"kinds": dict.fromkeys(flags.columns, pg.Asymmetric)}
    unscaled = {"x0": pg.Numeric(scaled=False), "x1": pg.Asymmetric}
    yield "unscaled", grid(rows, rng).with_columns(pl.col("x1") % 2), {"kinds": unscaled}
