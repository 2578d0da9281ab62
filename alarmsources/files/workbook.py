"""Excel workbooks, old and new."""

import re
import zipfile
import zlib
from io import BytesIO

import fastexcel
import polars as pl

from alarmbus import limits
from alarmbus.errors import FdepError
from alarmbus.settings.source import SourceSettings
from alarmsources.files.header import ROWS_SEARCHED, Header, find_header, titles_in
from alarmsources.files.questions import option
from alarmsources.files.table import TextTable, check_shape, check_unpacked_size

_DAMAGE = (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def read_workbook(file: str, data: bytes, source: SourceSettings) -> list[TextTable]:
    try:
        if data.startswith(b"PK"):
            _check_size(file, data)
        book = fastexcel.read_excel(data)
        # Daily workbooks name their sheets by the day, so each need not have every sheet that is asked for.
        named = [name for name in book.sheet_names if name in source.sheet]
        grids = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in named or book.sheet_names
        }
        if data.startswith(b"PK") and _pads_numbers(data):
            grids = _with_leading_zeros(data, grids)
    except BaseException as error:
        # The reader is written in Rust, and its panics descend from no class that can be imported.
        if isinstance(error, _DAMAGE) or type(error).__name__ == "PanicException":
            raise FdepError(f"{file} is not a readable workbook: {str(error).splitlines()[0]!r}") from None
        raise
    headers = {
        name: find_header(grid.head(ROWS_SEARCHED).fill_null("").rows(), source)
        for name, grid in grids.items()
        if not grid.is_empty()
    }
    if not headers:
        raise FdepError(f"{file} is empty")
    tables = {name: _table(f"{file}, sheet {name!r}", grids[name], headers[name]) for name in headers}
    sheets = list(headers) if named else _logs(file, tables, headers)
    return [tables[name].labelled({"@sheet": name}) for name in sheets]


def _logs(file: str, tables: dict[str, TextTable], headers: dict[str, Header | None]) -> list[str]:
    """The sheets that look most like a log. Those with the same columns are one log, as files would be."""
    likeness = {}
    for name, header in headers.items():
        essentials = header.essentials if header else -1
        table = tables[name]
        has_times = len(headers) > 1 and any(table[each].shape in ("stamp", "date") for each in table.filled)
        likeness[name] = (has_times or essentials == 2, essentials, has_times)
    likeliest = [name for name in headers if likeness[name] == max(likeness.values())]
    if len({tuple(tables[name].cells.columns) for name in likeliest}) > 1:
        options = option("sheet", *likeliest)
        raise FdepError(f"{file} has several sheets that may hold alarms. Add one or more of: {options}")
    return likeliest


def _table(file: str, grid: pl.DataFrame, header: Header | None) -> TextTable:
    names = [name or "" for name in grid.row(header.row)] if header else [""] * grid.width
    start = header.row + 1 if header else 0
    columns = [_as_shown(column) for column in grid.slice(start)]
    lines = pl.int_range(start + 1, grid.height + 1, eager=True)
    table = TextTable.of(file, "workbook", names, columns, lines).unguarded()
    return table.labelled(titles_in(grid.head(max(0, start - 1)).fill_null("").rows()))


def _pads_numbers(data: bytes) -> bool:
    with zipfile.ZipFile(BytesIO(data)) as archive:
        return "xl/styles.xml" in archive.namelist() and bool(
            re.search(rb'formatCode="00+"', archive.read("xl/styles.xml"))
        )


def _with_leading_zeros(data: bytes, grids: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """The number 7 in the format 0000 is the alarm 0007. Only the slower reader sees formats."""
    import openpyxl  # type: ignore[import-untyped,unused-ignore]

    book, padded = openpyxl.load_workbook(BytesIO(data), read_only=True, data_only=True), {}
    for name, grid in grids.items():
        columns = grid.get_columns()
        shown: dict[int, dict[int, str]] = {}
        leftmost = limits.COLUMNS
        if columns:
            book[name].reset_dimensions()
            for cell in (cell for row in book[name].iter_rows() for cell in row if cell.value is not None):
                leftmost = min(leftmost, cell.column)
                if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format):
                    shown.setdefault(cell.column, {})[cell.row - 1] = (
                        f"{cell.value:0{len(cell.number_format)}}"
                    )
        for column, cells in shown.items():
            columns[column - leftmost] = columns[column - leftmost].scatter(list(cells), list(cells.values()))
        padded[name] = pl.DataFrame(columns)
    return padded


def _as_shown(column: pl.Series) -> pl.Series:
    """A cell has no type for a date alone or a time alone: they arrive at midnight, or in 1899."""
    column = column.str.replace(r"^(?:1899-12-3[01]|1904-01-01) ", "")
    stamps = column.filter(column.str.contains(r"^\d{4}-\d\d-\d\d \d"))
    return column.str.strip_suffix(" 00:00:00") if stamps.str.ends_with(" 00:00:00").all() else column


def _check_size(file: str, data: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far out could take all the memory."""
    with zipfile.ZipFile(BytesIO(data)) as archive:
        check_unpacked_size(file, archive)
        for part in archive.namelist():
            sheet = archive.read(part) if "worksheets/" in part else b""
            if wide := set(re.findall(rb' r="([A-Z]{2,3})[0-9]', sheet)):
                columns = max(_column_number(letters) for letters in wide)
                check_shape(
                    file, max(map(int, re.findall(rb' r="A?([0-9]{1,9})"', sheet)), default=1), columns
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
