"""The check that commands make before they write a file."""

from collections.abc import Sequence
from pathlib import Path

from alarmbus.errors import FdepError


def check_output(output: Path, logs: Sequence[Path] = ()) -> None:
    """Refuses, before any long work, a file that cannot be written or that is one of the logs."""
    if not output.parent.is_dir():
        raise FdepError(f"cannot write {output}: there is no folder {output.parent}")
    if output.exists() and any(log.exists() and log.samefile(output) for log in logs):
        raise FdepError(f"{output} is one of the logs; choose another file to write")
