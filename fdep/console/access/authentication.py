"""Who is asking: a named user, someone whom a trusted proxy vouches for, or whoever is on this machine."""

import base64
import hashlib
import hmac
import secrets
import time
from contextlib import suppress
from http import HTTPStatus

from msgspec import Struct
from starlette.requests import Request

from alarmbus.errors import FdepError
from alarmbus.settings.console import ROLES, ConsoleSettings, Proxy, Role
from fdep.console.access import addresses, passwords
from fdep.console.access.sessions import Sessions
from fdep.console.access.throttle import Attempt, Throttle
from fdep.console.refusal import Refusal

COOKIE = "fdep_session"
_NO_PROXY = "This console is reached through its proxy."
_FORWARDING_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")


class Person(Struct, frozen=True):
    name: str
    role: Role

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


class Authenticator:
    def __init__(self, settings: ConsoleSettings, sessions: Sessions) -> None:
        self._settings = settings
        self._hashes = {name: user.password_hash.get_secret_value() for name, user in settings.users.items()}
        for name, stored in self._hashes.items():
            if not passwords.is_hash(stored):
                raise FdepError(f"bad settings: console.users.{name}.password_hash: see `fdep hash-password`")
        self._sessions = sessions
        self._throttle = Throttle()
        self._digest_key = secrets.token_bytes(32)
        self._verified: dict[str, bytes] = {}
        """A keyed digest of the password that each user last gave rightly."""

    def identify(self, request: Request) -> Person:
        """Raises Refusal for a stranger, and if a session cannot be checked just now."""
        if self._settings.proxy:
            return _vouched_for(request, self._settings.proxy)
        if not self._hashes:
            if any(header in request.headers for header in _FORWARDING_HEADERS):
                raise Refusal(HTTPStatus.FORBIDDEN, "Behind a proxy, set console.users or console.proxy.")
            return Person("local", "engineer")
        self.require_encryption(request)
        if credentials := _basic_credentials(request):
            return self._check(request, *credentials)
        name, _, fingerprint = (self._sessions.holder(request.cookies.get(COOKIE)) or "").rpartition(":")
        if name in self._hashes and fingerprint == self._fingerprint(name):
            return Person(name, self._settings.users[name].role)
        raise _unknown(request, "Sign in first.")

    def sign_in(self, request: Request, name: str, password: str) -> str:
        """The token of a new session, which takes the place of any that this browser had."""
        self.require_encryption(request)
        self._check(request, name, password)
        token = self._sessions.open(f"{name}:{self._fingerprint(name)}")
        self.sign_out(request)
        return token

    def sign_out(self, request: Request) -> None:
        self._sessions.close(request.cookies.get(COOKIE))

    def require_encryption(self, request: Request) -> None:
        """Raises Refusal for a request that has gone around the proxy that ends TLS."""
        trusted = *addresses.LOOPBACK, *self._settings.tls_proxies
        if not self._settings.cert_file and not addresses.within(addresses.peer(request), trusted):
            raise Refusal(HTTPStatus.FORBIDDEN, _NO_PROXY)

    def _check(self, request: Request, name: str, password: str) -> Person:
        attempt = Attempt(time.monotonic(), addresses.client(request, self._settings.tls_proxies), name)
        self._throttle.admit(attempt)
        # A program sends its password with every request, and checking a hash is slow by design.
        digest = hmac.digest(self._digest_key, password.encode(), "sha256")
        is_known = hmac.compare_digest(digest, self._verified.get(name, b""))
        if not (is_known or self._matches(name, password)):
            raise _unknown(request, "Wrong name or password.")
        self._verified[name] = digest
        self._throttle.forgive(attempt)
        return Person(name, self._settings.users[name].role)

    def _matches(self, name: str, password: str) -> bool:
        # An unknown name is checked against another's hash, so that no delay tells which names exist.
        stored = self._hashes.get(name) or next(iter(self._hashes.values()), None)
        return stored is not None and passwords.matches(password, stored) and name in self._hashes

    def _fingerprint(self, name: str) -> str:
        """Ties a session to a password: changing the one ends the other."""
        return hashlib.sha256(self._hashes[name].encode()).hexdigest()


def _vouched_for(request: Request, proxy: Proxy) -> Person:
    names = request.headers.getlist(proxy.header)
    if not addresses.within(addresses.peer(request), proxy.addresses) or len(names) != 1 or not names[0]:
        raise Refusal(HTTPStatus.FORBIDDEN, _NO_PROXY)
    name = names[0].encode("latin-1").decode(errors="replace")
    return Person(name, proxy.roles.get(name, proxy.default_role))


def _basic_credentials(request: Request) -> tuple[str, str] | None:
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            name, _, password = base64.b64decode(encoded).decode().partition(":")
            return name, password
    return None


def _unknown(request: Request, message: str) -> Refusal:
    # The challenge is for programs. A browser would answer it with a dialog of its own over our page.
    from_page = "x-requested-with" in request.headers
    return Refusal(
        HTTPStatus.UNAUTHORIZED, message, None if from_page else {"WWW-Authenticate": 'Basic realm="fdep"'}
    )
