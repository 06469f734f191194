"""Axes of nodes and of time, on log scales, with ticks that people read."""

import math
from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, NullFormatter

_MOST_NAMED_SIZES = 10
_TIME_UNITS = (("hours", 3600.0), ("minutes", 60.0))
_LEAST_IN_A_UNIT = 5


def time_unit(times_s: Iterable[float]) -> tuple[str, float]:
    """The largest, with its seconds, in which the middle of their range is still several."""
    known_s = [time_s for time_s in times_s if time_s > 0] or [1.0]
    middle_s = math.sqrt(min(known_s) * max(known_s))
    suited = (unit for unit in _TIME_UNITS if middle_s >= _LEAST_IN_A_UNIT * unit[1])
    return next(suited, ("seconds", 1.0))


def log_nodes(axes: Axes, sizes: Iterable[int]) -> None:
    """Call it after plotting."""
    axes.set(xscale="log", xlabel="nodes")
    _plain_ticks(axes.xaxis, *axes.get_xlim())
    named = sorted(set(sizes))
    if named[-1] <= 100 * named[0]:
        ticks, least_ratio = [named[-1]], (named[-1] / named[0]) ** (1 / _MOST_NAMED_SIZES)
        for nodes in reversed(named[:-1]):
            ticks += [nodes] * (ticks[-1] / nodes >= least_ratio)
        axes.xaxis.set_major_locator(FixedLocator(sorted(ticks)))
    axes.grid(True)
    axes.set_axisbelow(True)


def log_values(axes: Axes, label: str) -> None:
    """Call it after plotting."""
    axes.set(yscale="log", ylabel=label)
    _plain_ticks(axes.yaxis, *axes.get_ylim())


def _plain_ticks(axis: Axis, low: float, high: float) -> None:
    decades = math.log10(high / low)
    steps = (1,) if decades > 2.5 else (1, 2, 5) if decades > 1 else (1, 1.5, 2, 3, 4, 5, 7)
    axis.set_major_locator(LogLocator(subs=steps, numticks=20))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_locator(FixedLocator([]))
    axis.set_minor_formatter(NullFormatter())
