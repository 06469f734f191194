"""What is expected of the model discrepancy and of the runs' noise, before the runs are seen.

All sizes are standard deviations of the log of a makespan.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mrscale.forecast.arrays import Array

NOISES = np.geomspace(0.005, 0.5, 19)
# A job's runs are steady or erratic. These are medians, and the standard deviations of their logs.
_STEADY_NOISE, _ERRATIC_NOISE = (0.03, 0.75), (0.12, 0.6)
_USUAL_ERRATIC_ODDS = 2.0
_STEEPNESS_POWER = 4


class Kernel(NamedTuple):
    """One size and shape that the discrepancy may have."""

    odds: float
    scale: float  # of the level and the trend
    trend_doublings: float = 1.0  # how long a trend lasts


_FADING = tuple(map(Kernel, (0.3, 0.4, 0.2, 0.07, 0.03), (0.015, 0.04, 0.1, 0.25, 0.6)))
# No set of tasks makes a job ever slower on more nodes, or ever better than linear.
_LASTING = (Kernel(0.02, 0.1, trend_doublings=6), Kernel(0.01, 0.3, trend_doublings=6))


@dataclass(frozen=True)
class DiscrepancyPrior:
    """benchmarks/priors.py scores these values beside others, with each job left out in turn."""

    # The odds of erratic runs, if the simulator's time has a steepness of 0 and of 1.
    erratic_odds: tuple[float, float] | None = None
    kernels: tuple[Kernel, ...] = _FADING
    walk_share: float = 0.4  # of the scale, after one doubling
    outlier_odds: float = 0.02  # for a setup's longest run, and for its shortest
    cliff_odds: float = 0.01
    # The smallest cluster is the one that is short of memory, or that loses most to its master.
    smallest_size_cliff_odds: float = 0.3
    # Between two node types, and in addition after one doubling of a node's cores.
    node_type_scale: float = 0.1
    node_size_scale: float = 0.05

    def cell_logs(self, steepness: Array | None) -> Array:
        """The log of the odds of each kernel and noise, in that order, for each steepness.

        Steepness is 0 for a flat time, and 1 for a time that halves as the nodes double.
        """
        odds = np.array([_USUAL_ERRATIC_ODDS])
        if self.erratic_odds and steepness is not None:
            flat, linear = self.erratic_odds
            odds = flat + (linear - flat) * steepness.clip(0, 1) ** _STEEPNESS_POWER
        # Not normalised for each row, so that steady runs leave the prior of the curve as it is.
        noises = _chances(*_STEADY_NOISE) + odds[:, None] * _chances(*_ERRATIC_NOISE)
        logs: Array = np.log([[one.odds] for one in self.kernels]) + np.log(noises)[:, None]
        return logs.reshape(len(odds), -1)


USUAL_PRIOR = DiscrepancyPrior()
# Erratic runs often look flat over a few sizes, although the job goes on scaling. So the more the
# runs scatter, the more evidence a table needs to show that its job has stopped scaling.
PRIOR_FOR_A_TABLE = replace(
    USUAL_PRIOR, erratic_odds=(0.03, _USUAL_ERRATIC_ODDS), kernels=_FADING + _LASTING
)


def prior_for(*, is_table: bool, shared_host: bool) -> DiscrepancyPrior:
    """Histories show how a job scales. On a shared host, runs are often both flat and erratic."""
    return PRIOR_FOR_A_TABLE if is_table and not shared_host else USUAL_PRIOR


def _chances(median: float, log_deviation: float) -> Array:
    densities = np.exp(-((np.log(NOISES / median) / log_deviation) ** 2) / 2)
    chances: Array = densities / densities.sum()
    return chances
