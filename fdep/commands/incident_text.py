"""Incidents as people read them in a terminal."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta, tzinfo

from alarmbus.alarm import AlarmInfo
from alarmbus.incident import Incident, IncidentAlarm, SimilarIncident
from alarmbus.log import AlarmLog
from alarmbus.text import counted, plain
from alarmbus.times import spoken, to_ms
from alarmcast.incidents.differences import differences
from alarmcast.incidents.foresight import Foreseen
from fdep.commands.printing import listed, table

_SIMILAR_SHOWN = 3


class IncidentText:
    def __init__(self, info: Mapping[str, AlarmInfo], zone: tzinfo, incidents: Sequence[Incident]) -> None:
        self._info, self._zone, self._incidents = info, zone, {each.id: each for each in incidents}

    def nearest(self, since_ms: int, until_ms: int) -> Incident:
        return min(
            self._incidents.values(),
            key=lambda each: max(since_ms - to_ms(each.end), to_ms(each.start) - until_ms),
        )

    def line(self, incident: Incident) -> str:
        parts = [self._summary(incident), f"first out {self._first_out(incident)}"]
        if incident.cause:
            parts.append(f"cause: {incident.cause}")
        if likely := incident.likely_cause:
            parts.append(f"looks like {likely.cause} ({likely.probability:.0%})")
        elif incident.similar:
            parts.append(f"like {self._time(incident.similar[0].start):%Y-%m-%d %H:%M}")
        return plain(f"{self._time(incident.start):%Y-%m-%d %H:%M:%S}  " + "; ".join(parts))

    def detail(self, incident: Incident, foreseen: Mapping[tuple[str, str], Foreseen]) -> Iterator[str]:
        yield plain(
            f"{self._time(incident.start):%Y-%m-%d %H:%M:%S %Z}  {self._summary(incident)}  [{incident.id}]"
        )
        yield plain(f"  First out: {self._first_out(incident)}")
        if incident.cause:
            yield plain(f"  Recorded cause: {incident.cause}{_helped(incident.remedy)}")
        if likely := incident.likely_cause:
            yield plain(f"  Looks like: {likely.cause} ({likely.probability:.0%}){_helped(likely.remedy)}")
        if later := sum(each.after_s > 0 for each in incident.timeline):
            warned = [foreseen.get((each.site, each.alarm)) for each in incident.timeline if each.after_s > 0]
            announced = sum(each.announced_s is not None for each in warned if each)
            yield f"  Foreseen: {sum(map(bool, warned))} of the {later} that followed, {announced} announced"
        yield ""
        yield from self._timeline(incident, foreseen)
        yield ""
        yield "  Similar earlier incidents:" if incident.similar else "  No earlier incident is like it."
        for similar in incident.similar[:_SIMILAR_SHOWN]:
            yield from self._comparison(incident, similar)

    def others(self, period: AlarmLog, incidents: Sequence[Incident]) -> str:
        """The alarms of a period that belong to none of its incidents."""
        taken = {(each.site, each.alarm) for incident in incidents for each in incident.timeline}
        counts = Counter(each.name for each in period.activations() if (each.site, each.name) not in taken)
        names = [name if count == 1 else f"{name} ({count:,} times)" for name, count in counts.most_common()]
        return f"In that time but in no incident: {listed(names, 10) or 'no alarms'}"

    def _summary(self, incident: Incident) -> str:
        size = counted(len(incident.alarms), "alarm")
        if incident.activations > len(incident.alarms):
            size += f" ({counted(incident.activations, 'activation')})"
        lasted = f"in {spoken(incident.duration_s)}" if incident.duration_s else "at once"
        sites = [site for site in incident.sites if site]
        where = f" on {'site' if len(sites) == 1 else 'sites'} {listed(sites, 3)}" if sites else ""
        return f"{size} {lasted}{where}"

    def _first_out(self, incident: Incident) -> str:
        return listed(list(dict.fromkeys(each.alarm for each in incident.first)), 3)

    def _timeline(self, incident: Incident, foreseen: Mapping[tuple[str, str], Foreseen]) -> Iterator[str]:
        rows = [("time", "site", "alarm", "priority", "times", "cleared", "foreseen", "")]
        for each in incident.timeline:
            words, cleared_s = self._info.get(each.alarm, AlarmInfo()), each.spans[-1][1]
            rows.append(
                (
                    self._clock(incident, each.after_s),
                    each.site if len(incident.sites) > 1 else "",
                    each.alarm,
                    words.priority or "",
                    str(each.activations) if each.activations > 1 else "",
                    "" if cleared_s is None else self._clock(incident, cleared_s),
                    _foreseen(each, foreseen.get((each.site, each.alarm))),
                    "" if words.text == each.alarm else words.text,
                )
            )
        used = [column for column in zip(*rows, strict=True) if any(column[1:])]
        yield from table(list(zip(*used, strict=True)), "<" * len(used), indent=2)

    def _comparison(self, incident: Incident, similar: SimilarIncident) -> Iterator[str]:
        other = self._incidents[similar.id]
        cause = f"; cause: {other.cause}{_helped(other.remedy)}" if other.cause else ""
        when = f"{self._time(other.start):%Y-%m-%d %H:%M}"
        yield plain(f"  - {when}, {similar.similarity:.0%} alike: {self._summary(other)}{cause}")
        found = differences(incident, other)
        shifts = [
            f"{alarm} ({spoken(abs(shift_s))} {'later' if shift_s > 0 else 'sooner'})"
            for alarm, shift_s in found.shifted_s.items()
        ]
        parts = {"only now": found.only_here, "only then": found.only_there, "this time": shifts}
        yield from (f"      {label}: {listed(names)}" for label, names in parts.items() if names)
        if not any(parts.values()):
            yield "      the same alarms, at about the same pace"

    def _time(self, moment: datetime) -> datetime:
        return moment.astimezone(self._zone)

    def _clock(self, incident: Incident, after_s: float) -> str:
        return f"{self._time(incident.start + timedelta(seconds=after_s)):%H:%M:%S}"


def _helped(remedy: str | None) -> str:
    return f". What helped: {remedy}" if remedy else ""


def _foreseen(alarm: IncidentAlarm, foreseen: Foreseen | None) -> str:
    if foreseen is None:
        return "no" if alarm.after_s else "first out"
    if foreseen.announced_s is None:
        return f"{spoken(foreseen.lead_s)} ahead, not announced"
    return f"announced {spoken(foreseen.announced_s)} ahead"
