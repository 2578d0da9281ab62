"""Mine, replay, backtest and analyse alarm history from Python. See docs/python.md."""

from typing import TYPE_CHECKING, Any

from alarmbus.errors import FdepError

if TYPE_CHECKING:
    from alarmbus.incident import Incident
    from alarmbus.model import Model
    from alarmbus.settings import Settings, load_settings
    from alarmbus.warning import WarningEvent
    from fdep.api import advise, backtest, incidents, mine, read, replay, tune

__all__ = [
    "FdepError",
    "Incident",
    "Model",
    "Settings",
    "WarningEvent",
    "advise",
    "backtest",
    "incidents",
    "load_settings",
    "mine",
    "read",
    "replay",
    "tune",
]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    # The API is imported late, so that `fdep --help` does not wait for NumPy.
    if name not in __all__:
        raise AttributeError(f"module 'fdep' has no attribute {name!r}")
    from fdep import api

    return getattr(api, name)
