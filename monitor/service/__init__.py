"""The monitoring service: a loop that carries alarms from Kafka to the matchers, and their warnings out."""

import gc
import logging
from contextlib import ExitStack, suppress

from alarmbus.baseline import ModelFit
from alarmbus.kafka.consumer import AlarmConsumer
from alarmbus.kafka.publisher import Publisher
from alarmbus.redis.checkpoints import Checkpoints
from alarmbus.redis.client import Store
from alarmbus.redis.models import Published
from alarmbus.service import Service
from alarmbus.settings import Settings
from alarmbus.times import now_ms
from alarmcast.forecaster import compile_now
from alarmsources.messages import decoder_for
from monitor.delivery import Delivery
from monitor.service.checkpointing import CheckpointWriter, Fenced
from monitor.service.health import HealthReporter
from monitor.service.metrics import Metrics
from monitor.service.owned_shards import OwnedShards
from monitor.service.redis_poller import RedisPoller
from monitor.service.shard import SharedResources

_POLL_S = 0.1
_SENDING_S = 0.005

log = logging.getLogger(__name__)


def serve(settings: Settings, service: Service) -> None:
    """Returns when `service.stopping` is set."""
    compile_now()  # Or the first alarm would wait for it.
    gc.freeze()  # The compiler leaves objects that each full collection would take 40 ms to walk through.
    kafka, store = settings.kafka, Store(settings.redis)
    with ExitStack() as stack:
        shared = SharedResources(
            settings=settings,
            consumer=stack.enter_context(
                AlarmConsumer(settings, service, decoder_for, by_site=settings.monitor.by_site)
            ),
            writer=CheckpointWriter(Checkpoints(store)),
            warnings=stack.enter_context(Publisher(kafka, kafka.warnings_topic)),
            dead_letters=stack.enter_context(Publisher(kafka, kafka.dead_letter_topic)),
            delivery=stack.enter_context(Delivery(settings.delivery, service.registry)),
            metrics=Metrics(service.registry),
        )
        monitor = Monitor(shared, stack.enter_context(RedisPoller(store, settings.monitor)), service)
        while not service.stopping.is_set():
            monitor.turn()
        monitor.finish()


class Monitor:
    def __init__(self, shared: SharedResources, poller: RedisPoller, service: Service) -> None:
        self._shared, self._poller, self._service = shared, poller, service
        self._shards = OwnedShards(shared)
        self._health = HealthReporter(shared, self._shards, poller, service.problems)
        self._current: Published | None = None
        self._fit: ModelFit | None = None

    def turn(self) -> None:
        consumer, shards = self._shared.consumer, self._shards
        # No alarm is matched before the model and the silences are known.
        if self._poller.has_read:
            shards.follow_group()
        self._apply_model_and_silences()
        for chunk in consumer.poll(0 if any(shard.merge.has_more for shard in shards) else _POLL_S):
            shards.by_partition[chunk.partition].merge.add(chunk, now_ms())
        self._apply_model_and_silences()
        for shard in shards:
            try:
                shard.work(consumer.survey.time_ms if consumer.survey else 0)
            except Fenced:
                shards.drop_fenced(shard)
        self._form_incidents()
        crowded = [partition for shard in shards for partition in shard.merge.crowded()]
        consumer.pause(shards.by_partition if self._health.overfull else crowded)
        self._health.report()
        if not self._health.starting:
            self._service.beat()

    def finish(self) -> None:
        """Saves last, so that the next owner has nothing to repeat."""
        self._shared.warnings.flush()
        self._shared.dead_letters.flush()
        for shard in self._shards:
            with suppress(Fenced):
                shard.checkpoint(at_once=True)

    def _form_incidents(self) -> None:
        due = [shard for shard in self._shards if shard.incidents.due]
        if due and not any(shard.merge.has_more for shard in self._shards):
            # The threads that send warnings would each wait their turn behind this work.
            self._shared.warnings.flush(_SENDING_S)
        for shard in due:
            shard.incidents.catch_up(shard.matcher.model)

    def _apply_model_and_silences(self) -> None:
        if (current := self._poller.current) and current is not self._current:
            self._current = edition, model = current
            log.info("using model %d, with %d groups", edition.version, edition.groups)
            self._shared.metrics.model.show(edition)
            self._shared.consumer.expect(model)
            # One for all shards, since the baseline is the whole plant's and an area may have no members.
            self._fit = ModelFit(model, edition.baseline, self._fit)
        for shard in self._shards:
            if current and shard.matcher.model is not current.model:
                shard.matcher.use(current.model)
                shard.fit = self._fit
            if shard.matcher.silences is not self._poller.silences:
                shard.matcher.silences = self._poller.silences
