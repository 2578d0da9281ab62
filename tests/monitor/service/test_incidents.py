"""A shard's incidents through its real checkpoints."""

import random

from alarmbus.incident_log import Ended
from alarmbus.kafka.shards import WHOLE
from alarmbus.redis.checkpoints import Checkpoint, Checkpoints
from alarmbus.redis.incidents import RedisIncidentLog
from alarmbus.times import DAY_MS, HOUR_MS, now_ms
from alarmcast.incidents.tracker import IncidentTracker
from monitor.service.incidents import ShardIncidents
from tests.support.history import COOLING, cascade


class Owner:
    def __init__(self, store, shard="0"):
        self._checkpoints, self._serial = Checkpoints(store), 0
        self.claim = self._checkpoints.claim(shard)
        self.incidents = ShardIncidents(self.claim)

    def save(self):
        self._serial += 1
        self.incidents.save_to(draft := Checkpoint(self._serial))
        assert self._checkpoints.write(self.claim.shard, self.claim.token, draft) == "written"


def ended(store):
    return [entry for _, entry in RedisIncidentLog(store).after(None, 1000)]


def test_a_kill_at_any_moment_loses_and_doubles_no_incident(store):
    chance, names = random.Random(0), [*COOLING, "VALVE", "PUMP"]
    alarms = [alarm for day in range(30) for alarm in cascade(names, day * DAY_MS)]
    owner, read, saved, kills = Owner(store), 0, 0, 0
    while read < len(alarms):
        batch = alarms[read : read + chance.randint(1, 4)]
        owner.incidents.queue(batch, batch[-1].time_ms, {})
        read += len(batch)
        if chance.random() < 0.6:
            owner.save()
            saved = read
        if chance.random() < 0.4:
            owner.incidents.catch_up(None)
        if chance.random() < 0.2:
            owner, read, kills = Owner(store), saved, kills + 1
    owner.incidents.queue([], 40 * DAY_MS, {})
    owner.incidents.catch_up(None)
    owner.save()

    undisturbed = IncidentTracker()
    undisturbed.observe(alarms)
    undisturbed.finish()
    assert kills > 5 and len(ended(store)) == 30
    assert ended(store) == list(map(Ended, undisturbed.take_ended()))
    assert (Owner(store).claim.state, RedisIncidentLog(store).open_incidents()) == ({}, [])


def test_an_incident_that_is_open_when_the_sharding_changes_is_ended_as_it_stands(store):
    before = Owner(store, WHOLE)
    before.incidents.queue(cascade(COOLING, now_ms() - HOUR_MS), None, {})
    before.incidents.catch_up(None)
    before.save()
    (was_open,) = RedisIncidentLog(store).open_incidents()

    Owner(store, "0").save()

    assert [(each.incident.id, each.incident.open) for each in ended(store)] == [(was_open.id, False)]
    assert RedisIncidentLog(store).open_incidents() == []
