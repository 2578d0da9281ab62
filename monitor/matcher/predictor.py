"""Keeps each site's event time, picks the onsets out of the stream, and has the forecaster weigh them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, pairwise

import numpy as np
from msgspec import Struct

from alarmbus.alarm import Alarm
from alarmbus.arrays import run_starts
from alarmbus.forecast import Forecast
from alarmcast.cases import INPUT
from alarmcast.forecaster import Forecaster
from alarmcast.onsets import NEVER, Onsets
from alarmcast.tables import Rows
from monitor.matcher.index import ModelIndex
from monitor.matcher.recent import CHATTER, CLEAR, LATE_ONSET, LONGEST_KEPT_MS, ONSET, RecentAlarms, RecentRow
from monitor.matcher.saved import Saved

Candidate = tuple[str, int, float, float, float, float, bool]
"""A follower that might begin. The fields are the leader's site, and then those of a case in `_CANDIDATE`."""
_CANDIDATE = ("pair", "probability", "leaves_notice", "chance", "peak", "by_site")
_ROWS_RECOGNISED = 10_000


class Moment(Struct, gc=False):
    """What one instant brought for one site."""

    time_ms: int
    site: str
    onsets: list[str] = []
    late_onsets: list[str] = []
    candidates: list[Candidate] = []
    peak: float = -1
    """The highest peak among them."""


class StreamPosition(Struct, array_like=True):
    """Where a predictor stands, beyond its rows and clocks."""

    clock_ms: int = NEVER
    horizon_ms: int = round(Forecast().horizon_s * 1000)
    rows: int = 0
    model: tuple[int, int] = (0, 0)
    """Tells the model in use from others."""
    rows_before_model: int = 0


class Predictor:
    def __init__(self, lateness_ms: int) -> None:
        self.position = StreamPosition()
        self.recent = RecentAlarms()
        self.clocks_ms = Saved[str, int]("site", str, int)
        self.behind_ms: dict[str, int] = {}
        self.late: Counter[str] = Counter()
        self.onset_count = 0
        self._lateness_ms = lateness_ms
        self._onsets = Onsets()
        self._began_ms: dict[str, dict[str, int]] = {}
        """The latest onsets of the followed alarms, by site."""
        self._latest_rows: set[tuple[int, str, str, bool]] = set()
        self._earlier_rows: set[tuple[int, str, str, bool]] = set()
        self._forecaster: Forecaster | None = None
        self._followed: frozenset[str] = frozenset()
        self._next_tidy_ms = NEVER

    def restore(self, fields: Mapping[str, bytes], position: StreamPosition) -> None:
        self.position = position
        self.clocks_ms.restore(fields)
        self.recent.restore(fields, position.rows)
        for _, (time_ms, site, name, kind) in self.recent:
            if kind >= ONSET:
                self._began_ms.setdefault(site, {})[name] = time_ms
            alarm = Alarm(time_ms, name, site, kind != CLEAR)
            if not self._is_repeat(alarm):
                self._onsets.observe(alarm, position.horizon_ms)

    def use(self, index: ModelIndex, awaited: Iterable[str]) -> None:
        """Starts from the model's memory, and goes over the rows that the model has not mined.

        The onsets of `awaited` alarms are reported even if they have left the model.
        """
        position, mined_ms = self.position, index.model.forecast.memory.clocks_ms
        end_ms = max(mined_ms.values(), default=0)
        position.horizon_ms = index.horizon_ms
        if position.model != (index.model.version, end_ms):
            position.model, position.rows_before_model = (index.model.version, end_ms), position.rows
            # The last rows are kept, so that chatter is still known as such after a restart.
            self.recent.forget_before(min(end_ms, position.clock_ms) - 2 * index.horizon_ms)
        self._followed = frozenset((*index.plan.number_of_alarm, *awaited))
        self._forecaster = forecaster = Forecaster(index.plan)
        unmined = [
            row
            for number, row in self.recent
            if number >= position.rows_before_model or row[0] > mined_ms.get(row[1], NEVER)
        ]
        forecaster.observe(_as_input(unmined, forecaster))

    def observe(
        self, alarms: Iterable[Alarm], floor: float, is_scored: Callable[[Alarm], bool] | None
    ) -> list[Moment]:
        """The moments with a followed alarm's onset, or a follower whose probability has reached `floor`."""
        instants = self._instants_of(alarms, is_scored)
        forecaster = self._forecaster
        if not instants or not forecaster:
            return []
        rows = list(chain.from_iterable(instants))
        self.recent.add(rows)
        self.position.rows = self.recent.count
        forecaster.take_expired()
        inputs = _as_input(rows, forecaster)
        cases = forecaster.observe(inputs)

        instant_of = [number for number, instant in enumerate(instants) for _ in instant]
        moments: dict[tuple[int, str], Moment] = {}

        def moment_of(row: int, site: str) -> Moment:
            key = instant_of[row], site
            return moments.get(key) or moments.setdefault(key, Moment(rows[row][0], site))

        for row in inputs["onset"].nonzero()[0].tolist():
            _, site, name, kind = rows[row]
            moment = moment_of(row, site)
            (moment.onsets if kind == ONSET else moment.late_onsets).append(name)

        chosen = (cases["speaks"] & (cases["peak"] >= np.float64(floor))).nonzero()[0]
        if len(chosen):
            leaders, sites, *fields = (cases[name][chosen] for name in ("row", "site", *_CANDIDATE))
            leader_rows = leaders.tolist()
            leader_sites = [rows[row][1] for row in leader_rows]
            candidates = list(zip(leader_sites, *(each.tolist() for each in fields), strict=True))
            # The cases that one onset opens on one site lie together.
            starts = run_starts(leaders, sites).nonzero()[0]
            peaks = np.maximum.reduceat(cases["peak"][chosen], starts).tolist()
            spans = pairwise([*starts.tolist(), len(chosen)])
            for (start, stop), site_number, peak in zip(spans, sites[starts].tolist(), peaks, strict=True):
                moment = moment_of(leader_rows[start], forecaster.site_names[site_number])
                moment.candidates += candidates[start:stop]
                moment.peak = max(moment.peak, peak)
        return [moments[key] for key in sorted(moments)]

    def note(self, moment: Moment) -> None:
        """Call it as each moment is dealt with, so that `recent_onsets` knows nothing of later ones."""
        for alarm in (*moment.onsets, *moment.late_onsets):
            self._began_ms.setdefault(moment.site, {})[alarm] = moment.time_ms

    def recent_onsets(self, site: str, alarms: frozenset[str], now_ms: int) -> dict[str, int]:
        """Those of `alarms` that began within the horizon, earliest first."""
        began_ms, since_ms = self._began_ms.get(site, {}), now_ms - self.position.horizon_ms
        onsets = sorted((began_ms[alarm], alarm) for alarm in began_ms.keys() & alarms)
        return {alarm: time_ms for time_ms, alarm in onsets if time_ms >= since_ms}

    def _is_repeat(self, alarm: Alarm) -> bool:
        """A source that has restarted sends its last rows again."""
        row = alarm.time_ms, alarm.site, alarm.name, alarm.active
        if row in self._latest_rows or row in self._earlier_rows:
            return True
        if len(self._latest_rows) == _ROWS_RECOGNISED:
            self._latest_rows, self._earlier_rows = set(), self._latest_rows
        self._latest_rows.add(row)
        return False

    def tidy(self, now_ms: int) -> None:
        """Forgets the alarms and sites that have been silent for long."""
        if now_ms <= self._next_tidy_ms:
            return
        self._next_tidy_ms = now_ms + self.position.horizon_ms + self._lateness_ms
        self._onsets.forget_older()
        since_ms = now_ms - max(LONGEST_KEPT_MS, 2 * self.position.horizon_ms)
        self.recent.forget_before(since_ms)
        for site in [site for site, clock_ms in self.clocks_ms.items() if clock_ms < since_ms]:
            self.clocks_ms.remove(site)
            self._began_ms.pop(site, None)

    def _instants_of(
        self, alarms: Iterable[Alarm], is_scored: Callable[[Alarm], bool] | None
    ) -> list[list[RecentRow]]:
        """Moves the clocks. Returns the followed alarms, in runs that each have one time."""
        clocks_ms, is_onset, followed = self.clocks_ms, self._onsets.observe, self._followed
        horizon_ms, lateness_ms, moved = self.position.horizon_ms, self._lateness_ms, set()
        instants: list[list[RecentRow]] = []
        onsets, last_ms = 0, NEVER
        for alarm in alarms:
            time_ms, site = alarm.time_ms, alarm.site
            delay_ms = clocks_ms.get(site, NEVER) - time_ms
            if delay_ms < 0:
                clocks_ms[site] = time_ms
                moved.add(site)
            elif delay_ms > lateness_ms:
                self.late[site] += 1
            onset = is_onset(alarm, horizon_ms)
            if onset and (is_scored is None or is_scored(alarm)):
                onsets += 1
            if alarm.name in followed and not self._is_repeat(alarm):
                late = delay_ms > lateness_ms
                kind = (LATE_ONSET if late else ONSET) if onset else CHATTER if alarm.active else CLEAR
                if time_ms != last_ms:
                    instants.append([])
                    last_ms = time_ms
                instants[-1].append((time_ms, site, alarm.name, kind))
        self.onset_count += onsets
        clocks_ms.changed |= moved
        for site in moved:
            self.position.clock_ms = max(
                self.position.clock_ms, clocks_ms[site] + self.behind_ms.get(site, 0)
            )
        # Partitions bring the alarms of one instant in any order.
        for instant in instants:
            if len(instant) > 1:
                instant.sort(key=lambda row: (row[1], row[2], -row[3]))
        return instants


def _as_input(rows: list[RecentRow], forecaster: Forecaster) -> Rows:
    site_number, number_of = forecaster.site_number, forecaster.plan.number_of_alarm.get
    return np.array(
        [
            (
                time_ms,
                site_number(site),
                number_of(name, -1),
                kind != CLEAR,
                kind >= ONSET,
                kind == ONSET,
                False,
            )
            for time_ms, site, name, kind in rows
        ],
        INPUT,
    )
