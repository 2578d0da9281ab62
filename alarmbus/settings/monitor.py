"""[monitor]: the monitoring service."""

from alarmbus.settings.base import Section


class MonitorSettings(Section):
    pass
