"""What the operating commands cost, as whole processes: `python -m tests.benchmarks.operations`."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from alarmbus.messages import encode
from fdep.simulate import simulate
from tests.support.kafka import KafkaServer
from tests.support.redis import RedisServer
from tests.support.system import FDEP, System

SCALES = (1, 10)


def cost(system, *arguments):
    """Seconds of CPU, and megabytes at the peak."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([*FDEP, *map(str, arguments)], env=system.environment(), **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"fdep {arguments[0]} failed"
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def costs(system, scale):
    log, backup = system.folder / f"{scale}.csv", system.folder / f"{scale}.backup"
    system.run("simulate", "--scale", scale, "-o", log)
    system.create_topic(partitions=4)
    with system.redis.client() as redis:
        empty = redis.info()["used_memory"]
        found = {"import": cost(system, "import", log)}
        print(
            f"The window at {scale} times CERN's size: {(redis.info()['used_memory'] - empty) / 1e6:.1f} MB"
        )
    found["run miner --once, on the import"] = cost(system, "run", "miner", "--once")
    found["status"] = cost(system, "status")
    found["backup"] = cost(system, "backup", backup)
    found["restore"] = cost(system, "restore", backup, "--replace")
    system.redis.empty()
    found["feed"] = cost(system, "feed", log, "--topic", system.topic)
    found["run miner --once, on the topic"] = cost(system, "run", "miner", "--once")
    return found


def plain_producer_s(kafka):
    """The year, already encoded, through kafka-python with its defaults but for batching."""
    messages = [(encode(alarm), alarm.name.encode()) for alarm in simulate().log]
    topic, started_s = kafka.create_topic(partitions=4), time.process_time()
    with kafka.producer(linger_ms=20) as producer:
        for value, key in messages:
            producer.send(topic, value, key)
        producer.flush()
    return time.process_time() - started_s


def main():
    with KafkaServer() as kafka, RedisServer() as redis, tempfile.TemporaryDirectory() as folder:
        runs = []
        for scale in SCALES:
            with System(kafka, redis, Path(folder)) as system:
                runs.append(costs(system, scale))
        # Last: a child's peak memory starts from this process's.
        plain_s = plain_producer_s(kafka)
    small, large = runs
    for work in small:
        both = " and ".join(f"{cpu_s:.1f} s, {peak:.0f} MB" for cpu_s, peak in (small[work], large[work]))
        print(f"{work}: {both}; tenfold input costs {large[work][0] / small[work][0]:.1f} times as much")
    print(f"feed costs {small['feed'][0] / plain_s:.2f} times a plain kafka-python producer loop")


if __name__ == "__main__":
    main()
