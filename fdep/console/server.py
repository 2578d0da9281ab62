"""The console running: its socket, its web server, and the threads that keep it up to date."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address

import uvicorn

from alarmbus.errors import FdepError
from alarmbus.redis.client import RedisUnavailable
from alarmbus.service import DEFAULT_PORTS, Service
from alarmbus.settings import Settings
from alarmbus.settings.console import ConsoleSettings
from fdep.console.backends import Backend
from fdep.console.poller import POLL_S
from fdep.console.web.app import application
from fdep.console.web.context import Console

_FOLLOW_EVERY_S = 0.3
_TIDY_EVERY_S = 60


@contextmanager
def serving(backend: Backend, settings: Settings, service: Service, port: int | None) -> Iterator[str]:
    """Serves from other threads, and yields the URL. Port 0 takes a free one. Leaving stops `service`."""
    console = Console(backend, settings, service)
    server = _web_server(console)
    _export_metrics(console)
    with _listening(console.settings, DEFAULT_PORTS["console"] if port is None else port) as listener:
        web = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
        _watch(console)
        _repeat(_watch, console, POLL_S)
        _repeat(_follow_the_past, console, _FOLLOW_EVERY_S)
        _repeat(_tidy, console, _TIDY_EVERY_S)
        web.start()
        try:
            yield _url(listener, secure=console.settings.cert_file is not None)
        finally:
            service.stopping.set()
            server.should_exit = True
            web.join()


def _listening(settings: ConsoleSettings, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(settings.host, port, type=socket.SOCK_STREAM)[0]
        if not ip_address(address[0]).is_loopback:
            _check_fit_for_network(settings)
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise FdepError(
            f"cannot listen on {settings.host} port {port}: {error.strerror}; see --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _check_fit_for_network(settings: ConsoleSettings) -> None:
    refusal = f"the console will not listen on {settings.host}"
    if not (settings.users or settings.proxy):
        raise FdepError(f"{refusal} without authentication: set console.users or console.proxy")
    if settings.users and not (settings.cert_file or settings.tls_proxies):
        raise FdepError(
            f"{refusal}, as passwords would cross the network in the clear: set console.cert_file, "
            "or list the proxy that ends TLS in console.tls_proxies"
        )


def _web_server(console: Console) -> uvicorn.Server:
    config = uvicorn.Config(
        application(console),
        log_config=None,
        access_log=False,
        server_header=False,
        lifespan="off",
        ws="none",
        # The peer's address decides whether it is the trusted proxy, so no header may change it.
        proxy_headers=False,
        timeout_graceful_shutdown=3,
        ssl_certfile=console.settings.cert_file,
        ssl_keyfile=console.settings.key_file,
    )
    try:
        config.load()
    except OSError as error:
        raise FdepError(f"cannot use console.cert_file and console.key_file: {error}") from None
    return uvicorn.Server(config)


def _url(listener: socket.socket, secure: bool) -> str:
    host, port = listener.getsockname()[:2]
    shown = "localhost" if ip_address(host).is_unspecified else f"[{host}]" if ":" in host else host
    return f"{'https' if secure else 'http'}://{shown}:{port}"


def _repeat(job: Callable[[Console], None], console: Console, every_s: float) -> None:
    def loop() -> None:
        while not console.service.stopping.is_set():
            job(console)
            console.service.stopping.wait(every_s)

    threading.Thread(target=loop, name=job.__name__, daemon=True).start()


def _watch(console: Console) -> None:
    console.poller.refresh()
    console.service.problems.update("redis", console.poller.snapshot.failure)
    console.sessions.remove_closed()
    console.service.beat()


def _follow_the_past(console: Console) -> None:
    """On a thread of its own: this may take a while, and open warnings must not wait for it."""
    # At a start, History is read several times faster than the incidents are, so it goes first.
    with suppress(FdepError):
        console.history.catch_up()
    try:
        console.incidents.catch_up()
        console.service.problems.clear("incidents")
    except RedisUnavailable:
        pass  # `_watch` reports it.
    except FdepError as error:
        console.service.problems.report("incidents", error)


def _tidy(console: Console) -> None:
    # `_watch` reports an outage; this only waits for its next turn.
    with suppress(FdepError):
        console.actions.tidy()


def _export_metrics(console: Console) -> None:
    poller = console.poller
    gauges: dict[str, tuple[str, Callable[[], float]]] = {
        "banner_problems": ("Problems in the console's banner.", lambda: len(poller.status().problems)),
        "shelves": ("Shelves in force.", lambda: len(poller.snapshot.in_force.shelves)),
        "unacknowledged_warnings": (
            "Announced warnings that ask for attention.",
            lambda: sum(each.state == "new" for each in poller.snapshot.announced),
        ),
    }
    for name, (meaning, read) in gauges.items():
        console.service.registry.gauge(f"console_{name}", meaning).set_function(read)
