"""How often each group and family was seen, in what order, and what started it: all from the incidents."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median_low
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from alarmbus.incident import Incident
from alarmbus.log import AlarmLog
from alarmbus.model import Family, Group, Model, Occurrence
from alarmbus.times import SECOND_MS
from alarmcast.incidents.history import incidents_under
from alarmcast.incidents.relations import learn_relations

_OCCURRENCES_KEPT = 20

_Entry = TypeVar("_Entry", Group, Family)


class _Seen(NamedTuple):
    incident: Incident
    after_s: dict[str, float]
    """When each of its alarms first came, on any site."""


def describe(log: AlarmLog, model: Model) -> Model:
    """Adds the relations that form incidents, and what the incidents say. `log` is what was mined."""
    horizon_ms = round(model.forecast.horizon_s * SECOND_MS)
    model = replace(model, relations=learn_relations(log, horizon_ms, model.links))
    if not model.groups:
        return model
    family_of = {group.id: group.family for group in model.groups if group.family}
    seen_in: defaultdict[str, list[_Seen]] = defaultdict(list)
    for incident in incidents_under(model, log):
        if groups := incident.groups:
            seen = _Seen(incident, {each.alarm: each.after_s for each in reversed(incident.timeline)})
            for entry in {*groups, *(family_of[each] for each in groups if each in family_of)}:
                seen_in[entry].append(seen)
    return replace(
        model,
        groups=[_with_factors(_described(each, seen_in[each.id]), each) for each in model.groups],
        families=[_described(each, seen_in[each.id]) for each in model.families],
    )


def _described(entry: _Entry, seen: Sequence[_Seen]) -> _Entry:
    members, incidents = set(entry.alarms), [each.incident for each in seen]
    arrivals = [_arrivals(each.after_s, members) for each in seen]
    initiated = Counter(alarm for each in incidents for alarm in {first.alarm for first in each.first})
    led = Counter(alarm for each in arrivals for alarm, delay_s in each.items() if not delay_s)
    crosses = isinstance(entry, Group) and entry.across
    initiator = (
        entry.alarms[0] if crosses else min(members, key=lambda each: (-initiated[each], -led[each], each))
    )

    # The usual course is taken from the cases that the initiator led, so that it is first in its own order.
    every_s, typical_s = _by_alarm(arrivals), _by_alarm(each for each in arrivals if each.get(initiator) == 0)
    usual_s = {alarm: round(median_low(typical_s[alarm] or every_s[alarm] or [0.0]), 3) for alarm in members}
    alarms = sorted(entry.alarms, key=lambda each: (each != initiator, usual_s[each], -initiated[each], each))
    return replace(
        entry,
        alarms=alarms,
        seen=len(incidents),
        seen_whole=sum(isinstance(entry, Group) or _on_one_site(each, members) for each in incidents),
        delays_s=[usual_s[alarm] for alarm in alarms],
        initiated=[initiated[alarm] for alarm in alarms],
        occurrences=[_occurrence(each, members) for each in reversed(incidents[-_OCCURRENCES_KEPT:])],
    )


def _arrivals(after_s: dict[str, float], members: set[str]) -> dict[str, float]:
    """When each of these alarms came, from the first of them."""
    came = after_s.keys() & members
    first_s = min(map(after_s.__getitem__, came))
    return {alarm: after_s[alarm] - first_s for alarm in came}


def _by_alarm(arrivals: Iterable[dict[str, float]]) -> defaultdict[str, list[float]]:
    delays_s = defaultdict(list)
    for each in arrivals:
        for alarm, delay_s in each.items():
            delays_s[alarm].append(delay_s)
    return delays_s


def _on_one_site(incident: Incident, members: set[str]) -> bool:
    return len(members) in Counter(each.site for each in incident.timeline if each.alarm in members).values()


def _occurrence(incident: Incident, members: set[str]) -> Occurrence:
    site = next(each.site for each in incident.timeline if each.alarm in members)
    return Occurrence(incident.start, site, incident.id)


def _with_factors(described: Group, before: Group) -> Group:
    """Puts the dependence factors in the new order of the alarms."""
    if not before.dependence_factors:
        return described
    factors = dict(zip(before.alarms, before.dependence_factors, strict=True))
    return replace(described, dependence_factors=[factors[alarm] for alarm in described.alarms])
