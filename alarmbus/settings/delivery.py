"""[delivery]: Alertmanager and the webhook."""

from alarmbus.settings.base import Section


class DeliverySettings(Section):
    pass
