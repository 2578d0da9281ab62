"""From a path to tables. Content decides the format: exports are often misnamed, and a pipe has no name."""

import bz2
import gzip
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import polars as pl

from alarmbus import limits
from alarmbus.errors import FdepError
from alarmbus.settings.source import SourceSettings
from alarmsources.files.delimited import read_delimited
from alarmsources.files.frames import read_parquet
from alarmsources.files.header import ROWS_SEARCHED
from alarmsources.files.json import read_json_array, read_json_lines
from alarmsources.files.table import TextTable, check_unpacked_size

_PARQUET, _ZIP, _OLD_WORKBOOK = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_UNPACKERS: dict[bytes, Callable[[BytesIO], Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
_UNPACKERS |= {b"BZh%d1AY" % level: bz2.open for level in range(1, 10)}
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_ENDINGS = re.compile(r"(?i)(?:\.[a-z]{3,7})?(?:\.(?:gz|xz|bz2))?$")
_JSON_ARRAY = re.compile(r"\ufeff?(?:(?:#|//|```).*\n){0,100}\s*(?=\[\s*[{\]])")
_JSON_OBJECT = r'^\s*\{\s*"'
# A few accented letters in a log of tags are too little to tell the national code pages apart.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def open_tables(path: Path, source: SourceSettings) -> list[TextTable]:
    file = "standard input" if str(path) == "-" else str(path).encode(errors="replace").decode()
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as stream:
            data = _bounded(file, stream)
        if unpack := next((each for magic, each in _UNPACKERS.items() if data.startswith(magic)), None):
            data = _bounded(file, unpack(BytesIO(data)))
        members = _members(file, data) or [(file, Path(file), data)]
    except _DAMAGE as error:
        raise FdepError(f"cannot read {file}: {getattr(error, 'strerror', None) or error}") from None
    return [
        table.labelled({"@file": _ENDINGS.sub("", place.name), "@folder": place.absolute().parent.name})
        for name, place, content in members
        for table in _tables(name, content, source)
    ]


def _members(file: str, data: bytes) -> list[tuple[str, Path, bytes]]:
    """The files in a zip archive, unless it is a workbook. What macOS hides in an archive is left out."""
    if not data.startswith(_ZIP):
        return []
    with zipfile.ZipFile(BytesIO(data)) as archive:
        check_unpacked_size(file, archive)
        if {"[Content_Types].xml", "mimetype"}.intersection(archive.namelist()):
            return []
        names = [
            name
            for name in archive.namelist()
            if not name.endswith("/") and not Path(name).name.startswith(".")
        ]
        return [
            (f"{file}, {name!r}", Path(file).with_suffix("") / name, archive.read(name)) for name in names
        ]


def _tables(file: str, data: bytes, source: SourceSettings) -> list[TextTable]:
    if data.startswith(_PARQUET):
        return [read_parquet(file, data)]
    if data.startswith((_ZIP, _OLD_WORKBOOK)):
        from alarmsources.files.workbook import read_workbook

        return read_workbook(file, data, source)
    text, encoding = _decoded(file, data, source)
    if not text or text.isspace():
        raise FdepError(f"{file} is empty")
    table = _text_table(file, text, encoding, source)
    if encoding == "cp1252" and not source.encoding:
        table = replace(
            table, notes=["the text is read as Windows-1252; if names look garbled, add --encoding"]
        )
    return [table]


def _text_table(file: str, text: str, encoding: str, source: SourceSettings) -> TextTable:
    if preamble := _JSON_ARRAY.match(text):
        return read_json_array(file, text[preamble.end() :].rstrip().removesuffix("```"))
    lines = _lines(file, text)
    if lines.head(ROWS_SEARCHED).str.contains(_JSON_OBJECT).any():
        return read_json_lines(file, lines)
    return read_delimited(file, lines, encoding, source)


def _bounded(file: str, stream: IO[bytes]) -> bytes:
    """Stops at the first sign of an endless line or file, without waiting for the rest."""
    parts = [stream.read(limits.LINE_BYTES)]
    in_lines = not parts[0].startswith((*_UNPACKERS, _PARQUET, _ZIP, _OLD_WORKBOOK))
    in_lines &= not _JSON_ARRAY.match(parts[0][:100].decode(errors="ignore"))
    while part := stream.read(limits.LINE_BYTES):
        if in_lines and b"\n" not in parts[-1] and b"\r" not in parts[-1]:
            raise _long_line(file, 1 + sum(each.count(b"\n") for each in parts))
        if len(parts) * limits.LINE_BYTES >= limits.FILE_BYTES:
            raise FdepError(f"{file} holds more than {limits.FILE_BYTES:,} bytes; split it")
        parts.append(part)
    return b"".join(parts)


def _decoded(file: str, data: bytes, source: SourceSettings) -> tuple[str, str]:
    try:
        if source.encoding:
            return data.decode(source.encoding).removeprefix("\ufeff"), source.encoding
        # Valid UTF-8 is no accident, however odd its words look. UTF-16 and UTF-32 begin with NULs.
        if b"\0" not in data[:4]:
            with suppress(UnicodeDecodeError):
                return data.decode("utf-8-sig"), "utf-8"
        match = charset_normalizer.from_bytes(
            data, cp_isolation=_ENCODINGS, preemptive_behaviour=False
        ).best()
        if match is None:
            raise FdepError(f"{file} is not a log in Unicode or Windows-1252; add --encoding, such as cp1251")
        return str(match).removeprefix("\ufeff"), match.encoding.replace("_", "-")
    except UnicodeError as error:
        raise FdepError(f"cannot read {file}: {error}; set --encoding") from None


def _lines(file: str, text: str) -> pl.Series:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = pl.Series([text.removesuffix("\n")]).str.split("\n")[0]
    assert isinstance(lines, pl.Series)
    for row in (lines.str.len_bytes() > limits.LINE_BYTES).arg_true():
        raise _long_line(file, row + 1)
    return lines


def _long_line(file: str, line: int) -> FdepError:
    return FdepError(f"{file}, line {line}: the line is longer than {limits.LINE_BYTES:,} bytes")
