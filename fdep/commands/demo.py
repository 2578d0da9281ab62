"""`fdep demo`"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fdep.commands.options import SERVICE, with_settings

if TYPE_CHECKING:
    from alarmbus.settings import Settings


@with_settings(SERVICE)
def demo(
    settings: "Settings",
    speed: Annotated[float, Option(metavar="X", help="How many times faster than life the plant runs.")] = 10,
    hours: Annotated[int, Option(metavar="N", min=1, max=240, help="The length of the shift.")] = 8,
    console: Annotated[bool, Option(help="Without the console, print the whole shift and end.")] = True,
) -> None:
    """Mine and monitor a simulated plant, with the operator's console. Needs no servers."""
    from alarmbus.times import HOUR_MS, now_ms
    from alarmbus.warning import WarningEvent
    from fdep.commands.printing import event_lines, model_lines
    from fdep.commands.terminal import progress
    from fdep.simulation.demo.staging import stage

    def tell(events: Iterable[WarningEvent]) -> None:
        for event in events:
            print(*event_lines(event), sep="\n", flush=True)

    start_ms = now_ms()
    with progress("Mining the plant's history"):
        rehearsal = stage(settings, start_ms, start_ms + hours * HOUR_MS, speed)
    print(*model_lines(rehearsal.replay.model), "", sep="\n", flush=True)
    if console:
        rehearsal.serve(settings, tell)
    else:
        tell(rehearsal.replay)
