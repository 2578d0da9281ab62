"""The commands that need no servers, as a user runs them."""

import json
import os
import pty
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, suppress
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from fdep.cli import app
from tests.support.history import write_log
from tests.support.plants import at, past

FDEP = (sys.executable, "-m", "fdep")


def fdep(*arguments, **variables):
    done = CliRunner().invoke(app, list(map(str, arguments)), env=variables, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def complaint(*arguments, **variables):
    done = subprocess.run(
        [*FDEP, *map(str, arguments)], capture_output=True, text=True, env=os.environ | variables
    )
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


@pytest.fixture
def log(tmp_path):
    return write_log(
        tmp_path / "alarms.jsonl", past({"A\x1b[2J": 0, "B": 90}) + at(0, "A\x1b[2J") + at(80, "B")
    )


def test_a_simulated_log_is_mined_back_into_its_cascades(tmp_path):
    fdep("simulate", "-o", tmp_path / "plant.csv", "--scale", 0.1, "--blackouts", 0, "--sites", 2)
    truth = json.loads((tmp_path / "plant.truth.json").read_text())
    model = json.loads(fdep("mine", tmp_path / "plant.csv", "--json"))
    assert sorted(each["alarms"] for each in model["groups"]) == sorted(
        each["alarms"] for each in truth["cascades"]
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["mine"], "together in 41 intervals"),
        (["mine", "--select", "all"], "together in 41 intervals"),
        (["rules"], "⇒ B"),
        (["replay", "--from", "2024-10-04"], "followed in 39 of 39 past cases"),
        (["backtest", "--from", "2024-10-04"], "any member (paper)"),
        (["advise"], "Log it without alarming"),
    ],
)
def test_output_for_people_is_readable_and_holds_no_control_codes(log, arguments, words):
    output = fdep(*arguments, log)
    assert words in output
    assert "\x1b" not in output
    assert "A\\x1b[2J" in output


def test_output_for_programs_has_the_fixed_names(log, tmp_path):
    (tmp_path / "model.json").write_text(fdep("mine", log, "--json"))
    lines = fdep(
        "replay", log, "--from", "2024-10-04", "--json", "--model", tmp_path / "model.json"
    ).splitlines()
    raised, closed = map(json.loads, lines)
    assert raised.items() >= {"seq": 0, "event": "raised", "time": "2024-10-04T00:00:00Z", "site": ""}.items()
    assert raised.keys() >= {"id", "expires", "groups", "model", "priority", "announced", "outcome", "seen"}
    assert raised["expected"][0].keys() >= {"alarm", "probability", "eta_s", "followed", "cases"}
    assert (closed["outcome"], closed["expected"]) == ("confirmed", [])
    score = json.loads(fdep("backtest", log, "--from", "2024-10-04", "--json", "--class", "end=B"))
    assert (score["useful_share"], score["classes"][0]["announced_a_minute_ahead"]) == (1, 1)
    assert (
        score.items() >= {"hits": 1, "misses": 0, "precision": 1, "recall": 0.5, "median_lead_s": 80}.items()
    )


def test_the_output_of_tune_is_a_settings_file_and_advice_is_exported(log, tmp_path):
    grid = ("--try-interval", "1h", "--try-horizon", "10m", "--every", "10d")
    (tmp_path / "tuned.toml").write_text(fdep("tune", log, *grid), "utf-8")
    advice = fdep(
        "advise", log, "--config", tmp_path / "tuned.toml", "--json", "--csv", tmp_path / "advice.csv"
    )
    assert json.loads(advice)["changes"][0].items() >= {"alarm": "B", "saved": 41, "hidden": 0}.items()
    assert (tmp_path / "advice.csv").read_text("utf-8-sig").startswith("alarm,text,priority,kind,action")


def test_bad_input_names_its_cause(log, tmp_path):
    (tmp_path / "fdep.toml").write_text("[mining]\nalfa = 0.1")
    assert "mining.alfa: unknown setting" in complaint("mine", log, "--config", tmp_path / "fdep.toml")
    assert "mining.interval: should be a duration" in complaint("mine", log, "--interval", "30")
    assert "FDEP_MINNING__ALPHA: unknown setting" in complaint("mine", log, FDEP_MINNING__ALPHA="0.1")
    assert "'01/02/2024' is not an ISO 8601 time" in complaint("replay", log, "--from", "01/02/2024")
    for command in ("simulate", "study"):
        assert "there is no folder" in complaint(command, "-o", tmp_path / "missing/file")


@pytest.mark.parametrize(
    ("arguments", "stage"),
    [
        (["mine", "LOG"], "Mining"),
        (["rules", "LOG"], "Finding rules"),
        (["incidents", "LOG"], "Comparing them"),
        (["advise", "LOG"], "Trying changes"),
        (["simulate", "--days", "1"], "Simulating"),
        (["study", "--databases", "1"], "Simulating"),
    ],
)
def test_progress_is_shown_on_a_terminal_and_nowhere_else(log, arguments, stage, capsys, monkeypatch):
    arguments = [str(log) if each == "LOG" else each for each in arguments]
    app(arguments, standalone_mode=False)
    plain = capsys.readouterr()

    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    with ThreadPoolExecutor(1) as reader:
        shown = reader.submit(read_to_the_end, screen)
        with os.fdopen(terminal, "w") as stderr, redirect_stderr(stderr):
            app(arguments, standalone_mode=False)
    assert stage in shown.result() and stage not in plain.err
    assert capsys.readouterr().out == plain.out != ""


def read_to_the_end(screen):
    shown = b""
    # Linux tells of the end by an error.
    with os.fdopen(screen, "rb", buffering=0) as file, suppress(OSError):
        while more := file.read(4096):
            shown += more
    return shown.decode()


def test_flags_beat_variables_which_beat_the_file(log, tmp_path):
    (tmp_path / "fdep.toml").write_text('[mining]\nalpha = 0.1\ninterval = "1h"')
    command = ("mine", log, "--json", "--config", tmp_path / "fdep.toml")
    for flags, alpha in [((), 0.2), (("--alpha", 0.3), 0.3)]:
        model = json.loads(fdep(*command, *flags, FDEP_MINING__ALPHA="0.2"))
        assert (model["alpha"], model["interval_s"]) == (alpha, 3600)


def test_the_study_gives_its_tables_and_plot(tmp_path):
    study = json.loads(fdep("study", "--databases", 60, "--json", "--plot", tmp_path / "alpha.svg"))
    assert study["ranking"]["spurious_first"]["i_fdep"] == 0 < study["ranking"]["spurious_first"]["lift"]
    assert study["alpha_sweep"][0]["spurious_kept"] > 0.9 > study["alpha_sweep"][-1]["spurious_kept"]
    assert study["alpha_sweep"][0]["real_lost"] < 0.5 < study["alpha_sweep"][-1]["real_lost"]
    assert ElementTree.parse(tmp_path / "alpha.svg").getroot().tag.endswith("svg")


def test_help_loads_no_heavy_library():
    code = (
        "import sys, fdep.cli; print(*{'numpy', 'polars', 'pydantic', 'kafka', 'redis'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
