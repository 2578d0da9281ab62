"""The incident log in Redis. Monitors add to it in their checkpoints: see `alarmbus.redis.checkpoints`."""

from collections.abc import Sequence

import msgspec

from alarmbus.decisions import AuditEntry
from alarmbus.incident import Incident
from alarmbus.incident_log import CauseNote, Ended, Entry, Removed
from alarmbus.redis.client import Store
from alarmbus.redis.decisions import DecisionStore
from alarmbus.redis.journal import JOURNAL_FORMAT, decode_entry, open_record


class RedisIncidentLog:
    """Every method blocks on Redis, and raises RedisUnavailable."""

    def __init__(self, store: Store) -> None:
        self._store, self._decisions = store, DecisionStore(store)
        self._key = store.key("journal", "incidents")
        self._relayed_key = store.key("journal", "incidents-relayed")
        self._open: tuple[bytes | None, list[Incident]] = None, []

    def after(self, cursor: str | None, count: int) -> list[tuple[str, Entry]]:
        with self._store.access() as redis:
            found = redis.xrange(self._key, f"({cursor}" if cursor else "-", "+", count)
        return [(at.decode(), _entry(fields)) for at, fields in found]

    def holds(self, cursor: str) -> bool:
        with self._store.access() as redis:
            return bool(redis.xrange(self._key, cursor, cursor))

    def open_incidents(self) -> Sequence[Incident]:
        with self._store.access() as redis:
            changes = redis.hget(self._store.key("monitor", "incident-changes"), "count")
            if changes != self._open[0]:
                stored = redis.hvals(self._store.key("monitor", "incidents"))
                self._open = changes, [open_record(each, Incident) for each in stored]
        return self._open[1]

    def append(self, entries: Sequence[Ended | CauseNote], audit: AuditEntry | None = None) -> None:
        with self._store.access() as redis, redis.pipeline() as transaction:
            for entry in entries:
                transaction.xadd(self._key, _fields(entry))
            if audit:
                self._decisions.audit_within(transaction, audit)
            transaction.execute()

    def remove(self, cursors: Sequence[str], incidents: list[str]) -> None:
        """Deletes these entries, among which are those of `incidents`."""
        # No transaction: a full Redis refuses one, and this is a way to make room.
        with self._store.access() as redis:
            if cursors:
                redis.xdel(self._key, *cursors)
            if incidents:
                redis.xadd(self._key, _fields(Removed(incidents)))

    def relayed(self) -> str | None:
        """The cursor of the last entry that has reached Kafka."""
        with self._store.access() as redis:
            cursor = redis.get(self._relayed_key)
        return cursor.decode() if cursor else None

    def set_relayed(self, cursor: str) -> None:
        with self._store.access() as redis:
            redis.set(self._relayed_key, cursor)


def _fields(entry: Entry) -> dict[str, object]:
    encode = msgspec.json.encode
    match entry:
        case Ended():
            return {"format": JOURNAL_FORMAT, "event": encode(entry.incident), "import": entry.imported or ""}
        case CauseNote():
            return {"format": JOURNAL_FORMAT, "cause": encode(entry)}
        case Removed():
            return {"format": JOURNAL_FORMAT, "removed": encode(entry)}


def _entry(fields: dict[bytes, bytes]) -> Entry:
    version = fields[b"format"]
    if b"cause" in fields:
        return decode_entry(version, fields[b"cause"], CauseNote)
    if b"removed" in fields:
        return decode_entry(version, fields[b"removed"], Removed)
    incident = decode_entry(version, fields.get(b"event", b""), Incident)
    return Ended(incident, fields.get(b"import", b"").decode() or None)
