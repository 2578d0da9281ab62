"""`fdep incidents`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from alarmbus.errors import FdepError
from alarmbus.text import counted
from alarmbus.times import MINUTE_MS, parse_time, span_ms
from fdep.commands.options import HORIZON, MINING, READING, AsJson, Files, with_settings
from fdep.commands.terminal import print_json, progress

if TYPE_CHECKING:
    from alarmbus.settings import Settings

_CAUSES = "A downtime log, with the columns start,end,cause and perhaps site and remedy."
_FIRST = "Recognise each incident by its first SPAN alone, such as 10m."
_AT = "Tell in detail what happened within 15 minutes of this ISO 8601 time."
_DETAIL = "For each incident: its timeline, what was foreseen, and how similar ones differ."
_AROUND_MS = 15 * MINUTE_MS


@with_settings(READING, MINING, HORIZON)
def incidents(
    settings: "Settings",
    files: Files,
    causes: Annotated[Path | None, Option(metavar="FILE", exists=True, dir_okay=False, help=_CAUSES)] = None,
    first: Annotated[str | None, Option(metavar="SPAN", help=_FIRST)] = None,
    since: Annotated[
        str | None, Option("--from", metavar="TIME", help="Leave out those over by then.")
    ] = None,
    until: Annotated[
        str | None, Option("--to", metavar="TIME", help="Leave out those not yet begun.")
    ] = None,
    at: Annotated[str | None, Option(metavar="TIME", help=_AT)] = None,
    detail: Annotated[bool, Option("--detail", help=_DETAIL)] = False,
    as_json: AsJson = False,
) -> None:
    """List what happened, one incident a line, and whether it had happened before."""
    from alarmcast.incidents.causes import with_causes
    from alarmsources.files.causes import read_causes
    from fdep.analysis.incidents import incidents_of, recognised
    from fdep.commands.incident_text import IncidentText
    from fdep.commands.reading import load_linked_log

    first_ms, (since_ms, until_ms) = _first_ms(first), _period_ms(since, until, at, settings)
    rows = read_causes(causes, settings.source) if causes else []
    log = load_linked_log(files, settings)
    with progress("Forming incidents", 1) as done:
        formed = with_causes(incidents_of(log, settings, done), rows)
    with progress("Comparing them", 1) as done:
        chosen = recognised(formed, settings, first_ms, since_ms, until_ms, done)

    text = IncidentText(log.info, settings.source.zone, formed)
    if as_json:
        for incident in chosen:
            print_json(incident)
    elif not (detail or at):
        for incident in chosen:
            print(text.line(incident))
    else:
        from fdep.analysis.foreseen import foreseen_in

        with progress("Replaying the warnings", 1) as done:
            foreseen = foreseen_in(chosen, log, settings, done)
        for incident in chosen:
            print(*text.detail(incident, foreseen[incident.id]), "", sep="\n")
        if since_ms is not None and until_ms is not None:
            print(text.others(log.between(since_ms, until_ms), chosen))

    summary = counted(len(formed), "incident")
    if len(chosen) < len(formed):
        summary = f"{len(chosen):,} of the log's {summary}"
    if causes:
        told = sum(each.cause is not None for each in formed)
        summary += f"; {counted(len(rows), 'row')} of {causes} gave {counted(told, 'incident')} a cause"
    print(f"{summary}.", file=sys.stderr)
    if since_ms is not None and formed and not chosen:
        print("The nearest:", text.line(text.nearest(since_ms, until_ms or since_ms)), file=sys.stderr)


def _first_ms(first: str | None) -> int | None:
    from alarmbus.settings.base import parse_duration

    try:
        return None if first is None else span_ms(parse_duration(first))
    except ValueError as error:
        raise FdepError(f"--first {error}") from None


def _period_ms(
    since: str | None, until: str | None, at: str | None, settings: "Settings"
) -> tuple[int | None, int | None]:
    since_ms, until_ms, at_ms = (
        parse_time(each, settings.source.zone) if each else None for each in (since, until, at)
    )
    if at_ms is not None:
        if since or until:
            raise FdepError("give either --at, or --from and --to")
        return at_ms - _AROUND_MS, at_ms + _AROUND_MS
    if since_ms is not None and until_ms is not None and until_ms < since_ms:
        raise FdepError("--to is before --from")
    return since_ms, until_ms
