"""Alertmanager gets one alert for each open, announced warning."""

from collections.abc import Callable, Iterable, Sequence

import httpx
import msgspec

from alarmbus.alarm import PRIORITIES, Priority, highest
from alarmbus.times import iso, now_ms, to_ms
from alarmbus.warning import WarningEvent
from monitor.delivery.parcel import Parcel, give_up_ms, json_headers

ALERT_NAME = "AlarmCascade"
_NAMED_IN_SUMMARY = 3
_NAMED_IN_DESCRIPTION = 20


class Alertmanager:
    """Labels are an alert's identity, and routes need the priority among them.

    So the label holds a warning's highest priority so far: a rise replaces the alert and pages again,
    and a fall does not.
    """

    name = "alertmanager"
    batch = 64

    def __init__(self, url: str, token: str | None) -> None:
        base = httpx.URL(url)
        self._url = base.copy_with(path=base.path.rstrip("/") + "/api/v2/alerts")
        self._headers = json_headers(token)

    def pack(self, event: WarningEvent, held: Callable[[str], Parcel | None]) -> Iterable[Parcel]:
        def parcel(priority: Priority, standing: bool) -> Parcel:
            key, deadline = f"{event.id}-{priority}", give_up_ms(event)
            return Parcel(key=key, event=event, give_up_ms=deadline, standing=standing, priority=priority)

        firing = [each for each in PRIORITIES if (old := held(f"{event.id}-{each}")) and old.standing]
        peak = highest([event.priority, *firing]) if event.announced and event.event != "closed" else None
        ended = [parcel(priority, standing=False) for priority in firing if priority != peak]
        return [parcel(peak, standing=True), *ended] if peak else ended

    def request(self, parcels: Sequence[Parcel]) -> httpx.Request:
        body = msgspec.json.encode([_alert(parcel) for parcel in parcels])
        return httpx.Request("POST", self._url, headers=self._headers, content=body)


def _alert(parcel: Parcel) -> dict[str, object]:
    event = parcel.event
    labels = {"alertname": ALERT_NAME, "warning": event.id, "site": event.site, "priority": parcel.priority}
    annotations = {
        "summary": _summary(event),
        "description": "\n".join(
            f"{each.alarm}: {each.probability:.0%}, {each.evidence}"
            for each in event.expected[:_NAMED_IN_DESCRIPTION]
        ),
        "seen": _some(event.seen, _NAMED_IN_DESCRIPTION),
        "groups": _some(event.groups, _NAMED_IN_DESCRIPTION),
        "raised": iso(to_ms(event.raised)),
        "expires": iso(to_ms(event.expires)),
        "outcome": event.outcome or event.silenced,
    }
    alert: dict[str, object] = {"labels": _filled(labels), "annotations": _filled(annotations)}
    # With no end, Alertmanager ends the alert by its own clock if the repeats stop.
    return alert if parcel.standing else alert | {"endsAt": iso(now_ms())}


def _summary(event: WarningEvent) -> str:
    seen, where = _some(event.seen, _NAMED_IN_SUMMARY), f" at {event.site}" if event.site else ""
    if not event.expected:
        return f"Nothing more is expected{where} after {seen}"
    return f"Expect {_some([each.alarm for each in event.expected], _NAMED_IN_SUMMARY)}{where} after {seen}"


def _some(names: Sequence[str], most: int) -> str:
    """
    >>> _some(["A", "B", "C"], 2)
    'A, B and 1 more'
    """
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _filled(fields: dict[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in fields.items() if value}
