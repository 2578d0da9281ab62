"""`fdep study`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from fdep.commands.options import AsJson
from fdep.commands.output import check_output
from fdep.commands.terminal import print_json, progress

_PLOT = "Draw the sweep of α into this SVG file."


def study(
    databases: Annotated[int, Option(min=1, max=100_000, help="Simulated databases for each figure.")] = 1000,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same figures.")] = 0,
    plot: Annotated[Path | None, Option("--plot", "-o", metavar="FILE", dir_okay=False, help=_PLOT)] = None,
    as_json: AsJson = False,
) -> None:
    """Rerun the I_FDEP paper's study of four components."""
    from fdep.commands.printing import table
    from fdep.simulation.study import MEASURES, run_study
    from fdep.simulation.study_plot import alpha_plot

    if plot:
        check_output(plot)
    with progress("Simulating", 1) as done:
        result = run_study(databases, seed, done)
    if plot:
        plot.write_text(alpha_plot(result.alpha_sweep), "utf-8")
    if as_json:
        print_json(result)
        return
    print(f"Share of {databases:,} databases in which a spurious rule ranks first (base case first):")
    rankings = [
        (f"{each.p_a4:g}", *(f"{share:.1%}" for share in each.spurious_first.values()))
        for each in (result.ranking, *result.p_a4_sweep)
    ]
    print(*table([("P(a4)", *MEASURES), *rankings], ">" * (len(MEASURES) + 1), indent=2), sep="\n")
    print("\nShare of databases in which I_FDEP errs:")
    errors = [
        (f"{each.alpha:g}", f"{each.spurious_kept:.1%}", f"{each.real_lost:.1%}")
        for each in result.alpha_sweep
    ]
    print(*table([("α", "spurious set kept", "real set lost"), *errors], ">>>", indent=2), sep="\n")
