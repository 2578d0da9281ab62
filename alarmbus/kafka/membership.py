"""A consumer's place in its group, kept by a thread that reads no alarms.

With the group apart from the reading, long work never drops a member, a rebalance never stalls an owner
that keeps its partitions, and asking the brokers for offsets never holds up a fetch.
"""

import logging
import math
import threading
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from kafka import ConsumerRebalanceListener, KafkaConsumer, TopicPartition, errors
from kafka.structs import MemberState

from alarmbus.kafka.clients import KafkaUnavailable, connect, explained
from alarmbus.kafka.records import fetch_whole_batches
from alarmbus.kafka.shards import ShardAssignor
from alarmbus.settings.kafka import KafkaSettings
from alarmbus.times import now_ms, span_ms

_TURN_MS = 250
_PATIENCE_MS = 3000
_SILENT_AFTER_S = 10

log = logging.getLogger(__name__)


class Survey(NamedTuple):
    """Every record that was in Kafka at `time_ms` lies between `starts` and `ends`."""

    time_ms: int
    asked_s: float
    """The same moment, on the monotonic clock."""
    starts: Mapping[TopicPartition, int]
    ends: Mapping[TopicPartition, int]
    topic_ids: Mapping[str, str]
    """Of the topics that exist. A topic that is deleted and made again gets a new id."""


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """With no `group`, it is given every partition. No method blocks, except `close`."""

    def __init__(self, settings: KafkaSettings, group: str | None, by_site: bool) -> None:
        self.assignment: frozenset[TopicPartition] = frozenset()
        self.joined = False
        self.confirmed_s = -math.inf
        """When, on the monotonic clock, the group last confirmed the assignment."""
        self.committed: dict[TopicPartition, int] = {}
        """The group's offsets, or the beginnings where it has none. What is put here is committed soon."""
        self.survey: Survey | None = None
        self.fetcher: Any = None
        """A consumer outside the group, for the caller's thread. It is made here, as connecting blocks."""
        self._settings, self._group, self._by_site = settings, group, by_site
        self._session_ms = span_ms(settings.session_timeout)
        self._consumer: Any = None
        self._failure: KafkaUnavailable | None = None
        self._surveyed_s = time.monotonic()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="membership", daemon=True)

    def open(self) -> None:
        self._thread.start()

    def close(self) -> None:
        """Leaves the group, so that a standby takes over at once. Gives up on a broker that is away."""
        self._closing.set()
        self._thread.join(_PATIENCE_MS / 1000)

    @property
    def is_member(self) -> bool:
        """True only while the group cannot yet have given up on us."""
        return (time.monotonic() - self.confirmed_s) * 1000 < self._session_ms

    @property
    def problem(self) -> KafkaUnavailable | None:
        if self._failure is None and time.monotonic() - self._surveyed_s > _SILENT_AFTER_S:
            return explained(self._settings, f"no answer for {_SILENT_AFTER_S} s")
        return self._failure

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        """The owner goes on until it hears what it has now: most rebalances leave it what it had."""

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        for partition in set(self.committed) - (self.assignment & set(assigned)):
            del self.committed[partition]
        self.assignment, self.joined, self.confirmed_s = frozenset(assigned), True, time.monotonic()

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._turn()
                self._failure = None
            except Exception as error:  # Whatever kafka-python raises, this thread must live to say so.
                log.debug("a request to Kafka failed", exc_info=True)
                known = isinstance(error, KafkaUnavailable)
                self._failure = error if known else explained(self._settings, error)  # type: ignore[assignment]
                self._closing.wait(_TURN_MS / 1000)
        if self._consumer:
            with suppress(errors.KafkaError):
                self._confirm()
            self._consumer.close(timeout_ms=1000)

    def _turn(self) -> None:
        self._consumer = self._consumer or self._connect_to_group()
        self.fetcher = self.fetcher or self._connect_to_fetch()
        self._take_survey()
        if self._group:
            # A join that ends between two polls is thrown away, so they follow each other closely.
            self._consumer.poll(_TURN_MS)
            due = (time.monotonic() - self.confirmed_s) * 1000 > self._session_ms / 10
            if due or self.assignment - set(self.committed):
                self._confirm()
        else:
            self._closing.wait(_TURN_MS / 1000)

    def _connect_to_group(self) -> Any:
        consumer = self._connect(
            group_id=self._group,
            auto_offset_reset="earliest",
            partition_assignment_strategy=[ShardAssignor(self._by_site)],
            session_timeout_ms=self._session_ms,
            heartbeat_interval_ms=self._session_ms // 10,
            max_poll_interval_ms=max(self._session_ms, 60_000),
        )
        consumer.subscribe(self._settings.topic, listener=self)
        return consumer

    def _connect_to_fetch(self) -> Any:
        sizes = {"fetch_max_bytes": 4 * 2**20, "max_partition_fetch_bytes": 2**19, "max_poll_records": 2**31}
        fetcher = self._connect(auto_offset_reset="none", fetch_max_wait_ms=200, **sizes)
        fetch_whole_batches(fetcher)
        return fetcher

    def _connect(self, **options: Any) -> Any:
        return connect(
            KafkaConsumer,
            self._settings,
            allow_auto_create_topics=False,
            enable_auto_commit=False,
            isolation_level="read_committed",
            metadata_max_age_ms=2000,
            metrics_enabled=False,
            **options,
        )

    def _take_survey(self) -> None:
        # The client has no public way to a topic's id, or to its partitions without blocking.
        cluster = self._consumer._cluster
        if not self.survey:
            self._consumer.topics()
        numbers = {topic: cluster.partitions_for_topic(topic) or () for topic in self._settings.topic}
        ids = {topic: str(cluster.topic_id(topic) or "") for topic in numbers if numbers[topic]}
        partitions = [TopicPartition(topic, number) for topic in ids for number in numbers[topic]]
        time_ms, asked_s = now_ms(), time.monotonic()
        starts = self._consumer.beginning_offsets(partitions, _PATIENCE_MS)
        ends = self._consumer.end_offsets(partitions, _PATIENCE_MS)
        if not self._group:
            self.assignment, self.joined = frozenset(partitions), True
        self.survey, self._surveyed_s = Survey(time_ms, asked_s, starts, ends, ids), asked_s

    def _confirm(self) -> None:
        """The broker accepts a commit only from a member of the present generation."""
        if self._consumer.group_metadata().state is not MemberState.STABLE or not self.assignment:
            return
        asked_s = time.monotonic()
        with suppress(errors.CommitFailedError, errors.RebalanceInProgressError):
            for partition in self.assignment:
                if partition in self.committed:
                    self._consumer.seek(partition, self.committed[partition])
                elif (offset := self._consumer.position(partition, _PATIENCE_MS)) is not None:
                    self.committed.setdefault(partition, offset)
                else:
                    return
            self._consumer.commit(timeout_ms=_PATIENCE_MS)
            self.confirmed_s = asked_s
