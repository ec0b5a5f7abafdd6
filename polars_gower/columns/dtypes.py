"""The families of dtypes. Two columns can be compared if theirs is the same."""

from enum import Enum
from typing import Any

import polars as pl

from polars_gower.errors import GowerTypeError


class Family(Enum):
    """The values complete the sentence "the column is ..."."""

    NUMBER = "a number"
    MOMENT = "a date or a datetime without a time zone"
    ZONED_MOMENT = "a datetime with a time zone"
    DURATION = "a duration"
    TIME = "a time of day"
    TEXT = "text"
    BOOLEAN = "Boolean"
    BINARY = "binary"
    LIST = "a list"
    STRUCT = "a struct"
    OBJECT = "a Python object"
    NULL = "null"
    OPAQUE = "of a dtype that no kind reads"


TEMPORAL = frozenset({Family.MOMENT, Family.ZONED_MOMENT, Family.DURATION, Family.TIME})
MEASURABLE = TEMPORAL | {Family.NUMBER}  # The families whose values have gaps.

_FAMILIES: dict[type, Family] = {
    pl.String: Family.TEXT,
    pl.Categorical: Family.TEXT,
    pl.Enum: Family.TEXT,
    pl.List: Family.LIST,
    pl.Array: Family.LIST,
    pl.Date: Family.MOMENT,
    pl.Duration: Family.DURATION,
    pl.Time: Family.TIME,
    pl.Boolean: Family.BOOLEAN,
    pl.Binary: Family.BINARY,
    pl.Struct: Family.STRUCT,
    pl.Object: Family.OBJECT,
    pl.Null: Family.NULL,
}


def family_of(dtype: pl.DataType) -> Family:
    if family := _FAMILIES.get(type(dtype)):
        return family
    if isinstance(dtype, pl.Datetime):
        return Family.ZONED_MOMENT if dtype.time_zone else Family.MOMENT
    return Family.NUMBER if dtype.is_numeric() else Family.OPAQUE


def is_text(dtype: pl.DataType) -> bool:
    return family_of(dtype) is Family.TEXT


def short_name(dtype: pl.DataType) -> str:
    """As Polars prints it, but without a list of categories."""
    return type(dtype).__name__ if isinstance(dtype, pl.Enum | pl.Categorical) else str(dtype)


def are_comparable(ours: Any, theirs: Any) -> bool:
    our_family, their_family = family_of(ours), family_of(theirs)
    if our_family is their_family is Family.LIST:
        return are_comparable(ours.inner, theirs.inner)
    return our_family is their_family or Family.NULL in (our_family, their_family)


def check_comparable(
    column: str,
    ours: pl.DataType,
    theirs: pl.DataType,
    where: str,
    cure: str = "cast one to match the other",
) -> None:
    """`where` names the place of the second dtype, such as "the other table"."""
    if not are_comparable(ours, theirs):
        inside = ", inside its lists" if family_of(ours) is family_of(theirs) else ""
        raise GowerTypeError(
            f"column {column!r} is {family_of(ours).value} ({short_name(ours)}) in this table and "
            f"{family_of(theirs).value} ({short_name(theirs)}) in {where}{inside}; {cure}"
        )


def cure_for_opaque(column: str, dtype: pl.DataType) -> str:
    if isinstance(dtype, pl.BaseExtension):
        return f"unwrap it with .with_columns(pl.col({column!r}).ext.storage())"
    text = "map.entries().list.eval(pl.element().struct.json_encode()).list.join(', ')"
    return f"make it text with .with_columns(pl.col({column!r}).{text})"
