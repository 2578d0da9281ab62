"""Alarm logs in files.

`opening` turns a file into a `TextTable` of text, `layout` chooses its columns or asks, `rows` turns it into
alarms, and `reading` joins the files into one log.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from alarmbus.settings.source import SourceSettings
from alarmsources.fields.records import Record
from alarmsources.files.frames import frame_table
from alarmsources.files.json import records_table
from alarmsources.files.opening import open_tables
from alarmsources.files.reading import Reading, read_tables

__all__ = ["Reading", "read_frame", "read_log", "read_records"]


def read_log(paths: Sequence[Path], source: SourceSettings) -> Reading:
    """The path `-` is standard input. Raises FdepError, naming the options that would settle any doubt."""
    return read_tables([table for path in paths for table in open_tables(path, source)], source)


def read_frame(frame: object, source: SourceSettings) -> Reading:
    """A pandas or polars data frame, read by the same rules as a file."""
    return read_tables([frame_table(frame)], source)


def read_records(name: str, records: Iterable[Record], source: SourceSettings) -> Reading:
    """The rows of a query or a sample of messages, read by the same rules as a file. `name` is for errors."""
    return read_tables([records_table(name, "records", enumerate(records, start=1))], source)
