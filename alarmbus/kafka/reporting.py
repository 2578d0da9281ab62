"""What reading reports: its metrics, and a named problem for each way in which alarms go unread."""

import logging
import math
import time
from collections import deque
from collections.abc import Collection, Mapping
from itertools import repeat
from statistics import mode
from typing import get_args

from kafka import TopicPartition

from alarmbus.decoder import Reason
from alarmbus.kafka.membership import IDENTIFY_EVERY_S, Membership
from alarmbus.kafka.partition import Chunk, PartitionReader, Rejection
from alarmbus.kafka.shards import label
from alarmbus.service import Service
from alarmbus.settings.kafka import KafkaSettings

_RECENT_MESSAGES = 100
_MANY_REJECTED = 5
_REJECTION_SHOWN_S = 60
_MANY_REJECTIONS_SHOWN_S = 600
_LOSS_SHOWN_S = 60
_LOG_EVERY_S = 10
_STALLED_AFTER_SURVEYS = 40
"""About ten seconds. Time itself would also pass while this process or Kafka stood still."""

log = logging.getLogger(__name__)


class ReadingReport:
    def __init__(self, service: Service, settings: KafkaSettings) -> None:
        self._problems, self._settings, registry = service.problems, settings, service.registry
        self._messages = registry.counter("messages_read", "Records read from Kafka, of any kind.")
        self._alarms = registry.counter("alarms_read", "Activations and clears read from Kafka.")
        self._rejected = registry.counters(
            "alarms_rejected", "Records that could not be used.", "reason", (*get_args(Reason), "future_time")
        )
        self._lost = registry.counter("offsets_lost", "Records that Kafka deleted before they were read.")
        self._lag = registry.gauge("consumer_lag_messages", "Records not yet read.")
        self._held = registry.gauge("consumer_held_messages", "Records that wait behind an open transaction.")
        self._last_alarm = registry.gauge(
            "last_alarm_timestamp_seconds", "When the last alarm reached Kafka."
        )
        self._rejections = _RecentRejections()
        self._log_at_s: dict[str, float] = {}
        self._last_alarm_ms = 0
        self._stalls: dict[TopicPartition, tuple[int, int]] = {}
        """The offset at which each partition waits, and for how many surveys it has."""
        self._since_s: dict[str, float] = {}

    def count(self, chunks: list[Chunk]) -> None:
        self._messages.inc(sum(chunk.records for chunk in chunks))
        self._alarms.inc(sum(len(chunk.alarms) for chunk in chunks))
        self._last_alarm_ms = max([self._last_alarm_ms, *(c.written_ms for c in chunks if c.alarms)])
        self._last_alarm.set(self._last_alarm_ms / 1000)
        for chunk in chunks:
            self._rejections.add(chunk)
            for partition, offset, _, _, reason, detail in chunk.rejections:
                self._rejected[reason].inc()
                if time.monotonic() >= self._log_at_s.get(reason, 0):
                    self._log_at_s[reason] = time.monotonic() + _LOG_EVERY_S
                    log.warning("rejected offset %d of %s: %s", offset, label(partition), detail)

    def lose(self, message: str, records: int = 0) -> None:
        log.error("%s", message)
        self._lost.inc(records)
        self._problems.report("offsets_lost", message, _LOSS_SHOWN_S)

    def review(
        self,
        membership: Membership,
        readers: Mapping[TopicPartition, PartitionReader],
        paused: Collection[TopicPartition],
    ) -> None:
        """Brings the gauges and the problems up to date. Call it once for each survey."""
        self._lag.set(sum(reader.unread for reader in readers.values()))
        self._held.set(sum(reader.held for reader in readers.values()))
        many = self._rejections.many()
        self._problems.update("rejected", many)
        self._problems.update("some_rejected", None if many else self._rejections.latest())
        self._problems.clear("offsets_lost")
        self._review_group(membership)
        self._review_progress(
            {p: reader for p, reader in readers.items() if reader.unread and p not in paused}
        )

    def _review_group(self, membership: Membership) -> None:
        existing = membership.survey.topic_ids if membership.survey else ()
        missing = ", ".join(topic for topic in self._settings.topic if topic not in existing)
        absence = f"Kafka has no topic {missing}, or hides it from this user: create it, or check kafka.topic"
        self._problems.update("topic", absence if missing else None)

        unassigned = ", ".join(membership.unassigned)
        message = (
            f"nobody reads {unassigned}, as the consumer group {membership.group} has not given it out: "
            "a member hangs, or the members differ in kafka.topic"
        )
        session_s = self._settings.session_timeout.total_seconds()
        self._report_if_lasting("unassigned", message if unassigned else None, 2 * session_s)

        other = membership.other_installation
        message = (
            f"another installation ({other and other.description}) is in the consumer group "
            f"{membership.group}, and the two take each other's alarms: give one of them its own kafka.group"
        )
        # After Redis was emptied, the members of one installation differ until each has looked and joined.
        self._report_if_lasting("shared_group", message if other else None, 5 * IDENTIFY_EVERY_S)

    def _review_progress(self, waiting: Mapping[TopicPartition, PartitionReader]) -> None:
        before, self._stalls = self._stalls, {}
        held = stuck = None
        for partition, reader in waiting.items():
            offset, surveys = before.get(partition, (-1, 0))
            surveys = surveys + 1 if offset == reader.position.offset else 0
            self._stalls[partition] = reader.position.offset, surveys
            if surveys < _STALLED_AFTER_SURVEYS:
                continue
            records = f"{reader.unread} records of {label(partition)}, from offset {offset},"
            if reader.lag:
                stuck = f"{records} are in Kafka, but it does not hand them over"
            else:
                held = (
                    f"{records} cannot be read until a producer ends its open transaction: "
                    "find it with kafka-transactions.sh"
                )
        self._problems.update("open_transaction", held)
        self._problems.update("stuck", stuck)

    def _report_if_lasting(self, name: str, message: str | None, seconds: float) -> None:
        if message is None:
            self._since_s.pop(name, None)
            self._problems.clear(name)
        elif time.monotonic() - self._since_s.setdefault(name, time.monotonic()) >= seconds:
            self._problems.report(name, message)


class _RecentRejections:
    """Any rejection is a problem for a moment, and many are one for as long as they go on.

    Messages that hold no alarm are left out, so that a source's heartbeats hide nothing.
    """

    def __init__(self) -> None:
        self._recent: deque[tuple[str, str] | None] = deque(maxlen=_RECENT_MESSAGES)
        self._last_detail = ""
        self._rejected_s = self._accepted_s = -math.inf

    def add(self, chunk: Chunk) -> None:
        rejections, messages = chunk.rejections, len(chunk.alarms) + len(chunk.rejections)
        if chunk.alarms:
            self._accepted_s = time.monotonic()
        if rejections:
            self._last_detail, self._rejected_s = rejections[-1].detail, time.monotonic()
        # Only the end of a large chunk is recent.
        kept: list[tuple[int, Rejection | None]] = [
            (each.offset, each) for each in rejections[-_RECENT_MESSAGES:]
        ]
        if not kept:
            self._recent.extend(repeat(None, min(messages, _RECENT_MESSAGES)))
            return
        kept += [(offset, None) for offset in chunk.offsets[-_RECENT_MESSAGES:]]
        self._recent.extend(each and (each.reason, each.detail) for _, each in sorted(kept))

    def many(self) -> str | None:
        rejected = list(filter(None, self._recent))
        age_s = time.monotonic() - self._rejected_s
        going_on = age_s < _MANY_REJECTIONS_SHOWN_S or self._accepted_s <= self._rejected_s
        if len(rejected) >= _MANY_REJECTED and going_on:
            commonest = mode(reason for reason, _ in rejected)
            detail = mode(detail for reason, detail in rejected if reason == commonest)
            summary = f"{len(rejected)} of the last {len(self._recent)} messages were rejected"
            return f"{summary}, most often because {detail}"
        return None

    def latest(self) -> str | None:
        recent = time.monotonic() - self._rejected_s < _REJECTION_SHOWN_S
        return f"a message was rejected because {self._last_detail}" if recent else None
