"""The `fdep` command. Each subcommand lives in `fdep.commands`, and imports its heavy libraries late."""

import os
import sys

import typer

from alarmbus.errors import FdepError

app = typer.Typer(
    help="Learn a plant's alarm cascades, and warn operators of what comes next.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
run = typer.Typer(help="Run a service: the miner, the monitor or the console.", no_args_is_help=True)
app.add_typer(run, name="run")


@app.callback()
def _root() -> None:
    pass


def main() -> None:
    try:
        app()
    except FdepError as error:
        print(f"fdep: {error}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:
        # The reader, often `head`, has had enough. Python would complain again on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
