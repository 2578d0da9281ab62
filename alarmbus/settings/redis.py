"""[redis]: where the window, the model and the journal live."""

from datetime import timedelta
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, FilePath, SecretStr, field_validator, model_validator

from alarmbus.settings.base import Duration, Section


class RedisSettings(Section):
    url: SecretStr = SecretStr("redis://localhost:6379/0")
    # No colon, so that one prefix is never the start of another's keys; nothing that a key pattern reads.
    prefix: str = Field("fdep", pattern=r"^[A-Za-z0-9_.-]{1,64}$")
    username: str | None = None
    password: SecretStr | None = None
    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    timeout: Duration = Field(timedelta(seconds=5), ge=timedelta(milliseconds=100))
    keep_models: int = Field(30, ge=2)

    @field_validator("url")
    @classmethod
    def _names_one_server(cls, url: SecretStr) -> SecretStr:
        # A password with a bare / ? or # spills into the host or path, and from there into messages.
        try:
            parts = urlsplit(url.get_secret_value())
            if parts.scheme == "unix":
                sound = bool(parts.path) and not parts.hostname
            else:
                database = parts.path.removeprefix("/") or "0"
                sound = parts.scheme in ("redis", "rediss") and parts.port != 0 and database.isdecimal()
            sound = sound and not parts.fragment and "@" not in parts.query
        except ValueError:
            sound = False
        if not sound:
            raise ValueError(
                "should be redis://HOST:PORT/DB, rediss://HOST:PORT/DB or unix:///PATH, "
                "with any password percent-encoded"
            )
        return url

    @model_validator(mode="after")
    def _certificates_need_tls(self) -> Self:
        tls = urlsplit(self.url.get_secret_value()).scheme == "rediss"
        if (self.ca_file or self.cert_file or self.key_file) and not tls:
            raise ValueError("ca_file, cert_file and key_file need a rediss:// url")
        return self

    @property
    def address(self) -> str:
        """The URL without its secrets."""
        parts = urlsplit(self.url.get_secret_value())
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
