"""Leaves out the alarms and periods that engineers do not want mined."""

from fnmatch import fnmatchcase

import numpy as np

from alarmbus.log import AlarmLog
from alarmbus.settings.mining import MiningSettings
from alarmbus.times import to_ms


def without_exclusions(log: AlarmLog, mining: MiningSettings) -> AlarmLog:
    patterns = mining.exclude_alarms
    if not patterns and not mining.exclude_periods:
        return log
    # A name with brackets in it is a pattern that does not match itself.
    unwanted = [any(name == each or fnmatchcase(name, each) for each in patterns) for name in log.names]
    excluded = np.array(unwanted, bool)[log.alarm]
    for period in mining.exclude_periods:
        rows = slice(*np.searchsorted(log.time_ms, [to_ms(period.start), to_ms(period.end)]))
        on_site = np.array([period.site in (None, site) for site in log.sites], bool)
        # Clears stay: one that ends an earlier activation is not part of the test.
        excluded[rows] |= on_site[log.site[rows]] & log.active[rows]
    return log[~excluded]
