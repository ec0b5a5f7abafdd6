"""`profile`: what sets each cluster apart."""

from typing import Unpack

import numpy as np
import polars as pl

from polars_gower.calls.call import Call
from polars_gower.calls.lazy import on_whole_table
from polars_gower.calls.options import Distance, Groups, Prefix, parsed
from polars_gower.calls.results import frame_of, result_schema
from polars_gower.calls.signatures import verb
from polars_gower.calls.sources import Frame, Input
from polars_gower.columns.centroids import DIGITS_OF_AN_EFFECT, Centroid
from polars_gower.columns.checks.inferred_columns import refuse_misread_text
from polars_gower.columns.checks.value_statistics import held_statistics
from polars_gower.columns.kinds import Column
from polars_gower.columns.missing import are_present
from polars_gower.errors import check_count
from polars_gower.reference.grouped_rows import GroupedRows, Layout, rows_with_values
from polars_gower.runtime.arrays import Floats, Ints
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs.describing.phrases import phrases_for

_PROFILE = {
    "size": pl.UInt32,
    "column": pl.String,
    "mean": pl.Float64,
    "mode": pl.String,
    "mode_share": pl.Float64,
    "overall_mean": pl.Float64,
    "overall_share": pl.Float64,
    "median": pl.Float64,
    "overall_median": pl.Float64,
    "effect": pl.Float64,
    "summary": pl.String,
    "level": pl.String,
}
_LEAST_SHARE_PRESENT = 0.2  # Of a cluster's rows. Fewer values than that do not describe it.
_FEWEST_ROWS_FOR_THREADS = 10_000


class ProfileOptions(Distance, Groups, Prefix): ...


@verb
def profile(
    frame: Input,
    *,
    cluster: str = "cluster",
    top: int | None = None,
    **given: Unpack[ProfileOptions],
) -> Frame:
    """What sets each cluster apart, in one row for each cluster and column.

    Quantities get their `mean` and `median`, beside the whole table's. The other kinds get their
    most common value, `mode`, with its share among the non-null values of the cluster,
    `mode_share`, and of the whole table, `overall_share`. `level` is their most over-represented
    value. `effect` is the mean, or that level's share, less the overall one, in overall standard
    deviations. `summary` says the same in words.

    Parameters
    ----------
    cluster
        The column of labels. Rows where that is null are passed over.
    top
        Keep only so many of each cluster's effects: the largest in size, and the largest first.

    Examples
    --------
    >>> df = pl.DataFrame({"age": [20, 30, 70], "plan": ["a", "a", "b"], "cluster": [0, 0, 1]})
    >>> df.gower.profile().select("cluster", "column", "mean", "mode", "overall_mean")
    shape: (4, 5)
    ┌─────────┬────────┬──────┬──────┬──────────────┐
    │ cluster ┆ column ┆ mean ┆ mode ┆ overall_mean │
    │ ---     ┆ ---    ┆ ---  ┆ ---  ┆ ---          │
    │ i64     ┆ str    ┆ f64  ┆ str  ┆ f64          │
    ╞═════════╪════════╪══════╪══════╪══════════════╡
    │ 0       ┆ age    ┆ 25.0 ┆ null ┆ 40.0         │
    │ 0       ┆ plan   ┆ null ┆ a    ┆ null         │
    │ 1       ┆ age    ┆ 70.0 ┆ null ┆ 40.0         │
    │ 1       ┆ plan   ┆ null ┆ b    ┆ null         │
    └─────────┴────────┴──────┴──────┴──────────────┘
    >>> df.gower.profile(top=1)["summary"].to_list()
    ['plan is a (100%, overall 67%)', 'plan is b (100%, overall 33%)']
    """
    if top is not None:
        check_count("top", top)
    return profile_of(Call(frame, parsed(given), labels=cluster), top)


def profile_of(call: Call, top: int | None) -> Frame:
    assert call.labels is not None
    keys = {name: call.left.schema[name] for name in (*call.by, call.labels)}
    schema = result_schema(keys.items(), _PROFILE, call.options["prefix"])

    def compute(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
        takes_part = rows_with_values(frame, (), call.labels)
        grouped = GroupedRows(frame, Layout(tuple(keys), call.id), takes_part)
        # It needs no ranges, so an inferred spec is not fitted.
        spec = call.outline() if call.is_inferred else call.fit([grouped.frame], runner)
        values = spec.values_in(grouped.frame)
        refuse_misread_text(held_statistics(spec, [values]))
        labels = grouped.grouping.owners

        sizes = np.diff(grouped.groups)
        shares_present = {
            column.name: np.bincount(labels, are_present(values[column.name], column.kind)) / sizes
            for column in spec.columns
        }

        def centroid_of(column: Column) -> Centroid:
            centroid = column.kind.centroid(column, values[column.name], labels)
            is_telling = shares_present[column.name] >= _LEAST_SHARE_PRESENT
            return centroid._replace(
                effect=np.where(is_telling, centroid.effect, np.nan),
                level=np.where(is_telling, centroid.level, np.array(None)),
            )

        if len(labels) < _FEWEST_ROWS_FOR_THREADS:
            centroids = list(map(centroid_of, spec.columns))
        else:
            centroids = list(runner.map(centroid_of, (), spec.columns, stage="columns", local=True))
        table = Centroid._make(np.stack(field, axis=1) for field in zip(*centroids, strict=True))
        clusters, places = kept = _kept(table.effect, top)
        summaries = np.empty(len(clusters), object)
        for place, (column, centroid) in enumerate(zip(spec.columns, centroids, strict=True)):
            rows = np.flatnonzero(places == place)
            own = clusters[rows]
            summaries[rows] = phrases_for(
                column, centroid.take(own), shares_present[column.name][own]
            )

        mean, mode, *numbers, level, _, _ = (field[kept] for field in table)
        names = pl.Series([column.name for column in spec.columns]).gather(places)
        modes, *texts = (pl.Series(t.tolist(), dtype=pl.String) for t in (mode, summaries, level))
        leading = [*grouped.keys_of(clusters), sizes[clusters]]
        return frame_of(schema, [*leading, names, mean, modes, *numbers, *texts])

    return on_whole_table(call.narrowed(call.left.frame), schema, call.options, compute)


def largest_first(effects: Floats) -> Ints:
    """The order along the last axis by size. Ties keep their order, and NaN comes last."""
    return np.argsort(-np.abs(effects).round(DIGITS_OF_AN_EFFECT), stable=True)


def _kept(effects: Floats, top: int | None) -> tuple[Ints, Ints]:
    """The cluster and the column of each row of a profile."""
    places = np.broadcast_to(np.arange(effects.shape[1]), effects.shape)
    if top is not None:
        places = largest_first(effects)[:, :top]
    return np.repeat(np.arange(len(places)), places.shape[1]), places.ravel()
