"""What the monitor tells operators, and how that turned out."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal

from msgspec import Struct

from alarmbus.alarm import Priority

Outcome = Literal["confirmed", "partial", "expired"]
Silence = Literal["muted", "shelved", "stale"]


class Expected(Struct, frozen=True, kw_only=True, gc=False):
    alarm: str
    probability: float
    eta_s: float
    """The usual wait from the event's time."""
    eta_range_s: tuple[float, float]
    """From the event's time; most past cases fell between the two."""
    priority: Priority
    after: str
    """The seen alarm that `followed` and `cases` refer to."""
    followed: int
    cases: int
    evidence: str
    """For example "followed in 29 of 34 past cases, usually after 2 to 5 min"."""


class WarningEvent(Struct, frozen=True, kw_only=True):
    """The whole state of one warning after a change. (`id`, `seq`) identifies it."""

    id: str
    seq: int
    event: Literal["raised", "updated", "closed"]
    time: datetime
    raised: datetime
    expires: datetime
    site: str
    groups: list[str]
    family: str | None = None
    model: int
    priority: Priority
    announced: bool
    silenced: Silence | None = None
    """Why it is not announced."""
    outcome: Outcome | None = None
    seen: list[str]
    seen_after_s: list[float]
    """When each of `seen` began, from `raised`; negative for those that came before."""
    came_true: list[str] = []
    """Those of `seen` that this warning had expected."""
    missed: list[str] = []
    """On closing: the alarms that it expected and that never came."""
    expected: list[Expected]
    """May be empty while open: all that was expected has come, and the cascade may yet go on."""


class Tally(Struct, gc=False):
    """Settled predictions. One prediction names one alarm on one site."""

    hits: int = 0
    misses: int = 0
    hits_a_minute_ahead: int = 0

    def add(self, other: "Tally") -> None:
        self.hits += other.hits
        self.misses += other.misses
        self.hits_a_minute_ahead += other.hits_a_minute_ahead


class Silences(Struct, frozen=True):
    """What operators and engineers have asked not to hear of. An id names a group or a family."""

    muted: frozenset[str] = frozenset()
    shelved_until_ms: dict[tuple[str, str], int] = {}
    """By (site, id)."""

    def reason(self, site: str, groups: Collection[str], family: str | None, now_ms: int) -> Silence | None:
        """A warning is silenced if its family is, or if every one of its groups is."""
        if not self.muted and not self.shelved_until_ms:
            return None
        whole = self._reason(site, family, now_ms) if family else None
        reasons = {whole} if whole else {self._reason(site, group, now_ms) for group in groups}
        if not reasons or None in reasons:
            return None
        return "shelved" if "shelved" in reasons else "muted"

    def _reason(self, site: str, target: str, now_ms: int) -> Silence | None:
        if target in self.muted:
            return "muted"
        return "shelved" if self.shelved_until_ms.get((site, target), now_ms) > now_ms else None
