"""Times as arrays of logs, in which the fit and the forecast compare them."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# Added before taking logs, because a phase may take no time at all.
_EPSILON_S = 1e-3


class Timed(Protocol):
    """A real run, a simulated run or the formula's result. None is an unknown time."""

    @property
    def makespan_s(self) -> float: ...
    @property
    def map_s(self) -> float | None: ...
    @property
    def reduce_s(self) -> float | None: ...


def log_times(runs: Iterable[Timed]) -> Array:
    """A row for each run: the makespan, the map phase and the reduce phase."""
    times_s = np.array([(run.makespan_s, run.map_s, run.reduce_s) for run in runs], dtype=float)
    logs: Array = np.log(times_s + _EPSILON_S)
    return logs


def from_log_s(logs: Array) -> Array:
    times_s: Array = np.maximum(0.0, np.exp(logs) - _EPSILON_S)
    return times_s


def evenly_by_rank(values: Array, count: int) -> NDArray[np.intp]:
    """The indices of so many values, at evenly spaced ranks, from the lowest."""
    ranks = ((np.arange(count) + 0.5) * len(values) / count).astype(int)
    return np.take(np.argsort(values, kind="stable"), ranks)
