"""[source]: how files and messages become alarms."""

from alarmbus.settings.base import Section


class SourceSettings(Section):
    pass
