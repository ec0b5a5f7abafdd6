"""Which dtypes can be compared with which, and the kinds that they may have."""

import functools
import re

import polars as pl

from polars_gower.columns import kinds
from polars_gower.columns.kinds import Kind
from polars_gower.errors import GowerTypeError

NUMBER, MOMENT, ZONED_MOMENT, DURATION, TIME = (
    "a number",
    "a date or a datetime without a time zone",
    "a datetime with a time zone",
    "a duration",
    "a time of day",
)
TEXT, BOOLEAN, BINARY, LIST, NULL = "text", "Boolean", "binary", "a list", "null"
TEMPORAL = (MOMENT, ZONED_MOMENT, DURATION, TIME)
QUANTITIES = (NUMBER, *TEMPORAL)

_FAMILIES = {
    **dict.fromkeys(("Int", "UInt", "Float", "Decimal"), NUMBER),
    **dict.fromkeys(("String", "Categorical", "Enum"), TEXT),
    **dict.fromkeys(("List", "Array"), LIST),
    "Date": MOMENT,
    "Datetime": MOMENT,
    "Duration": DURATION,
    "Time": TIME,
    "Boolean": BOOLEAN,
    "Binary": BINARY,
    "Null": NULL,
}
_DICTIONARIES = (pl.Enum, pl.Categorical)
_ACCEPTED: dict[type[Kind], tuple[str, ...]] = {
    kinds.Numeric: (*QUANTITIES, BOOLEAN),
    kinds.Ordinal: (*QUANTITIES, BOOLEAN, TEXT),
    kinds.Asymmetric: (NUMBER, BOOLEAN),
    kinds.Circular: QUANTITIES,
    kinds.Text: (TEXT,),
    kinds.Set: (LIST,),
}


def name_of(dtype: pl.DataType | str) -> str:
    """A dtype as a spec records it. Its family can be told from this alone."""
    if isinstance(dtype, str):
        return dtype
    return type(dtype).__name__ if isinstance(dtype, _DICTIONARIES) else str(dtype)


def family_of(dtype: pl.DataType | str) -> str:
    return _family_named(name_of(dtype))


@functools.lru_cache(256)
def _family_named(name: str) -> str:
    base = re.split("[^A-Za-z]", name, maxsplit=1)[0]
    if base == "Datetime" and "time_zone=None" not in name:
        return ZONED_MOMENT
    return _FAMILIES.get(base, f"of dtype {base}")


def infer_kind(column: str, dtype: pl.DataType) -> Kind:
    family = family_of(dtype)
    if family in QUANTITIES:
        return kinds.Numeric()
    if family in (TEXT, BOOLEAN, BINARY, NULL):
        return kinds.Categorical(exact=isinstance(dtype, pl.Enum))
    if _is_opaque(name_of(dtype)):
        fix = _cure_for_opaque(column, name_of(dtype))
    else:
        kind = "pg.Set" if family == LIST else "pg.Categorical"
        fix = f"give it one, as in kinds={{{column!r}: {kind}}}"
        fix += f", or split it with .unnest({column!r})" if dtype == pl.Struct else ""
    raise GowerTypeError(
        f"column {column!r} has dtype {dtype}, for which no kind is inferred; {fix}, or leave it "
        f"out with on=pl.exclude({column!r})"
    )


def _is_opaque(dtype: str) -> bool:
    """Whether no kind can read it."""
    return dtype.startswith(("Extension", "Map", "Unknown"))


def _cure_for_opaque(column: str, dtype: str) -> str:
    if dtype.startswith("Map"):
        text = "map.entries().list.eval(pl.element().struct.json_encode()).list.join(', ')"
        return f"make it text with .with_columns(pl.col({column!r}).{text})"
    return f"unwrap it with .with_columns(pl.col({column!r}).ext.storage())"


def accepts(kind: Kind, dtype: str) -> bool:
    accepted = _ACCEPTED.get(type(kind))
    if _is_opaque(dtype):
        return False
    return accepted is None or family_of(dtype) in (*accepted, NULL)


def check_kind(column: str, dtype: str, kind: Kind) -> None:
    if not accepts(kind, dtype):
        fix = "cast it first, or give it another kind"
        if _is_opaque(dtype):
            fix = _cure_for_opaque(column, dtype)
        raise GowerTypeError(
            f"column {column!r} has dtype {dtype}, which cannot be {type(kind).__name__}; {fix}"
        )


def are_comparable(
    ours: pl.DataType | str, theirs: pl.DataType | str, kind: Kind | None = None
) -> bool:
    ours, theirs = name_of(ours), name_of(theirs)
    families = {family_of(ours), family_of(theirs)} - {NULL}
    if isinstance(kind, kinds.Asymmetric) and families <= {NUMBER, BOOLEAN}:
        return True
    if family_of(ours) == family_of(theirs) == LIST:
        return are_comparable(ours.partition("(")[2], theirs.partition("(")[2])
    return len(families) <= 1


def fits(dtype: pl.DataType, fitted: str, kind: Kind) -> bool:
    """Whether values of this dtype can stand in a column that was fitted so."""
    name = name_of(dtype)
    return name == fitted or (are_comparable(name, fitted, kind) and accepts(kind, name))


def check_comparable(
    column: str,
    ours: pl.DataType | str,
    theirs: pl.DataType | str,
    where: str,
    cure: str = "cast one to match the other",
) -> None:
    """`where` names the place of the second dtype, such as "the other table"."""
    if not are_comparable(ours, theirs):
        ours, theirs = name_of(ours), name_of(theirs)
        inside = ", inside its lists" if family_of(ours) == family_of(theirs) else ""
        raise GowerTypeError(
            f"column {column!r} is {family_of(ours)} ({ours}) in this table and "
            f"{family_of(theirs)} ({theirs}) in {where}{inside}; {cure}"
        )
