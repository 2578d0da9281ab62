"""The bridge's SQL journal as one table, for the commands that read files."""

from contextlib import closing
from itertools import chain

from alarmbus.errors import FdepError
from alarmbus.settings import Settings
from alarmsources.connectors import needing_extra
from alarmsources.files.json import records_table
from alarmsources.files.table import TextTable


def journal_table(settings: Settings) -> TextTable:
    """The rows of [bridge.sql], in the order of the rising column. Raises FdepError."""
    if settings.bridge.sql is None:
        raise FdepError("`sql:` is the journal in [bridge.sql], and none is set: give the bridge's --config")
    with needing_extra("sql"):
        from alarmsources.connectors.sql_journal import SqlJournal

    with closing(SqlJournal(settings.bridge.sql, settings.source)) as journal, journal.connected():
        rows = journal.all_rows()
        if (first := next(rows, None)) is None:
            raise FdepError(f"the SQL journal at {journal.address} has no rows")
        return records_table("the SQL journal", "a table", enumerate(chain([first], rows), start=1))
