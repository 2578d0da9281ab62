"""What a request may hold, with its limits."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Self

from pydantic import (
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    WithJsonSchema,
    model_validator,
)

from alarmbus.alarm import Priority
from alarmbus.settings.base import Duration
from alarmbus.times import EPOCH
from fdep.console.backends import CURSOR

MAX_NAME = 100
MAX_NOTE = 1000
MAX_GUIDANCE = 4000
MAX_QUERY = 200
MAX_PAGE = 500
MAX_CHOICES = 300
"""A longer list of sites is typed into, because every refresh of a page would carry it."""
MAX_SUGGESTIONS = 1000
MAX_PATTERNS = 200
MAX_MAINTENANCE = timedelta(days=90)
_FAR_OFF = datetime(9000, 1, 1, tzinfo=UTC)

Label = Annotated[str, StringConstraints(max_length=1000)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_NAME)]
Remark = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_NOTE)]
Guidance = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_GUIDANCE)]
Pattern = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
Cursor = Annotated[str, StringConstraints(pattern=CURSOR)]
Span = Annotated[Duration, WithJsonSchema({"type": "string", "examples": ["30m", "8h", "2d"]})]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Acknowledging(Body):
    note: Remark | None = Field(None, description="By default the earlier note stays.")
    priority: Priority | None = Field(None, description="The priority that was seen; by default the present.")


class Shelving(Body):
    duration: Span = Field(ge=timedelta(seconds=1))
    reason: Remark = Field(min_length=1)


class ShelvingWarning(Shelving):
    priority: Priority | None = Field(None, description="The highest that was seen; by default the present.")


class ShelvingGroup(Shelving):
    group: Label
    site: Label = ""


class Annotating(Body):
    name: Name | None = None
    guidance: Guidance | None = None


class Muting(Body):
    muted: bool
    reason: Remark = ""


class StartingMaintenance(Body):
    site: Label | None = Field(None, description="By default, every site.")
    alarms: list[Pattern] = Field([], max_length=MAX_PATTERNS, description="By default, every alarm.")
    start: AwareDatetime | None = Field(None, description="By default, now.", ge=EPOCH, le=_FAR_OFF)
    duration: Span = Field(ge=timedelta(seconds=1), le=MAX_MAINTENANCE)
    reason: Remark = Field(min_length=1)

    @model_validator(mode="after")
    def _names_its_scope(self) -> Self:
        if not self.site and not self.alarms:
            raise ValueError("name a site or some alarms; the pattern * is every alarm of the plant")
        return self


class Credentials(Body):
    name: Label
    password: Label


class Parameters(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A form sends its empty fields too."""
        return {name: value for name, value in given.items() if value != ""}


class WarningQuery(Parameters):
    site: Label | None = None
    system: Label | None = None


class Paged(Parameters):
    limit: int = Field(50, ge=1, le=MAX_PAGE)


class PagedByOffset(Paged):
    offset: int = Field(0, ge=0, le=10**9)


class PagedByCursor(Paged):
    before: Cursor | None = Field(None, description="The `next` of the page before.")


class GroupQuery(PagedByOffset):
    q: str = Field("", max_length=MAX_QUERY, description="Words that must all be found.")
    family: Label | None = Field(None, description="List the groups within this family.")


class SiteQuery(PagedByOffset):
    q: str = Field("", max_length=MAX_QUERY, description="Part of a site's name.")
