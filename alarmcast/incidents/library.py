"""Past incidents and their recorded causes, and what they say about a later one."""

from array import array
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from alarmbus.arrays import Floats, Ints
from alarmbus.incident import Incident, LikelyCause, SimilarIncident
from alarmbus.times import to_ms
from alarmcast.incidents.similarity import SimilarityIndex, Values, keep_places
from alarmcast.onsets import NEVER

MAX_SIMILAR = 5
MIN_SIMILARITY = 0.5
_NEIGHBOURS = 100
"""The most similar incidents with a cause, from which the likely one is worked out."""
_RIDGE = 0.05
_MIN_SCORE = 0.45
_MIN_CAUSE_SIMILARITY = 0.65
"""A cause is named only if one of its incidents is this similar."""
_UNTOLD_CHANCE = 0.05
_CLEARLY_CLOSER = 0.02
_COMPARED_AT_ONCE = 128
_REMOVED_MS = 2**62
"""The end of a removed row, which is therefore never earlier than anything."""


class IncidentLibrary:
    """Every change counts at once: nothing is fitted ahead. It is not safe to share between threads."""

    def __init__(self, incidents: Iterable[Incident] = ()) -> None:
        self._index = SimilarityIndex()
        self._rows: dict[str, int] = {}
        self._entries: list[SimilarIncident] = []
        self._end_ms, self._has_cause = array("q"), array("b")
        for incident in incidents:
            self.add(incident)

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, incident: Incident) -> None:
        """With its cause and remedy. It replaces one with the same id, and a merged one is only removed."""
        self.remove([incident.id])
        if incident.merged_into is None:
            self._rows[incident.id] = len(self._entries)
            self._entries.append(
                SimilarIncident(incident.id, incident.start, 0, incident.cause, incident.remedy)
            )
            self._end_ms.append(to_ms(incident.end))
            self._has_cause.append(incident.cause is not None)
            self._index.add(incident)

    def remove(self, ids: Iterable[str]) -> None:
        for each in ids:
            if (row := self._rows.pop(each, None)) is not None:
                self._end_ms[row] = _REMOVED_MS
        if len(self._entries) > 2 * len(self._rows) + 100:
            self._drop_removed()

    def set_cause(self, incident_id: str, cause: str | None, remedy: str | None = None) -> None:
        """None takes a cause back. An unknown id is ignored."""
        if (row := self._rows.get(incident_id)) is not None:
            self._entries[row] = replace(self._entries[row], cause=cause, remedy=remedy)
            self._has_cause[row] = cause is not None

    def recognise(self, incident: Incident, first_s: float | None = None) -> Incident:
        """The incident with its `similar` and `likely_cause`, from those that had ended when it began.

        With `first_s`, all are judged by that many seconds alone. For an open incident, that is its age.
        """
        return next(self.recognise_all([incident], first_s))

    def recognise_all(
        self, incidents: Sequence[Incident], first_s: float | None = None, max_kept: int | None = None
    ) -> Iterator[Incident]:
        """As `recognise` of each, but far quicker, and in an order of its own.

        Of the earlier incidents without a cause, only the latest `max_kept` count.
        """
        end_ms, has_cause = np.array(self._end_ms), np.array(self._has_cause, np.bool_)
        told_ms, untold_ms = (np.sort(end_ms[each], kind="stable") for each in (has_cause, ~has_cause))
        for batch in self._batches(incidents):
            start_ms = np.array([to_ms(each.start) for each in batch])
            oldest_ms = np.full(len(batch), NEVER)
            if max_kept:
                dropped = np.searchsorted(untold_ms, start_ms) - max_kept
                oldest_ms[dropped > 0] = untold_ms[dropped[dropped > 0]]
            rows, table = self._similarities(batch, start_ms, oldest_ms, first_s)
            is_untold, told = ~has_cause[rows], np.flatnonzero(has_cause[rows])
            for incident, began_ms, similarity in zip(batch, start_ms, table, strict=True):
                cause, nearest = self._likely_cause(rows[told], similarity[told], first_s)
                if cause:
                    closer = rows[is_untold & (similarity > nearest + _CLEARLY_CLOSER)]
                    earlier_ms = told_ms[: np.searchsorted(told_ms, began_ms)]
                    cause = None if _is_of_an_untold_kind(end_ms[closer], earlier_ms, untold_ms) else cause
                yield replace(incident, similar=self._most_similar(rows, similarity), likely_cause=cause)

    def _batches(self, incidents: Sequence[Incident]) -> Iterator[Sequence[Incident]]:
        """Like incidents go together, so that each batch has an alarm in common with few of the earlier."""
        if len(incidents) > _COMPARED_AT_ONCE:
            kinds = zip(self._index.commonest_alarms(incidents), incidents, strict=True)
            incidents = [incident for _, incident in sorted(kinds, key=lambda each: (each[0], each[1].start))]
        for first in range(0, len(incidents), _COMPARED_AT_ONCE):
            yield incidents[first : first + _COMPARED_AT_ONCE]

    def _similarities(
        self, batch: Sequence[Incident], start_ms: Ints, oldest_ms: Ints, first_s: float | None
    ) -> tuple[Ints, Values]:
        """The rows that may matter, the latest first, and for each of the batch a line of its similarities.

        A row scores 0 unless it had ended by `start_ms`, and has a cause or ended at `oldest_ms` or later.
        """
        end_ms, has_cause = np.array(self._end_ms), np.array(self._has_cause, np.bool_)
        rows = np.flatnonzero((end_ms < start_ms.max()) & (has_cause | (end_ms >= oldest_ms.min())))
        rows, table = self._index.similarities(batch, rows[np.argsort(-end_ms[rows], kind="stable")], first_s)
        firsts, stops = np.searchsorted(-end_ms[rows], [-start_ms, -oldest_ms], side="right")
        for line, first, stop in zip(table, firsts, stops, strict=True):
            line[:first] = 0
            line[stop:] *= has_cause[rows[stop:]]
        return rows, table

    def _most_similar(self, rows: Ints, similarity: Values) -> list[SimilarIncident]:
        """Of equals, the first in `rows` goes first. It uses up `similarity`."""
        found: list[SimilarIncident] = []
        for _ in range(min(MAX_SIMILAR, len(rows))):
            best = similarity.argmax()
            if (alike := similarity.item(best)) < MIN_SIMILARITY:
                break
            found.append(replace(self._entries[rows[best]], similarity=round(alike, 3)))
            similarity[best] = 0
        return found

    def _likely_cause(
        self, rows: Ints, similarity: Values, first_s: float | None
    ) -> tuple[LikelyCause | None, float]:
        """From these rows, which have causes. With it comes the similarity of its nearest incident."""
        if not len(rows) or similarity.max() < _MIN_CAUSE_SIMILARITY:
            return None, 0
        least = np.partition(similarity, -_NEIGHBOURS)[-_NEIGHBOURS] if len(rows) > _NEIGHBOURS else 0
        near = np.flatnonzero((similarity >= least) & (similarity > 0))
        near = near[np.argsort(-similarity[near], kind="stable")[:_NEIGHBOURS]]
        rows, similarity = rows[near], similarity[near]
        entries = [self._entries[row] for row in rows.tolist()]
        causes, which = np.unique(np.array([each.cause for each in entries], object), return_inverse=True)
        scores = np.bincount(which, _votes(self._index.among(rows, first_s), similarity))
        best = int(scores.argmax())
        nearest = float(similarity[which == best][0])
        if scores[best] < _MIN_SCORE or nearest < _MIN_CAUSE_SIMILARITY:
            return None, 0
        helped = [each for each in entries if each.cause == causes[best] and each.remedy]
        remedy = max(helped, key=lambda each: each.start).remedy if helped else None
        return LikelyCause(causes[best], round(min(float(scores[best]), 0.99), 2), remedy), nearest

    def _drop_removed(self) -> None:
        rows = np.array(list(self._rows.values()), np.int64)
        self._index.keep(rows)
        self._entries = [self._entries[row] for row in rows.tolist()]
        self._rows = {each.id: row for row, each in enumerate(self._entries)}
        keep_places(self._end_ms, rows)
        keep_places(self._has_cause, rows)


def _is_of_an_untold_kind(closer_ms: Ints, told_ms: Ints, untold_ms: Ints) -> bool:
    """Whether so many clearly closer incidents have no cause that it cannot be chance.

    The arguments are the ends of those, of the earlier ones with a cause, and of all without. Only the time
    in which people were recording causes counts.
    """
    period_ms = told_ms[0], told_ms[-1] + 1
    closer = np.count_nonzero((closer_ms >= period_ms[0]) & (closer_ms < period_ms[1]))
    untold = np.ptp(np.searchsorted(untold_ms, period_ms))
    return bool((untold / (untold + len(told_ms))) ** closer < _UNTOLD_CHANCE)


def _votes(among: Floats, similarity: Values) -> Floats:
    """Each neighbour's vote, by kernel ridge regression on the squared similarity.

    Unlike a plain vote it discounts what neighbours with different causes have in common, and the votes add
    up to little if none of the neighbours is near.
    """
    kernel = among**2 + _RIDGE * np.eye(len(among))
    return np.linalg.solve(kernel, similarity**2).astype(np.float64)
