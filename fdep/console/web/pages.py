"""The pages. Each is whole as served; the browser fetches it again whenever the status's revision changes."""

from collections import Counter
from http import HTTPStatus
from typing import Annotated, Any
from urllib.parse import urlencode

import msgspec
from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import HTMLResponse

from fdep.console.history import Search
from fdep.console.web import inputs, queries
from fdep.console.web.context import TheConsole, Viewer

_LATEST_OF_A_GROUP = 8

router = APIRouter(include_in_schema=False)


class Page:
    def __init__(self, request: Request, console: TheConsole, person: Viewer) -> None:
        self.request = request
        self.console = console
        self.person = person
        # The status is read first, so that a page is never older than its revision says.
        self.status = console.poller.status()
        self.snapshot = console.poller.snapshot

    def link(self, path: str = "", **changes: object) -> str:
        """The query of this request, changed; None takes a parameter out."""
        query = {name: value for name, value in {**self.request.query_params, **changes}.items() if value}
        return f"{path}?{urlencode(query)}"

    def render(self, template: str, status_code: int = HTTPStatus.OK, **values: Any) -> HTMLResponse:
        shared = {
            "person": self.person,
            "settings": self.console.settings,
            "status": self.status,
            "status_json": msgspec.json.encode(self.status).decode(),
            "snapshot": self.snapshot,
            "watched": self.snapshot.announced,
            "link": self.link,
        }
        return HTMLResponse(
            self.console.templates.get_template(template).render(shared | values), status_code
        )


ThePage = Annotated[Page, Depends()]


@router.get("/")
def now(page: ThePage, query: Annotated[inputs.WarningQuery, Query()]) -> HTMLResponse:
    found = queries.open_warnings(page.snapshot, query)
    return page.render(
        "now.html",
        query=query,
        found=found,
        watched=found.warnings,
        tally=Counter(each.priority for each in found.warnings if each.expected),
    )


@router.get("/warnings/{id}")
def warning(page: ThePage, id: str) -> HTMLResponse:
    return page.render("warning.html", warning=page.console.history.warning(id))


@router.get("/groups")
def groups(page: ThePage, query: Annotated[inputs.GroupQuery, Query()]) -> HTMLResponse:
    found = queries.groups(page.snapshot, query)
    return page.render("groups.html", query=query, found=found, changes=page.snapshot.catalogue.changes())


@router.get("/groups/{id}")
def group(page: ThePage, id: str) -> HTMLResponse:
    found = queries.group(page.snapshot, id)
    past = page.console.history.page(Search(group=found.id), _LATEST_OF_A_GROUP)
    return page.render("group.html", group=found, past=past)


@router.get("/sites")
def sites(page: ThePage, query: Annotated[inputs.SiteQuery, Query()]) -> HTMLResponse:
    return page.render("sites.html", query=query, found=queries.sites(page.snapshot, query))


@router.get("/shelved")
def shelved(page: ThePage) -> HTMLResponse:
    return page.render("shelved.html")


@router.get("/audit")
def audit(page: ThePage, query: Annotated[inputs.PagedByCursor, Query()]) -> HTMLResponse:
    return page.render("audit.html", query=query, found=queries.audit(page.console, query))


@router.get("/api")
def api(page: ThePage) -> HTMLResponse:
    return page.render("api.html", spec=page.request.app.state.openapi)
