"""Forms incidents from a stream of alarms. It is pure: the same calls give the same incidents.

Every alarm that the monitor reads comes through here, and most are lone onsets that nothing ever joins. Those
are never scheduled to close: they are checked for age when they are met, and swept away now and then.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from heapq import heappop, heappush
from itertools import count

from alarmbus.alarm import DEFAULT_PRIORITY, Alarm
from alarmbus.incident import Incident
from alarmbus.model import Model
from alarmcast.incidents.forming import Forming, SiteAlarm
from alarmcast.incidents.joining import JoiningRules
from alarmcast.incidents.relations import FLOOD_ONSETS
from alarmcast.incidents.saved import SavedState
from alarmcast.onsets import NEVER, Onsets

MAX_HORIZONS = 24
"""No incident stays open for longer than this many horizons."""
MAX_MEMBERS = 20_000
"""Alarms on sites in one incident. Beyond it they start another."""

_NO_MODEL = Model(interval_s=1800, alpha=0, intervals=0, groups=[])


class _Site:
    __slots__ = ("latest", "members")

    def __init__(self) -> None:
        self.members: dict[str, tuple[SiteAlarm, Forming]] = {}
        """By alarm, its lone onsets and its members of open incidents."""
        self.latest = deque([(NEVER, "")] * (FLOOD_ONSETS - 1), FLOOD_ONSETS - 1)
        """The times and alarms of its latest onsets."""


class IncidentTracker:
    """Give it every alarm of the sites that it watches, each site's in time order as far as is possible.

    How often `advance` is called decides only when an incident is reported closed, never what it holds.
    """

    def __init__(self, model: Model | None = None) -> None:
        self._rules = JoiningRules(model or _NO_MODEL)
        self._saw_clear = False
        self._onsets, self._sweep_ms = Onsets(), NEVER
        self._sites: defaultdict[str, _Site] = defaultdict(_Site)
        self._leader_sites: defaultdict[str, set[str]] = defaultdict(set)
        """Where each leader across a link has lately begun, as a hub has too many links to try each."""
        self._open: dict[Forming, int] = {}
        """When each incident is next looked at, no later than it closes. `_due` is a heap of the same."""
        self._due: list[tuple[int, int, Forming]] = []
        self._turn = count()
        self._ended: list[Incident] = []
        self._unreported: dict[Forming, None] = {}
        self._reported: set[Forming] = set()
        self._saved = SavedState()

    @property
    def next_closing_ms(self) -> int | None:
        """Advancing to any time up to this one closes no incident. None if none is open."""
        return self._due[0][0] if self._open else None

    def use(self, model: Model) -> None:
        """Open incidents stay open."""
        if model is not self._rules.model:
            self._rules = JoiningRules(model)
            self._index_leaders()

    def observe(self, alarms: Iterable[Alarm]) -> None:
        rules, is_onset_of, sites = self._rules, self._onsets.observe, self._sites
        horizon_ms, flood_ms, words = rules.horizon_ms, rules.flood_ms, rules.model.alarms
        by_time, with_partners, changed = rules.unfamiliar_reach_ms, rules.with_partners, self._saved.changed
        for alarm in alarms:
            is_onset = is_onset_of(alarm, horizon_ms)
            name, time_ms, site = alarm.name, alarm.time_ms, sites[alarm.site]
            if place := site.members.get(name):
                member, forming = place
                if is_onset and forming not in self._open:
                    del site.members[name]  # A lone onset gives way to the next of its kind.
                elif self._fold_in(alarm, member, forming, is_onset):
                    continue
                else:
                    self._close(forming)
            if not is_onset:
                continue
            info = alarm.info or words.get(name)
            priority = (info and info.priority) or DEFAULT_PRIORITY
            member = SiteAlarm(alarm.site, name, priority, time_ms, [time_ms, NEVER])
            is_flood = -flood_ms <= time_ms - site.latest[0][0] <= flood_ms
            may_join = is_flood or by_time or name in with_partners
            if may_join and (related := self._related(member, site, is_flood)):
                changed[alarm.site, name] = None  # A lone onset may have been saved under this name.
                forming = self._join(member, related)
            else:
                forming = Forming([member], alarm.site, name, time_ms, time_ms, time_ms, time_ms)
            site.members[name] = member, forming
            site.latest.append((time_ms, name))
            if name in rules.leaders:
                self._leader_sites[name].add(alarm.site)
            changed[forming.site, forming.alarm] = forming

    def advance(self, now_ms: int, behind_ms: Mapping[str, int] | None = None) -> None:
        """Closes what has been quiet for long enough. `behind_ms` says how far some sites' clocks lag."""
        behind_ms = behind_ms or {}
        while self._due and self._due[0][0] < now_ms:
            due_ms, _, forming = heappop(self._due)
            if self._open.get(forming) != due_ms:
                continue
            lag_ms = max(behind_ms.get(each.site, 0) for each in forming.members) if behind_ms else 0
            closes_ms = self._closes_ms(forming) + lag_ms
            if closes_ms < now_ms:
                self._close(forming)
            else:
                self._look_again(forming, closes_ms)
        if now_ms > self._sweep_ms:
            self._sweep(now_ms, behind_ms)

    def finish(self) -> None:
        """Closes everything, at the end of a log."""
        for forming in list(self._open):
            self._close(forming)
        self._due.clear()
        self._sites.clear()
        self._leader_sites.clear()
        self._saved.start_afresh()

    def take_ended(self) -> list[Incident]:
        """The incidents that have closed since the last call, or were reported and then merged."""
        ended, self._ended = self._ended, []
        return ended

    def take_incidents(self) -> list[Incident]:
        """Those of `take_ended`, and then the open ones that have changed. Its cost is their size."""
        changed, self._unreported = self._unreported, {}
        self._reported.update(changed)
        return self.take_ended() + [self._record(each, is_open=True) for each in changed]

    def take_changes(self) -> dict[str, bytes | None]:
        """The fields of its state that have changed since the last call. None deletes a field."""
        return self._saved.take_changes(self._everything)

    def restore(self, fields: Mapping[str, bytes]) -> None:
        """Takes up the state that all the changes so far add up to, and ignores others' fields."""
        for forming in self._saved.restore(fields):
            self._place(forming.members, forming)
            if len(forming.members) > 1:
                self._look_again(forming, forming.start_ms + self._rules.horizon_ms)
                self._reported.add(forming)
                self._unreported[forming] = None
        self._index_leaders()
        members = (member for site in self._sites.values() for member, _ in site.members.values())
        for member in sorted(members, key=lambda each: (each.times_ms[0], each.alarm)):
            self._sites[member.site].latest.append((member.times_ms[0], member.alarm))
            fired_ms, cleared_ms = member.times_ms[-2:]
            self._onsets.observe(Alarm(fired_ms, member.alarm, member.site), self._rules.horizon_ms)
            if cleared_ms != NEVER:
                self._saw_clear = True
                self._onsets.observe(Alarm(cleared_ms, member.alarm, member.site, False), 0)

    def _fold_in(self, alarm: Alarm, member: SiteAlarm, forming: Forming, is_onset: bool) -> bool:
        """Takes in a member's chatter or clear. False if what it was a member of is over."""
        time_ms, due_ms = alarm.time_ms, self._open.get(forming)
        self._saw_clear |= not alarm.active
        if time_ms > self._closes_ms(forming) or (is_onset and forming.has_recovered(time_ms)):
            return False
        if alarm.active:
            forming.activate(member, time_ms, is_onset)
        else:
            forming.clear(member, time_ms)
        if due_ms is not None:
            self._unreported[forming] = None
            if not forming.uncleared and (closes_ms := self._closes_ms(forming)) < due_ms:
                self._look_again(forming, closes_ms)
        self._saved.changed[forming.site, forming.alarm] = forming
        return True

    def _related(self, new: SiteAlarm, site: _Site, is_flood: bool) -> list[Forming]:
        """The open incidents and lone onsets that a new onset belongs with."""
        rules, name, time_ms, members = self._rules, new.alarm, new.onset_ms, site.members
        clears, found = rules.clears or self._saw_clear, set()
        if (leaders := rules.leaders_across.get(name)) and (neighbours := rules.neighbours.get(new.site)):
            for leader, reach_ms in leaders.items():
                for neighbour in neighbours & self._leader_sites[leader]:
                    place = self._sites[neighbour].members.get(leader)
                    if place and abs(time_ms - place[0].onset_ms) <= reach_ms:
                        found.add(place[1])

        if partners := rules.partners.get(name):
            for partner in members.keys() & partners.keys():
                member, forming = members[partner]
                if forming not in found and (
                    abs(time_ms - member.onset_ms) <= rules.horizon_ms
                    or (clears and member.times_ms[-1] == NEVER)
                ):
                    found.add(forming)

        if is_flood or (rules.unfamiliar_reach_ms and not rules.is_background(name)):
            for onset_ms, other in site.latest:
                if not (place := members.get(other)) or place[1] in found:
                    continue
                member, forming = place
                reach_ms = rules.unfamiliar_reach_ms * (2 if clears and member.times_ms[-1] == NEVER else 1)
                if is_flood or (
                    abs(time_ms - onset_ms) <= reach_ms
                    and rules.time_may_join(name, other, earlier_has_company=forming in self._open)
                ):
                    found.add(forming)
        return [
            each for each in found if time_ms <= self._closes_ms(each) and len(each.members) < MAX_MEMBERS
        ]

    def _join(self, new: SiteAlarm, related: list[Forming]) -> Forming:
        """Makes one incident of a new onset and all that it belongs with."""
        if len(related) > 1:
            # An incident keeps its id when it takes in a lone onset, and the older of two keeps its own.
            related.sort(key=lambda each: (each not in self._open, each.named_ms, each.site, each.alarm))
        kept = related[0]
        kept.add(new)
        for other in related[1:]:
            if len(kept.members) + len(other.members) <= MAX_MEMBERS:
                if other in self._reported:
                    self._ended.append(other.record([], is_open=False, merged_into=kept.id))
                self._forget(other)
                kept.absorb(other)
                self._place(other.members, kept)
        if kept not in self._open:
            self._look_again(kept, kept.start_ms + self._rules.horizon_ms)
        self._unreported[kept] = None
        return kept

    def _closes_ms(self, forming: Forming) -> int:
        """A horizon after its latest onset, or two while one of its alarms stands. Chatter adds no time."""
        rules = self._rules
        closes_ms = forming.onset_ms + rules.horizon_ms
        if forming.uncleared and (rules.clears or self._saw_clear):
            closes_ms += rules.horizon_ms
        if closes_ms < forming.end_ms:
            closes_ms = forming.end_ms
        latest_ms = forming.start_ms + MAX_HORIZONS * rules.horizon_ms
        return closes_ms if closes_ms < latest_ms else latest_ms

    def _look_again(self, forming: Forming, due_ms: int) -> None:
        self._open[forming] = due_ms
        heappush(self._due, (due_ms, next(self._turn), forming))

    def _place(self, members: list[SiteAlarm], forming: Forming) -> None:
        for member in members:
            self._sites[member.site].members[member.alarm] = member, forming

    def _close(self, forming: Forming) -> None:
        if forming in self._open:
            self._ended.append(self._record(forming, is_open=False))
        self._forget(forming)
        for member in forming.members:
            del self._sites[member.site].members[member.alarm]

    def _forget(self, forming: Forming) -> None:
        self._open.pop(forming, None)
        self._reported.discard(forming)
        self._unreported.pop(forming, None)
        self._saved.changed[forming.site, forming.alarm] = None

    def _sweep(self, now_ms: int, behind_ms: Mapping[str, int]) -> None:
        """Forgets the lone onsets that nothing can join any more, and the sites that are left empty."""
        for name, site in list(self._sites.items()):
            oldest_ms = now_ms - behind_ms.get(name, 0) - 2 * self._rules.horizon_ms
            site.members = {
                alarm: place
                for alarm, place in site.members.items()
                if place[1].end_ms >= oldest_ms or place[1] in self._open
            }
            if not site.members:
                del self._sites[name]
        self._index_leaders()
        self._onsets.forget_older()
        self._saved.start_afresh()
        self._sweep_ms = now_ms + 2 * self._rules.horizon_ms

    def _index_leaders(self) -> None:
        self._leader_sites.clear()
        for name, site in self._sites.items():
            for leader in site.members.keys() & self._rules.leaders:
                self._leader_sites[leader].add(name)

    def _everything(self) -> Iterator[Forming]:
        return (forming for site in self._sites.values() for _, forming in site.members.values())

    def _record(self, forming: Forming, is_open: bool) -> Incident:
        return forming.record(self._rules.groups_in(forming.members), is_open)
