"""Warnings as operators see them, and the order in which they are shown."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from alarmbus.alarm import PRIORITIES, Priority, highest
from alarmbus.decisions import Acknowledgement
from alarmbus.warning import Expected, Outcome, Silence, WarningEvent
from fdep.drawing.cascades import CascadeIndex, DescribedAlarm
from fdep.drawing.catalogue import Catalogue

State = Literal["new", "acknowledged", "quiet", "closed"]


class FiredAlarm(DescribedAlarm, frozen=True, kw_only=True):
    time: datetime
    foreseen: bool
    site: str | None
    """Where it fired, if that is a linked site and not the warning's own."""


class ExpectedAlarm(DescribedAlarm, frozen=True, kw_only=True):
    """It usually comes at `due`, and most often between `earliest` and `latest`. After that it is overdue."""

    probability: float
    due: datetime
    earliest: datetime
    latest: datetime
    overdue: bool
    after: str
    after_site: str | None
    """The site of `after`, if it is a linked one and not the warning's own."""
    evidence: str


class WarningView(Struct, frozen=True, kw_only=True):
    """A warning in the plant's words. `groups` holds a family in place of its groups, the main one first."""

    id: str
    seq: int
    title: str
    site: str
    systems: list[str]
    groups: list[str]
    priority: Priority
    state: State
    raised: datetime
    updated: datetime
    expires: datetime
    silenced: Silence | None
    outgrew: Silence | None = None
    """The kind of silence that it would be under, had it not become graver than what was silenced."""
    clock_behind_s: int = 0
    """Its times are by its site's clock, which is this much behind the plant's."""
    outcome: Outcome | None
    acknowledgement: Acknowledgement | None
    guidance: list[str]
    fired: list[FiredAlarm]
    expected: list[ExpectedAlarm]
    """The next alarm comes first, and those that are overdue come last."""
    missed: list[DescribedAlarm]

    @property
    def alarms(self) -> list[DescribedAlarm]:
        return [*self.fired, *self.expected, *self.missed]

    @property
    def gravest(self) -> Priority:
        """The highest priority on its card, where the alarms that have fired are shown too."""
        return highest([self.priority, *(each.priority for each in self.alarms)])


def title(event: WarningEvent, catalogue: Catalogue) -> str:
    name = catalogue.notes and catalogue.warning_name(group_ids(event), _alarms(event))
    return name or catalogue.index.heading(event.seen[0])


def group_ids(event: WarningEvent) -> list[str]:
    return [event.family, *event.groups] if event.family else event.groups


def listed_groups(family: str | None, groups: Iterable[str], index: CascadeIndex) -> list[str]:
    """A warning's families and lone groups, the main one first."""
    # A group that has left the model can no longer say that it was in the warning's family.
    kept = (each for each in groups if each in index.entries or not family)
    return list(dict.fromkeys(filter(None, [family, *map(index.sets.listed_as, kept)])))


def peak_priority(event: WarningEvent) -> Priority:
    """By its end a warning expects only its last alarms, which are often its least."""
    return event.peak_priority or event.priority


def view(
    event: WarningEvent,
    catalogue: Catalogue,
    acknowledgement: Acknowledgement | None,
    silenced: Silence | None,
    now: datetime | None = None,
) -> WarningView:
    """`now`, by the clock of the warning's site, decides which alarms are overdue."""
    index, foreseen = catalogue.index, set(event.came_true)
    sites = event.seen_sites or [event.site] * len(event.seen)
    fired = [
        FiredAlarm(
            **asdict(index.words(alarm)),
            time=_after(event.raised, after_s),
            foreseen=alarm in foreseen and site == event.site,
            site=None if site == event.site else site,
        )
        for alarm, after_s, site in zip(event.seen, event.seen_after_s, sites, strict=True)
    ]
    expected = [_expected_alarm(each, event.time, now or event.time, index) for each in event.expected]
    return WarningView(
        id=event.id,
        seq=event.seq,
        title=title(event, catalogue),
        site=event.site,
        systems=index.systems(_alarms(event)),
        groups=listed_groups(event.family, event.groups, index),
        priority=event.priority,
        state=_state(event, acknowledgement, silenced),
        raised=event.raised,
        updated=event.time,
        expires=event.expires,
        silenced=silenced,
        outcome=event.outcome,
        acknowledgement=acknowledgement,
        guidance=catalogue.warning_guidance(group_ids(event), _alarms(event)),
        fired=sorted(fired, key=lambda each: each.time),
        expected=sorted(expected, key=lambda each: (each.overdue, each.due)),
        missed=[index.words(alarm) for alarm in event.missed],
    )


def by_urgency(warnings: Iterable[WarningView]) -> list[WarningView]:
    """By priority, and then as their countdowns read. Those that expect nothing more are at the end."""

    def urgency(warning: WarningView) -> tuple[bool, int, bool, datetime, str]:
        first = next(iter(warning.expected), None)
        due = _after(first.due if first else warning.raised, warning.clock_behind_s)
        return not first, -PRIORITIES.index(warning.priority), bool(first and first.overdue), due, warning.id

    return sorted(warnings, key=urgency)


def matching(warnings: Iterable[WarningView], site: str | None, system: str | None) -> list[WarningView]:
    return [
        each
        for each in warnings
        if (not site or each.site == site) and (not system or system in each.systems)
    ]


def _alarms(event: WarningEvent) -> list[str]:
    return [*event.seen, *event.expected_alarms, *event.missed]


def _state(event: WarningEvent, acknowledgement: Acknowledgement | None, silenced: Silence | None) -> State:
    if event.event == "closed":
        return "closed"
    if not event.expected or silenced == "too_soon":
        return "quiet"
    if acknowledgement and PRIORITIES.index(acknowledgement.priority) >= PRIORITIES.index(event.priority):
        return "acknowledged"
    return "new"


def _expected_alarm(expected: Expected, since: datetime, now: datetime, index: CascadeIndex) -> ExpectedAlarm:
    latest = _after(since, expected.eta_range_s[1])
    return ExpectedAlarm(
        **asdict(index.words(expected.alarm)) | {"priority": expected.priority},
        probability=expected.probability,
        due=_after(since, expected.eta_s),
        earliest=_after(since, expected.eta_range_s[0]),
        latest=latest,
        overdue=latest <= now,
        after=index.text(expected.after),
        after_site=expected.after_site,
        evidence=expected.evidence,
    )


def _after(moment: datetime, seconds: float) -> datetime:
    return moment + timedelta(seconds=seconds)
