"""Captures what a release stores. Run it with that release's Python, from the root of its checkout:

    PYTHONPATH=. .venv/bin/python PATH/TO/capture.py format-2

The installation is killed in the middle of its work: one warning has closed, two are open, one of those is
acknowledged, and neither Kafka nor a receiver has taken any event.
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path

from alarmbus.redis.journal import Journal
from alarmbus.times import MINUTE_MS, now_ms
from tests.support.history import COOLING, POWER, cascade, history, messages, write_log
from tests.support.kafka import KafkaServer
from tests.support.observers import Webhook
from tests.support.redis import RedisServer
from tests.support.system import System
from tests.support.waiting import wait_until


def capture(system, receiver, target):
    receiver.status = lambda _: 503
    system.configure(delivery__webhook_url=receiver.url, delivery__alertmanager_url=receiver.url)
    system.create_topic()
    # The topic finds every message too old, and the monitor keeps trying.
    system.kafka.create_topic(system.warnings_topic, config={"message.timestamp.before.max.ms": "0"})
    past = sorted(history() + history(POWER, seed=1), key=lambda alarm: alarm.time_ms)
    log = write_log(system.folder / "history.jsonl", past)
    target.with_suffix(".model.json").write_text(system.run("mine", log, "--json").stdout)
    system.run("import", log)
    *_, console = [system.start(name).wait_ready() for name in ("miner", "monitor", "console")]

    alarms = cascade(COOLING, now_ms() - 10 * MINUTE_MS, "south")
    alarms += cascade(COOLING[:1], now_ms() - MINUTE_MS, "north") + cascade(POWER[:1], now_ms(), "east")
    system.kafka.send(system.topic, messages(alarms))
    wait_until(lambda: len(console.get("/api/warnings").json()["warnings"]) == 2)
    north, east = Journal(system.store).open_warnings()
    for method, path, body in (
        ("POST", f"/api/warnings/{north.id}/acknowledge", {"note": "Seen"}),
        ("PATCH", f"/api/groups/{north.groups[0]}", {"guidance": "Start the standby fan."}),
        (
            "POST",
            "/api/shelves",
            {"group": east.groups[0], "site": "west", "duration": "4h", "reason": "Test"},
        ),
    ):
        console._http.request(method, path, json=body).raise_for_status()
    wait_until(lambda: json.loads(system.run("status", "--json").stdout)["lag"] == {"miner": 0, "monitor": 0})
    system.run("backup", target.with_suffix(".running.backup"), "--replace")
    system.kill_services()

    with system.store.access() as redis:
        keys = {key.decode().removeprefix(system.name): contents(redis, key) for key in redis.scan_iter()}
    stored = {"time_ms": now_ms(), "topic": system.topic, "records": len(alarms), "keys": keys}
    text = json.dumps(stored, default=lambda data: data.decode("latin-1"), sort_keys=True)
    target.with_suffix(".redis.json.gz").write_bytes(gzip.compress(text.encode()))


def contents(redis, key):
    """The commands that make the key again, each without the key. They fit any version of Redis."""
    match redis.type(key):
        case b"string":
            return [["SET", redis.get(key)]]
        case b"hash":
            return [["HSET", *pair] for pair in redis.hgetall(key).items()]
        case b"list":
            return [["RPUSH", *redis.lrange(key, 0, -1)]]
        case b"zset":
            return [["ZADD", str(score), each] for each, score in redis.zrange(key, 0, -1, withscores=True)]
        case b"stream":
            return [["XADD", id, *sum(fields.items(), ())] for id, fields in redis.xrange(key)]
    raise NotImplementedError(key)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        KafkaServer() as kafka,
        RedisServer() as redis,
        Webhook() as receiver,
        System(kafka, redis, Path(folder)) as system,
    ):
        capture(system, receiver, Path(__file__).with_name(sys.argv[1]))
