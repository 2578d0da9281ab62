"""One shard: a matcher, the partitions that feed it, and its checkpoints."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import msgspec
from kafka import TopicPartition
from msgspec.structs import asdict, replace

from alarmbus.baseline import ModelFit
from alarmbus.kafka.consumer import AlarmConsumer
from alarmbus.kafka.partition import Changes, Rejection
from alarmbus.kafka.publisher import Message, Publisher
from alarmbus.kafka.shards import label
from alarmbus.redis.checkpoints import Claim, open_field
from alarmbus.redis.journal import TOTAL, open_record
from alarmbus.service.logs import Line, log_lines
from alarmbus.settings import Settings
from alarmbus.times import now_ms
from alarmbus.warning import WarningEvent
from monitor.delivery import Delivery
from monitor.matcher import Matcher
from monitor.service.checkpointing import CheckpointBuffer, CheckpointWriter
from monitor.service.clock import PlantClock
from monitor.service.incidents import ShardIncidents
from monitor.service.lateness import LateAlarms
from monitor.service.merge import Merge, Release
from monitor.service.metrics import Metrics
from monitor.service.topic_outbox import TopicOutbox, dead_letter

_CHECKPOINT_EVERY_S = 1
_BACKLOG_ALARMS = 1000
_BACKLOG_CHECKPOINT_BYTES = 2**19
"""Events cost more the longer they are kept, as memory is then not used again."""
_EXPECTED_LOGGED = 5
_MOST_STUCK_DEAD_LETTER_BYTES = 2**20

_encode = msgspec.json.Encoder().encode
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SharedResources:
    """What the shards of one monitor share."""

    settings: Settings
    consumer: AlarmConsumer
    writer: CheckpointWriter
    warnings: Publisher
    dead_letters: Publisher
    delivery: Delivery
    metrics: Metrics


class Shard:
    def __init__(self, claim: Claim, partitions: frozenset[TopicPartition], shared: SharedResources) -> None:
        """Raises FdepError for a checkpoint that it cannot read."""
        self.name, self.partitions, self._shared = claim.shard, partitions, shared
        self.clock = PlantClock(claim.state)
        self.matcher = Matcher(shared.settings)
        self.matcher.restore(_part(claim.state, "matcher/"))
        self._behind_ms = self.clock.behind_ms
        self.matcher.set_behind(self._behind_ms)
        self.merge = Merge(partitions, self.clock, self.matcher.clock_ms)
        self.late = LateAlarms(self.matcher.late)
        self.incidents = ShardIncidents(claim)
        self.fit: ModelFit | None = None
        self._sites: set[str] = set()
        labels = set(map(label, partitions))
        feed = {name: value for name, value in claim.feed.items() if name.partition("/")[0] in labels}
        self.buffer = CheckpointBuffer(claim, feed, shared.writer)
        self._warnings = TopicOutbox("warnings/", shared.warnings, self.buffer, claim.state)
        self._dead_letters = TopicOutbox("dead-letters/", shared.dead_letters, self.buffer, claim.state)
        still_open = {name: open_record(stored, WarningEvent) for name, stored in claim.open.items()}
        self._announced = {event.id for event in still_open.values() if event.announced}
        """The open warnings that have been announced."""
        self._checkpoint_at_s = 0.0
        shared.consumer.start(partitions, feed, or_committed=True)
        shared.consumer.commit(feed)
        self._deliveries = shared.delivery.outbox()
        self._deliveries.restore(_part(claim.state, "delivery/"))
        self._deliveries.offer(
            [msgspec.json.decode(m.value, type=WarningEvent) for m in self._warnings.unsent]
        )
        self._close_inherited(still_open)

    def work(self, surveyed_ms: int) -> None:
        """Matches what may be matched now. Raises Fenced."""
        consumer = self._shared.consumer
        release = self.merge.release(consumer.is_behind, surveyed_ms)
        self.matcher.stale_before_ms = now_ms() if self._shared.settings.monitor.stale_check else None
        events = self._match(release) if release.chunks else []
        quiet = not self.merge.records and not any(map(consumer.is_behind, self.partitions))
        past_ms = self.clock.caught_up(surveyed_ms) if quiet else None
        if past_ms is not None:
            events += self.matcher.advance(past_ms)
        self.incidents.queue(release.alarms, past_ms, self.clock.behind_ms)
        if events:
            stamps = (chunk.stamped_ms for chunk in release.chunks if chunk.alarms)
            self._record(events, min(stamps, default=None))
        self.checkpoint(backlog=self.merge.has_more or (not quiet and len(release.alarms) > _BACKLOG_ALARMS))

    def checkpoint(self, at_once: bool = False, backlog: bool = False) -> None:
        """Saves once a second, and at once when there is something to send. Raises Fenced.

        In a `backlog` events gather for a while, and the next alarms are matched while Redis writes them.
        """
        buffer, membership = self.buffer, self._shared.consumer.membership
        pressing = not backlog and (at_once or self._warnings.in_draft or self._dead_letters.in_draft)
        room = buffer.settle(wait=pressing)
        wanted = pressing or buffer.unsaved_bytes > _BACKLOG_CHECKPOINT_BYTES
        if time.monotonic() >= self._checkpoint_at_s or (wanted and room):
            self._checkpoint_at_s = time.monotonic() + _CHECKPOINT_EVERY_S
            self._gather()
            if room:
                buffer.seal()
        buffer.write(membership.is_member)
        buffer.settle(wait=pressing)
        # Warnings do not wait for a Redis that is away, so long as no other monitor can have taken over.
        unsaved_too = self._shared.writer.troubled and membership.is_member
        self._warnings.send(unsaved_too)
        self._dead_letters.send(unsaved_too)
        if saved := buffer.take_saved_feed():
            self._shared.consumer.commit(saved)

    def take_sites(self) -> set[str]:
        """Those seen since the last call, if the topics are keyed by site."""
        sites, self._sites = self._sites, set()
        return sites

    def close(self) -> None:
        self._shared.consumer.stop(self.partitions)
        self._deliveries.close()

    def _match(self, release: Release) -> list[WarningEvent]:
        self.buffer.draft.feed |= release.changes
        if release.rejections:
            self._reject(release.rejections)
        if self._shared.settings.monitor.by_site:
            self._sites |= {alarm.site for alarm in release.alarms}
        if not release.alarms:
            return []
        if self._behind_ms is not self.clock.behind_ms:
            self._behind_ms = self.clock.behind_ms
            self.matcher.set_behind(self._behind_ms)
        if self.fit:
            self.fit.note(release.alarms)
        events = self.matcher.observe(release.alarms)
        late = self.late.note(release.alarms, self.matcher.late, self.clock.sites, now_ms())
        self._shared.metrics.late.inc(late)
        return events

    def _record(self, events: list[WarningEvent], stamped_ms: int | None = None) -> None:
        encoded = list(map(_encode, events))
        self.buffer.journal(events, encoded)
        messages = [Message(event.id.encode(), data) for event, data in zip(events, encoded, strict=True)]
        self._warnings.add(messages, partial(self._after_sending, events, stamped_ms))

    def _after_sending(self, events: list[WarningEvent], stamped_ms: int | None) -> None:
        self._deliveries.offer(events)
        self._shared.metrics.count(events)
        for event in events:
            if event.event == "closed":
                self._announced.discard(event.id)
            elif event.announced and event.id not in self._announced:
                self._announced.add(event.id)
                self._shared.metrics.announcements.inc()
        if stamped_ms is not None:
            self._shared.metrics.latency.observe(max(0, now_ms() - stamped_ms) / 1000)
        log_lines(log, map(_described, events))

    def _reject(self, rejections: list[Rejection]) -> None:
        publisher = self._shared.dead_letters
        if publisher.problem and publisher.waiting_bytes > _MOST_STUCK_DEAD_LETTER_BYTES:
            self._shared.metrics.dead_letters_dropped.inc(len(rejections))
        else:
            self._dead_letters.add(list(map(dead_letter, rejections)))

    def _gather(self) -> None:
        self._warnings.forget_stored()
        self._dead_letters.forget_stored()
        draft = self.buffer.draft
        draft.state |= _prefixed(self.matcher.take_changes(), "matcher/")
        draft.state |= _prefixed(self._deliveries.take_changes(), "delivery/")
        draft.state |= self.clock.take_changes(now_ms())
        self.incidents.save_to(draft)
        by_group, total, onsets = self.matcher.take_score()
        for group, tally in {**by_group, TOTAL: total}.items():
            for measure, count in asdict(tally).items():
                draft.score[f"{group}/{measure}"] += count
        self._shared.metrics.score(total, onsets)

    def _close_inherited(self, still_open: Mapping[str, WarningEvent]) -> None:
        """No matcher knows the warnings that were open when `monitor.by_site` was changed."""
        for name, last in still_open.items():
            if name != open_field(self.name, last.id):
                self.buffer.draft.open[name] = None
                outcome = "partial" if last.came_true else "expired"
                self._record([replace(last, seq=last.seq + 1, event="closed", outcome=outcome, expected=[])])


def _described(event: WarningEvent) -> Line:
    text = f"warning {event.id} {event.event}{event.site and f' on {event.site}'}"
    if event.outcome or event.silenced:
        text += f" ({', '.join(filter(None, (event.outcome, event.silenced)))})"
    text += f": {len(event.seen)} seen, last {event.seen[-1]}"
    if expected := [f"{each.alarm} ({each.probability:.0%})" for each in event.expected[:_EXPECTED_LOGGED]]:
        text += f"; expect {', '.join(expected)}"
    if more := len(event.expected) - len(expected):
        text += f" and {more} more"
    return text, {"warning": event.id, "seq": event.seq}


def _part(fields: Mapping[str, bytes], prefix: str) -> dict[str, bytes]:
    return {name.removeprefix(prefix): value for name, value in fields.items() if name.startswith(prefix)}


def _prefixed(changes: Changes, prefix: str) -> Changes:
    return {prefix + name: value for name, value in changes.items()}
