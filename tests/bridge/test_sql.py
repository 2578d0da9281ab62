"""Against PostgreSQL and SQLite, with a journal laid out as Ignition's."""

import random
import secrets
from datetime import datetime, timedelta
from pathlib import Path

import pytest
import sqlalchemy as sql

from alarmbus.alarm import Alarm, AlarmInfo
from alarmbus.errors import FdepError
from alarmbus.times import DAY_MS, EPOCH, MILLISECOND, iso, now_ms
from alarmsources.connectors import sql as sql_connector
from alarmsources.connectors import sql_cursor
from alarmsources.connectors.base import SourceUnavailable
from fdep.commands.reading import read_files
from tests.bridge.driving import Driver, copied, heartbeats, wait_copied
from tests.support.history import COOLING, history, rows
from tests.support.programs import ROOT
from tests.support.secure import PASSWORD
from tests.support.waiting import wait_until

IGNITION = {"format": "ignition", "timezone": "UTC"}
START_MS = 20_000 * DAY_MS


class Journal:
    def __init__(self, url, name):
        self.url, self.name = url, name
        self.engine = sql.create_engine(
            url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sql.NullPool
        )
        self.table = sql.Table(
            name,
            sql.MetaData(),
            sql.Column("id", sql.Integer, primary_key=True),
            *(sql.Column(each, sql.Text) for each in ("source", "displaypath")),
            sql.Column("priority", sql.Integer, default=3),
            *(sql.Column(each, sql.Integer, default=0) for each in ("eventtype", "eventflags")),
            sql.Column("eventtime", sql.DateTime),
        )
        self.table.create(self.engine)

    def run(self, statement, rows=None):
        with self.engine.begin() as connection:
            connection.execute(statement, rows)

    def add(self, *rows):
        self.run(self.table.insert(), list(rows))

    def driver(self, source=IGNITION, **settings):
        return Driver(source, sql={"url": self.url, "table": self.name} | settings)

    def configure(self, system):
        system.configure(bridge__sql__url=self.url, bridge__sql__table=self.name)
        system.configure(bridge__sql__poll_every="100ms", source__timezone="UTC")
        return "--config", ROOT / "config/bridge-sql.toml"


def row(name, time_ms=START_MS, **more):
    return {"source": name, "eventtime": (EPOCH + time_ms * MILLISECOND).replace(tzinfo=None)} | more


def names(driver):
    driver.read()
    return [name for _, name, _ in driver.take()]


@pytest.fixture
def in_postgres(postgres):
    return Journal(postgres.url, f"t{secrets.token_hex(4)}")


@pytest.fixture
def in_sqlite(tmp_path):
    return Journal(f"sqlite:///{tmp_path}/a journal.db", "alarm_events")


@pytest.fixture(params=["in_postgres", "in_sqlite"])
def journal(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def clock(monkeypatch):
    """A list of one time, which the connector takes for the present. Stretches are made small to suit."""
    time_ms = [START_MS]
    monkeypatch.setattr(sql_connector, "now_ms", lambda: time_ms[0])
    for name, size in {"ROWS_AT_ONCE": 7, "_STRETCH_ROWS": 4}.items():
        monkeypatch.setattr(sql_cursor, name, size)
    return time_ms


def test_the_ignition_preset_needs_only_a_url_and_a_zone(in_sqlite):
    name, moment = "prov:default:/tag:P1:/alm:Hot", datetime.fromisoformat("2026-03-01 02:00:00.120")
    for kind, flags in [(0, 0), (2, 8), (1, 24), (0, 1), (0, 2)]:
        moment += timedelta(seconds=1)
        in_sqlite.add(row(name, displaypath="Pump 1 hot", eventtype=kind, eventflags=flags, eventtime=moment))

    with Driver({"format": "ignition", "timezone": "America/Chicago"}, sql={"url": in_sqlite.url}) as driver:
        driver.read()

    assert driver.alarms == [
        Alarm(1_772_352_001_120, name, info=AlarmInfo("Pump 1 hot", "high")),
        Alarm(1_772_352_003_120, name, active=False),
    ]


def test_a_backlog_keeps_its_order_through_the_hour_that_autumn_repeats(in_sqlite):
    clocks = ["01:50", "02:10", "02:40", "02:58", "02:05", "02:30", "03:01"]
    in_sqlite.add(*(row("A", eventtime=datetime.fromisoformat(f"2025-10-26 {each}")) for each in clocks))
    with in_sqlite.driver(IGNITION | {"timezone": "Europe/Paris"}) as driver:
        driver.read()

    minutes = [(alarm.time_ms - driver.alarms[0].time_ms) // 60_000 for alarm in driver.alarms]
    assert minutes == [0, 20, 50, 68, 75, 100, 131]


def test_a_row_that_commits_late_is_copied_once_even_across_a_restart(in_postgres):
    with in_postgres.driver() as driver, in_postgres.engine.connect() as slow:
        slow.execute(in_postgres.table.insert(), row("slow"))
        in_postgres.add(row("quick"))
        assert names(driver) == ["quick"]
        driver.restart()
        assert names(driver) == []
        slow.commit()
        assert (names(driver), names(driver)) == (["slow"], [])


@pytest.mark.parametrize("column", ["id", "eventtime"])
def test_every_row_comes_exactly_once_whatever_the_order_of_commits(journal, clock, column):
    chance, pending, added = random.Random(1), [], []
    with journal.driver(column=column, max_commit_delay="10m") as driver:
        for step in range(60):
            for number in range(step * 20, step * 20 + chance.choice([0, 1, 3, 15])):
                due = step + chance.choice([0, 0, 0, 1, 6])
                pending.append((due, row(f"A{number}", START_MS + number // 10, id=number)))
            if committing := [each for due, each in pending if due == step]:
                journal.add(*committing)
                added += [each["source"] for each in committing]
            if step % 10 == 9:
                journal.run(journal.table.delete().where(journal.table.c.id < (step - 15) * 20))
            if chance.random() < 0.2:
                driver.restart()
            clock[0] += 60_000
            while driver.read().alarms and chance.random() < 0.8:
                pass
        while driver.read().alarms:
            pass

    assert sorted(alarm.name for alarm in driver.alarms) == sorted(added)
    assert driver.missed == [] and len(driver.saved) < len(added) / 8


def test_a_late_row_behind_the_watched_ones_is_found_by_the_sweep(in_sqlite, clock, monkeypatch):
    monkeypatch.setattr(sql_cursor, "_WATCHED_ROWS", 8)
    in_sqlite.add(*(row(f"A{number}", id=number) for number in range(2, 40)))
    with in_sqlite.driver() as driver:
        driver.read_until(lambda: len(driver.alarms) == 38)
        in_sqlite.add(row("late", id=1))
        for _ in range(15):
            clock[0] += 10_000
            driver.read()

    assert [alarm.name for alarm in driver.alarms].count("late") == 1


@pytest.mark.parametrize("column", ["id", "eventtime"])
def test_a_row_too_late_to_be_copied_is_reported_once_and_pruning_never(journal, clock, monkeypatch, column):
    def sweep():
        for _ in range(25):
            clock[0] += 10_000
            driver.read()

    monkeypatch.setattr(sql_cursor, "_WATCHED_ROWS", 12)
    journal.add(*(row(f"A{number}", START_MS + number, id=number) for number in range(0, 120, 2)))
    with journal.driver(column=column, max_commit_delay="10s") as driver:
        sweep()
        journal.run(journal.table.delete().where(journal.table.c.id < 30))
        sweep()
        assert (len(driver.take()), driver.missed) == (60, [])
        driver.restart()
        journal.add(*(row("late", START_MS + number, id=number) for number in (1, 61)))
        sweep()

    assert driver.alarms == []
    assert ["1 row came later than bridge.sql.max_commit_delay" in each for each in driver.missed] == [
        True
    ] * 2


def test_rows_go_on_coming_below_one_that_is_dated_far_ahead(in_sqlite, clock):
    in_sqlite.add(row("wrong", START_MS + 9000 * DAY_MS))
    with in_sqlite.driver(column="eventtime") as driver:
        driver.read()
        for number in range(30):
            clock[0] += DAY_MS // 2
            in_sqlite.add(row(f"A{number}", clock[0]))
            assert names(driver)[-1] == f"A{number}"


def test_an_emptied_journal_is_read_from_its_beginning_and_reported(journal, clock):
    journal.add(*(row("old", id=number) for number in range(100, 120)))
    with journal.driver(start="end") as driver:
        assert names(driver) == []
        journal.add(row("new", id=120))
        assert names(driver) == ["new"]
        journal.run(journal.table.delete())
        journal.add(row("anew", id=1))
        assert names(driver) == ["anew"]

    [missed] = driver.missed
    assert "deleted from the journal" in missed


def test_a_bridge_that_began_at_the_end_of_an_empty_journal_skips_nothing_later(in_sqlite):
    with in_sqlite.driver(start="end") as driver:
        driver.read()
        in_sqlite.add(row("A"))
        driver.restart()
        assert names(driver) == ["A"]


def test_an_end_that_is_filled_in_later_is_a_clear(in_sqlite, clock):
    in_sqlite.add(row("A"))
    query = "SELECT id, source AS alarm, eventtime AS time, displaypath AS ended FROM alarm_events"
    with in_sqlite.driver({"timezone": "UTC", "end": "ended"}, table=None, query=query) as driver:
        driver.read()
        in_sqlite.run(in_sqlite.table.update().values(displaypath=iso(START_MS + 5)))
        clock[0] += 10_000
        driver.read()

    assert set(driver.take()) == {(START_MS, "A", True), (START_MS + 5, "A", False)}


def test_the_offline_commands_read_what_the_bridge_copies(journal):
    chance = random.Random(4)
    codes = {"eventtype": [0, 0, 1, 2], "eventflags": [0, 0, 1, 2, 8], "displaypath": [None, "Hot"]}
    for number in range(40):
        chosen = {column: chance.choice(values) for column, values in codes.items()}
        journal.add(row(f"00{number % 5}", START_MS + 1001 * number, **chosen))
    with journal.driver(IGNITION | {"timezone": "Asia/Kolkata"}) as driver:
        driver.read()

    assert len(driver.alarms) > 10
    assert rows(read_files([Path("sql:")], driver.settings).log) == rows(driver.alarms)


def test_a_query_keeps_its_colons_and_percent_signs(journal):
    journal.add(row("prov :north:1"), row("prov :south:1"))
    columns = "id, source AS alarm, eventtime AS time"
    query = f"SELECT {columns} FROM {journal.name} WHERE source LIKE '% :north%' -- the north"
    with journal.driver({"timezone": "UTC"}, table=None, query=query) as driver:
        assert names(driver) == ["prov :north:1"]


def test_it_cannot_write(in_postgres, tmp_path):
    query = f"SELECT *, nextval('{in_postgres.name}_id_seq') FROM {in_postgres.name}"
    in_postgres.add(row("A"))
    with (
        in_postgres.driver(table=None, query=query) as driver,
        pytest.raises(SourceUnavailable, match="read-only"),
    ):
        driver.read()
    misspelt = {"url": f"sqlite:///{tmp_path}/misspelt.db"}
    with Driver(IGNITION, sql=misspelt) as driver, pytest.raises(SourceUnavailable, match="unable to open"):
        driver.read()
    assert list(tmp_path.iterdir()) == []


def test_a_misspelt_column_is_named(journal):
    with journal.driver(column="Number") as driver, pytest.raises(SourceUnavailable, match="Number"):
        driver.read()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (PASSWORD, "wrong-S3cret", "password authentication failed"),
        (PASSWORD, "at@S3cret", "bridge.sql.url"),
        ("postgresql://", "", "bridge.sql.url"),
        ("postgresql", "nonesuch", "bridge.sql.url"),
        ("postgresql", "mssql+pyodbc", r"driver for mssql\+pyodbc is not installed"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(in_postgres, old, new, message):
    with (
        pytest.raises(FdepError, match=message) as raised,
        in_postgres.driver(url=in_postgres.url.replace(old, new)) as driver,
    ):
        driver.read()
    assert "S3cret" not in str(raised.value)


def test_killing_the_bridge_and_the_database_at_random(system, postgres, in_postgres):
    system.create_topic(partitions=2)
    system.configure(bridge__heartbeat_every="200ms", service__log_level="debug")
    config, chance, told = in_postgres.configure(system), random.Random(2), []

    def add_some():
        new = [
            (START_MS + len(told) + each, f"A{chance.randrange(9)}", True)
            for each in range(chance.randrange(1, 3000))
        ]
        in_postgres.add(*(row(name, time_ms) for time_ms, name, _ in new))
        told.extend(new)

    # A wrong mapping must not use the rows up.
    add_some()
    bridge = system.start("bridge", *config, source__alarm="misspelt")
    assert "'misspelt' is missing" in bridge.wait_problem("rejected")
    for _ in range(2):
        add_some()
        bridge.kill()
        bridge = system.start("bridge", *config).wait_ready()
        add_some()

    postgres.kill()
    assert "cannot read the SQL journal" in bridge.wait_problem("source")
    before = heartbeats(system)
    assert "cannot read the SQL journal" in wait_until(lambda: system.run("status", check=False).stdout)
    assert heartbeats(system) == before
    postgres.start()
    add_some()
    wait_copied(system, told)
    assert bridge.wait_ready().stop() == 0 and heartbeats(system) > before
    assert PASSWORD not in bridge.log()

    # After a clean stop, nothing is repeated.
    so_far = len(copied(system))
    in_postgres.add(row("last"))
    system.start("bridge", *config)
    wait_copied(system, [*told, (START_MS, "last", True)])
    assert len(copied(system)) == so_far + 1


def test_two_bridges_of_one_name_are_reported(system, in_sqlite):
    system.create_topic()
    config = in_sqlite.configure(system)
    first, second = (system.start("bridge", *config) for _ in range(2))
    assert "also named sql" in first.wait_problem("same_name")
    assert "also named sql" in second.wait_problem("same_name")


def test_from_a_journal_to_a_warning(system, in_sqlite):
    system.create_topic(partitions=2)
    config, past = in_sqlite.configure(system), history(COOLING)
    in_sqlite.add(*(row(alarm.name, alarm.time_ms) for alarm in past))

    assert f"{len(past)} activations" in system.run("import", "sql:", *config).stdout
    system.run("run", "miner", "--once", *config)
    monitor = system.start("monitor", *config)
    system.start("bridge", *config, bridge__sql__start="end").wait_ready()
    monitor.wait_ready()
    in_sqlite.add(row(COOLING[0], now_ms()))

    [warning] = wait_until(system.warnings, 60)
    assert warning["announced"] and warning["seen"] == [COOLING[0]]
    assert [each["alarm"] for each in warning["expected"]] == list(COOLING[1:])
