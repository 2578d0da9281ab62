"""How long work tells its caller how far it has come."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Hears what share of the work is done."""


def unheard(share: float) -> None:
    """For a caller that shows no progress."""
