"""What the estimators share: reading `X`, and learning the distance from it."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from polars_gower.columns.kinds import Custom, Kind
from polars_gower.columns.selection import by_column
from polars_gower.frames.sources import Source, collected
from polars_gower.verbs.fitting import fit

DISTANCE_OPTIONS = ("on", "kinds", "weights", "combine", "nulls")


def as_polars(table: Any) -> pl.DataFrame:
    return collected(Source.of(table, "X").frame)


class GowerEstimator(BaseEstimator):  # type: ignore[misc]
    """`fit` keeps the rows and their spec, so that no later row can move a range."""

    kinds: Mapping[Any, Any] | None
    prefer_complete: bool

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _learn(self, X: Any) -> None:
        table = self._checked(X, reset=True)
        self.spec_ = fit(table, **{name: getattr(self, name) for name in DISTANCE_OPTIONS})
        self.rows_ = as_polars(table)

    def _new_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        table = self._checked(X, reset=False)
        if hasattr(self, "feature_names_in_") and hasattr(X, "columns"):
            return table
        rows = as_polars(table)  # Without names, columns go by position.
        return pl.DataFrame(dict(zip(self.rows_.columns, rows, strict=True)))

    @property
    def _fitted_options(self) -> dict[str, Any]:
        kinds = self._custom_kinds()
        return {"spec": self.spec_, "kinds": kinds, "prefer_complete": self.prefer_complete}

    def _custom_kinds(self) -> dict[str, Kind]:
        """A spec cannot hold their functions."""
        kinds = by_column(self.rows_.schema, self.kinds, "kinds")
        compared = set(self.spec_["column"])
        return {n: kind for n, kind in kinds.items() if isinstance(kind, Custom) and n in compared}

    def _checked(self, X: Any, reset: bool) -> Any:
        """A frame as it is. An array must hold numbers, and its columns become x0, x1 and so on."""
        if isinstance(X, pl.LazyFrame):
            X = X.collect()
        if hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        numbers = check_array(X, ensure_all_finite="allow-nan", estimator=self)
        validate_data(self, numbers, reset=reset, skip_check_array=True)
        return pl.DataFrame({f"x{place}": column.copy() for place, column in enumerate(numbers.T)})
