"""Would it have warned of my trips? The answer for each alarm, priority and named class of alarms."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from msgspec import Struct
from polars import col

from alarmbus.alarm import PRIORITIES, AlarmInfo, Priority
from alarmbus.log import AlarmLog
from alarmbus.settings.maintenance import matches
from alarmbus.times import MINUTE_MS
from alarmcast.onsets import REARM_MS
from fdep.analysis.precursors import leads_before, likely_leaders
from fdep.analysis.scores import share
from fdep.analysis.tables import priority_of, with_nearest

_LEADERS_COMPARED = 5
_ON_LINKED_SITE = "\0"
"""Marks the name of a leader that began on a linked site. No alarm's name has it."""


class Precursor(Struct, frozen=True):
    """It began `onsets` times, and `preceded` so many of the occurrences, within the horizon."""

    alarm: str
    on_linked_site: bool
    preceded: int
    onsets: int
    median_lead_s: float


class Coverage(Struct, frozen=True, kw_only=True):
    name: str
    occurrences: int
    announced_a_minute_ahead: int
    share_a_minute_ahead: float
    announced_10_minutes_ahead: int
    share_10_minutes_ahead: float
    false_announcements: int
    false_announcements_per_day: float
    preceded: int
    """The occurrences with any activation in the horizon before them, on their site or a linked one."""
    preceded_a_minute_ahead: int
    precursor: Precursor | None


class AlarmCoverage(Coverage, frozen=True, kw_only=True):
    text: str
    priority: Priority


@dataclass(frozen=True)
class Hindsight:
    """What happened in a backtest, and what was announced."""

    log: AlarmLog
    activations: pl.DataFrame
    """Of the whole log, as `activation_table` gives them."""
    announced: pl.DataFrame
    """The mentions that were announced, as `judge` gives them."""
    links: Sequence[tuple[str, str]]
    since_ms: int
    horizon_ms: int
    days: float

    def by_alarm(self) -> list[AlarmCoverage]:
        """The gravest first, and then the most frequent. Those that never came or were named are left out."""
        found = [
            AlarmCoverage(**each, text=self._info(name).text, priority=priority_of(self.log, name))
            for name, each in self._figures({name: [name] for name in self._names}).items()
            if each["occurrences"] or each["false_announcements"]
        ]
        return sorted(
            found, key=lambda each: (-PRIORITIES.index(each.priority), -each.occurrences, each.name)
        )

    def by_priority(self) -> list[Coverage]:
        """The occurrences are those of its alarms, added up."""
        members = {
            str(priority): names
            for priority in reversed(PRIORITIES)
            if (names := [name for name in self._names if priority_of(self.log, name) == priority])
        }
        return [Coverage(**each) for each in self._figures(members).values()]

    def by_class(self, classes: Mapping[str, tuple[str, ...]]) -> list[Coverage]:
        """A class is scored as one alarm: to name any of its members is to announce it."""
        members = {
            name: [
                alarm
                for alarm in self._names
                if any(matches(words, patterns) for words in (alarm, self._info(alarm).text) if words)
            ]
            for name, patterns in classes.items()
        }
        return [Coverage(**each) for each in self._figures(members, as_one=True).values()] if members else []

    @property
    def _names(self) -> list[str]:
        # A model that was given may expect alarms that this log never holds.
        return sorted({*self.log.names, *self.announced["alarm"].unique()})

    def _info(self, alarm: str) -> AlarmInfo:
        return self.log.info.get(alarm, AlarmInfo())

    def _figures(self, members: Mapping[str, list[str]], as_one: bool = False) -> dict[str, dict[str, Any]]:
        """The fields of a Coverage for each subject, which is a name for some alarms."""
        subjects = pl.DataFrame(
            [(subject, alarm) for subject, alarms in members.items() for alarm in alarms],
            {"subject": pl.Categorical, "alarm": pl.Categorical},
            orient="row",
        )
        stream = ("subject", "site") if as_one else ("subject", "site", "alarm")
        onsets = self.activations.filter("onset").join(subjects, on="alarm", maintain_order="left")
        # The alarms of a class that begin in quick succession are one occurrence: one stop, say.
        is_new = (col("time_ms").diff().over(stream) > REARM_MS).fill_null(True) if as_one else pl.lit(True)
        onsets = onsets.with_columns(due=is_new & ~col("maintenance") & (col("time_ms") >= self.since_ms))
        cases = onsets.filter("due").select(*stream, "time_ms")

        named = self.announced.drop("onset_ms", "lead_ms").join(subjects, on="alarm")
        named = with_nearest(named, onsets.select(*stream, "time_ms", "due"), stream, "forward", "onset_ms")
        lead_ms = col("onset_ms") - col("time_ms")
        named = named.with_columns(lead_ms=pl.when(lead_ms <= self.horizon_ms).then(lead_ms))
        foretold = named.filter("due").group_by(*stream, "onset_ms").agg(col("lead_ms").max())
        in_vain = named.group_by("subject", "warning", "announcement").agg(col("lead_ms").is_null().all())
        earlier = self._with_earliest_activation(cases)

        occurrences, false = _counts(cases), _counts(in_vain.filter("lead_ms"))
        minute, ten_minutes = (_counts(foretold, least * MINUTE_MS) for least in (1, 10))
        preceded, preceded_in_time = _counts(earlier, 1), _counts(earlier, MINUTE_MS)
        precursors = self._precursors(cases, subjects)
        return {
            name: {
                "name": name,
                "occurrences": occurrences[name],
                "announced_a_minute_ahead": minute[name],
                "share_a_minute_ahead": share(minute[name], occurrences[name]),
                "announced_10_minutes_ahead": ten_minutes[name],
                "share_10_minutes_ahead": share(ten_minutes[name], occurrences[name]),
                "false_announcements": false[name],
                "false_announcements_per_day": round(false[name] / self.days, 3),
                "preceded": preceded[name],
                "preceded_a_minute_ahead": preceded_in_time[name],
                "precursor": precursors.get(name),
            }
            for name in members
        }

    def _with_earliest_activation(self, cases: pl.DataFrame) -> pl.DataFrame:
        """`lead_ms` is how long before each case the first activation within its horizon came."""
        nearby = self._seen_from_sites(self._recent).select("site", "time_ms")
        cases = cases.with_columns(from_ms=col("time_ms") - self.horizon_ms)
        cases = with_nearest(cases, nearby, ["site"], "forward", "first_ms", on="from_ms")
        return cases.with_columns(lead_ms=col("time_ms") - col("first_ms"))

    def _precursors(self, cases: pl.DataFrame, subjects: pl.DataFrame) -> dict[str, Precursor]:
        """The best is the one whose onsets and the cases go together most, by the Dice coefficient."""
        onsets = self._recent.filter("onset")
        leaders = self._seen_from_sites(onsets).select("site", "time_ms", leader="alarm")
        cases = cases.select("subject", "site", "time_ms", cases=pl.len().over("subject"))
        own = subjects.select("subject", leader="alarm")
        likely = likely_leaders(cases, leaders, 1, self.horizon_ms)
        likely = likely.join(own, on=["subject", "leader"], how="anti", maintain_order="left")
        likely = likely.group_by("subject").head(_LEADERS_COMPARED)
        counts = onsets.filter(col("time_ms") >= self.since_ms, ~col("maintenance"))
        counts = counts.group_by(col("alarm").cast(pl.String)).len("onsets")
        # A case that left a minute to act counts double, since a precursor is wanted for its notice.
        worth = (col("preceded") + col("timely")) / (col("cases") + col("onsets"))
        best = (
            leads_before(cases, leaders, likely, 1, self.horizon_ms)
            .group_by("subject", "leader")
            .agg(
                col("cases").first(),
                preceded=pl.len(),
                timely=(col("lead_ms") >= MINUTE_MS).sum(),
                lead_s=(col("lead_ms").median() / 1000).round(3),
            )
            .with_columns(alarm=col("leader").cast(pl.String).str.strip_prefix(_ON_LINKED_SITE))
            .join(counts, on="alarm")
            .filter(col("preceded") >= pl.min_horizontal("cases", 2))
            .sort(-worth, col("leader").cast(pl.String), descending=[False, True])
            .unique("subject", keep="first")
            .select("subject", "alarm", col("leader") != col("alarm"), "preceded", "onsets", "lead_s")
        )
        return {subject: Precursor(*fields) for subject, *fields in best.iter_rows()}

    @property
    def _recent(self) -> pl.DataFrame:
        return self.activations.filter(col("time_ms") >= self.since_ms - self.horizon_ms)

    def _seen_from_sites(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows, and a copy of each on every site that is linked to its own."""
        links = pl.DataFrame(
            [*self.links, *(pair[::-1] for pair in self.links)],
            {"site": pl.Categorical, "neighbour": pl.Categorical},
            orient="row",
        )
        marked = (_ON_LINKED_SITE + col("alarm").cast(pl.String)).cast(pl.Categorical)
        copies = rows.with_columns(alarm=marked).join(links, on="site").with_columns(site="neighbour")
        return pl.concat([rows, copies.drop("neighbour")])


def _counts(rows: pl.DataFrame, least_lead_ms: int | None = None) -> Counter[str]:
    """How many rows each subject has, or how many with at least this lead."""
    rows = rows if least_lead_ms is None else rows.filter(col("lead_ms") >= least_lead_ms)
    return Counter(dict(rows.group_by("subject").len().iter_rows()))
