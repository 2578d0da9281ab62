"""Whatever befalls the miner or its servers, the window ends up exact and every model is whole."""

import random
import threading
import time

import pytest

from alarmbus.redis.heartbeats import Heartbeats
from alarmbus.redis.models import Models
from miner.window import Window
from tests.support.history import COOLING, history, messages, rows, write_log
from tests.support.waiting import wait_until


def wait_for_window(system, alarms):
    window = Window(system.store, system.settings().mining)
    wait_until(
        lambda: rows(window.load()) == rows(alarms), 60, lambda: f"{len(alarms)}, not {len(window.load())}"
    )
    assert sum(map(len, window.live.parts())) <= len(rows(alarms))


def assert_models_are_whole(system):
    models = Models(system.store)
    editions = models.editions()
    assert editions[0] == models.head()
    assert [each.version for each in editions] == list(range(len(editions), 0, -1))
    for edition in editions:
        model = models.get(edition.version)
        assert (model.version, len(model.groups)) == (edition.version, edition.groups)


@pytest.fixture
def trickle(system):
    """Alarms keep coming until the test calls this, which returns all that were sent."""
    system.create_topic(3)
    system.configure(mining__every="1s", kafka__session_timeout="2s", redis__keep_models=1000)
    sent, enough = [], threading.Event()

    def send():
        with system.kafka.producer(linger_ms=20) as producer:
            for alarm in history(times=1400):
                if enough.wait(0.005):
                    break
                producer.send(system.topic, **messages([alarm])[0])
                sent.append(alarm)
            producer.flush()

    def stop():
        enough.set()
        sender.join()
        return sent

    sender = threading.Thread(target=send)
    sender.start()
    yield stop
    stop()


def test_kill_9_at_random_moments(system, trickle):
    chance, live = random.Random(0), Window(system.store, system.settings().mining).live
    for _ in range(5):
        turn, miner = live.turn(), system.start("miner")
        wait_until(lambda turn=turn: live.turn() != turn, 60)
        time.sleep(chance.uniform(0, 1.2))  # The moment of the kill, within a round of saving and mining.
        miner.kill()
    system.start("miner")

    wait_for_window(system, trickle())
    wait_until(Models(system.store).head)
    system.kill_services()
    assert_models_are_whole(system)


def test_two_miners_that_both_believe_they_are_in_charge(system, trickle):
    miners = [system.start("miner", kafka__group=f"{system.name}-{number}") for number in range(2)]

    wait_until(lambda: sum(miner.log().count("the window changed under") for miner in miners) >= 4, 60)

    wait_for_window(system, trickle())
    wait_until(Models(system.store).head)
    system.kill_services()
    assert_models_are_whole(system)


def test_a_standby_takes_over_from_a_frozen_miner_which_does_no_harm_on_waking(system, trickle):
    first = system.start("miner")
    wait_until(lambda: "published model" in first.log(), 60)
    second = system.start("miner").wait_ready()
    wait_until(
        lambda: sorted(beat.active for beat in Heartbeats(system.store, "miner").all()) == [False, True]
    )
    assert second.metric("fdep_alarms_read_total") == 0

    first.freeze()
    wait_until(lambda: "published model" in second.log(), 60)
    first.thaw()
    first.wait_ready()

    wait_for_window(system, trickle())
    system.kill_services()
    assert_models_are_whole(system)


def test_redis_absent_at_start_then_full_then_restarted(system_with_private_redis):
    system, alarms = system_with_private_redis, history()
    system.create_topic(2)
    with system.redis.stopped():
        miner = system.start("miner")
        assert "does not answer" in miner.wait_problem("redis")
        assert miner.get("/healthz").is_success
        system.kafka.send(system.topic, messages(alarms[:100]))
    wait_for_window(system, alarms[:100])
    miner.wait_ready()

    with system.redis.full():
        system.kafka.send(system.topic, messages(alarms[100:200]))
        assert "is full" in miner.wait_problem("redis")
        assert "Redis is full" in system.run("status").stdout
    wait_for_window(system, alarms[:200])
    miner.wait_ready()

    system.redis.kill()
    system.kafka.send(system.topic, messages(alarms[200:]))
    miner.wait_problem("redis")
    system.redis.start()
    wait_for_window(system, alarms)
    miner.wait_ready()
    assert miner.metric("fdep_window_losses_total") == 0


def test_an_emptied_redis_gets_the_model_back_and_what_kafka_still_has(system_with_private_redis, tmp_path):
    system, alarms = system_with_private_redis, history()
    models = Models(system.store)
    system.create_topic(2)
    system.run("import", write_log(tmp_path / "history.jsonl", alarms[:-20]))
    system.kafka.send(system.topic, messages(alarms[-20:]))
    miner = system.start("miner")
    wait_until(lambda: miner.metric("fdep_model_version") == 1)
    system.run("backup", tmp_path / "backup")

    system.redis.empty()

    wait_for_window(system, alarms[-20:])
    edition, model = wait_until(models.current)
    assert (edition.version, [tuple(group.alarms) for group in model.groups]) == (2, [COOLING])
    assert "Redis was found emptied" in system.run("status").stdout
    assert miner.wait_ready().metric("fdep_window_losses_total") == 1

    later = history(times=1, seed=1)
    system.kafka.send(system.topic, messages(later))
    wait_for_window(system, alarms[-20:] + later)
    system.run("restore", tmp_path / "backup", "--replace")

    wait_for_window(system, alarms + later)
    wait_until(lambda: "emptied" not in system.run("status").stdout)


def test_kafka_absent_at_start_then_restarted(system_with_private_kafka):
    system, alarms = system_with_private_kafka, history()
    system.create_topic(2)
    system.kafka.send(system.topic, messages(alarms[:100]))
    with system.kafka.stopped():
        miner = system.start("miner")
        once = system.run("run", "miner", "--once", check=False)
        assert (once.returncode, f"fdep: Kafka at {system.kafka.bootstrap_servers}" in once.stderr) == (
            2,
            True,
        )
        assert "cannot be reached" in miner.wait_problem("kafka")
    wait_for_window(system, alarms[:100])
    miner.wait_ready()

    with system.kafka.stopped():
        miner.wait_problem("kafka")
    system.kafka.send(system.topic, messages(alarms[100:]))

    wait_for_window(system, alarms)
    assert miner.wait_ready().stop() == 0
