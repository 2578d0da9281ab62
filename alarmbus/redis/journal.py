"""The journal in Redis: every warning event, the warnings that are open, and how predictions turned out.

This is the reading side. `alarmbus.redis.checkpoints` writes it.
"""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import msgspec

from alarmbus.errors import FdepError
from alarmbus.formats import check_format
from alarmbus.redis.client import Store
from alarmbus.settings.monitor import MonitorSettings
from alarmbus.times import span_ms
from alarmbus.warning import Tally, WarningEvent

JOURNAL_FORMAT = 1
TOTAL = ""
"""Stands for a group's id in the score of all groups."""

Entry = tuple[str, WarningEvent]
"""An event with its cursor."""

Record = TypeVar("Record")


class EventStream:
    """Every method is one round trip, and raises RedisUnavailable."""

    def __init__(self, store: Store, name: str) -> None:
        self._store = store
        self.key = store.key("journal", name)

    def after(self, cursor: str | None, count: int) -> list[Entry]:
        """Oldest first; from the beginning if there is no cursor."""
        with self._store.access() as redis:
            return _entries(redis.xrange(self.key, f"({cursor}" if cursor else "-", "+", count))

    def before(self, cursor: str | None, count: int) -> list[Entry]:
        """Newest first; from the end if there is no cursor."""
        with self._store.access() as redis:
            return _entries(redis.xrevrange(self.key, f"({cursor}" if cursor else "+", "-", count))

    def at(self, cursors: Sequence[str]) -> list[WarningEvent]:
        """Leaves out those that retention has removed."""
        with self._store.access() as redis, redis.pipeline(transaction=False) as pipe:
            for cursor in cursors:
                pipe.xrange(self.key, cursor, cursor)
            return [event for found in pipe.execute() for _, event in _entries(found)]

    def oldest(self) -> str | None:
        return next((cursor for cursor, _ in self.after(None, 1)), None)

    def newest(self) -> str | None:
        return next((cursor for cursor, _ in self.before(None, 1)), None)


class Journal:
    """Every method blocks on Redis, and raises RedisUnavailable."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.events = EventStream(store, "events")
        self.closed = EventStream(store, "closed")
        """The closing events alone: one for each past warning."""
        self.open_key = store.key("monitor", "open")
        self.score_key = store.key("journal", "score")

    def open_warnings(self) -> list[WarningEvent]:
        """The latest event of each, in the order of raising."""
        with self._store.access() as redis:
            stored = redis.hvals(self.open_key)
        events = (open_record(each, WarningEvent) for each in stored)
        return sorted(events, key=lambda event: (event.raised, event.id))

    def scores(self) -> dict[str, Tally]:
        """By the group's id."""
        with self._store.access() as redis:
            counts = redis.hgetall(self.score_key)
        tallies: dict[str, Tally] = {}
        for field, count in counts.items():
            group, _, measure = field.decode().rpartition("/")
            if group != TOTAL:
                setattr(tallies.setdefault(group, Tally()), measure, int(count))
        return tallies

    def trim(self, settings: MonitorSettings) -> None:
        """Ages are from the time of writing, by Redis's own clock."""
        kept = {self.events.key: settings.journal_retention, self.closed.key: settings.history_retention}
        with self._store.access() as redis:
            now_ms = redis.time()[0] * 1000
            for key, retention in kept.items():
                redis.xtrim(key, minid=max(0, now_ms - span_ms(retention)), approximate=False)
                redis.xtrim(key, maxlen=settings.max_journal_entries, approximate=False)


def open_record(stored: bytes, kind: type[Record]) -> Record:
    """An open warning or incident is stored as its format, a space, and its latest record."""
    version, _, data = stored.partition(b" ")
    return decode_entry(version, data, kind)


def decode_entry(version: bytes, data: bytes, kind: type[Record]) -> Record:
    """Raises FdepError if it is newer or damaged."""
    try:
        check_format("the journal in Redis", int(version), JOURNAL_FORMAT)
        return msgspec.json.decode(data, type=kind)
    except ValueError as error:
        raise FdepError(f"the journal in Redis is damaged: {error}") from None


def _entries(found: Iterable[Any]) -> list[Entry]:
    return [
        (cursor.decode(), decode_entry(fields[b"format"], fields[b"event"], WarningEvent))
        for cursor, fields in found
    ]
