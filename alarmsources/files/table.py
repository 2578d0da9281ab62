"""A file as text in named columns, before anything is made of it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple
from zipfile import ZipFile

import polars as pl

from alarmbus import limits
from alarmbus.errors import FdepError
from alarmsources.fields.names import Role, find_field
from alarmsources.files.column import Column

_ROWS_TO_SHOW_GUARDS = 120
_BLANK = r"^[-=_+*`\s\x00\x1a]*$"


class Skipped(NamedTuple):
    file: str
    line: int
    reason: str


@dataclass(frozen=True, eq=False)
class TextTable:
    files: Sequence[str]
    form: str
    """How the bytes were read, as in `JSON Lines`."""
    cells: pl.DataFrame
    """Trimmed text with its accents composed, and "" for an empty cell."""
    origin: pl.DataFrame
    """For each row, its `file` as an index into `files`, and its `line`."""
    broken: Sequence[Skipped] = ()
    """Lines that could not be split into cells."""
    notes: Sequence[str] = ()
    labels: Sequence[Mapping[str, str]] = ({},)
    """What each file has that can stand in for a column: `@file`, `@folder`, `@sheet`, and titles
    such as `@Turbine`."""

    @classmethod
    def of(
        cls,
        file: str,
        form: str,
        header: Sequence[str],
        columns: Sequence[pl.Series],
        lines: pl.Series | None = None,
        broken: Sequence[Skipped] = (),
    ) -> "TextTable":
        """Drops the rows that hold no data. Without `lines`, the rows are numbered from 1."""
        if not columns:
            raise FdepError(f"{file} is empty")
        check_shape(file, len(columns[0]), len(columns))
        cells = pl.DataFrame(dict(zip(_distinct(header), map(_tidied, columns), strict=True)))
        lines = pl.int_range(1, cells.height + 1, eager=True) if lines is None else lines
        _check_fields(file, cells, lines)
        origin = pl.DataFrame({"line": lines.cast(pl.Int64)}).with_columns(file=pl.lit(0, pl.Int32))
        table, idle = cls([file], form, cells, origin, broken), _idle_rows(cells, header)
        return table.where(~idle) if idle.any() else table

    @classmethod
    def joined(cls, tables: Sequence["TextTable"]) -> "TextTable":
        """Single files that have the same columns."""
        return cls(
            [table.files[0] for table in tables],
            "; ".join(dict.fromkeys(table.form for table in tables)),
            pl.concat(table.cells for table in tables),
            pl.concat(
                table.origin.with_columns(pl.col("file") + place) for place, table in enumerate(tables)
            ),
            [line for table in tables for line in table.broken],
            list(dict.fromkeys(note for table in tables for note in table.notes)),
            [table.labels[0] for table in tables],
        )

    @property
    def name(self) -> str:
        return self.files[0] + (f" (and {len(self.files) - 1} like it)" if len(self.files) > 1 else "")

    def __getitem__(self, name: str) -> Column:
        return self._columns[name]

    @cached_property
    def _columns(self) -> dict[str, Column]:
        return {cells.name: Column(cells) for cells in self.cells}

    @cached_property
    def filled(self) -> list[str]:
        """The columns that are not wholly empty."""
        return [name for name, column in self._columns.items() if column.samples]

    def unguarded(self) -> "TextTable":
        """Without the marks that keep a spreadsheet from changing a value, as in `'007` and `="007"`."""
        return replace(self, cells=pl.DataFrame([_unguarded(column) for column in self.cells]))

    def labelled(self, labels: Mapping[str, str]) -> "TextTable":
        """A single file, with more labels."""
        return replace(self, labels=[{**self.labels[0], **labels}])

    def with_columns(self, columns: Mapping[str, pl.Series | pl.Expr]) -> "TextTable":
        return replace(self, cells=self.cells.with_columns(**columns))

    def where(self, rows: pl.Series) -> "TextTable":
        return replace(self, cells=self.cells.filter(rows), origin=self.origin.filter(rows))

    def having(self, *roles: Role) -> list[str]:
        """The columns, not wholly empty, whose names suggest one of these roles."""
        return [name for role in roles for name in self.filled if self[name].role is role]

    def keys(self, names: Iterable[str]) -> pl.Series:
        """For each row, a number that it shares with the rows that are equal in these columns."""
        return self.cells.select(set(names)).hash_rows()

    def find(self, name: str) -> str | None:
        return find_field(self.cells.columns, name)

    def column(self, name: str, setting: str) -> str:
        if (found := self.find(name)) is None:
            raise FdepError(f"{self.name} has no column {name!r} for {setting}. It has: {self.listing}")
        return found

    @property
    def listing(self) -> str:
        return ", ".join(self.cells.columns[:40]) + (", ..." if self.cells.width > 40 else "")


def check_shape(file: str, rows: int, columns: int) -> None:
    if columns > limits.COLUMNS:
        raise FdepError(f"{file} has more than {limits.COLUMNS} columns")
    if rows * columns > limits.CELLS:
        raise FdepError(f"{file} has more than {limits.CELLS:,} cells; split it")


def check_unpacked_size(file: str, archive: ZipFile) -> None:
    if sum(part.file_size for part in archive.infolist()) > limits.FILE_BYTES:
        raise FdepError(f"{file} unpacks to more than {limits.FILE_BYTES:,} bytes; split it")


def _tidied(column: pl.Series) -> pl.Series:
    """This is `as_text` for a whole column."""
    column = column.str.strip_chars_end("\0").str.strip_chars().fill_null("")
    is_ascii = column.str.len_bytes().equals(column.str.len_chars())
    return column if is_ascii else column.str.normalize("NFC")


def _idle_rows(cells: pl.DataFrame, header: Sequence[str]) -> pl.Series:
    """Marks blank rows, rules, comments and repeats of the header."""
    blank = [pl.nth(place).str.contains(_BLANK) for place in range(cells.width)]
    repeat = [pl.nth(place).str.strip_prefix("\ufeff") == name.strip() for place, name in enumerate(header)]
    comment = [pl.nth(0).str.starts_with("#")]
    comment += [~pl.nth(place).str.contains("[0-9]") for place in range(1, cells.width)]
    kinds = (blank, repeat, comment)
    # The first cell alone clears nearly every row.
    idle = cells.select(pl.any_horizontal(kind[0] for kind in kinds)).to_series()
    if not idle.any():
        return idle
    confirmed = cells.filter(idle).select(pl.any_horizontal(map(pl.all_horizontal, kinds)))
    return idle.scatter(idle.arg_true(), confirmed.to_series())


def _check_fields(file: str, cells: pl.DataFrame, lines: pl.Series) -> None:
    for column in cells:
        if (column.str.len_bytes() > limits.FIELD_CHARACTERS).any():
            for line in lines.filter(column.str.len_chars() > limits.FIELD_CHARACTERS):
                raise FdepError(
                    f"{file}, line {line}: {column.name!r} is over {limits.FIELD_CHARACTERS} characters"
                )


def _unguarded(column: pl.Series) -> pl.Series:
    """A column is guarded if most of it is written so."""
    if not column.head(_ROWS_TO_SHOW_GUARDS).str.contains("^(?:'|=\")").any():
        return column
    bare = column.str.extract("""^'(.*[^']|)$""").fill_null(column.str.extract('^="(.*)"$'))
    return bare.str.strip_chars().fill_null(column) if bare.count() > (column != "").sum() / 2 else column


def _distinct(header: Sequence[str]) -> list[str]:
    """Names that are safe to print and to give to polars, which takes `*` and `^...$` for patterns."""
    names: dict[str, None] = {}
    for place, written in enumerate(header, start=1):
        printable = re.sub(r"[\s\x00-\x1f\x7f-\x9f\ufeff]+", " ", written[:200])
        name = printable.strip().lstrip("^* ") or str(place)
        while name in names:
            name = f"{name} ({place})"
        names[name] = None
    return list(names)
