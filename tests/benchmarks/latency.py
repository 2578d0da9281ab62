"""From producing an alarm to consuming its warning, at 1,000 alarms a second, of which 6% are in a group.

The plant and the listener stand for other machines, so they use librdkafka, which takes little of our cores.
"""

import json
import multiprocessing
import os
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

import numpy as np
from confluent_kafka import Consumer, Producer, TopicPartition
from kafka import KafkaConsumer, KafkaProducer

from alarmbus.alarm import Alarm
from alarmbus.times import DAY_MS, HOUR_MS, SECOND_MS, now_ms
from alarmsources.messages import encode
from tests.benchmarks.options import QUICK, ROUNDS
from tests.benchmarks.processes import RELEASE, cpu_s, release
from tests.benchmarks.table import Row
from tests.support.history import write_log
from tests.support.kafka import AS_SHIPPED, KafkaServer
from tests.support.redis import RedisServer
from tests.support.system import System

_RATE = 1000
_WARM_UP_S, _MEASURED_S = 8, 2 if QUICK else 15
_PARTITIONS = 6
_MEMBERS = {0: "A", 17: "B", 34: "C"}
_CYCLE = 50


class Latency(NamedTuple):
    p99_ms: float
    median_ms: float
    cores: float
    """The CPU that it takes, as a share of one core."""


class ReleasedSystem(System):
    """The release refuses settings that are newer than it."""

    def environment(self, **settings):
        return {
            name: value for name, value in super().environment(**settings).items() if "INCIDENTS" not in name
        }


def rows():
    with (
        tempfile.TemporaryDirectory() as folder,
        KafkaServer(java=AS_SHIPPED) as kafka,
        RedisServer() as redis,
    ):

        def run(of, kind=System):
            with kind(kafka, redis, Path(folder)) as system:
                return of(system)

        def of_release(system):
            with mock.patch("tests.support.system.FDEP", release()):
                return of_monitor(system)

        # The relay goes first, and so bears the broker's own warming up.
        rounds = [(run(of_relay), run(of_release, ReleasedSystem), run(of_monitor)) for _ in range(ROUNDS)]
    relay, old, ours = (Latency(*map(median, zip(*each, strict=True))) for each in zip(*rounds, strict=True))
    peers = {RELEASE: old, "a bare relay": relay}
    for name, theirs in peers.items():
        shown = f"{ours.cores:.2f} of a core", f"{name}: {theirs.cores:.2f}"
        yield Row("CPU at a steady 1,000 alarms/s", *shown, f"{ours.cores / theirs.cores:.2f}× the CPU")
    for name, theirs in peers.items():
        shown = [f"p99 {each.p99_ms:.0f} ms, median {each.median_ms:.0f} ms" for each in (ours, theirs)]
        ratio = f"{ours.p99_ms / theirs.p99_ms:.1f}× the p99"
        yield Row("From an alarm to its warning", shown[0], f"{name}: {shown[1]}", ratio)


def of_monitor(system):
    """The model is mined by the same code as reads it, from a history in which B and C always follow A."""
    system.kafka.create_topic(system.warnings_topic)
    system.create_topic(_PARTITIONS)
    history = [
        Alarm(now_ms() - 60 * DAY_MS + case * 31 * HOUR_MS + place * SECOND_MS, name)
        for case in range(40)
        for place, name in enumerate(_MEMBERS.values())
    ]
    system.run("import", write_log(system.folder / "history.jsonl", history))
    system.run("run", "miner", "--once")
    monitor = system.start("monitor").wait_ready()
    latency = _measure(system, lambda: cpu_s(monitor.process))
    monitor.stop()
    monitor.log_path.write_text("")
    return latency


def of_relay(system):
    """The floor: a loop that passes each member on, with no matching and no Redis."""
    system.kafka.create_topic(system.warnings_topic)
    system.create_topic(_PARTITIONS)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        relay = SimpleNamespace(pid=pool.apply(os.getpid))
        pool.apply_async(_relay, (system.kafka.bootstrap_servers, system.topic, system.warnings_topic))
        return _measure(system, lambda: cpu_s(relay))


def _relay(servers, topic, out):
    consumer = KafkaConsumer(topic, bootstrap_servers=servers, auto_offset_reset="earliest")
    producer = KafkaProducer(bootstrap_servers=servers)
    for record in consumer:
        alarm = json.loads(record.value)
        if alarm["alarm"] in _MEMBERS.values():
            producer.send(out, json.dumps({"site": alarm["site"], "seen": [alarm["alarm"]]}).encode())


def _measure(system, spent_s):
    """Each member of a cascade causes one event; each cascade has a site of its own."""
    cycles = (_WARM_UP_S + _MEASURED_S) * _RATE // _CYCLE
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(time.monotonic)  # It has started once it answers.
        arguments = system.kafka.bootstrap_servers, system.warnings_topic, cycles * len(_MEMBERS)
        listening = pool.apply_async(_listen, arguments)
        sent_s, cores = _produce(system, cycles, spent_s)
        heard_s = listening.get(60)
    counted_from_s = min(sent_s.values()) + _WARM_UP_S
    waits_ms = [(heard_s[key] - at_s) * 1000 for key, at_s in sent_s.items() if at_s >= counted_from_s]
    return Latency(*np.percentile(waits_ms, [99, 50]), cores)


def _produce(system, cycles, spent_s):
    producer, sent_s = Producer({"bootstrap.servers": system.kafka.bootstrap_servers, "linger.ms": 0}), {}
    start_s = time.monotonic()
    for number in range(cycles * _CYCLE):
        time.sleep(max(0, start_s + number / _RATE - time.monotonic()))
        if number == _WARM_UP_S * _RATE:
            warm_s, spent_by_then_s = time.monotonic(), spent_s()
        cycle, place = divmod(number, _CYCLE)
        alarm = Alarm(now_ms(), _MEMBERS.get(place) or f"NOISE{number % 997}", f"site{cycle}")
        if place in _MEMBERS:
            sent_s[alarm.site, alarm.name] = time.monotonic()
        producer.produce(system.topic, encode(alarm), alarm.name)
        producer.poll(0)
    producer.flush()
    return sent_s, (spent_s() - spent_by_then_s) / (time.monotonic() - warm_s)


def _listen(servers, topic, count):
    heard_s = {}
    with closing(Consumer({"bootstrap.servers": servers, "group.id": topic})) as consumer:
        consumer.assign([TopicPartition(topic, 0, 0)])
        while len(heard_s) < count:
            event = json.loads(consumer.poll().value())
            heard_s[event["site"], event["seen"][-1]] = time.monotonic()
    return heard_s
