"""The alarm load by the measures of ISA-18.2. Each site counts as one operator's position."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from alarmbus.alarm import PRIORITIES, AlarmInfo, Priority
from alarmbus.arrays import Flags, distinct, order_by, run_starts
from alarmbus.log import AlarmLog
from alarmbus.text import counted
from alarmbus.times import DAY_MS, MINUTE_MS
from alarmcast.onsets import NEVER
from alarmsources.files.findings import chatter_rows
from fdep.analysis.running_time import RunningTime
from fdep.analysis.tables import clear_times, priority_of
from fdep.drawing import percent

PERIOD_MS = 10 * MINUTE_MS
FLOOD_ABOVE, FLOOD_ENDS_BELOW = 10, 5
STALE_AFTER_MS = DAY_MS
_WORST = 10
_PRIORITY_TARGETS = {
    "low": ("about 80%", 1),
    "medium": ("about 15%", 0.25),
    "high": ("about 5%", 0.1),
    "critical": ("under 1%", 0.01),
}
"""Each in words, and as the share above which it is clearly missed."""


class Offender(Struct, frozen=True):
    alarm: str
    text: str
    activations: int
    chatter: int


class StaleAlarms(Struct, frozen=True):
    """The alarms that stood for more than a day."""

    alarms: list[str]
    """The one that stood longest is first."""
    most_at_once: int
    """On one site."""


class Load(Struct, frozen=True, kw_only=True):
    activations: int
    alarms: int
    sites: int
    periods: int
    """The 10-minute periods from each site's first activation to its last, without the log's gaps."""
    peak: int
    periods_over_10: int
    floods: int
    flood_periods: int
    flood_activations: int
    chatter: int
    chattering_alarms: int
    stale: StaleAlarms | None
    """None if the log has no clears."""
    priorities: dict[Priority, int] | None
    """The activations of each. None if the log names no priorities."""
    worst: list[Offender]


class LoadFigure(Struct, frozen=True):
    name: str
    value: str
    target: str
    is_over: bool
    note: str = ""


def alarm_load(log: AlarmLog, kept: Flags | None = None) -> Load:
    """With `kept`, it is the load that those activations alone would make over the same periods."""
    activations = log.activations()
    kept = np.ones(len(activations), np.bool_) if kept is None else kept
    periods, activations = _periods(activations), activations[kept]
    per_alarm = np.bincount(activations.alarm, minlength=len(log.names))
    chatter = np.bincount(activations.alarm[chatter_rows(activations)], minlength=len(log.names))
    period = activations.time_ms // PERIOD_MS - log.time_ms[0] // PERIOD_MS
    # The gap of one keeps a site's last period from touching the next site's first.
    busy, counts = np.unique(activations.site * (period.max(initial=0) + 2) + period, return_counts=True)
    floods, flooded = _floods(busy, counts)
    worst = [each for each in np.argsort(-per_alarm, kind="stable")[:_WORST] if per_alarm[each]]
    names = [log.names[each] for each in worst]
    return Load(
        activations=len(activations),
        alarms=int(np.count_nonzero(per_alarm)),
        sites=len(distinct(activations.site)),
        periods=periods,
        peak=int(counts.max(initial=0)),
        periods_over_10=int((counts > FLOOD_ABOVE).sum()),
        floods=floods,
        flood_periods=len(flooded),
        flood_activations=int(flooded.sum()),
        chatter=int(chatter.sum()),
        chattering_alarms=int(np.count_nonzero(chatter)),
        stale=None if log.active.all() else _stale(log, per_alarm > 0),
        priorities=_by_priority(log, per_alarm),
        worst=[
            Offender(name, log.info.get(name, AlarmInfo()).text, int(per_alarm[each]), int(chatter[each]))
            for name, each in zip(names, worst, strict=True)
        ],
    )


def measures(load: Load) -> list[LoadFigure]:
    """The figures for people. Those that the log cannot give are left out."""

    def of_all(activations: int) -> float:
        return activations / max(load.activations, 1)

    rate, crowded = load.activations / load.periods, load.periods_over_10 / load.periods
    flooded, worst = load.flood_periods / load.periods, of_all(sum(each.activations for each in load.worst))
    floods = (
        f"{counted(load.floods, 'flood')}, with {percent(of_all(load.flood_activations))} of activations. "
        "One starts above 10 in 10 minutes, and ends below 5."
    )
    chatter = f"Three or more activations in a minute, from {counted(load.chattering_alarms, 'alarm')}."
    found = [
        LoadFigure("Average rate, in 10 minutes", f"{rate:.2f}", "about 1, at most 2", rate > 2),
        LoadFigure("Peak rate, in 10 minutes", f"{load.peak:,}", "at most 10", load.peak > FLOOD_ABOVE),
        LoadFigure("Periods with over 10", percent(crowded), "under 1%", crowded >= 0.01),
        LoadFigure("Time in flood", percent(flooded), "under 1%", flooded >= 0.01, floods),
        LoadFigure("Chatter", percent(of_all(load.chatter)), "none", load.chatter > 0, chatter),
        LoadFigure("Share of the ten worst alarms", percent(worst), "at most 5%", worst > 0.05),
    ]
    if stale := load.stale:
        note = f"{counted(len(stale.alarms), 'alarm')} stood for over a day"
        note += f", longest {', '.join(stale.alarms[:3])}." if stale.alarms else "."
        most = stale.most_at_once
        found.append(LoadFigure("Stale alarms at once", f"{most:,}", "under 5", most >= 5, note))
    for priority, activations in (load.priorities or {}).items():
        target, limit = _PRIORITY_TARGETS[priority]
        share = of_all(activations)
        found.append(LoadFigure(f"Share of {priority} priority", percent(share), target, share > limit))
    return found


def _periods(activations: AlarmLog) -> int:
    first_ms, last_ms = (np.full(len(activations.sites), each) for each in (-NEVER, NEVER))
    np.minimum.at(first_ms, activations.site, activations.time_ms)
    np.maximum.at(last_ms, activations.site, activations.time_ms)
    first_ms, last_ms = first_ms[last_ms != NEVER], last_ms[last_ms != NEVER]
    running = RunningTime(activations)
    gaps_ms = (last_ms - first_ms) - (running.at(last_ms) - running.at(first_ms))
    return int((last_ms // PERIOD_MS - first_ms // PERIOD_MS + 1 - gaps_ms // PERIOD_MS).sum())


def _by_priority(log: AlarmLog, per_alarm: NDArray[np.intp]) -> dict[Priority, int] | None:
    if not any(info.priority for info in log.info.values()):
        return None
    priorities = np.array([priority_of(log, name) for name in log.names])
    return {priority: int(per_alarm[priorities == priority].sum()) for priority in PRIORITIES}


def _stale(log: AlarmLog, is_counted: Flags) -> StaleAlarms:
    """An alarm that sends clears, and has not since it last fired, stands until the end of the log."""
    stream = log.site.astype(np.int64) * len(log.names) + log.alarm
    last = len(log) - 1 - np.unique(stream[::-1], return_index=True)[1]
    end_ms = clear_times(log)
    end_ms[last[np.isin(log.alarm[last], log.alarm[~log.active])]] = log.time_ms[-1]
    rows = np.flatnonzero(log.active & is_counted[log.alarm])
    stood_ms = end_ms[rows] - log.time_ms[rows]
    rows = rows[np.argsort(-stood_ms, kind="stable")[: (stood_ms > STALE_AFTER_MS).sum()]]
    times_ms = np.concatenate([end_ms[rows], log.time_ms[rows] + STALE_AFTER_MS])
    steps = np.repeat([-1, 1], len(rows))[order_by(np.tile(log.site[rows], 2), times_ms)]
    alarms = dict.fromkeys(log.names[alarm] for alarm in log.alarm[rows].tolist())
    return StaleAlarms(list(alarms), int(np.cumsum(steps).max(initial=0)))


def _floods(period: NDArray[np.int64], counts: NDArray[np.intp]) -> tuple[int, NDArray[np.intp]]:
    """The number of floods, and the counts of the periods in them.

    >>> _floods(np.array([0, 1, 2, 3, 4, 6]), np.array([7, 11, 5, 4, 12, 6]))
    (2, array([11,  5, 12]))
    """
    period, counts = period[counts >= FLOOD_ENDS_BELOW], counts[counts >= FLOOD_ENDS_BELOW]
    stretch = np.cumsum(run_starts(period - np.arange(len(period))))
    latest_flood = np.maximum.accumulate(np.where(counts > FLOOD_ABOVE, stretch, 0))
    flooded = latest_flood == stretch
    return len(distinct(stretch[flooded])), counts[flooded]
