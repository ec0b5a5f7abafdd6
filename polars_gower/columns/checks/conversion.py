"""Text that is really numbers or dates: how much of a column must be, and how to say so."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from polars_gower.columns.text_cleaning import WHITE_SPACE, cleaned

# What people and programs write for a missing value, as `cleaned` gives it.
NULL_WORDS = frozenset({"na", "n/a", "#n/a", "<na>", "?", "null", "nan", "\\n"})
# These can be real categories, but among numbers or dates they too stand for no value.
_PLACEHOLDERS = NULL_WORDS | {
    *("", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "...", "*", "n.a.", "nat"),
    *("none", "nil", "missing", "unknown", "#div/0!", "#value!", "#ref!", "#num!", "#null!"),
    *("0000-00-00", "0000-00-00 00:00:00"),
}
_MOST_OTHER_WORDS = 0.1  # As a share of the distinct values.
_MOST_QUOTED = 3


class Conversion(NamedTuple):
    what: str
    example: str
    expression: str
    strays: list[str]  # The values that the expression makes null.
    other_reading: tuple[str, str] | None = None  # When it applies, and its expression.
    reader_advice: str = ""

    def advice(self) -> str:
        advice = f"convert it with .with_columns({self.expression})"
        if self.strays:
            advice += f", making {quoted(self.strays)} null"
        if self.other_reading is not None:
            advice += (
                f" or, if {self.other_reading[0]}, with .with_columns({self.other_reading[1]})"
            )
        return f"{advice}, {self.reader_advice}" if self.reader_advice else advice


def unmatched(pattern: re.Pattern[str], texts: Sequence[str]) -> list[str] | None:
    """The distinct values that do not match; None if they are too many, or none does."""
    strays, other_words = [], 0
    for text in texts:
        if not pattern.fullmatch(text.strip(WHITE_SPACE)):
            strays.append(text)
            other_words += cleaned(text) not in _PLACEHOLDERS
            if other_words > _MOST_OTHER_WORDS * len(texts):
                return None
    return sorted(strays) if len(strays) < len(texts) else None


def quoted(values: Sequence[str]) -> str:
    """A few of the values, for a message."""
    shown = ", ".join(map(repr, values[:_MOST_QUOTED]))
    return (
        f"{shown} and {len(values) - _MOST_QUOTED:,} more" if len(values) > _MOST_QUOTED else shown
    )
