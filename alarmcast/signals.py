"""Every signal: what is known of a follower at the moment when one of its leaders begins.

To add one, name it in `Signals` and work it out in `signals_of`. If it is a new track record, declare its
situation here too, and give that a key in `name_situations`.
Learning and live matching both run these very functions.
"""

from math import exp, log, sqrt
from typing import Any, NamedTuple

import numpy as np

from alarmbus.arrays import Ints
from alarmbus.times import DAY_MS
from alarmcast.activity import burst, rate
from alarmcast.chances import aged, narrowed, overall_chance
from alarmcast.compiling import compilable
from alarmcast.tables import Row, Rows, look_up

MOST_LEADERS_RECALLED = 32
"""In a flood, older leaders than these add nothing, and recalling all would take quadratic time."""

_situations: list[tuple[bool, float]] = []


def _situation(shared: bool, memory: float) -> int:
    """A kind of track record. Each mining updates those that sites share; a site's own never wait."""
    _situations.append((shared, memory))
    return len(_situations) - 1


PAIR = _situation(shared=True, memory=1)
IN_COMPANY = _situation(shared=True, memory=0.98)
IN_CROWD = _situation(shared=True, memory=0.98)
PATTERN = _situation(shared=True, memory=0.98)
SEQUENCE = _situation(shared=True, memory=0.98)
AT_STAGE = _situation(shared=True, memory=0.99)
AFTER_REST = _situation(shared=True, memory=0.98)
HERE = _situation(shared=False, memory=0.9)
HERE_LATELY = _situation(shared=False, memory=0.5)
PATTERN_HERE = _situation(shared=False, memory=0.9)

IS_SHARED = np.array([shared for shared, _ in _situations])
MEMORY = np.array([memory for _, memory in _situations])


class Signals(NamedTuple):
    """The log-odds of a follower are a weighted sum of these. The defaults are the weights before any fit."""

    base: float = 0
    pair: float = 0.2
    """How often it followed this leader. This and the other track records are log-odds."""
    in_company: float = 0.2
    """The same, when the leader came alone, or among others of its cluster, as now."""
    in_crowd: float = 0
    """The same, when about as many others had just begun. A flood's alarm also fires on its own."""
    pattern: float = 0.1
    """After exactly the leaders seen so far, and no others."""
    sequence: float = 0
    """After this leader and the one before it."""
    at_stage: float = 0
    """After this leader, about this long into a cascade."""
    after_rest: float = 0
    """After this leader, when it had itself last begun about this long ago."""
    here: float = 0.3
    """After this leader, on this site."""
    here_lately: float = 0
    """The same, going by the last few cases."""
    pattern_here: float = 0.2
    pair_novelty: float = 0
    """How few cases the pair has had."""
    here_novelty: float = 0
    earlier: float = 0
    """The best chance that is left from the leaders before, now that it has not come yet."""
    all_leaders: float = 0
    """The mean log-odds, on this site, of the leaders seen so far."""
    leaders: float = 0
    """How many those are."""
    stage: float = 0
    """How long ago the first of them began."""
    last_leader: float = 0
    """How often it is the last leader, or the last that leaves notice."""
    leader_rate: float = 0
    follower_rate: float = 0
    follower_rest: float = 0
    """How long it has been quiet."""
    crowd: float = 0
    """How many alarms of the cluster have just begun here, which tells a lone alarm from one in a flood."""
    across: float = 0
    """Whether the leader is on a linked site."""
    neighbours: float = 0
    """How many links the follower's site has."""
    notice_in_company: float = 0
    """How often it left notice when it came. This and the next two are in the situations of those names."""
    notice_sequence: float = 0
    notice_pattern_here: float = 0
    usual_delay: float = 0


NOTICE_WEIGHTS = Signals(*[0] * len(Signals._fields))._replace(
    notice_in_company=0.3, notice_sequence=0.3, notice_pattern_here=0.5
)
"""Before any fit, for the chance that a follower which comes leaves notice."""


@compilable
def weigh_pair(case: Row, alone: bool, pair_key: int, route_key: int, state: Any) -> None:
    """Says what a new case's own leader tells. `route_key` names its site, and the leader's if another."""
    keys = case.keys
    keys[PAIR], keys[IN_COMPANY] = pair_key, pair_key + (1 if alone else 2)
    keys[HERE], keys[HERE_LATELY] = pair_key + route_key, pair_key + route_key + 1
    pair, here = look_up(state.shared, keys[PAIR]), look_up(state.local, keys[HERE])
    case.followed_before = pair.followed
    case.chance = narrowed(overall_chance(pair.followed, pair.cases), here.followed, here.cases)
    case.notice_share = narrowed(_notice_share(pair), here.with_notice, here.followed)
    case.long_wait_s = 3 * exp(narrowed(_log_delay(pair), here.log_delay, here.followed))


@compilable
def name_situations(case: Row, follower: Row, cluster: Row, recalled: Ints, cases: Rows) -> None:
    """Gives a case the keys that depend on the other alarms. The arguments are as for `signals_of`."""
    seen_key = before_key = 0
    for place in recalled:
        seen_key += cases[place].seen_key
        if not before_key and cases[place].time_ms < case.time_ms:
            before_key = cases[place].seen_key
    keys = case.keys
    keys[IN_CROWD] = keys[PAIR] + 300 + min(int(2 * _crowd(case, cluster)), 3)
    keys[PATTERN] = case.follower_key + seen_key
    keys[PATTERN_HERE] = keys[PATTERN] + case.site_key
    keys[SEQUENCE] = keys[PAIR] + 5 * before_key + 3
    keys[AT_STAGE] = keys[PAIR] + 100 + int(_log_seconds(case.time_ms - cases[recalled[-1]].time_ms) / 1.3)
    keys[AFTER_REST] = keys[PAIR] + 200 + int(_log_seconds(case.time_ms - follower.began_ms) / 1.3)


@compilable
def signals_of(case: Row, leader: Row, follower: Row, cluster: Row, recalled: Ints, state: Any) -> Signals:
    """Takes the activity of the two alarms, and of their cluster on the follower's site.

    `recalled` has the places of the follower's open cases, newest first and `case` among them.
    """
    now_ms, keys, cases, shared, local = case.time_ms, case.keys, state.cases, state.shared, state.local
    earlier, odds = 0.0, 1.0
    for place in recalled:
        other = cases[place]
        odds *= _odds(other.chance)
        if other.time_ms < now_ms:
            earlier = max(earlier, aged(other.chance, (now_ms - other.time_ms) / 1000, other.long_wait_s))

    pair, here = look_up(shared, keys[PAIR]), look_up(local, keys[HERE])
    in_company, sequence = look_up(shared, keys[IN_COMPANY]), look_up(shared, keys[SEQUENCE])
    pattern, pattern_here = look_up(shared, keys[PATTERN]), look_up(local, keys[PATTERN_HERE])
    chance = overall_chance(pair.followed, pair.cases)
    return Signals(
        base=1.0,
        pair=_log_odds(chance),
        in_company=_followed(in_company, chance),
        in_crowd=_followed(look_up(shared, keys[IN_CROWD]), chance),
        pattern=_followed(pattern, chance),
        sequence=_followed(sequence, chance),
        at_stage=_followed(look_up(shared, keys[AT_STAGE]), chance),
        after_rest=_followed(look_up(shared, keys[AFTER_REST]), chance),
        here=_log_odds(case.chance),
        here_lately=_followed(look_up(local, keys[HERE_LATELY]), case.chance),
        pattern_here=_followed(pattern_here, case.chance),
        pair_novelty=1 / sqrt(pair.cases + 1.0),
        here_novelty=1 / sqrt(here.cases + 1.0),
        earlier=earlier,
        all_leaders=log(odds) / len(recalled),
        leaders=log(len(recalled)),
        stage=_log_seconds(now_ms - cases[recalled[-1]].time_ms) / 3,
        last_leader=last_leader_share(pair.as_last_leader, pair.followed),
        leader_rate=log(max(rate(leader, now_ms), 1.0)),
        follower_rate=log(rate(follower, now_ms) + 0.1),
        follower_rest=_log_seconds(now_ms - follower.fired_ms) / 3,
        crowd=_crowd(case, cluster),
        across=1.0 * case.across,
        neighbours=log(1.0 + case.neighbours),
        notice_in_company=_left_notice(in_company, _notice_share(pair)),
        notice_sequence=_left_notice(sequence, _notice_share(pair)),
        notice_pattern_here=_left_notice(pattern_here, case.notice_share),
        usual_delay=narrowed(_log_delay(pair), pattern.log_delay, pattern.followed) / 2,
    )


@compilable
def last_leader_share(as_last_leader: float, followed: float) -> float:
    return (as_last_leader + 0.5) / (followed + 1.0)


@compilable
def _crowd(case: Row, cluster: Row) -> float:
    return log(max(burst(cluster, case.time_ms) + case.across, 1.0))


@compilable
def _followed(record: Row, wider_chance: float) -> float:
    return _log_odds(narrowed(wider_chance, record.followed, record.cases))


@compilable
def _left_notice(record: Row, wider_share: float) -> float:
    return _log_odds(narrowed(wider_share, record.with_notice, record.followed))


@compilable
def _notice_share(pair: Row) -> float:
    return narrowed(0.5, pair.with_notice, pair.followed)


@compilable
def _log_delay(pair: Row) -> float:
    """A pair that has never been followed is taken to need a few minutes."""
    return float((pair.log_delay + 5.0) / (pair.followed + 1.0))


@compilable
def _log_odds(chance: float) -> float:
    return log(_odds(chance))


@compilable
def _odds(chance: float) -> float:
    return (chance + 0.005) / (1.005 - chance)


@compilable
def _log_seconds(span_ms: int) -> float:
    return log(1 + min(max(span_ms, 0), 30 * DAY_MS) / 1000)
