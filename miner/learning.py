"""Learns a forecast by running the window through the very loop that the monitor runs."""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from alarmbus.arrays import Ints, order_by, run_starts
from alarmbus.forecast import MIN_FOLLOWED, Forecast, Pair, unknown_delays_s
from alarmbus.log import AlarmLog
from alarmcast.cases import INPUT
from alarmcast.forecaster import Forecaster, Plan
from alarmcast.signals import Signals, last_leader_share
from alarmcast.tables import Rows
from miner.weights import fitted_weights

_MOST_EXAMPLES = 60_000
_ROWS_AT_ONCE = 20_000

Links = Sequence[tuple[str, str]]


class Learning:
    """One run of a forecast over rows of its alarms. `end_ms` is the end of the window."""

    def __init__(self, forecast: Forecast, links: Links, log: AlarmLog, end_ms: int, refresh_ms: int) -> None:
        """`refresh_ms` is how old a model gets, and so how old the shared track records are in live use."""
        self._forecast, self._log, self._end_ms, self._refresh_ms = forecast, log, end_ms, refresh_ms
        self._links, self._forecaster = links, Forecaster(Plan(forecast, links))

    def afresh(self, skim: bool = True) -> Forecast:
        """For a forecast that has only its pairs and clusters so far.

        Only the latest cases are fitted to, so it may `skim` those that seem too early to be among them.
        """
        pairs, rows, hits = self._forecaster.plan.pairs, self._rows(), []
        counts, examples, left = np.zeros(len(pairs), np.int64), _Examples(), len(rows)
        for part in self._parts(rows):
            left -= len(part)
            part["skimmed"] = skim and examples.seen / (len(rows) - left) * left > 2 * _MOST_EXAMPLES
            cases = self._settle(part)
            np.add.at(counts, cases["pair"], 1)
            came = np.flatnonzero(cases["delay_ms"] > 0)
            hits.append([cases[field][came] for field in ("pair", "delay_ms", "was_last")])
            examples.add(cases)
        signals, delay_ms, prediction = examples.latest()
        if not signals[:, Signals._fields.index("base")].all():
            return Learning(self._forecast, self._links, self._log, self._end_ms, self._refresh_ms).afresh(
                skim=False
            )
        notice_ms = self._forecaster.plan.wiring.notice_ms
        weights, notice_weights = fitted_weights(signals, delay_ms, prediction, notice_ms)
        return self._finished(
            pairs=_with_outcomes(pairs, counts, np.hstack(hits), self._forecast),
            weights=weights,
            notice_weights=notice_weights,
            rows_fitted=len(self._log),
        )

    def carried_on(self) -> Forecast:
        """For a learnt forecast and the rows that have come since. Its weights and delays stay."""
        pairs = self._forecaster.plan.pairs
        cases, followed = np.zeros((2, len(pairs)), np.int64)
        for settled in map(self._settle, self._parts(self._rows())):
            np.add.at(cases, settled["pair"], 1)
            np.add.at(followed, settled["pair"][settled["delay_ms"] > 0], 1)
        counted = tuple(
            replace(pair, followed=pair.followed + came, cases=pair.cases + more) if more else pair
            for pair, came, more in zip(pairs, followed.tolist(), cases.tolist(), strict=True)
        )
        return self._finished(pairs=counted, rows_since=self._forecast.rows_since + len(self._log))

    def _parts(self, rows: Rows) -> list[Rows]:
        """Whole instants, with a cut wherever a mining would have been."""
        time_ms = rows["time_ms"]
        starts = run_starts(time_ms // self._refresh_ms)
        starts[np.searchsorted(time_ms, time_ms[::_ROWS_AT_ONCE])] = True
        return [rows[start:stop] for start, stop in pairwise([*np.flatnonzero(starts).tolist(), len(rows)])]

    def _settle(self, part: Rows) -> Rows:
        """The cases whose horizon passes during these rows, in time order."""
        self._forecaster.observe(part)
        expired = self._forecaster.take_expired()
        # Only alarms that come out of order leave a case void, so this seldom has to copy.
        is_settled = expired["delay_ms"] >= 0
        settled = expired if is_settled.all() else expired.compress(is_settled)
        self._forecaster.share(settled)
        return settled

    def _rows(self) -> Rows:
        """The log, and then a row that is no alarm and brings the time up to the end."""
        log, forecaster = self._log, self._forecaster
        alarms = np.array([forecaster.plan.number_of_alarm.get(name, -1) for name in log.names], np.int32)
        sites = np.array([forecaster.site_number(site) for site in log.sites], np.int32)
        rows = np.zeros(len(log) + 1, INPUT)
        rows["time_ms"], rows["alarm"] = (
            np.append(log.time_ms, self._end_ms),
            np.append(alarms[log.alarm], -1),
        )
        rows["site"][:-1] = sites[log.site]
        rows["active"][:-1] = rows["onset"][:-1] = rows["leads"][:-1] = log.active
        return rows

    def _finished(self, **learnt: object) -> Forecast:
        log = self._log
        # Later rows overwrite earlier ones, which leaves each site's last.
        clocks_ms = dict(zip(log.site.tolist(), log.time_ms.tolist(), strict=True))
        clocks = self._forecast.memory.clocks_ms | {log.sites[site]: at for site, at in clocks_ms.items()}
        return replace(self._forecast, memory=self._forecaster.memory(clocks), **learnt)


class _Examples:
    """The latest cases that the weights can be fitted to."""

    def __init__(self) -> None:
        self.seen = self._kept = 0
        self._parts = deque[list[NDArray[Any]]]()

    def add(self, cases: Rows) -> None:
        # A pair's first cases are here only because it later proved itself, which would flatter it.
        fair = np.flatnonzero(cases["speaks"] & (cases["followed_before"] >= MIN_FOLLOWED))
        self._parts.append([cases[field][fair] for field in ("signals", "delay_ms", "prediction")])
        self.seen, self._kept = self.seen + len(fair), self._kept + len(fair)
        while self._kept - len(self._parts[0][0]) >= _MOST_EXAMPLES:
            self._kept -= len(self._parts.popleft()[0])

    def latest(self) -> list[NDArray[Any]]:
        """Their signals, delays and predictions. The signals of a skimmed case are all 0."""
        return [np.concatenate(each)[-_MOST_EXAMPLES:] for each in zip(*self._parts, strict=True)]


def _with_outcomes(pairs: Sequence[Pair], cases: Ints, hits: Ints, forecast: Forecast) -> tuple[Pair, ...]:
    """`hits` has three rows: the pair of each case that came true, its delay, and whether it was the last."""
    pair, delay_ms, was_last = hits
    followed, last = np.bincount(pair, minlength=len(pairs)), np.bincount(pair, was_last, len(pairs))
    sorted_s = np.append(delay_ms[order_by(pair, delay_ms)] / 1000, 0)
    places = (np.cumsum(followed) - followed)[:, None] + np.rint((followed[:, None] - 1) * [0.1, 0.5, 0.9])
    delays_s = np.where(followed[:, None], sorted_s[places.astype(int)], unknown_delays_s(forecast.horizon_s))
    return tuple(
        replace(each, followed=came, cases=count, delays_s=tuple(delays), last_leader=round(share, 3))
        for each, came, count, delays, share in zip(
            pairs,
            followed.tolist(),
            cases.tolist(),
            delays_s.tolist(),
            map(last_leader_share, last.tolist(), followed.tolist()),
            strict=True,
        )
    )
