"""One warning, from being raised until it closes."""

from collections.abc import Iterable
from hashlib import blake2b
from math import ceil

from msgspec import Struct

from alarmbus.alarm import DEFAULT_PRIORITY, Priority, highest
from alarmbus.forecast import Pair
from alarmbus.warning import Silence
from alarmcast.chances import aged, wait_until

FLOOD_SIZE = 20
FLOOD_PACE_MS = 5_000
"""A warning that expects more than FLOOD_SIZE alarms is updated at this pace, unless it expects a new one."""
AGEING_STEP = 0.2
"""A probability that has aged by this much is stated again."""


class Expectation(Struct, array_like=True, gc=False):
    """A prediction, as it stood at `time_ms`."""

    pair: Pair
    leader_site: str | None
    """Set if it is a linked one."""
    time_ms: int
    probability: float
    notice_share: float
    """The probability that it leaves notice, if it comes."""
    chance: float
    """Going by its leader alone, on this site."""
    by_site: bool
    """Whether the site's own record, more than the other alarms, sets it apart from the pair's record."""
    priority: Priority
    likely: bool
    """Whether it is enough to be expected on its own, or can only revise an earlier one."""
    withdraw_below: float

    def chance_left(self, now_ms: int) -> float:
        waited_ms = now_ms - self.time_ms
        return aged(self.chance, waited_ms / 1000, self.pair.delays_s[2]) if waited_ms > 0 else self.chance


class OpenWarning(Struct, array_like=True):
    id: str
    site: str
    raised_ms: int
    expires_ms: int
    seen: dict[str, int]
    """When each of its alarms on its own site began."""
    seq: int = 0
    """How often it has been told of."""
    model: int = 0
    groups: list[str] = []
    """The first is its main one."""
    family: str | None = None
    priority: Priority = DEFAULT_PRIORITY
    silenced: Silence | None = None
    expecting: dict[str, Expectation] = {}
    promised: dict[str, bool] = {}
    """Every alarm that it has expected, and whether it came."""
    told_ms: int = 0
    untold_ms: int | None = None
    """The time of the last change, while its event is being held back."""
    review_ms: int | None = None
    """When what it last told will be out of date."""
    announced_ms: int | None = None
    peak_priority: Priority = "low"
    seen_elsewhere: dict[tuple[str, str], int] = {}
    """The leaders on linked sites that it has gone by."""

    @classmethod
    def start(cls, site: str, now_ms: int, first: Expectation, seen: dict[str, int]) -> "OpenWarning":
        """The id comes from the input, so a warning that is raised again after a crash is recognised."""
        origin = site, now_ms, first.pair.leader, first.leader_site
        return cls(
            f"w{blake2b(repr(origin).encode(), digest_size=8).hexdigest()}", site, now_ms, now_ms, seen
        )

    @property
    def expected_alarms(self) -> list[str]:
        return list(self.expecting)

    @property
    def deadline_ms(self) -> int:
        """When it next has something to say, if no alarm comes."""
        due_ms = self.review_ms if self.untold_ms is None else self.told_ms + FLOOD_PACE_MS
        return self.expires_ms if due_ms is None or due_ms > self.expires_ms else due_ms

    def has_seen_leader(self, expectation: Expectation) -> bool:
        leader, site = expectation.pair.leader, expectation.leader_site
        return leader in self.seen if site is None else (site, leader) in self.seen_elsewhere

    def was_just_announced(self, now_ms: int, horizon_ms: int) -> bool:
        """An announcement holds for a horizon. A warning that lasts longer has to earn the next."""
        return self.announced_ms is not None and now_ms - self.announced_ms < horizon_ms

    def prioritise(self, expectations: Iterable[Expectation]) -> None:
        priorities = {each.priority for each in expectations}
        self.priority = priorities.pop() if len(priorities) == 1 else highest(priorities)
        if self.priority != self.peak_priority:
            self.peak_priority = highest((self.peak_priority, self.priority))

    def see(self, alarm: str, now_ms: int) -> None:
        self.seen[alarm] = now_ms
        self.expecting.pop(alarm, None)
        if alarm in self.promised:
            self.promised[alarm] = True

    def expect(self, expectation: Expectation) -> None:
        pair = expectation.pair
        if expectation.leader_site is None:
            self.see(pair.leader, expectation.time_ms)
        else:
            self.seen_elsewhere[expectation.leader_site, pair.leader] = expectation.time_ms
        self.expecting[pair.follower], self.promised[pair.follower] = expectation, False
        # In a long cascade, an alarm that it has seen may be due again.
        self.seen.pop(pair.follower, None)
        if pair.group not in self.groups:
            self.groups.append(pair.group)

    def restate(self, now_ms: int, horizon_ms: int) -> dict[str, float]:
        """The probability that is left to each expected alarm. The unlikely and the overdue are withdrawn.

        Sets `review_ms` to when the first of them will have to be stated again, or withdrawn.
        """
        stated, review_ms, longest_ms = {}, None, horizon_ms + 1
        for alarm, each in self.expecting.items():
            probability, long_wait_s, waited_ms = (
                each.probability,
                each.pair.delays_s[2],
                now_ms - each.time_ms,
            )
            if waited_ms > 0:
                probability = round(aged(probability, waited_ms / 1000, long_wait_s) * 1000) / 1000
            if probability < each.withdraw_below or waited_ms > horizon_ms:
                continue
            stated[alarm] = probability
            # This is the matcher's busiest loop, and `min` and `max` would double its cost.
            lower, withdrawn = probability - AGEING_STEP, each.withdraw_below - 0.001
            if withdrawn > lower:
                lower = withdrawn
            wait_ms = (
                ceil(1000 * wait_until(lower, each.probability, long_wait_s)) if lower > 0 else longest_ms
            )
            outdated_ms = each.time_ms + (wait_ms if wait_ms < longest_ms else longest_ms)
            if review_ms is None or outdated_ms < review_ms:
                review_ms = outdated_ms
        if len(stated) < len(self.expecting):
            self.expecting = {alarm: self.expecting[alarm] for alarm in stated}
        self.review_ms = review_ms
        return stated
