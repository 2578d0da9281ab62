"""A model, arranged for looking up one alarm at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from weakref import WeakSet

from alarmbus.forecast import Pair, unknown_delays_s
from alarmbus.model import Model
from alarmcast.forecaster import Plan

_NO_ALARMS: frozenset[str] = frozenset()


class ModelIndex:
    _in_use: "WeakSet[ModelIndex]" = WeakSet()

    @classmethod
    def shared(cls, model: Model, with_unproven: bool) -> "ModelIndex":
        """A monitor may run a matcher for each of many partitions, and they need only one index."""
        for index in cls._in_use:
            if index.model is model and index.with_unproven == with_unproven:
                return index
        cls._in_use.add(index := cls(model, with_unproven))
        return index

    def __init__(self, model: Model, with_unproven: bool) -> None:
        """`with_unproven` pairs every member with every other, even with no record of following."""
        self.model, self.with_unproven = model, with_unproven
        self.groups = {group.id: group for group in model.groups}
        self.plan = Plan(model.forecast, model.links, self._unproven() if with_unproven else ())
        self.horizon_ms = self.plan.wiring.horizon_ms
        self.priorities = {alarm: info.priority for alarm, info in model.alarms.items() if info.priority}

    def family_of(self, group_id: str) -> str | None:
        group = self.groups.get(group_id)
        return group.family if group else None

    def kin(self, group_id: str) -> frozenset[str]:
        """The members and companions of a group's family, or its own. Empty if it has left the model."""
        return self._kin.get(group_id, _NO_ALARMS)

    def is_kin(self, alarm: str, group_ids: Iterable[str]) -> bool:
        kin = self._kin
        for each in group_ids:  # noqa: SIM110 A generator costs three times as much.
            if alarm in kin.get(each, _NO_ALARMS):
                return True
        return False

    @cached_property
    def followers(self) -> defaultdict[str, set[str]]:
        """On the same site, by leader."""
        followers = defaultdict(set)
        for pair in self.model.forecast.pairs:
            if not pair.across:
                followers[pair.leader].add(pair.follower)
        return followers

    @cached_property
    def _kin(self) -> dict[str, frozenset[str]]:
        kin: defaultdict[str, list[str]] = defaultdict(list)
        for group in self.model.groups:
            kin[group.family or group.id] += group.alarms + group.companions
        by_entry = {entry: frozenset(alarms) for entry, alarms in kin.items()}
        return {group.id: by_entry[group.family or group.id] for group in self.model.groups}

    def _unproven(self) -> Iterator[Pair]:
        forecast = self.model.forecast
        others: dict[str, dict[str, str]] = {alarm: {} for cluster in forecast.clusters for alarm in cluster}
        for group in self.model.groups:
            members = dict.fromkeys(() if group.across else group.alarms, group.id)
            for leader in (*group.alarms, *group.companions):
                others.get(leader, {}).update(members)
        delays_s = unknown_delays_s(forecast.horizon_s)
        for leader, followers in others.items():
            cases = forecast.onsets.get(leader, 0)
            for follower in sorted(followers.keys() - self.followers[leader] - {leader}):
                yield Pair(leader, follower, 0, cases, delays_s, group=followers[follower])
