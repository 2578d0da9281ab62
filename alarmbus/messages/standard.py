"""The standard alarm record: writing it, and reading it quickly."""

from datetime import datetime
from typing import Annotated

import msgspec

from alarmbus.alarm import Alarm, AlarmInfo
from alarmbus.fields.limits import EARLIEST_MS, LATEST_MS, MESSAGE_BYTES
from alarmbus.messages.mapped import MappedDecoder
from alarmbus.settings.source import SourceSettings
from alarmbus.times import EPOCH, MILLISECOND, iso

_REMEMBERED_BYTES = 16 * 1024 * 1024
_NO_INFO = AlarmInfo()


class _Record(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    time: Annotated[datetime, msgspec.Meta(tz=True)]
    alarm: str
    site: str | None = None
    state: str | None = None
    component: str | None = None
    system: str | None = None
    priority: str | None = None
    text: str | None = None
    guidance: str | None = None


_parse = msgspec.json.Decoder(_Record).decode
_fields = msgspec.structs.astuple


def encode(alarm: Alarm) -> bytes:
    """
    >>> encode(Alarm(0, "PUMP.TRIP", info=AlarmInfo(priority="high")))
    b'{"time":"1970-01-01T00:00:00.000Z","alarm":"PUMP.TRIP","state":"active","priority":"high"}'
    """
    record = {
        "time": iso(alarm.time_ms),
        "alarm": alarm.name,
        "site": alarm.site,
        "state": "active" if alarm.active else "clear",
        **msgspec.structs.asdict(alarm.info or _NO_INFO),
    }
    return msgspec.json.encode({field: value for field, value in record.items() if value})


class StandardDecoder(MappedDecoder):
    """The monitor's hot path. A record that differs from an earlier one only in its time means the same."""

    def __init__(self, source: SourceSettings) -> None:
        super().__init__(source)
        self._alike: dict[tuple[object, ...], Alarm] = {}
        self._alike_bytes = 0

    def decode(self, key: bytes | None, value: bytes | None, timestamp_ms: int) -> Alarm | None:
        if value is None or len(value) > MESSAGE_BYTES:
            return super().decode(key, value, timestamp_ms)
        try:
            record = _parse(value)
        except (ValueError, RecursionError):
            return super().decode(key, value, timestamp_ms)
        time_ms = (record.time - EPOCH) // MILLISECOND
        kind = _fields(record)[1:]
        like = self._alike.get(kind)
        if like is not None and EARLIEST_MS <= time_ms <= LATEST_MS:
            return Alarm(time_ms, like.name, like.site, like.active, like.info)
        alarm = super().decode(key, value, timestamp_ms)
        if alarm is not None:
            # Texts that quote a reading never repeat, and must not pile up.
            if self._alike_bytes > _REMEMBERED_BYTES:
                self._alike, self._alike_bytes = {}, 0
            self._alike[kind] = alarm
            self._alike_bytes += len(value)
        return alarm
