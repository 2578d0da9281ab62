"""Each question that is asked both by a page and through the API."""

from http import HTTPStatus

from msgspec import Struct

from alarmbus.decisions import AuditEntry
from fdep.console import warning_view
from fdep.console.backends import START
from fdep.console.refusal import Refusal
from fdep.console.snapshot import Snapshot
from fdep.console.warning_view import WarningView
from fdep.console.web.context import Console
from fdep.console.web.inputs import GroupQuery, PagedByCursor, SiteQuery, WarningQuery
from fdep.drawing.catalogue import GroupDetail, GroupSummary


class OpenWarnings(Struct, frozen=True):
    """The announced warnings, most urgent first. Follow /api/events from `cursor` to miss nothing."""

    warnings: list[WarningView]
    cursor: str
    too_soon: list[WarningView]
    """Those that are not announced because they leave no time to act."""
    unknown: list[str]
    """The filters, `site` or `system`, that name nothing known. They hide every warning."""


class LinkedSite(Struct, frozen=True):
    site: str
    neighbours: list[str]


class SitePage(Struct, frozen=True):
    """Sites that have links, those with the most first. Unless `links_given`, the links were learnt."""

    total: int
    sites: list[LinkedSite]
    links: int
    links_given: bool


class GroupPage(Struct, frozen=True):
    total: int
    groups: list[GroupSummary]


class AuditPage(Struct, frozen=True):
    """Newest first. `next` is the `before` of the following page."""

    entries: list[AuditEntry]
    next: str | None


def open_warnings(snapshot: Snapshot, query: WarningQuery) -> OpenWarnings:
    shown, too_soon = (
        warning_view.matching(each, query.site, query.system)
        for each in (snapshot.announced, snapshot.too_soon)
    )
    filters = ("site", query.site, snapshot.sites), ("system", query.system, snapshot.index.all_systems)
    unknown = [name for name, value, known in filters if value and value not in known]
    return OpenWarnings(shown, snapshot.cursor or START, too_soon, unknown)


def sites(snapshot: Snapshot, query: SiteQuery) -> SitePage:
    model, neighbours, sought = snapshot.index.model, snapshot.index.neighbours, query.q.strip().casefold()
    found = [site for site in neighbours if sought in site.casefold()]
    found.sort(key=lambda site: site.casefold() != sought)
    shown = [LinkedSite(site, neighbours[site]) for site in found[query.offset :][: query.limit]]
    return SitePage(len(found), shown, len(model.links) if model else 0, bool(model and model.links_given))


def groups(snapshot: Snapshot, query: GroupQuery) -> GroupPage:
    catalogue = snapshot.catalogue
    found = catalogue.search(query.q, query.family)
    return GroupPage(len(found), [catalogue.summary(each) for each in found[query.offset :][: query.limit]])


def group(snapshot: Snapshot, group: str) -> GroupDetail:
    if not (found := snapshot.heir(group)):
        raise Refusal(HTTPStatus.NOT_FOUND, "The model in use has no such group.")
    return snapshot.catalogue.detail(found)


def audit(console: Console, query: PagedByCursor) -> AuditPage:
    found = console.poller.backend.decisions.audit(query.limit + 1, query.before)
    following = found[query.limit - 1][0] if len(found) > query.limit else None
    return AuditPage([entry for _, entry in found[: query.limit]], following)
