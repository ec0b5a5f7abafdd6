"""The kinds of column: how two values become a term of the distance."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

from polars_gower.errors import GowerTypeError, GowerValueError, as_number, check_choice, check_flag


class Kind:
    """The base of the kinds. Where one is expected, give the class or an instance."""


@dataclass(frozen=True)
class Numeric(Kind):
    """Numbers, dates and times: `min(1, abs(a - b) / range) ** power`.

    Parameters
    ----------
    range
        The gap that counts as 1; by default, max - min. For a temporal column give a timedelta,
        or a number of days (Date) or seconds (the others).
    quantiles
        Take the range between two quantiles, such as `(0.01, 0.99)`.
    power
        Raise the term to this power.
    scaled
        If False, the term is `abs(a - b) ** power`, with no range and no cap.
    """

    range: float | timedelta | None = None
    quantiles: tuple[float, float] | None = None
    power: float = 1
    scaled: bool = True

    def __post_init__(self) -> None:
        _check_amount("Numeric's power", as_number("Numeric's power", self.power))
        if self.range is not None:
            _check_amount("Numeric's range", self.range, allow_zero=True)
        if (self.range is not None) + (self.quantiles is not None) + (not self.scaled) > 1:
            raise GowerValueError("give Numeric only one of range, quantiles and scaled=False")
        match self.quantiles:
            case None:
                pass
            case (int() | float() as low, int() | float() as high) if 0 <= low < high <= 1:
                object.__setattr__(self, "quantiles", (float(low), float(high)))
            case _:
                raise GowerValueError(
                    "Numeric's quantiles must be two rising numbers from 0 to 1, such as "
                    f"(0.01, 0.99); got {self.quantiles!r}"
                )


@dataclass(frozen=True)
class Categorical(Kind):
    """Labels: 0 if the values are equal, else 1.

    Parameters
    ----------
    exact
        If False, text matches without regard to surrounding white space, letter case or Unicode
        form, and blank text is missing.
    """

    exact: bool = False

    def __post_init__(self) -> None:
        check_flag("Categorical's exact", self.exact)


@dataclass(frozen=True)
class Ordinal(Kind):
    """Ordered labels: the gap between level positions, over their observed range.

    Parameters
    ----------
    levels
        The values from lowest to highest. An Enum brings its own, and numbers use their ranks.
    """

    levels: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        if self.levels is None:
            return
        if isinstance(self.levels, str | bytes | set | frozenset) or not isinstance(
            self.levels, Iterable
        ):
            raise GowerTypeError("Ordinal's levels must be a list, from lowest to highest")
        levels = tuple(self.levels)
        if not levels or None in levels or len(set(map(repr, levels))) < len(levels):
            raise GowerValueError(
                f"Ordinal's levels must be distinct values, none null; got {list(levels)!r}"
            )
        object.__setattr__(self, "levels", levels)


@dataclass(frozen=True)
class Asymmetric(Kind):
    """Presence or absence, as Boolean or 0 and 1. Absent in both rows, it does not count."""


@dataclass(frozen=True)
class Circular(Kind):
    """Positions on a circle: the shorter arc over half the period.

    Parameters
    ----------
    period
        One full turn, such as 24 for hours. A temporal column takes it as `Numeric` takes a range.
    wall_clock
        Read a datetime with a time zone as its own clock shows it. If False, it is read in UTC.
    """

    period: float | timedelta
    wall_clock: bool = True

    def __post_init__(self) -> None:
        check_flag("Circular's wall_clock", self.wall_clock)
        _check_amount("Circular's period", self.period)


@dataclass(frozen=True)
class Text(Kind):
    """Strings, by edit distance in code points.

    Parameters
    ----------
    metric
        "indel" counts insertions and deletions, over the sum of the lengths. "levenshtein" also
        allows substitutions, over the greater length. "jaro_winkler" is 1 minus that similarity.
    scaled
        If False, the term is the count of edits.
    """

    metric: Literal["indel", "levenshtein", "jaro_winkler"] = "indel"
    scaled: bool = True

    def __post_init__(self) -> None:
        check_choice("Text metric", self.metric, ("indel", "levenshtein", "jaro_winkler"))
        if self.metric == "jaro_winkler" and not self.scaled:
            raise GowerValueError("jaro_winkler counts no edits; leave out scaled=False")


@dataclass(frozen=True)
class Set(Kind):
    """Lists, as sets: their Jaccard distance. Two empty lists are at 0."""


@dataclass(frozen=True)
class Custom(Kind):
    """Your own term, for a column of at most 5,000 distinct values.

    Parameters
    ----------
    function
        Takes two NumPy arrays of values and returns their terms, element by element. It must be
        symmetric, give 0 for equal values and stay within 0 to 1.
    """

    function: Callable[[Any, Any], Any]

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise GowerTypeError("Custom needs a function of two arrays, such as lambda a, b: ...")


KINDS: dict[str, type[Kind]] = {
    kind.__name__: kind
    for kind in (Numeric, Categorical, Ordinal, Asymmetric, Circular, Text, Set, Custom)
}


def as_kind(given: object, column: str) -> Kind:
    if given is Circular or given is Custom:
        example = "Circular(24)" if given is Circular else "Custom(function)"
        raise GowerTypeError(
            f"the kind of column {column!r} needs its argument, as in pg.{example}"
        )
    kind = given() if isinstance(given, type) and issubclass(given, Kind) else given
    if not isinstance(kind, Kind) or type(kind) not in KINDS.values():
        names = ", ".join(f"pg.{name}" for name in KINDS)
        raise GowerTypeError(f"unknown kind {given!r} for column {column!r}; use one of {names}")
    return kind


def _check_amount(name: str, amount: Any, allow_zero: bool = False) -> None:
    value = amount.total_seconds() if isinstance(amount, timedelta) else as_number(name, amount)
    if not math.isfinite(value) or value < 0 or (value == 0 and not allow_zero):
        least = "at least" if allow_zero else "above"
        raise GowerValueError(f"{name} must be finite and {least} 0; got {amount!r}")
