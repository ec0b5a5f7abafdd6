"""Seeded tables, one call of each verb, and the assertions that the tests of the verbs share."""

from datetime import date, timedelta

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import polars_gower as pg
from polars_gower.columns import spec_format
from polars_gower.columns.fitted_metric import fitted_metric

GRADES = ["low", "middle", "high", "top"]
WORDS = ["", "a", "martha", "marhta", "dixon", "dicksonx", "한국어", "한글", "🙂🙃", "a🙂", "é"]


def saturating(a, b):
    return 1 - np.exp(-np.abs(a - b))


KINDS = {
    "grade": pg.Ordinal(GRADES),
    "stars": pg.Ordinal,
    "rare": pg.Asymmetric,
    "hour": pg.Circular(24),
    "word": pg.Text,
    "tags": pg.Set,
    "dose": pg.Custom(saturating),
}
FUNCTIONS = {"dose": KINDS["dose"]}


def every_kind(rows, seed=0, nulls=0.2):
    """A column of each kind, with ties and repeated rows. Only `x` is never null."""
    rng = np.random.default_rng(seed)

    def drawn(values):
        picks = rng.integers(len(values), size=rows)
        return [None if rng.random() < nulls else values[pick] for pick in picks]

    frame = pl.DataFrame(
        {
            "x": rng.normal(size=rows),
            "count": drawn(range(-3, 9)),
            "day": drawn([date(2020, 1, 1) + timedelta(days) for days in (0, 3, 40, 400)]),
            "colour": drawn(["red", "green", "blue"]),
            "flag": drawn([False, True]),
            "grade": drawn(GRADES[:3]),
            "stars": drawn([1, 2, 5, 40]),
            "rare": drawn([False, False, True]),
            "hour": drawn([-1.0, 0.0, 5.5, 12.0, 23.0, 30.0, float("nan")]),
            "word": drawn(WORDS),
            "tags": drawn([[], ["a"], ["b", "a"], ["a", "b", "a"], ["c", None], ["d", "c", "b"]]),
            "dose": drawn([0.0, 0.5, 2.0]),
        }
    )
    return frame[[row - 3 * (row % 7 == 6) for row in range(rows)]]


def customers(rows, seed=0):
    """Full of ties, with shuffled ids and a `shop` to group by."""
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "id": rng.permutation(rows) * 3 + 1000 * seed,
            "shop": pl.Series([["a", "b", None][at] for at in rng.integers(3, size=rows)]),
            "age": rng.integers(20, 26, rows),
            "spend": pl.Series(rng.choice([0, 1.5, 4, np.nan], rows), nan_to_null=True),
            "plan": rng.choice(["free", "pro"], rows),
        }
    )


COMPARED = ["age", "spend", "plan"]


def labelled(frame, name="cluster"):
    """Labels that alternate with the rows' positions."""
    return frame.with_columns((pl.int_range(pl.len(), dtype=pl.UInt32) % 2).alias(name))


# Each takes a table, a second one that only some of them use, and the shared options.
ONE_TABLE = {
    "fit": lambda a, _, **options: pg.fit(a, **options),
    "distance": lambda a, _, **options: pg.distance(a, **options),
    "close pairs": lambda a, _, **options: pg.distance(a, max_distance=0.4, **options),
    "explain": lambda a, _, **options: pg.distance(a, explain=True, **options),
    "nearest": lambda a, _, **options: pg.nearest(a, k=2, **options),
    "random ties": lambda a, _, **options: pg.nearest(a, k=2, ties="random", **options),
    "impute": lambda a, _, **options: pg.impute(a, **options),
    "cluster": lambda a, _, **options: pg.cluster(a, **options),
    "with_clusters": lambda a, _, **options: pg.with_clusters(
        a, height=0.7, details=True, **options
    ),
    "k-medoids": lambda a, _, **options: pg.with_clusters(
        a, 1, method="pam", details=True, **options
    ),
    "hdbscan": lambda a, _, **options: pg.cluster(a, method="hdbscan", min_samples=1, **options),
    "refine": lambda a, _, **options: pg.with_clusters(a, height=0.7, refine=True, **options),
    "embed": lambda a, _, **options: pg.embed(a, **options),
    "stability": lambda a, _, **options: pg.scores(a, [2, 3], stability=2, **options),
    "scores of labels": lambda a, _, **options: pg.scores(a, cluster="label", **options),
    "scores": lambda a, _, **options: pg.scores(a, **options),
    "contributions": lambda a, _, **options: pg.contributions(a, **options),
    "clustroids": lambda a, _, **options: pg.clustroids(a, cluster="label", **options),
    "profile": lambda a, _, **options: pg.profile(a, cluster="label", **options),
}
TWO_TABLES = {
    "distance to other": lambda a, b, **options: pg.distance(a, b, explain=True, **options),
    "close to other": lambda a, b, **options: pg.distance(a, b, max_distance=0.4, **options),
    "nearest in other": lambda a, b, **options: pg.nearest(a, b, ties="all", **options),
    "join_nearest": lambda a, b, **options: pg.join_nearest(a, b, k=2, **options),
    "matching": lambda a, b, **options: pg.join_nearest(a, b, k=2, replace=False, **options),
    "impute from other": lambda a, b, **options: pg.impute(a, b, k=1, ties="random", **options),
    "assign": lambda a, b, **options: pg.assign(
        a, b.rename({"label": "segment"}), cluster="segment", **options
    ),
}
VERBS = ONE_TABLE | TWO_TABLES


def encoded(frame, **options):
    """The table that the kernel reads."""
    spec = spec_format.from_frame(frame.gower.fit(**options), {})
    return fitted_metric(spec, spec.values_in(frame))[1]


def collected(frame):
    return frame.collect() if isinstance(frame, pl.LazyFrame) else frame


def through_parquet(frame, folder):
    path = folder / f"{len(list(folder.iterdir()))}.parquet"
    frame.lazy().sink_parquet(path)
    return pl.read_parquet(path)


def assert_close(found, expected, tolerance=1e-12):
    found, expected = np.array(found, float), np.array(expected, float)
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


def assert_same(found, expected, **options):
    assert_frame_equal(collected(found), collected(expected), check_exact=True, **options)
