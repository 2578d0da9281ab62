"""All that the tests of dependence find in a log: groups on a site, links, and what crosses them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from alarmbus.arrays import Ints
from alarmbus.log import AlarmLog
from alarmbus.settings import Settings
from alarmbus.times import span_ms
from alarmcast.links import Neighbours
from alarmcast.onsets import onsets_of
from miner.crossings import Crossing, dependent_crossings, joining
from miner.families import Found
from miner.links import Link, given_links, learnt_links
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
    """Finds all leaders on a linked site, and their followers."""
    cluster: Ints
    """For each alarm, a number that it shares with all it is connected to; -1 if it depends on none."""
    onsets: AlarmLog
    """Of the alarms that are in a cluster."""


def find_dependencies(log: AlarmLog, settings: Settings) -> Dependencies:
    mining, horizon_ms = settings.mining, span_ms(settings.horizon)
    interval_ms = span_ms(mining.interval)
    matrix = Matrix.of(log, interval_ms)
    selection = select_groups(matrix, mining.alpha, mining.min_count)

    # Without links, only the members' onsets matter, and they are few.
    may_link = len(log.sites) > 1 and mining.links != "none"
    rows = log if may_link else log[selection.cluster[log.alarm] >= 0]
    onsets = rows[onsets_of(rows, horizon_ms)]
    if isinstance(mining.links, Path):
        links = given_links(mining.links, settings.source)
    else:
        links = learnt_links(onsets) if may_link else []

    neighbours = Neighbours.of(links, {site: place for place, site in enumerate(log.sites)})
    crossings = dependent_crossings(log, neighbours, interval_ms, mining.alpha, mining.min_count)
    there, here = np.array([(each.there, each.here) for each in crossings], np.int64).reshape(-1, 2).T
    cluster = selection.cluster
    apart = (cluster[there] != cluster[here]) | (cluster[here] < 0)
    # The tests do not say which alarm comes first, so a crossing passes them both ways round.
    leaders, followers = pairs_across(onsets, neighbours, (there[apart], here[apart]), horizon_ms)
    in_order = set(zip(leaders.tolist(), followers.tolist(), strict=True))
    crossings, cluster = joining([each for each in crossings if (each.there, each.here) in in_order], cluster)
    onsets, joined = (
        onsets[cluster[onsets.alarm] >= 0],
        (cluster[there] == cluster[here]) & (cluster[here] >= 0),
    )
    across = partial(pairs_across, onsets, neighbours, (there[joined], here[joined]), horizon_ms)
    return Dependencies(matrix, selection.groups, links, crossings, across, cluster, onsets)
