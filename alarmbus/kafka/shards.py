"""How a consumer group shares out partitions.

A shard is the partitions that one consumer must read together: all of them or, when the topics are keyed
by site, those with one number.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import msgspec
from kafka import TopicPartition
from kafka.coordinator.assignors.abstract import AbstractPartitionAssignor
from kafka.protocol.consumer.metadata import ConsumerProtocolAssignment, ConsumerProtocolSubscription

WHOLE = "all"


class Holding(msgspec.Struct, frozen=True):
    """What a member was last given, and in which generation of the group."""

    generation: int = -1
    shards: frozenset[str] = frozenset()


def label(partition: TopicPartition) -> str:
    return f"{partition.topic}:{partition.partition}"


def shards_of(partitions: Iterable[TopicPartition], by_site: bool) -> dict[str, frozenset[TopicPartition]]:
    shards: dict[str, set[TopicPartition]] = {}
    for partition in partitions:
        shards.setdefault(str(partition.partition) if by_site else WHOLE, set()).add(partition)
    return {name: frozenset(members) for name, members in shards.items()}


def share(shards: Collection[str], holdings: Mapping[str, Holding]) -> dict[str, list[str]]:
    """Evenly, moving as few as possible. Of two members that claim a shard, the one given it later keeps it.

    >>> share(["all"], {"woken": Holding(1, frozenset(["all"])), "owner": Holding(2, frozenset(["all"]))})
    {'owner': ['all'], 'woken': []}
    """
    free, shares = set(shards), {}
    for member in sorted(holdings, key=lambda member: (-holdings[member].generation, member)):
        shares[member] = sorted(free & holdings[member].shards)
        free -= holdings[member].shards
    for shard in sorted(free):
        min(shares.values(), key=len).append(shard)
    while len(most := max(shares.values(), key=len)) > len(least := min(shares.values(), key=len)) + 1:
        least.append(most.pop())
    return shares


class ShardAssignor(AbstractPartitionAssignor):  # type: ignore[misc]
    def __init__(self, by_site: bool) -> None:
        self._by_site = by_site
        self._holding = Holding()

    @property
    def name(self) -> str:
        return "fdep-by-site" if self._by_site else "fdep-whole"

    def metadata(self, topics: Iterable[str]) -> Any:
        return ConsumerProtocolSubscription(0, sorted(topics), msgspec.json.encode(self._holding))

    def assign(self, cluster: Any, members: list[Any]) -> dict[str, Any]:
        # Only topics that every member knows, so that a rolling change of kafka.topic does not jam the group.
        topics = sorted(set.intersection(*(set(member.metadata.topics) for member in members)))
        partitions = [TopicPartition(t, n) for t in topics for n in cluster.partitions_for_topic(t) or ()]
        shards = shards_of(partitions, self._by_site)
        holdings = {
            member.member_id: msgspec.json.decode(member.metadata.user_data, type=Holding)
            for member in members
        }
        assignments = {}
        for member, names in share(shards, holdings).items():
            given = sorted(partition for name in names for partition in shards[name])
            by_topic = [
                (topic, [each.partition for each in given if each.topic == topic]) for topic in topics
            ]
            assignments[member] = ConsumerProtocolAssignment(0, by_topic, b"")
        return assignments

    def on_assignment(self, assignment: Any, generation: int) -> None:
        self._holding = Holding(generation, frozenset(shards_of(assignment.partitions(), self._by_site)))
