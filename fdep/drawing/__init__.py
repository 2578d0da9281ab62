"""How cascades are drawn, in the console and in the report: templates, styles and geometry."""

from collections.abc import Iterable
from datetime import datetime, tzinfo

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from alarmbus.alarm import PRIORITIES
from alarmbus.text import counted
from alarmbus.times import spoken, to_ms
from fdep.drawing import diagram
from fdep.drawing.axis import Axis, with_margins
from fdep.drawing.cascades import titled


def environment(zone: tzinfo, package: str) -> Environment:
    """The shared templates and those of `package`. They escape all text, and show times in `zone`."""

    def local(moment: datetime | float, pattern: str = "%Y-%m-%d %H:%M") -> str:
        seconds = moment.timestamp() if isinstance(moment, datetime) else moment
        return datetime.fromtimestamp(seconds, zone).strftime(pattern)

    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__name__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {
        "local": local,
        "ms": to_ms,
        "spoken": spoken,
        "exactly": exactly,
        "percent": percent,
        "number": "{:,.0f}".format,
        "counted": counted,
        "few": few,
        "titled": titled,
    }
    templates.globals |= {
        "PRIORITIES": PRIORITIES,
        "Axis": Axis,
        "diagram": diagram,
        "with_margins": with_margins,
        "zone": str(zone),
    }
    return templates


def exactly(seconds: float) -> str:
    """A round duration, for an axis or a menu, where `spoken` would be too loose.

    >>> exactly(30), exactly(90), exactly(3600), exactly(259_200)
    ('30 s', '1.5 min', '1 h', '3 d')
    """
    units = (86_400, "d"), (3600, "h"), (60, "min")
    length_s, name = next((unit for unit in units if seconds >= unit[0]), (1, "s"))
    return f"{seconds / length_s:.3g} {name}"


def few(texts: Iterable[str], most: int, separator: str = ", ") -> str:
    """
    >>> few("AB", 2), few("ABCD", 2)
    ('A, B', 'A, B and 2 more')
    """
    texts = list(texts)
    return separator.join(texts[:most]) + (f" and {len(texts) - most:,} more" if texts[most:] else "")


def percent(share: float | None) -> str:
    """Rounding never makes a thing look certain, or impossible.

    >>> percent(0.856), percent(0.997), percent(1), percent(0.002), percent(None)
    ('86%', '99%', '100%', '0.2%', '–')
    """
    if share is None:
        return "–"
    if 0 < share < 0.0095:
        return f"{100 * share:.1g}%" if share >= 0.0001 else "<0.01%"
    return f"{min(share, 0.99) if share < 1 else share:.0%}"
