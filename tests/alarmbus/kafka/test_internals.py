"""Our reading of batches agrees with that of kafka-python's public consumer."""

import ast
import random
import secrets

import pytest
from kafka import TopicPartition, errors
from kafka.protocol.consumer import IsolationLevel
from kafka.record import MemoryRecords, MemoryRecordsBuilder
from kafka.record.default_records import DefaultRecordBatch

from alarmbus.kafka.internals import BatchPoller
from tests.support.programs import ROOT
from tests.support.waiting import wait_until


def both_readings(kafka, topic, start=0):
    """The public consumer's records, ours, and how many we say that compaction removed."""
    partition, expected, found = TopicPartition(topic, 0), [], []
    options = {"isolation_level": "read_committed", "fetch_max_wait_ms": 20}
    with kafka.consumer(**options) as public, kafka.consumer(**options) as ours:
        poller = BatchPoller(ours)
        for consumer in (public, ours):
            consumer.assign([partition])
            consumer.seek(partition, start)
        end = public.end_offsets([partition])[partition]

        def all_read():
            expected.extend(public.poll(20).get(partition, []))
            found.extend(poller.poll(0.02).get(partition, []))
            return public.position(partition) == ours.position(partition) == end

        wait_until(all_read, every=0)
    expected = [(r.offset, r.timestamp, bool(r.timestamp_type), r.key, r.value) for r in expected]
    return expected, [record for record in found if record[0] >= start], poller.compacted[partition]


@pytest.mark.parametrize(
    ("codec", "clock"),
    [
        (None, "CreateTime"),
        (None, "LogAppendTime"),
        *((c, "CreateTime") for c in ("gzip", "snappy", "lz4", "zstd")),
    ],
)
def test_compressed_records_even_from_the_middle_of_a_batch(kafka, codec, clock):
    chance = random.Random(0)
    topic = kafka.create_topic(config={"message.timestamp.type": clock, "retention.ms": "-1"})
    with kafka.producer(compression_type=codec, linger_ms=1000, batch_size=200_000) as producer:
        for _ in range(400):
            key, value = chance.sample([None, b"", b"x" * 63, b"y" * 64, chance.randbytes(9000)], 2)
            headers = [("trace", b"z" * 200)] * chance.randrange(3)
            producer.send(topic, value, key, headers, timestamp_ms=chance.randrange(10**12))

    expected, found, compacted = both_readings(kafka, topic, start=7)

    assert (len(expected), compacted) == (393, 0)
    assert found == expected


def test_interleaved_transactions_leave_gaps_that_are_not_taken_for_compaction(kafka):
    chance, topic, committed = random.Random(1), kafka.create_topic(), 0
    with kafka.transactional_producer() as one, kafka.transactional_producer() as other:
        for _ in range(10):
            for producer in (one, other):
                producer.begin_transaction()
            for producer in (one, other, one, other):
                producer.send(topic, secrets.token_bytes(8)).get()
            for producer in (one, other):
                commits = chance.random() < 0.5
                producer.commit_transaction() if commits else producer.abort_transaction()
                committed += 2 * commits
    wait_until(lambda: kafka.end(topic, "read_committed") == 60)

    expected, found, compacted = both_readings(kafka, topic)

    assert (len(expected), compacted) == (committed, 0)
    assert found == expected


def test_runs_of_single_records_between_transactions(kafka):
    topic = kafka.create_topic()
    with kafka.producer() as plain, kafka.transactional_producer() as other:
        for end in (other.commit_transaction, other.abort_transaction) * 2:
            other.begin_transaction()
            for producer in (plain, plain, other, plain, plain, plain):
                producer.send(topic, secrets.token_bytes(8)).get()
            end()
    wait_until(lambda: kafka.end(topic, "read_committed") == 28)

    expected, found, compacted = both_readings(kafka, topic)

    assert (len(expected), compacted) == (22, 0)
    assert found == expected


def test_a_batch_with_a_wrong_checksum_is_refused_after_the_sound_ones_before_it(kafka):
    def batch(offset):
        builder = MemoryRecordsBuilder(magic=2, compression_type=0, batch_size=1000)
        builder.append(1, None, b"sound")
        builder.close()
        return offset.to_bytes(8) + bytes(builder.buffer())[8:]

    batches = MemoryRecords(batch(0) + batch(1) + batch(2).replace(b"sound", b"wrong") + batch(3))
    with kafka.consumer() as consumer:
        BatchPoller(consumer)
        fetched = consumer._fetcher.PartitionRecords(0, TopicPartition("t", 0), batches)

    assert [record[0] for shown in fetched.take() for record in shown.value] == [0, 1]
    with pytest.raises(errors.CorruptRecordError):
        fetched.take()


def test_compacted_records_and_the_count_of_those_removed(kafka):
    chance, topic = random.Random(2), kafka.create_compacted_topic()
    for _ in range(5):
        kafka.send(topic, [{"key": b"%d" % chance.randrange(30), "value": b"x"} for _ in range(20)])
    kafka.compact(topic, b"y")

    expected, found, compacted = both_readings(kafka, topic)

    assert found == expected
    assert compacted == kafka.end(topic) - len(expected) >= 70


def test_a_transaction_marker_that_compaction_has_emptied_is_stepped_over(kafka):
    header, transactional_and_control = DefaultRecordBatch.HEADER_STRUCT, 0x30
    marker = header.pack(5, header.size - 12, 0, 2, 0, transactional_and_control, 0, 0, 0, 7, 0, -1, 0)
    options = {"check_crcs": False, "isolation_level": IsolationLevel.READ_COMMITTED}
    with kafka.consumer() as consumer:
        BatchPoller(consumer)
        fetched = consumer._fetcher.PartitionRecords(
            5, TopicPartition("t", 0), MemoryRecords(marker), **options
        )

    assert (fetched.take(), fetched.next_fetch_offset) == ([], 6)


def test_no_other_module_of_the_kafka_package_reaches_into_an_object():
    for path in set(ROOT.glob("alarmbus/kafka/*.py")) - {ROOT / "alarmbus/kafka/internals.py"}:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute) and node.attr.startswith("_"):
                assert ast.unparse(node.value) == "self" or node.attr.endswith("__"), f"{path}:{node.lineno}"
