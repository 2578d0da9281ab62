"""Connecting to Kafka, with errors that a person can act on."""

import logging
import ssl
from contextlib import closing, suppress
from typing import Any

from kafka import KafkaAdminClient, errors
from kafka.net.compat import KafkaNetClient

from alarmbus.errors import FdepError
from alarmbus.settings.kafka import KafkaSettings

_BOOTSTRAP_TIMEOUT_MS = 5000
_REFUSED = "refused the login: check kafka.username, password and sasl_mechanism"


class KafkaUnavailable(FdepError):
    """Kafka is away or refuses us. A service reports it and tries again."""


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    """What consumers, producers and admin clients share. Raises FdepError for an unusable certificate."""
    options: dict[str, Any] = {
        "bootstrap_servers": list(settings.bootstrap_servers),
        "bootstrap_timeout_ms": _BOOTSTRAP_TIMEOUT_MS,
        "client_id": "fdep",
        "reconnect_backoff_max_ms": 1000,
        "security_protocol": settings.security_protocol,
    }
    if settings.tls:
        options["ssl_context"] = _tls_context(settings)
    if settings.password:
        options["sasl_mechanism"] = settings.sasl_mechanism
        options["sasl_plain_username"] = settings.username
        options["sasl_plain_password"] = settings.password.get_secret_value()
    return options


def connect(kind: Any, settings: KafkaSettings, **options: Any) -> Any:
    """A KafkaConsumer, KafkaProducer or KafkaAdminClient. Blocks up to 5 s; raises KafkaUnavailable."""
    networks: list[Any] = []

    def network(**config: Any) -> Any:
        networks.append(KafkaNetClient(**config))
        # kafka-python 3.0.13 never passes this option on, so a misspelt topic would be created.
        networks[0].cluster.config["allow_auto_create_topics"] = config.get("allow_auto_create_topics", False)
        return networks[0]

    with _ConnectionFailures() as failures:
        try:
            return kind(**client_options(settings) | options, kafka_client=network)
        except errors.KafkaError as error:
            # A client that fails to start leaves its I/O thread and sockets behind.
            for each in networks:
                each.close()
            timed_out = isinstance(error, errors.KafkaTimeoutError)
            cause = (timed_out and failures.last) or error
            # A broker hangs up right after refusing a login, and the client often notices only that.
            if settings.sasl and "socket disconnected" in str(cause):
                raise KafkaUnavailable(
                    f"Kafka at {settings.address} hung up. It expects another kafka.security_protocol, "
                    f"or it {_REFUSED}"
                ) from None
            raise explained(settings, cause) from None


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
        case errors.SaslAuthenticationFailedError():
            cause = _REFUSED
        case errors.AuthorizationError():
            cause = f"denies this user something that it needs: {error}"
        case errors.InconsistentGroupProtocolError():
            cause = "refuses to mix monitors that differ in monitor.by_site: stop the others first"
        case errors.InvalidSessionTimeoutError():
            cause = "does not allow this kafka.session_timeout: see its group.min.session.timeout.ms"
        case errors.BrokerResponseError():
            cause = f"refused a request: {error}"
        case _:
            cause = f"cannot be reached: {error}"
    return KafkaUnavailable(f"Kafka at {settings.address} {cause}")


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


class _ConnectionFailures(logging.Handler):
    """kafka-python tells why a connection failed, such as an untrusted certificate, only to its log."""

    _source = logging.getLogger("kafka.net")
    _SILENCE = logging.NullHandler()
    last: object = None

    def __enter__(self) -> "_ConnectionFailures":
        self._source.setLevel(logging.ERROR)
        self._source.propagate = False
        self._source.addHandler(self._SILENCE)
        self._source.addHandler(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._source.removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        # A refused login is as often seen as a mere disconnection, so once seen it stands.
        refused = isinstance(self.last, errors.SaslAuthenticationFailedError)
        if not refused and str(record.msg).endswith(("Connection failed: %s", "Connection lost: %s")):
            self.last = tuple(record.args or ())[-1]
