"""How every command reads its files."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from alarmbus.text import plain
from fdep.commands.terminal import progress

if TYPE_CHECKING:
    from alarmbus.log import AlarmLog
    from alarmbus.settings import Settings
    from alarmsources.files import Reading
    from alarmsources.files.table import TextTable


_QUICK_BYTES = 2_000_000
"""Less is read too quickly to need a bar, even if it is packed."""


def read_files(files: Sequence[Path], settings: "Settings") -> "Reading":
    from alarmsources.files.reading import read_tables

    # Standard input and the SQL journal have no size.
    slow = sum(path.stat().st_size if path.is_file() else _QUICK_BYTES for path in files) >= _QUICK_BYTES
    tables = []
    with progress("Opening the log", len(files) if len(files) > 1 else None, slow) as done:
        for opened, path in enumerate(files, start=1):
            tables += _tables(path, settings)
            done(opened)
    with progress(f"Reading {sum(table.cells.height for table in tables):,} rows", shown=slow):
        return read_tables(tables, settings.source)


def _tables(path: Path, settings: "Settings") -> "list[TextTable]":
    if str(path) == "sql:":
        from alarmsources.files.journal import journal_table

        return [journal_table(settings)]
    from alarmsources.files.opening import open_tables

    return open_tables(path, settings.source)


def load_log(files: Sequence[Path], settings: "Settings") -> "AlarmLog":
    """Tells standard error of what was skipped or assumed."""
    from alarmsources.files.remarks import remarks

    reading = read_files(files, settings)
    for line in remarks(reading, settings.source, "fdep: "):
        print(plain(line), file=sys.stderr)
    return reading.log


def load_linked_log(files: Sequence[Path], settings: "Settings") -> "AlarmLog":
    """As `load_log`, for a command that follows links. It also names the linked sites that the log lacks."""
    from fdep.commands.printing import listed
    from miner.links import given_links

    log = load_log(files, settings)
    if isinstance(path := settings.mining.links, Path):
        linked = {site for link in given_links(path, settings.source) for site in link}
        if unknown := sorted(linked.difference(log.sites)):
            print(f"fdep: the links name sites with no alarm in the log: {listed(unknown)}", file=sys.stderr)
    return log
