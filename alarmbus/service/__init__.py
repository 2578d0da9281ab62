"""What makes a loop a service: metrics, health, readiness, logs and a clean stop."""

import gc
import logging
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)

from alarmbus.service.http import Answer, serving
from alarmbus.service.logs import configure_logging
from alarmbus.service.metrics import Registry
from alarmbus.service.problems import Problems
from alarmbus.settings.service import ServiceSettings

DEFAULT_PORTS = {"console": 9470, "miner": 9471, "monitor": 9472, "bridge": 9473}
_TEXT = "text/plain; charset=utf-8"

log = logging.getLogger(__name__)


class Service:
    """Making one starts nothing. It is unready until its first `beat`."""

    def __init__(self, name: str, settings: ServiceSettings) -> None:
        self.name = name
        self.registry = Registry()
        self.problems = Problems(self.registry)
        self.stopping = threading.Event()
        self._stall_after_s = settings.stall_after.total_seconds()
        self._beat_s = time.monotonic()
        self.problems.watch("stalled", lambda: self._stalled() is not None)
        disable_created_metrics()  # type: ignore[no-untyped-call]
        ProcessCollector(registry=self.registry)
        ready = self.registry.gauge("ready", "1 while /readyz answers 200.")
        ready.set_function(lambda: self.answer("/readyz").status == 200)

    def beat(self) -> None:
        """The main loop calls this at the end of each turn, even while it waits for a server."""
        self._beat_s = time.monotonic()
        self.problems.starting = False

    def answer(self, path: str) -> Answer:
        """For /metrics, /healthz and /readyz. Safe from any thread."""
        if path == "/metrics":
            return Answer(200, CONTENT_TYPE_PLAIN_0_0_4, generate_latest(self.registry))
        if path not in ("/healthz", "/readyz"):
            return Answer(404, _TEXT, b"Try /metrics, /healthz or /readyz.\n")
        problems = self.problems.unready() if path == "/readyz" else {}
        if stalled := self._stalled():
            problems["stalled"] = stalled
        lines = "".join(f"{name}: {message}\n" for name, message in problems.items())
        return Answer(503 if problems else 200, _TEXT, (lines or "ok\n").encode())

    def _stalled(self) -> str | None:
        still_s = time.monotonic() - self._beat_s
        return f"the main loop has not turned for {still_s:.0f} s" if still_s > self._stall_after_s else None


@contextmanager
def running(name: str, settings: ServiceSettings, listen: bool = True) -> Iterator[Service]:
    """Sets up logging, serves HTTP, and has SIGTERM and SIGINT set `stopping`. For the main thread.

    A second signal ends the process at once.
    """
    configure_logging(name, settings)
    service = Service(name, settings)
    gc.freeze()  # Or each full collection would stop the loop to walk through all that was imported.

    def stop(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        # The main thread may hold the event's lock just now, so setting it here could deadlock.
        threading.Thread(target=service.stopping.set).start()

    before = {number: signal.signal(number, stop) for number in (signal.SIGTERM, signal.SIGINT)}
    port = DEFAULT_PORTS[name] if settings.port is None else settings.port
    try:
        if listen:
            with serving(settings.host, port, service.answer) as url:
                log.info("the %s serves /metrics, /healthz and /readyz at %s", name, url)
                yield service
        else:
            yield service
        log.info("the %s has stopped", name)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
