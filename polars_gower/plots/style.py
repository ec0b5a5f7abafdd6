"""What the charts share: Altair, which is optional, and their look."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from polars_gower.errors import GowerError

if TYPE_CHECKING:
    import altair as alt

# No grey, which is kept for what belongs to no single cluster.
PALETTE = (
    "#3b73b9",
    "#ee8420",
    "#3d9a50",
    "#d6404e",
    "#8e62c0",
    "#1fadb8",
    "#96603d",
    "#e377b8",
    "#b0a818",
    "#1f3566",
)
GREY = "#8a8f98"
GRID = "#eef0f2"
INK = "#30343b"
MUTED_INK = "#5c626b"
LABEL_WIDTH = 220
MOST_MARKS = 4_999  # Altair refuses more rows of data.


class MissingExtraError(GowerError, ImportError):
    """An optional dependency is not installed."""


def require_altair() -> None:
    try:
        import altair  # noqa: F401
    except ImportError as error:
        raise MissingExtraError(
            "charts need Altair, which comes with the extra `plot`; "
            "install that extra, or run pip install altair vl-convert-python"
        ) from error


def colour_of(label: int) -> str:
    """Every chart gives a label the same colour."""
    return PALETTE[label % len(PALETTE)]


def heading(text: str, notes: Sequence[str]) -> "alt.TitleParams":
    import altair as alt

    return alt.TitleParams(
        text,
        subtitle=list(notes) or alt.Undefined,
        anchor="start",
        offset=12,
        color=INK,
        subtitleColor=MUTED_INK,
    )
