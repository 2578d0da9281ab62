"""Copies incidents and their causes from Redis to Kafka, and removes those that are past retention.

This is the miner's job, so that comparing an incident with all earlier ones can never delay a warning.
"""

import threading
import time
from collections.abc import Iterable
from typing import Self

import msgspec

from alarmbus.errors import FdepError
from alarmbus.incident import Incident
from alarmbus.incident_log import CauseNote, Ended, Entry
from alarmbus.kafka.publisher import Message, Publisher
from alarmbus.redis.client import RedisUnavailable, Store
from alarmbus.redis.incidents import RedisIncidentLog
from alarmbus.service import Service
from alarmbus.settings import Settings
from alarmbus.settings.incidents import IncidentSettings
from alarmbus.times import DAY_MS, now_ms, span_ms
from alarmcast.incidents.archive import IncidentArchive, judged_s

_EVERY_S = 0.5
_TRIM_EVERY_S = 600
_ENTRIES_AT_ONCE = 200
_REMOVAL_KEPT_MS = 30 * DAY_MS
"""A reader that is cut off from Redis for longer keeps showing what was removed, until it restarts."""


class IncidentRelay:
    """Runs on a thread of its own, while `in_charge`. Each message is sent at least once."""

    def __init__(self, settings: Settings, service: Service) -> None:
        self.in_charge = False
        self._settings, self._service = settings.incidents, service
        self._log, self._archive = RedisIncidentLog(Store(settings.redis)), IncidentArchive()
        self._publisher = Publisher(settings.kafka, settings.kafka.incidents_topic)
        self._sent_open: dict[str, int] = {}
        """For each open incident, the number of alarms that Kafka was last told of."""
        self._unsaved_cursor: str | None = None
        self._trim_at_s = 0.0

    def __enter__(self) -> Self:
        self._publisher.__enter__()
        threading.Thread(target=self._run, name="incidents", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._publisher.__exit__()

    def _run(self) -> None:
        problems = self._service.problems
        while not self._service.stopping.wait(_EVERY_S):
            try:
                if self.in_charge:
                    self._turn()
                problems.clear("incidents")
            except RedisUnavailable:
                pass  # The miner's own loop reports it, and the cursor in Redis keeps our place.
            except FdepError as error:
                problems.report("incidents", error)

    def _turn(self) -> None:
        archive = self._archive
        archive.follow(self._log)
        if time.monotonic() >= self._trim_at_s:
            trim(self._log, archive, self._settings, now_ms())
            self._trim_at_s = time.monotonic() + _TRIM_EVERY_S
        while entries := self._log.after(self._relayed(), _ENTRIES_AT_ONCE):
            archive.follow(self._log)
            changed = dict.fromkeys(filter(None, (self._subject(entry) for _, entry in entries)))
            self._send(filter(None, map(archive.get, changed)))
            self._unsaved_cursor = entries[-1][0]
        sizes = {each.id: len(each.timeline) for each in archive.open.values()}
        self._send(filter(None, (archive.get(each) for each, _ in sizes.items() - self._sent_open.items())))
        self._sent_open = sizes

    def _relayed(self) -> str | None:
        """The cursor is saved before more is read, or a full Redis would have the same sent over and over."""
        if self._unsaved_cursor:
            self._log.set_relayed(self._unsaved_cursor)
            self._unsaved_cursor = None
        return self._log.relayed()

    def _subject(self, entry: Entry) -> str | None:
        """The incident that an entry is news of. Imported history is no news."""
        if isinstance(entry, Ended):
            return None if entry.imported else entry.incident.id
        if isinstance(entry, CauseNote):
            past = self._archive.past.get(entry.incident)
            if not (entry.imported and past and past.imported):
                return self._archive.current_id(entry.incident)
        return None

    def _send(self, incidents: Iterable[Incident]) -> None:
        """Returns once Kafka has stored them."""
        in_order = sorted(incidents, key=lambda each: judged_s(each) or 0)
        messages = [_message(self._archive.recognised(each)) for each in in_order]
        if messages:
            dispatch = self._publisher.send(messages)
            while not self._publisher.wait(dispatch, _EVERY_S):
                self._service.problems.update("incidents", self._publisher.problem)
                if self._service.stopping.is_set():
                    raise FdepError("stopped before Kafka had stored some incidents")


def _message(incident: Incident) -> Message:
    # The timeline of a blackout would pass Kafka's limit on a message. The API has it.
    fields = msgspec.structs.asdict(incident)
    del fields["timeline"]
    return Message(incident.id.encode(), msgspec.json.encode(fields))


def trim(log: RedisIncidentLog, archive: IncidentArchive, settings: IncidentSettings, time_ms: int) -> None:
    """An incident with a recorded cause is what the plant has learnt, and is never removed."""
    unexplained = [each for each in archive.past.values() if each.summary.id not in archive.causes]
    kept_from_ms = time_ms - span_ms(settings.retention)
    fresh = [each for each in unexplained if _stored_ms(each.cursor) >= kept_from_ms]
    fresh.sort(key=lambda each: each.summary.start_ms)
    gone = [each for each in unexplained if _stored_ms(each.cursor) < kept_from_ms] + fresh[
        : -settings.max_kept
    ]
    removals = [each for each in archive.removals if _stored_ms(each) < time_ms - _REMOVAL_KEPT_MS]
    log.remove([each.cursor for each in gone] + removals, [each.summary.id for each in gone])
    del archive.removals[: len(removals)]


def _stored_ms(cursor: str) -> int:
    """A stream's cursor begins with the time at which Redis stored the entry."""
    return int(cursor.partition("-")[0])
