"""One installation of fdep on the test servers, driven as its users drive it: by processes and variables."""

import json
import os
import pty
import secrets
import signal
import subprocess
import sys
from contextlib import suppress
from unittest import mock

import httpx
from prometheus_client.parser import text_string_to_metric_families

from alarmbus.redis.client import Store
from alarmbus.settings import load_settings
from tests.support.hosts import free_port
from tests.support.programs import ROOT
from tests.support.waiting import wait_until

FDEP = (sys.executable, "-m", "fdep")


class System:
    """Has topics, a consumer group and a key prefix of its own. Settings are written `mining__every="2s"`."""

    def __init__(self, kafka, redis, folder):
        self.kafka, self.redis, self.folder = kafka, redis, folder
        self.name = f"t{secrets.token_hex(4)}"
        self.topic = f"{self.name}.alarms"
        self.warnings_topic = f"{self.name}.warnings"
        self.dead_letter_topic = f"{self.name}.dead-letters"
        self.incidents_topic = f"{self.name}.incidents"
        self._services = []
        self._settings = {
            "redis__url": redis.url,
            "redis__prefix": self.name,
            "kafka__bootstrap_servers": kafka.bootstrap_servers,
            "kafka__topic": self.topic,
            "kafka__warnings_topic": self.warnings_topic,
            "kafka__dead_letter_topic": self.dead_letter_topic,
            "kafka__incidents_topic": self.incidents_topic,
            "kafka__group": self.name,
        }
        self.store = Store(self.settings().redis)

    def configure(self, **settings):
        """For all that is started from now on."""
        self._settings |= settings

    def create_topic(self, partitions=1, config=None):
        self.kafka.create_topic(self.topic, partitions, config)

    def settings(self, **settings):
        with mock.patch.dict(os.environ, self.environment(**settings), clear=True):
            return load_settings()

    def environment(self, **settings):
        ours = {
            f"FDEP_{name.upper()}": json.dumps(value) if isinstance(value, list | dict) else str(value)
            for name, value in (self._settings | settings).items()
        }
        return {name: value for name, value in os.environ.items() if not name.startswith("FDEP_")} | ours

    def run(self, *arguments, check=True, **settings):
        """Runs a command to its end, and returns its CompletedProcess, as text."""
        command, env = [*FDEP, *map(str, arguments)], self.environment(**settings)
        done = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True, timeout=300)
        assert not check or done.returncode == 0, (
            f"fdep {arguments[0]} gave {done.returncode}:\n{done.stderr}"
        )
        return done

    def shown_by(self, *arguments):
        """Runs a command to its end, and returns what it drew on a terminal."""
        ours, theirs = pty.openpty()
        command, env, shown = [*FDEP, *map(str, arguments)], self.environment() | {"TERM": "xterm"}, b""
        with subprocess.Popen(command, env=env, cwd=ROOT, stdout=theirs, stderr=theirs) as process:
            os.close(theirs)
            with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):  # Linux ends it with EIO.
                while more := terminal.read(4096):
                    shown += more
        assert process.returncode == 0, shown.decode()
        return shown.decode()

    def start(self, name, *arguments, **settings):
        """Starts `fdep run NAME` on a free port, and returns at once."""
        log_path = self.folder / f"{self.name}-{name}-{len(self._services)}.log"
        self._services.append(ServiceProcess(name, arguments, self.environment(**settings), log_path))
        return self._services[-1]

    def kill_services(self):
        for service in self._services:
            service.kill()

    def warnings(self):
        """The events on the warnings topic, as dicts, repeats included."""
        return [json.loads(record.value) for record in self.kafka.read(self.warnings_topic)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill_services()
        for service in self._services[-6:]:
            if log := service.log():
                print(f"--- {service.log_path.name}\n{log[-3000:]}")  # pytest shows it on a failure
        self.store.close()


class ServiceProcess:
    def __init__(self, name, arguments, env, log_path):
        self.port, self.log_path = free_port(), log_path
        self.url = f"http://127.0.0.1:{self.port}"
        self._http = httpx.Client(base_url=self.url, trust_env=False, timeout=10)
        command = [*FDEP, "run", name, "--port", str(self.port), *map(str, arguments)]
        with log_path.open("wb") as log:
            self.process = subprocess.Popen(command, env=env, cwd=ROOT, stdout=log, stderr=log)

    def get(self, path):
        """Waits for the service to listen, and fails if it has ended."""

        def answer():
            assert self.process.poll() is None, (
                f"it ended with {self.process.returncode}:\n{self.log()[-4000:]}"
            )
            try:
                return self._http.get(path)
            except httpx.TransportError:
                return None

        return wait_until(answer, 60, f"an answer from {self.url}{path}")

    def metric(self, name, **labels):
        """The sum of the samples of that name that have those labels; 0 if there are none."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics").text)
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def problems(self):
        """What /readyz says is wrong, by name."""
        answer = self.get("/readyz")
        return {} if answer.is_success else dict(line.split(": ", 1) for line in answer.text.splitlines())

    def wait_ready(self, timeout=60):
        wait_until(lambda: not self.problems(), timeout, lambda: f"readiness: {self.problems()}", every=0.1)
        return self

    def wait_problem(self, name, timeout=60):
        """Returns its message."""
        return wait_until(
            lambda: self.problems().get(name), timeout, lambda: f"{name} in {self.problems()}", 0.1
        )

    def log(self):
        return self.log_path.read_text(errors="replace")

    def stop(self, timeout=30):
        """Sends SIGTERM, and returns the exit code."""
        self.process.terminate()
        return self.process.wait(timeout)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self._http.close()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)
