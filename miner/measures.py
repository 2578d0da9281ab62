"""The papers' measures, from integer counts. n(X) is `count` and Z is `intervals`."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from functools import cache
from math import fsum, inf, log10, sqrt


@cache
def _as_written(alpha: float) -> Fraction:
    # In floats 0.29 * 100 is just under 29, which would let a count of 29 through.
    return Fraction(repr(alpha))


def least_count(largest_member_count: int, alpha: float) -> int:
    """The least n(X) for which S(X) > α · max S(a).

    >>> least_count(100, 0.03), least_count(99, 0.03), least_count(100, 0.29)
    (4, 3, 30)
    """
    exact = _as_written(alpha)
    return largest_member_count * exact.numerator // exact.denominator + 1


def log10_i_x(count: int, member_counts: Sequence[int], intervals: int) -> float:
    """I_X = S(X) / ∏ S(a), as a logarithm: it overflows a float for large groups."""
    if not count:
        return -inf
    return log10(count / intervals) - fsum(log10(each / intervals) for each in member_counts)


def log10_i_fdep(count: int, member_counts: Sequence[int], intervals: int, alpha: float) -> float:
    """Eq. 24: I_FDEP = I_X if S(X) > α · max S(a), else 0 (whose logarithm is -inf).

    >>> round(log10_i_fdep(10, [10, 100], 1000, 0.03), 9), log10_i_fdep(3, [10, 100], 1000, 0.03)
    (1.0, -inf)
    """
    passes = count >= least_count(max(member_counts), alpha)
    return log10_i_x(count, member_counts, intervals) if passes else -inf


@dataclass(slots=True)
class RuleCounts:
    """For a rule x ⇒ y: n(x ∪ y), n(x), n(y) and Z."""

    both: int
    x: int
    y: int
    intervals: int

    @property
    def support(self) -> float:
        return self.both / self.intervals

    @property
    def confidence(self) -> float:
        return self.both / self.x

    @property
    def lift(self) -> float:
        return self.both * self.intervals / (self.x * self.y)

    @property
    def cosine(self) -> float:
        return self.both / sqrt(self.x * self.y)

    @property
    def interestingness(self) -> float:
        return self.both**2 / (self.x * self.y) * (1 - self.support)

    @property
    def laplace(self) -> float:
        return (self.both + 1) / (self.x + 2)

    @property
    def certainty_factor(self) -> float:
        return self._departure(least=0, most=self.x)

    @property
    def dependence_factor(self) -> float:
        """
        >>> RuleCounts(both=10, x=80, y=10, intervals=100).dependence_factor
        1.0
        """
        return self._departure(least=max(0, self.x + self.y - self.intervals), most=min(self.x, self.y))

    def _departure(self, least: int, most: int) -> float:
        """How far n(x ∪ y) has moved from independence, as a share of the way to the bound on its side."""
        independent = self.x * self.y
        excess = self.both * self.intervals - independent
        if not excess:
            return 0.0
        return excess / abs((most if excess > 0 else least) * self.intervals - independent)


class Measure(StrEnum):
    """What rules can be ranked by."""

    i_fdep = "i_fdep"
    i_x = "i_x"
    support = "support"
    confidence = "confidence"
    lift = "lift"
    cosine = "cosine"
    interestingness = "interestingness"
    laplace = "laplace"
    certainty_factor = "certainty_factor"
    dependence_factor = "dependence_factor"

    def of(self, rule: RuleCounts, member_counts: Sequence[int], alpha: float) -> float:
        """The measure, or for I_FDEP and I_X its logarithm."""
        if self is Measure.i_fdep:
            return log10_i_fdep(rule.both, member_counts, rule.intervals, alpha)
        if self is Measure.i_x:
            return log10_i_x(rule.both, member_counts, rule.intervals)
        value: float = getattr(rule, self)
        return value
