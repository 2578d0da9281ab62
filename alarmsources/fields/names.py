"""What the name of a column or a field suggests that it holds."""

import re
from collections.abc import Collection, Iterable, Sequence
from enum import Enum, auto
from functools import lru_cache

from alarmsources.fields.words import words


class Role(Enum):
    TIME = auto()
    END = auto()
    """The time of the clear."""
    OTHER_TIME = auto()
    MILLISECONDS = auto()
    ALARM = auto()
    TAG = auto()
    """An instrument or point, which may have several alarms."""
    CONDITION = auto()
    """Tells apart the alarms of one tag."""
    TEXT = auto()
    STATE = auto()
    FORMER = auto()
    """The state or priority before the event."""
    KIND = auto()
    """May hold a state, or anything else."""
    ACKNOWLEDGED = auto()
    SITE = auto()
    PLACE = auto()
    """A site in a fleet, but part of the alarm's name in one plant."""
    PRIORITY = auto()
    SYSTEM = auto()
    COMPONENT = auto()
    GUIDANCE = auto()


_ALARM = "alarm alm fault error trap alert alarme alarma allarme meldung"
_ID = "id name code number no nr num key identifier"
_TEXT = "text message msg description desc descr summary label"


def _spellings(heads: str, tails: str = "") -> set[str]:
    return {head + tail for head in heads.split() for tail in ["", *tails.split()]}


# Whole names, in lower case and without separators.
_WHOLE = {
    Role.TIME: _spellings(
        """time timestamp date datetime dateandtime dateheure ts t when clock occurred raised start started
        activated zeit datum uhrzeit zeitstempel heure horodatage fecha hora fechahora data ora utc epoch
        tiempo horario 时间 发生时间"""
    ),
    Role.MILLISECONDS: _spellings("ms msec msecs millis millisec millisecond milliseconds millitm"),
    Role.ALARM: _spellings(_ALARM, _ID)
    | _spellings("problem trigger", "name")
    | {head + tail for head in ("msg", "message") for tail in ("number", "nr", "no", "code")}
    | _spellings("code eventcode eventname statuscode meldenummer"),
    Role.TAG: _spellings("tag point source item variable signal pv sensor channel", _ID + " path")
    | _spellings("name alarmtag alarmsource displaypath module"),
    Role.TEXT: _spellings(_TEXT)
    | {head + tail for head in [*_ALARM.split(), "msg", "message", "event"] for tail in _TEXT.split()}
    | _spellings("meldetext meldungstext beschreibung texte libelle descripcion mensaje"),
    Role.STATE: _spellings("active isactive inalarm alarmactive zustand etat estado stato statut aktiv")
    | _spellings("alarmstate alarmstatus almstatus eventstate"),
    Role.KIND: _spellings("event eventtype eventkind type kind action ereignis evento tipo tipodealarma"),
    Role.SITE: _spellings("site turbine", _ID),
    Role.PRIORITY: _spellings("prio prioritat priorite prioridad almpriority level alarmlevel"),
    Role.SYSTEM: _spellings("system subsystem area plantarea alarmarea"),
    Role.COMPONENT: _spellings("component", _ID),
    Role.GUIDANCE: _spellings("guidance"),
}
_CLEARED = _spellings(
    """end ended clear cleared rtn return returned normal recovery recovered resolved resolution out off
    gone went outgoing reset restored close closed stop stopped inactive gegangen ende fin"""
)
_ACKNOWLEDGED = _spellings("ack acked acknowledge acknowledged acknowledgement acknowledgment quittiert")
_NOT_THE_EVENT = _spellings("duration elapsed delay shelved modified updated export exported report zone")
_BEGAN = _spellings(
    "start started starts begin began first raised occurred activated activation created opened"
)
_FORMER = _spellings("old previous prev prior before from former")
_TIMELY = _spellings("time timestamp date datetime ts at stamp zeit datum")
# One of these words anywhere in the name, in order of precedence.
_ANYWHERE = {
    Role.STATE: _spellings("state status transition"),
    Role.PRIORITY: _spellings("priority severity"),
    Role.TEXT: _spellings("text description label"),
    Role.CONDITION: _spellings(
        """condition subcondition parameter attribute member family module block loop object instance port
        interface cause"""
    ),
    Role.PLACE: _spellings(
        """site plant device unit station outstation host hostname node ne element machine equipment asset
        line turbine wtg farm plc controller location facility building vessel inverter run anlage
        well substation rtu gateway server router ip cell tower park region store room vehicle train
        告警源 网元 设备 站点"""
    ),
    Role.TAG: _spellings("tag tagname"),
}
_JOINED_TIMES = {
    head + tail: role
    for role, heads in (
        (Role.TIME, "event alarm start active local source log first last on in"),
        (Role.END, " ".join(_CLEARED)),
        (Role.OTHER_TIME, "ack"),
    )
    for head in heads.split()
    for tail in ("time", "timestamp", "date", "datetime")
} | {"timestring": Role.TIME, "timein": Role.TIME, "timeon": Role.TIME, "timeoff": Role.END}


@lru_cache(4096)
def squeezed(name: str) -> str:
    """
    >>> squeezed(" Event_Time ")
    'eventtime'
    """
    # A table numbers the second column of one name, as in `alarm (3)`.
    return "".join(words(re.sub(r" \(\d+\)$", "", name)))


@lru_cache(4096)
def role_of(name: str) -> Role | None:
    """
    >>> [role_of(name).name for name in ("SYSTEM_TS", "Recovery time", "AckTime", "ALARM ID", "deviceId")]
    ['TIME', 'END', 'OTHER_TIME', 'ALARM', 'PLACE']
    """
    whole, parts = squeezed(name), set(words(name))
    if role := _JOINED_TIMES.get(whole) or next((role for role in _WHOLE if whole in _WHOLE[role]), None):
        return role
    if {"before", "schema"} & set(name.split(".")[:-1]):
        return Role.FORMER  # In a record of a change to a database, only what is under `after` holds now.
    # A nested field, as in payload.site, goes by its inner name, unless that is as vague as in device.name.
    inner = name.partition(".")[2]
    if squeezed(inner) != "name" and any(squeezed(inner) in names for names in _WHOLE.values()):
        return role_of(inner)
    if parts & _ACKNOWLEDGED:
        return Role.OTHER_TIME if parts & _TIMELY else Role.ACKNOWLEDGED
    if parts & _FORMER and (parts & _ANYWHERE[Role.STATE] or parts & _ANYWHERE[Role.PRIORITY]):
        return Role.FORMER
    if parts & _NOT_THE_EVENT:
        return Role.OTHER_TIME
    if parts & _TIMELY or whole.removesuffix("on") in _CLEARED or {"cleared", "on"} <= parts:
        return Role.END if parts & _CLEARED else Role.TIME
    parts |= {whole.removesuffix("id"), whole.removesuffix("name")}  # Capitals hide the words of DEVICEID.
    if role := next((role for role in _ANYWHERE if parts & _ANYWHERE[role]), None):
        return role
    if whole.endswith(("state", "status")):
        return Role.STATE
    if whole.endswith(("type", "kind")) and whole.startswith(tuple(_ALARM.split())):
        return Role.CONDITION
    return role_of(inner) if inner else None


def find_field(names: Collection[str], wanted: str) -> str | None:
    """A field by its name, with letter case and then spacing set aside if need be."""
    if wanted in names:
        return wanted
    for spelling in (str.casefold, squeezed):
        if len(alike := [name for name in names if spelling(name) == spelling(wanted) != ""]) == 1:
            return alike[0]
    return None


def site_fields(names: Collection[str]) -> list[str]:
    """The fields whose names say that they hold the site, the likeliest first."""
    standard = [name for name in names if squeezed(name) == "site"]
    return standard or [name for name in names if role_of(name) is Role.SITE]


DETAILS = ("text", "priority", "system", "component", "guidance")
"""What describes an alarm, in the order of `AlarmInfo`."""


def detail_field(names: Iterable[str], detail: str, alarm: Sequence[str]) -> str | None:
    """Details change no count, so the first field that fits will do. The id is not its own text."""
    role = Role[detail.upper()]
    fitting = [name for name in names if role_of(name) is role and (role is not Role.TEXT or [name] != alarm)]
    return min(fitting, key=lambda name: squeezed(name) != detail, default=None)


@lru_cache(64)
def names_utc(*time: str) -> bool:
    """Whether the names of the time's fields say that it is in UTC, as `Time (UTC)` does."""
    return bool(time and {"utc", "gmt"}.intersection(words(time[0])[:1] + words(time[-1])[-1:]))


def names_start(name: str) -> bool:
    """Whether the name says that this is when the alarm began, as `FirstOccurrence` does."""
    return bool(_BEGAN.intersection(words(name)))
