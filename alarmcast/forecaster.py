"""Runs the loop of `alarmcast.cases` under one model, from where that model's window ended."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from alarmbus.forecast import Forecast, Memory, Pair, key_part
from alarmcast.activity import ACTIVITY
from alarmcast.cases import ALARM, CASE, COUNTS, INPUT, PAIR, SITE, Wiring, share_outcomes, take_in
from alarmcast.links import Neighbours
from alarmcast.signals import IS_SHARED, MOST_LEADERS_RECALLED, Signals
from alarmcast.tables import GrowingTable, Rows
from alarmcast.track_records import TRACK_RECORD

_ROOM_AT_ONCE = 1024
_SHARED_RECORDS, _SITE_RECORDS = int(IS_SHARED.sum()), int((~IS_SHARED).sum())
_PLACES_OF_ACTIVITY = 2
"""A case looks at its follower and at its cluster."""


class Plan:
    """The part of a model that no alarm changes, as arrays. The forecasters of one process can share it."""

    def __init__(
        self, forecast: Forecast, links: Sequence[tuple[str, str]], unproven: Iterable[Pair] = ()
    ) -> None:
        """`unproven` pairs are listed with the others when their leader begins, and change nothing else."""
        self.forecast = forecast
        cluster_of = {alarm: cluster[0] for cluster in forecast.clusters for alarm in cluster}
        self.number_of_alarm = number = {alarm: place for place, alarm in enumerate(cluster_of)}
        listed = [*forecast.pairs, *unproven]
        stage = np.array([2 * number[pair.leader] + pair.across for pair in listed], np.int64)
        order = np.argsort(stage, kind="stable")
        self.pairs = [listed[place] for place in order.tolist()]
        pairs = np.empty(len(listed), PAIR)
        pairs["follower"] = [number[pair.follower] for pair in self.pairs]
        pairs["proven"] = order < len(forecast.pairs)

        bounds = np.searchsorted(stage[order], np.arange(2 * len(number) + 1)).tolist()
        clearing = set(forecast.clearing)
        alarms = [
            (
                *(key_part("follower", name), key_part("leader", name), key_part("seen", name)),
                key_part("cluster", cluster_of[name]),
                *bounds[2 * place : 2 * place + 3],
                name in clearing,
            )
            for name, place in number.items()
        ]

        linked = sorted({site for link in links for site in link})
        self.number_of_site = {site: place for place, site in enumerate(linked)}
        self.neighbours = Neighbours.of(links, self.number_of_site)
        weights = [
            [each.get(name, 0.0) for name in Signals._fields]
            for each in (forecast.weights, forecast.notice_weights)
        ]
        self.wiring = Wiring(
            np.array(alarms, ALARM),
            pairs,
            self.neighbours.sites,
            np.array(weights, np.float64),
            round(forecast.horizon_s * 1000),
            round(forecast.notice_s * 1000),
        )

    @cached_property
    def shared(self) -> GrowingTable:
        """The track records that all sites share. Only a miner adds to them."""
        return GrowingTable(self.forecast.memory.shared_records, TRACK_RECORD)


class Forecaster:
    """Pure: the same rows give the same cases, however they are cut into batches of whole instants."""

    def __init__(self, plan: Plan) -> None:
        memory = plan.forecast.memory
        self.plan = plan
        self.site_names: list[str] = []
        self._number_of_site: dict[str, int] = {}
        self._sites = np.zeros(len(plan.number_of_site) + 1, SITE)
        starts = plan.neighbours.starts
        self._sites["first_link"][:-1], self._sites["stop_link"][:-1] = starts[:-1], starts[1:]
        for site in plan.number_of_site:
            self.site_number(site)

        self._activity = GrowingTable(memory.activity, ACTIVITY)
        self._activity.rows["stored"] = True
        self._local = GrowingTable(memory.site_records, TRACK_RECORD)
        # Cases that were stored with other signals have another layout.
        readable = tuple(plan.forecast.weights) == Signals._fields
        self._buffer = np.frombuffer(bytearray(memory.open_cases if readable else b""), CASE)
        self._cases = self._buffer
        """The end of the buffer, from the first case that has not been handed over."""
        stored, held = memory.cases_so_far, len(self._cases)
        self._counts = np.array([(stored - held, 0, held, stored)], COUNTS)
        self._recalled = np.zeros(MOST_LEADERS_RECALLED, np.int64)
        self._room = 0

    def site_number(self, site: str) -> int:
        number = self._number_of_site.get(site)
        if number is None:
            number = self._number_of_site[site] = len(self.site_names)
            self.site_names.append(site)
            if number == len(self._sites):
                self._sites = np.concatenate([self._sites, np.zeros_like(self._sites)])
            self._sites["key"][number] = key_part("site", site)
            self._sites["source_key"][number] = key_part("source", site)
        return number

    def observe(self, rows: Rows) -> Rows:
        """Takes rows of the type INPUT, and marks the onsets in them. Returns the cases that they open.

        Those are a view, which holds until the next call.
        """
        first_new, start, need = self._held, 0, 0
        while start < len(rows):
            if need >= self._room:
                self._make_room(max(need, _ROOM_AT_ONCE))
            tables = self._activity.table, self.plan.shared.table, self._local.table
            state = self._sites, *tables, self._cases, self._counts, self._recalled
            start, self._room, need = take_in(rows, start, self._room, tuple(self.plan.wiring), state)
        return self._cases[first_new : self._held]

    def take_expired(self) -> Rows:
        """Hands over the cases whose horizon has passed, with their outcomes. Until then they are kept.

        They too are a view, which holds until `observe` is next called.
        """
        offset, expired, held, stored = self._counts[0].tolist()
        taken, self._cases = self._cases[:expired], self._cases[expired:]
        self._counts[0] = offset + expired, 0, held - expired, stored
        return taken

    def share(self, expired: Rows) -> None:
        """Counts cases into the records that all sites share, as each mining does."""
        for start in range(0, len(expired), _ROOM_AT_ONCE):
            part = expired[start : start + _ROOM_AT_ONCE]
            self.plan.shared.reserve(len(part) * _SHARED_RECORDS)
            share_outcomes(part, self.plan.shared.table, self.plan.wiring.notice_ms)

    def memory(self, clocks_ms: dict[str, int]) -> Memory:
        """For a later forecaster to go on from. Share the expired cases first."""
        offset, expired, held, _ = self._counts[0].tolist()
        return Memory(
            shared_records=self.plan.shared.packed(),
            site_records=self._local.packed(),
            activity=self._activity.packed(),
            open_cases=self._cases[expired:held].tobytes(),
            cases_so_far=offset + held,
            clocks_ms=clocks_ms,
        )

    @property
    def _held(self) -> int:
        return int(self._counts["held"][0])

    def _make_room(self, cases: int) -> None:
        _, expired, held, _ = self._counts[0].tolist()
        self._activity.reserve(cases * _PLACES_OF_ACTIVITY)
        self._local.reserve((cases + held - expired) * _SITE_RECORDS)
        if held + cases > len(self._cases):
            # Fresh memory is slow to fill, so the buffer is used again for as long as it is half free.
            if 2 * (held + cases) > len(self._buffer):
                self._buffer = np.empty(3 * (held + cases), CASE)
            self._buffer[:held].view(np.uint8)[:] = self._cases[:held].view(np.uint8)
            self._cases = self._buffer
        self._cases[held : held + cases].view(np.uint8).fill(0)
        self._room = cases


def compile_now() -> None:
    """Fills the cache of compiled code, so that no later start waits for it."""
    forecaster = Forecaster(Plan(Forecast(), []))
    forecaster.observe(np.array([(0, forecaster.site_number(""), -1, False, False, False, False)], INPUT))
    forecaster.share(np.zeros(1, CASE))
