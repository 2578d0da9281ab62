"""Records as a table: JSON Lines, a JSON array of objects, and what a connector or a topic gives."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import msgspec
import polars as pl

from alarmbus.decoder import Rejected
from alarmbus.errors import FdepError
from alarmsources.fields.records import (
    ENVELOPE_FIELDS,
    JSON_OBJECT,
    Record,
    alert_records,
    as_text,
    flattened,
    holds_no_alarm,
    is_webhook,
)
from alarmsources.files.table import Skipped, TextTable, check_shape

_RECORDS_AT_ONCE = 20_000
"""Only so many are held as Python objects, which take far more memory than their text."""


def read_json_lines(file: str, lines: pl.Series) -> TextTable:
    return records_table(file, "JSON Lines", _objects(file, lines))


def _objects(file: str, lines: pl.Series) -> Iterator[tuple[int, Record | None]]:
    first_broken, any_sound = 0, False
    for number, line in enumerate(lines, start=1):
        try:
            body, any_sound = JSON_OBJECT.decode(line), True
        except (ValueError, RecursionError):
            if not line.strip() or line.startswith(("#", "//", "```")):
                continue
            body, first_broken = None, first_broken or number
        yield number, body
    if first_broken and not any_sound:
        raise FdepError(f"{file}, line {first_broken}: expected one JSON object on each line")


def read_json_array(file: str, text: str) -> TextTable:
    try:
        records = msgspec.json.Decoder(list[dict[str, Any]], float_hook=str).decode(text)
    except (ValueError, RecursionError) as error:
        raise FdepError(f"{file} is not a JSON array of objects: {error}") from None
    return records_table(file, "JSON array", enumerate(records, start=1))


def records_table(file: str, form: str, bodies: Iterable[tuple[int, Record | None]]) -> TextTable:
    """Each body comes with its line, and is None if that is broken. Nested fields get dotted names."""
    lines: list[int] = []
    broken: list[Skipped] = []

    def records() -> Iterator[Record]:
        for line, body in bodies:
            try:
                for record in _records_in(body):
                    lines.append(line)
                    yield flattened(record)
            except Rejected as error:
                broken.append(Skipped(file, line, str(error)))

    columns = _columns(file, records())
    if "state" in columns:
        # In the standard record, an alarm without a state is active.
        columns["state"] = columns["state"].fill_null("active")
    numbers = pl.Series(lines, dtype=pl.Int64)
    return TextTable.of(file, form, list(columns), list(columns.values()), numbers, broken)


def _records_in(body: Record | None) -> Iterable[Record]:
    if body is None:
        raise Rejected("not_json", "it is not a JSON object")
    if ENVELOPE_FIELDS.isdisjoint(body):
        return [body]
    return alert_records(body) if is_webhook(body) else [] if holds_no_alarm(body) else [body]


def _columns(file: str, records: Iterator[Record]) -> dict[str, pl.Series]:
    """As text, with null where a record lacks the field. A field that holds only lists is left out."""
    columns: dict[str, pl.Series] = {}
    kinds: dict[str, set[type]] = {}
    rows = 0
    while run := list(islice(records, _RECORDS_AT_ONCE)):
        names = dict.fromkeys(chain(columns, *run))
        check_shape(file, rows + len(run), len(names))
        for name in names:
            if name not in columns:
                columns[name], kinds[name] = pl.repeat(None, rows, dtype=pl.String, eager=True), set()
            values = [record.get(name) for record in run]
            kinds[name] |= set(map(type, values)) - {type(None)}
            if kinds[name] - {str}:
                values = [None if value is None else as_text(value) for value in values]
            columns[name].append(pl.Series(values, dtype=pl.String))
        rows += len(run)
    return {name: column for name, column in columns.items() if kinds[name] != {list}}
