"""How every command reads its files."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from alarmbus.log import AlarmLog
    from alarmbus.settings import Settings


def load_log(files: Sequence[Path], settings: "Settings") -> "AlarmLog":
    from alarmbus.files import read_log

    return read_log(files, settings.source).log
