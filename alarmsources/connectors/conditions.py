"""Turns OPC UA's events, each a condition's whole state, into activations and clears.

A server sends an event for any change to a condition, such as an acknowledgement or a comment. Asked for a
refresh, it sends again the last event of each condition that is active or unacknowledged (OPC 10000-9, 5.5).
"""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from alarmbus.times import MINUTE_MS, SECOND_MS
from alarmsources.connectors.base import POSITION_FORMAT, SavedRecords

_START_UP_MS = MINUTE_MS
"""A server that starts raises its standing alarms anew, within about this long."""


class ConditionEvent(Struct, frozen=True, kw_only=True):
    condition: str
    time_ms: int
    active: bool
    """False for a disabled condition too."""
    since_ms: int | None = None
    """When it became active or inactive, if the server says."""
    acknowledged: bool = False
    hidden: bool = False
    """Shelved or suppressed, so that operators do not see it."""
    record: dict[str, Any] = {}
    """The fields that name and describe it."""


class Transition(Struct, frozen=True):
    time_ms: int
    active: bool
    record: dict[str, Any]


class KnownCondition(Struct, frozen=True, kw_only=True):
    format: int = POSITION_FORMAT
    active: bool = False
    event_ms: int = 0
    """The time of its latest event."""
    record: dict[str, Any] | None = None
    """That of the activation which was passed on, so that the clear names the same alarm."""


class Conditions:
    def __init__(self, saved: Mapping[str, bytes]) -> None:
        self._known = SavedRecords(saved, "condition:", KnownCondition)
        self._refreshed: set[str] | None = None
        """The conditions that the refresh under way has named."""
        self.in_step = False
        """Whether every event since the last refresh has been seen. If not, what is known is in doubt."""
        self.server_start_ms = 0

    @property
    def refreshing(self) -> bool:
        return self._refreshed is not None

    def lose_step(self) -> None:
        self.in_step, self._refreshed = False, None

    def start_refresh(self) -> None:
        self.in_step, self._refreshed = False, set()

    def end_refresh(self, time_ms: int) -> Iterator[Transition]:
        """A standing alarm that the refresh left out has cleared, at some time before now."""
        if self._refreshed is None:
            return
        for condition, known in self._known.all().items():
            if known.active and condition not in self._refreshed:
                yield from self._clear(condition, known, time_ms)
        self.in_step, self._refreshed = True, None

    def observe(self, event: ConditionEvent) -> Iterator[Transition]:
        known = self._known.get(event.condition) or KnownCondition()
        if self._refreshed is not None:
            self._refreshed.add(event.condition)
            # New events may come in the midst of a refresh, ahead of the older ones that it repeats.
            if event.time_ms < known.event_ms:
                return
        if not event.active:
            yield from self._clear(event.condition, known, self._changed_ms(event, known) or event.time_ms)
            known = KnownCondition()
        elif (began_ms := self._began_ms(event, known)) is not None and not event.hidden:
            yield Transition(began_ms, True, event.record)
            known = KnownCondition(record=event.record)
        self._known.put(event.condition, replace(known, active=event.active, event_ms=event.time_ms))

    def take_changes(self) -> dict[str, bytes | None]:
        return self._known.take_changes()

    def _began_ms(self, event: ConditionEvent, known: KnownCondition) -> int | None:
        """When an active condition began, if that is news and can be known."""
        changed_ms = self._changed_ms(event, known)
        if known.active:
            # It may have cleared and come again unseen, but only a transition time can show that.
            after_start_up = changed_ms is not None and changed_ms > self.server_start_ms + _START_UP_MS
            return changed_ms if after_start_up and not self.in_step else None
        if changed_ms is not None:
            return changed_ms
        # A repeated event of an acknowledged alarm bears the time of the acknowledgement.
        return None if event.acknowledged and not self.in_step else event.time_ms

    def _changed_ms(self, event: ConditionEvent, known: KnownCondition) -> int | None:
        """The transition time, unless it is that of an earlier change, as for an alarm enabled again."""
        if event.since_ms is None or event.since_ms <= known.event_ms:
            return None
        # While we are in step, a change is seen as it happens.
        return None if self.in_step and abs(event.time_ms - event.since_ms) > SECOND_MS else event.since_ms

    def _clear(self, condition: str, known: KnownCondition, time_ms: int) -> Iterator[Transition]:
        if known.record:
            yield Transition(time_ms, False, known.record)
        self._known.put(condition, KnownCondition(event_ms=known.event_ms))
