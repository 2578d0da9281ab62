import re
from pathlib import Path

import msgspec
import pandas as pd
import polars as pl
import pytest

import fdep
from alarmbus.times import iso, to_ms
from tests.support.plants import TODAY_MS, at, past

ROWS = [{"time": iso(each.time_ms), "alarm": each.name} for each in past({"A": 0, "B": 90}) + at(0, "A")]


@pytest.fixture
def csv(tmp_path):
    pl.DataFrame(ROWS).write_csv(tmp_path / "alarms.csv")
    return tmp_path / "alarms.csv"


def test_files_and_frames_give_the_same_model(csv):
    model = fdep.mine(csv)
    assert [group.alarms for group in model.groups] == [["A", "B"]]
    for history in (str(csv), [csv, csv], pl.DataFrame(ROWS), pd.DataFrame(ROWS), fdep.read(csv)):
        assert fdep.mine(history) == model


def test_a_log_that_was_read_already_gets_the_aliases_of_later_settings():
    frame = pl.DataFrame(ROWS).with_columns(site=pl.lit("N"))
    settings = fdep.Settings(source={"aliases": {"A": "Z"}, "site_aliases": {"N": "North"}})
    found = fdep.incidents(fdep.read(frame), settings)
    assert found == fdep.incidents(frame, settings)
    assert (found[0].sites, found[0].alarms) == (["North"], ["Z", "B"])


def test_replay_and_backtest_start_where_they_are_told(csv):
    events = fdep.replay(csv, since=iso(TODAY_MS))
    assert (events[0].event, to_ms(events[0].time), events[-1].outcome) == ("raised", TODAY_MS, "expired")
    assert fdep.backtest(csv, since=events[0].time).misses == 1


def test_an_assumed_zone_is_a_warning():
    with pytest.warns(UserWarning, match="read as UTC"):
        fdep.read(pl.DataFrame({"time": ["2026-03-01 08:00:00"], "alarm": ["A"]}))


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    rows = past({"TOWER.TEMP": 0, "COMPRESSOR.TRIP": 120})
    pl.DataFrame(
        {"time": [iso(each.time_ms) for each in rows], "alarm": [each.name for each in rows]}
    ).write_csv(tmp_path / "alarms.csv")
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(example, names)
    assert names["test_a_hot_tower_warns_of_the_compressor"]() is None


def test_a_backtest_is_short_to_print_and_gives_data_frames(csv):
    result = fdep.backtest(csv, until=iso(TODAY_MS), model=fdep.mine(csv))
    assert (result.hits, result.misses) == (40, 0)
    assert len(repr(result)) < 200
    assert result.frame("predictions").select("alarm", "hit", "lead_s").unique().rows() == [("B", True, 90)]
    assert result.frame("groups").select("alarms", "hits").rows() == [(["A", "B"], 40)]
    assert result.frame("alarms")["occurrences"].to_list() == [40, 40]
    assert "occurrences" in result.frame("classes").columns
    assert msgspec.to_builtins(result)["thresholds"][0]["hits"] == result.frame("thresholds")["hits"][0]


def test_dir_shows_the_api_and_all_of_it_is_there():
    assert {"advise", "backtest", "mine", "tune"} <= set(dir(fdep))
    assert all(callable(getattr(fdep, name)) for name in dir(fdep))


def test_incidents_are_recognised_from_the_causes_of_earlier_ones(csv, tmp_path):
    found = fdep.incidents(csv)
    assert {tuple(each.alarms) for each in found} == {("A", "B")}
    told = [
        {"start": each.start.isoformat(), "end": each.end.isoformat(), "cause": "Belt"} for each in found[:20]
    ]
    pl.DataFrame(told).write_csv(tmp_path / "causes.csv")
    period = {"since": found[30].start, "until": found[30].end}
    (later,) = fdep.incidents(csv, causes=tmp_path / "causes.csv", first="10m", **period)
    assert (later.id, later.cause, later.likely_cause.cause) == (found[30].id, None, "Belt")
