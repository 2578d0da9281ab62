"""[kafka]: the brokers and topics."""

from alarmbus.settings.base import Section


class KafkaSettings(Section):
    pass
