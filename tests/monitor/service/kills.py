"""Kills the monitor and the miner at random while alarms flow, and compares with an undisturbed run.

python -m tests.monitor.service.kills [--kills 50] [--seed 0]
"""

import argparse
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from alarmbus.log import AlarmLog
from alarmbus.redis.client import Store
from alarmbus.redis.models import Models
from miner.window import Window
from tests.monitor.service.scenes import (
    QUICK_TAKEOVER,
    assert_undisturbed,
    old_plant,
    publish,
    replayed,
    send,
)
from tests.support.kafka import KafkaServer
from tests.support.redis import RedisServer
from tests.support.system import System
from tests.support.waiting import wait_until


def run(system, kills, seed, victims=("monitor", "monitor", "miner"), say=lambda line: None):
    """Returns how many events there were, and how many repeats on Kafka."""
    chance = random.Random(seed)
    model, alarms = old_plant(sites=3, seed=seed, days=150)
    system.create_topic(4)
    model = publish(system, model)
    system.configure(monitor__stale_check=False, **QUICK_TAKEOVER)
    # The miner publishes under another prefix, as the monitor's warnings depend on when a model arrives.
    own = {"monitor": {}, "miner": {"redis__prefix": f"{system.name}-miner", "mining__every": "1s"}}
    services = {name: system.start(name, **own[name]) for name in set(victims)}
    miners_store = Store(system.settings(**own["miner"]).redis)

    with ThreadPoolExecutor(1) as feeder:
        for number, part in enumerate(parts_of(alarms, kills), 1):
            name = chance.choice(victims)
            victim = services[name]
            _wait_reading(victim, name)
            sending = feeder.submit(send, system, part)
            # Half of the kills fall just as events leave, when there is most to get wrong.
            if name == "monitor" and chance.random() < 0.5:
                _wait_for_events(victim)
                time.sleep(chance.uniform(0, 0.02))
            else:
                time.sleep(chance.uniform(0, 3))
            victim.kill()
            services[name] = system.start(name, **own[name])
            if current := Models(miners_store).current():
                assert len(current[1].groups) == current[0].groups, "half a model"
            sending.result()
            say(f"kill {number}: the {name}")

    expected = replayed(alarms, model)
    repeats = assert_undisturbed(system, expected)
    if "miner" in services:
        window, whole = Window(miners_store, system.settings().mining), list(AlarmLog.from_alarms(alarms))
        wait_until(lambda: list(window.load()) == whole, 60, "the exact window", every=0.5)
        wait_until(Models(miners_store).current, 60, "a model")
    miners_store.close()
    return len(expected), repeats


def parts_of(alarms, count):
    """Cut in long silences, which the pauses between the parts can stand for."""
    cuts = [0]
    for number in range(1, count):
        cut = max(len(alarms) * number // count, cuts[-1] + 1)
        while alarms[cut].time_ms - alarms[cut - 1].time_ms < 600_000:
            cut += 1
        cuts.append(cut)
    return [alarms[start:end] for start, end in zip(cuts, [*cuts[1:], len(alarms)], strict=True)]


def _wait_reading(service, name):
    if name == "monitor":
        wait_until(
            lambda: service.metric("fdep_monitor_partitions"), 60, "the monitor to take its partitions"
        )
    else:
        service.wait_ready()


def _wait_for_events(monitor):
    size, deadline = monitor.log_path.stat().st_size, time.monotonic() + 5
    while monitor.log_path.stat().st_size == size and time.monotonic() < deadline:
        time.sleep(0.001)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        KafkaServer() as kafka,
        RedisServer() as redis,
        System(kafka, redis, Path(folder)) as system,
    ):
        events, repeats = run(system, options.kills, options.seed, say=lambda line: print(line, flush=True))
    print(
        f"{options.kills} kills: all {events} events are in the journal once, and on Kafka with {repeats} "
        "identical repeats; the window is exact, and every model was whole"
    )


if __name__ == "__main__":
    main()
