"""[monitor]: the monitoring service."""

from datetime import timedelta

from pydantic import Field

from alarmbus.settings.base import Duration, Section


class MonitorSettings(Section):
    by_site: bool = False
    stale_check: bool = True
    journal_retention: Duration = Field(timedelta(days=30), ge=timedelta(seconds=1))
    history_retention: Duration = Field(timedelta(days=365), ge=timedelta(seconds=1))
    max_journal_entries: int = Field(250_000, ge=100)
    max_unsaved_mb: float = Field(128, gt=0)
