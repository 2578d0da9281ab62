"""Mine, replay and backtest alarm history from Python. See docs/python.md."""

from typing import TYPE_CHECKING, Any

from alarmbus.errors import FdepError

if TYPE_CHECKING:
    from fdep.api import Model, Settings, WarningEvent, backtest, load_settings, mine, read, replay

__all__ = [
    "FdepError",
    "Model",
    "Settings",
    "WarningEvent",
    "backtest",
    "load_settings",
    "mine",
    "read",
    "replay",
]


def __getattr__(name: str) -> Any:
    # Late, so that `fdep --help` does not wait for NumPy.
    if name not in __all__:
        raise AttributeError(f"module 'fdep' has no attribute {name!r}")
    from fdep import api

    return getattr(api, name)
