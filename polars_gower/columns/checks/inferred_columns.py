"""The refusals and warnings for columns whose kind was inferred."""

import re
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from polars_gower.columns import dtypes, kinds
from polars_gower.columns.checks import text_dates, text_numbers
from polars_gower.columns.checks.conversion import NULL_WORDS, Conversion, quoted
from polars_gower.columns.checks.misread_csv import misread_file
from polars_gower.columns.checks.value_statistics import SQUEEZED, Statistics
from polars_gower.columns.kinds import Column, Kind
from polars_gower.columns.ranks import joined
from polars_gower.columns.series import shown, unnamed
from polars_gower.columns.text_cleaning import all_cleaned, cleaned, united_spellings
from polars_gower.errors import GowerValueError

_FEWEST_ROWS = 50  # For the checks that go by how often values repeat.
_FEWEST_VALUES = 3
_MOST = 0.9

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|idx|index|key|row_?n(ame|um|r|o)\w*|unnamed)($|[\W_]))|[a-z]I[Dd]$|^$"
)
# The last word of a name whose numbers are labels, whether they repeat or not.
_CODE_WORDS = {
    "id",
    "key",
    "code",
    "zip",
    "zipcode",
    "postcode",
    "postalcode",
    "plz",
    "sku",
    "fips",
}
_NUMBERING_WORDS = {"number", "num", "no", "nr"}  # These may end the name of a count too.
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Quantities that often run 1, 2, 3. An upper-case X is what R calls a column of row numbers.
_AXIS_NAME = re.compile(
    r"(?i:year|yr|time|date|day|week|month|quarter|period|age$|rank|^count$|^t$)|^[xy]$"
)
_LABEL_NAME = re.compile(r"(?i)(cluster|segment)([\W_]?(id|label|right|k?\d+))?$")


def refuse_misread_text(columns: Mapping[str, Statistics]) -> None:
    """Text that stands for numbers, dates or whole lines of a file would only match or differ."""
    texts_of = {
        name: _all_texts(column) for name, column in columns.items() if column.dtype == pl.String
    }
    filled = [name for name, texts in texts_of.items() if texts]
    for name in filled:
        if cause := misread_file([name], texts_of[name]):
            raise GowerValueError(f"{cause}; {_keep(name, 'pg.Categorical')}")

    found = {name: each for name in filled if (each := _hidden_quantity(name, texts_of[name]))}
    if found:
        (name, conversion), *others = found.items()
        also = f" (as do {quoted([other for other, _ in others])})" if others else ""
        raise GowerValueError(
            f"column {name!r} holds {conversion.what} as text{also}, such as "
            f"{conversion.example!r}, so they would only match or differ; {conversion.advice()}; "
            + _keep(name, "pg.Categorical")
        )


def conversion_of(name: str, texts: Sequence[str]) -> Conversion | None:
    return text_dates.conversion_of(name, texts) or text_numbers.conversion_of(name, texts)


def _hidden_quantity(name: str, texts: list[str]) -> Conversion | None:
    if len(texts) < _FEWEST_VALUES or text_numbers.are_codes(texts):
        return None
    conversion = conversion_of(name, texts)
    if conversion is None or len(texts) - len(conversion.strays) < 2:
        return None
    if conversion.what == "numbers" and text_numbers.look_like_codes(texts):
        return None
    return conversion


def _all_texts(column: Statistics) -> list[str]:
    first, *others = column.texts_by_table
    return list(set(first).union(*others)) if others else first


def suspicions(
    name: str, kind: Kind, column: Statistics, is_alone: bool, wants_id: bool
) -> Iterator[str]:
    """The warnings for a column. A counter that is the only column is taken as meant.

    `wants_id` says that the call takes an `id` and has none.
    """
    if dtypes.is_text(column.dtype):
        yield from _about_text(name, kind, column, wants_id)
        if name == "cluster" and column.present >= _FEWEST_ROWS:
            yield _about_labels(name)
    elif not (isinstance(kind, kinds.Numeric) and column.present):
        return
    elif _are_labels(name, column):
        yield _about_labels(name)
    elif not is_alone and _is_counter(name, column):
        yield (
            f"column {name!r} looks like a row counter, and is compared as a quantity; "
            f"{_set_aside(name, column, wants_id)}, {_keep(name, 'pg.Numeric')}"
        )
    elif not is_alone and _are_codes(name, column):
        yield (
            f"column {name!r} looks like codes, and is compared as a quantity; match equal codes "
            f"with kinds={{{name!r}: pg.Categorical}}, {_leave_out(name)}, "
            + _keep(name, "pg.Numeric")
        )
    elif 0 < (share := column.middle_share() or 0) < SQUEEZED:
        yield (
            f"a few extreme values squeeze the middle 98% of column {name!r} into {share:.2%} of "
            "its range, so the gaps among those are small beside the gaps to the extremes; correct "
            "the extremes, or take the range from the middle with "
            f"kinds={{{name!r}: pg.Numeric(quantiles=(0.01, 0.99))}}, {_keep(name, 'pg.Numeric')}"
        )


def _about_text(name: str, kind: Kind, column: Statistics, wants_id: bool) -> Iterator[str]:
    texts = _all_texts(column)
    values = set(all_cleaned(texts))
    if not NULL_WORDS.isdisjoint(values):
        words = sorted(text for text in texts if cleaned(text) in NULL_WORDS)
        yield (
            f"column {name!r} has {quoted(words)} as a category, so two such rows match; if that "
            f"means missing, read the file with null_values={words!r} or use "
            f".with_columns(pl.col({name!r}).cast(pl.String).replace({words!r}, None)), "
            + _keep(name, "pg.Categorical")
        )
    if len(values) < len(texts) and kind == kinds.Categorical(exact=False):
        groups = [group for table in column.texts_by_table for group in united_spellings(table)]
        if groups:
            examples = "; ".join(" and ".join(map(repr, group[:3])) for group in groups[:3])
            yield (
                f"column {name!r} spells a value in several ways, which are read as one "
                f"({examples}); confirm that with kinds={{{name!r}: pg.Categorical}}, or keep "
                f"them apart with kinds={{{name!r}: pg.Categorical(exact=True)}}"
            )
    is_unique = len(column.texts_by_table[0]) >= _MOST * column.present
    if column.dtype == pl.String and column.present >= _FEWEST_ROWS and is_unique:
        yield (
            f"column {name!r} differs in nearly every row, so it adds the same to every distance; "
            f"{_set_aside(name, column, wants_id)}, compare its spelling with "
            f"kinds={{{name!r}: pg.Text}}, {_keep(name, 'pg.Categorical')}"
        )


def _about_labels(name: str) -> str:
    return (
        f"column {name!r} looks like the labels of a clustering, and is compared like the others; "
        f"{_leave_out(name)}, {_keep(name, 'pg.Categorical')}"
    )


def _are_labels(name: str, column: Statistics) -> bool:
    """Ours count from 0, largest cluster first. A CSV file or pandas changes their dtype."""
    if name == "cluster" and column.dtype.is_integer():  # It is compared only on request.
        return False
    is_named = column.dtype.is_numeric() and _LABEL_NAME.search(name)
    if not (is_named or (column.dtype == pl.UInt32 and column.present >= _FEWEST_ROWS)):
        return False
    low, high = column.extremes()
    if is_named:
        return bool(0 <= low < high < column.present and low % 1 == high % 1 == 0)
    if not 0 == low < high < column.present / 2:
        return False
    sizes = column.sizes()
    return len(sizes) == high + 1 and sizes == sorted(sizes, reverse=True)


def _is_counter(name: str, column: Statistics) -> bool:
    if not column.dtype.is_integer() or column.present < _FEWEST_ROWS:
        return False
    low, high = column.extremes()
    is_dense = _MOST * (high - low) < column.present <= high - low + 1
    is_named = _ID_NAME.search(name) or _last_word(name) in _NUMBERING_WORDS
    if not (is_named or (is_dense and not _AXIS_NAME.search(name))):
        return False
    sample = column.sample()
    return (
        sample.n_unique() >= len(sample) - sample.null_count()
        and column.distinct_count() >= _MOST * column.present
    )


def _are_codes(name: str, column: Statistics) -> bool:
    """pandas makes floats of codes with nulls. Two codes give the same terms as either kind."""
    is_named = column.dtype.is_numeric() and _last_word(name) in _CODE_WORDS
    if not is_named or column.present < _FEWEST_ROWS:
        return False
    low, high = column.extremes()
    return bool(low % 1 == high % 1 == 0 and high - low > 1)


def _last_word(name: str) -> str:
    return "".join(_WORD.findall(name)[-1:]).lower()


def tells_tables_apart(column: Column, ours: pl.Series, theirs: pl.Series) -> str | None:
    """The warning for a column that was used to split one table into cases and controls."""
    name, sides = column.name, [unnamed(ours), unnamed(theirs)]
    if min(map(len, sides)) < _FEWEST_ROWS:
        return None
    for rows in (_FEWEST_ROWS, None):  # The first rows clear most columns.
        if any(side.slice(0, rows).n_unique() > 1 or side.has_nulls() for side in sides):
            return None
    firsts = joined([side.slice(0, 1) for side in sides])
    if sorted(column.kind.value_ranks(column, firsts)) != [1, 2]:
        return None
    return (
        f"column {name!r} is {shown(ours, 0)} in all of one table and {shown(theirs, 0)} in all of "
        f"the other, so it adds the same to every distance; {_leave_out(name)}, "
        + _keep(name, f"pg.{type(column.kind).__name__}")
    )


def near_misses(name: str, known: Sequence[str], texts: Sequence[str]) -> str | None:
    """The warning for text that an exact column lacks, but holds in another spelling."""
    spellings = {"": "a missing value"} | {cleaned(text): repr(text) for text in sorted(known)}
    misses = sorted(text for text in set(texts).difference(known) if cleaned(text) in spellings)
    if not misses:
        return None
    return (
        f"column {name!r} was fitted as an Enum and so is matched exactly, which keeps "
        f"{misses[0]!r} from matching {spellings[cleaned(misses[0])]}; to ignore case and "
        f"spaces, fit with kinds={{{name!r}: pg.Categorical}}"
    )


def _set_aside(name: str, column: Statistics, wants_id: bool) -> str:
    as_id = f"pass id={name!r} or " if wants_id and column.can_name_rows() else ""
    return as_id + _leave_out(name)


def _leave_out(name: str) -> str:
    is_pattern = name.startswith("^") and name.endswith("$")
    return f"leave it out with on=pl.exclude({f'^{re.escape(name)}$' if is_pattern else name!r})"


def _keep(name: str, kind: str) -> str:
    return f"or keep it with kinds={{{name!r}: {kind}}}"
