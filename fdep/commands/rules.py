"""`fdep rules`"""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option

from alarmbus.text import counted
from fdep.commands.options import MINING, READING, AsJson, Files, with_settings
from fdep.commands.terminal import print_json, progress
from miner.measures import Measure

if TYPE_CHECKING:
    from alarmbus.settings import Settings

_SHOWN = 40
_SUPPORT = "The least share of intervals [default: whatever --min-count is]."
_SIZE = "The most alarms in a rule [default: as many as fit the limit on rules]."
_TOP = f"How many to list [default: {_SHOWN}, or all with --json]."
_COLUMNS = {
    "conf": Measure.confidence,
    "lift": Measure.lift,
    "cosine": Measure.cosine,
    "interest": Measure.interestingness,
    "Laplace": Measure.laplace,
    "certainty": Measure.certainty_factor,
    "dependence": Measure.dependence_factor,
}


@with_settings(READING, MINING)
def rules(
    settings: "Settings",
    files: Files,
    min_support: Annotated[float | None, Option(min=0, max=1, help=_SUPPORT)] = None,
    min_confidence: Annotated[float, Option(min=0, max=1, help="The least confidence.")] = 0.5,
    max_size: Annotated[int | None, Option(min=2, help=_SIZE)] = None,
    rank_by: Annotated[Measure, Option(help="The measure to rank by.")] = Measure.i_fdep,
    top: Annotated[int | None, Option(min=1, help=_TOP)] = None,
    as_json: AsJson = False,
) -> None:
    """List association rules, with every measure side by side."""
    from fdep.commands.printing import magnitude, table
    from fdep.commands.reading import load_log
    from miner.rules import MAX_RULES, find_rules

    log = load_log(files, settings)
    with progress("Finding rules"):
        top = top or (None if as_json else _SHOWN)
        found = find_rules(log, settings, min_support, min_confidence, max_size, rank_by, top)
    if found.max_size and not max_size:
        print(
            f"Only rules of up to {found.max_size} alarms: more would pass the limit of {MAX_RULES:,}. "
            "Raise --min-support to reach them.",
            file=sys.stderr,
        )
    if as_json:
        print_json(found)
        return
    print(
        f"{len(found.rules)} of {counted(found.total, 'rule')}, by {rank_by}: each in at least "
        f"{found.min_count} of {counted(found.intervals, 'interval')}, with confidence ≥ {min_confidence:g}\n"
    )
    rows = [
        (
            rule.count,
            f"{rule.support:.2g}",
            magnitude(rule.log10_i_fdep),
            magnitude(rule.log10_i_x),
            *(f"{getattr(rule, measure):.2f}" for measure in _COLUMNS.values()),
            f"{', '.join(rule.antecedent)} ⇒ {', '.join(rule.consequent)}",
        )
        for rule in found.rules
    ]
    print(*table([("count", "support", "I_FDEP", "I_X", *_COLUMNS, "rule"), *rows], ">" * 11 + "<"), sep="\n")
