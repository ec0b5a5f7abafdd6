"""What the estimators share: reading `X`, and learning the distance from it."""

import copy
import warnings
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from polars_gower.calls.call import Call
from polars_gower.calls.options import parsed
from polars_gower.calls.sources import Source, collected
from polars_gower.errors import GowerValueError
from polars_gower.verbs.fitting.index import index_of

DISTANCE_OPTIONS = ("on", "kinds", "weights", "combine", "nulls")


def as_polars(table: Any) -> pl.DataFrame:
    return collected(Source.of(table, "X").frame)


class GowerEstimator(BaseEstimator):  # type: ignore[misc]
    """`fit` keeps an index of the rows, so that no later row can move a range."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _get_params_html(self, *args: Any, **kwargs: Any) -> Any:
        """A notebook compares each parameter with its default, which an expression refuses."""
        shown = copy.copy(self)
        for name, value in self.get_params().items():
            if isinstance(value, pl.Expr):
                setattr(shown, name, str(value))
        return super(GowerEstimator, shown)._get_params_html(*args, **kwargs)

    @property
    def rows_(self) -> pl.DataFrame:
        return self.index_.table[:, : len(self._names)]

    @property
    def spec_(self) -> pl.DataFrame:
        return self.index_.spec

    def _learn(self, X: Any) -> None:
        options = parsed({name: getattr(self, name) for name in DISTANCE_OPTIONS})
        call = Call(self._checked(X, reset=True), options)
        call.takes_id = False
        self.index_ = index_of(call)
        self._names = call.left.schema.names()

    def _new_rows(self, X: Any) -> pl.DataFrame:
        """Where only one of the two tables has names, columns go by position."""
        check_is_fitted(self, "index_")
        rows = as_polars(self._checked(X, reset=False))
        if rows.columns == self._names:
            return rows
        return pl.DataFrame(dict(zip(self._names, rows, strict=True)))

    def _checked(self, X: Any, reset: bool) -> Any:
        """A frame as it is. An array must hold numbers, and its columns become x0, x1 and so on."""
        X = X.collect() if isinstance(X, pl.LazyFrame) else X
        if not (hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns")):
            numbers = check_array(X, ensure_all_finite="allow-nan", estimator=self)
            validate_data(self, numbers, reset=reset, skip_check_array=True)
            return pl.DataFrame({f"x{at}": column.copy() for at, column in enumerate(numbers.T)})
        if hasattr(X, "iloc"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        # Only some versions of scikit-learn see the names of other frames than pandas'.
        names = list(getattr(X, "column_names", X.columns))
        if reset:
            self.feature_names_in_, self.n_features_in_ = np.array(names, object), len(names)
        else:
            self._check_names(names)
        return X

    def _check_names(self, names: list[str]) -> None:
        estimator = type(self).__name__
        if hasattr(self, "feature_names_in_"):
            if names != (fitted := self.feature_names_in_.tolist()):
                raise GowerValueError(
                    f"the feature names should match those that {estimator} was fitted with, in "
                    f"the same order, but X has {names}; pass X.select({fitted})"
                )
        elif len(names) != self.n_features_in_:
            raise GowerValueError(
                f"X has {len(names)} features, but {estimator} was fitted with "
                f"{self.n_features_in_}; pass the same columns"
            )
        else:
            message = f"X has feature names, but {estimator} was fitted without feature names"
            warnings.warn(message, stacklevel=2)
