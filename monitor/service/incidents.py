"""The incidents of one shard, formed after its warnings have gone out."""

import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import msgspec
from msgspec.structs import replace

from alarmbus.alarm import Alarm
from alarmbus.incident import Incident
from alarmbus.kafka.partition import Changes
from alarmbus.model import Model
from alarmbus.redis.checkpoints import Checkpoint, Claim, open_field, open_value
from alarmbus.redis.journal import open_record
from alarmcast.incidents.tracker import IncidentTracker

_QUEUE_PREFIX = "incident-queue/"
_CATCH_UP_EVERY_S = 0.5
_MOST_QUEUED = 200
"""Tracking this many alarms fits between two fetches, so the next warning does not wait for it."""
_REPORTING_SHARE = 0.01
"""The most of the monitor's time that goes on writing out open incidents, which in a blackout are large."""


class ShardIncidents:
    """Alarms wait in a queue until `catch_up`, so a checkpoint that carries a warning never waits for them.

    Such a checkpoint holds the queue beside the tracker's state, and so stays true to its offsets.
    """

    def __init__(self, claim: Claim) -> None:
        """Raises FdepError for a state that it cannot read."""
        self._shard = claim.shard
        self._tracker = IncidentTracker()
        self._tracker.restore(claim.state)
        self._queue_fields = sorted(name for name in claim.state if name.startswith(_QUEUE_PREFIX))
        saved = (msgspec.msgpack.decode(claim.state[name], type=list[Alarm]) for name in self._queue_fields)
        self._queue = list(chain.from_iterable(saved))
        self._queue_saved = len(self._queue)
        """How much of the queue is in `_queue_fields`."""
        self._present: tuple[int, Mapping[str, int]] | None = None
        self._catch_up_at_s = self._report_at_s = 0.0
        self._open: Changes = {}
        self._ended: list[bytes] = []
        self._end_inherited(claim)

    def queue(self, alarms: Sequence[Alarm], past_ms: int | None, behind_ms: Mapping[str, int]) -> None:
        """`past_ms` is a time that the plant has surely reached, less `behind_ms` on the sites that lag."""
        self._queue += alarms
        if past_ms is not None:
            self._present = past_ms, behind_ms

    @property
    def due(self) -> bool:
        return len(self._queue) >= _MOST_QUEUED or time.monotonic() >= self._catch_up_at_s

    def catch_up(self, model: Model | None) -> None:
        if model:
            self._tracker.use(model)
        self._tracker.observe(self._queue)
        if self._present:
            self._tracker.advance(*self._present)
        self._queue, self._queue_saved, self._present = [], 0, None
        self._record(self._tracker.take_ended())
        if time.monotonic() >= self._report_at_s:
            began_s = time.thread_time()
            self._record(self._tracker.take_incidents())
            self._report_at_s = time.monotonic() + (time.thread_time() - began_s) / _REPORTING_SHARE
        self._catch_up_at_s = time.monotonic() + _CATCH_UP_EVERY_S

    def save_to(self, draft: Checkpoint) -> None:
        draft.state |= self._tracker.take_changes()
        draft.open_incidents |= self._open
        draft.ended_incidents += self._ended
        self._open, self._ended = {}, []
        if not self._queue_saved:
            draft.state |= dict.fromkeys(self._queue_fields)
            self._queue_fields = []
        if unsaved := self._queue[self._queue_saved :]:
            name = f"{_QUEUE_PREFIX}{len(self._queue_fields):06}"
            draft.state[name] = msgspec.msgpack.encode(unsaved)
            self._queue_fields.append(name)
            self._queue_saved = len(self._queue)

    def _record(self, incidents: Iterable[Incident]) -> None:
        for incident in incidents:
            data = msgspec.json.encode(incident)
            self._open[open_field(self._shard, incident.id)] = open_value(data) if incident.open else None
            if not incident.open:
                self._ended.append(data)

    def _end_inherited(self, claim: Claim) -> None:
        """No tracker knows the incidents that were open when `monitor.by_site` was changed."""
        for name, stored in claim.open_incidents.items():
            if not name.startswith(open_field(self._shard, "")):
                self._open[name] = None
                self._record([replace(open_record(stored, Incident), open=False)])
