"""How alike incidents are: the cosine of which alarms came, how early, and for how long they stood."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from alarmbus.arrays import Flags, Floats, Ints, spans
from alarmbus.incident import Incident

_CAME = 0.5
"""The weight of an alarm's having come. How early and how long each weigh up to 1."""
_EARLY_S = 600
_SHORTEST_S = 300
"""A shorter incident is judged over this long, or seconds of jitter would look like a different order."""

Values = NDArray[np.float32]


def outline(incident: Incident, first_s: float | None = None) -> dict[str, tuple[float, float]]:
    """When each alarm began and for how long it stood, on the site where it came first.

    With `first_s`, nothing later is looked at. An alarm that never clears stands to the end.
    """
    until_s = _judged_s(incident.duration_s, first_s)
    alarms: dict[str, tuple[float, float]] = {}
    for each in incident.timeline:
        if each.alarm not in alarms and (first_s is None or each.after_s <= first_s):
            stood_s, next_s = 0.0, until_s
            for on_s, off_s in reversed(each.spans):
                stood_s += max(0, (next_s if off_s is None else min(off_s, next_s)) - on_s)
                next_s = min(on_s, until_s)
            alarms[each.alarm] = each.after_s, stood_s
    return alarms


def keep_places(column: "array[Any]", places: Ints) -> None:
    column[:] = array(column.typecode, np.asarray(column)[places].tobytes())


def _judged_s(duration_s: float, first_s: float | None) -> float:
    return max(duration_s, _SHORTEST_S) if first_s is None else max(first_s, 1)


def _traits(began_s: Values, stood_share: Values, came: Flags) -> list[Values]:
    return [came * np.float32(_CAME), np.exp(began_s / -_EARLY_S) * came, stood_share]


@dataclass(frozen=True)
class _Vectors:
    first_s: float | None
    traits: list[csr_array]
    """For each trait, a row for each incident and a column for each alarm."""
    lengths: Values


class SimilarityIndex:
    """Incidents by row, in the order in which they were added."""

    def __init__(self) -> None:
        self._columns: dict[str, int] = {}
        self._bounds, self._column = array("i", [0]), array("i")
        self._began_s, self._stood_s, self._judged_s = array("f"), array("f"), array("f")
        self._vectors: _Vectors | None = None

    def add(self, incident: Incident) -> None:
        alarms, columns = outline(incident), self._columns
        self._column.extend([columns.setdefault(alarm, len(columns)) for alarm in alarms])
        self._began_s.extend([began_s for began_s, _ in alarms.values()])
        self._stood_s.extend([stood_s for _, stood_s in alarms.values()])
        self._judged_s.extend([_judged_s(incident.duration_s, None)] * len(alarms))
        self._bounds.append(len(self._column))
        self._vectors = None

    def keep(self, rows: Ints) -> None:
        """Drops all other rows, and numbers these afresh."""
        bounds = np.array(self._bounds)
        _, entries = spans(bounds[rows], bounds[rows + 1])
        for column in (self._column, self._began_s, self._stood_s, self._judged_s):
            keep_places(column, entries)
        self._bounds = array("i", [0, *np.cumsum(np.diff(bounds)[rows]).tolist()])
        self._vectors = None

    def commonest_alarms(self, incidents: Sequence[Incident]) -> list[str]:
        """Of each incident, the alarm that most rows have."""
        counts = dict(zip(self._columns, np.bincount(self._column).tolist(), strict=False))
        return [max(each.alarms, key=lambda alarm: counts.get(alarm, 0)) for each in incidents]

    def similarities(
        self, incidents: Sequence[Incident], rows: Ints, first_s: float | None
    ) -> tuple[Ints, Values]:
        """Those of `rows` that share an alarm with these incidents, and each incident's similarity to them.

        With `first_s`, all are judged by that many seconds alone.
        """
        vectors, asked = self._vectors_for(first_s), self._units(incidents, first_s)
        rows = rows.compress((vectors.traits[0] @ asked[0].sum(axis=1)).take(rows) > 0)
        # Picking rows out of a matrix costs more than multiplying them all by one incident.
        picks = len(incidents) > 1
        products = np.zeros((len(rows), len(incidents)), np.float32)
        for matrix, dense in zip(vectors.traits, asked, strict=True):
            products += matrix[rows] @ dense if picks else (matrix @ dense).take(rows, axis=0)
        return rows, np.divide(products.T, vectors.lengths[rows], order="C")

    def among(self, rows: Ints, first_s: float | None) -> Floats:
        """The similarity of each of these rows to each."""
        vectors = self._vectors_for(first_s)
        bounds, columns = vectors.traits[0].indptr, vectors.traits[0].indices
        row, entry = spans(bounds[rows], bounds[rows + 1])
        used, column = np.unique(columns[entry], return_inverse=True)
        dense = np.zeros((len(rows), len(vectors.traits), len(used)))
        for trait, matrix in enumerate(vectors.traits):
            dense[row, trait, column] = matrix.data[entry]
        units: Floats = dense.reshape(len(rows), -1) / vectors.lengths[rows, None]
        return units @ units.T

    def _units(self, incidents: Sequence[Incident], first_s: float | None) -> Values:
        """By trait, column and incident, with each incident's scaled to a length of 1."""
        # Alarms that no row has go to a spare column.
        spare = len(self._columns)
        entries = [
            (place, self._columns.get(alarm, spare), began_s, stood_s / _judged_s(each.duration_s, first_s))
            for place, each in enumerate(incidents)
            for alarm, (began_s, stood_s) in outline(each, first_s).items()
        ]
        owner, column, began_s, stood_share = map(np.array, zip(*entries, strict=True))
        traits = np.array(_traits(began_s, stood_share, np.ones(len(entries), np.bool_)))
        units = np.zeros((len(traits), spare + 1, len(incidents)), np.float32)
        units[:, column, owner] = traits / np.sqrt(np.bincount(owner, (traits**2).sum(axis=0)))[owner]
        return units[:, :spare]

    def _vectors_for(self, first_s: float | None) -> _Vectors:
        if self._vectors and self._vectors.first_s == first_s:
            return self._vectors
        began_s, stood_s = np.asarray(self._began_s), np.asarray(self._stood_s)
        if first_s is None:
            traits = _traits(began_s, stood_s / np.asarray(self._judged_s), np.ones(len(began_s), bool))
        else:
            # Each alarm is taken to have stood in one piece, and to stand on if it did so to the end.
            to_end = began_s + stood_s >= np.asarray(self._judged_s) - 0.01
            left_s = np.maximum(np.float32(_judged_s(0, first_s)) - began_s, 0)
            stood_s = np.where(to_end, left_s, np.minimum(left_s, stood_s))
            traits = _traits(began_s, stood_s / _judged_s(0, first_s), began_s <= np.float32(first_s))
        bounds, columns = np.array(self._bounds), np.array(self._column)
        squares = np.add.reduceat(sum(values * values for values in traits), bounds[:-1])
        shape = len(bounds) - 1, len(self._columns)
        matrices = [csr_array((values, columns, bounds), shape=shape) for values in traits]
        self._vectors = _Vectors(first_s, matrices, np.sqrt(squares))
        return self._vectors
