"""Gets one shard's checkpoints into Redis, without hanging on a Redis that is away."""

import math
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from alarmbus.errors import FdepError
from alarmbus.kafka.partition import Changes
from alarmbus.redis.checkpoints import Checkpoint, Checkpoints, Claim, WriteResult, open_field, open_value
from alarmbus.warning import WarningEvent

_PATIENCE_S = 0.5
_RETRY_S = 0.5

Result = TypeVar("Result")


class Fenced(Exception):
    """Another monitor has claimed the shard."""


class CheckpointWriter:
    """Does the Redis writes of all shards, in turn, on one thread."""

    def __init__(self, checkpoints: Checkpoints) -> None:
        self.checkpoints = checkpoints
        self.failure: FdepError | None = None
        self._busy_since_s = math.inf
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = SimpleQueue()
        # Not an executor, whose thread would hold up the exit for as long as Redis hangs.
        Thread(target=self._run, name="checkpoints", daemon=True).start()

    @property
    def troubled(self) -> bool:
        """Whether Redis is failing, or has kept a job waiting too long."""
        return self.failure is not None or time.monotonic() - self._busy_since_s > _PATIENCE_S

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        self._jobs.put((future, job))
        return future

    def wait_for(self, future: Future[Any]) -> None:
        """Until it is done, or Redis is troubled."""
        while not (future.done() or self.troubled):
            with suppress(TimeoutError):
                future.exception(_PATIENCE_S / 10)

    def _run(self) -> None:
        while True:
            future, job = self._jobs.get()
            self._busy_since_s = time.monotonic()
            try:
                result = job()
            except Exception as error:
                self.failure, self._busy_since_s = error if isinstance(error, FdepError) else None, math.inf
                future.set_exception(error)
            else:
                self.failure, self._busy_since_s = None, math.inf
                future.set_result(result)


class CheckpointBuffer:
    """Changes gather in `draft`. Once sealed, a checkpoint is sent unchanged until Redis has it."""

    def __init__(self, claim: Claim, feed: dict[str, bytes], writer: CheckpointWriter) -> None:
        self.draft = Checkpoint(serial=1)
        self.saved_serial = 0
        self._saved_feed: Changes = {}
        self.unsaved_bytes = 0
        self._rewrites = 0
        self._shard, self._token, self._writer = claim.shard, claim.token, writer
        # What Redis should hold, to put back if it is emptied.
        self._state, self._feed, self._open = dict(claim.state), dict(feed), dict(claim.open)
        self._open_incidents = dict(claim.open_incidents)
        self._sealed: Checkpoint | None = None
        self._writing: Future[WriteResult] | None = None
        self._retry_at_s = 0.0

    def journal(self, events: Iterable[WarningEvent], encoded: list[bytes]) -> None:
        draft = self.draft
        draft.events += encoded
        self.unsaved_bytes += sum(map(len, encoded))
        for event, data in zip(events, encoded, strict=True):
            name = open_field(self._shard, event.id)
            if event.event == "closed":
                draft.closed.append(data)
                _remove(name, draft.open, self._open)
            else:
                draft.open[name] = open_value(data)

    def forget(self, name: str) -> None:
        _remove(name, self.draft.state, self._state)

    def take_saved_feed(self) -> Changes:
        """The offsets that Redis has stored since the last call."""
        saved, self._saved_feed = self._saved_feed, {}
        return saved

    def take_rewrites(self) -> int:
        """How often, since the last call, Redis turned out to have lost checkpoints."""
        rewrites, self._rewrites = self._rewrites, 0
        return rewrites

    def settle(self, wait: bool) -> bool:
        """Takes note of how the last checkpoint fared. True if there is room for the next. Raises Fenced."""
        if self._writing and wait:
            self._writer.wait_for(self._writing)
        self._collect()
        return self._sealed is None

    def seal(self) -> None:
        self._sealed, self.draft = self.draft, Checkpoint(self.draft.serial + 1)
        _apply(self._sealed.state, self._state)
        _apply(self._sealed.feed, self._feed)
        _apply(self._sealed.open, self._open)
        _apply(self._sealed.open_incidents, self._open_incidents)

    def write(self, is_member: bool) -> None:
        """Starts to write the sealed checkpoint, or to try it again."""
        sealed = self._sealed
        if not sealed or self._writing or time.monotonic() < self._retry_at_s:
            return
        # An emptied Redis fences nobody, so then only the group can say that the shard is still ours.
        if is_member or not sealed.whole:
            job = partial(self._writer.checkpoints.write, self._shard, self._token, sealed)
            self._writing = self._writer.submit(job)

    def _collect(self) -> None:
        if not self._sealed or not self._writing or not self._writing.done():
            return
        writing, sealed, self._writing = self._writing, self._sealed, None
        if isinstance(writing.exception(), FdepError):
            self._retry_at_s = time.monotonic() + _RETRY_S
        elif writing.result() == "fenced":
            raise Fenced
        elif writing.result() == "lost":
            sealed.state, sealed.feed, sealed.open = {**self._state}, {**self._feed}, {**self._open}
            sealed.open_incidents, sealed.whole = {**self._open_incidents}, True
            self._rewrites += 1
        else:
            self._sealed, self.saved_serial = None, sealed.serial
            self._saved_feed |= sealed.feed
            self.unsaved_bytes -= sum(map(len, sealed.events))


def _apply(changes: Changes, fields: dict[str, bytes]) -> None:
    for name, value in changes.items():
        if value is None:
            fields.pop(name, None)
        else:
            fields[name] = value


def _remove(name: str, changes: Changes, fields: dict[str, bytes]) -> None:
    if name in fields:
        changes[name] = None
    else:
        changes.pop(name, None)
