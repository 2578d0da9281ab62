"""Alarms from Kafka, from offsets that the caller keeps."""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, Self

from kafka import TopicPartition, errors
from msgspec.structs import replace

from alarmbus.decoder import Decoder
from alarmbus.kafka.clients import check_settings, explained
from alarmbus.kafka.membership import Membership, Survey
from alarmbus.kafka.partition import Chunk, PartitionReader, Position, position_in
from alarmbus.kafka.reporting import ReadingReport
from alarmbus.kafka.shards import label
from alarmbus.model import Model
from alarmbus.service import Service
from alarmbus.settings import Settings
from alarmbus.settings.source import SourceSettings

_FAILURE_SHOWN_S = 2
_FETCH_EVERY_S = 0.015
"""A fetch costs what a hundred alarms do, so a steady stream is fetched no more often than this."""

log = logging.getLogger(__name__)


class AlarmConsumer:
    """It never waits for a broker that is away, and never raises for one: it reports to `service.problems`.

    With `join`, one member of the service's group is given every partition, or with `by_site` each member
    some. Without, this consumer is given them all. It is for one thread.
    """

    def __init__(
        self,
        settings: Settings,
        service: Service,
        decoder_for: Callable[[SourceSettings], Decoder],
        join: bool = True,
        by_site: bool = False,
    ) -> None:
        check_settings(settings.kafka)
        group = settings.kafka.group_id(service.name, settings.redis.prefix) if join else None
        self.membership = Membership(settings, group, by_site)
        self.survey: Survey | None = None
        """The latest that `lag` takes account of."""
        self._settings, self._problems = settings, service.problems
        self._decoder_for = decoder_for
        self._report = ReadingReport(service, settings.kafka)
        self._readers: dict[TopicPartition, PartitionReader] = {}
        self._model: Model | None = None
        self._expected: tuple[frozenset[str], frozenset[str]] = frozenset(), frozenset()
        self._or_committed = False
        self._fetched_s = 0.0

    def __enter__(self) -> Self:
        self.membership.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.membership.close()
        if self._fetcher:
            self._fetcher.close(timeout_ms=1000)

    @property
    def _fetcher(self) -> Any:
        """The KafkaConsumer that reads the records; None until it has connected."""
        return self.membership.poller and self.membership.poller.consumer

    @property
    def assignment(self) -> frozenset[TopicPartition]:
        return self.membership.assignment

    @property
    def lag(self) -> int | None:
        """Records not yet read from the started partitions, open transactions included; None until known."""
        readers = self._readers.values()
        known = self.survey and all(reader.end is not None for reader in readers)
        return sum(reader.unread for reader in readers) if known else None

    @property
    def caught_up(self) -> bool:
        """All that is assigned and can be read has been. So it is for a topic that is empty or missing."""
        started = self.survey and self.membership.joined and self.assignment <= self._readers.keys()
        return bool(started) and not any(map(self.is_behind, self._readers))

    def is_behind(self, partition: TopicPartition) -> bool:
        return self._readers[partition].lag != 0

    def start(
        self, partitions: Iterable[TopicPartition], saved: Mapping[str, bytes], or_committed: bool = False
    ) -> None:
        """`saved` is what the chunks' changes have come to.

        A partition with no saved offset is read from its beginning, or with `or_committed` from the offset
        that the group has in Kafka, if it has one.
        """
        self._or_committed = or_committed
        for partition in partitions:
            decoder = self._decoder_for(self._settings.bridge.topic_source(self._settings.source))
            decoder.expect(*self._expected)
            self._readers[partition] = PartitionReader(partition, saved, self._settings, decoder)

    def expect(self, model: Model) -> None:
        """Lets the model's alarms and sites past the limits on distinct names, which junk may have filled."""
        if model is self._model:
            return
        names = frozenset(name for group in model.groups for name in (*group.alarms, *group.companions))
        self._model, self._expected = model, (names, frozenset(model.sites))
        for reader in self._readers.values():
            reader.decoder.expect(*self._expected)

    def stop(self, partitions: Collection[TopicPartition] | None = None) -> None:
        for partition in list(self._readers if partitions is None else partitions):
            self._readers.pop(partition, None)
        self._assign()

    def pause(self, partitions: Collection[TopicPartition]) -> None:
        """Reads none of these for now, and all others."""
        fetcher = self._fetcher
        if fetcher and (wanted := fetcher.assignment() & set(partitions)) != (paused := fetcher.paused()):
            fetcher.resume(*paused - wanted)
            fetcher.pause(*wanted - paused)

    def commit(self, changes: Mapping[str, bytes | None]) -> None:
        """Tells Kafka, soon, of offsets that are saved."""
        positions = {partition: position_in(changes, partition) for partition in self._readers}
        self.membership.committed.update({partition: at.offset for partition, at in positions.items() if at})

    def poll(self, timeout_s: float) -> list[Chunk]:
        """Returns as soon as there are records. Each partition's chunks come in order."""
        chunks: list[Chunk] = []
        try:
            if (survey := self.membership.survey) and survey is not self.survey:
                self._take_in(survey, chunks)
            self._fetch(0 if chunks else timeout_s, chunks)
        except errors.KafkaError as error:
            self._recover(error)
            time.sleep(timeout_s)
        if chunks:
            self._report.count(chunks)
        self._problems.update("kafka", self.membership.problem)
        return chunks

    def _fetch(self, timeout_s: float, chunks: list[Chunk]) -> None:
        poller = self.membership.poller
        if not poller or not poller.consumer.assignment():
            time.sleep(timeout_s)
            return
        if not any(reader.lag for reader in self._readers.values()):
            time.sleep(max(0, min(timeout_s, self._fetched_s + _FETCH_EVERY_S - time.monotonic())))
        began_s = time.monotonic()
        if polled := poller.poll(timeout_s):
            self._fetched_s = began_s
        while poller.compacted:
            self._report_compaction(*poller.compacted.popitem())
        for partition, records in polled.items():
            reader, end = self._readers[partition], poller.consumer.highwater(partition)
            # The client is slow to tell its position, as it checks that of every partition first.
            at_end = records and records[-1][0] + 1 == end
            chunks.append(reader.read(records, end if at_end else poller.consumer.position(partition, 0)))
            reader.saw_end(end)

    def _report_compaction(self, partition: TopicPartition, records: int) -> None:
        if (reader := self._readers.get(partition)) and reader.position.offset >= reader.history_end:
            self._report.lose(
                f"compaction removed {records} records of {label(partition)} before they were read, and any "
                "alarms among them are lost: raise the topic's min.compaction.lag.ms",
                records,
            )

    def _recover(self, error: Exception) -> None:
        if isinstance(error, errors.LogTruncationError):
            for partition, divergent in error.divergent_offsets.items():
                self._report.lose(f"a change of leader cut off the end of {label(partition)}")
                self._readers[partition].position = Position(offset=divergent.offset if divergent else 0)
        elif not isinstance(error, errors.OffsetOutOfRangeError):  # The next survey deals with that.
            self._problems.report("kafka", explained(self._settings.kafka, error), _FAILURE_SHOWN_S)
        # The failure may have come between fetching records and reading them.
        for reader in self._readers.values():
            if reader.end is not None:
                self._seek(reader, reader.position)

    def _take_in(self, survey: Survey, chunks: list[Chunk]) -> None:
        surveyed = {
            partition: reader for partition, reader in self._readers.items() if partition in survey.ends
        }
        for reader in surveyed.values():
            chunks += self._follow(reader, survey)
        self.survey = survey
        self._report.review(self.membership, surveyed, self._fetcher.paused())

    def _follow(self, reader: PartitionReader, survey: Survey) -> list[Chunk]:
        """Begins to read, or goes round what Kafka no longer has. Returns an empty chunk for a step."""
        partition, before = reader.partition, reader.position
        end = survey.ends[partition]
        if survey.asked_s <= reader.end_known_s:
            reader.end = None if reader.end is None else max(reader.end, end)
            return []
        if reader.end is None:
            unsaved = (
                self.membership.committed.get(partition) if self._or_committed else survey.starts[partition]
            )
            offset = before.offset if before.offset >= 0 else unsaved
            if offset is None:
                return []
            reader.end = reader.backlog_end = end
            reader.history_end = end if before.offset < 0 and offset <= survey.starts[partition] else 0
            log.info("reading %s from offset %d; it ends at %d", label(partition), offset, end)
            self._assign()
            self._seek(reader, replace(before, offset=offset))
        elif before.offset < end and (offset := self._fetcher.position(partition, 0)):
            # The client steps over aborted records and transaction markers without returning anything. It may
            # have gone past the survey's end since the survey, which must not look like a shortened topic.
            reader.position = replace(before, offset=min(offset, end))
        reader.end, reader.high_water = end, self._fetcher.highwater(partition) or 0
        self._check_range(reader, survey)
        return [reader.read([], reader.position.offset)] if reader.position != before else []

    def _check_range(self, reader: PartitionReader, survey: Survey) -> None:
        partition, at = reader.partition, reader.position
        start, topic_id = survey.starts[partition], survey.topic_ids[partition.topic]
        if at.offset > survey.ends[partition] or at.topic_id not in ("", topic_id):
            self._report.lose(f"{label(partition)} was replaced or cut short, and is read from its beginning")
            self._seek(reader, Position(offset=start))
        elif at.offset < start:
            self._report.lose(
                f"Kafka deleted {start - at.offset} records of {label(partition)} before they were read "
                f"(offsets {at.offset} to {start - 1}): lengthen the topic's retention",
                start - at.offset,
            )
            self._seek(reader, replace(at, offset=start))
        reader.position = replace(reader.position, topic_id=topic_id)

    def _seek(self, reader: PartitionReader, position: Position) -> None:
        reader.position = position
        self._fetcher.seek(reader.partition, position.offset)

    def _assign(self) -> None:
        if self._fetcher:
            self._fetcher.assign([p for p, reader in self._readers.items() if reader.end is not None])
