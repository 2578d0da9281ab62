"""`fdep advise`"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from alarmbus.text import counted, plain
from fdep.commands.options import HORIZON, MIN_COUNT, READING, AsJson, Files, with_settings
from fdep.commands.output import check_output
from fdep.commands.terminal import print_json, progress

if TYPE_CHECKING:
    from alarmbus.settings import Settings
    from fdep.analysis.advice import Advice

Csv = Annotated[
    Path | None, Option("--csv", metavar="FILE", dir_okay=False, help="Also write every change to this file.")
]
_CHANGES_SHOWN = 20


@with_settings(READING, MIN_COUNT, HORIZON)
def advise(settings: "Settings", files: Files, csv: Csv = None, as_json: AsJson = False) -> None:
    """Rank the changes to the plant's own alarms that would lower the load."""
    from fdep.analysis.advice import advise as run
    from fdep.commands.reading import load_log

    if csv:
        check_output(csv, files)
    log = load_log(files, settings)
    with progress("Trying changes"):
        advice = run(log, settings)
    if csv:
        csv.write_text(advice.to_csv(), "utf-8", errors="replace", newline="")
    if as_json:
        print_json(advice)
    else:
        print(*_lines(advice), sep="\n")


def _lines(advice: "Advice") -> Iterator[str]:
    from fdep.analysis.load import measures
    from fdep.commands.printing import table

    if advice.changes:
        yield (
            f"{counted(len(advice.changes), 'change')} would save {advice.saved:,} of "
            f"{advice.before.activations:,} activations ({advice.changes[-1].cumulative_share:.1%}). "
            f"The latest third of the log starts on {advice.lately_since:%Y-%m-%d}."
        )
    else:
        yield "No alarm chatters, is fleeting, or only ever comes with or after another."
    for rank, each in enumerate(advice.changes[:_CHANGES_SHOWN], 1):
        text = f" ({each.text})" if each.text not in ("", each.alarm) else ""
        yield ""
        yield plain(f"{rank:2}. {each.alarm}{text}, {each.kind}: {each.action}")
        yield plain(f"    Evidence: {each.evidence}.")
        yield (
            f"    Saves {each.saved:,} ({each.cumulative_share:.1%} of all so far), "
            f"and hides {each.hidden:,} of {counted(each.occurrences, 'occurrence')}. "
            f"{'Still applies' if each.still_applies else 'No longer applies'}: "
            f"{each.saved_lately:,} saved in the latest third."
        )
    if len(advice.changes) > _CHANGES_SHOWN:
        yield f"\n... and {len(advice.changes) - _CHANGES_SHOWN:,} more; --csv and --json have them all."
    rows = [
        (before.name, before.value, after.value, before.target)
        for before, after in zip(measures(advice.before), measures(advice.after), strict=True)
    ]
    yield ""
    yield from table([("Load, by ISA-18.2", "now", "after", "target"), *rows], "<>>>")
