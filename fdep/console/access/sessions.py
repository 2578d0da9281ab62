"""Sign-ins. They last while in use, through restarts and outages, so that a wall screen stays lit."""

import hashlib
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus
from typing import NamedTuple

from alarmbus.errors import FdepError
from fdep.console.access.session_store import SessionStore
from fdep.console.refusal import Refusal

_MOST_REMEMBERED = 10_000
_EXTEND_EVERY = timedelta(minutes=1)


class _Remembered(NamedTuple):
    holder: str
    extended_s: float


class Sessions:
    """Only the digest of a token is stored, so reading Redis gives nobody a way in.

    `outage` says why the store is known to be away, if it is. Then no request waits for it.
    """

    def __init__(self, store: SessionStore, lifetime: timedelta, outage: Callable[[], str | None]) -> None:
        self._store, self._lifetime, self._outage = store, lifetime, outage
        self._extend_every_s = min(_EXTEND_EVERY, lifetime / 10).total_seconds()
        self._remembered: dict[str, _Remembered] = {}
        self._to_remove: set[str] = set()

    def open(self, holder: str) -> str:
        token = secrets.token_urlsafe(32)
        self._store.add(_digest(token), holder, self._lifetime)
        self._remember(_digest(token), holder)
        return token

    def holder(self, token: str | None) -> str | None:
        """Raises Refusal if the store is away and this console has not met the token: it may well be good."""
        if not token or (key := _digest(token)) in self._to_remove:
            return None
        if not (outage := self._outage()):
            try:
                return self._look_up(key)
            except FdepError as error:
                outage = str(error)
        if remembered := self._remembered.get(key):
            return remembered.holder
        raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, f"The sign-in cannot be checked. {outage}")

    def close(self, token: str | None) -> None:
        """Takes effect on this console at once, and on the others when the store can be reached."""
        if token:
            self._remembered.pop(key := _digest(token), None)
            if len(self._to_remove) < _MOST_REMEMBERED:
                self._to_remove.add(key)
        self.remove_closed()

    def remove_closed(self) -> None:
        if not self._outage():
            with suppress(FdepError):
                for key in self._to_remove.copy():
                    self._store.remove(key)
                    self._to_remove.discard(key)

    def _look_up(self, key: str) -> str | None:
        holder, last = self._store.holder(key), self._remembered.get(key)
        if holder is None:
            self._remembered.pop(key, None)
        elif not last or time.monotonic() - last.extended_s > self._extend_every_s:
            self._remember(key, holder)
            self._store.extend(key, self._lifetime)
        return holder

    def _remember(self, key: str, holder: str) -> None:
        if len(self._remembered) >= _MOST_REMEMBERED:
            self._remembered.clear()
        self._remembered[key] = _Remembered(holder, time.monotonic())


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
