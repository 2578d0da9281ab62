"""Which columns say what the alarm is, and where."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from alarmbus.limits import UNREADABLE_SHARE
from alarmbus.settings.source import SourceSettings
from alarmsources.fields.names import Role, role_of, site_fields, squeezed
from alarmsources.files.questions import Questions, option
from alarmsources.files.table import TextTable

_AS_SITES, _AS_PARTS = "   (separate plants or devices)", "   (parts of one plant)"


class Identity(NamedTuple):
    alarm: list[str]
    site: str | None

    @property
    def columns(self) -> list[str]:
        return [*self.alarm, self.site] if self.site else self.alarm


def choose_identity(
    table: TextTable,
    activations_ms: pl.Series,
    source: SourceSettings,
    taken: Collection[str],
    questions: Questions,
) -> Identity:
    """Judged by the activations, since a clear may be worded otherwise. Other rows have null for a time."""
    if 0 < activations_ms.count() < len(activations_ms):
        table, activations_ms = table.where(activations_ms.is_not_null()), activations_ms.drop_nulls()
    free = [name for name in table.filled if name not in taken]
    if source.site is None:
        sites = site_fields(free)
        site = sites[0] if sites and not _rivals(table, sites) else None
    else:
        site = table.column(source.site, "--site") if source.site else None
    free = [name for name in free if name != site]
    alarm = [table.column(name, "--alarm") for name in source.alarm] or _alarm(table, free, site, questions)
    if alarm and site is None and source.site is None:
        _check_places(table, alarm, [name for name in free if name not in alarm], source, questions)
        if not questions.asked:
            _check_files(table, alarm, activations_ms, questions)
    return Identity(alarm, site)


def _alarm(table: TextTable, free: Sequence[str], site: str | None, questions: Questions) -> list[str]:
    def having(*roles: Role) -> list[str]:
        return [name for name in table.having(*roles) if name in free]

    def plausible(names: Sequence[str]) -> list[str]:
        filled = (name for name in names if (table.cells[name] != "").sum() >= table.cells.height / 2)
        return [name for name in filled if not table[name].is_serial and not table[name].is_flag]

    standard = [name for name in having(Role.ALARM) if squeezed(name) == "alarm" and not table[name].is_flag]
    ids, texts = having(Role.ALARM, Role.TAG), plausible(having(Role.TEXT))
    if texts:
        ids = [name for name in ids if not set(table[name].samples) <= {"0", "1"}]
    worded = [name for name in free if table[name].has_letters]
    # A status that is not the state of an alarm is the machine's own, as in a turbine's list of stops.
    statuses = [name for name in having(Role.STATE) if name in worded]
    only = worded if len(free) == 1 and table.cells.width <= 3 else []
    ranks = (ids, texts, having(Role.KIND), statuses, only)
    found = standard or next(filter(None, map(plausible, ranks)), ids)
    if not found:
        questions.ask(
            "Which column names the alarm? Repeat the option to join several.",
            [option("alarm", name) for name in (*worded, *free)] or ["--alarm COL"],
        )
        return []

    best, rivals = found[0], _rivals(table, found)
    parts = [*having(Role.TAG, Role.CONDITION), *([] if standard else having(Role.COMPONENT, Role.KIND))]
    if role_of(best) is Role.TAG or plausible(ids) != ids:
        parts += texts
    within = [best, site] if site else [best]
    parts = [name for name in parts if name not in found and not table[name].is_reading]
    parts = [name for name in parts if not table[name].is_serial and not table[name].is_flag]
    finer = [name for name in parts if _splits(table, within, name)]
    if rivals or finer:
        joined = [name for name in table.cells.columns if name in (best, *rivals, *finer)]
        questions.ask(
            f"What names one alarm? {best!r} and {(rivals + finer)[0]!r} divide the rows differently.",
            [option("alarm", *joined), *(option("alarm", name) for name in (best, *rivals))],
        )
        return joined
    return [best]


def _check_places(
    table: TextTable, alarm: Sequence[str], free: Sequence[str], source: SourceSettings, questions: Questions
) -> None:
    """Where each alarm belongs to one place, the places are the parts of a plant, and cascades cross them."""
    sites = site_fields(free)
    places = [
        name for name in table.having(Role.PLACE, Role.SYSTEM) if name in free and squeezed(name) != "system"
    ]
    shared = sites or [name for name in places if not table[name].counts_rows and _splits(table, alarm, name)]
    if shared and (sites or not source.alarm):
        choices = [option("site", name) + _AS_SITES for name in shared]
        choices += [option("alarm", shared[0], *alarm) + _AS_PARTS, "--site none"]
        questions.ask(f"The same alarm occurs under several values of {shared[0]!r}. What are they?", choices)
        return
    unknown = (name for name in free if role_of(name) is None and table[name].has_letters)
    for name in shared or (name for name in unknown if table[name].is_label and _splits(table, alarm, name)):
        questions.notes.append(
            f"the same alarm occurs under several values of {name!r}, which is not used; "
            f"if those are separate plants or devices, add {option('site', name)}"
        )
        return


def _check_files(table: TextTable, alarm: Sequence[str], clock_ms: pl.Series, questions: Questions) -> None:
    """Exports of one plant follow each other, agree where they overlap, or hold different alarms."""
    if len(table.files) < 2:
        return
    rows = pl.DataFrame({"file": table.origin["file"], "time": clock_ms, "alarm": table.keys(alarm)})
    files = rows.drop_nulls().sort(pl.col("time").min().over("file"), "file").partition_by("file")
    for earlier, later in pairwise(files):
        both = pl.concat([earlier, later]).unique()
        overlap = both.filter(
            pl.col("time").is_between(later["time"].min(), pl.col("time").max().over("file").min())
        )
        common = overlap.filter(pl.col("file").n_unique().over("alarm") > 1)
        differing = common.select("time", "alarm").is_unique().sum()
        if differing > max(2, len(overlap) / 4):
            first, second = (table.labels[each["file"][0]] for each in (earlier, later))
            label = next(
                (name for name in ("@file", "@sheet", "@folder") if first.get(name) != second.get(name)),
                "@file",
            )
            questions.ask(
                f"{table.files[earlier['file'][0]]} and {table.files[later['file'][0]]} "
                "cover the same time with the same alarms, but differ. Is each from another site?",
                [option("site", label) + _AS_SITES, "--site none   (one plant)"],
            )
            return


def check_merging(
    table: TextTable,
    activations_ms: pl.Series,
    identity: Identity,
    source: SourceSettings,
    taken: Collection[str],
    questions: Questions,
) -> None:
    """Activations of one alarm at one time and site count once, so they should not differ in a label."""
    alarm, site = identity
    unused = [name for name in table.filled if name not in (*taken, *identity.columns)]
    unused = [name for name in unused if role_of(name) not in (Role.ACKNOWLEDGED, Role.FORMER, Role.STATE)]
    if not unused:
        return
    keys = pl.DataFrame({"time": activations_ms, "what": table.keys(identity.columns)}).hash_rows()
    repeated = activations_ms.is_not_null() & keys.is_duplicated()
    if not repeated.any():
        return
    keys, cells = keys.filter(repeated), table.cells.filter(repeated)
    lost = {
        name: pl.DataFrame({"key": keys, "value": cells[name]}).n_unique() - keys.n_unique()
        for name in unused
        if table[name].is_label
    }
    name = max(lost, key=lambda each: (lost[each], role_of(each) is not Role.TEXT), default=None)
    if name is None or not lost[name]:
        return
    fault = f"{lost[name]:,} activations differ from another only in {name!r}, and so are not counted"
    as_part, as_site = option("alarm", *alarm, name), option("site", name)
    decided = source.alarm and (site or source.site is not None)
    if decided or lost[name] <= UNREADABLE_SHARE * activations_ms.count():
        questions.notes.append(f"{fault}; to keep them apart, add {as_part}")
    else:
        choices = [
            as_part + _AS_PARTS,
            f"{option('alarm', *alarm)} {option('site', site or 'none')}   (repeats)",
        ]
        questions.ask(f"{fault}. What are they?", choices if site else [as_site + _AS_SITES, *choices])


def _rivals(table: TextTable, names: Sequence[str]) -> list[str]:
    """Those that divide the rows otherwise than the first does."""
    return [name for name in names[1:] if _splits(table, names[:1], name) or _splits(table, [name], names[0])]


def _splits(table: TextTable, columns: Sequence[str], other: str) -> bool:
    """Whether rows that agree in `columns` differ in `other`."""
    columns = list(dict.fromkeys(columns))
    cells = table.cells.select(*columns, other).filter(pl.all_horizontal(pl.nth(0, -1) != ""))
    if role_of(other) is Role.TEXT and role_of(columns[0]) is not Role.TEXT:
        # A message often quotes the reading.
        cells = cells.with_columns(pl.col(other).str.replace_all(r"[-+]?[0-9][0-9.,]*", ""))
    return cells.n_unique() > cells.select(columns).n_unique()
