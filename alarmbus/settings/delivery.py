"""[delivery]: Alertmanager and the webhook."""

from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, Field, FilePath, HttpUrl, SecretStr, ValidationError

from alarmbus.settings.base import Duration, Section


def _http_url(url: SecretStr) -> SecretStr:
    try:
        return SecretStr(str(HttpUrl(url.get_secret_value())))
    except ValidationError:
        raise ValueError("should be an http:// or https:// URL") from None


def _fits_a_header(token: SecretStr) -> SecretStr:
    text = token.get_secret_value()
    if not text or not all("!" <= character <= "~" for character in text):
        raise ValueError("should be printable ASCII without spaces")
    return token


SecretUrl = Annotated[SecretStr, AfterValidator(_http_url)]
Token = Annotated[SecretStr, AfterValidator(_fits_a_header)]


class DeliverySettings(Section):
    alertmanager_url: SecretUrl | None = None
    alertmanager_token: Token | None = None
    webhook_url: SecretUrl | None = None
    webhook_token: Token | None = None
    ca_file: FilePath | None = None
    timeout: Duration = Field(timedelta(seconds=10), ge=timedelta(milliseconds=100))
    repeat_every: Duration = Field(timedelta(minutes=1), ge=timedelta(seconds=1))
    max_waiting: int = Field(10_000, ge=1)
