"""[redis]: where the window, the model and the journal live."""

from alarmbus.settings.base import Section


class RedisSettings(Section):
    pass
