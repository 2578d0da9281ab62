"""Association rules by minimum support and confidence, with every measure that the two papers compare."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from heapq import nlargest
from itertools import combinations
from math import ceil

from msgspec import Struct

from alarmbus.errors import FdepError
from alarmbus.log import AlarmLog
from alarmbus.settings import Settings
from alarmbus.times import span_ms
from miner.exclusions import mined_part
from miner.matrix import Matrix
from miner.measures import Measure, RuleCounts, log10_i_fdep, log10_i_x
from miner.tables import Column, tables, within

MAX_RULES = 500_000
"""Before the test of confidence. A set of k alarms gives 2^k − 2."""

Itemset = tuple[int, ...]


class Rule(Struct, frozen=True, kw_only=True):
    antecedent: list[str]
    consequent: list[str]
    count: int
    support: float
    confidence: float
    log10_i_x: float
    log10_i_fdep: float
    """-inf, which is null in JSON, where I_FDEP is 0."""
    lift: float
    cosine: float
    interestingness: float
    laplace: float
    certainty_factor: float
    dependence_factor: float


class Rules(Struct, frozen=True, kw_only=True):
    intervals: int
    min_count: int
    max_size: int | None
    """The most alarms in a rule, if larger rules may exist."""
    total: int
    rules: list[Rule]


def find_rules(
    log: AlarmLog,
    settings: Settings,
    min_support: float | None = None,
    min_confidence: float = 0,
    max_size: int | None = None,
    rank_by: Measure = Measure.i_fdep,
    top: int | None = None,
) -> Rules:
    """Without `min_support` the minimum count decides. Without `max_size` rules grow to the limit."""
    log, mining = mined_part(log, settings), settings.mining
    matrix = Matrix.of(log, span_ms(mining.interval))
    least = (
        mining.min_count
        if min_support is None
        else max(1, ceil(Fraction(repr(min_support)) * matrix.intervals))
    )
    counts, max_size = _frequent_sets(matrix, least, max_size)
    rules = [rule for rule in splits(counts, matrix.intervals) if rule[2].confidence >= min_confidence]

    def member_counts(x: Itemset, y: Itemset) -> list[int]:
        return [counts[(alarm,)] for alarm in x + y]

    def rank(rule: tuple[Itemset, Itemset, RuleCounts]) -> tuple[float, float]:
        x, y, n = rule
        return rank_by.of(n, member_counts(x, y), mining.alpha), n.confidence

    return Rules(
        intervals=matrix.intervals,
        min_count=least,
        max_size=max_size,
        total=len(rules),
        rules=[
            Rule(
                antecedent=[log.names[alarm] for alarm in x],
                consequent=[log.names[alarm] for alarm in y],
                count=n.both,
                log10_i_x=log10_i_x(n.both, member_counts(x, y), n.intervals),
                log10_i_fdep=log10_i_fdep(n.both, member_counts(x, y), n.intervals, mining.alpha),
                **{measure: getattr(n, measure) for measure in Measure if hasattr(n, measure)},
            )
            for x, y, n in nlargest(top or len(rules), rules, key=rank)
        ],
    )


def splits(counts: dict[Itemset, int], intervals: int) -> Iterator[tuple[Itemset, Itemset, RuleCounts]]:
    """Every rule x ⇒ y that divides one of the sets in two. `counts` holds each set's subsets too."""
    for alarms, count in counts.items():
        parts = [part for size in range(1, len(alarms)) for part in combinations(alarms, size)]
        # In this order, each part's complement is as far from the end as it is from the start.
        for x, y in zip(parts, reversed(parts), strict=True):
            yield x, y, RuleCounts(count, counts[x], counts[y], intervals)


def _frequent_sets(matrix: Matrix, least: int, max_size: int | None) -> tuple[dict[Itemset, int], int | None]:
    counts: dict[Itemset, int] = {
        (alarm,): count for alarm, count in enumerate(matrix.counts.tolist()) if count >= least
    }
    level: Iterable[tuple[Itemset, list[Column]]] = (((t.alarm,), t.rarer) for t in tables(matrix, 0, least))
    size, rules = 1, 0
    while size != max_size:
        size += 1
        larger, found = [], {}
        for alarms, columns in level:
            rules += len(columns) * (2**size - 2)
            if rules > MAX_RULES:
                if max_size is None and size > 2:
                    return counts, size - 1
                raise FdepError(
                    f"sets of up to {size} alarms give more than the limit of {MAX_RULES:,} rules: "
                    "raise --min-support or --min-count" + (", or lower --max-size" if size > 2 else "")
                )
            for place, (alarm, rows) in enumerate(columns):
                found[tuple(sorted((*alarms, alarm)))] = rows.bit_count()
                larger.append((alarms, columns, place))
        if not found:
            return counts, None
        counts |= found
        level = (
            ((*alarms, columns[place][0]), within(columns[place + 1 :], columns[place][1], least))
            for alarms, columns, place in larger
        )
    return counts, max_size
