"""The `fdep` command. Each subcommand lives in `fdep.commands`, and imports its heavy libraries late."""

import gc
import os
import sys

import typer

from alarmbus.errors import FdepError
from alarmbus.text import plain
from fdep.commands.advise import advise
from fdep.commands.backtest import backtest
from fdep.commands.backup import backup
from fdep.commands.demo import demo
from fdep.commands.feed import feed
from fdep.commands.hash_password import hash_password
from fdep.commands.import_ import import_
from fdep.commands.incidents import incidents
from fdep.commands.inspect import inspect
from fdep.commands.mine import mine
from fdep.commands.models import models
from fdep.commands.replay import replay
from fdep.commands.report import report
from fdep.commands.restore import restore
from fdep.commands.rules import rules
from fdep.commands.run_bridge import run_bridge
from fdep.commands.run_console import run_console
from fdep.commands.run_miner import run_miner
from fdep.commands.run_monitor import run_monitor
from fdep.commands.simulate import simulate
from fdep.commands.status import status
from fdep.commands.study import study
from fdep.commands.tune import tune

_COMMANDS = (
    demo,
    inspect,
    mine,
    rules,
    replay,
    backtest,
    tune,
    incidents,
    advise,
    report,
    simulate,
    study,
    import_,
    feed,
    status,
    models,
    backup,
    restore,
    hash_password,
)
_SERVICES = (run_bridge, run_miner, run_monitor, run_console)

app = typer.Typer(
    help="Learn a plant's alarm cascades, and warn operators of what comes next.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
run = typer.Typer(
    help="Run a service: the bridge, the miner, the monitor or the console.", no_args_is_help=True
)
for command in _COMMANDS:
    app.command(command.__name__.strip("_").replace("_", "-"))(command)
for service in _SERVICES:
    run.command(service.__name__.removeprefix("run_"))(service)
app.add_typer(run, name="run")


def main() -> None:
    # NumPy reads this as it is imported. Our matrices are small, so more threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Alarms come in thousands and form no cycles: looking for those every 700 objects is wasted.
    gc.set_threshold(50_000, 2, 2)
    try:
        app()
    except BrokenPipeError:
        # The reader, often `head`, has had enough. Python would complain again on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (FdepError, OSError) as error:
        print("fdep:", "\n".join(map(plain, str(error).split("\n"))), file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # Or Python would search all that was imported for cycles, several times, as it exits.
