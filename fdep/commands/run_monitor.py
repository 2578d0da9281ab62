"""fdep run monitor"""

from typing import TYPE_CHECKING

from fdep.commands.options import KAFKA, REDIS, SERVICE, WARNING, with_settings

if TYPE_CHECKING:
    from alarmbus.settings import Settings


@with_settings(SERVICE, KAFKA, REDIS, WARNING)
def run_monitor(settings: "Settings") -> None:
    """Match live alarms against the published model, and send out warnings."""
    from alarmbus.service import running
    from monitor.service import serve

    with running("monitor", settings.service) as service:
        serve(settings, service)
