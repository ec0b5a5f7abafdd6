"""`impute`: filling nulls from the nearest rows that have a value."""

from __future__ import annotations

from collections.abc import Generator
from typing import Unpack

import polars as pl

from polars_gower.columns.selection import Names
from polars_gower.errors import GowerTypeError
from polars_gower.frames.fillable_columns import FillableColumns
from polars_gower.frames.fitter import Fitter
from polars_gower.frames.imputation import Imputer
from polars_gower.frames.inputs import Inputs
from polars_gower.frames.lazy import batched
from polars_gower.frames.neighbour_request import Request, Ties
from polars_gower.frames.options import ImputeOptions, Options
from polars_gower.frames.paired_inputs import PairedInputs
from polars_gower.frames.query_batches import EncodedInputs
from polars_gower.frames.signatures import verb
from polars_gower.frames.sources import Frame, Input
from polars_gower.runtime.tasks import Runner


@verb
def impute(
    frame: Input,
    donors: Input | None = None,
    *,
    k: int = 5,
    columns: Names | None = None,
    ties: Ties = "all",
    seed: int = 0,
    **given: Unpack[ImputeOptions],
) -> Frame:
    """Fill each null from the k nearest rows that have a value in its column.

    Quantities and ordinals get the lower median of those values. The other kinds get the commonest,
    and the nearer donor breaks a tie. Distances are those of the unfilled table. Rows, dtypes and
    given values stay as they are. A null stays too, with a warning, if it has no donor or if
    another column shows that it means "none".

    Parameters
    ----------
    donors
        The table to take values from. By default the same one. With a `spec`, a lazy table streams.
    k
        How many donors each null has.
    columns
        Names or selectors of the columns to fill, compared or not. By default all that the donors
        have too, except `id`, `by` and cluster labels. In a column that is named here, no null
        means "none".
    ties
        With "all", every row that ties with the k-th is a donor too. "random" draws among tied rows
        for each row afresh, which with `k=1` keeps the spread of the values. "first" takes the
        smaller id, so that a few rows may serve many.
    seed
        Chooses the random draws.

    Examples
    --------
    >>> df = pl.DataFrame({"age": [20, 22, 60, None], "plan": ["free", None, "pro", "pro"]})
    >>> df.gower.impute(k=1)
    shape: (4, 2)
    ┌─────┬──────┐
    │ age ┆ plan │
    │ --- ┆ ---  │
    │ i64 ┆ str  │
    ╞═════╪══════╡
    │ 20  ┆ free │
    │ 22  ┆ free │
    │ 60  ┆ pro  │
    │ 60  ┆ pro  │
    └─────┴──────┘
    """
    if isinstance(donors, str | list):
        raise GowerTypeError(f"donors must be a table; to choose columns, pass columns={donors!r}")
    options = Options.parse(given)
    request = Request.of(options, k, ties=ties, seed=seed)
    return imputed(Inputs.of(frame, options, donors), options, request, columns)


def imputed(
    inputs: Inputs,
    options: Options,
    request: Request,
    columns: Names | None,
    fills_everything: bool = False,
) -> Frame:
    fitter, fillable = Fitter.of(inputs, options), FillableColumns(inputs, options, columns)

    def produce(_: int | None, runner: Runner) -> Generator[pl.DataFrame | None]:
        tables = PairedInputs.read(inputs, fitter, keeps_columns=True)
        spec = fitter.fit(tables.fitted_on, runner)
        encoded = EncodedInputs(tables, spec, runner, ranks_ties=True)
        imputer = Imputer(encoded, fillable, request, fills_everything, runner)
        batches = encoded.batches()
        yield None

        yield from map(imputer.filled, batches)
        for message in imputer.warnings():
            fitter.caller.warn(message)

    return batched(inputs.left.frame, fillable.schema, options, produce)
