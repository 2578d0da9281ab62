"""The miner as a service: it fills the window from Kafka, and mines it on schedule."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from alarmbus.errors import FdepError
from alarmbus.kafka.consumer import AlarmConsumer
from alarmbus.kafka.shards import label
from alarmbus.redis.client import RedisUnavailable, Store
from alarmbus.redis.heartbeats import Heartbeat, Heartbeats, this_process
from alarmbus.redis.models import Edition
from alarmbus.service import Service
from alarmbus.settings import Settings
from alarmbus.times import iso, now_ms
from miner.service.incident_relay import IncidentRelay
from miner.service.scheduler import MiningScheduler
from miner.service.window_writer import WindowWriter
from miner.window import Window

_POLL_S = 0.1
_CHORES_EVERY_S = 0.5
_PATIENCE_S = 8

log = logging.getLogger(__name__)


class MinerService:
    """Of several, the one that Kafka gives the partitions works, and the others stand by.

    Safety does not rest on that: the window and the model each refuse a writer that has missed a change.
    """

    def __init__(
        self, settings: Settings, service: Service, consumer: AlarmConsumer, once: bool = False
    ) -> None:
        self._service, self._consumer = service, consumer
        self._store = Store(settings.redis)
        self._window = Window(self._store, settings.mining)
        # Trying a shorter window for one run must not delete the history.
        self._writer = WindowWriter(consumer, self._window.live, may_shorten=not once)
        self._scheduler = MiningScheduler(settings, service, self._window, self._store)
        self._heartbeats = Heartbeats(self._store, "miner")
        self._relay = IncidentRelay(settings, service)
        self._name = this_process()
        self._identity: bytes | None = None
        self._loss = ""
        self._losses = service.registry.counter("window_losses", "Times that Redis was found emptied.")
        self._chores_at_s = 0.0
        self._kafka_heard_s = time.monotonic()

    def run(self) -> None:
        """Until the service is stopped. It waits for servers that are away."""
        with self._relay:
            self._loop()

    def _loop(self) -> None:
        problems = self._service.problems
        while not self._service.stopping.is_set():
            self._writer.read(_POLL_S)
            try:
                self._save()
                if time.monotonic() >= self._chores_at_s:
                    self._do_chores()
                    problems.clear("redis")
                    problems.clear("stored_data")
            except FdepError as error:
                problems.report("redis" if isinstance(error, RedisUnavailable) else "stored_data", error)
                self._service.stopping.wait(_CHORES_EVERY_S)
            if self._consumer.caught_up:
                # A fetch costs what a hundred alarms do, and nothing here is urgent.
                self._service.stopping.wait(_POLL_S)
            self._service.beat()
        with suppress(FdepError):
            if "redis" not in problems.current():
                self._heartbeats.remove(self._name)

    def catch_up(self, progress: Callable[[float], None]) -> None:
        """For a single run: reads all that the topic has. Raises FdepError where `run` would wait."""
        most_unread = 1
        while not self._writer.caught_up:
            self._turn_of_single_run()
            if unread := self._consumer.lag:
                most_unread = max(most_unread, unread)
                progress(1 - unread / most_unread)

    def mine_once(self) -> Edition:
        """For a single run: mines and publishes. Raises FdepError where `run` would wait."""
        while not self._scheduler.published:
            self._turn_of_single_run()
        return self._scheduler.published

    def _turn_of_single_run(self) -> None:
        scheduler = self._scheduler
        if self._service.stopping.is_set():
            raise FdepError("stopped before a model was published")
        self._writer.read(_POLL_S)
        self._save()
        scheduler.step(self._writer.caught_up, at_once=True)
        self._service.beat()
        problems = self._service.problems.current()
        if "kafka" not in problems and self._consumer.survey:
            self._kafka_heard_s = time.monotonic()
        elif "kafka" in problems and time.monotonic() - self._kafka_heard_s > _PATIENCE_S:
            raise FdepError(problems["kafka"])
        if failure := problems.get("mining") or scheduler.refusal:
            raise FdepError(failure)
        if (head := scheduler.head) and head.held:
            raise FdepError(f"model {head.version} is held; `fdep models --resume` lets mining go on")
        if self._writer.caught_up and not (scheduler.is_mining or scheduler.published):
            cause = problems.get("rejected") or problems.get("topic") or "the topic holds no alarms"
            raise FdepError(f"there is nothing to mine: no history was imported, and {cause}")

    def _save(self) -> None:
        # Saving is what starts the reading, and by then the model's own alarms must be sure of a place.
        if self._writer.partitions is None:
            self._scheduler.step(may_mine=False)
        if self._scheduler.model:
            self._consumer.expect(self._scheduler.model)
        self._writer.save()

    def _do_chores(self) -> None:
        known, self._identity = self._identity, self._store.identity()
        if known not in (None, self._identity):
            self._report_loss()
        survey = self._consumer.survey
        # With no topic yet, there are no partitions to be given, and imports should still be mined.
        in_charge = bool(self._writer.partitions) or bool(survey and not survey.ends)
        self._relay.in_charge = in_charge
        self._scheduler.step(in_charge and self._writer.caught_up)
        self._service.problems.update(
            "emptied", self._loss if self._loss and self._scheduler.rescued else None
        )
        self._write_heartbeat()
        self._chores_at_s = time.monotonic() + _CHORES_EVERY_S

    def _report_loss(self) -> None:
        self._loss = (
            f"Redis was found emptied at {iso(now_ms())}, and the window holds only what Kafka still had: "
            "restore a backup or import the history again before the next mining"
        )
        log.error("%s", self._loss)
        self._losses.inc()

    def _write_heartbeat(self) -> None:
        head, problems = self._scheduler.head, self._service.problems.current()
        problems = {name: message for name, message in problems.items() if name not in ("redis", "starting")}
        self._heartbeats.write(
            Heartbeat(
                monitor=self._name,
                partitions=sorted(map(label, self._consumer.assignment)),
                lag=self._consumer.lag,
                model=head.version if head else None,
                problems=problems,
            )
        )
        self._heartbeats.trim()
