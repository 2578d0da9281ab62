import json
import random

import pytest
from typer.testing import CliRunner

from alarmbus.settings import Settings
from alarmbus.times import DAY_MS, HOUR_MS, iso
from fdep.cli import app
from fdep.commands.reading import load_log
from tests.fdep.terminal import on_a_terminal

START_MS = 1_772_352_000_000
CALM = [(START_MS + n * HOUR_MS + random.Random(n).randrange(HOUR_MS), f"A{n % 5}") for n in range(100)]


def inspect(text, *options):
    result = CliRunner().invoke(app, ["inspect", "-", *options], input=text, catch_exceptions=False)
    return json.loads(result.stdout) if "--json" in options else result.stdout


def test_it_shows_how_the_file_was_understood():
    text = (
        "Date;Time;Tag;Site;Status;Priority;Operator\x1b[2J\n"
        "14.03.2026;09:00:00;A;north;Came in;1;x\n"
        "14.03.2026;09:01:00;A;north;Acknowledged;1;x\n"
        "14.03.2026;09:02:00;A;south;Came in;1;x\n"
        "14.03.2026;09:03:00;B;east;Went out;1;x\n"
        "Total;4\n"
    )
    summary = inspect(text, "--json", "--timezone", "Europe/Paris")
    counts = {"activations": 2, "alarms": 1, "sites": 2, "skipped": 1, "clears": 1, "ignored": 1}
    assert counts.items() <= summary.items()
    assert (summary["first"], summary["last"]) == ("2026-03-14T08:00:00.000Z", "2026-03-14T08:02:00.000Z")
    assert (summary["columns"]["time"], summary["timezone"]) == (["Date", "Time"], "Europe/Paris")
    shown = inspect(text)
    for fact in ("Date + Time (read as UTC", "'Went out': clear", "line 6: cannot read", "source.priorities"):
        assert fact in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize(
    ("rows", "kinds"),
    [
        (CALM, []),
        (CALM + [(START_MS + n * 20_000, "X") for n in range(3)], ["chatter"]),
        (CALM + [(time_ms + 30 * DAY_MS, name) for time_ms, name in CALM], ["gap"]),
        ([(time_ms - START_MS, name) for time_ms, name in CALM], ["implausible_dates"]),
        ([(time_ms + 70 * 365 * DAY_MS, name) for time_ms, name in CALM], ["implausible_dates"]),
        ([(START_MS - n * DAY_MS, "A") for n in range(30)], ["implausible_dates"]),
        ([(time_ms, f"Level {time_ms}") for time_ms, _ in CALM], ["unique_names"]),
    ],
)
def test_findings(rows, kinds):
    text = "time,alarm\n" + "".join(f"{iso(time_ms)},{name}\n" for time_ms, name in rows)
    assert [finding["kind"] for finding in inspect(text, "--json")["findings"]] == kinds


def test_other_commands_tell_standard_error_what_was_assumed_and_skipped(tmp_path, capsys):
    (tmp_path / "log").write_text("time,alarm\n2026-03-14 09:00,A\nsoon,B\n")
    assert len(load_log([tmp_path / "log"], Settings())) == 1
    out, err = capsys.readouterr()
    assert (out, "read as UTC" in err, "line 3" in err) == ("", True, True)
    (tmp_path / "log").write_text("time,alarm\n2026-03-14T09:00Z,A\n")
    load_log([tmp_path / "log"], Settings())
    assert capsys.readouterr().err == ""


def test_a_large_file_shows_progress_on_a_terminal(tmp_path):
    (tmp_path / "log").write_text("time,alarm\n" + f"{iso(START_MS)},A\n" * 100_000)
    printed, shown = on_a_terminal("inspect", tmp_path / "log", "--json")
    assert "Reading 100,000 rows" in shown and json.loads(printed)["activations"] == 1
