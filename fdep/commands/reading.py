"""How every command reads its files."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from alarmbus.text import plain

if TYPE_CHECKING:
    from alarmbus.files import Reading
    from alarmbus.log import AlarmLog
    from alarmbus.settings import Settings
    from alarmbus.settings.source import SourceSettings

SKIPPED_SHOWN = 10


def load_log(files: Sequence[Path], settings: "Settings") -> "AlarmLog":
    """Tells standard error of what was skipped or assumed."""
    from alarmbus.files import read_log

    reading = read_log(files, settings.source)
    for line in remarks(reading, settings.source, "fdep: "):
        print(plain(line), file=sys.stderr)
    return reading.log


def remarks(reading: "Reading", source: "SourceSettings", prefix: str = "") -> Iterator[str]:
    yield from (prefix + note for part in reading.parts for note in part.notes)
    if source.timezone is None and any(part.timezone for part in reading.parts):
        yield f"{prefix}the times name no zone, and are read as UTC; --timezone changes that"
    yield from skipped_lines(reading, prefix)


def skipped_lines(reading: "Reading", prefix: str = "") -> Iterator[str]:
    if skipped := reading.skipped:
        yield f"{prefix}skipped {len(skipped):,} unreadable {'row' if len(skipped) == 1 else 'rows'}:"
        yield from (f"  {file}, line {line}: {reason}" for file, line, reason in skipped[:SKIPPED_SHOWN])
        if len(skipped) > SKIPPED_SHOWN:
            yield f"  and {len(skipped) - SKIPPED_SHOWN:,} more; `fdep inspect --json` lists them"
