"""A synthetic plant whose true cascades are known. The defaults are a year the size of CERN's."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from alarmbus.arrays import Ints, distinct, spans
from alarmbus.errors import FdepError
from alarmbus.log import AlarmLog
from alarmbus.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, to_ms

START_MS = to_ms(datetime(2025, 1, 1, tzinfo=UTC))
MAX_ALARMS = 50_000_000

_KINDS = 6_800
_BACKGROUND_A_YEAR = 233_000
_CASCADES = 40
_BLACKOUT_KINDS = 200
_BLACKOUT_SHARE = 0.85
_BURST_LENGTH = 2.5
_TRAVELLING = 6
_TRAVELS_A_SITE_A_YEAR = 3
_CROSSING_SHARE = 0.85
_SYSTEMS = ("COOL", "CRYO", "ELEC", "VENT", "VAC", "GAS")

Rows = tuple[Ints, Ints, Ints]
"""Time, alarm and site."""


@dataclass(frozen=True)
class PlantedCascade:
    alarms: list[str]
    """In order of arrival."""
    occurrences: int


@dataclass(frozen=True)
class TravellingFault:
    leader: str
    follower: str
    """It comes on the sites that are linked to the leader's. It may be the same alarm."""
    delay_s: float
    occurrences: int


@dataclass(frozen=True)
class Simulation:
    log: AlarmLog
    cascades: list[PlantedCascade]
    followers: AlarmLog
    """The activations that a cascade's first alarm brought on."""
    blackout_alarms: list[str]
    blackouts_ms: list[int]
    links: list[tuple[str, str]]
    travelling: list[TravellingFault]
    crossings: AlarmLog
    """The activations that a travelling fault brought on, on linked sites."""


def simulate(
    seed: int = 0,
    days: int = 365,
    scale: float = 1,
    cascades: int | None = None,
    blackouts: int = 8,
    sites: int = 1,
    shutdown_days: int = 0,
    day_to_night: float = 3,
    neighbours: float = 0,
    hub: int = 0,
    travelling: int | None = None,
) -> Simulation:
    """`scale` multiplies the kinds of alarm, the background and, unless given, the number of cascades.

    Sites differ in their background's rate and kinds, and share the cascades. `day_to_night` is how much
    busier the day shift is. Nothing fires during the shutdown, in the middle of the log.

    A site has `neighbours` links on average, and the first site has `hub` more. Over them go `travelling`
    kinds of fault, six unless given.
    """
    kinds = round(_KINDS * scale)
    cascades = round(_CASCADES * scale) if cascades is None else cascades
    background = round(_BACKGROUND_A_YEAR * scale * days / 365)
    if max(neighbours, hub) >= sites:
        raise FdepError(f"{max(neighbours, hub):g} neighbours need more sites than {sites}")
    if travelling and not (neighbours or hub):
        raise FdepError("faults can travel only between linked sites: give them neighbours or a hub")
    travelling = (_TRAVELLING if neighbours or hub else 0) if travelling is None else travelling
    travels = max(1, round(max(100, _TRAVELS_A_SITE_A_YEAR * sites) * days / 365))
    crossed = travelling * travels * (1 + neighbours + 2 * hub / sites)
    if kinds // 2 < 8 * cascades + 2 * travelling + (_BLACKOUT_KINDS if blackouts else 1):
        raise FdepError(f"a scale of {scale} gives too few kinds of alarm for these cascades and blackouts")
    if shutdown_days >= days:
        raise FdepError("the shutdown should be shorter than the log")
    if background + cascades * days + blackouts * _BLACKOUT_KINDS + crossed > MAX_ALARMS:
        raise FdepError(f"a simulation may hold at most {MAX_ALARMS:,} alarms")

    plant = _Plant(np.random.default_rng(seed), kinds, sites, days, shutdown_days, day_to_night)
    parts, followers, planted = [plant.background(background)], [], []
    # Members come from the quieter half, so each also fires now and then on its own.
    unused = plant.random.permutation(np.arange(kinds // 2, kinds)).tolist()
    last_alarms: list[int] = []
    for _ in range(cascades):
        members = [unused.pop() for _ in range(plant.random.integers(2, 9))]
        if last_alarms and len(members) > 2 and plant.random.random() < 0.2:
            members[-1] = last_alarms.pop()
        else:
            last_alarms.append(members[-1])
        occurrences = max(1, round(12 * (200 / 12) ** plant.random.random() * days / 365))
        first, *rest = plant.cascade(members, occurrences)
        parts += [first, *rest]
        followers += rest
        planted.append(PlantedCascade([plant.names[member] for member in members], occurrences))

    tripped = np.array(unused[:_BLACKOUT_KINDS] if blackouts else [], np.int64)
    blackouts_ms = np.sort(plant.moments(blackouts))
    parts += [plant.blackout(tripped, start) for start in blackouts_ms]
    blackout_alarms = sorted(plant.names[code] for code in tripped)

    links, faults, crossings = plant.links(neighbours, hub), [], []
    for number in range(travelling):
        leader = unused.pop()
        follower = leader if number % 3 == 2 else unused.pop()
        delay_s = round(plant.random.uniform(20, 240))
        began, reached = plant.travel(leader, follower, delay_s, travels, links)
        parts += [began, reached]
        crossings.append(reached)
        faults.append(TravellingFault(plant.names[leader], plant.names[follower], delay_s, travels))
    return Simulation(
        plant.log(parts),
        planted,
        plant.log(followers),
        blackout_alarms,
        blackouts_ms.tolist(),
        [(plant.sites[one], plant.sites[other]) for one, other in links.tolist()],
        faults,
        plant.log(crossings),
    )


class _Plant:
    def __init__(
        self,
        random: np.random.Generator,
        kinds: int,
        sites: int,
        days: int,
        shutdown_days: int,
        busier: float,
    ) -> None:
        self.random = random
        self.names = [f"{_SYSTEMS[tag % len(_SYSTEMS)]}.{tag:05}" for tag in random.permutation(kinds)]
        self.sites = [f"site{number + 1}" for number in range(sites)] if sites > 1 else [""]
        hour = np.arange(days * 24)
        activity = np.where((hour % 24 >= 7) & (hour % 24 < 17), busier, 1.0)
        stop = (days - shutdown_days) // 2 * 24
        activity[stop : stop + shutdown_days * 24] = 0
        self._activity = activity / activity.sum()

    def moments(self, count: int) -> Ints:
        hours = self.random.choice(len(self._activity), count, p=self._activity)
        return START_MS + hours * HOUR_MS + self.random.integers(HOUR_MS, size=count)

    def background(self, alarms: int) -> Rows:
        """Independent alarms with Zipf-like rates, each firing in bursts of chatter."""
        bursts, kinds = round(alarms / _BURST_LENGTH), len(self.names)
        rate = 1 / (np.arange(kinds) + kinds / 1000)
        busyness = self.random.lognormal(size=len(self.sites))
        site = self.random.choice(len(self.sites), bursts, p=busyness / busyness.sum())
        # Each site has its own noisiest alarms, all from the noisier half.
        rank, noisier = self.random.choice(kinds, bursts, p=rate / rate.sum()), kinds // 2
        alarm = np.where(rank < noisier, (rank + site * (noisier // len(self.sites))) % noisier, rank)
        length = self.random.geometric(1 / _BURST_LENGTH, bursts)
        elapsed = np.cumsum(self.random.exponential(MINUTE_MS, length.sum()).astype(np.int64))
        start = self.moments(bursts) - elapsed[np.cumsum(length) - length]
        return np.repeat(start, length) + elapsed, np.repeat(alarm, length), np.repeat(site, length)

    def cascade(self, members: list[int], occurrences: int) -> list[Rows]:
        """One member after another, each with its own usual delay, and each now and then missing."""
        time, site = self.moments(occurrences), self.random.integers(len(self.sites), size=occurrences)
        rows = [(time, np.full(occurrences, members[0]), site)]
        for member in members[1:]:
            usual_ms = self.random.uniform(5, 120) * SECOND_MS
            time = time + (usual_ms * self.random.lognormal(0, 0.4, occurrences)).astype(np.int64)
            fired = self.random.random(occurrences) < self.random.uniform(0.85, 1)
            rows.append((time[fired], np.full(fired.sum(), member), site[fired]))
        return rows

    def blackout(self, alarms: Ints, start_ms: int) -> Rows:
        fired = alarms[self.random.random(len(alarms)) < _BLACKOUT_SHARE]
        site = np.full(len(fired), self.random.integers(len(self.sites)))
        return start_ms + self.random.integers(2 * MINUTE_MS, size=len(fired)), fired, site

    def links(self, neighbours: float, hub: int) -> Ints:
        """A row for each pair of sites, drawn at random."""
        sites = len(self.sites)
        pairs = sites * (sites - 1) // 2
        pair = self.random.choice(pairs, round(sites * neighbours / 2), replace=False)
        # Pairs are numbered (0, 1), (0, 2), (1, 2), (0, 3) and so on.
        other = ((1 + np.sqrt(1 + 8 * pair)) // 2).astype(np.int64)
        one = pair - other * (other - 1) // 2
        spokes = 1 + self.random.choice(sites - 1, hub, replace=False)
        return np.column_stack(np.divmod(distinct(np.append(one * sites + other, spokes)), sites))

    def travel(
        self, leader: int, follower: int, delay_s: float, occurrences: int, links: Ints
    ) -> tuple[Rows, Rows]:
        """The leader on any site, and then the follower on most of its neighbours."""
        time, site = self.moments(occurrences), self.random.integers(len(self.sites), size=occurrences)
        both_ways = np.vstack([links, links[:, ::-1]])
        start, end = both_ways[np.argsort(both_ways[:, 0], kind="stable")].T
        fault, link = spans(np.searchsorted(start, site), np.searchsorted(start, site, side="right"))
        crosses = self.random.random(len(link)) < _CROSSING_SHARE
        fault, link = fault[crosses], link[crosses]
        delay_ms = (delay_s * SECOND_MS * self.random.lognormal(0, 0.4, len(link))).astype(np.int64)
        reached = time[fault] + delay_ms, np.full(len(link), follower), end[link]
        return (time, np.full(occurrences, leader), site), reached

    def log(self, parts: list[Rows]) -> AlarmLog:
        time, alarm, site = np.hstack([np.empty((3, 0), np.int64), *parts])
        log = AlarmLog.from_columns(time, alarm, site, np.ones(len(time), bool), self.names, self.sites)
        return log.between(end_ms=START_MS + len(self._activity) // 24 * DAY_MS)
