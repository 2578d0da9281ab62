"""`python -m tests.support.servers`: Kafka and Redis on their usual loopback ports, until interrupted."""

import signal
import sys
from contextlib import suppress

import pytest

from tests.support.kafka import KafkaServer
from tests.support.redis import RedisServer


def main(kafka_port=9092, redis_port=6379):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Starting; the first run fetches the servers.", flush=True)
    try:
        with suppress(KeyboardInterrupt), RedisServer(redis_port) as redis, KafkaServer(kafka_port) as kafka:
            print(f"Kafka is at {kafka.bootstrap_servers} and Redis at {redis.url}.")
            print("Ctrl-C stops them and discards their data.", flush=True)
            signal.pause()
    except (AssertionError, pytest.skip.Exception, pytest.fail.Exception) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
