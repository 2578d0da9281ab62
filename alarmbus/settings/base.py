"""What every section of the settings is made of."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION = re.compile(rf"(\d{{1,9}}(?:\.\d+)?) ?({'|'.join(_SECONDS)})")
_LONGEST_S = 100 * 366 * 86_400


def parse_duration(value: object) -> timedelta:
    """A unit is required: a bare 30 could be seconds or minutes.

    >>> parse_duration("1.5h")
    datetime.timedelta(seconds=5400)
    """
    if isinstance(value, timedelta):
        return value
    if value in (0, "0"):
        return timedelta()
    match = _DURATION.fullmatch(str(value).strip())
    if not match:
        raise ValueError("should be a duration with a unit, such as 90s, 30m, 12h or 365d")
    seconds = float(match[1]) * _SECONDS[match[2]]
    if seconds > _LONGEST_S:
        raise ValueError("should be at most 100 years")
    return timedelta(seconds=seconds)


Duration = Annotated[timedelta, BeforeValidator(parse_duration)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)
