"""Dependencies that cross a link: between an alarm on one site, and an alarm on any of its neighbours."""

from dataclasses import dataclass

import numpy as np

from alarmbus.arrays import Ints, compacted, distinct
from alarmbus.log import AlarmLog
from alarmcast.links import Neighbours
from miner.chance import dependent_pairs
from miner.matrix import Matrix
from miner.measures import RuleCounts, least_count, log10_i_fdep
from miner.products import Cells, overlaps


@dataclass(frozen=True)
class Crossing:
    """`there` fired on a neighbour of the site on which `here` fired, in `count` intervals."""

    there: int
    here: int
    count: int
    log10_i_fdep: float
    dependence_factor: float


def dependent_crossings(
    log: AlarmLog, neighbours: Neighbours, interval_ms: int, alpha: float, min_count: int
) -> list[Crossing]:
    """Those that beat chance and have I_FDEP > 0, commonest first."""
    if not len(neighbours.sites):
        return []
    alarms = len(log.names)
    matrix = _with_neighbours_alarms(log.activations(), neighbours, interval_ms)
    a, b, _ = dependent_pairs(matrix, alpha, min_count, sides=np.arange(2 * alarms) >= alarms)
    here, there = np.minimum(a, b), np.maximum(a, b)
    cells = Cells(matrix.column_starts, compacted(matrix.row))
    together = overlaps(cells, np.ones(len(cells.places)), cells, b, a).astype(np.int64)
    found = []
    for near, far, count in zip(here.tolist(), there.tolist(), together.tolist(), strict=True):
        counts = matrix.counts[[near, far]].tolist()
        if count >= max(min_count, least_count(max(counts), alpha)):
            strength = log10_i_fdep(count, counts, matrix.intervals, alpha)
            factor = RuleCounts(count, counts[0], counts[1], matrix.intervals).dependence_factor
            found.append(Crossing(far - alarms, near, count, strength, round(factor, 4)))
    return sorted(found, key=lambda each: (-each.count, each.there, each.here))


def joining(crossings: list[Crossing], cluster: Ints) -> tuple[list[Crossing], Ints]:
    """The crossings that connect what nothing else does, and the clusters with those connections.

    Each becomes a group. The rest lie within a cluster already, and would list one cascade many times over.
    """
    cluster, new = cluster.copy(), []
    for crossing in crossings:
        ends = [crossing.there, crossing.here]
        first, second = cluster[ends].tolist()
        if first == second >= 0:
            continue
        new.append(crossing)
        joined = np.isin(cluster, [each for each in (first, second) if each >= 0])
        joined[ends] = True
        cluster[joined] = cluster.max() + 1
    return new, cluster


def _with_neighbours_alarms(log: AlarmLog, neighbours: Neighbours, interval_ms: int) -> Matrix:
    """Gives each site a second set of alarms, which fire when their namesakes do on a linked site."""
    # Chatter is dropped first, as each cell is copied for every link of its site.
    sites, alarms = len(log.sites), len(log.names)
    interval = log.time_ms // interval_ms - log.time_ms[:1] // interval_ms
    rest, alarm = np.divmod(distinct((interval * sites + log.site) * alarms + log.alarm), alarms)
    interval, site = np.divmod(rest, sites)
    place, neighbour = neighbours.spread(site)
    interval, column = np.append(interval, interval[place]), np.append(alarm, alarm[place] + alarms)
    return Matrix.of_cells(interval, np.append(site, neighbour), sites, column, 2 * alarms)
