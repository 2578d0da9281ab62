"""The stored form of what the miner has learnt of which alarm follows which. `alarmcast` gives it meaning."""

from functools import lru_cache
from hashlib import blake2b
from typing import Literal

from msgspec import Struct

MIN_FOLLOWED = 2
"""How often a follower must have come after a leader before anything is expected of it."""

Role = Literal["site", "source", "cluster", "follower", "leader", "seen"]


@lru_cache(maxsize=1 << 17)
def key_part(role: Role, name: str) -> int:
    """The keys in a `Memory` are sums of these, so the order in which alarms were seen does not matter."""
    return int.from_bytes(blake2b(name.encode(), digest_size=8, person=role.encode()).digest(), signed=True)


class Pair(Struct, frozen=True, gc=False):
    """How often `follower` began within the horizon of `leader`, of the cases in which it could have."""

    leader: str
    follower: str
    followed: int
    cases: int
    delays_s: tuple[float, float, float]
    """The 10th, 50th and 90th percentiles."""
    last_leader: float = 1.0
    """How often no later leader would have done as well: none came, or none left notice and this did."""
    group: str = ""
    """The group that a warning from this pair is credited to."""
    across: bool = False
    """Whether the leader is on a site that is linked to the follower's, and not on the same."""


def unknown_delays_s(horizon_s: float) -> tuple[float, float, float]:
    """The delays of a pair whose follower has never come."""
    return 0, horizon_s / 2, horizon_s


class Memory(Struct, frozen=True, kw_only=True):
    """All that a forecaster knew when the window ended. The bytes are rows of the types in `alarmcast`."""

    shared_records: bytes = b""
    site_records: bytes = b""
    activity: bytes = b""
    open_cases: bytes = b""
    cases_so_far: int = 0
    clocks_ms: dict[str, int] = {}
    """The time of each site's last row."""


class Forecast(Struct, frozen=True, kw_only=True, rename={"pairs": "links"}):
    """In JSON the pairs are called `links`, which outside programs rely on."""

    horizon_s: float = 1800
    notice_s: float = 0
    """The notice that `notice_weights` were fitted for."""
    pairs: tuple[Pair, ...] = ()
    weights: dict[str, float] = {}
    """For the chance that a follower comes, by the signal's name. One that is missing has no weight."""
    notice_weights: dict[str, float] = {}
    """For the chance that a follower which comes leaves `notice_s` of notice."""
    clusters: tuple[tuple[str, ...], ...] = ()
    """The members and companions, parted into those that dependencies connect. No pair leaves its cluster."""
    onsets: dict[str, int] = {}
    clearing: tuple[str, ...] = ()
    """The members that are known to send clears."""
    rows_fitted: int = 0
    """The rows from which the pairs were chosen and the weights fitted."""
    rows_since: int = 0
    """The rows that have gone into `memory` since."""
    tried_for: tuple[str, ...] = ()
    """The new groups for which it was learnt afresh. One that leaves and returns is no longer new."""
    memory: Memory = Memory()
