"""Answers that are kept because a plant says the same few things again and again."""

from typing import Generic, TypeVar

_Key = TypeVar("_Key")
_Answer = TypeVar("_Answer")
_MOST_BYTES = 32 * 1024 * 1024
_ENTRY_BYTES = 400
"""About what Python needs for an entry, beside its text."""


class Memo(Generic[_Key, _Answer]):
    """It empties itself when full, since texts that quote a reading never repeat and must not pile up."""

    def __init__(self) -> None:
        self.answers: dict[_Key, _Answer] = {}
        self._bytes = 0

    def keep(self, key: _Key, answer: _Answer, text_bytes: int) -> None:
        if key not in self.answers:
            if self._bytes > _MOST_BYTES:
                self.clear()
            self.answers[key] = answer
            self._bytes += text_bytes + _ENTRY_BYTES

    def clear(self) -> None:
        self.answers, self._bytes = {}, 0
