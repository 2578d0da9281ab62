"""[service]: what all services share."""

from datetime import timedelta
from typing import Literal

from pydantic import Field

from alarmbus.settings.base import Duration, Section


class ServiceSettings(Section):
    host: str = Field("127.0.0.1", min_length=1)
    port: int | None = Field(None, ge=0, le=65535)
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    stall_after: Duration = Field(timedelta(minutes=2), ge=timedelta(seconds=1))
