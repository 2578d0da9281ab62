"""The few formulas of probability that the forecast and the warnings share."""

from functools import lru_cache
from math import log1p, sqrt

from alarmcast.compiling import compilable

_RAREST = 0.001


@compilable
def overall_chance(followed: float, cases: float) -> float:
    """A pair starts out doubted: 2 of 2 is little evidence.

    >>> overall_chance(2, 2), round(overall_chance(29, 34), 2)
    (0.55, 0.81)
    """
    return (followed + 0.2) / (cases + 2)


@compilable
def narrowed(wider: float, total: float, count: float) -> float:
    """A mean in a narrow situation. It leans on that of a wider one until it has cases of its own."""
    return (total + 2.0 * wider) / (count + 2.0)


@compilable
def aged(chance: float, waited_s: float, long_wait_s: float) -> float:
    """The chance that is left when the follower has not come yet, by Bayes' rule.

    >>> aged(0.9, 0, 60), round(aged(0.9, 600, 60), 2)
    (0.9, 0.08)
    """
    wait = waited_s / (long_wait_s + 1e-3)
    still_to_come = chance / (1 + wait * wait)
    return still_to_come / (1 - chance + still_to_come)


def wait_until(lower: float, chance: float, long_wait_s: float) -> float:
    """The seconds after which `aged` has brought a chance down to a lower one, which is above 0.

    >>> round(aged(0.9, wait_until(0.3, 0.9, 60), 60), 6)
    0.3
    """
    odds_ratio = chance * (1 - lower) / (lower * (1 - chance))
    return (long_wait_s + 1e-3) * sqrt(odds_ratio - 1) if odds_ratio > 1 else 0


def chance_of_any(chances: list[float]) -> float:
    """The alarms of one cascade come neither all together nor independently, so it lies between the two.

    >>> chance_of_any([0.5, 0.5]), chance_of_any([])
    (0.625, 0.0)
    """
    best, none = 0.0, 1.0
    for each in chances:
        best, none = each if each > best else best, none * (1 - each)
    return (best + 1 - none) / 2


def share_after(wait_s: float, delays_s: tuple[float, float, float], horizon_s: float) -> float:
    """About what share of a pair's delays are at least as long as a wait, from three of their percentiles.

    >>> share_after(0, (10, 20, 60), 1800), round(share_after(40, (10, 20, 60), 1800), 2)
    (1.0, 0.25)
    """
    short_s, usual_s, long_s = delays_s
    if wait_s <= short_s:
        from_s, to_s, from_share, to_share = 0.0, short_s, 1.0, 0.9
    elif wait_s <= usual_s:
        from_s, to_s, from_share, to_share = short_s, usual_s, 0.9, 0.5
    elif wait_s <= long_s:
        from_s, to_s, from_share, to_share = usual_s, long_s, 0.5, 0.1
    elif wait_s <= horizon_s:
        from_s, to_s, from_share, to_share = long_s, horizon_s, 0.1, _RAREST
    else:
        return _RAREST
    # Delays spread evenly on a logarithmic scale, far more than on a plain one.
    start = log1p(from_s)
    return from_share + (to_share - from_share) * ((log1p(wait_s) - start) / (log1p(to_s) - start or 1))


def notice_after_waiting(
    chance: float,
    notice_share: float,
    delays_s: tuple[float, float, float],
    waited_s: float,
    notice_s: float,
    horizon_s: float,
) -> float:
    """The chance that a follower which has not come yet will, and will leave notice from now.

    The pair's delays give the shape of the wait, and `notice_share` how much of it lies beyond the notice.

    >>> [round(notice_after_waiting(0.9, 0.2, (1, 5, 600), waited_s, 60, 1800), 2) for waited_s in (0, 60)]
    [0.18, 0.51]
    """
    at_notice, now, later = _shares_left(delays_s, waited_s, notice_s, horizon_s)
    if waited_s < notice_s:
        still_to_come = notice_share + (1 - notice_share) * (now - at_notice) / (1 - at_notice or 1)
    else:
        still_to_come = notice_share * now / at_notice
    return chance * notice_share * later / at_notice / (1 - chance + chance * still_to_come)


@lru_cache(maxsize=1 << 12)
def _shares_left(
    delays_s: tuple[float, float, float], waited_s: float, notice_s: float, horizon_s: float
) -> tuple[float, float, float]:
    return (
        share_after(notice_s, delays_s, horizon_s),
        share_after(waited_s, delays_s, horizon_s),
        share_after(waited_s + notice_s, delays_s, horizon_s),
    )
