"""The bridge: copies a connector's alarms to Kafka, and only then saves how far it has read.

So a bridge that is killed loses nothing, and may send a few alarms twice. A repeat is the same record, which
changes nothing downstream.
"""

import threading
import time
from contextlib import closing, suppress

from alarmbus.errors import FdepError
from alarmbus.kafka.publisher import Message, Publisher
from alarmbus.redis.client import RedisUnavailable, Store
from alarmbus.redis.heartbeats import Heartbeat, Heartbeats
from alarmbus.service import Service
from alarmbus.settings import Settings
from alarmsources.connectors import connector_for, source_kind
from alarmsources.connectors.base import Batch, SourceUnavailable
from alarmsources.messages import encode
from fdep.operations.bridge.health import BridgeHealth
from fdep.operations.bridge.position import SavedPosition

_HEARTBEAT = Message(b"heartbeat", b'{"heartbeat":true}')
_MISSED = "missed"
_TURN_S = 1
_LONGEST_RETRY_S = 8
_SLOW_SOURCE_S = 15
_SHARED_SHOWN_S = 15
_STOPPING_S = 5


def retire(settings: Settings, name: str) -> None:
    """Forgets a bridge that has stopped for good, so that it is no longer shown as down."""
    with closing(Store(settings.redis)) as store:
        heartbeats = Heartbeats(store, "bridge")
        names = sorted(beat.monitor for beat in heartbeats.all())
        if name not in names:
            raise FdepError(f"there is no bridge named {name!r}; there are: {', '.join(names) or 'none'}")
        heartbeats.remove(name)


class Bridge:
    """One thread copies. The main thread reports, so that a source which hangs is still told of."""

    def __init__(self, settings: Settings, service: Service) -> None:
        """Raises FdepError for bad settings."""
        self._name = settings.bridge.name or source_kind(settings.bridge)
        self._service, self._problems = service, service.problems
        self._store = Store(settings.redis)
        self._connector = connector_for(settings)
        topic = settings.kafka.topic[0]
        self._publisher = Publisher(settings.kafka, topic)
        self._position = SavedPosition(self._store, self._name, topic, self._connector.identity)
        self._health = BridgeHealth(settings.bridge, service)
        self._heartbeat_every_s = settings.bridge.heartbeat_every.total_seconds()
        self._heartbeat_at_s = 0.0
        self._asked_s: float | None = None
        """When the reading that is under way began."""
        self._misreading = False
        self._retry_s = _TURN_S
        self._failure: BaseException | None = None

    def run(self) -> None:
        """Returns once the service is told to stop."""
        heartbeats = Heartbeats(self._store, "bridge")
        copying = threading.Thread(target=self._copy, name="copying", daemon=True)
        with closing(self._store), self._publisher:
            copying.start()
            while not self._service.stopping.wait(_TURN_S):
                self._report(heartbeats)
            copying.join(_STOPPING_S)
            if self._failure:
                raise self._failure
            with suppress(RedisUnavailable):
                # Alone, its absence shows as a silent feed. The heartbeats of another bridge would hide it.
                if {beat.monitor for beat in heartbeats.all()} == {self._name}:
                    heartbeats.remove(self._name)

    def _report(self, heartbeats: Heartbeats) -> None:
        asked_s = self._asked_s
        if (
            asked_s
            and time.monotonic() - asked_s > _SLOW_SOURCE_S
            and "source" not in self._problems.current()
        ):
            self._problems.report("source", f"the source has not answered for {_SLOW_SOURCE_S} s")
        self._problems.update("kafka", self._publisher.problem)
        self._problems.clear("same_name")  # Unless a save has lately reported it.
        try:
            heartbeats.write(Heartbeat(monitor=self._name, problems=self._problems.current()))
            self._problems.clear("redis")
        except RedisUnavailable as error:
            self._problems.report("redis", error)

    def _copy(self) -> None:
        try:
            with closing(self._connector):
                pause_s = 0.0
                while not self._restore() and not self._service.stopping.wait(_TURN_S):
                    self._service.beat()
                while not self._service.stopping.wait(pause_s):
                    pause_s = self._turn()
                    self._service.beat()
        except BaseException as error:
            self._failure = error
            self._service.stopping.set()

    def _restore(self) -> bool:
        try:
            saved = self._position.load()
        except RedisUnavailable as error:
            self._problems.report("redis", error)
            return False
        self._health.restore(saved.pop(_MISSED, None))
        self._connector.restore(saved)
        return True

    def _turn(self) -> float:
        """Returns how long to wait before the next."""
        self._asked_s = time.monotonic()
        try:
            batch = self._connector.read()
        except SourceUnavailable as error:
            self._problems.report("source", error)
            self._health.report_missed()
            pause_s, self._retry_s = self._retry_s, min(2 * self._retry_s, _LONGEST_RETRY_S)
            return pause_s
        finally:
            self._asked_s = None
        self._retry_s = _TURN_S
        if batch.heard:
            self._problems.clear("source")
        if self._send(batch):
            self._health.count(batch)
            self._save(batch)
            self._connector.confirm()
        return batch.pause_s

    def _send(self, batch: Batch) -> bool:
        """Waits until Kafka has the alarms. False if the bridge must stop first."""
        # Keyed by site, each site's alarms stay in order, as monitor.by_site needs.
        messages = [Message(alarm.site.encode(), encode(alarm)) for alarm in batch.alarms]
        if batch.heard and time.monotonic() >= self._heartbeat_at_s:
            self._heartbeat_at_s = time.monotonic() + self._heartbeat_every_s
            messages.append(_HEARTBEAT)
        if not messages:
            return True
        dispatch = self._publisher.send(messages)
        while not self._publisher.wait(dispatch, _TURN_S):
            if self._service.stopping.is_set():
                return False
            if problem := self._publisher.problem:
                self._problems.report("kafka", problem)
                self._service.beat()
        if dispatch.refusal and batch.alarms:
            batch.missed.append(f"just now, as Kafka refused them: {dispatch.refusal}")
        return True

    def _save(self, batch: Batch) -> None:
        self._position.change(batch.changes | ({_MISSED: self._health.saved} if batch.missed else {}))
        if batch.alarms or batch.rejections:
            self._misreading = len(batch.rejections) > len(batch.alarms)
        # Records that a wrong mapping rejects must be read again once it is put right.
        # And a Redis that hangs must not hold up each turn: the main thread finds out when it is back.
        if self._misreading or "redis" in self._problems.current():
            return
        try:
            if self._position.save():
                shared = (
                    f"another bridge is also named {self._name}: stop one, or give each its own bridge.name"
                )
                self._problems.report("same_name", shared, _SHARED_SHOWN_S)
        except RedisUnavailable as error:
            self._problems.report("redis", error)
