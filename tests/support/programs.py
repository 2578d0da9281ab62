"""Finding the outside programs that tests need, and fetching the servers into the project's cache."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".cache"
BROKER_POM = Path(__file__).parent / "broker" / "pom.xml"
lacking = set()
"""Why tests were skipped."""


def missing(message):
    """A developer's machine may lack a program. CI may not."""
    if os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(message, pytrace=False)
    lacking.add(message.splitlines()[0])
    pytest.skip(message)


def program(*names, conda=None):
    """The path of the first of `names` on PATH; failing that, from the conda-forge package `conda`."""
    for name in names:
        if path := shutil.which(name):
            return path
    if conda:
        prefix = CACHE / "conda" / conda
        path = prefix / "bin" / names[0]
        if not path.exists() and shutil.which("micromamba"):
            channel = ("--override-channels", "-c", "conda-forge")
            fetch(conda, "micromamba", "create", "-qy", "-p", prefix, *channel, conda)
        if path.exists():
            return str(path)
    return missing(
        f"{names[0]} is needed: install it" + (", or micromamba, which fetches it" if conda else "")
    )


def kafka_libraries():
    """The folder of the broker's jars."""
    program("java")
    folder = CACHE / f"kafka-{hashlib.sha256(BROKER_POM.read_bytes()).hexdigest()[:8]}"
    if not folder.exists():
        CACHE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            pom = shutil.copy(BROKER_POM, scratch)
            goal = ("dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=jars")
            fetch("Apache Kafka", program("mvn"), "-q", "-B", "-f", pom, *goal)
            if not folder.exists():
                Path(scratch, "jars").rename(folder)
    return folder


def fetch(what, *command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        missing(f"could not fetch {what}:\n{(done.stdout + done.stderr)[-2000:]}")
