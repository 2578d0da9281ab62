"""How the cascades that are found depend on α and on the interval."""

from collections import defaultdict
from dataclasses import dataclass

from alarmbus.log import AlarmLog
from alarmbus.overlap import OverlapIndex
from alarmbus.settings.mining import MiningSettings
from alarmbus.times import span_ms
from miner.matrix import Matrix
from miner.search import select_groups

_ALPHAS = (0.01, 0.02, 0.03, 0.05, 0.08, 0.15, 0.3)
_INTERVAL_FACTORS = (1 / 6, 1 / 3, 1 / 2, 1, 2, 4, 8)
_SAME_ENOUGH = 0.7


@dataclass(frozen=True)
class Variant:
    """A family counts as one cascade. `same` of them are much like one found with the chosen settings."""

    value: float
    chosen: bool
    cascades: int
    same: int
    alarms: int


@dataclass(frozen=True)
class Sensitivity:
    alpha: list[Variant]
    interval_s: list[Variant]


def sensitivity(log: AlarmLog, mining: MiningSettings) -> Sensitivity:
    interval_ms = span_ms(mining.interval)
    matrix = Matrix.of(log, interval_ms)
    chosen = _cascades(matrix, mining.alpha, mining.min_count)

    def variant(value: float, alpha: float, factor: float) -> Variant:
        is_chosen = (alpha, factor) == (mining.alpha, 1)
        cut = matrix if factor == 1 else Matrix.of(log, round(factor * interval_ms))
        found = chosen if is_chosen else _cascades(cut, alpha, mining.min_count)
        return Variant(value, is_chosen, len(found), _count_alike(found, chosen), len(set().union(*found)))

    return Sensitivity(
        [variant(alpha, alpha, 1) for alpha in sorted({*_ALPHAS, mining.alpha})],
        [variant(round(factor * interval_ms) / 1000, mining.alpha, factor) for factor in _INTERVAL_FACTORS],
    )


def _cascades(matrix: Matrix, alpha: float, min_count: int) -> list[set[int]]:
    merged: defaultdict[int, set[int]] = defaultdict(set)
    for group in select_groups(matrix, alpha, min_count).groups:
        merged[group.family].update(group.alarms)
    return list(merged.values())


def _count_alike(found: list[set[int]], chosen: list[set[int]]) -> int:
    index = OverlapIndex(dict(enumerate(chosen)))
    return sum(any(each.jaccard >= _SAME_ENOUGH for each in index.overlaps(alarms)) for alarms in found)
