"""Options that several commands share, each declared once.

A command declares a parameter `settings`, and `with_settings` puts in its place `--config` and the flags
of the named sets.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Argument, Option

Command = Callable[..., None]

FILES_HELP = "Alarm logs; - is standard input, and sql: is the journal in bridge.sql."
Files = Annotated[list[Path], Argument(metavar="FILE...", help=FILES_HELP)]
AsJson = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
Since = Annotated[
    str | None,
    Option(
        "--from", metavar="TIME", help="Learn from what precedes this ISO 8601 time, and warn from it on."
    ),
]


class Flag(NamedTuple):
    name: str
    setting: str
    """As in `mining.alpha`."""
    metavar: str
    help: str
    type: Any = str


READING = (
    Flag("--time", "source.time", "COL", "The time column; repeat to join a date and a time.", list[str]),
    Flag("--alarm", "source.alarm", "COL", "The alarm column; repeat to join several.", list[str]),
    Flag("--site", "source.site", "COL", "The column that names the site; @file is each file's name."),
    Flag("--state", "source.state", "COL", "The column that tells activations from clears."),
    Flag(
        "--active", "source.active", "VALUE", "A state that is an activation, or any; may repeat.", list[str]
    ),
    Flag("--clear", "source.clear", "VALUE", "A state that means a clear; may repeat.", list[str]),
    Flag("--end", "source.end", "COL", "The column with the time of the clear."),
    Flag("--extract", "source.extract", "COL=REGEX", "Named groups become columns; may repeat.", list[str]),
    Flag(
        "--time-unit", "source.time_unit", "UNIT", "Of times that are numbers: ns, us, ms, s, min, h or days."
    ),
    Flag("--sheet", "source.sheet", "NAME", "A workbook's sheet; may repeat.", list[str]),
    Flag("--encoding", "source.encoding", "NAME", "The encoding of text files."),
    Flag("--timezone", "source.timezone", "ZONE", "The zone of times that name none [default: UTC]."),
    Flag("--date-order", "source.date_order", "dmy|mdy", "Whether the day or the month comes first."),
)
MIN_COUNT = (
    Flag("--min-count", "mining.min_count", "N", "The fewest intervals that make a group [default: 5]."),
)
MINING = (
    Flag("--interval", "mining.interval", "SPAN", "The length of one interval [default: 30m]."),
    Flag("--alpha", "mining.alpha", "NUMBER", "The α of I_FDEP [default: 0.03]."),
    *MIN_COUNT,
    Flag("--exclude", "mining.exclude_alarms", "PATTERN", "Alarms not to mine; may repeat.", list[str]),
    Flag(
        "--links",
        "mining.links",
        "FILE",
        "Linked sites, a pair a row under the header site,neighbour; or none [default: they are learnt].",
    ),
)
SCHEDULE = (
    Flag("--window", "mining.window", "SPAN", "How much history is mined [default: 365d]."),
    Flag("--every", "mining.every", "SPAN", "How often it is mined again [default: 1d]."),
)
HORIZON = (
    Flag("--horizon", "warnings.horizon", "SPAN", "How far a warning looks ahead [default: the interval]."),
)
WARNING = (
    *HORIZON,
    Flag("--min-probability", "warnings.min_probability", "P", "The least probability worth a warning."),
    Flag("--min-lead", "warnings.min_lead", "SPAN", "The least notice worth a warning [default: 0s]."),
    Flag("--notice", "warnings.notice", "SPAN", "The notice that is worth an announcement [default: 1m]."),
)
SERVICE = (Flag("--port", "service.port", "N", "The port to listen on."),)
KAFKA = (Flag("--bootstrap-servers", "kafka.bootstrap_servers", "HOST:PORT", "The Kafka brokers."),)
REDIS = (Flag("--redis-url", "redis.url", "URL", "The Redis server."),)


def with_settings(*flag_sets: tuple[Flag, ...]) -> Callable[[Command], Command]:
    flags = {flag.setting.replace(".", "__"): flag for flag_set in flag_sets for flag in flag_set}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_loaded_settings(config: Path | None, **arguments: Any) -> None:
            from alarmbus.settings import load_settings

            sections: dict[str, dict[str, object]] = {}
            for parameter, flag in flags.items():
                section, key = flag.setting.split(".")
                sections.setdefault(section, {})[key] = arguments.pop(parameter)
            command(settings=load_settings(config, **sections), **arguments)

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "settings"]
        shared = [_parameter(parameter, flag) for parameter, flag in flags.items()]
        config = _parameter("config", Flag("--config", "", "FILE", "Settings, in TOML.", Path))
        parameters = [*own, *shared, config]
        with_loaded_settings.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_loaded_settings.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_loaded_settings

    return decorate


def _parameter(name: str, flag: Flag) -> inspect.Parameter:
    option = Option(flag.name, metavar=flag.metavar, help=flag.help, show_default=False)
    annotation = Annotated[flag.type | None, option]  # type: ignore[name-defined]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
