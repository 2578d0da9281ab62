"""Reads the back end into one snapshot, which every screen shares."""

import threading
import time
from dataclasses import replace
from datetime import datetime
from uuid import uuid4

from msgspec import Struct

from alarmbus.decisions import InForce
from alarmbus.errors import FdepError
from alarmbus.model import Model
from alarmbus.problems import Problem
from alarmbus.settings import Settings
from alarmbus.silences import Silencer, Silences
from alarmbus.times import now_ms, to_datetime, to_ms
from fdep.console.backends import Backend
from fdep.console.health import UpstreamStatus, model_problems
from fdep.console.silenced import maintenance
from fdep.console.snapshot import Snapshot
from fdep.drawing.cascades import CascadeIndex

POLL_S = 0.1
_READ_ALL_EVERY_S = 2
_STALE_AFTER_S = 3
_LATELY_CLOSED = 24
"""Now lists only a few, but it leaves out those that were not announced."""


class Status(Struct, frozen=True, kw_only=True):
    """With no `problems`, an empty screen means a quiet plant. `revision` changes whenever a page would.

    Shelves run by `time`, and warnings by `plant_time`. Both advance `speed` seconds in a second.
    """

    revision: str
    problems: list[Problem]
    time: datetime
    plant_time: datetime
    speed: float
    rehearsal: bool
    model: int | None


class Poller:
    """`snapshot` and `status` never block: when Redis fails they keep what was last known, and say so."""

    def __init__(self, backend: Backend, settings: Settings) -> None:
        self.backend = backend
        self.settings = settings
        self.snapshot = Snapshot(failure="The console is starting.")
        self.revision = uuid4().hex
        self._upstream = UpstreamStatus(now_ms(), now_ms())
        self._read_s = time.monotonic()
        self._read_all_s = float("-inf")
        self._lock = threading.Lock()

    def refresh(self) -> None:
        with self._lock:
            try:
                upstream = self.backend.upstream()
                fresh = self._read(upstream)
                self._upstream, self._read_s = upstream, time.monotonic()
            except FdepError as error:
                fresh = replace(self.snapshot, failure=str(error))
            if fresh != self.snapshot:
                self.snapshot, self.revision = fresh, uuid4().hex

    def touch(self) -> None:
        """Has every screen fetch its page again, for a change that the snapshot does not hold."""
        self.revision = uuid4().hex

    def failure(self) -> str | None:
        """Why the snapshot is out of date, if it is."""
        stale = time.monotonic() - self._read_s > _STALE_AFTER_S
        return self.snapshot.failure or ("Redis is slow to answer." if stale else None)

    def current(self) -> Snapshot:
        """The snapshot, for a reader who has no banner to say that it is old: raises FdepError if it is."""
        if failure := self.failure():
            raise FdepError(failure)
        return self.snapshot

    def now_ms(self) -> int:
        return self._upstream.time_ms + self._elapsed_ms()

    def status(self) -> Status:
        revision, upstream = self.revision, self._upstream
        return Status(
            revision=revision,
            problems=self._problems(),
            time=to_datetime(self.now_ms()),
            plant_time=to_datetime(upstream.plant_time_ms + self._elapsed_ms()),
            speed=upstream.speed,
            rehearsal=upstream.rehearsal,
            model=self.snapshot.index.version,
        )

    def _elapsed_ms(self) -> int:
        return round((time.monotonic() - self._read_s) * 1000 * self._upstream.speed)

    def _problems(self) -> list[Problem]:
        if failure := self.failure():
            return [Problem("redis", "No data from Redis", failure)]
        ours = list(model_problems(self.snapshot.index.model))
        return [each for each in self._upstream.problems if not (ours and each.kind == "model")] + ours

    def _read(self, upstream: UpstreamStatus) -> Snapshot:
        """Costs a few small reads, unless something has changed."""
        backend, last = self.backend, self.snapshot
        model, previous = backend.models()
        cursor, decisions_revision = backend.events.newest(), backend.decisions.revision()
        index, in_force = self._index_of(model), _unended(backend.decisions.in_force(), upstream.time_ms)
        now = to_datetime(upstream.time_ms)
        fresh = replace(
            last,
            index=index,
            previous=self._index_of(previous),
            cursor=cursor,
            decisions_revision=decisions_revision,
            in_force=in_force,
            maintenance=maintenance(in_force.maintenance.values(), self.settings.maintenance, now),
            failure=None,
        )
        if (index, in_force) != (last.index, last.in_force):
            silencer = Silencer(Silences.of(in_force), model, self.settings.source.aliases)
            fresh = replace(fresh, silencer=silencer)
        due = last.failure is not None or time.monotonic() - self._read_all_s > _READ_ALL_EVERY_S
        if due:
            fresh, self._read_all_s = replace(fresh, scores=backend.scores()), time.monotonic()
        if due or (cursor, decisions_revision) != (last.cursor, last.decisions_revision):
            warnings = sorted(backend.open_warnings(), key=lambda event: event.id)
            fresh = replace(
                fresh,
                open=warnings,
                lately_closed=[event for _, event in backend.closed.before(None, _LATELY_CLOSED)],
                acknowledgements=backend.decisions.acknowledgements([event.id for event in warnings]),
            )
        plant_time = to_datetime(upstream.plant_time_ms)
        if fresh.open != last.open or (last.next_overdue and last.next_overdue <= plant_time):
            behind_s = {site: round(behind_ms / 1000) for site, behind_ms in upstream.behind_ms.items()}
            fresh = replace(fresh, plant_time=plant_time, clocks_behind_s=behind_s)
        return fresh

    def _index_of(self, model: Model | None) -> CascadeIndex:
        known = (index for index in (self.snapshot.index, self.snapshot.previous) if index.model is model)
        return next(known, None) or CascadeIndex(model, self.settings.source.aliases)


def _unended(stored: InForce, now_ms: int) -> InForce:
    return InForce(
        stored.notes,
        {key: each for key, each in stored.shelves.items() if to_ms(each.until) > now_ms},
        {key: each for key, each in stored.maintenance.items() if to_ms(each.end) > now_ms},
    )
