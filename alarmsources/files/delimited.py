"""CSV, and its kin with other separators."""

import csv
import re
from collections.abc import Iterator, Sequence

import polars as pl

from alarmbus import limits
from alarmbus.errors import FdepError
from alarmbus.settings.source import SourceSettings
from alarmsources.files.header import ROWS_SEARCHED, find_header, titles_in
from alarmsources.files.table import Skipped, TextTable, check_shape

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_MOST_LINES_IN_A_ROW = 200
_TOO_WIDE = "it has more fields than the header"

Split = tuple[pl.DataFrame, pl.Series, list[tuple[int, str]]]
"""The cells, the line on which each row starts, and the lines that are not rows."""


def read_delimited(file: str, lines: pl.Series, encoding: str, source: SourceSettings) -> TextTable:
    top = lines.head(ROWS_SEARCHED).to_list()
    split = {mark: [_cells(line, mark) for line in top] for mark in _SEPARATORS if mark in "".join(top)}
    if not split:
        raise FdepError(f"{file} has no columns: expected commas, semicolons, tabs or bars between them")
    headers = [(header, mark) for mark in split if (header := find_header(split[mark], source))]
    if headers:
        header, separator = max(headers)
        names, first_line = split[separator][header.row], header.row + 2
    else:
        separator = max(split, key=lambda mark: sum(map(len, split[mark])))
        names, first_line = [""] * max(map(len, split[separator])), 1
    body = lines.slice(first_line - 1)
    check_shape(file, len(body), len(names))
    splitter = _split_plain if _is_plain(body, separator) else _split_with_care
    cells, rows, faults = splitter(body, separator, len(names))
    broken = [Skipped(file, row + first_line, reason) for row, reason in faults]
    form = f"text in {encoding}, separated by {_SEPARATORS[separator]}"
    table = TextTable.of(file, form, names, cells.get_columns(), rows + first_line, broken).unguarded()
    return table.labelled(titles_in(split[separator][: max(0, first_line - 2)]))


def _is_plain(lines: pl.Series, separator: str) -> bool:
    """Whether each line is a row, and quotes stand only around whole fields."""
    mark = re.escape(separator)
    field = f'(?:[^"{mark}]*|"(?:[^"]|"")*")'
    quoted = lines.filter(lines.str.contains('"', literal=True))
    return bool(quoted.str.contains(f"^{field}(?:{mark}{field})*$").all())


def _split_plain(lines: pl.Series, separator: str, width: int) -> Split:
    places = [str(place) for place in range(width)]
    # A first line of our own fixes the width, whatever the file's first row holds.
    text = pl.concat([pl.Series([separator.join(places)]), lines, pl.Series([""])]).str.join("\n")
    cells = pl.read_csv(
        text.cast(pl.Binary).item(), separator=separator, infer_schema=False, truncate_ragged_lines=True
    )
    rows = pl.int_range(len(lines), eager=True)
    suspects = rows.filter(lines.str.count_matches(separator, literal=True) >= width)
    bare = lines.gather(suspects).str.replace_all('"[^"]*"', "x").str.strip_chars_end(separator + " ")
    wide = suspects.filter(bare.str.count_matches(separator, literal=True) >= width)
    if len(wide):
        kept = ~rows.is_in(wide.implode())
        cells, rows = cells.filter(kept), rows.filter(kept)
    return cells, rows, [(row, _TOO_WIDE) for row in wide]


def _split_with_care(lines: pl.Series, separator: str, width: int) -> Split:
    """For line breaks in fields and stray quotes. A quote left open costs its own line, and no other."""
    cells, rows, faults = [], [], []
    for row, fields in _records(lines.to_list(), separator):
        if fields is None:
            faults.append((row, "a quote is not closed"))
        elif "".join(fields[width:]).strip():
            faults.append((row, _TOO_WIDE))
        else:
            cells.append(fields[:width] + [""] * (width - len(fields)))
            rows.append(row)
    schema = {str(place): pl.String for place in range(width)}
    return pl.DataFrame(cells, schema, orient="row"), pl.Series(rows, dtype=pl.Int64), faults


def _records(lines: Sequence[str], separator: str) -> Iterator[tuple[int, list[str] | None]]:
    row = 0
    while row < len(lines):
        fields: list[str] | None = _cells(lines[row] + "\n", separator)
        taken = 1
        if fields and fields[-1].endswith("\n"):
            following = (line + "\n" for line in lines[row : row + _MOST_LINES_IN_A_ROW])
            reader = csv.reader(following, delimiter=separator, skipinitialspace=True, strict=True)
            try:
                fields, taken = next(reader), reader.line_num
            except csv.Error:
                fields = None
        yield row, fields
        row += taken


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        # The module's own bound on a field is far above ours, which the table will report.
        return [line[: limits.FIELD_CHARACTERS * 2]]
