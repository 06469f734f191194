"""The likelihood of the runs' makespans and phases, given the simulator's times.

forecast/discrepancy.py has the part for the makespans, because the forecast uses it too.
"""

from collections.abc import Sequence

import numpy as np

from mrscale.calibration.evidence.observations import Observation
from mrscale.forecast.arrays import Array, log_times
from mrscale.forecast.discrepancy import Discrepancy
from mrscale.forecast.discrepancy_prior import DiscrepancyPrior
from mrscale.forecast.groups import RunGroups

# A phase's share of the makespan keeps a wrong cause from giving the right total. Its error follows
# Student's t, because what counts as a phase varies between Hadoop versions and between people.
_PHASE_SCALE, _PHASE_FREEDOM = 0.05, 3


class Likelihood:
    def __init__(
        self,
        runs: Sequence[Observation],
        groups: RunGroups,
        emulator_errors: Array,
        prior: DiscrepancyPrior,
    ) -> None:
        self.discrepancy = Discrepancy(
            groups.setups, groups.of_run, groups.makespans_s, emulator_errors, prior
        )
        logs = log_times(runs)
        is_known = np.array([(bool(run.map_s), bool(run.reduce_s)) for run in runs])
        # Repeats share a phase's error, so only their mean counts.
        sums, counts = np.zeros((2, len(groups.setups), 2))
        np.add.at(sums, groups.of_run, np.where(is_known, logs[:, 1:] - logs[:, :1], 0))
        np.add.at(counts, groups.of_run, is_known)
        self._log_shares, self._has_share = sums / counts.clip(1), counts > 0

    def log_likelihoods(self, simulated: Array) -> Array:
        """`simulated` has the logs of the makespan and of both phases, by point and setup."""
        errors = (simulated[..., 1:] - simulated[..., :1] - self._log_shares) / _PHASE_SCALE
        phases = (self._has_share * np.log1p(errors**2 / _PHASE_FREEDOM)).sum(axis=(1, 2))
        makespans = self.discrepancy.log_likelihoods(simulated[..., 0])
        likelihoods: Array = makespans - (_PHASE_FREEDOM + 1) / 2 * phases
        return likelihoods
