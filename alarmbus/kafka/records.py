"""Takes records out of Kafka's batches, for a third of what kafka-python spends on it.

The client builds two objects for each record and decodes its headers, which is most of the cost of reading
alarms. So it is shown each batch as one record, and still does the checksums, transactions and positions.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch
from kafka.record.util import decode_varint

Record = tuple[int, int, bool, bytes | None, bytes | None]
"""Offset, timestamp, whether that is by the broker's clock, key and value."""


def fetch_whole_batches(consumer: Any) -> None:
    """From now on, pass what its `poll` returns through `unbatched`."""
    consumer._fetcher.PartitionRecords = _PartitionRecords


def unbatched(polled: Sequence[Any], from_offset: int) -> list[Record]:
    records: list[Record] = []
    for each in polled:
        if isinstance(each.value, list):
            records += each.value
        else:  # The format from before Kafka 0.11.
            records.append(
                (each.offset, each.timestamp or -1, bool(each.timestamp_type), each.key, each.value)
            )
    # A fetch returns all of the batch that its offset falls in.
    return (
        records
        if not records or records[0][0] >= from_offset
        else [r for r in records if r[0] >= from_offset]
    )


class _Batch(DefaultRecordBatch):  # type: ignore[misc]
    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        self._maybe_uncompress()
        try:
            records = self._records(bytes(self._buffer), self._pos)
        except (IndexError, ValueError) as error:
            raise CorruptRecordError(f"the batch at offset {self.base_offset} is damaged") from error
        yield DefaultRecord(self.size_in_bytes, self.last_offset, -1, 0, None, records, [])

    def _records(self, data: bytes, at: int) -> list[Record]:
        """Each is: length, attributes, timestamp delta, offset delta, key, value and headers."""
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


class _Batches:
    def __init__(self, batches: Any) -> None:
        self._batches = batches

    def next_batch(self) -> Any:
        batch = self._batches.next_batch()
        return _Batch(batch._buffer) if isinstance(batch, DefaultRecordBatch) else batch


class _PartitionRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    def _unpack_records(self, partition: Any, batches: Any, *deserializers: Any) -> Any:
        return super()._unpack_records(partition, _Batches(batches), *deserializers)
