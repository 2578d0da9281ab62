"""From a log to a model."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from alarmbus.arrays import Ints
from alarmbus.forecast import Forecast
from alarmbus.log import AlarmLog
from alarmbus.model import Group, Model
from alarmbus.settings import Settings
from alarmbus.times import span_ms, to_datetime
from miner.closed_sets import closed_sets
from miner.dependencies import find_dependencies
from miner.description import describe
from miner.exclusions import mined_part
from miner.forecasting import forecast_for
from miner.groups import group_across, group_of, with_ids
from miner.links import Link, given_links
from miner.matrix import Matrix

_MAX_DESCRIBED = 10_000


def mine(
    log: AlarmLog,
    settings: Settings,
    previous: Model | None = None,
    *,
    carry_on: bool = False,
    forecast: bool = True,
    described: bool = True,
) -> Model:
    """Mines all of `log`: keeping it to the window is the caller's job. Ids carry over from `previous`.

    `carry_on` says that `previous` came from these settings, these given links and this log as it then was,
    so that its forecast may only need the newer rows. A model without a `forecast` raises no warning. One
    that is not `described` lacks what only people read: order, dependence factors and counts of incidents.
    """
    log = mined_part(log, settings)
    described &= forecast
    earlier = previous if carry_on else None
    found = find_dependencies(log, settings, _given_links(settings, earlier))
    entries: defaultdict[int, list[Group]] = defaultdict(list)
    for each in found.groups:
        entries[each.family].append(group_of(each, log.names, found.matrix, settings.mining.alpha, described))
    across = [[group_across(each, log.names)] for each in found.crossings]
    model = replace(
        _model_of(log, found.matrix, [*entries.values(), *across], settings, previous),
        links=found.links,
        links_given=isinstance(settings.mining.links, Path),
        forecast=Forecast(
            horizon_s=settings.horizon.total_seconds(), clusters=_clusters(found.cluster, log.names)
        ),
    )
    if forecast and model.groups:
        model = replace(model, forecast=forecast_for(model, log, found, settings, earlier))
    return describe(log, model) if described else model


def mine_all(log: AlarmLog, settings: Settings) -> Model:
    """Every closed set with I_FDEP > 0, chance or not. It is for study: it has no forecast to warn from."""
    log, mining = mined_part(log, settings), settings.mining
    matrix = Matrix.of(log, span_ms(mining.interval))
    found = closed_sets(matrix, mining.alpha, mining.min_count)
    few = len(found) <= _MAX_DESCRIBED
    entries = [[group_of(each, log.names, matrix, mining.alpha, with_factors=few)] for each in found]
    model = _model_of(log, matrix, entries, settings, None)
    return describe(log, model) if few else model


def _given_links(settings: Settings, earlier: Model | None) -> list[Link] | None:
    links = settings.mining.links
    if isinstance(links, Path):
        return earlier.links if earlier else given_links(links, settings.source)
    return [] if links == "none" else None


def _clusters(cluster: Ints, names: Sequence[str]) -> tuple[tuple[str, ...], ...]:
    clusters: defaultdict[int, list[str]] = defaultdict(list)
    for alarm in np.flatnonzero(cluster >= 0).tolist():
        clusters[cluster[alarm]].append(names[alarm])
    return tuple(map(tuple, clusters.values()))


def _model_of(
    log: AlarmLog, matrix: Matrix, entries: list[list[Group]], settings: Settings, previous: Model | None
) -> Model:
    groups, families = with_ids(entries, previous)
    watched = (alarm for group in groups for alarm in (*group.alarms, *group.companions))
    times = log.activations().time_ms
    return Model(
        first=to_datetime(int(times[0])) if len(times) else None,
        last=to_datetime(int(times[-1])) if len(times) else None,
        activations=len(times),
        interval_s=settings.mining.interval.total_seconds(),
        alpha=settings.mining.alpha,
        intervals=matrix.intervals,
        groups=groups,
        families=families,
        sites=[log.sites[site] for site in np.flatnonzero(np.diff(matrix.site_rows)).tolist()],
        alarms={alarm: log.info[alarm] for alarm in watched if alarm in log.info},
        forecast=Forecast(horizon_s=settings.horizon.total_seconds()),
    )
