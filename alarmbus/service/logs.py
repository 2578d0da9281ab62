"""Logs on standard error, as text or as JSON, one message a line."""

import json
import logging
import sys
from collections.abc import Iterable
from typing import Any

from alarmbus.settings.service import ServiceSettings
from alarmbus.text import plain
from alarmbus.times import iso

_OUR_PACKAGES = ("alarmbus", "alarmcast", "alarmsources", "fdep", "miner", "monitor")
_USUAL_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_json = json.JSONEncoder(default=str).encode

Line = tuple[str, dict[str, Any]]
"""A message, and its further fields in JSON."""


def log_lines(logger: logging.Logger, lines: Iterable[Line]) -> None:
    """As `logger.info` for each, but in one record: a record costs several times what its line does."""
    if logger.isEnabledFor(logging.INFO) and (listed := list(lines)):
        logger.info("%d lines", len(listed), extra={"lines": listed})


def _lines_of(record: logging.LogRecord) -> list[Line]:
    extra = {name: value for name, value in vars(record).items() if name not in _USUAL_FIELDS}
    return extra.get("lines") or [(record.getMessage(), extra)]


class TextFormat(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        start = f"{iso(int(record.created * 1000))} {record.levelname:<7} "
        lines = "\n".join([start + plain(message) for message, _ in _lines_of(record)])
        trace = self.formatException(record.exc_info).split("\n") if record.exc_info else []
        return "\n    ".join([lines, *map(plain, trace)])


class JsonFormat(logging.Formatter):
    """What a call passes as `extra` becomes fields."""

    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        start = {
            "time": iso(int(record.created * 1000)),
            "level": record.levelname.lower(),
            "service": self._service,
        }
        trace = {"traceback": self.formatException(record.exc_info)} if record.exc_info else {}
        return "\n".join(
            [_json({**start, "message": message, **trace, **extra}) for message, extra in _lines_of(record)]
        )


class _StandardError(logging.Handler):
    """A progress bar replaces `sys.stderr` while it is shown, to keep lines from running into it."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(self.format(record) + "\n", end="", file=sys.stderr, flush=True)
        except Exception:
            self.handleError(record)


def configure_logging(service: str, settings: ServiceSettings) -> None:
    handler = _StandardError()
    handler.setFormatter(JsonFormat(service) if settings.log_format == "json" else TextFormat())
    # `log_level` is for our own packages: below warnings, libraries log whole URLs and login exchanges.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for package in _OUR_PACKAGES:
        logging.getLogger(package).setLevel(settings.log_level.upper())
    # kafka-python logs each failed attempt to reconnect; the service reports the outage once.
    logging.getLogger("kafka").setLevel(
        logging.WARNING if settings.log_level == "debug" else logging.CRITICAL
    )
