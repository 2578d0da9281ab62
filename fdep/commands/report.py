"""fdep report"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from alarmbus.errors import FdepError
from fdep.commands.options import MINING, READING, SCHEDULE, WARNING, Files, Since, with_settings

if TYPE_CHECKING:
    from alarmbus.settings import Settings

Output = Annotated[
    Path, Option("--output", "-o", metavar="FILE", dir_okay=False, help="The HTML file to write.")
]


@with_settings(READING, MINING, SCHEDULE, WARNING)
def report(settings: "Settings", files: Files, output: Output, since: Since = None) -> None:
    """Write a self-contained HTML report: cascades, initiators, backtest, sensitivity and alarm load."""
    from alarmbus.times import parse_time
    from fdep.commands.reading import load_log
    from fdep.commands.terminal import progress
    from fdep.report import report as make

    if not output.parent.is_dir():
        raise FdepError(f"cannot write {output}: there is no folder {output.parent}")
    if output.exists() and any(file.exists() and file.samefile(output) for file in files):
        raise FdepError(f"{output} is one of the logs; choose another --output")
    since_ms = parse_time(since, settings.source.zone) if since else None
    log = load_log(files, settings)
    names = ["standard input" if str(file) == "-" else file.name for file in files]
    with progress("Backtesting", 1) as done:
        page = make(log, settings, names, since_ms, done)
    output.write_text(page, "utf-8", errors="replace")
    print(f"Wrote {output}")
