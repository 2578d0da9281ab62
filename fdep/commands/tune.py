"""`fdep tune`"""

import os
from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

from typer import Option

from alarmbus.errors import FdepError
from fdep.commands.options import MINING, READING, SCHEDULE, WARNING, AsJson, Files, Since, with_settings

if TYPE_CHECKING:
    from alarmbus.settings import Settings
    from fdep.analysis.tuning import Candidate, Tuning

Intervals = Annotated[list[str] | None, Option("--try-interval", metavar="SPAN", help="May repeat.")]
Horizons = Annotated[list[str] | None, Option("--try-horizon", metavar="SPAN", help="May repeat.")]
Thresholds = Annotated[list[float] | None, Option("--try-threshold", metavar="P", help="May repeat.")]
_MOST_JOBS = 4
"""By default. Each holds the log and a model in memory."""
_JOBS = f"How many replays run at once [default: one for each core, up to {_MOST_JOBS}]."
Jobs = Annotated[int | None, Option(metavar="N", min=1, help=_JOBS)]
_CANDIDATES_SHOWN = 10
_HEADINGS = (
    ("", "", "", "", "earlier", "later", "later", "later", "later", "later", "later"),
    (
        "",
        "interval",
        "horizon",
        "threshold",
        "F1",
        "F1",
        "precision",
        "recall",
        "hits",
        "announcements",
        "useful",
    ),
)


@with_settings(READING, MINING, SCHEDULE, WARNING)
def tune(
    settings: "Settings",
    files: Files,
    since: Since = None,
    intervals: Intervals = None,
    horizons: Horizons = None,
    thresholds: Thresholds = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Compare intervals, horizons and thresholds on one yardstick, and print the best as TOML."""
    from alarmbus.times import parse_time
    from fdep.analysis.tuning import tune as run
    from fdep.commands.reading import load_linked_log
    from fdep.commands.terminal import print_json, progress

    since_ms = parse_time(since, settings.source.zone) if since else None
    spans = _spans("--try-interval", intervals), _spans("--try-horizon", horizons)
    log = load_linked_log(files, settings)
    with progress("Comparing settings", 1) as done:
        tuning = run(
            log,
            settings,
            since_ms,
            *spans,
            thresholds or (),
            done,
            jobs or min(os.cpu_count() or 1, _MOST_JOBS),
        )
    if as_json:
        print_json(tuning)
    else:
        # The comparison is written as comments, so that the whole output is a settings file.
        print(*(f"# {line}".rstrip() for line in _comparison(tuning)), sep="\n", end="\n\n")
        print(tuning.to_toml(), end="")


def _spans(flag: str, given: list[str] | None) -> list[timedelta]:
    from alarmbus.settings.base import parse_duration

    try:
        return [parse_duration(each) for each in given or ()]
    except ValueError as error:
        raise FdepError(f"{flag} {error}") from None


def _comparison(tuning: "Tuning") -> Iterator[str]:
    from fdep.analysis.tuning import duration
    from fdep.commands.printing import table

    def row(each: "Candidate") -> tuple[object, ...]:
        later = each.later
        return (
            ", ".join(name for name in ("best", "present") if each is getattr(tuning, name)),
            duration(each.interval_s),
            duration(each.horizon_s),
            "as set" if each.min_probability is None else each.min_probability,
            *(f"{share:.3f}" for share in (each.earlier.f1, later.f1, later.precision, later.recall)),
            later.hits,
            later.announcements,
            f"{later.useful_share:.2f}",
        )

    yield f"A hit is an alarm announced {duration(tuning.notice_s)} to {duration(tuning.horizon_s)} ahead."
    yield (
        f"Chosen on {tuning.since:%Y-%m-%d %H:%M} to {tuning.split:%Y-%m-%d %H:%M} UTC (earlier), "
        "and reported on the rest (later)."
    )
    yield ""
    shown = [
        each
        for rank, each in enumerate(tuning.candidates)
        if rank < _CANDIDATES_SHOWN or each is tuning.present
    ]
    yield from table([*_HEADINGS, *map(row, shown)], "<" + ">" * 10)
    yield ""
    if tuning.best is tuning.present:
        yield f"None of {len(tuning.candidates) - 1} others did clearly better than the present settings."
    elif tuning.best.later.f1 <= tuning.present.later.f1:
        yield "The gain did not hold on the later alarms: the present settings may serve as well."
    else:
        yield f"On the later alarms, these raise F1 from {tuning.present.later.f1} to {tuning.best.later.f1}."
