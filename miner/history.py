"""The members' alarms in event time, which the matrix is too coarse for."""

from functools import cached_property

import numpy as np

from alarmbus.arrays import Flags, Floats, Ints, fading_sums, run_ends, run_starts
from alarmbus.forecast import RATE_MEMORY_MS, Latest
from alarmbus.log import AlarmLog


class History:
    """Activations, sorted by alarm, site and time. An onset is one that ends a quiet horizon."""

    def __init__(self, log: AlarmLog, horizon_ms: int) -> None:
        self.log, self.horizon_ms = log, horizon_ms
        # Ranks stand in for times, so that (alarm, site, time) fits in one integer.
        instant = np.cumsum(run_starts(log.time_ms)) - 1
        self._instants = len(log)
        key = self.key(log.alarm.astype(np.int64), log.site.astype(np.int64), instant)
        order = np.argsort(key)
        fired = order[log.active[order]]
        self._keys, self._clear_keys = key[fired], key[order[~log.active[order]]]
        self.alarm, self.site = log.alarm[fired].astype(np.int64), log.site[fired].astype(np.int64)
        self.time_ms, self.instant = log.time_ms[fired], instant[fired]
        self.clearing = np.bincount(log.alarm[~log.active], minlength=len(log.names)) > 0

        self._starts = run_starts(self.alarm, self.site)
        is_onset = self._starts | (np.diff(self.time_ms, prepend=0) > horizon_ms)
        self.onsets = np.flatnonzero(is_onset)
        self.onset_starts = np.searchsorted(self.alarm[self.onsets], np.arange(len(log.names) + 1))
        self._onset_number = np.cumsum(is_onset) - 1
        quiet_ms = np.diff(self.time_ms[self.onsets], prepend=0).clip(0)
        kept = np.exp(-quiet_ms / RATE_MEMORY_MS) * ~self._starts[self.onsets]
        self._rates = fading_sums(np.ones(len(kept)), kept)

    def key(self, alarm: Ints, site: Ints, instant: Ints) -> Ints:
        return (alarm * len(self.log.sites) + site) * self._instants + instant

    def around(self, keys: Ints) -> tuple[Ints, Ints]:
        """That alarm's activations on that site: the last up to each key, and the next after it. Or -1."""
        after = np.searchsorted(self._keys, keys, side="right")
        return self._if_same(self._keys, after - 1, keys), self._if_same(self._keys, after, keys)

    def standing(self, activation: Ints, keys: Ints) -> Flags:
        """Whether each activation was still waiting for its clear at its key."""
        standing: Flags = (activation >= 0) & (keys < self._stands_until[activation])
        return standing

    @cached_property
    def _stands_until(self) -> Ints:
        """The key of each activation's clear. If the alarm fires again first, the clear was lost."""
        is_last = run_ends(self._starts)
        end = np.where(is_last, (self._keys // self._instants + 1) * self._instants, np.roll(self._keys, -1))
        clear = np.append(self._clear_keys, np.iinfo(np.int64).max)[
            np.searchsorted(self._clear_keys, self._keys)
        ]
        return np.where(clear < end, clear, np.where(is_last & self.clearing[self.alarm], end, self._keys))

    def rate(self, activation: Ints, time_ms: Ints) -> Floats:
        """Recent onsets at `time_ms`, given the last activation up to then."""
        onset = self._onset_number[activation]
        quiet_ms = (time_ms - self.time_ms[self.onsets[onset]]).clip(0)
        return np.where(activation >= 0, self._rates[onset] * np.exp(-quiet_ms / RATE_MEMORY_MS), 0)

    def latest(self) -> dict[str, dict[str, Latest]]:
        last = np.flatnonzero(run_ends(self._starts))
        onset = self._onset_number[last]
        at_end = self.key(self.alarm[last], self.site[last], np.full(len(last), self._instants - 1))
        cleared = self.clearing[self.alarm[last]] & ~self.standing(last, at_end)
        columns = (self.time_ms[last], self.time_ms[self.onsets[onset]], self._rates[onset].round(4), cleared)
        states = map(Latest, *(column.tolist() for column in columns))
        latest: dict[str, dict[str, Latest]] = {}
        for site, alarm, state in zip(
            self.site[last].tolist(), self.alarm[last].tolist(), states, strict=True
        ):
            latest.setdefault(self.log.sites[site], {})[self.log.names[alarm]] = state
        return latest

    def _if_same(self, keys: Ints, found: Ints, wanted: Ints) -> Ints:
        inside = found.clip(0, len(keys) - 1)
        same = (inside == found) & (keys[inside] // self._instants == wanted // self._instants)
        return np.where(same, found, -1)
