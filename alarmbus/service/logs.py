"""Logs on standard error, as text or as JSON, one record a line."""

import json
import logging

from alarmbus.settings.service import ServiceSettings
from alarmbus.text import plain
from alarmbus.times import iso

_OUR_PACKAGES = ("alarmbus", "fdep", "miner", "monitor")
_USUAL_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class TextFormat(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{iso(int(record.created * 1000))} {record.levelname:<7} {plain(record.getMessage())}"
        trace = self.formatException(record.exc_info).split("\n") if record.exc_info else []
        return "\n    ".join([line, *map(plain, trace)])


class JsonFormat(logging.Formatter):
    """What a call passes as `extra` becomes fields."""

    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": iso(int(record.created * 1000)),
            "level": record.levelname.lower(),
            "service": self._service,
            "message": record.getMessage(),
        }
        if record.exc_info:
            fields["traceback"] = self.formatException(record.exc_info)
        extra = {name: value for name, value in vars(record).items() if name not in _USUAL_FIELDS}
        return json.dumps(fields | extra, default=str)


def configure_logging(service: str, settings: ServiceSettings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormat(service) if settings.log_format == "json" else TextFormat())
    # `log_level` is for our own packages: below warnings, libraries log whole URLs and login exchanges.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    # Each warning event is logged, so skip what no format shows, as "Optimization" in the Logging HOWTO says.
    logging._srcfile = None
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    for package in _OUR_PACKAGES:
        logging.getLogger(package).setLevel(settings.log_level.upper())
    # kafka-python logs each failed attempt to reconnect; the service reports the outage once.
    logging.getLogger("kafka").setLevel(
        logging.WARNING if settings.log_level == "debug" else logging.CRITICAL
    )
