"""Which sites are linked: as a file says, or as the alarms show."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from alarmbus.arrays import Flags, Ints, best_of_each, compacted, order_by
from alarmbus.log import AlarmLog
from alarmbus.settings.source import SourceSettings
from alarmbus.times import MINUTE_MS, SECOND_MS
from miner.chance import dependent_pairs
from miner.matrix import Matrix

Link = tuple[str, str]

SLOTS_MS = (MINUTE_MS, 5 * MINUTE_MS)
"""Faults travel at different speeds, so sites are compared in slots of each of these lengths."""
MIN_SHARED = 3
MOST_CHOSEN = 6
"""The partners that a site chooses. A hub has more links, as many sites choose it."""
MOST_IN_A_SLOT = 200
"""A slot with more shows an upset of the whole plant, and nothing of who is linked to whom."""
_HALVINGS = 2
"""The ways in which the sites are parted in two, as any one may have most links within its halves."""


def given_links(path: Path, source: SourceSettings) -> list[Link]:
    """Each once, whichever way round and however often the file has it. Raises FdepError."""
    # Late, as the readers of files take long to import.
    from alarmsources.files.auxiliary import read_auxiliary

    columns = ("site", "neighbour")
    rows = read_auxiliary(path, source, columns, sites=columns)
    ends = ((row["site"], row["neighbour"]) for row in rows)
    return sorted({(min(a, b), max(a, b)) for a, b in ends if a != b})


def learnt_links(onsets: AlarmLog) -> list[Link]:
    """Sites whose onsets share slots beyond chance, by the same test that alarms must pass."""
    if len(onsets.sites) < 2 or not len(onsets):
        return []
    # A busy site's background can drown its links, so they are also sought among the alarms that travel.
    travelling = onsets[_travelling(onsets)[onsets.alarm]]
    samples = [onsets, travelling] if 0 < 2 * len(travelling) < len(onsets) else [onsets]
    found = [
        _chosen(_by_slot(sample, sample.site, len(sample.sites), slot_ms))
        for sample in samples
        for slot_ms in SLOTS_MS
    ]
    return sorted({(onsets.sites[a], onsets.sites[b]) for links in found for a, b in links.T.tolist()})


def _travelling(onsets: AlarmLog) -> Flags:
    """Marks the alarms that, in one half of the sites, depend on some alarm in the other half."""
    alarms, marked = len(onsets.names), np.zeros(len(onsets.names), np.bool_)
    sides = np.arange(2 * alarms) >= alarms
    for bit in range(min(_HALVINGS, (len(onsets.sites) - 1).bit_length())):
        matrix = _by_slot(onsets, onsets.alarm + alarms * (onsets.site >> bit & 1), 2 * alarms, max(SLOTS_MS))
        a, b, _ = dependent_pairs(matrix, 0, MIN_SHARED, sides)
        marked[a % alarms] = marked[b % alarms] = True
    return marked


def _by_slot(onsets: AlarmLog, column: NDArray[np.int32], columns: int, slot_ms: int) -> Matrix:
    """A matrix of the whole plant, with slots that are short enough to keep the cost linear."""
    nowhere = np.zeros(len(onsets), np.int64)
    while True:
        matrix = Matrix.of_cells(onsets.time_ms // slot_ms, nowhere, 1, column, columns)
        slot = compacted(matrix.row)
        crowd = np.bincount(slot)[slot]
        if crowd.max() <= MOST_IN_A_SLOT // 2:
            return matrix
        if 2 * np.median(crowd) <= MOST_IN_A_SLOT or slot_ms <= SECOND_MS:
            return matrix.only(crowd <= MOST_IN_A_SLOT)
        slot_ms //= 2


def _chosen(matrix: Matrix) -> Ints:
    """Two rows of sites, the lower one first. Ties go by name."""
    a, b, shared = dependent_pairs(matrix, 0, MIN_SHARED)
    closeness = np.tile(shared / np.sqrt(matrix.counts[a] * matrix.counts[b]), 2)
    site, partner = np.append(a, b), np.append(b, a)
    order = order_by(partner)
    best = order[best_of_each(site[order], closeness[order], MOST_CHOSEN)]
    return np.sort([site[best], partner[best]], axis=0)
