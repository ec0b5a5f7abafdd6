"""The exceptions and the warning that the package raises."""

import math
import numbers
from collections.abc import Collection
from decimal import Decimal
from typing import Any

LIKELY_TYPO = 0.75  # How alike, by difflib, two names must be for a "did you mean".


class GowerError(Exception):
    """The base of every error that polars_gower raises."""


class GowerValueError(GowerError, ValueError):
    """An option or a value in the table cannot be used."""


class NoDistanceError(GowerValueError):
    """Two rows that are to be clustered have nothing to compare."""


class GowerTypeError(GowerError, TypeError):
    """An argument or a column has the wrong type."""


class GowerMemoryError(GowerError, MemoryError):
    """The work needs more memory, or more rows, than there is room for."""


class GowerWarning(UserWarning):
    """A column is probably used by mistake, or a result is probably not what was wanted."""


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise GowerValueError(f"unknown {option} {value!r}; use one of {listed}")


def as_flag(option: str, value: object) -> bool:
    import numpy as np  # Not at the top, since importing the package loads nothing heavy.

    if not isinstance(value, bool | np.bool_):
        raise GowerTypeError(f"{option} must be True or False; got {value!r}")
    return bool(value)


def as_number(option: str, value: object) -> float:
    if not isinstance(value, numbers.Real | Decimal):
        raise GowerTypeError(f"{option} must be a number; got {value!r}")
    try:
        return float(value)
    except OverflowError:
        raise GowerValueError(f"{option} is too large for a float; give a smaller number") from None


def check_number(option: str, value: object, most: float = math.inf) -> None:
    """A real number from 0 to `most`."""
    if isinstance(value, bool | Decimal):
        raise GowerTypeError(f"{option} must be an int or a float; got {value!r}")
    if not 0 <= as_number(option, value) <= most:
        allowed = f"from 0 to {most:g}" if most < math.inf else "at least 0"
        raise GowerValueError(f"{option} must be {allowed}; got {value!r}")


def check_count(option: str, value: Any, least: int = 1, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise GowerTypeError(f"{option} must be a whole number; got {value!r}")
    if int(value) < least:
        raise GowerValueError(f"{option} must be at least {least}; got {value!r}")
    if int(value) > most:
        raise GowerValueError(f"{option} must be at most {most:,}; got {value!r}")
