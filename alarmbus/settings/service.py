"""[service]: what all services share."""

from alarmbus.settings.base import Section


class ServiceSettings(Section):
    pass
