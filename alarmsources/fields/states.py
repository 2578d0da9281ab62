"""The words with which alarm systems say that an alarm came, went or was acknowledged."""

import re
from enum import Enum
from functools import lru_cache

from alarmbus.settings.source import ANY, SourceSettings
from alarmsources.fields.words import folded, words


class State(Enum):
    ACTIVE = "activation"
    CLEAR = "clear"
    OTHER = "neither"
    """An acknowledgement, a shelving and the like."""


def _meaning(state: State, spellings: str) -> dict[str, State]:
    return dict.fromkeys(spellings.split(), state)


# Codes that mean something only when they stand alone. K, G and Q are WinCC's came, went and acknowledged.
_CODES = {
    **_meaning(State.ACTIVE, "1 + y yes t true in k oui ja si"),
    **_meaning(State.CLEAR, "0 - n no f false out g kg kqg kgq non nein"),
    **_meaning(State.OTHER, "* q kq"),
    **dict.fromkeys(("in service", "out of service", "no data", "insufficient_data"), State.OTHER),
}
_WORDS = {
    **_meaning(
        State.ACTIVE,
        """active act activated activation alarm alarmed alarming alm inalm inalarm on set raise raised
        occurred occur occurrence came come coming incoming appeared new open opened start started triggered
        trigger tripped firing problem fault failed down abnormal offnormal asserted cfn hi lo hihi lolo
        high low alerting uncleared unack unacked unacknowledged
        gekommen kommt kommend aktiv apparition apparu actif activa activo attivo entrante""",
    ),
    **_meaning(
        State.CLEAR,
        """clear cleared clr inactive inact deactivated off ok normal normalized rtn return returned reset
        resolved recovered recovery restored gone went going outgoing disappeared close closed end ended up
        outal deasserted gegangen geht gehend inaktiv disparition disparu inactif inactiva inactivo
        recover nr saliente""",
    ),
    **_meaning(
        State.OTHER,
        """ack acked ackd acknowledge acknowledged acknowledgement acknowledgment confirmed shelve shelved
        unshelve unshelved suppressed unsuppressed disabled enabled silenced comment quittiert acquitte
        acquittement reconocida conf quittierung pending nodata""",
    ),
}
# These name the act of acknowledging, where a word such as "acked" describes the alarm.
_ACKNOWLEDGEMENTS = {"acknowledgement", "acknowledgment", "acquittement", "conf", "quittierung"}
_NEGATIONS = {"not", "no", "non", "out", "nicht"}
_UNACKNOWLEDGED = re.compile(r"\b(?:not|un|non) ack\w*")


def usual_state(value: str) -> State | None:
    """In a compound, a clear outweighs an acknowledgement, and that outweighs an activation.

    >>> [usual_state(each).name for each in ("UNACK_ALM", "Active, Acked", "INACT/ACK", "Out of alarm")]
    ['ACTIVE', 'OTHER', 'CLEAR', 'CLEAR']
    """
    if state := _CODES.get(folded(value)) or _WORDS.get(folded(value)):
        return state
    # A reason in brackets, as in Grafana's "Normal (NoData)", does not change the state.
    if (
        value.endswith(")")
        and (state := _WORDS.get(folded(value.partition(" (")[0])))
        and "ack" not in folded(value)
    ):
        return state
    parts = _UNACKNOWLEDGED.sub("unack", " ".join(words(value))).split()
    if _ACKNOWLEDGEMENTS.intersection(parts[:1]):
        return State.OTHER
    found = {_WORDS[part] for part in parts if part in _WORDS}
    if _NEGATIONS.intersection(parts) and found:
        return State.CLEAR if State.ACTIVE in found or "went" in parts else None
    return next((state for state in (State.CLEAR, State.OTHER, State.ACTIVE) if state in found), None)


@lru_cache(256)
def is_state_word(value: str) -> bool:
    """Whether this spells out a state and nothing else, as neither `1` nor `Pump fault` does."""
    parts = set(words(value)) - _NEGATIONS - {"to", "of", "in"}
    return usual_state(value) is not None and bool(parts) and parts <= _WORDS.keys()


def state_of(value: str, source: SourceSettings) -> State | None:
    """None is a value that nobody has explained. Once `active` is set, nothing else is an activation."""
    if folded(value) in map(folded, source.active):
        return State.ACTIVE
    if folded(value) in map(folded, source.clear):
        return State.CLEAR
    usual = usual_state(value)
    if ANY in source.active:
        is_code = folded(value) in _CODES and not source.clear
        return usual if usual and (is_code or is_state_word(value)) else State.ACTIVE
    if usual is State.CLEAR and source.clear and not is_state_word(value):
        return State.OTHER
    return State.OTHER if source.active and usual is not State.CLEAR else usual


@lru_cache(256)
def says_acknowledged(value: str) -> bool:
    """Whether this value, in a column named like `Acked`, means yes.

    >>> [says_acknowledged(each) for each in ("1", "TRUE", "Acknowledged", "0", "Unacked", "")]
    [True, True, True, False, False, False]
    """
    return _CODES.get(folded(value)) is State.ACTIVE or usual_state(value) is State.OTHER
