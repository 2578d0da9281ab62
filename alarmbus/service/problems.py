"""What is wrong with one service, by name. `alarmbus.problems` says how that reaches people."""

import logging
import time
from collections.abc import Callable

from alarmbus.problems import OUTSIDE_PROBLEMS
from alarmbus.service.metrics import Registry
from alarmbus.text import plain

log = logging.getLogger(__name__)


class Problems:
    """Each problem is logged when it comes and when it goes, so a loop may report or clear it on every turn.

    Names are metric labels: take them from a fixed few, such as `redis`, `kafka` and `no_model`.
    """

    def __init__(self, registry: Registry) -> None:
        self.starting = True
        self._messages: dict[str, str] = {}
        self._held_until_s: dict[str, float] = {}
        self._gauge = registry.gauge("problem", "1 while the service has this problem.", "problem")
        self._last_seen = registry.gauge(
            "problem_last_seen_timestamp_seconds",
            "When the service last had this problem, however briefly.",
            "problem",
        )

    def watch(self, name: str, is_present: Callable[[], bool]) -> None:
        """For a problem that the main loop cannot report. It shows in the gauges only."""
        self._gauge.labels(name).set_function(is_present)
        self._last_seen.labels(name).set_function(lambda: time.time() * is_present())

    def report(self, name: str, message: object, hold_s: float = 0) -> None:
        """For `hold_s` it cannot be cleared, so that people see a fault that was over in a moment."""
        self._held_until_s[name] = time.monotonic() + hold_s
        if name not in self._messages:
            log.warning("%s", message, extra={"problem": name})
            self._gauge.labels(name).set(1)
            self._last_seen.labels(name).set_function(time.time)
        self._messages[name] = plain(str(message))

    def clear(self, name: str) -> None:
        if name in self._messages and time.monotonic() >= self._held_until_s[name]:
            del self._messages[name]
            log.info("the problem '%s' has cleared", name, extra={"problem": name})
            self._gauge.labels(name).set(0)
            cleared_s = time.time()
            self._last_seen.labels(name).set_function(lambda: cleared_s)

    def update(self, name: str, message: object | None) -> None:
        """Reports the message, or clears the problem if there is none."""
        if message is None:
            self.clear(name)
        else:
            self.report(name, message)

    def current(self) -> dict[str, str]:
        return self._messages | self.unready()

    def unready(self) -> dict[str, str]:
        """Those that make the service unready."""
        own = {name: text for name, text in dict(self._messages).items() if name not in OUTSIDE_PROBLEMS}
        return own or ({"starting": "the service is starting"} if self.starting else {})
