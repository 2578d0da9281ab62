"""What the bridge asks of every source."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import msgspec

from alarmbus.alarm import Alarm
from alarmbus.decoder import Rejected
from alarmbus.errors import FdepError
from alarmbus.formats import decode_stored
from alarmbus.settings.source import SourceSettings
from alarmsources.fields.mapping import RecordMapper
from alarmsources.fields.records import Record

POSITION_FORMAT = 1

_Record = TypeVar("_Record")


class SourceUnavailable(FdepError):
    """The source is away or refuses us. The bridge reports it and reads again."""


@dataclass
class Batch:
    """What one reading of a source gave."""

    alarms: list[Alarm] = field(default_factory=list)
    rejections: list[Rejected] = field(default_factory=list)
    changes: dict[str, bytes | None] = field(default_factory=dict)
    """To the connector's position, to save once Kafka has the alarms. None deletes a field."""
    missed: list[str] = field(default_factory=list)
    """Why alarms may have been lost, in whole sentences."""
    heard: bool = True
    """Whether the source has just shown that it is there."""
    problems: dict[str, str | None] = field(default_factory=dict)
    """The connector's own problems, by name. None clears one."""
    pause_s: float = 0
    """How long to wait before reading again."""


class Connector(ABC):
    """It never writes to its source. Call `restore`, then `read` and `confirm` in turn, then `close`."""

    def __init__(self, identity: str, source: SourceSettings) -> None:
        self.identity = identity
        """Tells this source from others, so that it never goes on from another's position."""
        self._mapper = RecordMapper(source)

    def restore(self, saved: Mapping[str, bytes]) -> None:
        """Goes on from the changes of earlier batches."""
        self._mapper.restore(saved)

    @abstractmethod
    def read(self) -> Batch:
        """Blocks for about a second at most while the source is well.

        Raises SourceUnavailable, and then the next call gives whatever this one would have.
        """

    def confirm(self) -> None:  # noqa: B027
        """Kafka has stored the last batch, so the source may forget it."""

    @abstractmethod
    def close(self) -> None: ...

    def _mapped(
        self, record: Record, batch: Batch, received_ms: int | None = None, near_ms: int | None = None
    ) -> list[Alarm]:
        """The record's alarms, as from `RecordMapper.alarms`. If it is rejected, the batch is told."""
        try:
            alarms = self._mapper.alarms(record, received_ms, near_ms)
        except Rejected as rejection:
            batch.rejections.append(Rejected(rejection.reason, f"{rejection}, in {str(record)[:200]}"))
            return []
        batch.changes |= self._mapper.take_changes()
        return alarms


class SavedRecords(Generic[_Record]):
    """The fields of a position that start with `prefix`, by the rest of their names."""

    def __init__(self, saved: Mapping[str, bytes], prefix: str, kind: type[_Record]) -> None:
        self._prefix = prefix
        self._records = {
            name.removeprefix(prefix): decode_stored(
                "a bridge's position in Redis", data, kind, POSITION_FORMAT
            )
            for name, data in saved.items()
            if name.startswith(prefix)
        }
        self._changes: dict[str, bytes | None] = {}

    def get(self, name: str) -> _Record | None:
        return self._records.get(name)

    def all(self) -> dict[str, _Record]:
        return dict(self._records)

    def put(self, name: str, record: _Record | None) -> None:
        """None deletes."""
        if record == self._records.get(name):
            return
        if record is None:
            del self._records[name]
        else:
            self._records[name] = record
        self._changes[self._prefix + name] = None if record is None else msgspec.json.encode(record)

    def take_changes(self) -> dict[str, bytes | None]:
        changes, self._changes = self._changes, {}
        return changes
