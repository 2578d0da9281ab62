"""What a model says about incidents, in the form in which the tracker looks it up."""

from collections import defaultdict
from collections.abc import Iterable

from alarmbus.incident import Relations
from alarmbus.model import Model
from alarmbus.times import SECOND_MS
from alarmcast.incidents.forming import SiteAlarm
from alarmcast.incidents.relations import ACROSS_MS


class JoiningRules:
    def __init__(self, model: Model) -> None:
        # A model from before relations were learnt has only its groups to go by.
        relations = model.relations or Relations(unfamiliar_reach_s=0 if model.groups else None)
        self.model, self.clears = model, relations.clears
        self.horizon_ms = round(model.forecast.horizon_s * SECOND_MS)
        self.flood_ms = round(relations.flood_s * SECOND_MS)
        reach_s = relations.unfamiliar_reach_s
        self.unfamiliar_reach_ms = self.horizon_ms if reach_s is None else round(reach_s * SECOND_MS)
        self._familiar = frozenset(relations.familiar)
        self.partners = {alarm: dict.fromkeys(partners) for alarm, partners in relations.partners.items()}
        """For each alarm, those that it joins on its own site."""
        self.neighbours: dict[str, set[str]] = {}
        for one, other in model.links:
            self.neighbours.setdefault(one, set()).add(other)
            self.neighbours.setdefault(other, set()).add(one)
        reach_ms = min(self.horizon_ms, ACROSS_MS)
        self.leaders_across = {
            alarm: dict.fromkeys(partners, reach_ms) for alarm, partners in relations.partners_across.items()
        }
        """For each alarm, those that it joins on a linked site, and within how many milliseconds."""
        self._groups: defaultdict[str, list[tuple[str, frozenset[str]]]] = defaultdict(list)
        """By first alarm, the id and alarms of each group on one site."""
        self._groups_across: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        """By leader, the id and follower of each group that crosses a link."""
        for group in model.groups:
            first, last = group.alarms[0], group.alarms[-1]
            if group.across:
                self.leaders_across.setdefault(last, {})[first] = self.horizon_ms
                self._groups_across[first].append((group.id, last))
            else:
                self._groups[first].append((group.id, frozenset(group.alarms)))
                members = dict.fromkeys(group.alarms)
                for alarm in group.alarms:
                    self.partners.setdefault(alarm, {}).update(members)
        self.leaders: set[str] = set().union(*self.leaders_across.values())
        self.with_partners = {*self.partners, *self.leaders_across}
        """The alarms that may join a partner, here or across a link."""

    def is_background(self, alarm: str) -> bool:
        """Whether it has begun often, and has no partner on its site. Time alone joins it to nothing."""
        return alarm in self._familiar and alarm not in self.partners

    def time_may_join(self, alarm: str, earlier: str, earlier_has_company: bool) -> bool:
        """Whether nearness in time joins an alarm that is not background to an earlier one."""
        if self.is_background(earlier):
            return False
        if alarm not in self._familiar or earlier not in self._familiar:
            return True
        return not (earlier_has_company or self.partners[alarm].keys().isdisjoint(self.partners[earlier]))

    def groups_in(self, members: Iterable[SiteAlarm]) -> list[str]:
        """The ids of the groups whose alarms all came: on one site, or at the two ends of a link."""
        alarms_of: defaultdict[str, set[str]] = defaultdict(set)
        for each in members:
            alarms_of[each.site].add(each.alarm)
        found = set()
        for site, alarms in alarms_of.items():
            for first in self._groups.keys() & alarms:
                for group, wanted in self._groups[first]:
                    if wanted <= alarms:
                        found.add(group)
            if site in self.neighbours:
                beyond = set().union(*(alarms_of[each] for each in alarms_of.keys() & self.neighbours[site]))
                for leader in self._groups_across.keys() & alarms:
                    found.update(
                        group for group, follower in self._groups_across[leader] if follower in beyond
                    )
        return sorted(found)
