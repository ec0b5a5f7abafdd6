"""Filling the nulls of a table from each row's nearest donors, a column at a time."""

from collections import Counter

import numpy as np
import polars as pl

from polars_gower.columns import dtypes
from polars_gower.columns.checks.conversion import quoted
from polars_gower.columns.donated_values import DonatedValues
from polars_gower.columns.kinds import Categorical, Column
from polars_gower.columns.missing import are_present, is_all_missing, with_missing_values
from polars_gower.columns.series import as_nulls
from polars_gower.frames.neighbour_request import Request
from polars_gower.frames.query_batches import Batch, EncodedInputs
from polars_gower.metric.distinct import distinct_rows
from polars_gower.runtime.arrays import NOT_FOUND, Array, Ints
from polars_gower.runtime.memory import NEGLIGIBLE
from polars_gower.runtime.tasks import Runner
from polars_gower.search.like_queries import LikeQueries
from polars_gower.search.ranking import Ranked
from polars_gower.search.votes import Votes

_NO_DONOR = 1  # The tag of a target that casts no vote, which the queries skip.
_MOST_NAMES_LISTED = 10
_FEW_DONORS, _FEWEST_ROWS_TO_WARN = 0.1, 100


class Imputer:
    """It serves one run, and checks all that it can before the first batch."""

    def __init__(
        self,
        encoded: EncodedInputs,
        columns: list[Column],
        schema: pl.Schema,
        request: Request,
        runner: Runner,
    ) -> None:
        self._encoded, self._schema, self._runner = encoded, schema, runner
        self._request = request.at_most_all_of(encoded.index)
        self._left_missing: Counter[str] = Counter()
        left, donors = encoded.tables.left, encoded.tables.right
        holed = {column.name for column in with_missing_values(left, columns)}
        for name, dtype in left.collect_schema().items():
            if dtype != schema[name]:  # It takes the donors' dtype, if indeed it has no values.
                holed.add(name)
                if not is_all_missing(left, name, Categorical()):
                    dtypes.check_comparable(name, dtype, schema[name], "the donors")
        self._donated = [
            DonatedValues(column, column.values_in(donors), schema[column.name])
            for column in columns
            if column.name in holed
        ]
        self._counts = self._counts_of_targets()
        neighbours = encoded.checked.left_height * self._request.k if self._donated else 0
        if (needed := self._request.bytes_to_rank(neighbours, runner)) > NEGLIGIBLE:
            runner.require(needed, f"ranking {self._request.k:,} donors a row", "pass a smaller k=")

    def filled(self, batch: Batch) -> pl.DataFrame:
        columns = {
            series.name: series if series.dtype == dtype else as_nulls(series).cast(dtype)
            for series, dtype in zip(batch.frame, self._schema.dtypes(), strict=True)
        }
        seeds = self._request.seeds_for(batch, self._encoded.inputs)
        for donated in self._runner.progress.over(self._donated, "columns"):
            name = donated.column.name
            rows = np.flatnonzero(~are_present(columns[name], donated.column.kind))
            ranks = self._agreed(donated, batch, rows, seeds)
            columns[name] = donated.written_into(columns[name], rows[ranks > 0], ranks[ranks > 0])
            self._left_missing[name] += int(np.count_nonzero(ranks == 0))
        return pl.DataFrame(columns)

    def warning_of_few_donors(self) -> str | None:
        """Nulls in nearly every row often mean "none", such as no pool, and are no gaps to fill."""
        rows = self._encoded.tables.right.height
        counts = {each.column.name: np.count_nonzero(each.ranks) for each in self._donated}
        names = [name for name, count in counts.items() if 0 < count < _FEW_DONORS * rows]
        if not names or rows < _FEWEST_ROWS_TO_WARN:
            return None
        return (
            f"impute fills {quoted(names)} from under {_FEW_DONORS:.0%} of the rows, as the rest "
            'are null; if null means "none" there, fill it yourself first, and otherwise name the '
            "columns to fill with columns="
        )

    def warning_of_nulls_left(self) -> str | None:
        counts = [f"{count:,} in {name!r}" for name, count in self._left_missing.items() if count]
        if not counts:
            return None
        if len(counts) > _MOST_NAMES_LISTED:
            counts[_MOST_NAMES_LISTED:] = [f"some in {len(counts) - _MOST_NAMES_LISTED:,} more"]
        return (
            f"impute found no donor for some nulls, and left them: {', '.join(counts)}. A donor "
            "has a value in the column, is of the row's by= group and has a distance to the row; "
            "give more donors, or choose the columns to fill with columns="
        )

    def _counts_of_targets(self) -> dict[str, Ints]:
        """For each column, how many donors each target votes for.

        Where all ties are kept, one of some identical donors votes for them all, since a table
        may have hundreds of thousands.
        """
        index, order, counts = self._encoded.index, self._encoded.grouping.order, {}
        copy_of = np.arange(len(order))
        if self._request.ties == "all" and self._donated and len(order):
            copy_of = distinct_rows(index.targets, index.groups).owners
        has_copies = np.bincount(copy_of)[copy_of] > 1
        for donated in self._donated:
            ranks = donated.ranks[order]
            own, copies = (ranks > 0).astype(np.int64), np.flatnonzero(has_copies & (ranks > 0))
            keys = copy_of[copies] * (ranks.max(initial=0) + 1) + ranks[copies]
            _, firsts, sizes = np.unique(keys, return_index=True, return_counts=True)
            own[copies], own[copies[firsts]] = 0, sizes
            counts[donated.column.name] = own
        return counts

    def _agreed(
        self, donated: DonatedValues, batch: Batch, rows: Ints, seeds: Array | None
    ) -> Ints:
        """The rank of the value that each of these rows gets, or 0 if it has no donor."""
        encoded, request, runner = self._encoded, self._request, self._runner
        agreed, counts = np.zeros(len(rows), np.int64), self._counts[donated.column.name]
        if not (len(rows) and counts.any()):
            return agreed
        queries = batch.queries.take(rows)._replace(tags=np.full(len(rows), _NO_DONOR))
        if seeds is None:
            like = LikeQueries.among(queries, batch.comparison.left)
        else:  # Each row draws for itself.
            like = LikeQueries(np.arange(len(rows)), np.arange(len(rows) + 1))
            seeds = seeds[rows]
        index = encoded.index.tagged(np.where(counts > 0, 0, _NO_DONOR))
        queries = request.queries_among(batch, queries.take(like.firsts), index, runner)

        for ranked in request.ranked(index, batch.comparison, queries, seeds, runner):
            copies, owners = like.copies_of(ranked.queries[0], ranked.queries[-1])
            agreed[copies] = self._voted(donated, ranked)[owners]
        return agreed

    def _voted(self, donated: DonatedValues, ranked: Ranked) -> Ints:
        donors = self._encoded.grouping.order[ranked.targets]
        is_found = ranked.targets != NOT_FOUND  # Or else it is one vote for rank 0.
        # Where all ties are kept, their order must not count: it may be that of the rows.
        is_farther = ranked.starts_a_distance() | (self._request.ties != "all")
        votes = Votes(
            queries=ranked.queries,
            values=np.where(is_found, donated.ranks[donors], 0),
            counts=np.where(is_found, self._counts[donated.column.name][ranked.targets], 1),
            nearness=np.cumsum(is_farther),
            turns=None if donated.turns is None else np.nan_to_num(donated.turns[donors]),
        ).up_to(self._request.k)
        return votes.lower_medians() if donated.column.kind.is_quantity else votes.modes()
