"""[console]: the operator's console."""

from alarmbus.settings.base import Section


class ConsoleSettings(Section):
    pass
