"""The kinds of column, one to a file: each checks, fits, encodes and summarises its own values."""

from polars_gower.columns.kinds.asymmetric import Asymmetric
from polars_gower.columns.kinds.base import Column, Kind, Summary
from polars_gower.columns.kinds.categorical import Categorical
from polars_gower.columns.kinds.circular import Circular
from polars_gower.columns.kinds.custom import Custom
from polars_gower.columns.kinds.numeric import Numeric
from polars_gower.columns.kinds.ordinal import Ordinal
from polars_gower.columns.kinds.sets import Set
from polars_gower.columns.kinds.text import Text

__all__ = [
    "KINDS",
    "Asymmetric",
    "Categorical",
    "Circular",
    "Column",
    "Custom",
    "Kind",
    "Numeric",
    "Ordinal",
    "Set",
    "Summary",
    "Text",
]

KINDS: dict[str, type[Kind]] = {kind.__name__: kind for kind in Kind.__subclasses__()}
