"""Results for programs, on standard output, and progress for people, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def print_json(record: object) -> None:
    """On one line."""
    import msgspec

    sys.stdout.buffer.write(msgspec.json.encode(record) + b"\n")


@contextmanager
def progress(
    description: str, total: float | None = None, shown: bool = True
) -> Iterator[Callable[[float], None]]:
    """A bar on standard error, if that is a terminal. Yields a function that takes the amount done so far.

    Without a `total`, the bar only pulses beside the time that has passed.
    """
    if not (shown and sys.stderr.isatty()):
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done: bar.update(task, completed=done)
