"""The table that `profile` gives and its chart draws."""

import numpy as np
import polars as pl

from polars_gower.columns.centroids import DIGITS_OF_AN_EFFECT, Centroid
from polars_gower.columns.checks.inferred_columns import refuse_misread_text
from polars_gower.columns.checks.value_statistics import held_statistics
from polars_gower.columns.kinds import Column
from polars_gower.columns.missing import are_present
from polars_gower.columns.phrases import phrases_for
from polars_gower.frames.fitter import Fitter
from polars_gower.frames.grouped_input import GroupedInput, on_whole_table
from polars_gower.frames.inputs import Inputs
from polars_gower.frames.options import Options
from polars_gower.frames.results import frame_of, result_schema
from polars_gower.frames.sources import Frame
from polars_gower.runtime.arrays import Floats, Ints, owners_of
from polars_gower.runtime.tasks import Runner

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


def profile_of(inputs: Inputs, options: Options, top: int | None) -> Frame:
    assert inputs.labels is not None
    fitter = Fitter.of(inputs, options)
    keys = {name: inputs.left.schema[name] for name in (*inputs.by, inputs.labels)}
    schema = result_schema(keys.items(), _PROFILE, options.prefix)

    def compute(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
        grouped = GroupedInput.of(frame, inputs)
        # It needs no ranges, so an inferred spec is not fitted.
        spec = fitter.outline() if options.spec is None else fitter.fit([grouped.frame], runner)
        values = spec.values_in(grouped.frame)
        refuse_misread_text(held_statistics(spec, [values]))
        labels = grouped.grouping.restored(owners_of(grouped.groups))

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
        leading = [*grouped.keys_of(clusters, list(keys)), sizes[clusters]]
        return frame_of(schema, [*leading, names, mean, modes, *numbers, *texts])

    return on_whole_table(fitter.narrowed(inputs.left.frame), schema, options, compute)


def largest_first(effects: Floats) -> Ints:
    """The order along the last axis by size. Ties keep their order, and NaN comes last."""
    return np.argsort(-np.abs(effects).round(DIGITS_OF_AN_EFFECT), stable=True)


def _kept(effects: Floats, top: int | None) -> tuple[Ints, Ints]:
    """The cluster and the column of each row of a profile."""
    places = np.broadcast_to(np.arange(effects.shape[1]), effects.shape)
    if top is not None:
        places = largest_first(effects)[:, :top]
    return np.repeat(np.arange(len(places)), places.shape[1]), places.ravel()
