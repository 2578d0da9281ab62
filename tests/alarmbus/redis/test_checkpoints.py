from collections import Counter
from contextlib import closing
from datetime import timedelta

import msgspec
import pytest

from alarmbus.errors import FdepError
from alarmbus.redis.checkpoints import Checkpoint, Checkpoints, open_field, open_value
from alarmbus.redis.client import RedisUnavailable, Store
from alarmbus.redis.journal import Journal
from alarmbus.settings.monitor import MonitorSettings
from alarmbus.settings.redis import RedisSettings
from alarmbus.times import EPOCH
from alarmbus.warning import Tally, WarningEvent
from tests.support.waiting import wait_until


def event(seq):
    times = {"time": EPOCH, "raised": EPOCH, "expires": EPOCH}
    lists = {"groups": ["g"], "seen": ["A"], "seen_after_s": [0], "expected": []}
    return WarningEvent(
        id="w", seq=seq, event="updated", site="", model=1, priority="low", announced=True, **times, **lists
    )


def checkpoint(serial, events=1):
    encoded = [msgspec.json.encode(event(seq)) for seq in range(events)]
    return Checkpoint(
        serial,
        state={f"field{n}": b"%d" % serial for n in range(5000)},
        feed={"alarms:0": b"%d" % serial},
        open={open_field("all", "w"): open_value(encoded[-1])},
        events=encoded,
        score=Counter({"g/hits": 1}),
    )


def test_a_checkpoint_sent_twice_counts_once_and_a_former_owner_writes_nothing(store):
    checkpoints, journal = Checkpoints(store), Journal(store)
    former = checkpoints.claim("all")
    assert [checkpoints.write("all", former.token, checkpoint(1)) for _ in range(2)] == ["written"] * 2

    owner = checkpoints.claim("all")
    assert (owner.state, owner.feed) == (checkpoint(1).state, checkpoint(1).feed)
    late = checkpoint(2)
    assert checkpoints.write("all", former.token, late) == "fenced"
    late.whole = True
    assert checkpoints.write("all", former.token, late) == "fenced"
    assert checkpoints.claim("all")[2:] == owner[2:]
    assert (len(journal.events.after(None, 9)), journal.scores()) == (1, {"g": Tally(hits=1)})


def test_after_a_gap_only_a_whole_checkpoint_is_taken_and_it_replaces_all(store):
    checkpoints = Checkpoints(store)
    token = checkpoints.claim("all").token
    checkpoints.write("all", token, checkpoint(1))
    assert checkpoints.write("all", token, checkpoint(3)) == "lost"
    assert checkpoints.write("all", token, Checkpoint(3, state={"only": b"this"}, whole=True)) == "written"
    claim = checkpoints.claim("all")
    assert (claim.state, claim.open) == ({"only": b"this"}, {})


def test_a_full_redis_takes_no_part_of_a_checkpoint(private_redis):
    with closing(Store(RedisSettings(url=private_redis.url))) as store:
        checkpoints = Checkpoints(store)
        token = checkpoints.claim("all").token
        checkpoints.write("all", token, checkpoint(1))
        with private_redis.full(), pytest.raises(RedisUnavailable, match="full"):
            checkpoints.write("all", token, Checkpoint(2, state={"field0": None}, feed={"alarms:0": b"2"}))
        assert checkpoints.claim("all").state == checkpoint(1).state


def test_the_journal_is_paged_both_ways_and_trimmed_by_age(store):
    checkpoints, journal = Checkpoints(store), Journal(store)
    checkpoints.write("all", checkpoints.claim("all").token, checkpoint(1, events=5))
    cursors = [cursor for cursor, _ in journal.events.after(None, 9)]
    assert [each.seq for _, each in journal.events.after(cursors[1], 2)] == [2, 3]
    assert [each.seq for _, each in journal.events.before(cursors[3], 2)] == [2, 1]
    assert (journal.events.oldest(), journal.events.newest()) == (cursors[0], cursors[4])
    assert journal.events.at([cursors[4], "1-1"]) == journal.open_warnings() == [event(4)]

    journal.trim(MonitorSettings())
    assert journal.events.oldest() == cursors[0]
    brief = MonitorSettings(journal_retention=timedelta(seconds=1))
    wait_until(lambda: journal.trim(brief) or journal.events.oldest() is None)


def test_an_entry_written_by_a_newer_version_is_refused(store):
    journal = Journal(store)
    with store.access() as redis:
        redis.xadd(journal.events.key, {"format": 2, "event": "{}"})
    with pytest.raises(FdepError, match="upgrade"):
        journal.events.after(None, 1)
