"""Alarms as JSON messages: the standard record, and any other by the mapping in [source]."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import astuple

from alarmbus.alarm import Alarm, AlarmInfo, Priority
from alarmbus.decoder import Decoder, Rejected, parsed
from alarmbus.limits import EARLIEST_MS, LATEST_MS, MESSAGE_BYTES
from alarmbus.settings.source import SourceSettings
from alarmbus.times import EPOCH, MILLISECOND, iso
from alarmsources.fields.mapping import RecordMapper
from alarmsources.fields.memo import Memo
from alarmsources.fields.names import DETAILS, role_of
from alarmsources.fields.records import ENVELOPE_FIELDS, JSON_OBJECT, is_webhook

_MOST_OVERLOOKED = 64
_UNKNOWN_FIELD = re.compile(r"Object contains unknown field `([A-Za-z0-9_@-]{1,64})`")
_NO_INFO = AlarmInfo()
_Text = str | UnsetType | None
_Plain = str | float | bool | list[msgspec.Raw] | None
"""Anything but an object, whose own fields might have a meaning."""


class _Written(Struct, omit_defaults=True, gc=False):
    time: str
    alarm: str
    site: str = ""
    state: str = ""
    text: str = ""
    priority: Priority | None = None
    system: str = ""
    component: str = ""
    guidance: str = ""


class _Received(Struct, forbid_unknown_fields=True, gc=False):
    time: Annotated[datetime, msgspec.Meta(tz=True)]
    alarm: str
    site: _Text = UNSET
    state: _Text = UNSET
    text: _Text = UNSET
    priority: _Text = UNSET
    system: _Text = UNSET
    component: _Text = UNSET
    guidance: _Text = UNSET


def encode(alarm: Alarm) -> bytes:
    """
    >>> encode(Alarm(0, "PUMP.TRIP", info=AlarmInfo(priority="high")))
    b'{"time":"1970-01-01T00:00:00.000Z","alarm":"PUMP.TRIP","state":"active","priority":"high"}'
    """
    state, info = "active" if alarm.active else "clear", alarm.info or _NO_INFO
    return msgspec.json.encode(_Written(iso(alarm.time_ms), alarm.name, alarm.site, state, *astuple(info)))


class MappedDecoder(Decoder):
    def __init__(self, source: SourceSettings) -> None:
        super().__init__(source)
        # A clear that comes with its activation would move the site's clock past alarms still to come.
        self._mapper = RecordMapper(source.model_copy(update={"end": ""}))

    def decode(self, key: bytes | None, value: bytes | None, timestamp_ms: int) -> Alarm | None:
        if value is None:
            return None
        body = parsed(value, JSON_OBJECT)
        if is_webhook(body):
            raise Rejected(
                "bad_field", "this is the body of Alertmanager's webhook; send those to the bridge"
            )
        for alarm in self._mapper.alarms(body, timestamp_ms):
            self._admit(alarm.name, alarm.site)
            return alarm
        return None

    def take_changes(self) -> dict[str, bytes | None]:
        return self._mapper.take_changes()

    def restore(self, fields: Mapping[str, bytes]) -> None:
        self._mapper.restore(fields)


class StandardDecoder(MappedDecoder):
    """The monitor's hot path. What the mapping has once made of a site, or of a record's words, is reused."""

    def __init__(self, source: SourceSettings) -> None:
        super().__init__(source)
        self._alarms: Memo[tuple[_Text, ...], Alarm] = Memo()
        self._site_ids: Memo[_Text, str] = Memo()
        self._parse = msgspec.json.Decoder(_Received).decode
        self._overlooked: list[str] = []

    @staticmethod
    def suits(source: SourceSettings) -> bool:
        """Whether each field of the standard record has its standard role, or none."""
        named = {role: getattr(source, role) for role in ("time", "alarm", "site", "state", *DETAILS)}
        # A message has no file name, so `site = "@file"` means its own field.
        as_standard = all(name in (None, "", (), role, (role,), "@file") for role, name in named.items())
        return as_standard and source.format == "json" and not (source.extract or source.acknowledged)

    def decode(self, key: bytes | None, value: bytes | None, timestamp_ms: int) -> Alarm | None:
        if value is None or len(value) > MESSAGE_BYTES:
            return super().decode(key, value, timestamp_ms)
        try:
            got = self._parse(value)
        except (ValueError, RecursionError) as error:
            if unknown := _UNKNOWN_FIELD.fullmatch(str(error)):
                self._overlook(unknown[1])
            return super().decode(key, value, timestamp_ms)
        words = (got.alarm, got.state, got.text, got.priority, got.system, got.component, got.guidance)
        time_ms = (got.time - EPOCH) // MILLISECOND
        try:
            if EARLIEST_MS <= time_ms <= LATEST_MS:
                like = self._alarms.answers[words]
                return Alarm(time_ms, like.name, self._site_ids.answers[got.site], like.active, like.info)
        except KeyError:
            pass
        if alarm := super().decode(key, value, timestamp_ms):
            self._alarms.keep(words, alarm, len(value))
            self._site_ids.keep(got.site, alarm.site, len(got.site or ""))
        return alarm

    def _overlook(self, name: str) -> None:
        """Lets a field of the plant's own, such as `id`, onto the hot path, unless it has a meaning."""
        if len(self._overlooked) < _MOST_OVERLOOKED and not role_of(name) and name not in ENVELOPE_FIELDS:
            self._overlooked.append(name)
            extras = {f"extra{place}": each for place, each in enumerate(self._overlooked)}
            fields = [(extra, _Plain, None) for extra in extras]
            wider = msgspec.defstruct("_Received", fields, bases=(_Received,), rename=extras)
            self._parse = msgspec.json.Decoder(wider).decode  # type: ignore[assignment]
