"""What the miner publishes and the monitor matches against."""

from datetime import datetime

from msgspec import Struct

from alarmbus.alarm import AlarmInfo
from alarmbus.forecast import Forecast
from alarmbus.incident import Relations
from alarmbus.text import counted
from alarmbus.times import span_ms

MODEL_FORMAT = 2


class Occurrence(Struct, frozen=True, gc=False):
    time: datetime
    site: str
    incident: str = ""
    """Its id."""


class Recurring(Struct, frozen=True, kw_only=True):
    """What groups and families share. Each list of numbers runs parallel to `alarms`."""

    id: str
    alarms: list[str]
    """In their usual order of arrival, after the one that was first most often."""
    seen: int = 0
    """The incidents that held every alarm of the group, or of one of the family's groups."""
    seen_whole: int = 0
    """Those of them that held every one of `alarms` on one site. For a group, that is all of them."""
    delays_s: list[float] = []
    """The median time from its first alarm to each, in the incidents that this one led."""
    initiated: list[int] = []
    """In how many of those incidents each was first out. Alarms that tie each count."""
    occurrences: list[Occurrence] = []
    """The latest of those incidents, newest first."""


class Group(Recurring, frozen=True, kw_only=True):
    """Alarms that depend on each other."""

    count: int
    """n(X): the intervals that hold every member."""
    log10_i_fdep: float
    family: str | None = None
    companions: list[str] = []
    """Alarms that depend on a member but are too rare to be one. They are in no count, and are forecast."""
    dependence_factors: list[float] = []
    """df(member ⇒ the other members)."""
    across: bool = False
    """Whether its first alarm leads its last on a linked site. With one alarm, that one travels."""


class Family(Recurring, frozen=True, kw_only=True):
    """Two or more overlapping groups that come from the same floods."""

    groups: list[str]


class Model(Struct, frozen=True, kw_only=True):
    format: int = MODEL_FORMAT
    version: int = 0
    """Given on publishing; 0 until then."""
    first: datetime | None = None
    last: datetime | None = None
    """The times of the first and last activations that were mined."""
    activations: int = 0
    interval_s: float
    alpha: float
    intervals: int
    """Z."""
    groups: list[Group]
    """Ranked by I_FDEP."""
    families: list[Family] = []
    alarms: dict[str, AlarmInfo] = {}
    """The plant's words for the members and companions, where it gave any."""
    sites: list[str] = []
    """Those that had an activation in the window."""
    links: list[tuple[str, str]] = []
    """The pairs of sites between which a cascade may cross, each once."""
    links_given: bool = False
    """Whether they come from `mining.links`, and were not learnt."""
    relations: Relations | None = None
    """Which alarms belong together in an incident. None until the model is described."""
    forecast: Forecast = Forecast()

    @property
    def history_ms(self) -> int:
        """From the first activation that was mined to the last."""
        return span_ms(self.last - self.first) if self.first and self.last else 0

    @property
    def unknown_sites(self) -> list[str]:
        """Those that have a link, and had no alarm in the window. They may be misspelt."""
        return sorted({site for link in self.links for site in link}.difference(self.sites))

    def __repr__(self) -> str:
        """Short, as the forecast alone would fill a notebook."""
        found = f"{counted(len(self.groups), 'group')} and {counted(len(self.links), 'link')}"
        return f"<Model: {found}, from {counted(self.activations, 'activation')}>"
