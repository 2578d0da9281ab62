"""Which field of a record has which role, going by the settings and by the fields' names alone."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from alarmbus import limits
from alarmbus.alarm import AlarmInfo
from alarmbus.decoder import Rejected
from alarmbus.settings.source import SourceSettings
from alarmsources.fields import ignition
from alarmsources.fields.names import (
    DETAILS,
    Role,
    detail_field,
    find_field,
    role_of,
    site_fields,
    squeezed,
)
from alarmsources.fields.priorities import priority_of
from alarmsources.fields.records import Record, as_text
from alarmsources.fields.states import State, is_state_word, state_of

_LONGEST_NAME, _MOST_NAMES = 64, 200
"""Only this much of a record is searched for usual names, which bounds the work on a hostile one."""


class RecordFields:
    """For all records that have these names. Raises Rejected if a field is missing, as its methods may."""

    def __init__(self, names: Sequence[str], given: SourceSettings) -> None:
        self._names = names
        self._usual = [name for name in names if len(name) <= _LONGEST_NAME][:_MOST_NAMES]
        source, self._flags = ignition.journal_settings(given, self._usual)
        self._source = source
        self.alarm = [self._required(name, "alarm") for name in source.alarm or ["alarm"]]
        self.time = [self._required(name, "time") for name in source.time]
        self.site = self._site()
        self._free = [name for name in self._usual if name not in (*self.alarm, *self.time, self.site)]
        self._possible_times = sorted(self._having(Role.TIME), key=lambda name: squeezed(name) != "time")
        self._state = self._state_field()
        self._possible_states = self._having(Role.STATE, Role.KIND) if source.state is None else []
        self.end = self._found(source.end)
        self.acknowledged = self._found(source.acknowledged)
        if source.acknowledged is None:
            self.acknowledged = next(iter(self._having(Role.ACKNOWLEDGED)), None)
        self._details = {detail: name for detail in DETAILS if (name := self._detail(detail))}
        self._state_of = lru_cache(256)(lambda value: state_of(value, source))
        self._priority_of = lru_cache(256)(lambda value: priority_of(value, source))
        self._essential = [name for name in (*self.alarm, self.site, self._state) if name]
        states = (self._state, *self._possible_states, self.acknowledged, self._flags)
        self._telling = list(dict.fromkeys([*self.alarm, *filter(None, states), *self._details.values()]))

    def texts(self, record: Record) -> tuple[str, ...]:
        """All that is read of the record, but for its times and its site."""
        for name in self._essential:
            if isinstance(record[name], list):
                raise Rejected("bad_field", f"the field {name!r} should be a text or a number")
        return tuple([as_text(record[name]) for name in self._telling])

    def usual_time(self, record: Record) -> list[str]:
        """The field, if any, that holds the time where the settings name none."""
        stamps: dict[str, str] = {}
        for name in self._possible_times:
            if stamp := text_of(record, name):
                if squeezed(name) == "time" and len(stamp) > len("00:00:00.000"):
                    return [name]
                stamps.setdefault(stamp, name)
        names = list(stamps.values())
        if len(names) > 1:
            raise Rejected("bad_time", f"the time may be {names[0]!r} or {names[1]!r}; set source.time")
        return names

    def state(self, record: Record) -> State | None:
        """None if the record does not say."""
        word = text_of(record, self._state)
        if word or self._source.active or (self._state and squeezed(self._state) != "state"):
            if (state := self._state_of(word)) is None:
                raise Rejected("unknown_state", f"the state {word[:40]!r} is unknown; set source.active")
        else:
            state = self._unmapped_state(record)
        ignored = ignition.is_ignored(text_of(record, self._flags), active=state is not State.CLEAR)
        return State.OTHER if ignored else state

    def info(self, record: Record) -> AlarmInfo | None:
        said: dict[str, Any] = {detail: text_of(record, name) for detail, name in self._details.items()}
        if "priority" in said:
            said["priority"] = self._priority_of(said["priority"])
        return AlarmInfo(**said) if any(said.values()) else None

    def _unmapped_state(self, record: Record) -> State | None:
        """`"status": "cleared"` is no activation, even though nobody has mapped that field."""
        said = {name: word for name in self._possible_states if self._state_of(word := text_of(record, name))}
        worded = [name for name, word in said.items() if is_state_word(word)]
        # A kind of record, such as `"type": "alarm"`, is as true of a clear as of an activation.
        named = [name for name in said if role_of(name) is Role.STATE]
        telling = [name for name in worded if name in named] or named or worded
        meanings = {self._state_of(said[name]): name for name in telling}
        if len(meanings) > 1:
            first, second, *_ = meanings.values()
            raise Rejected("unknown_state", f"the state may be {first!r} or {second!r}; set source.state")
        return next(iter(meanings), None)

    def _site(self) -> str | None:
        """An alarm of the whole plant may lack the site, but a misspelt setting must not merge a fleet."""
        given = self._source.site
        if given == "" or self._found(given):
            return self._found(given)
        # A message has no file name, so where files take their site from that, it must name its own.
        labelled = given is not None and given.startswith("@")
        if (given is None or labelled) and (usual := site_fields(self._usual)):
            return usual[0]
        if given and (labelled or get_close_matches(given, self._usual, cutoff=0.8)):
            return self._required(given, "site")
        return None

    def _state_field(self) -> str | None:
        """In the standard record, an alarm without a state is active."""
        given = self._source.state
        if given == "":
            return None
        if self._source.active or squeezed(given or "state") != "state":
            return self._required(given or "state", "state")
        return self._found("state")

    def _detail(self, detail: str) -> str | None:
        given = getattr(self._source, detail)
        return detail_field(self._usual, detail, self.alarm) if given is None else self._found(given)

    def _having(self, *roles: Role) -> list[str]:
        return [name for name in self._free if role_of(name) in roles]

    def _found(self, name: str | None) -> str | None:
        if not name:
            return None
        return name if name in self._names else find_field(self._usual, name)

    def _required(self, name: str, setting: str) -> str:
        if (found := self._found(name)) is None:
            raise Rejected("missing_field", f"the field {name!r} is missing; see source.{setting}")
        return found


def text_of(record: Record, name: str | None) -> str:
    """Raises Rejected if it is too long."""
    if name is None:
        return ""
    text = as_text(record[name])
    if len(text) > limits.FIELD_CHARACTERS:
        raise Rejected("too_large", f"the field {name!r} is over {limits.FIELD_CHARACTERS} characters")
    return text
