from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from fdep.commands.options import REDIS, with_settings
from fdep.commands.terminal import progress

if TYPE_CHECKING:
    from alarmbus.settings import Settings


@with_settings(REDIS)
def backup(
    settings: "Settings",
    file: Annotated[Path, Argument(metavar="FILE", help="The backup to write.")],
    replace: Annotated[bool, Option("--replace", help="Write over FILE if it exists.")] = False,
) -> None:
    """Save the window, models, past warnings and incidents, and what people decided. Services may run."""
    from alarmbus.redis.client import Store
    from fdep.operations.backup import back_up

    with progress("Saving", 1) as done:
        sections = back_up(Store(settings.redis), file, replace, done)
    print(f"Saved {', '.join(sections)} to {file} ({file.stat().st_size:,} bytes).")
