from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from fdep.commands.options import REDIS, with_settings
from fdep.commands.terminal import progress

if TYPE_CHECKING:
    from alarmbus.settings import Settings


@with_settings(REDIS)
def restore(
    settings: "Settings",
    file: Annotated[Path, Argument(metavar="FILE", help="What `fdep backup` wrote.")],
    replace: Annotated[
        bool, Option("--replace", help="Discard the history, models and decisions that Redis holds now.")
    ] = False,
) -> None:
    """Put a backup into Redis, whole or not at all."""
    from alarmbus.redis.client import Store
    from fdep.operations import backup

    with progress("Restoring", 1) as done:
        sections = backup.restore(Store(settings.redis), file, replace, done)
    print(f"Restored {', '.join(sections)} under the prefix {settings.redis.prefix}.")
