"""The services as separate processes, driven only by commands, Kafka and HTTP."""

import json

import msgspec

from alarmbus.redis.journal import Journal
from alarmbus.redis.models import Models
from alarmbus.times import DAY_MS, now_ms
from fdep.analysis.replay import Replay
from fdep.simulation.plant import simulate
from tests.support.history import COOLING, POWER, cascade, history, messages, write_log
from tests.support.observers import Alertmanager, Webhook
from tests.support.waiting import wait_until


def by_warning(events):
    return sorted(events, key=lambda event: (event["id"], event["seq"]))


def test_a_backlog_gives_the_warnings_of_a_replay(system, tmp_path):
    log = simulate(seed=1, days=120, scale=0.2, blackouts=4, sites=2, neighbours=1).log
    since_ms = int(log.time_ms[-1]) - 30 * DAY_MS
    past, backlog = log.between(end_ms=since_ms), log.between(since_ms)
    system.configure(monitor__stale_check=False)
    system.create_topic(partitions=4)

    assert "Forming incidents" in system.shown_by("import", write_log(tmp_path / "past.jsonl", past))
    assert "Mining" in system.shown_by("run", "miner", "--once")
    fed = write_log(tmp_path / "backlog.jsonl", backlog)
    assert "100%" in system.shown_by("feed", fed, "--topic", system.topic)
    monitor, miner = system.start("monitor"), system.start("miner")

    replay = Replay(backlog, system.settings(), model=Models(system.store).get(1))
    expected = msgspec.json.decode(msgspec.json.encode(replay.run_until(replay.end_ms)))
    raised = sum(event["event"] == "raised" for event in expected)
    assert raised >= 10
    assert any(each["after_site"] for event in expected for each in event["expected"])
    wait_until(lambda: monitor.metric("fdep_warning_events_total") >= len(expected), 60)
    wait_until(lambda: len(system.warnings()) >= len(expected))
    assert by_warning(system.warnings()[: len(expected)]) == by_warning(expected)
    assert len({record.partition for record in system.kafka.read(system.topic)}) == 4

    assert monitor.metric("fdep_warnings_raised_total") == raised
    for service in (monitor, miner):
        wait_until(lambda service=service: service.metric("fdep_alarms_read_total") == len(backlog))
        wait_until(lambda service=service: service.metric("fdep_model_version") == 1)
        assert service.wait_ready().get("/healthz").is_success
    wait_until(lambda: json.loads(system.run("status", "--json").stdout)["lag"] == {"miner": 0, "monitor": 0})
    status = json.loads(system.run("status", "--json", "--check").stdout)
    assert status["window"]["activations"] == len(log.activations())
    assert (monitor.stop(), miner.stop()) == (0, 0)

    journal = Journal(system.store).events.after(None, 100_000)
    assert "100%" in system.shown_by("backup", tmp_path / "backup")
    assert "100%" in system.shown_by("restore", tmp_path / "backup", "--replace")
    assert Journal(system.store).events.after(None, 100_000) == journal
    assert len(journal) >= len(expected)


def test_a_new_cascade_is_warned_of_after_the_next_mining(system, tmp_path):
    system.configure(mining__every="2s")
    system.create_topic(partitions=3)
    system.run("import", write_log(tmp_path / "past.jsonl", history(COOLING)))
    monitor, miner = system.start("monitor"), system.start("miner")
    wait_until(lambda: monitor.metric("fdep_model_groups") == 1, 60)
    monitor.wait_ready()

    system.run("feed", write_log(tmp_path / "new.jsonl", history(POWER, seed=1)), "--topic", system.topic)
    wait_until(lambda: miner.metric("fdep_model_groups") == monitor.metric("fdep_model_groups") == 2, 60)
    system.kafka.send(system.topic, messages(cascade(POWER, now_ms())[:1]))

    [warning] = wait_until(lambda: [event for event in system.warnings() if event["announced"]])
    assert warning["seen"] == [POWER[0]]
    assert [each["alarm"] for each in warning["expected"]] == [POWER[1]]


def test_deliveries_outlast_kill_9_and_go_on_without_redis(system_with_private_redis, tmp_path):
    system = system_with_private_redis
    system.create_topic(partitions=2)
    system.run("import", write_log(tmp_path / "past.jsonl", history(COOLING)))
    system.run("run", "miner", "--once")

    def start_cascade(site):
        system.kafka.send(system.topic, messages(cascade(COOLING, now_ms(), site)[:1]))

    with Webhook() as webhook, Alertmanager() as alertmanager:
        system.configure(
            delivery__webhook_url=webhook.url,
            delivery__alertmanager_url=alertmanager.url,
            kafka__session_timeout="3s",
        )
        webhook.status = lambda body: 503
        monitor = system.start("monitor").wait_ready()
        start_cascade("north")
        wait_until(lambda: system.warnings() and alertmanager.alerts() and webhook.attempts)

        monitor.kill()
        webhook.status = lambda body: 200
        monitor = system.start("monitor").wait_ready()
        assert wait_until(lambda: webhook.bodies) == system.warnings()[:1]

        with system.redis.stopped():
            monitor.wait_problem("redis")
            start_cascade("south")
            wait_until(lambda: [body["site"] for body in webhook.bodies] == ["north", "south"])
            wait_until(lambda: len(alertmanager.alerts()) == 2)
