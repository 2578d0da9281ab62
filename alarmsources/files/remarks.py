"""What a reader should be told of: rows that were skipped, and what was assumed."""

from collections.abc import Iterator

from alarmbus.settings.source import SourceSettings
from alarmsources.files import Reading

_SKIPPED_SHOWN = 10


def remarks(reading: Reading, source: SourceSettings, prefix: str = "") -> Iterator[str]:
    yield from (prefix + note for note in reading.notes)
    if source.timezone is None and any(part.timezone for part in reading.parts):
        yield f"{prefix}the times name no zone, and are read as UTC; --timezone changes that"
    yield from skipped_lines(reading, prefix)


def skipped_lines(reading: Reading, prefix: str = "") -> Iterator[str]:
    if skipped := reading.skipped:
        yield f"{prefix}skipped {len(skipped):,} unreadable {'row' if len(skipped) == 1 else 'rows'}:"
        yield from (f"  {file}, line {line}: {reason}" for file, line, reason in skipped[:_SKIPPED_SHOWN])
        if len(skipped) > _SKIPPED_SHOWN:
            yield f"  and {len(skipped) - _SKIPPED_SHOWN:,} more; `fdep inspect --json` lists them"
