"""The History page, and the same search through the API."""

from datetime import date, datetime, time
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import HTMLResponse, StreamingResponse
from pydantic import Field

from alarmbus.alarm import Priority
from alarmbus.warning import Outcome
from fdep.console.export import as_csv
from fdep.console.history import HistoryPage, Search
from fdep.console.web.context import Console, TheConsole, viewer
from fdep.console.web.inputs import MAX_QUERY, Label, PagedByCursor, Parameters
from fdep.console.web.openapi import as_json, returns
from fdep.console.web.pages import ThePage

router = APIRouter(dependencies=[Depends(viewer)])


class HistorySearch(Parameters):
    q: str = Field("", max_length=MAX_QUERY, description="Words that must all be found.")
    alarm: Label | None = Field(None, description="The exact name of an alarm that fired or was expected.")
    site: Label | None = None
    group: Label | None = None
    outcome: Outcome | None = None
    priority: Priority | None = Field(None, description="The highest that the warning had.")
    since: date | None = Field(None, description="The first day of raising, in console.timezone.")
    until: date | None = Field(None, description="The last day of raising.")

    def search(self, zone: ZoneInfo) -> Search:
        return Search(
            words=self.q,
            alarm=self.alarm,
            site=self.site,
            group=self.group,
            outcome=self.outcome,
            priority=self.priority,
            since=datetime.combine(self.since, time.min, zone) if self.since else None,
            until=datetime.combine(self.until, time.max, zone) if self.until else None,
        )


class HistoryQuery(PagedByCursor, HistorySearch):
    pass


@router.get("/history", include_in_schema=False)
def history_page(page: ThePage, query: Annotated[HistoryQuery, Query()]) -> HTMLResponse:
    found, names = _found(page.console, query), page.console.history.names
    return page.render("history.html", query=query, found=found, alarms=names("alarm"), sites=names("site"))


@router.get("/api/history", **returns(HistoryPage))
def history(console: TheConsole, query: Annotated[HistoryQuery, Query()]) -> Response:
    """Closed warnings, announced or not."""
    return as_json(_found(console, query))


@router.get("/api/history.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def export(console: TheConsole, query: Annotated[HistorySearch, Query()]) -> Response:
    """Every closed warning that matches, as CSV."""
    return StreamingResponse(
        as_csv(console.history.batches(query.search(console.settings.timezone)), console.poller),
        media_type="text/csv",
        headers={"Content-Disposition": 'attachment; filename="warnings.csv"'},
    )


def _found(console: Console, query: HistoryQuery) -> HistoryPage:
    return console.history.page(query.search(console.settings.timezone), query.limit, query.before)
