"""`impute` as a transformer, whose donors are the fitted rows."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import polars as pl
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils._set_output import _get_output_config

from polars_gower.calls.call import Call
from polars_gower.calls.options import parsed
from polars_gower.calls.sources import collected
from polars_gower.columns.kinds import Kind
from polars_gower.columns.selection import Names
from polars_gower.errors import GowerValueError, check_count
from polars_gower.sklearn.base import GowerEstimator
from polars_gower.verbs.imputing.impute import imputed
from polars_gower.verbs.neighbours.request import Request


class GowerImputer(OneToOneFeatureMixin, TransformerMixin, GowerEstimator):  # type: ignore[misc]
    """Fill nulls from the nearest fitted rows, as `impute` does.

    It fills every null, even one that seems to mean "none". A null without a donor gets the median
    or the mode of the fitted rows.

    The result is what was given, a Polars frame, a pandas frame or an array, unless `set_output`
    asks for another.

    Parameters
    ----------
    n_neighbors
        How many donors each null has.
    columns
        The columns to fill; by default all.
    ties
        "all" or "first". Random ties would make a row's values depend on its place in the batch.
    on, kinds, weights, combine, nulls, prefer_complete
        As for every verb.

    Examples
    --------
    >>> imputer = GowerImputer(n_neighbors=1)
    >>> _ = imputer.fit(pl.DataFrame({"age": [20, 60], "plan": ["free", "pro"]}))
    >>> imputer.transform(pl.DataFrame({"age": [25, None], "plan": [None, "pro"]})).rows()
    [(25, 'free'), (60, 'pro')]
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        columns: Names | None = None,
        ties: Literal["all", "first"] = "all",
        on: Names | None = None,
        kinds: Mapping[Any, Kind | type[Kind]] | None = None,
        weights: Mapping[Any, float] | Literal["balanced"] | None = None,
        combine: Literal["mean", "sum", "blocks"] = "mean",
        nulls: Literal["skip", "differ"] = "skip",
        prefer_complete: bool = True,
    ) -> None:
        self.n_neighbors, self.columns, self.ties = n_neighbors, columns, ties
        self.on, self.kinds, self.weights = on, kinds, weights
        self.combine, self.nulls, self.prefer_complete = combine, nulls, prefer_complete

    def fit(self, X: Any, y: Any = None) -> Self:
        check_count("n_neighbors", self.n_neighbors)
        if self.ties not in ("all", "first"):
            raise GowerValueError(
                f'ties must be "all" or "first", so that no row depends on its batch; got '
                f'{self.ties!r}. For random ties, use df.gower.impute(ties="random")'
            )
        self._learn(X)
        return self

    def transform(self, X: Any) -> Any:
        rows, options = self._new_rows(X), parsed({"prefer_complete": self.prefer_complete})
        request = Request.of(options, self.n_neighbors, ties=self.ties)
        call = Call(rows, options, self.index_)
        filled = collected(imputed(call, request, self.columns, fills_everything=True))
        # scikit-learn would pass a frame of another library through NumPy, and lose its dtypes.
        wanted, is_pandas = _get_output_config("transform", self)["dense"], hasattr(X, "iloc")
        is_frame = isinstance(X, pl.LazyFrame) or hasattr(X, "columns")
        if wanted == "polars" or (wanted == "default" and is_frame and not is_pandas):
            return filled
        if is_pandas:
            return _written_into(X, rows, filled)
        return filled.to_pandas() if wanted == "pandas" else filled.to_numpy(writable=True)


def _written_into(frame: Any, given: pl.DataFrame, filled: pl.DataFrame) -> Any:
    """A copy of a pandas frame, with its own index and dtypes and with the filled values."""
    result = frame.copy()
    for place, (before, after) in enumerate(zip(given, filled, strict=True)):
        if before.equals(after, check_dtypes=True):
            continue
        column, values = frame.iloc[:, place], _as_pandas(after).set_axis(frame.index)
        if hasattr(column, "cat") and len(column.cat.categories):
            values = _as_categories_of(column, values)
        elif before.dtype == after.dtype:
            values = values.astype(column.dtype)
        result.isetitem(place, values)
    are_named_alike = list(map(str, frame.columns)) == filled.columns
    return result if are_named_alike else result.set_axis(filled.columns, axis=1)


def _as_pandas(series: pl.Series) -> Any:
    """Whole numbers with nulls would become floats, which round the large ones."""
    would_round = series.dtype.is_integer() and series.has_nulls()
    return series.to_pandas(use_pyarrow_extension_array=would_round)


def _as_categories_of(column: Any, values: Any) -> Any:
    """A donor may bring a category that this batch lacks."""
    levels = column.cat.categories
    level_named = {str(level): level for level in levels}  # Intervals were read as text.
    values = values.astype(object).map(lambda value: level_named.get(value, value))
    new = values[~values.isin(levels)].dropna().unique()
    return values.astype(column.cat.add_categories(new).dtype)
