"""The monitor's checkpoints: state, offsets, journal and score in one transaction, fenced by ownership.

A shard's entry in the `owners` hash is "<token> <serial>". The token is new with each claim, and shuts out
earlier owners. The serial counts checkpoints, so one that timed out can be sent again without harm, and a
Redis that has lost some is noticed.
"""

import secrets
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from alarmbus.kafka.partition import Changes
from alarmbus.kafka.shards import WHOLE
from alarmbus.redis.client import Store
from alarmbus.redis.journal import JOURNAL_FORMAT, Journal

WriteResult = Literal["written", "fenced", "lost"]

# A full Redis refuses a script's first write or none, so the first changes nothing and the serial comes last.
_WRITE = """
local shard, token, serial, whole = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4] == '1'
local owner = redis.call('HGET', KEYS[1], shard) or (token .. ' -1')
local holder, last = string.match(owner, '(%S+) (%S+)')
if holder ~= token then return 'fenced' end
if tonumber(last) == serial then return 'written' end
if tonumber(last) ~= serial - 1 and not whole then return 'lost' end
redis.call('HSET', KEYS[1], shard, owner)
local at = 6
while at <= #ARGV do
  local command, key, first, last = ARGV[at], KEYS[tonumber(ARGV[at + 1])], at + 3, at + 2 + ARGV[at + 2]
  if command == 'XADD' then
    for each = first, last do redis.call(command, key, '*', 'format', ARGV[5], 'event', ARGV[each]) end
  else
    redis.call(command, key, unpack(ARGV, first, last))
  end
  at = last + 1
end
redis.call('HSET', KEYS[1], shard, token .. ' ' .. serial)
return 'written'
"""
_FEED, _OPEN, _EVENTS, _CLOSED, _SCORE, _OPEN_INCIDENTS, _ENDED_INCIDENTS, _INCIDENT_CHANGES, _STATE = (
    b"%d" % place for place in range(2, 11)
)
"""Places among the script's keys."""
_FORMAT = b"%d" % JOURNAL_FORMAT
_ARGUMENTS_AT_ONCE = 2000  # Lua unpacks at most 8,000


class Claim(NamedTuple):
    shard: str
    token: str
    state: dict[str, bytes]
    feed: dict[str, bytes]
    """Offsets and decoders' state, of all shards."""
    open: dict[str, bytes]
    """Its open warnings, and any left over from before `monitor.by_site` was changed."""
    open_incidents: Mapping[str, bytes] = {}
    """The same for incidents."""


@dataclass
class Checkpoint:
    serial: int
    state: Changes = field(default_factory=dict)
    feed: Changes = field(default_factory=dict)
    open: Changes = field(default_factory=dict)
    events: list[bytes] = field(default_factory=list)
    closed: list[bytes] = field(default_factory=list)
    open_incidents: Changes = field(default_factory=dict)
    ended_incidents: list[bytes] = field(default_factory=list)
    score: Counter[str] = field(default_factory=Counter)
    whole: bool = False
    """The four hashes are complete, and replace whatever Redis has."""


def open_field(shard: str, warning: str) -> str:
    return f"{shard}/{warning}"


def open_value(event: bytes) -> bytes:
    return b"%b %b" % (_FORMAT, event)


class Checkpoints:
    """Every method blocks on Redis, and raises RedisUnavailable."""

    def __init__(self, store: Store) -> None:
        self._store, journal = store, Journal(store)
        self._owners = store.key("monitor", "owners")
        self._keys = {
            _FEED: store.key("monitor", "feed"),
            _OPEN: journal.open_key,
            _EVENTS: journal.events.key,
            _CLOSED: journal.closed.key,
            _SCORE: journal.score_key,
            _OPEN_INCIDENTS: store.key("monitor", "incidents"),
            _ENDED_INCIDENTS: store.key("journal", "incidents"),
            _INCIDENT_CHANGES: store.key("monitor", "incident-changes"),
        }
        with store.access() as redis:
            self._write = redis.register_script(_WRITE)

    def claim(self, shard: str) -> Claim:
        """Takes a shard from whoever had it, and reads its last checkpoint in the same transaction."""
        token = secrets.token_hex(8)
        with self._store.access() as redis:
            with redis.pipeline(transaction=True) as pipe:
                pipe.hset(self._owners, shard, f"{token} 0")
                pipe.hgetall(self._owners).hgetall(self._state(shard))
                for place in (_FEED, _OPEN, _OPEN_INCIDENTS):
                    pipe.hgetall(self._keys[place])
                owners, state, feed, warnings, incidents = map(_by_text, pipe.execute()[1:])
            for former in owners:
                if _inherits(shard, former):
                    redis.pipeline().delete(self._state(former)).hdel(self._owners, former).execute()
        return Claim(shard, token, state, feed, _share_of(shard, warnings), _share_of(shard, incidents))

    def write(self, shard: str, token: str, checkpoint: Checkpoint) -> WriteResult:
        """`fenced`: another has claimed it. `lost`: Redis lacks earlier checkpoints; send a whole one."""
        arguments: list[Any] = [shard, token, checkpoint.serial, int(checkpoint.whole), _FORMAT]
        with self._store.access() as redis:
            if checkpoint.whole:
                arguments += (b"DEL", _STATE, 0)
                prefix = open_field(shard, "").encode()
                for place in (_OPEN, _OPEN_INCIDENTS):
                    ours = [each for each in redis.hkeys(self._keys[place]) if each.startswith(prefix)]
                    _add_command(arguments, b"HDEL", place, ours)
            arguments += _commands(checkpoint)
            keys = [self._owners, *self._keys.values(), self._state(shard)]
            result: WriteResult = self._write(keys, arguments).decode()
        return result

    def _state(self, shard: str) -> str:
        return self._store.key("monitor", "state", shard)


def _share_of(shard: str, fields: Mapping[str, bytes]) -> dict[str, bytes]:
    return {
        name: value
        for name, value in fields.items()
        if (home := name.partition("/")[0]) == shard or _inherits(shard, home)
    }


def _inherits(shard: str, former: str) -> bool:
    """Whether `shard` clears up after `former`, a shard of the other value of `monitor.by_site`."""
    return former != WHOLE if shard == WHOLE else (shard, former) == ("0", WHOLE)


def _commands(checkpoint: Checkpoint) -> list[Any]:
    commands: list[Any] = []
    _add_command(commands, b"XADD", _EVENTS, checkpoint.events)
    _add_command(commands, b"XADD", _CLOSED, checkpoint.closed)
    _add_command(commands, b"XADD", _ENDED_INCIDENTS, checkpoint.ended_incidents)
    if checkpoint.ended_incidents or checkpoint.open_incidents:
        _add_command(commands, b"HINCRBY", _INCIDENT_CHANGES, ["count", 1])
    for place, changes in (
        (_STATE, checkpoint.state),
        (_FEED, checkpoint.feed),
        (_OPEN, checkpoint.open),
        (_OPEN_INCIDENTS, checkpoint.open_incidents),
    ):
        kept = [part for change in changes.items() if change[1] is not None for part in change]
        _add_command(commands, b"HSET", place, kept)
        _add_command(commands, b"HDEL", place, [name for name, value in changes.items() if value is None])
    for name, count in checkpoint.score.items():
        if count:
            _add_command(commands, b"HINCRBY", _SCORE, [name, count])
    return commands


def _add_command(commands: list[Any], name: bytes, place: bytes, arguments: list[Any]) -> None:
    """The script reads a command as its name, its key's place, the number of its arguments, and those."""
    for start in range(0, len(arguments), _ARGUMENTS_AT_ONCE):
        part = arguments[start : start + _ARGUMENTS_AT_ONCE]
        commands += (name, place, len(part), *part)


def _by_text(fields: Mapping[bytes, bytes]) -> dict[str, bytes]:
    return {name.decode(): value for name, value in fields.items()}
