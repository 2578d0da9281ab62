import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from alarmbus.errors import FdepError
from alarmbus.text import plain
from alarmbus.times import DAY_MS, iso, now_ms, span_ms, spoken
from fdep.commands.options import READING, REDIS, with_settings
from fdep.commands.reading import load_log

if TYPE_CHECKING:
    from alarmbus.log import AlarmLog
    from alarmbus.settings import Settings
    from miner.window import Window
    from miner.window.imports import Import


@with_settings(READING, REDIS)
def import_(
    settings: "Settings",
    files: Annotated[
        list[Path] | None, Argument(metavar="FILE...", help="Alarm logs; - is standard input.")
    ] = None,
    show: Annotated[bool, Option("--list", help="List the imports.")] = False,
    undo: Annotated[str | None, Option("--undo", metavar="ID", help="Take an import back.")] = None,
) -> None:
    """Add history to the window in Redis. A running miner then mines at once."""
    from alarmbus.redis.client import Store
    from miner.window import Window

    if [bool(files), show, undo is not None].count(True) != 1:
        raise FdepError("give files to import, or --list, or --undo ID")
    window = Window(Store(settings.redis), settings.mining)
    imports = window.imports.all()  # Before any long reading, to learn early if Redis is away.
    if files:
        _add(window, _without_future(load_log(files, settings), settings), files)
    elif undo is not None:
        print(f"Took back {_described(window.imports.remove(undo))}")
    else:
        start_ms = window.start_ms() or 0
        for record in imports:
            print(
                _described(record) + (" (before the window: not mined)" if record.last_ms < start_ms else "")
            )
        if not imports:
            print("There are no imports.")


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


def _add(window: "Window", log: "AlarmLog", files: list[Path]) -> None:
    earlier_start_ms = window.start_ms()
    record, new = window.imports.add(log, [file.name.encode(errors="replace").decode() for file in files])
    if new:
        print(f"Imported {_described(record)}\nTo take it back: fdep import --undo {record.id}")
    else:
        print(f"Nothing changed: this is the same as {_described(record)}")

    start_ms, span = window.start_ms() or 0, spoken(window.span_ms / 1000)
    notes = []
    if outside := int(log.between(None, start_ms).active.sum()):
        days = (start_ms + window.span_ms - record.first_ms) // DAY_MS + 1
        notes.append(
            f"{outside:,} of its activations precede the window, which is the {span} from {iso(start_ms)}. "
            f"They are kept, but not mined unless mining.window is longer: {days}d would hold them all."
        )
    if earlier_start_ms is not None and earlier_start_ms + window.span_ms < start_ms:
        notes.append("It is so much newer than the history before it that none of that is mined any more.")
    if start_ms <= record.last_ms < now_ms() - window.span_ms:
        notes.append(
            f"It ends more than {span} ago, so the first alarm dated today will move the window past it."
        )
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)


def _described(record: "Import") -> str:
    period = f"{iso(record.first_ms)[:10]} to {iso(record.last_ms)[:10]}"
    return f"{record.id}: {record.activations:,} activations, {period}, from {plain(', '.join(record.files))}"
