"""The traces that a CSV file leaves when it is read with the wrong separator or header line."""

import re
from collections.abc import Collection, Sequence

_SEPARATORS = ";\t|"
_UNNAMED = re.compile(r"_duplicated_\d+")  # What Polars calls the second column without a name.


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
