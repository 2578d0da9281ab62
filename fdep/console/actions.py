"""What people can do. Each action is audited, and is on every screen by the time that it returns."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from http import HTTPStatus
from uuid import uuid4

from msgspec.structs import replace

from alarmbus.alarm import PRIORITIES, Priority, highest
from alarmbus.attachments import Record
from alarmbus.decisions import Acknowledgement, Action, AuditEntry, Maintenance, Note, SeenCascade, Shelf
from alarmbus.times import EPOCH, span_ms, spoken, to_datetime, to_ms
from fdep.console.history import History, Search
from fdep.console.poller import Poller
from fdep.console.refusal import Refusal
from fdep.console.silenced import title_of
from fdep.drawing.cascades import CascadeIndex

_WARNINGS_RECALLED = 50


class Actions:
    def __init__(self, poller: Poller, history: History) -> None:
        self._poller = poller
        self._history = history
        self._decisions = poller.backend.decisions
        self._lock = threading.Lock()

    def acknowledge(
        self, user: str, warning: str, note: str | None, seen: Priority | None
    ) -> Acknowledgement:
        """`seen` is the priority that was on the screen: a rise since then stays unacknowledged.

        Without a `note`, the earlier one stays.
        """
        with self.acting() as now:
            if not (shown := self._poller.snapshot.warnings.get(warning)):
                raise Refusal(HTTPStatus.NOT_FOUND, "This warning is not open.")
            if note is None:
                note = shown.acknowledgement.note if shown.acknowledgement else ""
            priority = min(seen or shown.priority, shown.priority, key=PRIORITIES.index)
            decision = Acknowledgement(time=now, user=user, warning=warning, priority=priority, note=note)
            entry = AuditEntry(
                time=now,
                user=user,
                action="acknowledge",
                group=next(iter(shown.groups), ""),
                title=shown.title,
                site=shown.site,
                warning=warning,
                detail=note,
            )
            self._decisions.record(decision, entry)
        return decision

    def shelve_warning(
        self, user: str, warning: str, span: timedelta, reason: str, seen: Priority | None
    ) -> Shelf:
        """It may have closed while the reason was typed; its cascade is shelved all the same."""
        with self.acting() as now:
            shown, sets = self._history.warning(warning), self._poller.snapshot.index.sets
            shelf = Shelf(
                time=now,
                user=user,
                group=next(iter(shown.groups), ""),
                cascade=sets.seen(shown.groups, (each.alarm for each in shown.alarms)),
                priority=seen or shown.gravest,
                site=shown.site,
                until=now + span,
                reason=reason,
                warning=warning,
                title=shown.title,
            )
            self._shelve(shelf)
        return shelf

    def shelve(self, user: str, group: str, site: str, span: timedelta, reason: str) -> Shelf:
        with self.acting() as now:
            self._check_known(group)
            shelf = Shelf(time=now, user=user, group=group, site=site, until=now + span, reason=reason)
            shelf = _as_seen(shelf, group, self._poller.snapshot.index)
            self._shelve(shelf)
        return shelf

    def unshelve(self, user: str, site: str, subject: str) -> None:
        """`subject` is the warning or the group that was shelved, or else any group that is shelved."""
        with self.acting() as now:
            snapshot = self._poller.snapshot
            shelves = [each for each in snapshot.in_force.shelves.values() if each.site == site]
            ending = [each for each in shelves if each.key == (site, subject)] or [
                each for each in shelves if subject in snapshot.index.sets.reach(each).ids
            ]
            if not ending:
                raise Refusal(HTTPStatus.NOT_FOUND, "This is not shelved on this site.")
            for shelf in ending:
                self._record(replace(shelf, time=now, user=user, until=EPOCH), "unshelve")

    def annotate(self, user: str, group: str, name: str | None, guidance: str | None) -> Note:
        """What is None stays as it was."""
        with self.acting() as now:
            given = {key: text for key, text in (("name", name), ("guidance", guidance)) if text is not None}
            note = replace(self._own_note(now, user, group), **given)
            self._record(
                note, "annotate", "; ".join(f"{key}: {text or '(none)'}" for key, text in given.items())
            )
        return note

    def mute(self, user: str, group: str, reason: str) -> Note:
        with self.acting() as now:
            note = _as_seen(self._own_note(now, user, group), group, self._poller.snapshot.index)
            note = replace(note, muted=True)
            self._record(note, "mute", reason)
        return note

    def unmute(self, user: str, group: str, reason: str) -> Note:
        """Ends every mute that the group has inherited too, but not that of its family."""
        with self.acting() as now:
            attached = self._poller.snapshot.catalogue.attached.on(group)
            mutes = [each.record for each in attached if each.record.muted]
            notes = [
                replace(each, time=now, user=user, muted=False)
                for each in mutes or [self._own_note(now, user, group)]
            ]
            for note in notes:
                self._record(note, "unmute", reason)
        return notes[0]

    def start_maintenance(
        self,
        user: str,
        site: str | None,
        alarms: tuple[str, ...],
        start: datetime | None,
        span: timedelta,
        reason: str,
    ) -> Maintenance:
        with self.acting() as now:
            begin = to_datetime(to_ms(start or now))
            period = Maintenance(
                time=now,
                user=user,
                id=f"m{uuid4().hex[:16]}",
                site=site,
                alarms=alarms,
                start=begin,
                end=begin + span,
                reason=reason,
            )
            when = f" from {begin:%Y-%m-%d %H:%M} UTC" if start else ""
            detail = f"for {spoken(span.total_seconds())}{when}: {reason}"
            self._record_maintenance(period, "start_maintenance", detail)
        return period

    def end_maintenance(self, user: str, period_id: str) -> Maintenance:
        """The period stays on record up to now, so that its alarms are still not mined."""
        with self.acting() as now:
            period = self._poller.snapshot.in_force.maintenance.get(period_id)
            if not period or period.end == period.start:
                raise Refusal(HTTPStatus.NOT_FOUND, "There is no such maintenance, or it has ended.")
            period = replace(period, time=now, user=user, end=max(now, period.start))
            self._record_maintenance(period, "end_maintenance", period.reason)
        return period

    def tidy(self) -> None:
        """Completes the records that name only an id, and forgets what is past keeping.

        Raises FdepError if Redis is away.
        """
        snapshot, settings = self._poller.current(), self._poller.settings
        records: list[Note | Shelf] = [*snapshot.in_force.notes.values(), *snapshot.in_force.shelves.values()]
        for record in records:
            if not record.cascade and (completed := self._completed(record)):
                self._decisions.amend(record, completed)
        before_ms = self._poller.now_ms() - span_ms(settings.console.audit_retention)
        # The window ends at the newest alarm, which may be long ago.
        newest = snapshot.index.model and snapshot.index.model.last
        window_start_ms = to_ms(newest) - span_ms(settings.mining.window) if newest else 0
        self._decisions.trim(before_ms, min(before_ms, window_start_ms))

    @contextmanager
    def acting(self) -> Iterator[datetime]:
        """Yields the time. The snapshot is fresh within, and again afterwards."""
        with self._lock:
            if not self._poller.failure():
                self._poller.refresh()
            if failure := self._poller.failure():
                raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, f"Nothing was saved. {failure}")
            yield to_datetime(self._poller.now_ms())
            self._poller.refresh()

    def _completed(self, record: Record) -> Record | None:
        """With its group's alarms: from the last two models or, if it has left both, from its warnings."""
        snapshot = self._poller.snapshot
        for index in snapshot.index, snapshot.previous:
            if record.group in index.entries:
                return _as_seen(record, record.group, index)
        past = self._history.page(Search(group=record.group), _WARNINGS_RECALLED).warnings
        if not (alarms := [alarm for each in past if len(each.groups) == 1 for alarm in each.alarms]):
            return None
        cascade = SeenCascade(alarms=tuple(sorted({each.alarm for each in alarms})))
        return replace(record, cascade=cascade, priority=highest(each.gravest for each in past))

    def _shelve(self, shelf: Shelf) -> None:
        span, longest = shelf.until - shelf.time, self._poller.settings.console.max_shelf
        if span > longest:
            raise Refusal(
                HTTPStatus.UNPROCESSABLE_ENTITY,
                f"A shelf lasts at most {spoken(longest.total_seconds())} (console.max_shelf).",
            )
        self._record(shelf, "shelve", f"for {spoken(span.total_seconds())}: {shelf.reason}")

    def _own_note(self, now: datetime, user: str, group: str) -> Note:
        """The note to change. A piece that split off gets a copy, so that the rest keeps its words."""
        self._check_known(group)
        snapshot = self._poller.snapshot
        closest = next(iter(snapshot.catalogue.attached.on(group)), None)
        if closest and group in (closest.record.group, closest.heir):
            return replace(closest.record, time=now, user=user)
        note = Note(time=now, user=user, group=group)
        if closest:
            note = replace(note, name=closest.record.name, guidance=closest.record.guidance)
        return _as_seen(note, group, snapshot.index)

    def _check_known(self, group: str) -> None:
        snapshot = self._poller.snapshot
        warned_of = any(group in (event.family, *event.groups) for event in snapshot.open)
        if not (group in snapshot.index.entries or group in snapshot.in_force.notes or warned_of):
            raise Refusal(HTTPStatus.NOT_FOUND, "The model has no such group.")

    def _record(self, decision: Note | Shelf, action: Action, detail: str = "") -> None:
        shelf = decision if isinstance(decision, Shelf) else None
        entry = AuditEntry(
            time=decision.time,
            user=decision.user,
            action=action,
            group=decision.group,
            title=(shelf and shelf.title) or title_of(decision, self._poller.snapshot.catalogue),
            site=shelf.site if shelf else None,
            warning=shelf.warning if shelf else None,
            detail=detail,
        )
        self._decisions.record(decision, entry)

    def _record_maintenance(self, period: Maintenance, action: Action, detail: str) -> None:
        entry = AuditEntry(
            time=period.time,
            user=period.user,
            action=action,
            group="",
            title=", ".join(period.alarms) or "All alarms",
            site=period.site,
            detail=detail,
        )
        self._decisions.record(period, entry)


def _as_seen(record: Record, group: str, index: CascadeIndex) -> Record:
    """The record with the alarms and the priority that the group's page shows, if the model has the group."""
    if not (entry := index.entries.get(group)):
        return record
    priority = highest(index.words(alarm).priority for alarm in (*entry.alarms, *entry.companions))
    return replace(record, cascade=index.sets.seen([group]), priority=priority)
