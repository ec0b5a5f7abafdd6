"""Filling the nulls of a table from each row's nearest donors, a column at a time."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl

from polars_gower.calls.pairing import Batch, Pairing
from polars_gower.columns import dtypes
from polars_gower.columns.checks.conversion import quoted
from polars_gower.columns.kinds import Categorical, Column
from polars_gower.columns.missing import are_present, is_all_missing, with_missing_values
from polars_gower.columns.series import as_nulls
from polars_gower.runtime.arrays import NOT_FOUND, Array, Ints, split_evenly
from polars_gower.runtime.memory import NEGLIGIBLE
from polars_gower.runtime.tasks import Runner
from polars_gower.search.index import CLOSED
from polars_gower.search.like_queries import LikeQueries, without_unmatched_labels
from polars_gower.search.ranking import Ranked
from polars_gower.search.shared_donors import donors_in_lists, list_length
from polars_gower.search.votes import Votes
from polars_gower.verbs.imputing.donors import Donors
from polars_gower.verbs.imputing.fillable_columns import FillableColumns
from polars_gower.verbs.imputing.meant_nulls import Marker, markers_of
from polars_gower.verbs.neighbours.request import Request

_NULLS_FOR_A_SHARED_LIST = 3  # With fewer, a row's short searches are quicker than a long one.
_SHARE_FOR_ALL_LISTS = 0.6  # If all rows of one table ask, a pair is measured once for both.
_BYTES_PER_LISTED = 48
_MOST_NAMES_LISTED = 10
_FEW_DONORS, _FEWEST_ROWS_TO_WARN = 0.1, 100


class Imputer:
    """It serves one run, and checks all that it can before the first batch."""

    def __init__(
        self,
        pairing: Pairing,
        fillable: FillableColumns,
        request: Request,
        fills_everything: bool,
        runner: Runner,
    ) -> None:
        """With `fills_everything`, a null without a donor gets the vote of all the donors."""
        reference, schema, left = pairing.reference, fillable.schema, pairing.left.frame
        self._reference, self._index, self._call = reference, pairing.index, pairing.call
        self._schema, self._fills_everything, self._runner = schema, fills_everything, runner
        self._request = request.at_most_all_of(pairing.index)
        columns = fillable.under(reference.spec)
        self._left_as_none: Counter[str] = Counter()
        self._left_missing: Counter[str] = Counter()
        holed = {column.name for column in with_missing_values(left, columns)}
        for name, dtype in pairing.call.left.schema.items():
            if dtype != schema[name]:  # It takes the donors' dtype, if indeed it has no values.
                holed.add(name)
                if not is_all_missing(left, name, Categorical()):
                    dtypes.check_comparable(name, dtype, schema[name], "the donors")
        self._donated = [
            Donors.of(reference, column, schema[column.name], request.ties == "all")
            for column in columns
            if column.name in holed
        ]
        self._doubtful = {  # The columns that nobody has asked for by name, with their nulls.
            each.column.name: each.ranks == 0
            for each in self._donated
            if not (fills_everything or each.column.name in fillable.named)
        }
        self._markers = self._markers_among(fillable.possible_markers(reference.spec))
        neighbours = pairing.left.height * self._request.k if self._donated else 0
        if (needed := self._request.bytes_to_rank(neighbours, runner)) > NEGLIGIBLE:
            runner.require(needed, f"ranking {self._request.k:,} donors a row", "pass a smaller k=")

    def each_filled(self, batches: Iterator[Batch]) -> Iterator[pl.DataFrame]:
        yield from map(self._filled, batches)
        messages = (self._about_few_donors(), self._about_meant_nulls(), self._about_nulls_left())
        for message in filter(None, messages):
            self._call.warn(message)

    def _filled(self, batch: Batch) -> pl.DataFrame:
        columns = {
            series.name: series if series.dtype == dtype else as_nulls(series).cast(dtype)
            for series, dtype in zip(batch.frame, self._schema.dtypes(), strict=True)
        }
        nulls = [self._nulls_to_fill(each.column, columns, batch) for each in self._donated]
        agreed = self._from_shared_lists(batch, nulls)
        seeds = self._request.seeds_for(batch, self._call)
        jobs = list(zip(self._donated, nulls, agreed, strict=True))
        for donated, rows, ranks in self._runner.progress.over(jobs, "columns"):
            name = donated.column.name
            ranks[ranks == 0] = self._searched(donated, batch, rows[ranks == 0], seeds)
            if self._fills_everything and not ranks.all():
                ranks[ranks == 0] = self._vote_of_all(donated)
            columns[name] = donated.written_into(columns[name], rows[ranks > 0], ranks[ranks > 0])
            self._left_missing[name] += int(np.count_nonzero(ranks == 0))
        return pl.DataFrame(columns)

    def _about_meant_nulls(self) -> str | None:
        names = [name for name, count in self._left_as_none.items() if count]
        if not names:
            return None
        places = [f"in {name!r} where {self._markers[name]}" for name in names]
        return (
            f"impute left the nulls {_listed(places)}, since such rows never have a value there "
            f'and null seems to mean "none"; to fill them all the same, pass columns={names!r}'
        )

    def _about_few_donors(self) -> str | None:
        """Nulls in nearly every row often mean "none", such as no pool, and are no gaps to fill."""
        rows = self._reference.frame.height
        names = [
            name
            for name, is_null in self._doubtful.items()
            if 0 < rows - is_null.sum() < _FEW_DONORS * rows and name not in self._markers
        ]
        if not names or rows < _FEWEST_ROWS_TO_WARN:
            return None
        return (
            f"impute fills {quoted(names)} from under {_FEW_DONORS:.0%} of the rows, as the rest "
            'are null; if null means "none" there, fill it yourself first, and otherwise name the '
            "columns to fill with columns="
        )

    def _about_nulls_left(self) -> str | None:
        counts = [f"{count:,} in {name!r}" for name, count in self._left_missing.items() if count]
        if not counts:
            return None
        return (
            f"impute found no donor for some nulls, and left them: {_listed(counts)}. A donor "
            "has a value in the column, is of the row's by= group and has a distance to the row; "
            "give more donors, or choose the columns to fill with columns="
        )

    def _markers_among(self, others: list[Column]) -> dict[str, Marker]:
        key = ("markers", *(column.name for column in others))
        known: dict[str, Marker | None] = self._reference.memo.get(key, dict)
        new = {name: nulls for name, nulls in self._doubtful.items() if name not in known}
        known.update(dict.fromkeys(new) | markers_of(self._reference.frame, new, others))
        return {name: marker for name in self._doubtful if (marker := known[name])}

    def _nulls_to_fill(self, column: Column, columns: dict[str, pl.Series], batch: Batch) -> Ints:
        is_null = ~are_present(columns[column.name], column.kind)
        if marker := self._markers.get(column.name):
            means_none = is_null & marker.rows_of(batch.frame)
            self._left_as_none[column.name] += int(means_none.sum())
            is_null &= ~means_none
        return np.flatnonzero(is_null)

    def _from_shared_lists(self, batch: Batch, nulls: list[Ints]) -> list[Ints]:
        """For each column's nulls, the ranks that one search for each row settles; else 0."""
        index, request, runner = self._index, self._request, self._runner
        agreed = [np.zeros(len(rows), np.int64) for rows in nulls]
        counts = np.bincount(np.concatenate([np.empty(0, np.int64), *nulls]))
        several = np.flatnonzero(counts >= _NULLS_FOR_A_SHARED_LIST)
        if not (len(several) and len(index.targets)):
            return agreed
        if len(several) > _SHARE_FOR_ALL_LISTS * batch.frame.height:
            several = np.arange(batch.frame.height)
        donors = [each.ranks[self._reference.grouping.order] > 0 for each in self._donated]
        share = np.average([each.mean() for each in donors], weights=list(map(len, nulls)))
        length = list_length(request.k, float(share))

        step = runner.fitting(runner.tuning.neighbours_per_batch, _BYTES_PER_LISTED) // length + 1
        for part in split_evenly(len(several), step):
            queries = request.queries_among(batch, batch.queries.take(several[part]), index, runner)
            # Ties that matter are left to the searches, so their order here is free.
            queries = queries._replace(prefers_like_nulls=False)
            found = index.nearest(
                batch.comparison, queries, length, runner, is_sorted=True, stage="neighbours"
            )
            list_of_row = np.full(batch.frame.height, NOT_FOUND)
            list_of_row[several[part]] = np.arange(len(queries.rows))
            for donated, is_donor, rows, ranks in zip(
                self._donated, donors, nulls, agreed, strict=True
            ):
                listed = np.flatnonzero(list_of_row[rows] != NOT_FOUND)
                is_settled, ranked = donors_in_lists(
                    found, list_of_row[rows[listed]], is_donor, request.k, request.ties == "all"
                )
                if is_settled.any():
                    ranks[listed[is_settled]] = self._voted(donated, ranked, is_donor.astype(int))
        return agreed

    def _searched(self, donated: Donors, batch: Batch, rows: Ints, seeds: Array | None) -> Ints:
        """The rank of the value that each of these rows gets, or 0 if it has no donor."""
        request, runner = self._request, self._runner
        agreed, counts = np.zeros(len(rows), np.int64), donated.counts
        if not (len(rows) and counts.any()):
            return agreed
        queries = batch.queries.take(rows)._replace(tags=np.full(len(rows), CLOSED))
        if seeds is None:
            asking = batch.comparison.left.take(queries.rows)
            asking = without_unmatched_labels(asking, self._reference.table, counts > 0)
            like = LikeQueries.among(queries._replace(rows=np.arange(len(rows))), asking)
        else:  # Each row draws for itself.
            like = LikeQueries(np.arange(len(rows)), np.arange(len(rows) + 1))
            seeds = seeds[rows]
        index = donated.search_index(self._reference)
        queries = request.queries_among(batch, queries.take(like.firsts), index, runner)

        for ranked in request.ranked(index, batch.comparison, queries, seeds, runner):
            copies, owners = like.copies_of(ranked.queries[0], ranked.queries[-1])
            agreed[copies] = self._voted(donated, ranked, counts)[owners]
        return agreed

    def _voted(self, donated: Donors, ranked: Ranked, counts: Ints) -> Ints:
        donors = self._reference.grouping.order[ranked.targets]
        is_found = ranked.targets != NOT_FOUND  # Or else it is one vote for rank 0.
        # Where all ties are kept, their order must not count: it may be that of the rows.
        is_farther = ranked.starts_a_distance() | (self._request.ties != "all")
        votes = Votes(
            queries=ranked.queries,
            values=np.where(is_found, donated.ranks[donors], 0),
            counts=np.where(is_found, counts[ranked.targets], 1),
            nearness=np.cumsum(is_farther),
            turns=None if donated.turns is None else np.nan_to_num(donated.turns[donors]),
        ).up_to(self._request.k)
        return _agreed(votes, donated)

    def _vote_of_all(self, donated: Donors) -> int:
        ranks, donors, counts = np.unique(donated.ranks, return_index=True, return_counts=True)
        turns, same = None if donated.turns is None else donated.turns[donors], 0 * ranks
        votes = Votes(same, ranks, counts, same, turns).take(ranks > 0)
        return int(_agreed(votes, donated)[0]) if ranks.any() else 0


def _agreed(votes: Votes, donated: Donors) -> Ints:
    return votes.lower_medians() if donated.column.kind.is_quantity else votes.modes()


def _listed(entries: list[str]) -> str:
    more = len(entries) - _MOST_NAMES_LISTED
    return ", ".join(entries[:_MOST_NAMES_LISTED]) + (f" and in {more:,} more" if more > 0 else "")
