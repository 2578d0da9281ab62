"""The demo plant, and a replay on the console."""

import re
import signal
import subprocess
from contextlib import contextmanager
from datetime import datetime

import pytest

from alarmbus.decisions import AuditEntry, Shelf
from alarmbus.errors import FdepError
from alarmbus.log import AlarmLog
from alarmbus.settings import Settings
from alarmbus.times import DAY_MS, HOUR_MS, MINUTE_MS, iso, to_datetime
from fdep.analysis.replay import Replay
from fdep.console.rehearsal import Rehearsal
from fdep.drawing.cascades import CascadeIndex
from fdep.simulation.demo.plant import Plant
from fdep.simulation.demo.staging import stage
from tests.fdep.console.scenes import Client
from tests.fdep.terminal import on_a_terminal
from tests.support.history import history, write_log
from tests.support.system import FDEP
from tests.support.waiting import wait_until

END_MS = 1_772_352_000_000


@contextmanager
def rehearsing(*arguments):
    command = [*FDEP, *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(found[0] for line in process.stderr if (found := re.search(r"http://\S+", line)))
            with Client(base_url=url, trust_env=False, timeout=30) as client:
                yield client
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()


@pytest.mark.parametrize(
    "start_ms", [END_MS, END_MS + 7 * HOUR_MS + 17 * MINUTE_MS, END_MS + 100 * DAY_MS - 1]
)
def test_the_plants_cascades_are_mined_and_warned_of_whenever_the_demo_starts(start_ms):
    rehearsal = stage(Settings(), start_ms, start_ms + HOUR_MS, 10)
    index, plant = CascadeIndex(rehearsal.replay.model), Plant.load()
    found = [index.entries[each].alarms for each in index.ranked]
    # A fault that travels is two groups: the crossing, and what then happens next door.
    starts = [alarm for each in plant.cascades for alarm in (each.initiator, *each.next_door[:1])]
    assert sorted(alarms[0] for alarms in found) == sorted(starts)
    assert not {alarm for alarms in found for alarm in alarms} & set(plant.background)
    [first] = rehearsal.run_until(start_ms + 30_000)
    assert (first.event, first.priority) == ("raised", "critical")
    assert (
        rehearsal.backend.decisions.in_force().notes[first.family or first.groups[0]].name
        == "Loss of tower cooling"
    )


def test_the_shift_opens_with_a_fault_that_travels_and_one_too_quick_to_announce():
    rehearsal = stage(Settings(), END_MS, END_MS + HOUR_MS, 10)
    events = rehearsal.run_until(END_MS + 12 * MINUTE_MS)
    raised = {each.seen[0]: each for each in events if each.event == "raised" and each.seen}
    assert raised["CW.TOWER1.FAN_TRIP"].announced
    assert raised["BL.SECTOR5.PRESSURE_SPIKE"].silenced == "too_soon"
    crossing = {
        (event.site, each.after_site) for event in events for each in event.expected if each.after_site
    }
    assert crossing == {("South hall", "North hall")}
    sites_of = {each.alarms[0]: each.sites for each in rehearsal.backend.incidents.open_incidents()}
    assert sites_of["CMP.RECOVERY.TRIP"] == ["North hall", "South hall"]
    assert {"CW.TOWER1.FAN_TRIP", "AIR.DRYER.FAULT", "VAC.PUMP4.SPEED_LOW"} <= set(sites_of)


def test_the_demo_serves_a_warning_and_ends_on_ctrl_c():
    with rehearsing("demo") as client:
        wait_until(client.open_ids)
        assert client.problems() == {}
        assert client.json("/api/history")["total"] > 0
        assert "Loss of tower cooling" in client.get("/").text
        assert "Tower fan belt" in client.get("/incidents").text


def test_the_demo_shows_progress_and_runs_to_its_end_without_a_console():
    printed, shown = on_a_terminal("demo", "--no-console", "--hours", 1)
    assert "Mining the plant's history" in shown
    assert "Cooling tower 1 fan tripped" in printed
    assert printed.count(" raised ") == printed.count(" closed ") > 5


def test_a_replay_runs_on_its_own_clock_and_says_when_it_has_ended(tmp_path):
    alarms, since_ms = history(end_ms=END_MS), END_MS - DAY_MS
    replayed = Replay(AlarmLog.from_alarms(alarms), Settings(), since_ms)
    closed = {event.id for event in replayed if event.outcome}
    log = write_log(tmp_path / "log.jsonl", alarms)
    with rehearsing("replay", log, "--from", iso(since_ms), "--console", "--speed", 40_000) as client:
        wait_until(lambda: "feed" in client.problems())
        status = client.json("/api/status")
        assert (status["problems"][0]["headline"], status["speed"]) == ("The replay has ended", 0)
        assert abs(datetime.fromisoformat(status["plant_time"]) - to_datetime(END_MS)).days == 0
        assert {each["id"] for each in client.json("/api/history")["warnings"]} == closed != set()


def test_a_shelf_silences_the_replay_until_it_ends_by_the_replays_clock():
    since_ms = END_MS - DAY_MS
    rehearsal = Rehearsal(Replay(AlarmLog.from_alarms(history(end_ms=END_MS)), Settings(), since_ms), 1)
    about = {"time": to_datetime(since_ms), "user": "u", "group": rehearsal.replay.model.groups[0].id}
    until = to_datetime(since_ms + 12 * HOUR_MS)
    rehearsal.backend.decisions.record(
        Shelf(site="", until=until, reason="r", **about), AuditEntry(action="shelve", title="", **about)
    )
    raised = [event for event in rehearsal.run_until(END_MS) if event.event == "raised"]
    assert [event.silenced for event in raised] == ["shelved", "shelved", None, None]


@pytest.mark.parametrize("speed", [0, -1, float("nan"), float("inf")])
def test_a_bad_speed_is_refused(speed):
    with pytest.raises(FdepError, match="--speed"):
        Rehearsal(None, speed)
