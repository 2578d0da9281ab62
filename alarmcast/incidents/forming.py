"""An incident while it forms. These records are saved as they stand, so their fields keep their order.

Their methods run for every alarm, and therefore use comparisons in place of the slower `min` and `max`.
"""

from hashlib import blake2b

from msgspec import Struct

from alarmbus.alarm import Priority
from alarmbus.incident import FirstOut, Incident, IncidentAlarm, Span
from alarmbus.times import SECOND_MS, to_datetime
from alarmcast.onsets import NEVER, REARM_MS

MAX_SPANS = 8


class SiteAlarm(Struct, array_like=True, gc=False):
    """One alarm on one site."""

    site: str
    alarm: str
    priority: Priority
    onset_ms: int
    """Its latest onset."""
    times_ms: list[int]
    """Activations and clears in turn. A clear that never came is NEVER."""
    activations: int = 1

    def record(self, start_ms: int) -> IncidentAlarm:
        spans: list[Span] = []
        times_ms = iter(self.times_ms)
        for on_ms in times_ms:
            off_ms = next(times_ms)
            off_s = None if off_ms == NEVER else (off_ms - start_ms) / SECOND_MS
            spans.append(((on_ms - start_ms) / SECOND_MS, off_s))
        return IncidentAlarm(
            site=self.site,
            alarm=self.alarm,
            priority=self.priority,
            activations=self.activations,
            spans=spans,
        )


class Forming(Struct, array_like=True, eq=False, gc=False):
    """With one member it is a lone onset, and with more an incident."""

    members: list[SiteAlarm]
    site: str
    alarm: str
    named_ms: int
    """With `site` and `alarm`, the onset that its id comes from."""
    start_ms: int
    onset_ms: int
    """Its latest onset."""
    end_ms: int
    uncleared: int = 1

    @property
    def id(self) -> str:
        return blake2b(repr((self.named_ms, self.site, self.alarm)).encode(), digest_size=8).hexdigest()

    def has_recovered(self, now_ms: int) -> bool:
        """Whether all its alarms have been clear for so long that the same again is a new incident."""
        return not self.uncleared and now_ms - self.end_ms >= REARM_MS

    def add(self, member: SiteAlarm) -> None:
        self.members.append(member)
        self.uncleared += 1
        time_ms = member.onset_ms
        if time_ms < self.start_ms:
            self.start_ms = time_ms
        if time_ms > self.onset_ms:
            self.onset_ms = time_ms
        if time_ms > self.end_ms:
            self.end_ms = time_ms

    def activate(self, member: SiteAlarm, time_ms: int, is_onset: bool) -> None:
        times_ms = member.times_ms
        if time_ms <= times_ms[-2] or time_ms < times_ms[-1]:
            return
        self.uncleared += times_ms[-1] != NEVER
        member.activations += 1
        if len(times_ms) < 2 * MAX_SPANS:
            times_ms += time_ms, NEVER
        else:
            times_ms[-1] = NEVER
        if time_ms > self.end_ms:
            self.end_ms = time_ms
        if is_onset:
            member.onset_ms, self.onset_ms = time_ms, max(self.onset_ms, time_ms)

    def clear(self, member: SiteAlarm, time_ms: int) -> None:
        if member.times_ms[-1] == NEVER and time_ms >= member.times_ms[-2]:
            member.times_ms[-1] = time_ms
            self.uncleared -= 1
            if time_ms > self.end_ms:
                self.end_ms = time_ms

    def absorb(self, other: "Forming") -> None:
        self.members += other.members
        self.uncleared += other.uncleared
        self.start_ms = min(self.start_ms, other.start_ms)
        self.onset_ms, self.end_ms = max(self.onset_ms, other.onset_ms), max(self.end_ms, other.end_ms)

    def record(self, groups: list[str], is_open: bool, merged_into: str | None = None) -> Incident:
        start_ms, activations, first, timeline = self.start_ms, 0, [], []
        sites: dict[str, None] = {}
        alarms: dict[str, None] = {}
        for each in sorted(self.members, key=lambda each: (each.times_ms[0], each.site, each.alarm)):
            sites[each.site] = alarms[each.alarm] = None
            activations += each.activations
            timeline.append(each.record(start_ms))
            if each.times_ms[0] == start_ms:
                first.append(FirstOut(each.site, each.alarm))
        return Incident(
            id=self.id,
            start=to_datetime(start_ms),
            end=to_datetime(self.end_ms),
            sites=list(sites),
            first=first,
            activations=activations,
            alarms=list(alarms),
            groups=groups,
            open=is_open,
            merged_into=merged_into,
            timeline=timeline,
        )
