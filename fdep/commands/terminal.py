"""Output for people. Alarm names are the plant's text: never markup, never control codes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_CONTROL_CODES = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))}


def plain(text: str) -> str:
    r"""
    >>> print(plain("PUMP\x1b[2J"))
    PUMP\x1b[2J
    """
    return text.translate(_CONTROL_CODES)


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """A bar on standard error, if that is a terminal. Yields a function that takes the amount done so far."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done: bar.update(task, completed=done)
