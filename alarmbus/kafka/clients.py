"""Connecting to Kafka, with errors that a person can act on."""

import ssl
from contextlib import closing, suppress
from functools import lru_cache
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors
from kafka.partitioner import murmur2

from alarmbus.errors import FdepError
from alarmbus.kafka.internals import ConnectionFailures, start_client
from alarmbus.settings.kafka import KafkaSettings

_BOOTSTRAP_TIMEOUT_MS = 5000
_TRIES_OF_A_WRITE = 3
_KINDS = (KafkaConsumer, KafkaProducer, KafkaAdminClient)
_REFUSED = "refused the login: check kafka.username, password and sasl_mechanism"


class KafkaUnavailable(FdepError):
    """Kafka is away or refuses us. A service reports it and tries again."""


def check_settings(settings: KafkaSettings) -> None:
    """Raises FdepError for an unusable certificate or option, which `connect` would find only later."""
    _login_options(settings)
    for name, value in settings.options.items():
        defaults = [kind.DEFAULT_CONFIG[name] for kind in _KINDS if name in kind.DEFAULT_CONFIG]
        if not defaults:
            raise FdepError(f"bad settings: kafka.options.{name}: kafka-python has no such option")
        if isinstance(defaults[0], int | float) and isinstance(value, str):
            raise FdepError(f"bad settings: kafka.options.{name}: should be a number, true or false")


def connect(kind: Any, settings: KafkaSettings, **options: Any) -> Any:
    """A KafkaConsumer, KafkaProducer or KafkaAdminClient. Blocks up to 5 s; raises KafkaUnavailable.

    The user's `kafka.options` take precedence over `options`.
    """
    check_settings(settings)
    options = {
        "bootstrap_servers": list(settings.bootstrap_servers),
        "bootstrap_timeout_ms": _BOOTSTRAP_TIMEOUT_MS,
        "client_id": "fdep",
        "metadata_max_age_ms": 180_000,  # Azure drops a connection that has been idle for four minutes.
        "reconnect_backoff_max_ms": 1000,
        **_login_options(settings),
        **options,
        **{name: value for name, value in settings.options.items() if name in kind.DEFAULT_CONFIG},
    }
    if kind is KafkaProducer and "request_timeout_ms" in options:
        options.setdefault("delivery_timeout_ms", _TRIES_OF_A_WRITE * options["request_timeout_ms"])
    if tokens := options.get("sasl_oauth_token_provider"):
        try:
            tokens.token()  # Inside the client, a failure would be taken for a failure to connect.
        except FdepError as error:
            raise KafkaUnavailable(str(error)) from None
    with ConnectionFailures() as failures:
        try:
            return start_client(kind, options)
        except (errors.KafkaConfigurationError, ValueError) as error:
            raise KafkaUnavailable(f"kafka-python refuses kafka.options: {error}") from None
        except errors.KafkaError as error:
            timed_out = isinstance(error, errors.KafkaTimeoutError)
            cause = (timed_out and failures.last) or error
            # A broker hangs up right after refusing a login, and the client often notices only that.
            if settings.sasl and "socket disconnected" in str(cause):
                raise KafkaUnavailable(
                    f"Kafka at {settings.address} hung up. It expects another kafka.security_protocol, "
                    f"or it {_REFUSED}"
                ) from None
            raise explained(settings, cause) from None


@lru_cache(maxsize=2**14)
def partition_of(key: bytes, partitions: int) -> int:
    """Where Kafka's default partitioner puts this key. The client hashes in pure Python, hence the cache."""
    return int(murmur2(key) & 0x7FFFFFFF) % partitions


def ensure_topic(settings: KafkaSettings, name: str) -> None:
    """Creates a missing topic with the broker's default partitions and replicas. Raises KafkaUnavailable."""
    with closing(connect(KafkaAdminClient, settings)) as admin:
        try:
            if name not in admin.list_topics():
                with suppress(errors.TopicAlreadyExistsError):
                    admin.create_topics([name], wait_for_metadata=True)
        except errors.AuthorizationError:
            raise KafkaUnavailable(
                f"Kafka at {settings.address} shows this user no topic {name}, and does not let it create one"
            ) from None
        except errors.KafkaError as error:
            raise explained(settings, error) from None


def explained(settings: KafkaSettings, error: object) -> KafkaUnavailable:
    match error:
        case KafkaUnavailable():
            return error
        case errors.SaslAuthenticationFailedError():
            cause = _REFUSED
        case errors.AuthorizationError():
            cause = f"denies this user something that it needs: {error}"
        case errors.InconsistentGroupProtocolError():
            cause = "refuses to mix monitors that differ in monitor.by_site: stop the others first"
        case errors.InvalidSessionTimeoutError():
            cause = "does not allow this kafka.session_timeout: see its group.min.session.timeout.ms"
        case errors.CorruptRecordError() | errors.UnsupportedCodecError():
            cause = f"holds records that cannot be read: {error}"
        case errors.BrokerResponseError():
            cause = f"refused a request: {error}"
        case _:
            cause = f"cannot be reached: {error}"
    return KafkaUnavailable(f"Kafka at {settings.address} {cause}")


def _login_options(settings: KafkaSettings) -> dict[str, Any]:
    options: dict[str, Any] = {"security_protocol": settings.security_protocol}
    if settings.tls:
        options["ssl_context"] = _tls_context(settings)
    if settings.password:
        options["sasl_mechanism"] = settings.sasl_mechanism
        if settings.oauth_token_url:
            # Only OAuth is worth the time that httpx takes to load.
            from alarmbus.kafka.oauth import TokenProvider

            options["sasl_oauth_token_provider"] = TokenProvider(settings)
        else:
            options["sasl_plain_username"] = settings.username
            options["sasl_plain_password"] = settings.password.get_secret_value()
    return options


def _tls_context(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            # With no password at all, OpenSSL would ask for one on the terminal.
            password = settings.key_password.get_secret_value() if settings.key_password else ""
            context.load_cert_chain(settings.cert_file, settings.key_file, password)
    except OSError as error:
        raise FdepError(
            f"bad settings: kafka.ca_file, cert_file, key_file or key_password: {error}"
        ) from None
    return context
