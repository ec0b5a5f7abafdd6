"""Which neighbours a verb asks for: how many, how near and how complete, and who wins a tie."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple, get_args

import numpy as np

from polars_gower.calls.inputs import Inputs
from polars_gower.calls.options import Options
from polars_gower.calls.pairing import Batch
from polars_gower.errors import GowerValueError, as_flag, check_choice, check_count, check_number
from polars_gower.metric.comparison import Comparison
from polars_gower.reference.ids import id_keys
from polars_gower.runtime.arrays import Array, split_evenly
from polars_gower.runtime.tasks import Runner
from polars_gower.search.index import SearchIndex
from polars_gower.search.queries import Queries
from polars_gower.search.random_ties import drawn_neighbours
from polars_gower.search.ranking import Ranked, ranked_neighbours

Ties = Literal["first", "all", "random"]

_BYTES_TO_RANK = 120  # For each neighbour of a batch, as measured.


class Request(NamedTuple):
    k: int
    limit: float
    ties: Ties
    seed: int
    replaces: bool  # Whether a target may serve several queries.
    prefers_complete: bool

    @staticmethod
    def of(
        options: Options,
        k: int = 1,
        max_distance: float | None = None,
        ties: Ties = "first",
        seed: int = 0,
        replace: bool = True,
    ) -> "Request":
        limit = math.inf if max_distance is None else max_distance
        check_count("k", k)
        check_number("max_distance", limit)
        check_choice("ties", ties, get_args(Ties))
        check_count("seed", seed, least=0)
        replace = as_flag("replace", replace)
        if ties == "all" and not replace:
            raise GowerValueError(
                'replace=False gives a row at most k matches, and ties="all" could give it more; '
                "leave out ties="
            )
        return Request(int(k), float(limit), ties, int(seed), replace, options["prefer_complete"])

    def at_most_all_of(self, index: SearchIndex) -> "Request":
        return self._replace(k=min(self.k, int(np.diff(index.groups).max(initial=1))))

    def bytes_to_rank(self, neighbours: int, runner: Runner) -> int:
        return _BYTES_TO_RANK * min(neighbours, max(self.k, runner.tuning.neighbours_per_batch))

    def queries_among(
        self, batch: Batch, queries: Queries, index: SearchIndex, runner: Runner
    ) -> Queries:
        """Some of the batch's queries, with the limit and the rule for rows with many nulls."""
        queries = queries.limited_to(self.limit)
        if self.prefers_complete:
            return index.preferring_complete(batch.comparison, queries, runner)
        return queries

    def seeds_for(self, batch: Batch, inputs: Inputs) -> Array | None:
        """For random ties, a seed for each of the batch's rows: from its id, or its position."""
        if self.ties != "random":
            return None
        if inputs.id is None:
            keys = batch.offset + np.arange(batch.frame.height)
        else:
            keys = id_keys(batch.frame.get_column(inputs.id))
        return keys.view(np.uint64) + np.random.SeedSequence(self.seed).generate_state(1, np.uint64)

    def ranked(
        self,
        index: SearchIndex,
        comparison: Comparison,
        queries: Queries,
        seeds: Array | None,
        runner: Runner,
    ) -> Iterator[Ranked]:
        """In the order of the queries, a bounded batch at a time."""
        k, step = self.k, max(1, runner.tuning.neighbours_per_batch // self.k)
        for part in split_evenly(len(queries.rows), step):
            asked = queries.take(part)
            if seeds is None:
                found = ranked_neighbours(index, comparison, asked, k, self.ties == "all", runner)
            else:
                found = iter([drawn_neighbours(index, comparison, asked, k, seeds[part], runner)])
            for ranked in found:
                yield ranked._replace(queries=part.start + ranked.queries)
