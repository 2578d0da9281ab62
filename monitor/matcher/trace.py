"""What is remembered of one member alarm on one site, and the chance that it is about to begin."""

from math import exp, log, tanh
from operator import mul

from msgspec import Struct

from alarmbus.forecast import (
    KEY_MASK,
    RATE_MEMORY_MS,
    SITE_MEMORY,
    Latest,
    aged,
    narrowed,
    signals,
)
from monitor.matcher.index import Cue, Index

NEVER = -(2**62)
_MAX_RECORDS = 256


class OpenCase(Struct, array_like=True, gc=False):
    """A leader has begun, and it is not yet known whether this alarm follows."""

    time_ms: int
    seen_key: int
    chance: float
    long_wait_s: float
    keys: list[int]
    """The track records that the outcome goes into."""


class Trace(Struct, array_like=True):
    fired_ms: int = NEVER
    began_ms: int = NEVER
    rate: float = 0.0
    cleared: bool = False
    clears: bool = False
    """Whether this alarm is known to send clears. If not, it cannot be known to be standing."""
    cases: list[OpenCase] = []
    records: dict[int, tuple[float, float, int]] = {}
    """Track records that are newer than the model's: followed, cases, and the time of the last case."""
    model_ms: int = NEVER
    """The end of the window of the model that it last caught up with."""

    def catch_up(self, index: Index, latest: Latest | None, clears: bool, now_ms: int) -> None:
        """Takes from a new model what it knows better, and forgets what it has already counted."""
        self.model_ms = index.last_ms
        if self.fired_ms == NEVER:
            self.clears = self.clears or clears
        if latest and self.fired_ms <= latest.fired_ms < now_ms:
            self.cleared = latest.cleared or (self.cleared and self.fired_ms == latest.fired_ms)
            self.fired_ms, self.began_ms, self.rate = latest.fired_ms, latest.began_ms, latest.rate
        counted_ms = index.last_ms - index.horizon_ms
        self.cases = [case for case in self.cases if case.time_ms > counted_ms]
        self.records = {key: record for key, record in self.records.items() if record[2] > counted_ms}

    def begin(self, now_ms: int, index: Index) -> None:
        for case in self.cases:
            self._settle(case, 0 < now_ms - case.time_ms <= index.horizon_ms, index)
        self.cases = []
        if self.standing:
            # Its clear never came. Waiting for the next would leave it unpredicted for good.
            self.clears = False
        self.rate = (
            self.rate * exp((self.began_ms - now_ms) / RATE_MEMORY_MS) + 1 if self.began_ms < now_ms else 1
        )
        self.began_ms = now_ms

    @property
    def standing(self) -> bool:
        return self.clears and not self.cleared and self.fired_ms != NEVER

    def predict(
        self,
        cues: tuple[Cue, ...],
        rates: dict[str, float],
        crowd: int,
        now_ms: int,
        site_key: int,
        index: Index,
    ) -> tuple[Cue, float, float, bool]:
        """Opens a case for each leader that has just begun, given with their recent `rates`.

        Returns the most telling cue, its chance on this site, the probability from everything known, and
        whether that differs from the link's own record mostly because of this site's.
        """
        cases, records, learned = self.cases, self.records, index.records
        while cases and now_ms - cases[0].time_ms > index.horizon_ms:
            self._settle(cases.pop(0), False, index)
        earlier, seen_key = 0.0, 0
        for case in cases:
            seen_key += case.seen_key
            if case.chance > earlier:
                left = aged(case.chance, (now_ms - case.time_ms) / 1000, case.long_wait_s)
                earlier = left if left > earlier else earlier

        here = -1.0
        for each in cues:
            key = (each.key + site_key) & KEY_MASK
            record = records.get(key) or learned[key]
            chance = narrowed(each.chance, record[0], record[1])
            cases.append(OpenCase(now_ms, each.seen_key, chance, each.link.delays_s[2], [key]))
            seen_key += each.seen_key
            if chance > here:
                cue, here = each, chance

        followed, tried = learned[key := (cue.follower_key + seen_key) & KEY_MASK]
        pattern = narrowed(cue.chance, followed, tried)
        key = (key + site_key) & KEY_MASK
        cases[-1].keys.append(key)
        record = records.get(key) or learned[key]
        pattern_here = narrowed(here, record[0], record[1])
        own_rate = self.rate * exp((self.began_ms - now_ms) / RATE_MEMORY_MS)
        values = signals(
            log,
            cue.chance,
            cue.chance_together if crowd > 1 else cue.chance_alone,
            here,
            pattern,
            pattern_here,
            earlier,
            cue.link.last_cue,
            rates[cue.link.leader],
            own_rate,
            crowd,
        )
        probability = 0.5 + 0.5 * tanh(sum(map(mul, index.model.forecast.weights, values)) / 2)

        by_site = len(cases) == 1 or (here - pattern) * (probability - cue.chance) >= 0
        return cue, here, round(10 + 980 * probability) / 1000, by_site

    def _settle(self, case: OpenCase, came: bool, index: Index) -> None:
        records = self.records
        for key in case.keys:
            record = records.pop(key, None) or index.records[key]
            records[key] = (record[0] * SITE_MEMORY + came, record[1] * SITE_MEMORY + 1, case.time_ms)
        while len(records) > _MAX_RECORDS:
            del records[next(iter(records))]
