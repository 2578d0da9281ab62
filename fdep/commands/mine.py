"""`fdep mine`"""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fdep.commands.options import MINING, READING, AsJson, Files, with_settings
from fdep.commands.terminal import print_json, progress

if TYPE_CHECKING:
    from alarmbus.settings import Settings


class Select(StrEnum):
    dependent = "dependent"
    all = "all"


_SELECT = (
    "dependent: groups in which every member belongs beyond chance. all: every closed set with I_FDEP > 0."
)


@with_settings(READING, MINING)
def mine(
    settings: "Settings",
    files: Files,
    as_json: AsJson = False,
    select: Annotated[Select, Option(help=_SELECT)] = Select.dependent,
) -> None:
    """Find the groups of alarms that depend on each other."""
    from fdep.commands.printing import model_lines
    from fdep.commands.reading import load_linked_log
    from miner import mining

    log = load_linked_log(files, settings)
    with progress("Mining"):
        model = mining.mine_all(log, settings) if select == Select.all else mining.mine(log, settings)
    if as_json:
        print_json(model)
    else:
        print(*model_lines(model), sep="\n")
