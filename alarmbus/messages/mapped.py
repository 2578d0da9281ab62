"""Any JSON object as an alarm, by the fields that [source] names."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec

from alarmbus.alarm import Alarm, AlarmInfo
from alarmbus.fields import limits
from alarmbus.fields.priorities import priority_of
from alarmbus.fields.states import State, state_of
from alarmbus.messages.decoder import Decoder, Rejected, parsed
from alarmbus.messages.times import message_time_ms
from alarmbus.settings.source import SourceSettings

Body = dict[str, Any]
_PARSER = msgspec.json.Decoder(Body)
_NO_INFO = AlarmInfo()


class MappedDecoder(Decoder):
    def __init__(self, source: SourceSettings) -> None:
        super().__init__(source)
        self._state_of = lru_cache(256)(lambda value: state_of(value, source))
        self._priority_of = lru_cache(256)(lambda value: priority_of(value, source))

    def decode(self, key: bytes | None, value: bytes | None, timestamp_ms: int) -> Alarm | None:
        if value is None:
            return None
        body = parsed(value, _PARSER)
        return None if body.get("heartbeat") is True else self._alarm(body, timestamp_ms)

    def _alarm(self, body: Body, timestamp_ms: int) -> Alarm | None:
        source = self._source
        name = self._name(body, source.alarm or ("alarm",))
        word = self._part(body, "state", source.state)
        state = self._state_of(word)
        if state is None:
            raise Rejected("unknown_state", f"the state {word[:40]!r} is unknown; set source.active")
        if state is State.OTHER:
            return None
        stamp = " ".join(text_at(body, path) for path in source.time or ("time",)).strip()
        time_ms = message_time_ms(stamp, timestamp_ms, source)
        site = self._part(body, "site", source.site)
        info = AlarmInfo(
            self._part(body, "text", source.text),
            self._priority_of(self._part(body, "priority", source.priority)),
            self._part(body, "system", source.system),
            self._part(body, "component", source.component),
            text_at(body, "guidance"),
        )
        self._admit(name, site)
        return Alarm(time_ms, name, site, state is State.ACTIVE, None if info == _NO_INFO else info)

    def _name(self, body: Body, paths: Sequence[str]) -> str:
        name = ".".join(filter(None, (text_at(body, path) for path in paths)))
        if not name:
            raise Rejected("missing_field", f"the field {paths[0]!r} is missing; see source.alarm")
        return name

    def _part(self, body: Body, role: str, path: str | None) -> str:
        return "" if path == "" else text_at(body, path or role)


def text_at(body: Body, path: str) -> str:
    found: Any = body.get(path)
    if found is None:
        found = body
        for step in path.split("."):
            found = found.get(step) if isinstance(found, dict) else None
    if isinstance(found, dict | list):
        raise Rejected("bad_field", f"the field {path!r} should be a text or a number")
    text = "" if found is None else str(found).strip()
    if len(text) > limits.FIELD_CHARACTERS:
        raise Rejected("too_large", f"the field {path!r} is longer than {limits.FIELD_CHARACTERS} characters")
    return text
