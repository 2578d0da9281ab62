"""The miner in this process, with a mining that a test can hold up or break."""

import threading
from contextlib import contextmanager

import pytest

from alarmbus.decisions import AuditEntry, Maintenance
from alarmbus.kafka.consumer import AlarmConsumer
from alarmbus.log import AlarmLog
from alarmbus.redis.decisions import DecisionStore
from alarmbus.redis.models import Models
from alarmbus.service import Service
from alarmbus.settings import Settings
from alarmbus.times import DAY_MS, EPOCH, HOUR_MS, now_ms, to_datetime
from alarmsources.messages import decoder_for
from miner.mining import mine
from miner.service import MinerService, job, scheduler
from miner.window import Window
from tests.support.history import COOLING, history, messages, rows
from tests.support.waiting import wait_until


@contextmanager
def running_miner(settings):
    service = Service("miner", settings.service)
    with AlarmConsumer(settings, service, decoder_for) as consumer:
        thread = threading.Thread(target=MinerService(settings, service, consumer).run)
        thread.start()
        try:
            yield service, consumer
        finally:
            service.stopping.set()
            thread.join()


def test_long_mining_neither_stops_the_reading_nor_drops_the_consumer(system, monkeypatch):
    mining, finish = threading.Event(), threading.Event()

    def busy_mine(*arguments, **named):
        mining.set()
        while not finish.is_set():
            sum(range(100_000))
        return mine(*arguments, **named)

    monkeypatch.setattr(job, "mine", busy_mine)
    system.create_topic(2)
    alarms = history()
    system.kafka.send(system.topic, messages(alarms[:200]))
    settings = system.settings(kafka__session_timeout="3s")
    with running_miner(settings) as (service, consumer):
        try:
            assert mining.wait(60)
            since_s, member = consumer.membership.confirmed_s, consumer.membership._consumer.group_metadata()
            system.kafka.send(system.topic, messages(alarms[200:]))

            wait_until(lambda: rows(Window(system.store, settings.mining).load()) == rows(alarms))
            wait_until(lambda: consumer.membership.confirmed_s > since_s + 2 * 3)
            assert consumer.membership._consumer.group_metadata() == member
            assert service.answer("/readyz").status == 200
        finally:
            finish.set()
        wait_until(Models(system.store).head)


def test_a_failed_mining_leaves_the_last_model_and_is_tried_again(system, monkeypatch):
    def broken_mine(*_, **__):
        raise MemoryError

    system.create_topic()
    system.kafka.send(system.topic, messages(history()))
    models = Models(system.store)
    with running_miner(system.settings(mining__every="1s")) as (service, _):
        wait_until(models.head)
        monkeypatch.setattr(job, "mine", broken_mine)
        assert "MemoryError" in wait_until(lambda: service.problems.current().get("mining"))
        last = models.current()
        wait_until(lambda: service.registry.get_sample_value("fdep_mining_failures_total") >= 2)
        assert models.current() == last

        monkeypatch.undo()

        wait_until(lambda: models.head() != last[0] and not service.problems.current())


@pytest.mark.parametrize(("times", "pause_ms"), [(30, DAY_MS), (2, HOUR_MS)], ids=["groups", "no groups"])
def test_the_schedule_outlasts_a_restart(store, monkeypatch, times, pause_ms):
    settings = Settings()
    window, models = Window(store, settings.mining), Models(store)
    window.imports.add(AlarmLog.from_alarms(history(times=times)), ["history.csv"])

    def starts_mining_after(wait_ms):
        monkeypatch.setattr(scheduler, "now_ms", lambda: now_ms() + wait_ms)
        restarted = scheduler.MiningScheduler(settings, Service("miner", settings.service), window, store)
        restarted.step(may_mine=True)
        mining = restarted.is_mining
        wait_until(lambda: restarted.step(may_mine=False) or not restarted.is_mining)
        return mining

    assert starts_mining_after(0)
    assert not starts_mining_after(pause_ms - 60_000)
    assert starts_mining_after(pause_ms)
    assert models.head().version == 2


def test_declared_maintenance_and_an_edited_links_file_cause_a_new_mining(store, tmp_path, monkeypatch):
    links = tmp_path / "links.csv"
    links.write_text("site,neighbour\n")
    settings = Settings(mining={"links": links})
    window = Window(store, settings.mining)
    window.imports.add(AlarmLog.from_alarms(history()), ["history.csv"])
    mining = scheduler.MiningScheduler(settings, Service("miner", settings.service), window, store)

    def version_and_groups():
        mining.step(may_mine=True)
        wait_until(lambda: mining.step(may_mine=False) or not mining.is_mining)
        return mining.head.version, mining.head.groups

    assert [version_and_groups(), version_and_groups()] == [(1, 1), (1, 1)]
    links.write_text("site,neighbour\nnorth,south\n")
    assert version_and_groups() == (2, 1)

    signed = {"time": EPOCH, "user": "operator"}
    period = {"start": EPOCH, "end": to_datetime(now_ms()), "reason": "Trip tests"}
    DecisionStore(store).record(
        Maintenance(**signed, **period, id="m1", site=None, alarms=COOLING),
        AuditEntry(**signed, action="mute", group="", title=""),
    )
    given = []
    monkeypatch.setattr(
        job, "mine", lambda *all_of, **named: given.append(all_of[1]) or mine(*all_of, **named)
    )
    assert version_and_groups()[0] == 3
    assert [period.alarms for period in given[0].maintenance.periods] == [COOLING]


def test_site_aliases_are_part_of_the_basis_when_links_are_read_from_a_file(tmp_path):
    links = tmp_path / "links.csv"
    links.write_text("site,neighbour\nnorth,south\n")
    plain = Settings(mining={"links": links})
    renamed = Settings(mining={"links": links}, source={"site_aliases": {"north": "point8"}})

    assert job.basis_of(plain, []) != job.basis_of(renamed, [])
