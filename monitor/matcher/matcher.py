"""Alarms in, warning events out: the predictor and the warnings' lifecycle, on one clock."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import convert, msgpack

from alarmbus.alarm import Alarm
from alarmbus.formats import check_format
from alarmbus.model import Model
from alarmbus.settings import Settings
from alarmbus.settings.warnings import WarningSettings
from alarmbus.silences import Silences
from alarmbus.times import DAY_MS, MINUTE_MS, span_ms
from alarmbus.upgrades import upgraded_matcher_state
from alarmbus.warning import Tally, WarningEvent
from alarmcast.onsets import NEVER
from monitor.matcher.events import EventWriter
from monitor.matcher.index import ModelIndex
from monitor.matcher.lifecycle import Lifecycle, Listener
from monitor.matcher.policy import Policy
from monitor.matcher.predictor import Predictor, StreamPosition
from monitor.matcher.saved import Saved
from monitor.matcher.scorekeeper import Scorekeeper
from monitor.matcher.silencing import Silencing

STATE_FORMAT = 2
_POSITION_FIELD = "clock"
_SETTLE_EVERY_MS = MINUTE_MS


class Matcher:
    """Give it every alarm of the sites that it watches, in time order as far as that is possible."""

    def __init__(self, settings: Settings, policies: Sequence[tuple[WarningSettings, Listener]] = ()) -> None:
        """`policies` share one forecast. Their listeners take the place of the events and the score."""
        self.silences = Silences()
        self.stale_before_ms: int | None = None
        """The wall clock, if any. A warning that expired before it is stale, and shelves end by it."""
        self._index: ModelIndex | None = None
        self._predictor = Predictor(span_ms(settings.warnings.max_lateness))
        self._silencing = Silencing(settings)
        self._events, self._score = EventWriter(), Scorekeeper()
        self._lifecycles = [
            Lifecycle(
                Policy(bars), self._predictor, self._silencing, listener, None if policies else self._score
            )
            for bars, listener in policies or [(settings.warnings, self._events)]
        ]
        self._own = self._lifecycles[0]
        self._floor = min(each.policy.floor for each in self._lifecycles)
        self._unsaved: dict[str, bytes | None] = {}
        self._saved_position = b""
        self._review_at_ms: int | None = None
        self._settle_at_ms = NEVER

    @property
    def model(self) -> Model | None:
        return self._index.model if self._index else None

    @property
    def late(self) -> Counter[str]:
        """By site, the alarms that came more than `warnings.max_lateness` after that site's latest."""
        return self._predictor.late

    @property
    def clock_ms(self) -> int | None:
        """The latest event time, by the plant's clock."""
        clock_ms = self._predictor.position.clock_ms
        return None if clock_ms == NEVER else clock_ms

    @property
    def open_count(self) -> int:
        return len(self._own.open)

    @property
    def next_expiry_ms(self) -> int | None:
        """Advancing to any later time gives an event. None if no warning is open."""
        return self._own.next_deadline_ms

    def use(self, model: Model) -> None:
        """Open warnings stay open."""
        if model is not self.model:
            self._index = ModelIndex.shared(model, with_unproven=self._floor == 0)
            self._take_up(self._index)

    def set_behind(self, behind_ms: Mapping[str, int]) -> None:
        """Says how far the clocks of some sites are behind the plant's. Their warnings age by their own."""
        self._predictor.behind_ms = dict(behind_ms)
        for lifecycle in self._lifecycles:
            lifecycle.reindex()

    def observe(self, alarms: Iterable[Alarm]) -> list[WarningEvent]:
        """Alarms with the same time are matched together, if they come in one call."""
        self._heed_people()
        for switches, part in self._silencing.parts(alarms):
            if switches:
                self._throw(switches)
            self._match(part)
        return self._events_until(self._predictor.position.clock_ms)

    def advance(self, now_ms: int) -> list[WarningEvent]:
        """Lets time pass on a quiet stream. The clocks stay put, so this never makes an alarm late."""
        self._heed_people()
        return self._events_until(max(now_ms, self._predictor.position.clock_ms))

    def finish(self) -> list[WarningEvent]:
        """Closes every warning and settles every prediction, as if no alarm ever came again."""
        return self._events_until(-NEVER)

    def take_score(self) -> tuple[dict[str, Tally], Tally, int]:
        """Since the last call: settled predictions by group and in total, and the onsets of all alarms."""
        onsets, self._predictor.onset_count = self._predictor.onset_count, 0
        return *self._score.take(), onsets

    def take_changes(self) -> dict[str, bytes | None]:
        """The fields of the state that have changed since the last call. None means removed."""
        changes, self._unsaved = self._unsaved, {}
        for part in self._saved:
            changes |= part.take_changes()
        position = msgpack.encode((STATE_FORMAT, self._predictor.position))
        if changes or (position != self._saved_position and self.clock_ms is not None):
            changes[_POSITION_FIELD] = self._saved_position = position
        return changes

    def restore(self, fields: Mapping[str, bytes]) -> None:
        """Takes up the state that all the changes so far add up to. For a new matcher."""
        if _POSITION_FIELD not in fields:
            return
        found = msgpack.decode(fields[_POSITION_FIELD])[0]
        check_format("the monitor's state", found, STATE_FORMAT)
        if found < STATE_FORMAT:
            old, fields = fields, upgraded_matcher_state(fields)
            self._unsaved = {**dict.fromkeys(old), **fields}
        self._predictor.restore(fields, convert(msgpack.decode(fields[_POSITION_FIELD])[1], StreamPosition))
        for part in (self._own.open, self._score.open, self._silencing.switches):
            part.restore(fields)
        self._own.reindex()
        self._review_at_ms = NEVER
        if self._index:
            self._take_up(self._index)

    @property
    def _saved(self) -> tuple[Saved[Any, Any], ...]:
        recent, clocks_ms = self._predictor.recent.blocks, self._predictor.clocks_ms
        return recent, clocks_ms, self._own.open, self._score.open, self._silencing.switches

    def _take_up(self, index: ModelIndex) -> None:
        awaited = {alarm for _, alarm in self._score.open}
        for lifecycle in self._lifecycles:
            lifecycle.policy.use(index)
            awaited.update(*(warning.promised for warning in lifecycle.open.values()))
        self._predictor.use(index, awaited)
        self._apply_silences()

    def _heed_people(self) -> None:
        self._silencing.wall_ms = self.stale_before_ms
        if self.silences is not self._silencing.silences:
            self._apply_silences()

    def _apply_silences(self) -> None:
        position = self._predictor.position
        self._silencing.apply(self.silences, self.model, position.clock_ms - 2 * DAY_MS - position.horizon_ms)
        self._review_at_ms = NEVER

    def _throw(self, switches: list[Alarm]) -> None:
        now_ms = switches[0].time_ms + self._predictor.behind_ms.get(switches[0].site, 0)
        for lifecycle in self._lifecycles:
            lifecycle.pass_time(now_ms)
        for switch in switches:
            self._silencing.throw(switch)
        for lifecycle in self._lifecycles:
            lifecycle.review_silences(now_ms)

    def _match(self, alarms: Iterable[Alarm]) -> None:
        silencing, behind_ms = self._silencing, self._predictor.behind_ms

        def is_scored(alarm: Alarm) -> bool:
            return not silencing.in_maintenance(alarm.site, alarm.name, alarm.time_ms)

        moments = self._predictor.observe(
            alarms, self._floor, is_scored if silencing.any_maintenance else None
        )
        if self._index:
            for moment in moments:
                self._predictor.note(moment)
                # A moment without onsets is by the clock of a linked site.
                now_ms = moment.time_ms + (behind_ms.get(moment.site, 0) if moment.onsets else 0)
                for lifecycle in self._lifecycles:
                    lifecycle.step(moment, now_ms, self._index)

    def _events_until(self, now_ms: int) -> list[WarningEvent]:
        wall_ms = self.stale_before_ms or now_ms
        review = self._review_at_ms is not None and wall_ms >= self._review_at_ms
        if review:
            self._review_at_ms = self._silencing.silencer.next_end_ms(wall_ms)
        for lifecycle in self._lifecycles:
            lifecycle.pass_time(now_ms)
            if review:
                lifecycle.review_silences(now_ms)
        if now_ms >= self._settle_at_ms:
            self._settle_at_ms = now_ms + _SETTLE_EVERY_MS
            slowest_ms = now_ms - max(self._predictor.behind_ms.values(), default=0)
            self._score.settle_before(slowest_ms, self._predictor.position.horizon_ms)
            self._predictor.tidy(slowest_ms)
        return self._events.take()
