"""Leaves out the alarms and periods that engineers do not want mined."""

import numpy as np

from alarmbus.log import AlarmLog
from alarmbus.settings import Settings
from alarmbus.settings.maintenance import MaintenanceSettings, Scope, matches
from alarmbus.settings.mining import MiningSettings
from alarmcast.maintenance import under_maintenance


def mined_part(log: AlarmLog, settings: Settings) -> AlarmLog:
    """The log under today's names, without what is excluded or was under maintenance.

    A setting that names an alarm by an old name applies to its new one.
    """
    mining, aliases = settings.mining, settings.source.aliases
    excluded = Scope(alarms=mining.exclude_alarms).renamed(aliases).alarms
    mining = mining.model_copy(update={"exclude_alarms": excluded, "exclude_periods": ()})
    maintenance = settings.maintenance.in_force(settings.mining.exclude_periods, aliases)
    return without_exclusions(log.renamed(aliases), mining, maintenance)


def without_exclusions(log: AlarmLog, mining: MiningSettings, maintenance: MaintenanceSettings) -> AlarmLog:
    periods = (*mining.exclude_periods, *maintenance.periods)
    if not (mining.exclude_alarms or periods or maintenance.while_active):
        return log
    unwanted = np.array([matches(name, mining.exclude_alarms) for name in log.names], bool)
    serviced = under_maintenance(log, maintenance.model_copy(update={"periods": periods}))
    return log[~(unwanted[log.alarm] | serviced)]
