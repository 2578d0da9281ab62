"""Scores the monitor's predictions against the onsets that follow.

A prediction names one alarm on one site, and is a hit if that alarm begins within the horizon. Repeating it
extends its deadline; each whole horizon that it stays open in vain is one miss.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from alarmbus.times import MINUTE_MS
from alarmbus.warning import Tally
from monitor.matcher.open_warning import OpenWarning
from monitor.matcher.saved import Saved, SiteKey


class Prediction(Struct, array_like=True):
    group: str
    times_ms: list[int]
    muted: bool
    """Whether it has only ever been stated under a mute or a shelf."""


class Scorekeeper:
    def __init__(self) -> None:
        self.open = Saved[SiteKey, Prediction]("prediction", SiteKey, Prediction)
        self._by_group: defaultdict[str, Tally] = defaultdict(Tally)
        self._total = Tally()

    def take(self) -> tuple[dict[str, Tally], Tally]:
        """What has settled since the last call, by group and in total. The total leaves out the muted."""
        taken = dict(self._by_group), self._total
        self._by_group, self._total = defaultdict(Tally), Tally()
        return taken

    def predicted(self, warning: OpenWarning, alarms: Iterable[str], time_ms: int, horizon_ms: int) -> None:
        muted = warning.silenced in ("muted", "shelved")
        for alarm in alarms:
            prediction = self.open.get(key := (warning.site, alarm))
            if prediction and time_ms - (last_ms := prediction.times_ms[-1]) <= horizon_ms:
                prediction.times_ms.append(time_ms if time_ms > last_ms else last_ms)
                prediction.muted &= muted
                self.open.changed.add(key)
            else:
                if prediction:
                    self._missed(prediction, horizon_ms)
                self.open.put(key, Prediction(warning.expecting[alarm].pair.group, [time_ms], muted))

    def began(self, key: SiteKey, time_ms: int, horizon_ms: int, scored: bool) -> None:
        """For an alarm with an open prediction. An onset that is not `scored` ends that with no result."""
        prediction = self.open.remove(key)
        # A prediction made at the very instant of the onset, or after it, counts for nothing.
        times = prediction.times_ms
        del times[bisect_left(times, time_ms) :]
        if times and time_ms - times[-1] > horizon_ms:
            self._missed(prediction, horizon_ms)
        elif times and scored:
            lead_ms = time_ms - times[bisect_left(times, time_ms - horizon_ms)]
            in_vain = (time_ms - times[0] - 1) // horizon_ms
            self._count(prediction, Tally(1, in_vain, int(lead_ms >= MINUTE_MS)))

    def settle_before(self, time_ms: int, horizon_ms: int) -> None:
        for key in [key for key, each in self.open.items() if each.times_ms[-1] + horizon_ms < time_ms]:
            self._missed(self.open.remove(key), horizon_ms)

    def _missed(self, prediction: Prediction, horizon_ms: int) -> None:
        self._count(
            prediction, Tally(0, 1 + (prediction.times_ms[-1] - prediction.times_ms[0]) // horizon_ms)
        )

    def _count(self, prediction: Prediction, tally: Tally) -> None:
        self._by_group[prediction.group].add(tally)
        if not prediction.muted:
            self._total.add(tally)
