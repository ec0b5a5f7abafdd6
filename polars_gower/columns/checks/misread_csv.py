"""The traces of a CSV file that was read with the wrong separator, line end or header line."""

import re
from collections.abc import Collection, Sequence

_SEPARATORS = ";\t|"
_UNNAMED = re.compile(r"_duplicated_\d+")  # What Polars calls the second column without a name.
_LONE_RETURN = re.compile(r"\r(?!\n)")


def misread_line_ends(names: Collection[str]) -> str | None:
    """The cause and its cure, for a table without rows."""
    if not any(_LONE_RETURN.search(name) for name in names):
        return None
    return (
        "its column names hold whole lines, as when the lines of a CSV file end in a carriage "
        "return alone; read the file with eol_char='\\r'"
    )


def misread_file(names: Collection[str], texts: Sequence[str] = ()) -> str | None:
    """The likely cause and its cure, from columns' names and, if known, their values."""
    for name in names:
        for separator in _SEPARATORS:
            if separator in name and all(separator in text for text in texts if text.strip()):
                return (
                    f"column {name[:60]!r} looks like whole lines of a CSV file; "
                    f"read the file with separator={separator!r}"
                )
        if _UNNAMED.fullmatch(name):
            return (
                f"column {name!r} has no name, as when a title stands above the header of a CSV "
                "file; read the file with skip_lines= the number of lines above the header"
            )
    return None
