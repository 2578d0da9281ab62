"""Writes what a lifecycle tells of its warnings as events, with the evidence that operators read."""

from collections.abc import Mapping
from functools import lru_cache
from operator import attrgetter
from typing import Literal

from alarmbus.forecast import Pair
from alarmbus.times import spoken_range, to_datetime
from alarmbus.warning import Expected, Outcome, WarningEvent
from alarmcast.chances import overall_chance
from monitor.matcher.open_warning import Expectation, OpenWarning

_WORTH_EXPLAINING = 0.15

_eta_s = attrgetter("eta_s")
_datetime = lru_cache(maxsize=256)(to_datetime)


class EventWriter:
    """The listener that the monitor and a replay use."""

    def __init__(self) -> None:
        self._events: list[WarningEvent] = []

    def take(self) -> list[WarningEvent]:
        events, self._events = self._events, []
        return events

    def told(self, warning: OpenWarning, time_ms: int, stated: Mapping[str, float]) -> None:
        expecting = warning.expecting
        expected = [_expected(expecting[alarm], stated[alarm], time_ms) for alarm in stated]
        expected.sort(key=_eta_s)
        self._events.append(_event(warning, time_ms, expected))

    def closed(self, warning: OpenWarning, time_ms: int) -> None:
        self._events.append(_event(warning, time_ms, [], closing=True))


def _event(
    warning: OpenWarning, time_ms: int, expected: list[Expected], closing: bool = False
) -> WarningEvent:
    came = [alarm for alarm, did in warning.promised.items() if did]
    kind: Literal["raised", "updated", "closed"] = "updated" if warning.seq else "raised"
    outcome: Outcome | None = None
    missed = []
    if closing:
        missed = [alarm for alarm, did in warning.promised.items() if not did]
        kind, outcome = "closed", "confirmed" if not missed else "partial" if came else "expired"
    seen, seen_ms, sites = _all_seen(warning)
    raised_ms = warning.raised_ms
    return WarningEvent(
        id=warning.id,
        seq=warning.seq,
        event=kind,
        time=_datetime(time_ms),
        raised=_datetime(raised_ms),
        expires=_datetime(warning.expires_ms),
        site=warning.site,
        groups=warning.groups.copy(),
        family=warning.family,
        model=warning.model,
        priority=warning.priority,
        peak_priority=warning.peak_priority,
        announced=warning.silenced is None,
        silenced=warning.silenced,
        outcome=outcome,
        seen=seen,
        seen_after_s=[(each - raised_ms) / 1000 for each in seen_ms],
        seen_sites=sites,
        came_true=came,
        missed=missed,
        expected=expected,
    )


def _all_seen(warning: OpenWarning) -> tuple[list[str], list[int], list[str]]:
    """The alarms, their times and, if any is elsewhere, their sites."""
    if not warning.seen_elsewhere:
        return list(warning.seen), list(warning.seen.values()), []
    rows = [(began_ms, warning.site, alarm) for alarm, began_ms in warning.seen.items()]
    rows += [(began_ms, site, alarm) for (site, alarm), began_ms in warning.seen_elsewhere.items()]
    times_ms, sites, alarms = zip(*sorted(rows), strict=True)
    return list(alarms), list(times_ms), list(sites)


def _expected(expectation: Expectation, probability: float, now_ms: int) -> Expected:
    """With the time that has passed taken off the wait."""
    pair, waited_ms = expectation.pair, now_ms - expectation.time_ms
    low, usual, high = pair.delays_s
    if waited_ms > 0:
        low, usual, high = _left_s(low, waited_ms), _left_s(usual, waited_ms), _left_s(high, waited_ms)
    shift = expectation.probability - overall_chance(pair.followed, pair.cases)
    direction = 1 if shift > _WORTH_EXPLAINING else -1 if shift < -_WORTH_EXPLAINING else 0
    return Expected(
        alarm=pair.follower,
        probability=probability,
        eta_s=usual,
        eta_range_s=(low, high),
        priority=expectation.priority,
        after=pair.leader,
        after_site=expectation.leader_site,
        group=pair.group,
        followed=pair.followed,
        cases=pair.cases,
        evidence=_evidence(pair, expectation.leader_site, direction, expectation.by_site),
    )


def _left_s(wait_s: float, waited_ms: int) -> float:
    left_ms = round(wait_s * 1000) - waited_ms
    return left_ms / 1000 if left_ms > 0 else 0


@lru_cache(maxsize=1 << 14)
def _evidence(pair: Pair, leader_site: str | None, direction: int, by_site: bool) -> str:
    if not pair.followed:
        return "in the same group, with no record of following"
    usually = spoken_range(pair.delays_s[0], pair.delays_s[2])
    text = f"followed in {pair.followed} of {pair.cases} past cases, usually after {usually}"
    if leader_site is not None:
        text = f"from the linked site {leader_site}; {text}"
    if direction:
        why = "going by recent cases here" if by_site else "given the other alarms seen"
        text += f"; {'more' if direction > 0 else 'less'} likely now, {why}"
    return text
