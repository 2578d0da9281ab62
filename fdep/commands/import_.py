import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from alarmbus.errors import FdepError
from alarmbus.text import counted, plain
from alarmbus.times import DAY_MS, iso, now_ms, span_ms, spoken
from fdep.commands.options import READING, REDIS, with_settings
from fdep.commands.reading import load_log
from fdep.commands.terminal import progress

if TYPE_CHECKING:
    from alarmbus.incident import RecordedCause
    from alarmbus.log import AlarmLog
    from alarmbus.settings import Settings
    from fdep.operations.incident_imports import IncidentImports
    from miner.window import Window
    from miner.window.imports import Import

_CAUSES = "A downtime log, with the columns start,end,cause[,site][,remedy]."


@with_settings(READING, REDIS)
def import_(
    settings: "Settings",
    files: Annotated[
        list[Path] | None, Argument(metavar="FILE...", help="Alarm logs; - is standard input.")
    ] = None,
    causes: Annotated[Path | None, Option(metavar="FILE", exists=True, dir_okay=False, help=_CAUSES)] = None,
    show: Annotated[bool, Option("--list", help="List the imports.")] = False,
    undo: Annotated[str | None, Option("--undo", metavar="ID", help="Take an import back.")] = None,
) -> None:
    """Add history, with its incidents and their causes, to Redis. A running miner then mines at once."""
    from alarmbus.redis.client import Store
    from alarmsources.files.causes import read_causes
    from fdep.analysis.incidents import incidents_of
    from fdep.operations.incident_imports import IncidentImports
    from miner.window import Window

    if [bool(files or causes), show, undo is not None].count(True) != 1:
        raise FdepError("give files or --causes to import, or --list, or --undo ID")
    store = Store(settings.redis)
    window, incidents = Window(store, settings.mining), IncidentImports(store)
    imports = window.imports.all()  # Before any long reading, to learn early if Redis is away.
    rows = read_causes(causes, settings.source) if causes else []
    if files:
        log = _without_future(load_log(files, settings), settings)
        with progress("Forming incidents", 1) as done:
            formed = incidents_of(log, settings, done)
        record, new = _add(window, log, files)
        with progress("Storing them"):
            added = incidents.add_incidents(record.id, formed)
        print(f"It holds {counted(len(formed), 'incident')}, {added:,} of them new.")
        if new:
            print(f"To take it back: fdep import --undo {record.id}")
    if causes:
        _add_causes(incidents, rows, causes)
    if undo is not None:
        _undo(window, incidents, undo)
    if show:
        _list(imports, window.start_ms() or 0, incidents)


def _list(imports: list["Import"], start_ms: int, incidents: "IncidentImports") -> None:
    lines = [
        _described(each) + (" (before the window: not mined)" if each.last_ms < start_ms else "")
        for each in imports
    ]
    lines += [
        f"{id}: causes of {counted(count, 'incident')}" for id, count in incidents.cause_imports().items()
    ]
    print("\n".join(lines) or "There are no imports.")


def _undo(window: "Window", incidents: "IncidentImports", id: str) -> None:
    from alarmbus.redis.client import RedisUnavailable

    if count := incidents.remove_causes(id):
        print(f"Took back the causes of {counted(count, 'incident')}")
        return
    print(f"Took back {_described(window.imports.remove(id))}")
    try:
        incidents.remove_incidents(id)
    except RedisUnavailable as error:
        _note(f"consoles may show its incidents until they restart. {error}")


def _add_causes(incidents: "IncidentImports", rows: list["RecordedCause"], file: Path) -> None:
    with progress("Matching causes"):
        done = incidents.add_causes(rows, _name(file))
    if len(done.unmatched) == len(rows):
        raise FdepError(
            f"no row of {file} touches an incident, so no cause was imported. "
            "Import the alarms of the same period first, and check its time zone and site names"
        )
    if done.unmatched:
        first = done.unmatched[0]
        _note(
            f"{len(done.unmatched):,} of its {len(rows):,} rows gave no incident a cause. "
            f"They are not kept. The first is {plain(first.cause)} at {iso(first.start_ms)}."
        )
    if done.kept:
        _note(f"causes recorded at the console stay, for {counted(done.kept, 'incident')}.")
    if done.changed:
        print(f"Gave a cause to {counted(done.changed, 'incident')}.")
        print(f"To take that back: fdep import --undo {done.id}")
    else:
        print("No cause changed.")


def _without_future(log: "AlarmLog", settings: "Settings") -> "AlarmLog":
    """The window ends at its latest alarm, so one wrong date would push all the true ones out."""
    # A wrong time zone is less than a day off. That is let pass, unless the window is too short to bear it.
    leeway_ms = min(DAY_MS, span_ms(settings.mining.window) // 10)
    limit_ms = now_ms() + max(leeway_ms, span_ms(settings.kafka.max_clock_ahead))
    past, future = log.between(None, limit_ms), log.between(limit_ms)
    if len(future):
        first = iso(int(future.time_ms[0]))
        what = f"{len(future):,} of {len(log):,} rows are dated in the future, from {first}"
        if len(future) > len(past):
            raise FdepError(f"{what}; nothing was imported. `fdep inspect` shows how the times were read")
        print(f"Left out: {what}.", file=sys.stderr)
    if not past.active.any():
        raise FdepError("there are no activations to import")
    return past


def _add(window: "Window", log: "AlarmLog", files: list[Path]) -> tuple["Import", bool]:
    earlier_start_ms = window.start_ms()
    record, new = window.imports.add(log, list(map(_name, files)))
    print(f"{'Imported' if new else 'Nothing changed: this is the same as'} {_described(record)}")

    start_ms, span = window.start_ms() or 0, spoken(window.span_ms / 1000)
    if outside := int(log.between(None, start_ms).active.sum()):
        days = (start_ms + window.span_ms - record.first_ms) // DAY_MS + 1
        _note(
            f"{outside:,} of its activations precede the window, which is the {span} from {iso(start_ms)}. "
            f"They are kept, but not mined unless mining.window is longer: {days}d would hold them all."
        )
    if earlier_start_ms is not None and earlier_start_ms + window.span_ms < start_ms:
        _note("It is so much newer than the history before it that none of that is mined any more.")
    if start_ms <= record.last_ms < now_ms() - window.span_ms:
        _note(f"It ends more than {span} ago, so the first alarm dated today will move the window past it.")
    return record, new


def _note(text: str) -> None:
    print(f"Note: {text}", file=sys.stderr)


def _name(file: Path) -> str:
    return file.name.encode(errors="replace").decode()


def _described(record: "Import") -> str:
    period = f"{iso(record.first_ms)[:10]} to {iso(record.last_ms)[:10]}"
    return f"{record.id}: {record.activations:,} activations, {period}, from {plain(', '.join(record.files))}"
