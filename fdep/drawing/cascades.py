"""One model, indexed for people: a family stands as one entry, in place of its groups."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import asdict

from alarmbus.alarm import DEFAULT_PRIORITY, AlarmInfo, Priority
from alarmbus.attachments import CascadeSets
from alarmbus.forecast import Pair
from alarmbus.model import Family, Group, Model, Recurring

_NEARLY_AS_SURE = 0.9
_LETTERS_A_LINE = 85
_UNKNOWN = AlarmInfo()


class DescribedAlarm(Struct, frozen=True, kw_only=True):
    """An alarm in the plant's own words.

    `text` is its name where the plant gave no description, and ends with its name where others have the same.
    """

    alarm: str
    text: str
    priority: Priority
    system: str
    component: str
    guidance: str


class Member(DescribedAlarm, frozen=True, kw_only=True):
    """An alarm's place in a cascade: it usually comes `after` another, as in `followed` of `cases`."""

    delay_s: float
    initiated: int
    dependence_factor: float | None
    after: str | None
    followed: int
    cases: int
    across: bool = False
    """Whether it comes on a site that is linked to that of `after`."""


class CascadeIndex:
    def __init__(self, model: Model | None, aliases: Mapping[str, str] | None = None) -> None:
        self.model = model
        self.sets = CascadeSets(model, aliases)
        self._aliases = aliases or {}
        self.version = model.version if model else None
        self.info = model.alarms if model else {}
        groups = {group.id: group for group in (model.groups if model else [])}
        self.families = {family.id: family for family in (model.families if model else [])}
        self.entries = groups | {each.id: _merged(each, groups) for each in self.families.values()}
        self.ranked = list(dict.fromkeys(group.family or group.id for group in groups.values()))
        self.sites = {occurrence.site for group in groups.values() for occurrence in group.occurrences}
        self.sites.update(model.sites if model else (), self.neighbours)
        self._pairs: dict[tuple[str, bool], dict[str, Pair]] = defaultdict(dict)
        for pair in model.forecast.pairs if model else ():
            self._pairs[pair.follower, pair.across][pair.leader] = pair

    @cached_property
    def all_alarms(self) -> set[str]:
        """The members and companions of all groups."""
        return {alarm for entry in self.entries.values() for alarm in (*entry.alarms, *entry.companions)}

    @cached_property
    def all_systems(self) -> list[str]:
        return sorted(self.systems(self.info))

    @cached_property
    def neighbours(self) -> dict[str, list[str]]:
        """The sites that each site is linked to. Those with the most links come first."""
        linked = defaultdict(list)
        for one, other in self.model.links if self.model else ():
            linked[one].append(other)
            linked[other].append(one)
        in_order = sorted(linked, key=lambda site: (-len(linked[site]), site))
        return {site: sorted(linked[site]) for site in in_order}

    def text(self, alarm: str) -> str:
        text = self._info(alarm).text
        return f"{text} ({alarm})" if text in self._repeated_texts and text != alarm else text or alarm

    def heading(self, alarm: str) -> str:
        return titled(self.text(alarm))

    def systems(self, alarms: Iterable[str]) -> list[str]:
        """The systems of these alarms, each once, in the order in which they are reached."""
        return list(filter(None, dict.fromkeys(self._info(alarm).system for alarm in alarms)))

    def chain(self, group: str, title: str = "") -> str:
        """As many of its alarms as fit on a line, without the first if that is the title."""
        entry = self.entries[group]
        texts = [self.text(alarm) for alarm in _steps(entry)]
        if entry.across:
            texts[-1] += " on a linked site"
        texts[0] = "" if self.heading(entry.alarms[0]) == title else texts[0]
        widths = accumulate(len(text) + 3 for text in texts)
        shown = max(2, sum(width <= _LETTERS_A_LINE for width in widths))
        return " → ".join(texts[:shown]) + (f" → {len(texts) - shown} more" if shown < len(texts) else "")

    def words(self, alarm: str) -> DescribedAlarm:
        info = self._info(alarm)
        return DescribedAlarm(
            alarm=alarm,
            text=self.text(alarm),
            priority=info.priority or DEFAULT_PRIORITY,
            system=info.system,
            component=info.component,
            guidance=info.guidance,
        )

    def members(self, group: Group) -> list[Member]:
        members, steps = [], _steps(group)
        for place, alarm in enumerate(steps):
            across = group.across and place == len(steps) - 1
            pair = self._surest_leader(alarm, steps[:1] if across else steps[:place], across)
            travel_s = pair.delays_s[1] if pair and across else 0
            members.append(
                Member(
                    **asdict(self.words(alarm)),
                    delay_s=next(iter(group.delays_s[place:]), travel_s),
                    initiated=next(iter(group.initiated[place:]), 0),
                    dependence_factor=next(iter(group.dependence_factors[place:]), None),
                    across=across,
                    after=pair.leader if pair else None,
                    followed=pair.followed if pair else 0,
                    cases=pair.cases if pair else 0,
                )
            )
        return members

    def _info(self, alarm: str) -> AlarmInfo:
        return self.info.get(alarm) or self.info.get(self._aliases.get(alarm, alarm), _UNKNOWN)

    @cached_property
    def _repeated_texts(self) -> set[str]:
        uses = Counter(info.text for info in self.info.values())
        return {text for text, count in uses.items() if text and count > 1}

    def _surest_leader(self, alarm: str, earlier: Sequence[str], across: bool) -> Pair | None:
        """Among leaders that are nearly as sure it takes the last, to draw A → B → C and not A → C."""
        leaders = self._pairs.get((alarm, across), {})
        pairs = [leaders[leader] for leader in earlier if leader in leaders and leaders[leader].followed]
        best = max(map(_sureness, pairs), default=0)
        return next((pair for pair in reversed(pairs) if _sureness(pair) >= best * _NEARLY_AS_SURE), None)


def titled(text: str) -> str:
    """An alarm's text where it stands alone or among figures, and a bare number would say nothing."""
    return f"Alarm {text}" if text.isdecimal() else text


def _steps(group: Group) -> list[str]:
    """An alarm that travels from site to site is both the first step and the last."""
    return group.alarms * 2 if group.across and len(group.alarms) == 1 else group.alarms


def _sureness(pair: Pair) -> float:
    return (pair.followed + 1) / (pair.cases + 2)


def _merged(family: Family, groups: dict[str, Group]) -> Group:
    """The family as if it were one group, as frequent and as strong as the best of its groups."""
    members = [groups[each] for each in family.groups]
    return Group(
        **{name: getattr(family, name) for name in Recurring.__struct_fields__},
        count=max(group.count for group in members),
        log10_i_fdep=max(group.log10_i_fdep for group in members),
        companions=sorted({alarm for each in members for alarm in each.companions}.difference(family.alarms)),
    )
