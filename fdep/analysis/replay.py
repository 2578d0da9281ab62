"""History, run as if it were live: the same miner and matcher, on the log's own clock."""

from collections.abc import Callable, Iterator

import numpy as np
from msgspec.structs import replace

from alarmbus.errors import FdepError
from alarmbus.log import AlarmLog
from alarmbus.model import Model
from alarmbus.settings import Settings
from alarmbus.settings.maintenance import Period
from alarmbus.times import iso, span_ms
from alarmbus.warning import WarningEvent
from fdep.analysis.progress import Progress, unheard
from miner.mining import mine
from monitor.matcher import Matcher

_ALARMS_AT_ONCE = 20_000


class Timeline:
    """A log from `since_ms` on, in stretches, each with the model that the miner had published by then.

    The models are `described` only if people will read them, as that takes as long as the rest of a mining.
    """

    def __init__(
        self,
        log: AlarmLog,
        settings: Settings,
        since_ms: int | None,
        model: Model | None = None,
        described: bool = False,
    ) -> None:
        if not len(log):
            raise FdepError("the log holds no alarms")
        self.since_ms = int(log.time_ms[0]) if since_ms is None else since_ms
        self.end_ms = int(log.time_ms[-1])
        if self.since_ms > self.end_ms:
            raise FdepError(
                f"there is nothing to replay from {iso(self.since_ms)}: the log ends at {iso(self.end_ms)}"
            )
        if model and model.groups and not model.forecast.clusters:
            raise FdepError("that model has no forecast to warn from: mine it without --select all")
        self._log, self._settings, self._fixed = log, settings, model is not None
        self._described, self._mined_with = described, settings.maintenance
        self.declared: tuple[Period, ...] = ()
        """The maintenance that people have declared on a console since the start."""
        self._row = int(np.searchsorted(log.time_ms, self.since_ms))
        self._mined_ms = self.since_ms
        self.model = model or self._mine(None)

    def prepare(self, matcher: Matcher) -> None:
        """Gives a new matcher the first model, and the switches of maintenance as they stand."""
        maintenance = self._settings.maintenance.in_force((), self._settings.source.aliases)
        switches = {switch.alarm for switch in maintenance.while_active}
        past = self._log[: self._row]
        matcher.observe(past[np.array([name in switches for name in past.names], np.bool_)[past.alarm]])
        matcher.use(self.model)

    def stretches(self, until_ms: int, progress: Progress = unheard) -> Iterator[tuple[Model, AlarmLog]]:
        """The alarms not yet given out, up to and including `until_ms`. No stretch splits an instant."""
        times = self._log.time_ms
        while self._row < len(times) and times[self._row] <= until_ms:
            # The miner would have run in a silence too, but only its last run before an alarm can matter.
            runs = (int(times[self._row]) - self._mined_ms) // self._pause_ms()
            if runs and not self._fixed:
                self._mined_ms += runs * self._pause_ms()
                self.model = self._mine(self.model)
                continue
            last_ms = min(until_ms, int(times[min(self._row + _ALARMS_AT_ONCE, len(times) - 1)]))
            if not self._fixed:
                last_ms = min(last_ms, self._mined_ms + self._pause_ms() - 1)
            start, self._row = self._row, int(np.searchsorted(times, last_ms, side="right"))
            yield self.model, self._log[start : self._row]
            progress((last_ms - self.since_ms) / max(self.end_ms - self.since_ms, 1))

    def _pause_ms(self) -> int:
        return span_ms(self._settings.mining.pause(bool(self.model.groups), self.model.history_ms))

    def _mine(self, previous: Model | None) -> Model:
        past = self._log.between(end_ms=self._mined_ms)
        # As in Redis, the window ends at the newest alarm: a long shutdown does not empty it.
        if len(past):
            past = past.between(int(past.time_ms[-1]) - span_ms(self._settings.mining.window))
        maintenance = self._settings.maintenance.in_force(self.declared, {})
        settings = self._settings.model_copy(update={"maintenance": maintenance})
        carry_on, self._mined_with = maintenance == self._mined_with, maintenance
        model = mine(past, settings, previous, carry_on=carry_on, described=self._described)
        return replace(model, version=previous.version + 1 if previous else 1)


class Replay:
    """Iterate it for every warning event, or step it with `run_until`. A given `model` is never re-mined."""

    def __init__(
        self,
        log: AlarmLog,
        settings: Settings,
        since_ms: int | None = None,
        model: Model | None = None,
        described: bool = True,
    ) -> None:
        self._timeline = Timeline(log, settings, since_ms, model, described)
        self.since_ms, self.end_ms = self._timeline.since_ms, self._timeline.end_ms
        self.log, self.settings = log, settings
        self.on_alarms: Callable[[Model, AlarmLog], None] = lambda model, alarms: None
        """Hears of each stretch of alarms, just before it is matched."""
        self.matcher = Matcher(settings)
        self._timeline.prepare(self.matcher)

    @property
    def model(self) -> Model:
        return self._timeline.model

    def run_until(self, time_ms: int) -> list[WarningEvent]:
        return [*self._events(time_ms), *self.matcher.advance(time_ms)]

    def __iter__(self) -> Iterator[WarningEvent]:
        return self.events()

    def events(self, progress: Progress = unheard) -> Iterator[WarningEvent]:
        """To the end of the log, and on until the last warning has expired."""
        yield from self._events(self.end_ms, progress)
        yield from self.matcher.finish()

    def _events(self, until_ms: int, progress: Progress = unheard) -> Iterator[WarningEvent]:
        self._timeline.declared = self.matcher.silences.maintenance
        for model, alarms in self._timeline.stretches(until_ms, progress):
            self.on_alarms(model, alarms)
            self.matcher.use(model)
            yield from self.matcher.observe(alarms)
