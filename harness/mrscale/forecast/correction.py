"""The factor that takes the simulator's time to the forecast, so that it keeps to the real runs."""

import math
from collections import deque
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from mrscale.forecast.arrays import Array
from mrscale.forecast.discrepancy import DRAWS_A_SAMPLE, Discrepancy, DiscrepancyPosterior
from mrscale.forecast.discrepancy_prior import prior_for
from mrscale.forecast.groups import RunGroups
from mrscale.forecast.setup import Setup
from mrscale.profile.evidence import Calibration
from mrscale.profile.parameters import Parameters
from mrscale.profile.schema import Profile

_NORMAL_QUANTILES = ndtri((np.arange(DRAWS_A_SAMPLE) + 0.5) / DRAWS_A_SAMPLE)
# Two sizes show no bend, so a check on them errs more than the fit on three. This factor is below
# the 1.64 standard deviations to the end of a range, which therefore still holds that error.
_TWO_SIZES_ERROR_FACTOR = 1.5
_OWN = "simulator"  # among the forecasts of a check


class Correction(NamedTuple):
    """At one setup, by posterior sample and draw. All are of the log of the makespan."""

    means: Array
    variances: Array  # of the model discrepancy
    noises: Array  # between real runs
    # A table does not show whether tasks differ by chance or by their data, which every run shares.
    limits_sampling_noise: bool = False

    @classmethod
    def none(cls, samples: int) -> "Correction":
        zeros = np.zeros((samples, 1))
        return cls(zeros, zeros, zeros)

    def log_factors(self, sampling_noise: float) -> Array:
        """Real runs' noise includes the sampling noise, which is simulated already."""
        variances = self.variances + (self.noises**2 - sampling_noise**2).clip(0)
        # Shuffled quantiles stand for normal draws, so that the range hardly depends on them.
        normal = np.random.default_rng(0).permuted(
            np.tile(_NORMAL_QUANTILES, (len(variances), 1)), axis=1
        )
        factors: Array = self.means + np.sqrt(variances) * normal
        return factors

    @property
    def shifts(self) -> Array:
        """For each sample, the log of its usual factor."""
        shifts: Array = np.median(self.means, axis=1)
        return shifts


class Corrector:
    """Conditions the model discrepancy on a calibration's runs, for each posterior sample."""

    def __init__(self, calibration: Calibration | None, samples: int) -> None:
        """The samples start with the profile's own values."""
        self._calibration, self._samples = calibration, samples
        runs = [run for run in calibration.runs if run.counts] if calibration else []
        if not (calibration and runs):
            self._calibration = None
            return
        # What a run does not state is as in the profile that was calibrated.
        own = [
            Setup.of(run)._replace(
                input_bytes=run.input_bytes or calibration.input_bytes,
                node_type=run.node_type or calibration.node_type,
                cores=run.cores or calibration.cores,
            )
            for run in runs
        ]
        groups = RunGroups(own, [run.makespan_s for run in runs])
        self._setups = groups.setups
        prior = prior_for(
            is_table=calibration.evidence == "times", shared_host=calibration.isolation == "shared"
        )
        discrepancy = Discrepancy(groups.setups, groups.of_run, groups.makespans_s, prior=prior)
        simulated_s = groups.means([run.simulated_makespan_s for run in runs])
        simulated = [
            math.log(max(1e-3, time_s)) + _offsets(calibration, setup, samples)
            for setup, time_s in zip(groups.setups, simulated_s, strict=True)
        ]
        self.posterior = DiscrepancyPosterior(discrepancy, np.array(simulated).T)

    @classmethod
    def of(cls, profile: Profile) -> "Corrector":
        """A search asks for hundreds of what-ifs, which all share one calibration."""
        samples = 1 + len(next(iter(profile.samples.values()), []))
        for one in tuple(_recent):
            if one._calibration is profile.calibration and one._samples == samples:
                return one
        _recent.append(new := cls(profile.calibration, samples))
        return new

    def at(self, setup: Setup, *, shared_host: bool = False) -> Correction:
        if not self._calibration:
            return Correction.none(self._samples)
        means, covariances = self.posterior.at([setup])
        means, variances = means[..., 0], covariances[..., 0, 0].clip(0)
        if self._calibration.isolation == "shared" and not shared_host:
            # Workers that compete for one host may be the whole cause, so the centre stays.
            means, variances = means - means.mean(), variances + means.mean() ** 2
        distance = min(map(setup.doublings_to, self._setups))
        lacking = _held_out_variance(self._calibration, distance) - variances.mean()
        is_table = self._calibration.evidence == "times"
        return Correction(means, variances + max(0.0, lacking), self.posterior.noises, is_table)

    def factor(self, parameters: Parameters, nodes: int) -> float:
        """For a single simulated run of the profile's own values, or of a what-if on them."""
        return math.exp(self.at(setup_of(parameters, nodes)).shifts[0])


_recent: deque[Corrector] = deque(maxlen=6)


def setup_of(parameters: Parameters, nodes: int) -> Setup:
    job, platform = parameters.job, parameters.platform
    return Setup(
        nodes, job.input_bytes, job.maps, job.reduces, platform.node_type, platform.cores_per_node
    )


def _offsets(calibration: Calibration, setup: Setup, samples: int) -> Array:
    """Zeros if the profile has none for these samples, as in format 1."""
    stored = [one for one in calibration.sample_offsets if len(one.log_ratios) >= samples]
    if not stored:
        return np.zeros(samples)
    nearest = min(stored, key=lambda one: setup.doublings_to(Setup.of(one)))
    return np.array(nearest.log_ratios[:samples])


def _held_out_variance(calibration: Calibration, distance: float) -> float:
    """If a baseline won the check, the range must hold the check's error at the same distance."""
    validation = calibration.validation
    # With --holdout the profile has not seen those runs, and its forecasts must not either.
    if not validation.winning_baseline or any(run.held_out for run in calibration.runs):
        return 0.0
    checks = [one for one in validation.checks if one.measured_s and one.forecasts_s.get(_OWN)]
    seen = [run.nodes for run in calibration.runs if run.nodes not in validation.held_out_nodes]
    if not (checks and seen):
        return 0.0
    reach = fmean(abs(math.log2(one.nodes / max(seen))) for one in checks)
    variance = fmean(math.log(one.measured_s / one.forecasts_s[_OWN]) ** 2 for one in checks)
    if len(set(seen)) < 3:
        variance /= _TWO_SIZES_ERROR_FACTOR**2
    return variance * min(1.0, distance / max(reach, 1e-9))
