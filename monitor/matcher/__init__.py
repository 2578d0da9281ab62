"""The pure heart of the monitor: alarms in, warning events out. No I/O, no clock and no metrics."""

from monitor.matcher.matcher import Matcher

__all__ = ["Matcher"]
