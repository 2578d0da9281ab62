"""The JSON API. The docstrings here are its documentation."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from alarmbus.decisions import Acknowledgement, Maintenance, Note, Shelf
from fdep.console.refusal import Refusal
from fdep.console.silenced import Silenced
from fdep.console.warning_view import WarningView
from fdep.console.web import inputs, queries
from fdep.console.web.context import Engineer, Operator, TheConsole, viewer
from fdep.console.web.openapi import as_json, returns
from fdep.drawing.catalogue import Changes, GroupDetail

router = APIRouter(prefix="/api", dependencies=[Depends(viewer)])


@router.get("/warnings", **returns(queries.OpenWarnings))
def open_warnings(console: TheConsole, query: Annotated[inputs.WarningQuery, Query()]) -> Response:
    """The open warnings that are announced. Answers 503, and never an empty list, while Redis is away."""
    return as_json(queries.open_warnings(console.poller.current(), query))


@router.get("/warnings/{id}", **returns(WarningView))
def one_warning(console: TheConsole, id: str) -> Response:
    """One warning, open or past, announced or not."""
    return as_json(console.history.warning(id))


@router.post("/warnings/{id}/acknowledge", **returns(Acknowledgement))
def acknowledge(console: TheConsole, person: Operator, id: str, body: inputs.Acknowledging) -> Response:
    """Acknowledge an open warning. For operators."""
    return as_json(console.actions.acknowledge(person.name, id, body.note, body.priority))


@router.post("/warnings/{id}/shelve", **returns(list[Shelf]))
def shelve_warning(console: TheConsole, person: Operator, id: str, body: inputs.ShelvingWarning) -> Response:
    """Shelve a warning, open or closed, and its cascade on its site. It makes one shelf. For operators."""
    shelf = console.actions.shelve_warning(person.name, id, body.duration, body.reason, body.priority)
    return as_json([shelf])


@router.get("/shelves", **returns(Silenced))
def shelves(console: TheConsole) -> Response:
    """What is shelved, muted or in maintenance."""
    return as_json(console.poller.current().silenced)


@router.post("/shelves", **returns(Shelf))
def shelve(console: TheConsole, person: Operator, body: inputs.ShelvingGroup) -> Response:
    """Shelve a group or a family on one site, whether or not it has a warning. For operators."""
    return as_json(console.actions.shelve(person.name, body.group, body.site, body.duration, body.reason))


@router.delete("/shelves", **returns(Silenced))
def unshelve(
    console: TheConsole, person: Operator, group: str = "", warning: str = "", site: str = ""
) -> Response:
    """End the shelf of a warning, or the shelves of a group, early. For operators."""
    if not group and not warning:
        raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "Name the group or the warning that is shelved.")
    console.actions.unshelve(person.name, site, warning or group)
    return shelves(console)


@router.post("/maintenance", **returns(Maintenance))
def start_maintenance(console: TheConsole, person: Operator, body: inputs.StartingMaintenance) -> Response:
    """Put a site, or alarms by pattern, into maintenance. /api/shelves lists it. For operators."""
    scope = body.site or None, tuple(body.alarms)
    period = console.actions.start_maintenance(person.name, *scope, body.start, body.duration, body.reason)
    return as_json(period)


@router.delete("/maintenance/{id}", **returns(Maintenance))
def end_maintenance(console: TheConsole, person: Operator, id: str) -> Response:
    """End maintenance now, or call it off if it has not begun. For operators."""
    return as_json(console.actions.end_maintenance(person.name, id))


@router.get("/sites", **returns(queries.SitePage))
def sites(console: TheConsole, query: Annotated[inputs.SiteQuery, Query()]) -> Response:
    """The links between sites, across which a cascade may travel."""
    return as_json(queries.sites(console.poller.current(), query))


@router.get("/groups", **returns(queries.GroupPage))
def groups(console: TheConsole, query: Annotated[inputs.GroupQuery, Query()]) -> Response:
    """Groups, ranked by I_FDEP. A family stands in place of its groups."""
    return as_json(queries.groups(console.poller.current(), query))


@router.get("/groups/{id}", **returns(GroupDetail))
def one_group(console: TheConsole, id: str) -> Response:
    """One group or family, with its members in their order of arrival."""
    return as_json(queries.group(console.poller.current(), id))


@router.patch("/groups/{id}", **returns(Note))
def annotate(console: TheConsole, person: Engineer, id: str, body: inputs.Annotating) -> Response:
    """Name a group or write its guidance. What is left out stays as it was. For engineers."""
    return as_json(console.actions.annotate(person.name, id, body.name, body.guidance))


@router.put("/groups/{id}/mute", **returns(Note))
def mute(console: TheConsole, person: Engineer, id: str, body: inputs.Muting) -> Response:
    """Mute a group on every site until further notice, or unmute it. For engineers."""
    act = console.actions.mute if body.muted else console.actions.unmute
    return as_json(act(person.name, id, body.reason))


@router.get("/changes", **returns(Changes))
def changes(console: TheConsole) -> Response:
    """What the last re-mining added and dropped."""
    return as_json(console.poller.current().catalogue.changes())


@router.get("/audit", **returns(queries.AuditPage))
def audit(console: TheConsole, query: Annotated[inputs.PagedByCursor, Query()]) -> Response:
    """Who did what, and when."""
    return as_json(queries.audit(console, query))
