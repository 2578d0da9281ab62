"""Our reading of a batch agrees with kafka-python's own."""

import random
from contextlib import closing

import pytest
from kafka import KafkaConsumer, TopicPartition

from alarmbus.kafka.records import fetch_whole_batches, unbatched
from tests.support.waiting import wait_until


@pytest.mark.parametrize(
    ("codec", "clock"),
    [
        (None, "CreateTime"),
        (None, "LogAppendTime"),
        *((c, "CreateTime") for c in ("gzip", "snappy", "lz4", "zstd")),
    ],
)
def test_records_are_read_as_the_client_reads_them_even_from_the_middle_of_a_batch(kafka, codec, clock):
    chance = random.Random(0)
    topic = kafka.create_topic(config={"message.timestamp.type": clock, "retention.ms": "-1"})
    with kafka.producer(compression_type=codec, linger_ms=1000, batch_size=200_000) as producer:
        for _ in range(400):
            key, value = chance.sample([None, b"", b"x" * 63, b"y" * 64, chance.randbytes(9000)], 2)
            headers = [("trace", b"z" * 200)] * chance.randrange(3)
            producer.send(topic, value, key, headers, timestamp_ms=chance.randrange(10**12))
    expected = [(r.offset, r.timestamp, bool(r.timestamp_type), r.key, r.value) for r in kafka.read(topic)]
    assert len(expected) == 400

    partition, found, polled = TopicPartition(topic, 0), [], []
    with closing(KafkaConsumer(bootstrap_servers=kafka.bootstrap_servers)) as consumer:
        fetch_whole_batches(consumer)
        consumer.assign([partition])
        consumer.seek(partition, 7)

        def all_read():
            polled.extend(consumer.poll(100).get(partition, []))
            found[:] = unbatched(polled, 7)
            return consumer.position(partition) == 400

        wait_until(all_read)
    assert found == expected[7:]
    assert len(polled) < 100, "the client was shown batches, not records"
