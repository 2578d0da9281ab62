"""One alarm, and what is known about its kind."""

from collections.abc import Iterable
from typing import Literal, get_args

from msgspec import Struct

Priority = Literal["low", "medium", "high", "critical"]
PRIORITIES: tuple[Priority, ...] = get_args(Priority)
DEFAULT_PRIORITY: Priority = "medium"


def highest(priorities: Iterable[Priority]) -> Priority:
    return max(priorities, key=PRIORITIES.index)


class AlarmInfo(Struct, frozen=True, omit_defaults=True, gc=False):
    """The plant's own words for one kind of alarm. Empty where the source gave none."""

    text: str = ""
    priority: Priority | None = None
    system: str = ""
    component: str = ""
    guidance: str = ""

    def updated(self, newer: "AlarmInfo") -> "AlarmInfo":
        """These words, with whatever `newer` says in their place."""
        return AlarmInfo(
            newer.text or self.text,
            newer.priority or self.priority,
            newer.system or self.system,
            newer.component or self.component,
            newer.guidance or self.guidance,
        )


def update_info(info: dict[str, AlarmInfo], newer: Iterable[tuple[str, AlarmInfo]]) -> None:
    """Takes newer words into `info`, by alarm, oldest first."""
    for name, words in newer:
        info[name] = info.get(name, AlarmInfo()).updated(words)


class Alarm(Struct, frozen=True, gc=False):
    """An activation or, if not `active`, a clear. Acknowledgements never get this far."""

    time_ms: int
    name: str
    site: str = ""
    active: bool = True
    info: AlarmInfo | None = None
