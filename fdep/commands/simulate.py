"""`fdep simulate`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from alarmbus.times import iso
from fdep.commands.output import check_output
from fdep.commands.terminal import progress

if TYPE_CHECKING:
    from alarmbus.log import AlarmLog
    from fdep.simulation.plant import Simulation

_OUTPUT = "The CSV file to write [default: standard output]."
_TRUTH = "The JSON file for the true cascades [default: beside the output, as NAME.truth.json]."
_LINKS = "The CSV file for the linked sites [default: beside the output, as NAME.links.csv]."
_TRAVELLING = "Kinds of fault that cross from a site to its neighbours [default: 6, if sites are linked]."


def simulate(
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", dir_okay=False, help=_OUTPUT)
    ] = None,
    truth: Annotated[Path | None, Option(metavar="FILE", dir_okay=False, help=_TRUTH)] = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same log.")] = 0,
    days: Annotated[int, Option(min=1, max=36_500, help="The length of the log.")] = 365,
    scale: Annotated[float, Option(min=0.01, max=200, help="Times CERN's alarms and kinds of alarm.")] = 1,
    cascades: Annotated[int | None, Option(min=0, help="Planted cascades [default: 40 × scale].")] = None,
    blackouts: Annotated[int, Option(min=0, help="Floods that each trip most of 200 alarms.")] = 8,
    sites: Annotated[int, Option(min=1, max=10_000, help="Sites, each with its own background.")] = 1,
    shutdown_days: Annotated[int, Option(min=0, help="A silence in the middle of the log.")] = 0,
    day_to_night: Annotated[float, Option(min=0.01, max=1e6, help="How much busier the day shift is.")] = 3,
    neighbours: Annotated[float, Option(min=0, max=100, help="The links of a site, on average.")] = 0,
    hub: Annotated[int, Option(min=0, help="Link the first site to this many more.")] = 0,
    travelling: Annotated[int | None, Option(min=0, help=_TRAVELLING)] = None,
    links: Annotated[Path | None, Option(metavar="FILE", dir_okay=False, help=_LINKS)] = None,
) -> None:
    """Write a synthetic alarm log and its true cascades. By default, a year the size of CERN's."""
    import polars as pl

    from fdep.simulation.plant import simulate as run

    for path in filter(None, (output, truth, links)):
        check_output(path)
    with progress("Simulating"):
        plant = run(
            seed=seed,
            days=days,
            scale=scale,
            cascades=cascades,
            blackouts=blackouts,
            sites=sites,
            shutdown_days=shutdown_days,
            day_to_night=day_to_night,
            neighbours=neighbours,
            hub=hub,
            travelling=travelling,
        )
    with progress(f"Writing {len(plant.log):,} alarms", shown=bool(output) or not sys.stdout.isatty()):
        _write_log(plant.log, output)
    summary = f"{len(plant.log):,} alarms, {len(plant.cascades)} cascades, {blackouts} blackouts"
    if truth := truth or (output and output.with_suffix(".truth.json")):
        _write_truth(plant, truth)
        summary += f"; the truth is in {truth}"
    if links := links or (output.with_suffix(".links.csv") if output and plant.links else None):
        pl.DataFrame(plant.links, ["site", "neighbour"], orient="row").write_csv(links)
        summary += f"; {len(plant.links):,} links are in {links}"
    print(f"{summary}.", file=sys.stderr)


def _write_log(log: "AlarmLog", output: Path | None) -> None:
    import polars as pl

    columns = {
        "time": pl.Series(log.time_ms).cast(pl.Datetime("ms")),
        "alarm": pl.Series(log.names).gather(log.alarm),
        **({"site": pl.Series(log.sites).gather(log.site)} if len(log.sites) > 1 else {}),
    }
    pl.DataFrame(columns).write_csv(output or sys.stdout.buffer, datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ")


def _write_truth(plant: "Simulation", path: Path) -> None:
    from msgspec import json

    floods = {"alarms": plant.blackout_alarms, "times": list(map(iso, plant.blackouts_ms))}
    linked = {"links": plant.links, "travelling": plant.travelling} if plant.links else {}
    path.write_bytes(json.format(json.encode({"cascades": plant.cascades, "blackouts": floods, **linked})))
