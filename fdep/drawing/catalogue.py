"""The groups as people see them: the model, with the engineers' notes and the live score."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from alarmbus.alarm import Priority, highest
from alarmbus.attachments import Attachments
from alarmbus.decisions import Note
from alarmbus.model import Occurrence
from alarmbus.warning import Tally
from fdep.drawing.cascades import CascadeIndex, DescribedAlarm, Member
from fdep.drawing.word_search import word_patterns


class GroupSummary(Struct, frozen=True, kw_only=True):
    """A group, or a family of overlapping groups. `hits` and `misses` are its settled live predictions."""

    id: str
    kind: Literal["group", "family"]
    rank: int
    title: str
    family: str | None
    size: int
    seen: int
    """The incidents that held all of the group, or all of one of the family's groups."""
    seen_whole: int
    """Those of them that held every alarm."""
    count: int
    """The intervals that hold every member; for a family, of its commonest group."""
    log10_i_fdep: float
    priority: Priority
    initiator: DescribedAlarm
    systems: list[str]
    last: datetime | None
    hits: int
    misses: int
    across: bool
    """Whether its first alarm leads its last on a linked site. With one alarm, that one travels."""
    muted: bool
    new: bool


class GroupDetail(GroupSummary, frozen=True, kw_only=True):
    members: list[Member]
    companions: list[DescribedAlarm]
    groups: list[str]
    occurrences: list[Occurrence]
    note: Note | None


class Changes(Struct, frozen=True):
    """How the model in use differs from the one before it."""

    version: int | None
    previous: int | None
    added: list[GroupSummary]
    dropped: list[GroupSummary]


@dataclass(frozen=True)
class Catalogue:
    index: CascadeIndex
    previous: CascadeIndex = field(default_factory=lambda: CascadeIndex(None))
    notes: Mapping[str, Note] = field(default_factory=dict)
    scores: Mapping[str, Tally] = field(default_factory=dict)

    @cached_property
    def attached(self) -> Attachments[Note]:
        return Attachments(self.index.sets, self.notes.values())

    def note(self, group: str) -> Note | None:
        """The one that was written for it, or else that it has inherited."""
        return next((each.record for each in self.attached.on(group)), None)

    def warning_name(self, groups: Sequence[str], alarms: Collection[str]) -> str:
        """Empty if it has none. `groups` begins with the warning's family, or else its main group."""
        return next((note.name for note in self._describing(groups, alarms) if note.name), "")

    def warning_guidance(self, groups: Sequence[str], alarms: Collection[str]) -> list[str]:
        """That of its own cascade, and then of the others that have joined it."""
        joined = (self.note(each) for group in groups for each in (self.index.sets.listed_as(group), group))
        notes = [*self._describing(groups, alarms)[:1], *joined]
        return list(dict.fromkeys(note.guidance for note in notes if note and note.guidance))

    def title(self, group: str) -> str:
        """The engineers' name for it, or else what it usually begins with."""
        if (note := self.note(group)) and note.name:
            return note.name
        for index in self.index, self.previous:
            if entry := index.entries.get(group):
                return index.heading(entry.alarms[0])
        return self.index.heading(note.cascade.alarms[0]) if note and note.cascade else f"Group {group}"

    def search(self, query: str = "", family: str | None = None) -> list[str]:
        """The ranked ids that hold every word of the query; with `family`, of the groups within that."""
        if family is None:
            ids = self.index.ranked
        else:
            ids = self.index.families[family].groups if family in self.index.families else []
        for word in word_patterns(query):
            alarms = {alarm for alarm in self.index.all_alarms if word.search(self.alarm_text(alarm))}
            ids = [each for each in ids if self._holds(each, word, alarms)]
        return ids

    def alarm_text(self, alarm: str) -> str:
        """All that an alarm can be found by."""
        info = self.index.info.get(alarm)
        return (f"{alarm} {info.text} {info.system} {info.component}" if info else alarm).casefold()

    def group_holds(self, group: str, word: re.Pattern[str]) -> bool:
        """Whether the word is its whole id, or is in its note. An id would hold short words by chance."""
        note = self.note(group)
        return bool(
            word.fullmatch(group) or (note and word.search(f"{note.name} {note.guidance}".casefold()))
        )

    def summary(self, group: str) -> GroupSummary:
        entry = self.index.entries[group]
        tallies = [self.scores[each] for each in self.index.sets.with_groups(group) if each in self.scores]
        return GroupSummary(
            id=group,
            kind="family" if group in self.index.families else "group",
            rank=self._ranks[entry.family or group],
            title=self.title(group),
            family=entry.family,
            size=len(entry.alarms),
            seen=entry.seen,
            seen_whole=entry.seen_whole,
            count=entry.count,
            log10_i_fdep=entry.log10_i_fdep,
            priority=highest(self.index.words(alarm).priority for alarm in entry.alarms),
            initiator=self.index.words(entry.alarms[0]),
            systems=self.index.systems(entry.alarms),
            last=entry.occurrences[0].time if entry.occurrences else None,
            hits=sum(tally.hits for tally in tallies),
            misses=sum(tally.misses for tally in tallies),
            across=entry.across,
            muted=any(each.record.muted for each in self.attached.over(group)),
            new=self.previous.model is not None and group not in self.previous.entries,
        )

    def detail(self, group: str) -> GroupDetail:
        entry, family = self.index.entries[group], self.index.families.get(group)
        return GroupDetail(
            **asdict(self.summary(group)),
            members=self.index.members(entry),
            companions=[self.index.words(alarm) for alarm in entry.companions],
            groups=family.groups if family else [],
            occurrences=entry.occurrences,
            note=self.note(group),
        )

    def changes(self) -> Changes:
        now, before = self.index, self.previous
        if now.model is None or before.model is None:
            return Changes(now.version, None, [], [])
        as_it_was = Catalogue(before, notes=self.notes, scores=self.scores)
        return Changes(
            now.version,
            before.version,
            [self.summary(each) for each in now.ranked if each not in before.entries],
            [as_it_was.summary(each) for each in before.ranked if each not in now.entries],
        )

    def _describing(self, groups: Sequence[str], alarms: Collection[str]) -> list[Note]:
        """The notes that hold most of a warning's alarms, the closest first, and then its main cascade's."""
        if not self.notes:
            return []
        renamed = self.index.sets.renamed(alarms)
        near = self.attached.near_warning(groups, renamed)
        holding = [each for each in near if each.holds_most_of(renamed)]
        holding.sort(key=lambda each: len(each.alarms | renamed) / len(each.alarms & renamed))
        main = self.attached.on(groups[0]) if groups else []
        return [each.record for each in (*holding, *main)]

    def _holds(self, group: str, word: re.Pattern[str], alarms: set[str]) -> bool:
        named = any(self.group_holds(each, word) for each in self.index.sets.with_groups(group))
        entry = self.index.entries[group]
        return named or not alarms.isdisjoint(entry.alarms) or not alarms.isdisjoint(entry.companions)

    @cached_property
    def _ranks(self) -> dict[str, int]:
        return {group: rank for rank, group in enumerate(self.index.ranked, 1)}
