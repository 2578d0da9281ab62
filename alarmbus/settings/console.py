"""[console]: the operator's console."""

from datetime import timedelta
from typing import Annotated, Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import Field, FilePath, IPvAnyNetwork, SecretStr, StringConstraints, model_validator

from alarmbus.settings.base import Duration, Section

Role = Literal["viewer", "operator", "engineer"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each may do all that those before it may."""

UserName = Annotated[str, StringConstraints(min_length=1, max_length=200)]


class Account(Section):
    password_hash: SecretStr
    role: Role = "viewer"


class Proxy(Section):
    """A reverse proxy that signs people in, and names them in a header."""

    header: str = Field(pattern=r"^[A-Za-z0-9-]+$")
    addresses: tuple[IPvAnyNetwork, ...] = Field(min_length=1)
    roles: dict[UserName, Role] = {}
    default_role: Role = "viewer"


class ConsoleSettings(Section):
    host: str = Field("127.0.0.1", min_length=1)
    allowed_hosts: tuple[str, ...] = ()
    users: dict[UserName, Account] = {}
    proxy: Proxy | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    timezone: ZoneInfo = ZoneInfo("UTC")
    session: Duration = Field(timedelta(days=30), ge=timedelta(seconds=1))
    max_feed_silence: Duration = Field(timedelta(minutes=30), ge=timedelta(seconds=1))
    max_shelf: Duration = Field(timedelta(days=7), ge=timedelta(seconds=1))
    audit_retention: Duration = Field(timedelta(days=730), ge=timedelta(days=1))

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.users and self.proxy:
            raise ValueError("set users or proxy, not both")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        return self
