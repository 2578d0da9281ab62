"""Installed away from the checkout, from a wheel and from a git URL."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.history import history, write_log

CHECKOUT = Path(__file__).parents[2]


def run(*command, cwd):
    return subprocess.run(
        list(map(str, command)), cwd=cwd, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_and_mining_work_when_installed(source, tmp_path):
    copy, target = tmp_path / "copy", tmp_path / "installed"
    ignored = shutil.ignore_patterns(".git", ".venv", ".*cache", "__pycache__", "tests")
    shutil.copytree(CHECKOUT, copy, ignore=ignored)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=copy)
        (package,) = (copy / "dist").iterdir()
    else:
        run("git", "init", "-q", cwd=copy)
        run("git", "add", ".", cwd=copy)
        run(
            "git",
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@localhost",
            "commit",
            "-qm",
            "Copy",
            cwd=copy,
        )
        package = f"git+{copy.as_uri()}"
    run(sys.executable, "-m", "venv", "--without-pip", target, cwd=tmp_path)
    pip = (sys.executable, "-m", "pip", "--python", target / "bin/python")
    # The libraries are borrowed from this environment. A path file's own path files are not followed, so the
    # editable checkout is not.
    next(target.glob("lib/*/site-packages")).joinpath("libraries.pth").write_text(
        sysconfig.get_path("purelib")
    )
    run(
        *pip,
        "install",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "--ignore-installed",
        package,
        cwd=tmp_path,
    )
    shutil.rmtree(copy)

    assert str(target) in run(
        target / "bin/python", "-c", "import miner; print(miner.__file__)", cwd=tmp_path
    )
    assert "expect" in run(target / "bin/fdep", "demo", "--no-console", cwd=tmp_path)
    log = write_log(tmp_path / "alarms.jsonl", history())
    assert "COMPRESSOR.TRIP" in run(target / "bin/fdep", "mine", log, cwd=tmp_path)
    run(target / "bin/fdep", "report", log, "-o", "report.html", cwd=tmp_path)
    assert "COMPRESSOR.TRIP" in (tmp_path / "report.html").read_text()
