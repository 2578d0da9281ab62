"""Activations over time, on all sites together, cut into bars by the plant's calendar."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from alarmbus.arrays import Flags, Ints
from alarmbus.log import AlarmLog
from alarmbus.times import to_datetime
from fdep.analysis.running_time import RunningTime
from fdep.drawing.axis import Axis

_MOST_BARS, _MOST_TICKS = 200, 8
_BAR_STEPS = {"10m": "10 minutes", "1h": "hour", "1d": "day", "1w": "week", "1mo": "month", "1y": "year"}
_TICK_LABELS = {
    **dict.fromkeys(("10m", "30m", "1h", "3h", "6h", "12h"), "%m-%d %H:%M"),
    **dict.fromkeys(("1d", "2d", "1w", "2w"), "%Y-%m-%d"),
    **dict.fromkeys(("1mo", "2mo", "3mo", "6mo"), "%Y-%m"),
    **dict.fromkeys(("1y", "2y", "5y", "10y", "50y"), "%Y"),
}
"""The steps between ticks, in polars' notation and the finest first, each with the pattern of its labels."""
_LEAST_SHARE = 0.05
"""A stretch between gaps may be a stray if it has less than this share of the largest one's activations."""


@dataclass(frozen=True)
class Activity:
    """Places on the plot are in per cent of its width."""

    per: str
    bars: list[tuple[float, float, int]]
    """Each is its left edge, its width and its count."""
    ticks: list[tuple[float, str]]
    last: datetime
    """The last activation that is drawn."""
    strays: list[datetime]
    """The activations that are not."""


def activity(log: AlarmLog, zone: ZoneInfo) -> Activity:
    times_ms = log.activations().time_ms
    is_stray = _strays(times_ms, RunningTime(log))
    drawn = pl.Series(times_ms[~is_stray]).cast(pl.Datetime("ms", "UTC"))
    # Without its zone, local time has no days of 23 or 25 hours.
    local = drawn.dt.convert_time_zone(zone.key).dt.replace_time_zone(None).sort()
    step = _finest(_BAR_STEPS, local, _MOST_BARS)
    edges = _edges(local, step)
    axis = Axis(*edges.dt.epoch("s").gather([0, -1]))
    places = map(axis.place, edges.dt.epoch("s"))
    counts = local.search_sorted(edges, "left").diff().drop_nulls()
    tick_step = _finest(_TICK_LABELS, local, _MOST_TICKS)
    ticks = _edges(local, tick_step)
    ticks = ticks.filter(ticks.is_between(edges[0], edges[-1], "left"))
    return Activity(
        _BAR_STEPS[step],
        [(left, right - left, count) for (left, right), count in zip(pairwise(places), counts, strict=True)],
        list(
            zip(map(axis.place, ticks.dt.epoch("s")), ticks.dt.strftime(_TICK_LABELS[tick_step]), strict=True)
        ),
        drawn[-1],
        list(map(to_datetime, times_ms[is_stray].tolist())),
    )


def _strays(times_ms: Ints, running: RunningTime) -> Flags:
    """The few activations that a gap in the log cuts off, if drawing them would take much of the plot."""
    stretch = np.cumsum(np.diff(times_ms - running.at(times_ms), prepend=times_ms[0]) > 0)
    sizes = np.bincount(stretch)
    first_ms, last_ms = times_ms[sizes[stretch] >= _LEAST_SHARE * sizes.max()][[0, -1]]
    reach_ms = (last_ms - first_ms) // 4
    is_stray: Flags = (times_ms < first_ms - reach_ms) | (times_ms > last_ms + reach_ms)
    return is_stray


def _finest(steps: Collection[str], times: pl.Series, most: int) -> str:
    """The first step of which `most` cover the times, or else the last."""
    first, span = times.head(1), times[-1] - times[0]
    fitting = (step for step in steps if most * (first.dt.offset_by(step)[0] - first[0]) > span)
    return next(fitting, list(steps)[-1])


def _edges(times: pl.Series, step: str) -> pl.Series:
    """Round times, from the last before the first of these to the first after the last."""
    first, last = times.gather([0, -1]).dt.truncate(step)
    starts = pl.datetime_range(first, last, step, time_unit="ms", eager=True)
    return starts.append(starts.tail(1).dt.offset_by(step))
