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


def forecast_for(
    model: Model, log: AlarmLog, found: Dependencies, settings: Settings, previous: Model | None
) -> Forecast:
    """`previous` is given only if it came from these settings, and from this log as it then was."""
    rows, end_ms = log[found.cluster[log.alarm] >= 0], int(log.time_ms[-1])
    refresh_ms = min(max(span_ms(settings.mining.every), HOUR_MS), DAY_MS)
    unseen = (
        _rows_unseen(previous.forecast, rows) if previous and _knows_all(previous, model, found) else None
    )
    if previous and unseen is not None:
        earlier = _with_counts(previous.forecast, rows, found.onsets)
        learnt = Learning(earlier, model.links, unseen, end_ms, refresh_ms).carried_on()
    else:
        notice_s = settings.warnings.notice.total_seconds()
        blank = replace(model.forecast, pairs=_blank_pairs(found, settings), notice_s=notice_s)
        learnt = Learning(
            _with_counts(blank, rows, found.onsets), model.links, rows, end_ms, refresh_ms
        ).afresh(previous.forecast if previous else Forecast())
    return replace(learnt, pairs=_credited(learnt.pairs, model.groups))


def _knows_all(previous: Model, model: Model, found: Dependencies) -> bool:
    """Whether a model has no cascade, and no alarm, that is new to the forecast of the one before."""
    forecast, known = previous.forecast, {group.family or group.id for group in previous.groups}

    def is_explained(group: Group) -> bool:
        alarms = set(group.alarms)
        return any(
            2 * pair.followed >= group.count and pair.leader in alarms and pair.follower in alarms
            for pair in forecast.pairs
        )

    return (
        forecast.clusters == model.forecast.clusters
        and any(pair.across for pair in forecast.pairs) == bool(len(found.across[0]))
        and all((group.family or group.id) in known or is_explained(group) for group in model.groups)
    )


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
        for across, (leaders, followers) in ((False, on_site), (True, found.across))
        for leader, follower in zip(leaders.tolist(), followers.tolist(), strict=True)
    )


def _with_counts(forecast: Forecast, rows: AlarmLog, onsets: AlarmLog) -> Forecast:
    counts = np.bincount(onsets.alarm)
    return replace(
        forecast,
        onsets={rows.names[alarm]: int(counts[alarm]) for alarm in np.flatnonzero(counts).tolist()},
        clearing=tuple(rows.names[alarm] for alarm in distinct(rows.alarm[~rows.active]).tolist()),
    )


def _credited(pairs: Sequence[Pair], groups: Sequence[Group]) -> tuple[Pair, ...]:
    """Each pair goes to the commonest group with both its alarms, or else with its follower."""
    commonest_first = sorted(groups, key=lambda group: -group.count)
    groups_of: defaultdict[str, int] = defaultdict(int)
    for place, group in enumerate(commonest_first):
        for alarm in (*group.alarms, *group.companions):
            groups_of[alarm] |= 1 << place

    def credit(pair: Pair) -> Pair:
        bits = groups_of[pair.leader] & groups_of[pair.follower] or groups_of[pair.follower]
        group = commonest_first[(bits & -bits).bit_length() - 1].id
        return pair if group == pair.group else replace(pair, group=group)

    return tuple(map(credit, pairs))
