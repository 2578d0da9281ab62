"""A cascade as a tree of boxes: each alarm hangs from the one that it most surely follows."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from monitor.console.atlas import Member

MOST_BOXES = 24
WIDTH, HEIGHT = 176, 62
_LETTERS_A_LINE = 24
_ACROSS = (WIDTH + 62, HEIGHT + 16)
_DOWN = (WIDTH + 16, HEIGHT + 40)
_FITS_ACROSS = 6


@dataclass(frozen=True)
class Box:
    member: Member
    x: float
    y: float

    @property
    def lines(self) -> list[str]:
        return textwrap.wrap(self.member.text, _LETTERS_A_LINE, max_lines=2, placeholder="…")


@dataclass(frozen=True)
class Arrow:
    path: str
    to: Member
    label_x: float
    label_y: float


@dataclass(frozen=True)
class Diagram:
    width: float
    height: float
    across: bool
    boxes: list[Box]
    arrows: list[Arrow]


def diagram(members: Sequence[Member]) -> Diagram:
    """Of the first `MOST_BOXES` to arrive. It runs left to right, or downwards where that is narrower."""
    members = members[:MOST_BOXES]
    places = _places(members)
    depth = 1 + max(level for level, _ in places.values())
    breadth = 1 + max(lane for _, lane in places.values())
    across = depth <= _FITS_ACROSS or depth * _ACROSS[0] <= breadth * _DOWN[0]
    boxes = {}
    for member in members:
        level, lane = places[member.alarm]
        x, y = (level * _ACROSS[0], lane * _ACROSS[1]) if across else (lane * _DOWN[0], level * _DOWN[1])
        boxes[member.alarm] = Box(member, x + 1, y + 1)
    return Diagram(
        max(box.x for box in boxes.values()) + WIDTH + 1,
        max(box.y for box in boxes.values()) + HEIGHT + 1,
        across,
        list(boxes.values()),
        [_arrow(boxes[box.member.after], box, across) for box in boxes.values() if box.member.after],
    )


def _places(members: Sequence[Member]) -> dict[str, tuple[int, int]]:
    """Each alarm's level and lane. It shares the lane of its first follower."""
    places = {}
    lanes = count()

    def place(alarm: str, level: int) -> int:
        followers = [place(member.alarm, level + 1) for member in members if member.after == alarm]
        places[alarm] = level, followers[0] if followers else next(lanes)
        return places[alarm][1]

    for member in members:
        if member.after is None:
            place(member.alarm, 0)
    return places


def _arrow(cause: Box, effect: Box, across: bool) -> Arrow:
    if across:
        x, y, end_y = cause.x + WIDTH, cause.y + HEIGHT / 2, effect.y + HEIGHT / 2
        return Arrow(f"M{x},{y}h8V{end_y}H{effect.x - 6}", effect.member, (x + effect.x) / 2 + 2, end_y - 7)
    x, y, end_x = cause.x + WIDTH / 2, cause.y + HEIGHT, effect.x + WIDTH / 2
    return Arrow(f"M{x},{y}v10H{end_x}V{effect.y - 6}", effect.member, end_x + 8, effect.y - 12)
