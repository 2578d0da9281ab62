"""Leaves out the alarms and periods that engineers do not want mined."""

import numpy as np

from alarmbus.log import AlarmLog
from alarmbus.settings import Settings
from alarmbus.settings.maintenance import Scope, matches
from alarmcast.maintenance import under_maintenance


def mined_part(log: AlarmLog, settings: Settings) -> AlarmLog:
    """The log under today's names, without what is excluded or was under maintenance.

    A setting that names an alarm by an old name applies to its new one.
    """
    mining, aliases = settings.mining, settings.source.aliases
    log, maintenance = log.renamed(aliases), settings.maintenance.in_force(mining.exclude_periods, aliases)
    if not (mining.exclude_alarms or maintenance.periods or maintenance.while_active):
        return log
    excluded = Scope(alarms=mining.exclude_alarms).renamed(aliases).alarms
    unwanted = np.array([matches(name, excluded) for name in log.names], np.bool_)
    return log[~(unwanted[log.alarm] | under_maintenance(log, maintenance))]
