"""All that the tests of dependence find in a log: groups on a site, links, and what crosses them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from alarmbus.arrays import Flags, Ints
from alarmbus.log import AlarmLog
from alarmbus.settings import Settings
from alarmbus.times import span_ms
from alarmcast.links import Neighbours
from alarmcast.onsets import onsets_of
from miner.crossings import Crossing, dependent_crossings, joining
from miner.families import Found
from miner.links import Link, learnt_links
from miner.matrix import Matrix
from miner.pairs import pairs_across
from miner.search import select_groups


@dataclass(frozen=True, eq=False)
class Dependencies:
    """Alarms are by the log's numbers."""

    matrix: Matrix
    groups: list[Found]
    links: list[Link]
    crossings: list[Crossing]
    """Those that make a group of their own."""
    across: Callable[[], tuple[Ints, Ints]]
    """Finds all leaders on a linked site, and their followers. Most minings do not need them."""
    cluster: Ints
    """For each alarm, a number that it shares with all it is connected to; -1 if it depends on none."""
    onsets: AlarmLog
    """Of the alarms that are in a cluster."""


def find_dependencies(log: AlarmLog, settings: Settings, given: list[Link] | None) -> Dependencies:
    """`given` are the links, or None if they are to be learnt."""
    mining, horizon_ms = settings.mining, span_ms(settings.horizon)
    interval_ms = span_ms(mining.interval)
    matrix = Matrix.of(log, interval_ms)
    selection = select_groups(matrix, mining.alpha, mining.min_count)

    # Without links, only the members' onsets matter, and they are few.
    rows = log if len(log.sites) > 1 and given != [] else log[selection.cluster[log.alarm] >= 0]
    onsets = rows[onsets_of(rows, horizon_ms)]
    links = learnt_links(onsets) if given is None else given

    neighbours = Neighbours.of(links, {site: place for place, site in enumerate(log.sites)})
    crossings = dependent_crossings(log, neighbours, interval_ms, mining.alpha, mining.min_count)
    ends = np.array([(each.there, each.here) for each in crossings], np.int64).reshape(-1, 2).T
    # The tests do not say which alarm comes first, so a crossing passes them both ways round.
    leaders, followers = pairs_across(
        onsets, neighbours, ends[:, ~_within(selection.cluster, ends)], horizon_ms
    )
    in_order = set(zip(leaders.tolist(), followers.tolist(), strict=True))
    crossings = [each for each in crossings if (each.there, each.here) in in_order]
    crossings, cluster = joining(crossings, selection.cluster)
    onsets = onsets[cluster[onsets.alarm] >= 0]
    across = partial(pairs_across, onsets, neighbours, ends[:, _within(cluster, ends)], horizon_ms)
    return Dependencies(matrix, selection.groups, links, crossings, across, cluster, onsets)


def _within(cluster: Ints, pairs: Ints) -> Flags:
    """Marks the pairs of alarms that are in one cluster."""
    first, second = cluster[pairs]
    return np.asarray((first == second) & (first >= 0))
