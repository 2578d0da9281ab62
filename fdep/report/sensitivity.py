"""How the cascades that are found depend on α and on the interval."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from alarmbus.log import AlarmLog
from alarmbus.settings.mining import MiningSettings
from alarmbus.times import span_ms
from miner.matrix import Matrix
from miner.search import select_groups

ALPHAS = (0.01, 0.02, 0.03, 0.05, 0.08, 0.15, 0.3)
INTERVAL_FACTORS = (1 / 6, 1 / 3, 1 / 2, 1, 2, 4, 8)
SAME_ENOUGH = 0.7


@dataclass(frozen=True)
class Trial:
    """A family counts as one cascade. `same` of them are much like one found with the chosen settings."""

    value: float
    chosen: bool
    cascades: int
    same: int
    alarms: int


@dataclass(frozen=True)
class Sensitivity:
    alpha: list[Trial]
    interval_s: list[Trial]


def sensitivity(log: AlarmLog, mining: MiningSettings) -> Sensitivity:
    interval_ms = span_ms(mining.interval)
    matrix = Matrix.of(log, interval_ms)
    chosen = _cascades(matrix, mining.alpha, mining.min_count)

    def trial(value: float, alpha: float, factor: float) -> Trial:
        is_chosen = (alpha, factor) == (mining.alpha, 1)
        cut = matrix if factor == 1 else Matrix.of(log, round(factor * interval_ms))
        found = chosen if is_chosen else _cascades(cut, alpha, mining.min_count)
        return Trial(value, is_chosen, len(found), _count_alike(found, chosen), len(set().union(*found)))

    return Sensitivity(
        [trial(alpha, alpha, 1) for alpha in sorted({*ALPHAS, mining.alpha})],
        [trial(round(factor * interval_ms) / 1000, mining.alpha, factor) for factor in INTERVAL_FACTORS],
    )


def _cascades(matrix: Matrix, alpha: float, min_count: int) -> list[set[int]]:
    merged: defaultdict[int, set[int]] = defaultdict(set)
    for group in select_groups(matrix, alpha, min_count).groups:
        merged[group.family].update(group.alarms)
    return list(merged.values())


def _count_alike(found: list[set[int]], chosen: list[set[int]]) -> int:
    holders = defaultdict(list)
    for place, alarms in enumerate(chosen):
        for alarm in alarms:
            holders[alarm].append(place)

    def has_like(alarms: set[int]) -> bool:
        overlaps = Counter(place for alarm in alarms for place in holders[alarm])
        return any(
            shared / (len(alarms) + len(chosen[place]) - shared) >= SAME_ENOUGH
            for place, shared in overlaps.items()
        )

    return sum(map(has_like, found))
