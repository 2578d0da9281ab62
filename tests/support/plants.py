"""Logs for the pure miner and matcher: random ones for oracles, and scripted ones for behaviour."""

import random
from collections import defaultdict
from itertools import combinations

from alarmbus.alarm import Alarm
from alarmbus.log import AlarmLog
from alarmbus.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS

INTERVAL_MS = 30 * MINUTE_MS
TODAY_MS = 20_000 * DAY_MS
"""Scripted history ends a day before this."""


def random_alarms(seed, names="ABCDEF", intervals=60):
    """Correlated, on two sites, with many alarms exactly on an interval's edge or just before it."""
    chance, alarms = random.Random(seed), []
    for _ in range(chance.randrange(5, 70)):
        start_ms, site = chance.randrange(intervals) * INTERVAL_MS, chance.choice(["north", "south"])
        for name in chance.sample(names, chance.randint(1, len(names))):
            offset_ms = chance.choice([0, -1, INTERVAL_MS - 1, chance.randrange(INTERVAL_MS)])
            alarms.append(Alarm(TODAY_MS + start_ms + offset_ms, name, site))
    return alarms


def brute_force(alarms):
    """Z, and n(X) for every set that occurs, straight from the definitions."""
    rows, spans = defaultdict(set), defaultdict(list)
    for alarm in alarms:
        rows[alarm.site, alarm.time_ms // INTERVAL_MS].add(alarm.name)
        spans[alarm.site].append(alarm.time_ms // INTERVAL_MS)
    counts = defaultdict(int)
    for row in rows.values():
        for size in range(1, len(row) + 1):
            for subset in combinations(row, size):
                counts[frozenset(subset)] += 1
    return sum(max(span) - min(span) + 1 for span in spans.values()), dict(counts)


def at(seconds, *names, site="", active=True):
    """Alarms so many seconds into today."""
    return [Alarm(TODAY_MS + round(seconds * SECOND_MS), name, site, active) for name in names]


def past(*scripts, times=40, site="", seed=0):
    """Each script, a dict of alarm to delay in seconds, played `times` times, in turn and hours apart."""
    chance, alarms = random.Random(seed), []
    for number, script in enumerate(scripts * times):
        start_ms = TODAY_MS - DAY_MS - (len(scripts) * times - number) * 7 * HOUR_MS
        start_ms += chance.randrange(4) * INTERVAL_MS
        alarms += [Alarm(start_ms + delay_s * SECOND_MS, name, site) for name, delay_s in script.items()]
    return alarms


def log_of(*alarms):
    return AlarmLog.from_alarms(alarm for part in alarms for alarm in part)
