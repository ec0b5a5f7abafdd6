"""`index`: fitting and encoding a table once, for many calls."""

from typing import Unpack

import numpy as np
import polars as pl

from polars_gower.calls.call import Call
from polars_gower.calls.index import Index
from polars_gower.calls.inferring import given_kinds
from polars_gower.calls.options import parsed, runner_for
from polars_gower.calls.signatures import with_options
from polars_gower.calls.sources import Input, collected
from polars_gower.columns.kinds import Custom
from polars_gower.columns.series import gathered
from polars_gower.reference.grouped_rows import Layout
from polars_gower.verbs.fitting.fit import FitOptions, spec_of


@with_options
def index(frame: Input, **given: Unpack[FitOptions]) -> Index:
    """Fit and encode the table once, so that later calls against it are quick.

    Pass the result to `nearest`, `join_nearest`, `assign`, `impute`, `distance` or `matrix` in
    place of the other table. They give what they would with the table and `spec=index.spec`, and
    take their `id` and `by` from the index. A LazyFrame is collected.

    Examples
    --------
    >>> labelled = pl.DataFrame({"age": [20, 24, 60]}).gower.with_clusters(k=2)
    >>> index = labelled.gower.index()
    >>> pl.DataFrame({"age": [50]}).gower.assign(index).row(0, named=True)
    {'age': 50, 'cluster': 1, 'distance': 0.25, 'coverage': 1.0}
    """
    call = Call(frame, parsed(given))
    made = index_of(call)
    with runner_for(call.options) as runner:  # Bad ids and values should not wait for a search.
        made._reference(Layout(made.by, made.id), runner)
    return made


def index_of(call: Call) -> Index:
    given = collected(call.left.frame)
    # A frame may share its memory with pandas or NumPy, where the user can still edit it.
    rows = pl.DataFrame([gathered(series, np.arange(given.height)) for series in given])
    spec = spec_of(call, rows)
    compared = set(spec["column"])
    functions = {
        name: kind
        for name, kind in given_kinds(call).items()
        if isinstance(kind, Custom) and name in compared
    }
    return Index(call.left._replace(frame=rows), spec, functions, call.id, call.by)
