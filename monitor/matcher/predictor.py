"""Which members are likely to begin next, given those that just have."""

from collections.abc import Container

from alarmbus.alarm import Alarm
from alarmbus.forecast import MAX_CROWD, key_part
from alarmbus.warning import Expected
from monitor.matcher.index import Cue, Index
from monitor.matcher.open_warning import Expectation
from monitor.matcher.saved import Saved
from monitor.matcher.trace import Trace

_WORTH_EXPLAINING = 0.15
# In a flood, yet another leader moments after the last says nothing new of an alarm that is expected.
_ENOUGH_LEADERS = 8
_FRESH_MS = 30_000


class Predictor:
    def __init__(self) -> None:
        self.traces = Saved("trace", Trace)
        self.crowds = Saved("crowd", list[int])
        """The times of the latest onsets, by site and cluster."""

    def note(self, alarm: Alarm, fired_before_ms: int, index: Index) -> bool:
        """Takes in a member's activation or clear, and says whether it was an onset."""
        trace, now_ms = self._trace(alarm.site, alarm.name, alarm.time_ms, index), alarm.time_ms
        if not alarm.active:
            trace.clears = True
            trace.cleared = trace.cleared or now_ms >= trace.fired_ms
            return False
        began = now_ms - max(trace.fired_ms, fired_before_ms) > index.horizon_ms
        if began:
            trace.begin(now_ms, index)
        if now_ms > trace.fired_ms:
            trace.fired_ms, trace.cleared = now_ms, False
        return began

    def expectations(
        self, site: str, leaders: list[str], expected: Container[str], now_ms: int, index: Index
    ) -> list[Expectation]:
        """For the leaders' quiet followers that are likely enough, or are `expected` already."""
        if not leaders:
            return []
        rates, since_ms = {}, now_ms - index.horizon_ms
        for leader in leaders:
            key = (site, index.cluster_of[leader])
            earlier = self.crowds.get(key, [])[1 - MAX_CROWD :]
            self.crowds[key] = [each for each in earlier if each >= since_ms] + [now_ms]
            self.crowds.changed.add(key)
            rates[leader] = self.traces[site, leader].rate
        site_key, expectations = key_part("site", site), []
        for follower, cues in index.cues(*leaders).items():
            trace = self._trace(site, follower, now_ms, index)
            if trace.fired_ms >= since_ms or trace.standing:
                continue
            known = follower in expected
            if known and len(trace.cases) >= _ENOUGH_LEADERS and now_ms - trace.cases[-1].time_ms < _FRESH_MS:
                continue
            crowd = len(self.crowds[site, index.cluster_of[follower]])
            cue, here, probability, by_site = trace.predict(cues, rates, crowd, now_ms, site_key, index)
            worth_announcing = probability >= cue.announce_at
            if known or worth_announcing:
                stated = _stated(cue, probability, by_site)
                expectations.append(
                    Expectation(stated, now_ms, cue.link.group, worth_announcing, cue.withdraw_below, here)
                )
        return expectations

    def recent_onsets(self, site: str, alarms: frozenset[str], now_ms: int, index: Index) -> dict[str, int]:
        """Those of `alarms` that began within the horizon, earliest first."""
        traces = ((self.traces.get((site, alarm)), alarm) for alarm in alarms)
        onsets = [(trace.began_ms, alarm) for trace, alarm in traces if trace]
        return {
            alarm: began_ms for began_ms, alarm in sorted(onsets) if now_ms - began_ms <= index.horizon_ms
        }

    def _trace(self, site: str, alarm: str, now_ms: int, index: Index) -> Trace:
        key = (site, alarm)
        trace = self.traces.get(key)
        if trace is None:
            trace = self.traces[key] = Trace()
        if trace.model_ms != index.last_ms:
            latest = index.model.forecast.latest.get(site, {}).get(alarm)
            trace.catch_up(index, latest, alarm in index.clearing, now_ms)
        self.traces.changed.add(key)
        return trace


def _stated(cue: Cue, probability: float, by_site: bool) -> Expected:
    link, evidence, shift = cue.link, cue.evidence, probability - cue.chance
    if abs(shift) > _WORTH_EXPLAINING:
        cause = "going by recent cases here" if by_site else "given the other alarms seen"
        evidence = f"{evidence}; {'more' if shift > 0 else 'less'} likely now, {cause}"
    return Expected(
        alarm=link.follower,
        probability=probability,
        eta_s=link.delays_s[1],
        eta_range_s=(link.delays_s[0], link.delays_s[2]),
        priority=cue.priority,
        after=link.leader,
        followed=link.followed,
        cases=link.cases,
        evidence=evidence,
    )
