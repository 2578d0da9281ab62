"""History that was imported. Each import is stored apart and whole, so it can be taken back alone."""

import hashlib
from collections.abc import Sequence

import msgspec

from alarmbus.alarm import AlarmInfo
from alarmbus.errors import FdepError
from alarmbus.formats import decode_stored
from alarmbus.log import AlarmLog
from alarmbus.redis.client import Store
from alarmbus.times import now_ms
from miner.window import blocks


class Import(msgspec.Struct, frozen=True, kw_only=True):
    format: int = blocks.WINDOW_FORMAT
    id: str
    """From the content: the same history is the same import."""
    files: list[str]
    imported_ms: int
    activations: int
    first_ms: int
    last_ms: int


class Imports:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._records = store.key("window", "imports")

    def all(self) -> list[Import]:
        """Oldest history first."""
        with self._store.access() as redis:
            stored = redis.hvals(self._records)
        records = (decode_stored("an import in Redis", data, Import, blocks.WINDOW_FORMAT) for data in stored)
        return sorted(records, key=lambda record: (record.last_ms, record.imported_ms, record.id))

    def add(self, log: AlarmLog, files: Sequence[str]) -> tuple[Import, bool]:
        """Stores a log that is not empty, in one transaction. Also returns whether it was new."""
        content = [msgspec.json.encode(dict(log.info), order="sorted")]
        content += [block for _, block in blocks.split(log)]
        record = Import(
            id=hashlib.sha256(b"".join(content)).hexdigest()[:10],
            files=list(files),
            imported_ms=now_ms(),
            activations=int(log.active.sum()),
            first_ms=int(log.time_ms[0]),
            last_ms=int(log.time_ms[-1]),
        )
        if earlier := next((each for each in self.all() if each.id == record.id), None):
            return earlier, False
        with self._store.access() as redis, redis.pipeline() as pipe:
            pipe.delete(self._content(record.id)).rpush(self._content(record.id), *content)
            pipe.hset(self._records, record.id, msgspec.json.encode(record)).execute()
        return record, True

    def remove(self, id: str) -> Import:
        record = next((each for each in self.all() if each.id == id), None)
        if record is None:
            raise FdepError(f"there is no import {id!r}; `fdep import --list` shows those there are")
        # No transaction: a full Redis refuses one, and this is a way to make room.
        with self._store.access() as redis:
            redis.hdel(self._records, id)
            redis.unlink(self._content(id))
        return record

    def read(self, record: Import) -> tuple[list[AlarmLog], dict[str, AlarmInfo]]:
        """Its blocks and descriptions; none if it has just been taken back."""
        with self._store.access() as redis:
            info, *stored = redis.lrange(self._content(record.id), 0, -1) or [b"{}"]
        return list(map(blocks.decode, stored)), msgspec.json.decode(info, type=dict[str, AlarmInfo])

    def _content(self, id: str) -> str:
        return self._store.key("window", "import", id)
