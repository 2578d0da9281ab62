"""What sets one incident apart from another."""

from msgspec import Struct

from alarmbus.incident import Incident
from alarmcast.incidents.similarity import outline

_MIN_SHIFT_S = 120


class Differences(Struct, frozen=True):
    """Each list is in order of arrival."""

    only_here: list[str]
    only_there: list[str]
    shifted_s: dict[str, float]
    """The alarms of both that came markedly later here (positive) or sooner, and by how much."""


def differences(here: Incident, there: Incident) -> Differences:
    ours, theirs = outline(here), outline(there)
    shifted_s = {}
    for alarm in (each for each in ours if each in theirs):
        our_s, their_s = ours[alarm][0], theirs[alarm][0]
        if abs(our_s - their_s) >= max(_MIN_SHIFT_S, min(our_s, their_s)):
            shifted_s[alarm] = round(our_s - their_s, 3)
    only_here = [alarm for alarm in ours if alarm not in theirs]
    return Differences(only_here, [alarm for alarm in theirs if alarm not in ours], shifted_s)
