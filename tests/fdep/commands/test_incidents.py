"""`fdep incidents`, and the analysis under it."""

import json

import pytest

import fdep
from alarmbus.errors import FdepError
from alarmbus.incident import RecordedCause
from alarmbus.settings import Settings
from alarmbus.times import DAY_MS, HOUR_MS, iso, to_ms
from alarmsources.files.causes import read_causes
from fdep.analysis.incidents import incidents_of
from fdep.commands.incidents import incidents
from fdep.simulation.plant import START_MS, simulate
from tests.benchmarks.incidents import single_blackouts, whole_and_pure
from tests.support.history import write_log
from tests.support.plants import TODAY_MS, at, past

BELT = {"FAN": 0, "BASIN": 200, "TRIP": 600}
AIR = {"DRYER": 0, "AIR": 100}


@pytest.fixture
def run(tmp_path, capsys):
    """Runs the command on a history of two faults, and on today's: the first, with an odd alarm."""
    history = past(BELT, AIR, times=20)
    log = write_log(
        tmp_path / "log.jsonl",
        history + at(0, "FAN") + at(200, "BASIN") + at(600, "TRIP") + at(700, "ODD\x1b"),
    )
    causes, first_ms = tmp_path / "causes.csv", history[0].time_ms
    causes.write_text(
        f"start,end,cause,remedy\n{iso(first_ms)},{iso(first_ms + HOUR_MS)},Fan belt,Tighten it\n"
    )

    def run(**options):
        incidents.__wrapped__(Settings(), [log], causes=causes, **options)
        return capsys.readouterr()

    return run


def test_one_incident_a_line_for_people_and_for_programs(run):
    lines, records = run().out.splitlines(), [json.loads(each) for each in run(as_json=True).out.splitlines()]
    assert len(lines) == len(records) == 41
    assert "4 alarms in 12 min; first out FAN; looks like Fan belt" in lines[-1]
    first, *_, last = records
    assert (first["cause"], first["likely_cause"], first["similar"]) == ("Fan belt", None, [])
    assert (last["cause"], last["likely_cause"]["cause"], len(last["groups"])) == (None, "Fan belt", 1)
    assert (last["first"], last["activations"]) == ([{"site": "", "alarm": "FAN"}], 4)
    assert [json.loads(run(as_json=True, since=iso(TODAY_MS + 1), until=iso(TODAY_MS + 2)).out)] == [last]


def test_what_happened_at_a_time(run):
    told = " ".join(run(at=iso(TODAY_MS)).out.split())
    assert "Looks like: Fan belt" in told and "What helped: Tighten it" in told
    assert "Foreseen: 2 of the 3 that followed" in told
    assert "TRIP announced 10 min ahead" in told
    assert r"only now: ODD\x1b" in told
    assert "The nearest: 2024-10-04 00:00:00" in run(at=iso(TODAY_MS + DAY_MS)).err


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"first": "10"}, "--first should be a duration with a unit"),
        ({"since": "2025-01-02", "until": "2025-01-01"}, "--to is before --from"),
        ({"at": "2025-01-02", "until": "2025-01-01"}, "either --at"),
    ],
)
def test_bad_options_are_refused(run, options, complaint):
    with pytest.raises(FdepError, match=complaint):
        run(**options)


def test_a_downtime_log_as_people_keep_it(tmp_path):
    path = tmp_path / "stops.csv"
    rows = [
        "Start;End;Cause;Site",
        "13.01.1970 00:00;13.01.1970 01:00;Fan belt;north",
        "14.01.1970 00:00;;fan  BELT;",
    ]
    path.write_text("\n".join([*rows, "15.01.1970 00:00;15.01.1970 01:00;;"]))
    assert read_causes(path, Settings().source) == [
        RecordedCause(12 * DAY_MS, 12 * DAY_MS + HOUR_MS, "Fan belt", "north"),
        RecordedCause(13 * DAY_MS, 13 * DAY_MS, "Fan belt"),
    ]
    path.write_text("\n".join([*rows, "16.01.1970 00:00;15.01.1970 01:00;Pump;"]))
    with pytest.raises(FdepError, match="line 4: the end is before the start"):
        read_causes(path, Settings().source)
    path.write_text("start,end,reason\n2025-01-01 10:00,2025-01-01 11:00,Pump\n")
    with pytest.raises(FdepError, match="gives no cause"):
        read_causes(path, Settings().source)


def test_cutting_a_log_short_changes_no_earlier_incident():
    log, cut_ms = simulate(days=90, scale=0.2).log, START_MS + 50 * DAY_MS
    whole, short = (
        fdep.incidents(each, until=iso(cut_ms - 3 * HOUR_MS)) for each in (log, log.between(end_ms=cut_ms))
    )
    assert whole == short
    assert any(each.similar for each in whole) and to_ms(whole[-1].start) > cut_ms - 5 * DAY_MS


def test_the_simulated_year_has_one_incident_for_each_cascade_and_blackout():
    plant = simulate()
    found = incidents_of(plant.log, Settings())
    pure = list(whole_and_pure(plant, found))
    assert sum(pure) >= 0.9 * len(pure) > 2000
    assert list(single_blackouts(plant, found)) == [True] * 8
