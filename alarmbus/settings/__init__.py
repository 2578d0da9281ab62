"""Every setting, from flags, then `FDEP_*` variables, then a TOML file, then the defaults."""

import os
import tomllib
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from alarmbus.errors import FdepError
from alarmbus.settings.backtest import BacktestSettings
from alarmbus.settings.base import Section
from alarmbus.settings.bridge import BridgeSettings
from alarmbus.settings.console import ConsoleSettings
from alarmbus.settings.delivery import DeliverySettings
from alarmbus.settings.incidents import IncidentSettings
from alarmbus.settings.kafka import KafkaSettings
from alarmbus.settings.maintenance import MaintenanceSettings
from alarmbus.settings.mining import MiningSettings
from alarmbus.settings.monitor import MonitorSettings
from alarmbus.settings.redis import RedisSettings
from alarmbus.settings.service import ServiceSettings
from alarmbus.settings.source import SourceSettings
from alarmbus.settings.warnings import WarningSettings

_PREFIX = "FDEP_"


class Settings(Section):
    """`Settings()` is the defaults and reads nothing; `load_settings` reads the file and the variables."""

    mining: MiningSettings = MiningSettings()
    warnings: WarningSettings = WarningSettings()
    maintenance: MaintenanceSettings = MaintenanceSettings()
    incidents: IncidentSettings = IncidentSettings()
    backtest: BacktestSettings = BacktestSettings()
    source: SourceSettings = SourceSettings()
    bridge: BridgeSettings = BridgeSettings()
    kafka: KafkaSettings = KafkaSettings()
    redis: RedisSettings = RedisSettings()
    service: ServiceSettings = ServiceSettings()
    monitor: MonitorSettings = MonitorSettings()
    delivery: DeliverySettings = DeliverySettings()
    console: ConsoleSettings = ConsoleSettings()

    @property
    def horizon(self) -> timedelta:
        return self.warnings.horizon or self.mining.interval


def load_settings(config: Path | None = None, **flags: Mapping[str, object]) -> Settings:
    """`flags` are by section, as in `mining={"alpha": 0.05}`; one that is None was not given.

    Raises FdepError, naming each unknown key and bad value. It never repeats a value, which may be a secret.
    """
    given = {
        section: {key: value for key, value in values.items() if value is not None}
        for section, values in flags.items()
    }
    merged = _merged(_merged(_from_file(config) if config else {}, _from_variables()), given)
    try:
        return Settings.model_validate(merged)
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, problem['loc']))}: "
            + ("unknown setting" if problem["type"] == "extra_forbidden" else problem["msg"])
            for problem in error.errors()
        )
        raise FdepError("bad settings: " + "; ".join(problems).replace("Value error, ", "")) from None


def _from_file(config: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(config.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise FdepError(f"cannot read the settings in {config}: {error}") from None


def _from_variables() -> dict[str, Any]:
    names = [name for name in os.environ if name.upper().startswith(_PREFIX)]
    if not names:
        return {}
    # Only names with a section count: Kubernetes sets others, such as FDEP_MONITOR_PORT, for its services.
    for name in names:
        section, separator, _ = name[len(_PREFIX) :].partition("__")
        if separator and section.lower() not in Settings.model_fields:
            raise FdepError(f"bad settings: {name}: unknown setting")
    from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError  # It is slow to import.

    class Variables(BaseSettings, Settings):  # type: ignore[misc]
        pass

    try:
        return EnvSettingsSource(Variables, env_prefix=_PREFIX, env_nested_delimiter="__")()
    except SettingsError as error:
        raise FdepError(f"bad settings: {error}; lists and tables in variables are written as JSON") from None


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merged(merged[key], value) if both_tables else value
    return merged
