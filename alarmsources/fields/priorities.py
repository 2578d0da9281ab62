"""The plant's priorities, in our four."""

from alarmbus.alarm import Priority
from alarmbus.settings.source import SourceSettings
from alarmsources.fields.words import folded, words

_USUAL: dict[Priority, str] = {
    "low": "low lowest diagnostic info information informational advisory notice journal",
    "medium": "medium med moderate average minor warning warn",
    "high": "high major error",
    "critical": "critical crit highest urgent emergency disaster fatal",
}
_BY_WORD = {word: priority for priority, usual in _USUAL.items() for word in usual.split()}


def priority_of(value: str, source: SourceSettings) -> Priority | None:
    """A bare number says nothing unless it is mapped: 1 is the top in some systems and the bottom in others.

    >>> [priority_of(each, SourceSettings(priorities={"1": "high"})) for each in ("15-CRITICAL", "1", "2")]
    ['critical', 'high', None]
    """
    for theirs, ours in source.priorities.items():
        if folded(theirs) == folded(value):
            return ours
    return _BY_WORD.get("".join(filter(str.isalpha, words(value))))
