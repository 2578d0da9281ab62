"""Every use of kafka-python's private parts. Because of them, pyproject.toml caps its version.

Each one either mends a fault of the client or tells something that the client keeps to itself. Only
`BatchPoller` is also here for speed. Before raising the cap, run tests/alarmbus/kafka.
"""

import logging
import math
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

from kafka import TopicPartition, errors
from kafka.consumer.fetcher import Fetcher
from kafka.net.compat import KafkaNetClient
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch
from kafka.record.util import decode_varint

Record = tuple[int, int, bool, bytes | None, bytes | None]
"""Offset, timestamp, whether that is by the broker's clock, key and value."""


def start_client(kind: Any, options: dict[str, Any]) -> Any:
    """As `kind(**options)`, but it creates no topic by asking for it, and leaves no thread if it fails."""
    networks: list[Any] = []

    def network(**config: Any) -> Any:
        networks.append(KafkaNetClient(**config))
        # The client never passes this option on, so a misspelt topic would be created.
        networks[0].cluster.config["allow_auto_create_topics"] = False
        return networks[0]

    try:
        return kind(**options, kafka_client=network)
    except Exception:
        for each in networks:
            each.close()
        raise


def abandon(producer: Any) -> None:
    """Closes it without sending more. `close` alone leaves the sending thread running if Kafka is away."""
    producer._sender.force_close()
    with suppress(errors.KafkaError):
        producer.close(timeout=0.5)


def known_topics(consumer: Any, topics: Iterable[str]) -> tuple[dict[str, str], list[TopicPartition]]:
    """The ids and the partitions of those that exist, from the client's cache and so without blocking."""
    cluster = consumer._cluster
    numbers = {topic: cluster.partitions_for_topic(topic) or () for topic in topics}
    ids = {topic: str(cluster.topic_id(topic) or "") for topic in numbers if numbers[topic]}
    return ids, [TopicPartition(topic, number) for topic in ids for number in numbers[topic]]


def request_rejoin(consumer: Any) -> None:
    """Its polls will go on joining the group until a join has ended."""
    consumer._coordinator.request_rejoin()


def heartbeat_answered_s(consumer: Any) -> float:
    """When, on the monotonic clock, it sent its last heartbeat, if the group has accepted that one."""
    heartbeat = consumer._coordinator.heartbeat
    sent_s: float = heartbeat.last_send
    return sent_s if heartbeat.last_receive >= sent_s else -math.inf


class ConnectionFailures(logging.Handler):
    """kafka-python tells why a connection failed, such as an untrusted certificate, only to its log."""

    _source = logging.getLogger("kafka.net")
    _SILENCE = logging.NullHandler()
    last: object = None

    def __enter__(self) -> "ConnectionFailures":
        self._source.setLevel(logging.ERROR)
        self._source.propagate = False
        self._source.addHandler(self._SILENCE)
        self._source.addHandler(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._source.removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        # A refused login is as often seen as a mere disconnection, so a refusal is never replaced.
        refused = isinstance(self.last, errors.SaslAuthenticationFailedError)
        if not refused and str(record.msg).endswith(("Connection failed: %s", "Connection lost: %s")):
            self.last = tuple(record.args or ())[-1]


class BatchPoller:
    """Polls a consumer, and takes the records out of Kafka's batches itself.

    The client builds two objects for each record and decodes its headers, which is most of the cost of
    reading alarms. So it is shown each batch as one record, and still does the checksums, transactions and
    positions. Only the batches tell an offset that compaction removed from one that a transaction used up.
    """

    def __init__(self, consumer: Any) -> None:
        self.consumer = consumer
        self.compacted: Counter[TopicPartition] = Counter()
        """How many of the records that were asked for had been removed. The caller may take them out."""
        consumer._fetcher.PartitionRecords = self._partition_records

    def poll(self, timeout_s: float) -> dict[TopicPartition, list[Record]]:
        """After a seek into the middle of a batch, the batch's earlier records come too."""
        polled = self.consumer.poll(timeout_s * 1000)
        return {partition: _unbatched(batches) for partition, batches in polled.items()}

    def _partition_records(self, offset: int, partition: TopicPartition, batches: Any, **options: Any) -> Any:
        shown = SimpleNamespace(next_batch=partial(next, self._batches(offset, partition, batches), None))
        return Fetcher.PartitionRecords(offset, partition, shown, **options)

    def _batches(self, offset: int, partition: TopicPartition, batches: Any) -> Iterator[Any]:
        while (batch := batches.next_batch()) is not None:
            if not isinstance(batch, DefaultRecordBatch):
                offset = sys.maxsize  # The format from before Kafka 0.11 does not say where a batch ends.
                yield batch
                continue
            # A batch keeps its first and last offsets when compaction removes records from it.
            if batch.base_offset >= offset and (removed := batch.next_offset - offset - batch.records_count):
                self.compacted[partition] += removed
            offset = batch.next_offset
            yield _Batch(batch._buffer)


def _unbatched(polled: Iterable[Any]) -> list[Record]:
    records: list[Record] = []
    for each in polled:
        if isinstance(each.value, list):
            records += each.value
        else:
            records.append(
                (each.offset, each.timestamp or -1, bool(each.timestamp_type), each.key, each.value)
            )
    return records


class _Batch(DefaultRecordBatch):  # type: ignore[misc]
    """Shows the client one record, whose value is the list of all that the batch holds."""

    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        self._maybe_uncompress()
        try:
            records = self._records(bytes(self._buffer), self._pos)
        except (IndexError, ValueError) as error:
            raise errors.CorruptRecordError(f"the batch at offset {self.base_offset} is damaged") from error
        yield DefaultRecord(self.size_in_bytes, self.last_offset, -1, 0, None, records, [])

    def __next__(self) -> Any:
        """The client reads a transaction's marker this way, and fails on one that compaction has emptied."""
        return super().__next__() if self.records_count else None

    def _records(self, data: bytes, at: int) -> list[Record]:
        """A record is its length, attributes, timestamp delta, offset delta, key, value and headers."""
        by_broker, base_offset = self.timestamp_type == self.LOG_APPEND_TIME, self.base_offset
        base_ms = self.max_timestamp if by_broker else self.first_timestamp
        records: list[Record] = []
        short = _short_varints()
        for _ in range(self.records_count):
            length, width = short[data[at]][data[at + 1]] or _long(data, at)
            start = at + width
            at = start + 1
            delta_ms, width = short[data[at]][data[at + 1]] or _long(data, at)
            at += width
            delta, width = short[data[at]][data[at + 1]] or _long(data, at)
            at += width
            size, width = short[data[at]][data[at + 1]] or _long(data, at)
            at += width
            key = None if size < 0 else data[at : (at := at + size)]
            size, width = short[data[at]][data[at + 1]] or _long(data, at)
            at += width
            value = None if size < 0 else data[at : at + size]
            records.append(
                (base_offset + delta, base_ms if by_broker else base_ms + delta_ms, by_broker, key, value)
            )
            at = start + length
        return records


@cache
def _short_varints() -> list[list[tuple[int, int] | None]]:
    """The value and width of each varint of up to two bytes, by those bytes. A call would cost twice this."""
    return [
        [decode_varint(bytes([first]))] * 256
        if first < 0x80
        else [decode_varint(bytes([first, second])) if second < 0x80 else None for second in range(256)]
        for first in range(256)
    ]


def _long(data: bytes, at: int) -> tuple[int, int]:
    value, end = decode_varint(data, at)
    return value, end - at
