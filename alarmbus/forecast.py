"""How likely, and how soon, one alarm follows others."""

from msgspec import Struct


class Link(Struct, frozen=True, gc=False):
    """How often `follower` began within the horizon of `leader`, of the cases in which it could have."""

    leader: str
    follower: str
    followed: int
    cases: int
    delays_s: tuple[float, ...]
    """Evenly spaced quantiles of the delay, from the least to the greatest."""


class Forecast(Struct, frozen=True, kw_only=True):
    horizon_s: float = 1800
    links: tuple[Link, ...] = ()
