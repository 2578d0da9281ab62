"""The forecast that goes with a model: learnt afresh, or carried on from the model before."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from alarmbus.arrays import distinct
from alarmbus.forecast import Forecast, Pair, unknown_delays_s
from alarmbus.log import AlarmLog
from alarmbus.model import Group, Model
from alarmbus.settings import Settings
from alarmbus.times import DAY_MS, HOUR_MS, span_ms
from alarmcast.signals import Signals
from miner.dependencies import Dependencies
from miner.learning import Learning
from miner.pairs import pairs_on_site

REFIT_AFTER = 0.2
"""The share of a window's rows that may come or go before its forecast is learnt afresh."""
_MOST_TRIED = 1000


def forecast_for(
    model: Model, log: AlarmLog, found: Dependencies, settings: Settings, previous: Model | None
) -> Forecast:
    """`previous` is given only if it came from these settings, and from this log as it then was."""
    rows, end_ms = log[found.cluster[log.alarm] >= 0], int(log.time_ms[-1])
    refresh_ms = min(max(span_ms(settings.mining.every), HOUR_MS), DAY_MS)
    forecast, unseen, tried = model.forecast, None, tuple[str, ...]()
    if previous and previous.forecast.clusters == forecast.clusters:
        new = _new_cascades(previous, model)
        tried = (previous.forecast.tried_for + new)[-_MOST_TRIED:]
        if not new and not _lacks_links(previous.forecast, found):
            unseen = _rows_unseen(previous.forecast, rows)

    if previous and unseen is not None:
        forecast = _with_counts(previous.forecast, rows, found.onsets)
        forecast = Learning(forecast, model.links, unseen, end_ms, refresh_ms).carried_on()
    else:
        notice_s = settings.warnings.notice.total_seconds()
        forecast = replace(forecast, pairs=_blank_pairs(found, settings), notice_s=notice_s, tried_for=tried)
        forecast = _with_counts(forecast, rows, found.onsets)
        forecast = Learning(forecast, model.links, rows, end_ms, refresh_ms).afresh()
    return _credited(forecast, model.groups)


def _new_cascades(previous: Model, model: Model) -> tuple[str, ...]:
    """The ids of the groups that are new, and that no pair explains."""
    forecast = previous.forecast
    known = {*forecast.tried_for, *(group.family or group.id for group in previous.groups)}

    def is_explained(group: Group) -> bool:
        alarms = set(group.alarms)
        return any(
            2 * pair.followed >= group.count and pair.leader in alarms and pair.follower in alarms
            for pair in forecast.pairs
        )

    return tuple(
        group.id
        for group in model.groups
        if known.isdisjoint((group.id, group.family)) and not is_explained(group)
    )


def _lacks_links(forecast: Forecast, found: Dependencies) -> bool:
    """Whether alarms have begun to cross links, of which its weights know nothing."""
    return not any(pair.across for pair in forecast.pairs) and bool(len(found.across()[0]))


def _rows_unseen(forecast: Forecast, log: AlarmLog) -> AlarmLog | None:
    """The rows that a forecast has yet to take in, or None if so much has changed that it needs a new fit."""
    clocks_ms = np.array([forecast.memory.clocks_ms.get(site, -1) for site in log.sites], np.int64)
    new = log[log.time_ms > clocks_ms[log.site]]
    came = forecast.rows_since + len(new)
    went = abs(forecast.rows_fitted + came - len(log))
    same_signals = tuple(forecast.weights) == Signals._fields
    return new if same_signals and came + went <= REFIT_AFTER * forecast.rows_fitted else None


def _blank_pairs(found: Dependencies, settings: Settings) -> tuple[Pair, ...]:
    names, delays_s = found.onsets.names, unknown_delays_s(settings.horizon.total_seconds())
    on_site = pairs_on_site(found.onsets, found.cluster, span_ms(settings.horizon))
    return tuple(
        Pair(names[leader], names[follower], 0, 0, delays_s, across=across)
        for across, (leaders, followers) in ((False, on_site), (True, found.across()))
        for leader, follower in zip(leaders.tolist(), followers.tolist(), strict=True)
    )


def _with_counts(forecast: Forecast, rows: AlarmLog, onsets: AlarmLog) -> Forecast:
    counts = np.bincount(onsets.alarm)
    return replace(
        forecast,
        onsets={rows.names[alarm]: int(counts[alarm]) for alarm in np.flatnonzero(counts).tolist()},
        clearing=tuple(rows.names[alarm] for alarm in distinct(rows.alarm[~rows.active]).tolist()),
    )


def _credited(forecast: Forecast, groups: Sequence[Group]) -> Forecast:
    """Each pair goes to the commonest group with both its alarms, or else with its follower."""
    commonest_first = sorted(groups, key=lambda group: -group.count)
    groups_of: defaultdict[str, int] = defaultdict(int)
    for place, group in enumerate(commonest_first):
        for alarm in (*group.alarms, *group.companions):
            groups_of[alarm] |= 1 << place
    ids, pairs = [group.id for group in commonest_first], []
    for pair in forecast.pairs:
        bits = groups_of[pair.leader] & groups_of[pair.follower] or groups_of[pair.follower]
        credited = ids[(bits & -bits).bit_length() - 1]
        pairs.append(pair if credited == pair.group else replace(pair, group=credited))
    return replace(forecast, pairs=tuple(pairs))
