"""Sets of small numbers as the bits of an integer: Python's quickest way to intersect and count them."""

from collections.abc import Sequence

import numpy as np

from alarmbus.arrays import Ints


def as_bits(owner: Ints, place: Ints, owners: int) -> list[int]:
    """For each owner, the set of its places. No (owner, place) may repeat.

    >>> as_bits(np.array([0, 0, 1]), np.array([0, 2, 9]), 2)
    [5, 512]
    """
    width = int(place.max(initial=0)) // 8 + 1
    packed = np.zeros(owners * width, np.uint8)
    np.add.at(packed, owner * width + (place >> 3), (1 << (place & 7)).astype(np.uint8))
    data = packed.data
    return [int.from_bytes(data[start : start + width], "little") for start in range(0, len(data), width)]


def places_of(bits: int) -> list[int]:
    """
    >>> places_of(0b1010)
    [1, 3]
    """
    return [place for place, bit in enumerate(bin(bits)[:1:-1]) if bit == "1"]


def in_most(sets: Sequence[int]) -> int:
    """The places that more than half of the sets hold.

    >>> bin(in_most([0b110, 0b011, 0b010, 0b011, 0b001]))
    '0b11'
    """
    # One binary counter for each place, side by side, and started so that it overflows at a majority.
    majority = len(sets) // 2 + 1
    start = (1 << majority.bit_length()) - majority
    digits = [-(start >> digit & 1) for digit in range(majority.bit_length())]
    overflowed = 0
    for carry in sets:
        for digit, bits in enumerate(digits):
            digits[digit], carry = bits ^ carry, bits & carry
            if not carry:
                break
        overflowed |= carry
    return overflowed
