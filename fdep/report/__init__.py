"""A report for engineers: one HTML file that needs no script and loads nothing."""

from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files

from alarmbus.alarm import AlarmInfo
from alarmbus.arrays import distinct
from alarmbus.errors import FdepError
from alarmbus.log import AlarmLog
from alarmbus.overlap import OverlapIndex
from alarmbus.settings import Settings
from alarmbus.times import DAY_MS
from alarmbus.warning import Tally
from fdep import drawing
from fdep.analysis.advice import advise
from fdep.analysis.backtest import Backtest, backtest
from fdep.analysis.incidents import incidents_of
from fdep.analysis.load import measures
from fdep.analysis.progress import Progress, unheard
from fdep.drawing.cascades import CascadeIndex
from fdep.drawing.catalogue import Catalogue
from fdep.report.activity import activity
from fdep.report.initiators import initiators
from fdep.report.sensitivity import sensitivity
from fdep.report.worst_incidents import worst_incidents
from miner.exclusions import mined_part
from miner.mining import mine

_MOST_DRAWN = 200
_MOST_LISTED = 500
_MOST_DAYS_TESTED = 30


def report(
    log: AlarmLog,
    settings: Settings,
    sources: Sequence[str],
    since_ms: int | None = None,
    progress: Progress = unheard,
) -> str:
    """`sources` are the log's files. The backtest runs from `since_ms`; all else is of the whole log."""
    activations = log.activations()
    if not len(activations):
        raise FdepError("the log holds no activations")
    since_ms = default_since(activations) if since_ms is None else since_ms
    # The shares of the time are roughly those on real logs.
    tested = backtest(log, settings, since_ms, progress=lambda share: progress(0.5 * share))
    incidents = incidents_of(log, settings, lambda share: progress(0.5 + 0.15 * share))
    model, mined = mine(log, settings), mined_part(log, settings)
    progress(0.85)
    started_by = initiators(mined, model)
    progress(0.9)
    variants = sensitivity(mined, settings.mining)
    progress(0.95)
    advice = advise(log, settings)
    index = CascadeIndex(model)
    catalogue = Catalogue(index, scores=_scores(index, tested))
    styles = [
        files(drawing) / "styles/base.css",
        files(drawing) / "styles/cascade.css",
        files(__name__) / "report.css",
    ]
    templates = drawing.environment(settings.source.zone, __name__)
    templates.globals["MOST_LISTED"] = _MOST_LISTED
    templates.filters["text_of"] = lambda alarm: log.info.get(alarm, AlarmInfo()).text or alarm
    return templates.get_template("report.html").render(
        styles="\n".join(sheet.read_text("utf-8") for sheet in styles),
        sources=sources,
        version=version("fdep-monitor"),
        settings=settings,
        model=model,
        index=index,
        drawn=[catalogue.detail(each) for each in index.ranked[:_MOST_DRAWN]],
        listed=[catalogue.summary(each) for each in index.ranked[_MOST_DRAWN:]],
        initiators=started_by,
        incident_count=len(incidents),
        worst_incidents=worst_incidents(incidents),
        tested=tested,
        sensitivity=variants,
        advice=advice,
        load=advice.before,
        measures=list(zip(measures(advice.before), measures(advice.after), strict=True)),
        activity=activity(log, settings.source.zone),
    )


def default_since(activations: AlarmLog) -> int:
    """Leaves the last third of the activations to be predicted, but no more than 30 days that have any."""
    times_ms = activations.time_ms
    days = distinct(times_ms // DAY_MS)[-_MOST_DAYS_TESTED:]
    return max(int(times_ms[len(times_ms) * 2 // 3]), int(days[0]) * DAY_MS)


def _scores(index: CascadeIndex, tested: Backtest) -> dict[str, Tally]:
    """The backtest mined its own groups. Each is credited to the cascade that holds most of its alarms."""
    cascades = OverlapIndex({entry: index.entries[entry].alarms for entry in index.ranked})
    scores: defaultdict[str, Tally] = defaultdict(Tally)
    for group in tested.groups:
        best = max(cascades.overlaps(group.alarms), key=lambda each: each.shared, default=None)
        if best and best.within > 0.5:
            scores[best.key].add(Tally(group.hits, group.misses))
    return scores
