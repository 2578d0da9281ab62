"""An alarm journal in a database, polled by a rising column."""

from collections.abc import Mapping

from alarmbus.settings.bridge import SqlSettings
from alarmbus.settings.source import SourceSettings
from alarmbus.times import MINUTE_MS, now_ms, span_ms
from alarmsources.connectors.base import Batch, Connector
from alarmsources.connectors.sql_cursor import ROWS_AT_ONCE, JournalCursor
from alarmsources.connectors.sql_journal import SqlJournal

_BEGUN = "begun"
"""Marks the position in an empty journal, so that a restart does not skip to a later end."""
_FRESH_MS = 2 * MINUTE_MS


class SqlConnector(Connector):
    def __init__(self, settings: SqlSettings, source: SourceSettings) -> None:
        self._settings = settings
        self._journal = SqlJournal(settings, source)
        super().__init__(self._journal.identity, source)
        self._caught_up_ms = 0
        self._last_ms = now_ms()
        """The time of the last row, which tells in which of autumn's two hours the next one is."""
        self.restore({})

    def restore(self, saved: Mapping[str, bytes]) -> None:
        super().restore(saved)
        settings = self._settings
        self._begun: dict[str, bytes | None] = {_BEGUN: b""}
        self._cursor = JournalCursor(
            saved, span_ms(settings.max_commit_delay), settings.start == "end" and _BEGUN not in saved
        )

    def read(self) -> Batch:
        with self._journal.connected():
            rows, missed = self._cursor.advance(self._journal, now_ms())
        batch = Batch(changes=self._cursor.take_changes() | self._begun, missed=missed)
        self._begun = {}
        time_ms, caught_up = now_ms(), len(rows) < ROWS_AT_ONCE
        # Only of a fresh row do we know when it was written, which shows up a wrong time zone.
        received_ms = time_ms if time_ms - self._caught_up_ms < _FRESH_MS else None
        self._caught_up_ms = time_ms if caught_up else 0
        for row in rows:
            if alarms := self._mapped(row, batch, received_ms, near_ms=received_ms or self._last_ms):
                self._last_ms = alarms[0].time_ms
                batch.alarms += alarms
        if caught_up:
            batch.pause_s = self._settings.poll_every.total_seconds()
        return batch

    def close(self) -> None:
        self._journal.close()
