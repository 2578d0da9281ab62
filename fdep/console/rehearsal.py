"""A replay shown on the console, with no servers: the same pages, fed from memory on the replay's clock."""

import math
import sys
import threading
import time
from collections.abc import Callable, Sequence

from alarmbus.errors import FdepError
from alarmbus.incident import RecordedCause
from alarmbus.problems import Problem
from alarmbus.service import running
from alarmbus.settings import Settings
from alarmbus.silences import Silences
from alarmbus.warning import WarningEvent
from fdep.analysis.progress import Progress, unheard
from fdep.analysis.replay import Replay
from fdep.console.backends.memory import MemoryBackend
from fdep.console.health import UpstreamStatus
from fdep.console.rehearsal_incidents import RehearsalIncidents
from fdep.console.server import serving

MAX_SPEED = 1_000_000
_STEP_S = 0.05
_LONGEST_STEP_S = 0.5
_ENDED = Problem("feed", "The replay has ended", "Its history can still be read.")

Listener = Callable[[list[WarningEvent]], None]


class Rehearsal:
    """Does for a memory back end what the miner and the monitor do for Redis."""

    def __init__(
        self,
        replay: Replay,
        speed: float,
        causes: Sequence[RecordedCause] = (),
        progress: Progress = unheard,
    ) -> None:
        """`causes` is the downtime log. `progress` follows the forming of the earlier incidents."""
        if not 0 < speed <= MAX_SPEED:
            raise FdepError(f"--speed should be above 0 and at most {MAX_SPEED:,}")
        self.replay = replay
        self._speed = speed
        self._time_ms: float = replay.since_ms
        self.backend = MemoryBackend(self._upstream())
        self.backend.publish(replay.model)
        self._incidents = RehearsalIncidents(replay, self.backend.incidents, causes, progress)

    @property
    def ended(self) -> bool:
        log_ended = self._time_ms > self.replay.end_ms
        return log_ended and self.replay.matcher.next_expiry_ms is None and not self._incidents.any_open

    def run_until(self, time_ms: float) -> list[WarningEvent]:
        replay, backend = self.replay, self.backend
        silences = Silences.of(backend.decisions.in_force())
        if silences != replay.matcher.silences:
            replay.matcher.silences = silences
        events = replay.run_until(math.floor(time_ms))
        self._time_ms = time_ms
        if replay.model is not backend.models()[0]:
            backend.publish(replay.model)
        backend.append(events)
        self._incidents.run_until(math.floor(time_ms))
        backend.add_scores(replay.matcher.take_score()[0])
        backend.set_upstream(self._upstream())
        return events

    def serve(self, settings: Settings, listener: Listener = lambda events: None) -> None:
        """Plays it on the console, which stays up after the end, until SIGINT or SIGTERM."""
        with (
            running("console", settings.service, listen=False) as service,
            serving(self.backend, settings, service, settings.service.port) as url,
        ):
            print(f"The console is at {url} (Ctrl-C stops it).", file=sys.stderr, flush=True)
            self._play(service.stopping, listener)
            service.stopping.wait()

    def _play(self, stopping: threading.Event, listener: Listener) -> None:
        last_s = time.monotonic()
        while not self.ended and not stopping.wait(_STEP_S):
            # The clock waits for a long re-mining, so that the screen is never behind it.
            now_s = time.monotonic()
            step_s, last_s = min(now_s - last_s, _LONGEST_STEP_S), now_s
            listener(self.run_until(self._time_ms + 1000 * step_s * self._speed))

    def _upstream(self) -> UpstreamStatus:
        time_ms = math.floor(self._time_ms)
        if self.ended:
            return UpstreamStatus(time_ms, time_ms, speed=0, rehearsal=True, problems=(_ENDED,))
        return UpstreamStatus(time_ms, time_ms, self._speed, rehearsal=True)
