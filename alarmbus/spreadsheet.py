"""CSV that a spreadsheet shows, and never runs."""

import csv
import io
import re
from collections.abc import Iterable

from alarmbus.text import plain

BYTE_ORDER_MARK = "\ufeff"
"""A file must start with it, or Excel reads UTF-8 in the local code page."""

# Where the list separator is a semicolon, a spreadsheet starts a new cell there, even inside our quotes.
_FORMULA = re.compile(r"""[;,](?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def inert(cell: str) -> str:
    """Marks as text whatever a spreadsheet would take for a formula.

    >>> print(inert("=1+1"), inert("a;@SUM(A1)"), inert("2026-03-01"))
    '=1+1 a;'@SUM(A1) 2026-03-01
    """
    # A comma stands for the start of the cell, as a pattern that must also try ^ is several times slower.
    text = "," + (cell if cell.isprintable() else plain(" ".join(cell.split())))
    return _FORMULA.sub(lambda separator: separator[0] + "'", text)[1:]


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    """Text is made inert, numbers stay numbers, and None is an empty cell."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()
