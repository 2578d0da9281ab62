"""Several tables as one log."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from alarmbus import limits
from alarmbus.alarm import AlarmInfo
from alarmbus.errors import FdepError
from alarmbus.log import AlarmLog
from alarmbus.settings.source import SourceSettings
from alarmsources.fields.names import DETAILS, Role, find_field, role_of, site_fields
from alarmsources.fields.records import extracted
from alarmsources.files.column import factorised
from alarmsources.files.layout import lay_out
from alarmsources.files.questions import listed
from alarmsources.files.rows import PartSummary, read_rows
from alarmsources.files.table import Skipped, TextTable


@dataclass(frozen=True)
class Reading:
    log: AlarmLog
    parts: Sequence[PartSummary]

    @property
    def skipped(self) -> list[Skipped]:
        return [row for part in self.parts for row in part.skipped]

    @property
    def notes(self) -> list[str]:
        """What was assumed, and what may not be as the user means."""
        log = self.log
        spellings = [
            *_letter_cases(log.sites, "site", "site_aliases"),
            *_letter_cases(log.names, "alarm", "aliases"),
        ]
        return [note for part in self.parts for note in part.notes] + spellings


def read_tables(tables: Sequence[TextTable], source: SourceSettings) -> Reading:
    if not tables:
        raise FdepError("there is no file to read")
    if sheets := [table.labels[0]["@sheet"] for table in tables if "@sheet" in table.labels[0]]:
        for name in set(source.sheet).difference(sheets):
            raise FdepError(f"there is no sheet {name!r} with rows in it. These have: {listed(sheets)}")
    # Files with the same columns are read as one, so that a quiet day is understood like a busy one.
    alike: dict[tuple[str, ...], list[TextTable]] = {}
    for table in _with_labels(tables, source):
        alike.setdefault(tuple(table.cells.columns), []).append(table)
    joined = [TextTable.joined(group) for group in alike.values()]
    parts = [_read_part(table, source) for table in joined if _has_rows(table)]
    if not parts:
        raise FdepError(f"{joined[0].name} has a header but no alarms")
    rows = pl.concat([frame for frame, _ in parts], how="diagonal")
    if not rows["active"].any():
        states = ", ".join(map(repr, parts[0][1].states))
        raise FdepError(f"{joined[0].name} holds no activations; see --active. Its states are: {states}")
    names, alarm = _coded(rows["alarm"], source.max_alarms)
    sites, site = _coded(rows["site"], source.max_sites)
    time_ms, active = rows["time_ms"].to_numpy(), rows["active"].to_numpy()
    log = AlarmLog.from_columns(time_ms, alarm.to_numpy(), site.to_numpy(), active, names, sites, _info(rows))
    return Reading(log, [summary for _, summary in parts])


def _with_labels(tables: Sequence[TextTable], source: SourceSettings) -> Iterator[TextTable]:
    """A label becomes a column if the settings name it, or if it names a place and differs between files."""
    named = [*source.time, *source.alarm, source.site or "", *(name for name, _ in source.patterns)]
    places = [
        name
        for name in tables[0].labels[0]
        if role_of(name) in (Role.SITE, Role.PLACE)
        and len({table.labels[0].get(name) for table in tables} - {None}) > 1
    ]
    for table in tables:
        labels, columns = table.labels[0], table.cells.columns
        wanted = [find_field(labels, name) for name in named if name.startswith("@") and name not in columns]
        if source.site is None and not site_fields(columns):
            wanted += places
        yield table.with_columns({name: pl.repeat(labels.get(name, ""), pl.len()) for name in wanted if name})


def _with_extracted(table: TextTable, source: SourceSettings) -> TextTable:
    for name, pattern in source.patterns:
        texts = table.cells[table.column(name, "--extract")]
        taken = {text: extracted(pattern, text) for text in texts.unique()}
        columns = {
            group: texts.replace({text: fields[group] for text, fields in taken.items()})
            for group in pattern.groupindex
        }
        replaced = {found for group in columns if (found := table.find(group))}
        table = replace(table, cells=table.cells.drop(replaced)).with_columns(columns)
    return table


def _read_part(table: TextTable, source: SourceSettings) -> tuple[pl.DataFrame, PartSummary]:
    table = _with_extracted(table, source)
    return read_rows(table, lay_out(table, source))


def _letter_cases(ids: Sequence[str], kind: str, setting: str) -> Iterator[str]:
    first: dict[str, str] = {}
    for each in ids:
        if (other := first.setdefault(each.casefold(), each)) != each:
            yield (
                f"the {kind}s {other!r} and {each!r} differ only in letter case, and count as two; "
                f"if they are one, say so in source.{setting}"
            )
            return


def _has_rows(table: TextTable) -> bool:
    if table.cells.is_empty() and table.broken:
        file, line, reason = table.broken[0]
        raise FdepError(f"{file}: no row is readable. Line {line}: {reason}")
    return not table.cells.is_empty()


def _coded(labels: pl.Series, most: int) -> tuple[list[str], pl.Series]:
    kind, (distinct, places) = labels.name, factorised(labels)
    if len(distinct) > most:
        raise FdepError(
            f"the log has {len(distinct):,} distinct {kind}s, and the limit is {most:,}. "
            f"Check --{kind}, or raise source.max_{kind}s"
        )
    for label in distinct.filter(distinct.str.len_chars() > limits.ID_CHARACTERS):
        raise FdepError(f"the {kind} {label[:40]!r}... is longer than {limits.ID_CHARACTERS} characters")
    return distinct.to_list(), places


def _info(rows: pl.DataFrame) -> dict[str, AlarmInfo]:
    """For each alarm, the latest that an activation said."""
    details = [detail for detail in DETAILS if detail in rows.columns]
    if not details:
        return {}
    activations = rows.filter("active").sort("time_ms", maintain_order=True)
    latest = activations.group_by("alarm").agg(
        pl.col(each).filter(pl.col(each) != "").last() for each in details
    )
    described = {
        row.pop("alarm"): {detail: value for detail, value in row.items() if value}
        for row in latest.iter_rows(named=True)
    }
    return {name: AlarmInfo(**said) for name, said in sorted(described.items()) if said}
