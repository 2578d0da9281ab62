"""The rows of a table as alarms, and an account of those that are not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from alarmbus import limits
from alarmbus.errors import FdepError
from alarmbus.settings.source import SourceSettings
from alarmsources.fields.ids import AlarmIds, site_id
from alarmsources.fields.names import DETAILS, Role, names_utc, role_of
from alarmsources.fields.priorities import priority_of
from alarmsources.fields.states import State, says_acknowledged
from alarmsources.files.column import each_distinct
from alarmsources.files.layout import Layout
from alarmsources.files.questions import listed
from alarmsources.files.table import Skipped, TextTable
from alarmsources.files.zones import to_utc_ms

_RECOGNISED = {
    "site": {Role.SITE},
    "state": {Role.STATE, Role.KIND},
    "acknowledged": {Role.ACKNOWLEDGED},
}


@dataclass(frozen=True)
class PartSummary:
    """How some files with the same columns were read."""

    files: Sequence[str]
    form: str
    settings: SourceSettings
    """What was settled on. Under these, a message reads as its row did."""
    columns: dict[str, list[str]]
    unused: Sequence[str]
    timezone: str | None
    """The zone in which times were read, or None if all named their own."""
    rows: int
    states: dict[str, str]
    """What each value in the state column was taken for."""
    ignored: int
    """Acknowledgements and the like."""
    skipped: Sequence[Skipped]
    notes: Sequence[str]
    unmapped_priorities: Sequence[str]

    def stated_settings(self, given: SourceSettings) -> dict[str, Any]:
        """`settings` as a person would write them, with `none` only where a column is there to be refused."""
        refused = {role_of(name) for name in self.unused}
        kept = given.model_fields_set | {key for key, roles in _RECOGNISED.items() if refused & roles}
        return {
            key: value[0] if isinstance(value, list) and len(value) == 1 else "none" if value == "" else value
            for key, value in self.settings.model_dump(mode="json", exclude_defaults=True).items()
            if value != "" or key in kept
        }


def read_rows(table: TextTable, layout: Layout) -> tuple[pl.DataFrame, PartSummary]:
    """The frame has `time_ms`, `alarm`, `site`, `active`, and those of the DETAILS that the table has."""
    source, notes = layout.source, list(layout.notes)
    names, ambiguous = _alarm_ids(table.cells, source)
    if new := ambiguous.difference(source.ambiguous_ids):
        source = source.model_copy(update={"ambiguous_ids": tuple(sorted(ambiguous))})
        notes.append(f"different alarms join to the id {listed(sorted(new))}, so their parts are quoted")
    rows, skipped = _events(table, layout, _by_role(table, layout).with_columns(alarm=names))

    local = not names_utc(*source.time) and rows["offset_ms"].has_nulls()
    zone = source.zone if local else ZoneInfo("UTC")
    time_ms, unplaced = to_utc_ms(rows, rows["file"], zone)
    if unplaced:
        notes.append(
            f"{unplaced} rows fall in the hour that autumn repeats, and their order does not show in "
            "which pass; the first is assumed"
        )
    rows = rows.with_columns(time_ms=time_ms)
    if source.acknowledged:
        rows = _without_acknowledgements(rows)
    row_count = table.cells.height + len(table.broken)
    ignored = row_count - len(skipped) - rows.height
    if layout.ends is not None:
        rows = _with_clears(rows, zone)

    unmapped = []
    if source.priority:
        priorities = {value: priority_of(value, source) or "" for value in rows["priority"].unique()}
        unmapped = sorted(value for value, priority in priorities.items() if value and not priority)
        rows = rows.with_columns(pl.col("priority").replace(priorities))
    used = {name for names in layout.columns.values() for name in names}
    summary = PartSummary(
        files=table.files,
        form=table.form,
        settings=source,
        columns=layout.columns,
        unused=[name for name in table.cells.columns if name not in used],
        timezone=zone.key if local else None,
        rows=row_count,
        states=_meanings(table, layout),
        ignored=ignored,
        skipped=skipped,
        notes=notes,
        unmapped_priorities=unmapped,
    )
    return rows.select("time_ms", "alarm", "site", "active", *(layout.columns.keys() & DETAILS)), summary


def _by_role(table: TextTable, layout: Layout) -> pl.DataFrame:
    """All the rows, in columns that are named for their roles."""
    source, cells = layout.source, table.cells
    rows = cells.select(
        *table.origin,
        *layout.clocks,
        named=pl.any_horizontal(pl.col(set(source.alarm)) != ""),
        site=pl.lit(""),
        active=layout.states == State.ACTIVE.value,
        **{detail: pl.col(layout.columns[detail]) for detail in DETAILS if detail in layout.columns},
    )
    if source.site:
        rows = rows.with_columns(site=each_distinct(cells[source.site], lambda site: site_id(site, source)))
    if source.acknowledged:
        rows = rows.with_columns(acknowledged=each_distinct(cells[source.acknowledged], says_acknowledged))
    return rows if layout.ends is None else rows.with_columns(end=layout.ends.to_struct())


def _events(table: TextTable, layout: Layout, rows: pl.DataFrame) -> tuple[pl.DataFrame, list[Skipped]]:
    """The activations and clears, and the rows that are unreadable. Raises FdepError if those are many."""
    in_range = rows["clock_ms"].is_between(limits.EARLIEST_MS, limits.LATEST_MS).fill_null(False)
    readable = in_range & rows["named"] & layout.states.is_not_null()
    wanted = layout.states.ne_missing(State.OTHER.value)
    skipped = sorted([*table.broken, *_skipped(table, layout, rows, wanted & ~readable)])
    _check_share(table, skipped)
    return rows.filter(wanted & readable), skipped


def _with_clears(rows: pl.DataFrame, zone: ZoneInfo) -> pl.DataFrame:
    """An alarm that has not ended has an empty end, or a placeholder such as the year 1899."""
    end_ms, _ = to_utc_ms(rows["end"].struct.unnest(), rows["file"], zone)
    ended = rows["active"] & (end_ms >= rows["time_ms"])
    return pl.concat([rows, rows.with_columns(time_ms=end_ms, active=False).filter(ended)])


def _alarm_ids(cells: pl.DataFrame, source: SourceSettings) -> tuple[pl.Series, set[str]]:
    """Also gives the joined ids that stand for more than one alarm."""
    ids = AlarmIds(source)
    parts = cells.select(**{str(place): name for place, name in enumerate(source.alarm)})
    if parts.width == 1:
        return each_distinct(parts.to_series(), lambda name: ids.of([name])), set()
    distinct = parts.unique()
    # The first pass finds the ambiguous ids, so that the second spells them alike whichever came first.
    for _ in range(2):
        names = pl.Series("id", [ids.of(row) for row in distinct.iter_rows()], pl.String)
    return parts.join(distinct.with_columns(names), parts.columns, maintain_order="left")["id"], ids.ambiguous


def _without_acknowledgements(rows: pl.DataFrame) -> pl.DataFrame:
    """An alarm that was active and is now active and acknowledged has not come again."""
    waiting = (pl.col("active") & ~pl.col("acknowledged")).shift(fill_value=False).over("site", "alarm")
    in_order = rows.unique(["time_ms", "site", "alarm", "active", "acknowledged"]).sort(
        "time_ms", "acknowledged", ~pl.col("active")
    )
    return in_order.filter(~(pl.col("active") & pl.col("acknowledged") & waiting))


def _meanings(table: TextTable, layout: Layout) -> dict[str, str]:
    if "state" not in layout.columns:
        return {}
    pairs = pl.DataFrame({"value": table.cells[layout.columns["state"][0]], "state": layout.states})
    return dict(pairs.drop_nulls().unique().sort("state", "value").head(30).iter_rows())


def _skipped(table: TextTable, layout: Layout, rows: pl.DataFrame, bad: pl.Series) -> list[Skipped]:
    state = table.cells[layout.columns["state"][0]] if "state" in layout.columns else layout.stamps
    faults = rows.select("file", "line", "clock_ms", "named", stamp=layout.stamps, word=state).filter(bad)
    return [Skipped(table.files[file], line, _reason(*rest)) for file, line, *rest in faults.iter_rows()]


def _reason(clock_ms: int | None, named: bool, stamp: str, state: str) -> str:
    if clock_ms is None:
        return f"cannot read the time {stamp[:60]!r}" if stamp.strip() else "it has no time"
    if not limits.EARLIEST_MS <= clock_ms <= limits.LATEST_MS:
        return f"the time {stamp!r} is not between 1970 and 2099"
    return f"the state {state[:40]!r} is unknown; see --active" if named else "it names no alarm"


def _check_share(table: TextTable, skipped: Sequence[Skipped]) -> None:
    """`skipped` is sorted. One row is always forgiven, for the total at the foot of a short report."""
    counts = dict(table.origin["file"].value_counts().iter_rows())
    broken = Counter(each.file for each in table.broken)
    lost_in = {file: list(rows) for file, rows in groupby(skipped, lambda each: each.file)}
    for place, file in enumerate(table.files):
        lost, rows = lost_in.get(file, []), counts.get(place, 0) + broken[file]
        if len(lost) > max(1, limits.UNREADABLE_SHARE * rows) or len(lost) == rows > 0:
            examples = "".join(f"\n  line {each.line}: {each.reason}" for each in lost[:5])
            raise FdepError(
                f"{file}: {len(lost):,} of {rows:,} rows are unreadable, which is more than "
                f"{limits.UNREADABLE_SHARE:.0%}. Check --time, --date-order and --alarm.{examples}"
            )
