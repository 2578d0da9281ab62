"""Incidents as the console knows them: followed, searched, compared and given causes."""

import heapq
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cache
from http import HTTPStatus
from operator import attrgetter

from msgspec import Struct

from alarmbus.alarm import PRIORITIES
from alarmbus.decisions import AuditEntry
from alarmbus.errors import FdepError
from alarmbus.incident import Incident
from alarmbus.incident_log import CauseNote
from alarmbus.times import to_ms
from alarmcast.incidents.archive import IncidentArchive, IncidentSummary, judged_s
from fdep.console.poller import Poller
from fdep.console.refusal import Refusal
from fdep.drawing.word_search import word_patterns

_Condition = Callable[[IncidentSummary], bool]


class IncidentSearch(Struct, frozen=True, kw_only=True):
    """`words` may be found anywhere. The rest are exact."""

    words: str = ""
    alarm: str | None = None
    site: str | None = None
    cause: str | None = None
    during: tuple[datetime, datetime] | None = None
    is_open: bool | None = None


class IncidentPage(Struct, frozen=True):
    """The latest to start come first. `next` is the `before` of the following page."""

    total: int
    incidents: list[Incident]
    next: str | None


class KnownCause(Struct, frozen=True):
    """A cause that has been recorded, for how many incidents, and the remedy that was last given with it."""

    cause: str
    incidents: int
    remedy: str | None


class Incidents:
    """`open` and `causes` are as of the last `catch_up`, and never block: the warnings share their page."""

    def __init__(self, poller: Poller) -> None:
        self.open: list[Incident] = []
        """The gravest and largest come first."""
        self.causes: list[KnownCause] = []
        """The commonest come first."""
        self._poller, self._log = poller, poller.backend.incidents
        self._archive = IncidentArchive()
        self._shown_revision: int | None = None
        self._shown_cursor: str | None = None
        self._lock = threading.Lock()

    @property
    def is_loaded(self) -> bool:
        return self._shown_revision is not None

    def catch_up(self) -> None:
        """May block, and raise FdepError, as may the other methods."""
        archive = self._archive
        with self._lock:
            archive.follow(self._log)
            if archive.revision == self._shown_revision:
                return
            by_age = sorted(
                filter(None, map(archive.get, archive.open)), key=lambda each: judged_s(each) or 0
            )
            self.open = sorted(map(archive.recognised, by_age), key=_weight, reverse=True)
            if archive.cursor != self._shown_cursor:
                notes = (note for id, note in archive.causes.items() if archive.current_id(id) == id)
                self.causes = _known(notes)
            self._shown_revision, self._shown_cursor = archive.revision, archive.cursor
        self._poller.touch()

    def open_in(self, site: str | None, system: str | None) -> list[Incident]:
        """Never blocks."""
        systems = self._poller.snapshot.index.systems
        on_site = (each for each in self.open if not site or site in each.sites)
        return [each for each in on_site if not system or system in systems(each.alarms)]

    def get(self, incident: str) -> Incident:
        """For one that was merged, the incident that it became part of."""
        self._follow_unless_away()
        if found := self.find(incident):
            return found
        raise Refusal(HTTPStatus.NOT_FOUND, "There is no such incident, or it is no longer kept.")

    def find(self, incident: str) -> Incident | None:
        with self._lock:
            found = self._archive.get(self._archive.current_id(incident))
            return found and self._archive.recognised(found)

    def note(self, incident: str) -> CauseNote | None:
        return self._archive.causes.get(incident)

    def was_imported(self, incident: str) -> bool:
        past = self._archive.past.get(incident)
        return bool(past and past.imported)

    def page(self, search: IncidentSearch, limit: int, before: str | None = None) -> IncidentPage:
        self._follow_unless_away()
        with self._lock:
            found = self._archive.summaries()
            for condition in self._conditions(search):
                found = list(filter(condition, found))
        places: Iterable[tuple[int, str]] = map(attrgetter("start_ms", "id"), reversed(found))
        if before:
            start_ms, _, id = before.partition("_")
            places = filter((int(start_ms), id).__gt__, places)
        latest = heapq.nlargest(limit + 1, places)
        incidents = filter(None, (self.find(id) for _, id in latest[:limit]))
        following = "{}_{}".format(*latest[limit - 1]) if len(latest) > limit else None
        return IncidentPage(len(found), list(incidents), following)

    def record_cause(self, now: datetime, user: str, incident: str, cause: str, remedy: str) -> Incident:
        """An empty cause takes the recorded one back. Either counts by the time that this returns."""
        found = self.get(incident)
        # Typed again in other capitals, a cause would count as a second one.
        cause = " ".join(cause.split())
        cause = next((each.cause for each in self.causes if each.cause.casefold() == cause.casefold()), cause)
        note = CauseNote(incident=found.id, cause=cause or None, remedy=remedy or None, time=now, user=user)
        entry = AuditEntry(
            time=now,
            user=user,
            action="record_cause",
            group="",
            incident=found.id,
            title=self._poller.snapshot.index.heading(found.first[0].alarm),
            site=found.first[0].site,
            detail=f"cause: {cause or '(none)'}" + (f"; remedy: {remedy}" if remedy else ""),
        )
        self._log.append([note], entry)
        return self.get(found.id)

    def _follow_unless_away(self) -> None:
        if failure := self._poller.failure():
            raise FdepError(failure)
        self.catch_up()

    def _conditions(self, search: IncidentSearch) -> Iterable[_Condition]:
        archive = self._archive
        if search.is_open is not None:
            yield lambda each: (each.id in archive.open) == search.is_open
        if search.during:
            from_ms, until_ms = map(to_ms, search.during)
            yield (
                lambda each: each.start_ms <= until_ms and (each.end_ms >= from_ms or each.id in archive.open)
            )
        if search.cause:
            with_it = {id for id, note in archive.causes.items() if note.cause == search.cause}
            yield lambda each: each.id in with_it
        if search.site:
            yield lambda each: search.site in each.sites
        if search.alarm:
            yield lambda each: search.alarm in each.alarms
        yield from map(self._holding, word_patterns(search.words))

    def _holding(self, word: re.Pattern[str]) -> _Condition:
        alarm_text, notes = self._poller.snapshot.catalogue.alarm_text, self._archive.causes
        in_alarm = cache(lambda alarm: word.search(alarm_text(alarm)))
        in_site = cache(lambda site: word.search(site.casefold()))
        noted = {
            id for id, note in notes.items() if word.search(f"{note.cause} {note.remedy or ''}".casefold())
        }
        return lambda each: (
            each.id in noted or any(map(in_alarm, each.alarms)) or any(map(in_site, each.sites))
        )


def _weight(incident: Incident) -> tuple[int, int, datetime]:
    return PRIORITIES.index(incident.priority), len(incident.timeline), incident.start


def _known(notes: Iterable[CauseNote]) -> list[KnownCause]:
    by_time = sorted(notes, key=attrgetter("time"))
    remedies = {note.cause: note.remedy for note in by_time if note.remedy}
    counts = Counter(note.cause for note in by_time if note.cause)
    return [KnownCause(cause, count, remedies.get(cause)) for cause, count in counts.most_common()]
