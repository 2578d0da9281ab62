"""How the monitor is doing: its problems, its gauges and its heartbeat."""

import time

from alarmbus.baseline import FeedBaseline
from alarmbus.kafka.shards import label
from alarmbus.redis.heartbeats import Heartbeat, this_process
from alarmbus.service.problems import Problems
from alarmbus.times import SECOND_MS, now_ms, span_ms
from monitor.service.input_problems import clock_problems, model_problems
from monitor.service.owned_shards import OwnedShards
from monitor.service.redis_poller import RedisPoller
from monitor.service.shard import SharedResources

_BEAT_EVERY_S = 0.25
_SPLIT_SHOWN_S = 600
_EMPTIED_SHOWN_S = 10


class HealthReporter:
    def __init__(
        self, shared: SharedResources, shards: OwnedShards, poller: RedisPoller, problems: Problems
    ) -> None:
        self._shared, self._shards, self._poller, self._problems = shared, shards, poller, problems
        self._name = this_process()
        self.starting = True
        """Until the monitor reads or stands by, or that is overdue."""
        self._settled_s = time.monotonic()
        self._beat_at_s = 0.0
        self._caught_up_ms = 0
        self._started_ms = now_ms()
        self._refused_counted: dict[str, int] = {}

    @property
    def unsaved_bytes(self) -> int:
        waiting = self._shared.warnings.waiting_bytes + self._shared.dead_letters.waiting_bytes
        return waiting + sum(shard.buffer.unsaved_bytes for shard in self._shards)

    @property
    def overfull(self) -> bool:
        return self.unsaved_bytes > self._shared.settings.monitor.max_unsaved_mb * 1e6

    @property
    def _horizon_ms(self) -> int:
        if current := self._poller.current:
            return round(current.model.forecast.horizon_s * SECOND_MS)
        return span_ms(self._shared.settings.horizon)

    def report(self) -> None:
        if time.monotonic() < self._beat_at_s:
            return
        self._beat_at_s = time.monotonic() + _BEAT_EVERY_S
        self._check_servers()
        self._check_joining()
        self._check_recent_faults()
        self._check_input()
        sightings = {(site, shard.name) for shard in self._shards for site in shard.take_sites()}
        beat = self._heartbeat()
        self._poller.tell(beat, sightings)
        self._set_gauges(beat)

    def _check_servers(self) -> None:
        shared, poller, update = self._shared, self._poller, self._problems.update
        # With no shard there is no further write to show that an earlier failure is over.
        writing = shared.consumer.assignment
        update("redis", poller.failure or (shared.writer.failure if writing else None))
        update("warnings_topic", shared.warnings.problem)
        update("dead_letter_topic", shared.dead_letters.problem)
        update("delivery", shared.delivery.problem)
        update("stored_data", poller.unreadable)
        absent = (
            "there is no model yet, so no warning can be raised: run the miner, with history to learn from"
        )
        update("no_model", absent if poller.has_read and not poller.current else None)
        full = "reading is paused until Redis and Kafka store what is waiting; see monitor.max_unsaved_mb"
        update("overfull", full if self.overfull else None)

    def _check_joining(self) -> None:
        shared = self._shared
        if self._shards.complete and shared.consumer.lag is not None and shared.warnings.connected:
            self.starting, self._settled_s = False, time.monotonic()
        patience_s = 2 * shared.settings.kafka.session_timeout.total_seconds()
        if time.monotonic() - self._settled_s > patience_s:
            self._problems.report("joining", "still waiting for the consumer group or the checkpoint")
            self.starting = False
        else:
            self._problems.clear("joining")

    def _check_recent_faults(self) -> None:
        metrics, problems = self._shared.metrics, self._problems
        while self._poller.split_sites:
            site, before, now = self._poller.split_sites.pop()
            metrics.split_sites.inc()
            split = (
                f"the site {site!r} is on partitions {before} and {now}, so its cascades are missed: "
                "key the topic by site or area, or turn monitor.by_site off"
            )
            problems.report("split_site", split, _SPLIT_SHOWN_S)
        if rewrites := sum(shard.buffer.take_rewrites() for shard in self._shards):
            metrics.rewrites.inc(rewrites)
            emptied = (
                "Redis was emptied or lost its latest writes: the monitor puts back its state and open "
                "warnings, but not the journal"
            )
            problems.report("redis_emptied", emptied, _EMPTIED_SHOWN_S)
        problems.clear("split_site")
        problems.clear("redis_emptied")

    def _check_input(self) -> None:
        settings, shards = self._shared.settings, list(self._shards)
        found = clock_problems(shards, self._horizon_ms, settings.monitor.stale_check, now_ms())
        if current := self._poller.current:
            found |= model_problems(shards, current, self._poller.cut_links, settings)
        for name, message in found.items():
            self._problems.update(name, message)

    @property
    def _spoke_ms(self) -> int:
        """When the last sound message reached Kafka; 0 if none has."""
        return max((shard.clock.spoke_ms or 0 for shard in self._shards), default=0)

    @property
    def _silent_s(self) -> float:
        return max(0, now_ms() - (self._spoke_ms or self._started_ms)) / SECOND_MS

    @property
    def _max_silence_s(self) -> float:
        periods_ms = (shard.clock.heartbeat_period_ms for shard in self._shards)
        baseline = self._poller.current.edition.baseline if self._poller.current else FeedBaseline()
        chosen = self._shared.settings.console.max_feed_silence
        return baseline.max_silence_s(min(filter(None, periods_ms), default=None), chosen)

    def _heartbeat(self) -> Heartbeat:
        consumer, shards, now = self._shared.consumer, list(self._shards), now_ms()
        unread = consumer.lag if self._shards.complete else None
        lag = None if unread is None else unread + sum(shard.merge.records for shard in shards)
        self._caught_up_ms = now if lag == 0 else self._caught_up_ms
        oldest = [shard.merge.oldest_arrival_ms or shard.clock.spoke_ms or now for shard in shards]
        silent_s, max_silence_s = self._silent_s, self._max_silence_s
        event_times = [at for shard in shards if (at := shard.clock.at(now)) is not None]
        return Heartbeat(
            monitor=self._name,
            partitions=sorted(map(label, self._shards.by_partition)),
            all_partitions=sorted(map(label, consumer.survey.ends)) if consumer.survey else [],
            lag=lag,
            behind_s=max(0, now - max(min(oldest, default=now), self._caught_up_ms)) / 1000,
            feed_silent_s=silent_s if self._spoke_ms or silent_s > max_silence_s else None,
            max_silence_s=max_silence_s,
            event_now_ms=max(event_times, default=None),
            sites_behind_ms={
                site: behind_ms
                for shard in shards
                for site, behind_ms in shard.clock.behind_ms.items()
                if now - shard.clock.sites[site].arrived_ms < 2 * self._horizon_ms
            },
            model=self._poller.current.edition.version if self._poller.current else None,
            problems=self._problems.current(),
        )

    def _set_gauges(self, beat: Heartbeat) -> None:
        shared, metrics = self._shared, self._shared.metrics
        metrics.open.set(sum(shard.matcher.open_count for shard in self._shards))
        metrics.partitions.set(len(beat.partitions))
        metrics.topic_partitions.set(len(beat.all_partitions))
        metrics.silent.set(self._silent_s)
        metrics.max_silence.set(beat.max_silence_s)
        metrics.sites_behind.set(len(beat.sites_behind_ms))
        metrics.bridges_down.set(self._poller.bridges_down)
        for topic, publisher in (("warnings", shared.warnings), ("dead_letters", shared.dead_letters)):
            refused = publisher.refused
            metrics.refused[topic].inc(refused - self._refused_counted.get(topic, 0))
            self._refused_counted[topic] = refused
        metrics.stale.set("stale" in beat.problems)
        metrics.behind.set(beat.behind_s)
        metrics.unsaved.set(self.unsaved_bytes)
        metrics.last_message.set(self._spoke_ms / SECOND_MS)
