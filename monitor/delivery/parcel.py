"""What is sent, and to whom."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import httpx
from msgspec import Struct

from alarmbus.alarm import Priority
from alarmbus.times import HOUR_MS, MINUTE_MS, now_ms, span_ms
from alarmbus.warning import WarningEvent

PARCEL_FORMAT = 1


class Parcel(Struct, frozen=True, kw_only=True):
    format: int = PARCEL_FORMAT
    key: str
    """A parcel replaces an earlier one with the same key."""
    event: WarningEvent
    give_up_ms: int
    standing: bool = False
    """Sent again and again until it is replaced."""
    priority: Priority | None = None


def give_up_ms(event: WarningEvent) -> int:
    """When the event stops being news, by our clock: the plant's may be off."""
    if event.event == "closed":
        return now_ms() + HOUR_MS
    return now_ms() + max(span_ms(event.expires - event.time), MINUTE_MS)


class Receiver(Protocol):
    name: str
    batch: int
    """The most parcels in one request."""

    def pack(self, event: WarningEvent, held: Callable[[str], Parcel | None]) -> Iterable[Parcel]:
        """What to send for this event. `held` finds a parcel that is waiting or standing."""

    def request(self, parcels: Sequence[Parcel]) -> httpx.Request: ...


def json_headers(token: str | None) -> dict[str, str]:
    return {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
