"""The rows of Ignition's alarm journal."""

from collections.abc import Collection

from alarmbus.settings.source import SourceSettings
from alarmsources.fields.names import find_field

_SYSTEM, _SHELVED, _ENABLED_CHANGED = 1, 2, 32
_COLUMNS = ("source", "eventtype", "eventtime", "eventflags")
_PLACES = ("", "after.", "payload.after.", "payload.")
"""Where the columns may be: in the record itself, or inside the envelope of Debezium or Kafka Connect."""


def journal_settings(source: SourceSettings, names: Collection[str]) -> tuple[SourceSettings, str | None]:
    """For a journal, its mapping under whatever the user has set, and its field of flags.

    A journal is known by its columns, because its codes are the reverse of most: 0 is active.
    """
    if (place := _place(source, names)) is None:
        return source, None
    journal = SourceSettings(
        format="ignition",
        time=(f"{place}eventtime",),
        alarm=(f"{place}source",),
        state=f"{place}eventtype",
        text=find_field(names, f"{place}displaypath"),
        priority=find_field(names, f"{place}priority"),
        active=("0", "active"),
        clear=("1",),
        priorities={"0": "low", "1": "low", "2": "medium", "3": "high", "4": "critical"},
    )
    given = {key: getattr(source, key) for key in source.model_dump(exclude_defaults=True)}
    return journal.model_copy(update=given), find_field(names, f"{place}eventflags")


def _place(source: SourceSettings, names: Collection[str]) -> str | None:
    """What comes before the names of the journal's columns, or None if this is no journal."""
    stated = source.format == "ignition"
    beside_state = source.state[: source.state.rfind(".") + 1] if source.state else ""
    for place in (beside_state, *_PLACES):
        found = [column for column in _COLUMNS if find_field(names, place + column)]
        # Debezium's envelope has a `source` of its own.
        if len(found) == len(_COLUMNS) or (stated and found not in ([], ["source"])):
            return place
    return "" if stated else None


def is_ignored(flags: str, active: bool) -> bool:
    """A system row is about the gateway. A shelved or newly enabled alarm has not come, but it may go.

    >>> [is_ignored(flags, active=True) for flags in ("0", "1", "2", "32")], is_ignored("18", active=False)
    ([False, True, True, True], False)
    """
    ignored = _SYSTEM | _SHELVED | _ENABLED_CHANGED if active else _SYSTEM
    return flags.isdecimal() and bool(int(flags[-9:]) & ignored)
