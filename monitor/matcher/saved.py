"""State that is checkpointed piece by piece, so that a checkpoint costs what has changed."""

from collections.abc import Mapping
from typing import Generic, TypeVar

from msgspec import json, msgpack

Key = tuple[str, str]
"""A site, and a name within it."""
Value = TypeVar("Value")


class Saved(dict[Key, Value], Generic[Value]):
    """Whoever adds, alters or removes an entry puts its key in `changed`."""

    def __init__(self, kind: str, value_type: type[Value]) -> None:
        self._kind, self._decoder = kind, msgpack.Decoder(value_type)
        self.changed: set[Key] = set()

    def take_changes(self) -> dict[str, bytes | None]:
        changed, self.changed = self.changed, set()
        return {
            self._kind + json.encode(key).decode(): msgpack.encode(self[key]) if key in self else None
            for key in changed
        }

    def restore(self, fields: Mapping[str, bytes]) -> None:
        self.clear()
        self.changed.clear()
        for field, value in fields.items():
            if field.startswith(self._kind + "["):
                self[json.decode(field.removeprefix(self._kind), type=Key)] = self._decoder.decode(value)
