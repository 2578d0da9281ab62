"""Gathers one cascade's expectations into one warning, and decides what is told of it, and when."""

from collections.abc import Container, Iterable, Mapping, Sequence
from heapq import heapify, heappop, heappush
from operator import attrgetter
from typing import Protocol

from alarmbus.warning import Silence
from monitor.matcher.index import ModelIndex
from monitor.matcher.open_warning import FLOOD_PACE_MS, FLOOD_SIZE, Expectation, OpenWarning
from monitor.matcher.policy import Policy
from monitor.matcher.predictor import Moment, Predictor
from monitor.matcher.saved import Saved, SiteKey
from monitor.matcher.scorekeeper import Scorekeeper
from monitor.matcher.silencing import Silencing

_probability = attrgetter("probability")
_age = attrgetter("raised_ms", "id")


class Listener(Protocol):
    """Hears all that is told of the warnings. It may keep nothing that it is handed, as that changes."""

    def told(self, warning: OpenWarning, time_ms: int, stated: Mapping[str, float]) -> None:
        """`stated` has the probability of each alarm that is now expected."""

    def closed(self, warning: OpenWarning, time_ms: int) -> None: ...


class Lifecycle:
    """The open warnings under one policy."""

    def __init__(
        self,
        policy: Policy,
        predictor: Predictor,
        silencing: Silencing,
        listener: Listener,
        score: Scorekeeper | None = None,
    ) -> None:
        self.policy, self._listener, self._score = policy, listener, score
        self.open = Saved[SiteKey, OpenWarning]("warning", SiteKey, OpenWarning)
        self._predictor, self._silencing = predictor, silencing
        self._by_site: dict[str, list[OpenWarning]] = {}
        self._deadlines: list[tuple[int, SiteKey]] = []
        """A heap of the warnings' deadlines by the plant's clock, among some that are outdated."""

    def reindex(self) -> None:
        self._by_site = {}
        for warning in sorted(self.open.values(), key=_age):
            self._by_site.setdefault(warning.site, []).append(warning)
        self._deadlines = [(self._due_ms(warning), key) for key, warning in self.open.items()]
        heapify(self._deadlines)

    @property
    def next_deadline_ms(self) -> int | None:
        while self._deadlines:
            due_ms, key = self._deadlines[0]
            if (warning := self.open.get(key)) and self._due_ms(warning) == due_ms:
                return due_ms
            heappop(self._deadlines)
        return None

    def pass_time(self, now_ms: int) -> None:
        """Closes what has expired, restates what has aged, and lets out the updates that were held back."""
        while self._deadlines and self._deadlines[0][0] < now_ms:
            due_ms, key = heappop(self._deadlines)
            warning = self.open.get(key)
            if not warning or self._due_ms(warning) != due_ms:
                continue
            deadline_ms = warning.deadline_ms
            if warning.untold_ms is not None:
                self._tell(warning, warning.untold_ms, deadline_ms)
            elif deadline_ms < warning.expires_ms:
                self._tell(warning, deadline_ms)
            else:
                self._close(warning, deadline_ms)

    def review_silences(self, now_ms: int) -> None:
        """Tells of each open warning that has been silenced, or no longer is."""
        for warning in sorted(self.open.values(), key=_age):
            site_ms = max(now_ms - self._behind_ms(warning), warning.told_ms)
            reason = self._silence_of(warning, self._outside_maintenance(warning, site_ms), site_ms)
            # Whether it gives notice is judged at its own deadlines, so that a restart changes nothing.
            changed = reason != warning.silenced and {reason, warning.silenced} != {None, "too_soon"}
            if changed and "stale" not in (reason, warning.silenced):
                self._tell(warning, site_ms)
            elif self._silencing.any_maintenance:
                self._schedule(warning, site_ms)

    def step(self, moment: Moment, plant_ms: int, index: ModelIndex) -> None:
        """Takes in a moment's onsets, and what they lead one to expect. `plant_ms` is when that was."""
        if self._deadlines and self._deadlines[0][0] < plant_ms:
            self.pass_time(plant_ms)
        site, now_ms = moment.site, moment.time_ms
        if self._score:
            self._settle(moment, self._score)
        if site not in self._by_site and moment.peak < self.policy.floor:
            return

        touched = self._see(moment, index) if moment.onsets else {}
        with_news = set()
        if moment.peak >= self.policy.floor:
            on_site = self._by_site.get(site, ())
            expectations = self.policy.expectations(moment, _expected_by(on_site))
            for expectation in sorted(_fresh(expectations, on_site, touched), key=_probability, reverse=True):
                warning = self._home_of(site, expectation, index)
                warning.expect(expectation)
                touched[warning.id] = warning
                with_news.add(warning.id)

        for warning in touched.values():
            warning.family, warning.model = index.family_of(warning.groups[0]), index.model.version
            if all(warning.promised.values()) and not _may_go_on(warning, index):
                self._close(warning, now_ms)
                continue
            warning.expires_ms = max(warning.expires_ms, now_ms + index.horizon_ms)
            flood = len(warning.expecting) > FLOOD_SIZE and now_ms <= warning.told_ms + FLOOD_PACE_MS
            if flood and warning.id not in with_news:
                warning.untold_ms = now_ms
                self._schedule(warning, now_ms)
            else:
                self._tell(warning, now_ms)

    def _settle(self, moment: Moment, score: Scorekeeper) -> None:
        site, now_ms = moment.site, moment.time_ms
        for alarm in (*moment.onsets, *moment.late_onsets):
            if (site, alarm) in score.open:
                scored = not self._silencing.in_maintenance(site, alarm, now_ms)
                score.began((site, alarm), now_ms, self._horizon_ms, scored)

    def _see(self, moment: Moment, index: ModelIndex) -> dict[str, OpenWarning]:
        """Shows the onsets to the site's warnings, and returns those that they belong to."""
        touched = {}
        for warning in tuple(self._by_site.get(moment.site, ())):
            # An alarm that begins for a second time starts the next cascade.
            if not warning.seen.keys().isdisjoint(moment.onsets):
                self._close(warning, moment.time_ms)
                continue
            for alarm in moment.onsets:
                if alarm in warning.promised or index.is_kin(alarm, warning.groups):
                    warning.see(alarm, moment.time_ms)
                    touched[warning.id] = warning
        return touched

    def _home_of(self, site: str, expectation: Expectation, index: ModelIndex) -> OpenWarning:
        pair, now_ms = expectation.pair, expectation.time_ms
        for warning in self._by_site.get(site, ()):
            if warning.has_seen_leader(expectation) or index.is_kin(pair.follower, warning.groups):
                return warning
        seen = self._predictor.recent_onsets(site, index.kin(pair.group), now_ms)
        warning = OpenWarning.start(site, now_ms, expectation, seen)
        self.open.put((site, warning.id), warning)
        self._by_site.setdefault(site, []).append(warning)
        self._by_site[site].sort(key=_age)
        return warning

    def _tell(self, warning: OpenWarning, now_ms: int, told_ms: int | None = None) -> None:
        """`told_ms` is later than `now_ms` for a change that was held back."""
        horizon_ms = self._horizon_ms
        stated = warning.restate(now_ms, horizon_ms)
        in_service = self._outside_maintenance(warning, now_ms)
        if in_service and len(in_service) < len(stated):
            stated = {alarm: stated[alarm] for alarm in in_service}
        if stated:
            warning.prioritise((in_service or warning.expecting).values())

        warning.silenced = self._silence_of(warning, in_service, now_ms)
        if warning.silenced is None and stated and not warning.was_just_announced(now_ms, horizon_ms):
            warning.announced_ms = now_ms
        if self._score and in_service:
            self._score.predicted(warning, stated, now_ms, horizon_ms)
        warning.told_ms, warning.untold_ms = told_ms or now_ms, None
        if (review_ms := warning.review_ms) is not None:
            if warning.silenced == "too_soon":
                review_ms = self.policy.next_notice_ms(in_service.values(), now_ms, review_ms, horizon_ms)
            warning.review_ms = max(review_ms, warning.told_ms + FLOOD_PACE_MS)
        self._schedule(warning, warning.told_ms)
        self._listener.told(warning, now_ms, stated)
        warning.seq += 1

    def _outside_maintenance(self, warning: OpenWarning, now_ms: int) -> dict[str, Expectation]:
        if not self._silencing.any_maintenance:
            return warning.expecting
        concerns = self._silencing.concerns_maintenance
        return {
            alarm: each
            for alarm, each in warning.expecting.items()
            if not concerns(warning.site, each, now_ms)
        }

    def _silence_of(
        self, warning: OpenWarning, in_service: dict[str, Expectation], now_ms: int
    ) -> Silence | None:
        if reason := self._silencing.reason(warning, now_ms, self._behind_ms(warning)):
            return reason
        # With nothing left to expect there is no news, so it stays announced or in maintenance as it was.
        if not in_service and (warning.expecting or warning.silenced == "maintenance"):
            return "maintenance"
        horizon_ms = self._horizon_ms
        if warning.was_just_announced(now_ms, horizon_ms) or (
            not in_service and warning.announced_ms is not None
        ):
            return None
        return None if self.policy.gives_notice(in_service.values(), now_ms, horizon_ms) else "too_soon"

    @property
    def _horizon_ms(self) -> int:
        return self._predictor.position.horizon_ms

    def _close(self, warning: OpenWarning, time_ms: int) -> None:
        # Whoever was told of it must hear that it is over, unless they have since asked for silence.
        if warning.announced_ms is not None and warning.silenced in ("too_soon", "maintenance"):
            warning.silenced = None
        self.open.remove((warning.site, warning.id))
        self._by_site[warning.site].remove(warning)
        if not self._by_site[warning.site]:
            del self._by_site[warning.site]
        self._listener.closed(warning, time_ms)

    def _schedule(self, warning: OpenWarning, now_ms: int) -> None:
        if change_ms := self._silencing.next_change_ms(warning.site, now_ms):
            warning.review_ms = min(change_ms, warning.review_ms or change_ms)
        self.open.changed.add(key := (warning.site, warning.id))
        heappush(self._deadlines, (self._due_ms(warning), key))

    def _due_ms(self, warning: OpenWarning) -> int:
        return warning.deadline_ms + self._behind_ms(warning)

    def _behind_ms(self, warning: OpenWarning) -> int:
        return self._predictor.behind_ms.get(warning.site, 0)


def _expected_by(on_site: Sequence[OpenWarning]) -> Container[str]:
    return (
        on_site[0].expecting if len(on_site) == 1 else {alarm for each in on_site for alarm in each.expecting}
    )


def _fresh(
    expectations: Iterable[Expectation], on_site: Sequence[OpenWarning], touched: dict[str, OpenWarning]
) -> list[Expectation]:
    """Those that are likely and new. The others revise the warning that expects their alarm, if one does."""
    fresh = []
    for new in expectations:
        for warning in on_site:
            if old := warning.expecting.get(new.pair.follower):
                # A weak leader is no news beside a strong one that is still in time.
                if new.likely or new.chance >= old.chance_left(new.time_ms):
                    warning.expect(new)
                    touched[warning.id] = warning
                break
        else:
            if new.likely:
                fresh.append(new)
    return fresh


def _may_go_on(warning: OpenWarning, index: ModelIndex) -> bool:
    """Whether one unseen member may yet lead to another. Closing then would give the cascade two warnings."""
    unseen = frozenset().union(*map(index.kin, warning.groups)) - warning.seen.keys()
    return any(not unseen.isdisjoint(index.followers[alarm]) for alarm in unseen)
