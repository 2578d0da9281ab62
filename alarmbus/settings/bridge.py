"""[bridge]: where the bridge reads a plant's alarms."""

from datetime import timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from alarmbus.settings.base import Duration, Section
from alarmbus.settings.delivery import SecretUrl, Token
from alarmbus.settings.source import SourceSettings


def _opc_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme != "opc.tcp" or not parts.hostname or not parts.port or "@" in parts.netloc:
        raise ValueError("should be opc.tcp://HOST:PORT, with any login in username and password")
    return url


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class OpcUaSettings(Section):
    url: Annotated[str, AfterValidator(_opc_url)]
    """The server, as in `opc.tcp://scada:4840`."""
    security: Literal["encrypt", "sign", "none"] = "encrypt"
    """`encrypt` signs and encrypts. With `none`, anyone on the network can pose as the server."""
    server_cert_file: Path | None = None
    """The server's own certificate, in PEM or DER. No other is accepted."""
    cert_file: Path | None = None
    """The bridge's certificate, in PEM or DER, which the server must trust."""
    key_file: Path | None = None
    """The key of `cert_file`."""
    key_password: SecretStr | None = None
    """The password of `key_file`, if it has one."""
    username: str | None = None
    """Without one, the bridge signs in anonymously."""
    password: SecretStr | None = None
    """The password of `username`."""
    site: str = ""
    """The site of all this server's alarms, for a fleet with a server on each site."""

    @model_validator(mode="after")
    def _security_is_whole(self) -> Self:
        if self.security != "none" and not (self.server_cert_file and self.cert_file and self.key_file):
            raise ValueError("a secure connection needs server_cert_file, cert_file and key_file")
        if bool(self.username) != bool(self.password):
            raise ValueError("username and password go together")
        if self.password and self.security != "encrypt":
            raise ValueError('a password needs security = "encrypt"')
        return self


class SqlSettings(Section):
    url: SecretStr
    """The database, as SQLAlchemy names it: `postgresql://USER@HOST/DATABASE` or `sqlite:///FILE`."""
    password: SecretStr | None = None
    """Replaces the password in `url`, and needs no escaping."""
    table: str | None = Field(None, min_length=1)
    """The table or view, as `NAME` or `SCHEMA.NAME`. For the format `ignition` it is `alarm_events`."""
    query: str | None = Field(None, min_length=1)
    """A SELECT to read in place of `table`, without ORDER BY."""
    column: str = Field("id", min_length=1)
    """An indexed column that is higher in newer rows: an id, or the time of writing. Values may repeat."""
    start: Literal["beginning", "end"] = "beginning"
    """Where a bridge starts that has not read this journal before."""
    poll_every: Duration = Field(timedelta(seconds=1), ge=timedelta(milliseconds=50), le=timedelta(minutes=1))
    """How often to look for new rows."""
    max_commit_delay: Duration = Field(timedelta(days=1), ge=timedelta(seconds=1))
    """How long after higher rows a row may appear, and still be copied. A later one is reported."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if self.table and self.query:
            raise ValueError("set table or query, not both")
        return self


class AlertmanagerSettings(Section):
    host: str = Field("127.0.0.1", min_length=1)
    """Where the webhook listens. Any address but loopback needs `token`."""
    port: int = Field(9474, ge=1, le=65535)
    """The webhook's port."""
    token: Token | None = None
    """What Alertmanager must send as `Authorization: Bearer`."""
    cert_file: Path | None = None
    """With a certificate, the webhook speaks HTTPS."""
    key_file: Path | None = None
    """The key of `cert_file`, if that file does not hold it."""
    url: SecretUrl | None = None
    """Alertmanager's own address, to ask whether it is up. Without it, only notifications show that."""
    ca_file: Path | None = None
    """Who may sign the certificate at `url`, in place of the system's authorities."""

    @model_validator(mode="after")
    def _is_guarded(self) -> Self:
        if not self.token and not _is_loopback(self.host):
            raise ValueError("a host other than loopback needs a token, or anyone could send alarms")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        return self


class BridgeSettings(Section):
    name: str | None = Field(None, pattern=r"^[\w.-]{1,64}$")
    """Tells this bridge from others, in the console and in Redis. By default it is `opcua`, `sql` or
    `alertmanager`."""
    heartbeat_every: Duration = Field(timedelta(seconds=10), ge=timedelta(milliseconds=100))
    """How often a heartbeat goes to the alarm topic, while the source answers."""
    report_missed_for: Duration = Field(timedelta(minutes=10), ge=timedelta(seconds=1))
    """How long the problem `missed` lasts, once alarms may have been lost."""

    opcua: OpcUaSettings | None = None
    """A server with OPC UA Alarms and Conditions."""
    sql: SqlSettings | None = None
    """An alarm journal in a database."""
    alertmanager: AlertmanagerSettings | None = None
    """A webhook for Alertmanager to send to."""

    def topic_source(self, source: SourceSettings) -> SourceSettings:
        """How to read the alarm topic. Beside a bridge, [source] describes the plant's system instead."""
        if not (self.opcua or self.sql or self.alertmanager):
            return source
        return SourceSettings(**source.model_dump(include={"aliases", "max_alarms", "max_sites"}))
