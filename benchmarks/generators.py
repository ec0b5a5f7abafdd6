"""Seeded tables for the benchmarks and the tests. Each takes a number of rows and a generator.

Most are built to be awkward: ties, nulls, copies and lopsided scales.
"""

import numpy as np
import polars as pl


def numbers(values, prefix="x"):
    return pl.DataFrame({f"{prefix}{at}": column for at, column in enumerate(values.T)})


def labels(codes):
    return numbers(codes, "c").cast(pl.String)


def with_nulls(frame, share, rng, keep=1):
    """Null out cells at random, but not in the first `keep` columns."""
    return frame.with_columns(
        series.set(pl.Series(rng.random(len(series)) < share), None)
        for series in frame.get_columns()[keep:]
    )


def uniform(rows, rng):
    return numbers(rng.random((rows, 25))).hstack(labels(rng.integers(0, 5, (rows, 25))))


def tie_free(rows, rng):
    return numbers(rng.random((rows, 6))).hstack(labels(rng.integers(0, 3, (rows, 2))))


def categories(rows, rng):
    return labels(rng.integers(0, 4, (rows, 12)))


def grid(rows, rng):
    return numbers(np.stack(np.divmod(np.arange(rows), int(rows**0.5)), axis=1) * 1.0)


def growing_gaps(rows, rng):
    return numbers(np.arange(rows)[:, None] ** 2.0)


def smooth(rows, rng):
    steps = np.arange(rows) * 1.0
    return numbers(np.stack([steps, np.exp(3 * steps / rows)], axis=1))


def normal_32(rows, rng):
    return numbers(rng.normal(size=(rows, 32)))


def clump(rows, rng):
    return numbers(rng.normal(size=(rows, 8)) * np.where(rng.random((rows, 1)) < 0.005, 1e6, 1))


def nulls_30(rows, rng):
    return with_nulls(tie_free(rows, rng), 0.3, rng)


def nulls_40(rows, rng):
    return with_nulls(uniform(rows, rng)[:, 17:33], 0.4, rng)


def sparse_flags(rows, rng):
    return numbers(rng.random((rows, 60)) < 0.06)


def scales(rows, rng):
    return numbers(rng.normal(size=(rows, 60)) * np.exp(5 * rng.random((rows, 1))))


def all_equal(rows, rng):
    return labels(rng.permutation(rows)[:, None])


def wide(rows, rng):
    return numbers(rng.normal(size=(rows, 400))).hstack(labels(rng.integers(0, 4, (rows, 100))))


def many_categories(rows, rng):
    return tie_free(rows, rng).with_columns(labels(rng.integers(0, 50_000, (rows, 1))))


def identical(rows, rng):
    return tie_free(1, rng)[np.zeros(rows, np.int64)]


def records(rows, rng):
    """Made-up names with four other columns. One record in twenty is a misspelt copy."""
    syllables = np.array([a + b for a in "bcdfghjklmnprstvwz" for b in ("a", "e", "i", "on", "ur")])

    def words():
        return [
            "".join(row[:size])
            for row, size in zip(
                rng.choice(syllables, (rows, 4)), rng.integers(2, 5, rows), strict=True
            )
        ]

    frame = pl.DataFrame(
        {
            "name": [f"{a} {b}" for a, b in zip(words(), words(), strict=True)],
            "born": pl.Series(rng.integers(-10_000, 12_000, rows)).cast(pl.Date),
            "income": rng.lognormal(10, 0.6, rows).round(),
            "city": pl.Series(rng.zipf(1.4, rows) % 60).cast(pl.String),
            "active": rng.random(rows) < 0.5,
        }
    )
    copies = frame.head(rows // 20).with_columns(pl.col("name").str.replace("[aeiou]", "y"))
    return pl.concat([frame.head(rows - copies.height), copies])


def few_nulls(rows, rng):
    return with_nulls(tie_free(rows, rng), 0.05, rng)


def many_nulls(rows, rng):
    return with_nulls(numbers(rng.integers(0, 9, (rows, 6)) * 1.0), 0.3, rng)


def copies(rows, rng):
    return few_nulls(rows // 2 + 1, rng)[
        rng.integers(0, rows // 2 + 1, rows) ** 2 * 2 // (rows + 2)
    ]


def undefined_pairs(rows, rng):
    return with_nulls(numbers(rng.integers(0, 9, (rows, 3)) * 1.0), 0.4, rng, keep=0)


def tied_nulls(rows, rng):
    """Nearly every distance ties, so the nulls decide who is picked."""
    return with_nulls(numbers(rng.random((rows, 9)) < 0.05), 0.15, rng, keep=0)


def mostly_null(rows, rng):
    """Many rows share three quarters of their columns with no other row."""
    return with_nulls(numbers(rng.integers(0, 3, (rows, 24))), 0.65, rng)
