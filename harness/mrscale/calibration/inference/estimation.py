"""The fit: the optimiser finds the best points, and MCMC samples the posterior from there."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrscale.calibration.evidence.setups import specs_at_each
from mrscale.calibration.inference.optimiser import SearchPlan, search
from mrscale.calibration.inference.posterior import Posterior
from mrscale.calibration.inference.sampler import CHAINS, sample
from mrscale.files.progress import Step
from mrscale.forecast.arrays import Array, evenly_by_rank
from mrscale.forecast.discrepancy import DiscrepancyPosterior
from mrscale.forecast.emulator.formula import log_formula_times
from mrscale.profile.parameters import Parameters

log = logging.getLogger(__name__)

SAMPLE_COUNT = 120

# Budgets count evaluations and simulated tasks, not seconds, so any machine gives the same fit.
_EVALUATIONS = 30_000
_FEWEST_STEPS, _MOST_STEPS = 30, 300
_WARM_UP_SHARES, _SAMPLING_SHARE = (0.1, 0.1, 0.15), 0.65  # of the steps
PROGRESS_STAGES = len(_WARM_UP_SHARES) + 2
# Chains that have not converged run on, up to so many times their planned steps.
_MOST_EXTENSION = 4
# The emulator is trained roughly before the warm-up, and again near the posterior after it.
_ROUGH_POINTS, _ROUGH_TASKS = 8, 12_000
_TRAINING_POINTS, _TRAINING_TASKS = 48, 60_000
_CLEARLY_BETTER = 1.0  # in the log of the density
_CANDIDATES = 360
_SMALL_CORRECTION = 0.015


@dataclass(frozen=True)
class Fit:
    typical: Parameters  # the sample whose forecasts are most central
    samples: list[Parameters]
    discrepancy: DiscrepancyPosterior  # for the typical sample, and then for each other one
    has_converged: bool


@dataclass(frozen=True)
class WarmUp:
    """Points near the posterior. They show an outlier before the costly part of the fit."""

    posterior: Posterior
    points: Array
    steps: float  # of the whole fit
    random: np.random.Generator

    @property
    def outlier_chances(self) -> Array:
        """For each run."""
        simulated = self.posterior.emulator.log_times(self.points[-2 * CHAINS :])[..., 0]
        return self.posterior.likelihood.discrepancy.outlier_chances(simulated)


def warm_up(posteriors: Sequence[Posterior], plan: SearchPlan, seed: int, progress: Step) -> WarmUp:
    """Of several models the first is taken, unless another fits clearly better."""
    random = np.random.default_rng(seed)
    searches = [search(one.loss, one.dimensions, plan, seed) for one in posteriors]
    losses = [one.loss(points[0]) for one, points in zip(posteriors, searches, strict=True)]
    best = int(np.argmin([losses[0] - _CLEARLY_BETTER, *losses[1:]]))
    posterior, found = posteriors[best], searches[best]
    affordable = _EVALUATIONS / (len(posterior.setups) + posterior.model.relative_cost) / CHAINS
    steps = max(_FEWEST_STEPS, min(_MOST_STEPS, affordable))
    # The chains start from the optima, and at first move as widely as the best points lie.
    optima = [found[chain % plan.starts] for chain in range(CHAINS)]
    points = np.array([*found[: 2 * CHAINS], *optima])
    posterior.train_emulator(points[-_ROUGH_POINTS:], _ROUGH_TASKS)
    for share in _WARM_UP_SHARES:
        progress.advance()
        points = sample(posterior.log_densities, points, round(share * steps), random).draws
        points = points[len(points) // 3 :]
    return WarmUp(posterior, points, steps, random)


def infer(warm: WarmUp, progress: Step) -> Fit:
    posterior, model, random = warm.posterior, warm.posterior.model, warm.random
    posterior.train_emulator(random.permutation(warm.points)[:_TRAINING_POINTS], _TRAINING_TASKS)
    progress.advance()
    planned = round(_SAMPLING_SHARE * warm.steps)
    chains = sample(
        posterior.log_densities, warm.points, planned, random, most_steps=_MOST_EXTENSION * planned
    )
    log.debug(
        "%s: %d steps, R-hat %.2f, %.0f effective draws, emulator errors up to %.1f %%.",
        *(progress.title, len(chains.points), chains.r_hat, chains.effective_draws),
        100 * posterior.emulator.errors.max(),
    )
    candidates = random.permutation(chains.draws)[:_CANDIDATES]
    chosen, typical = _thin(posterior, candidates)
    points = np.array([typical, *random.permutation(chosen)])
    samples = [model.parameters(typical), *(model.parameters(one, random) for one in points[1:])]
    simulated = posterior.emulator.log_times(points, samples)[..., 0]
    return Fit(
        typical=samples[0],
        samples=samples[1:],
        discrepancy=DiscrepancyPosterior(posterior.likelihood.discrepancy, simulated),
        has_converged=chains.have_converged,
    )


def _thin(posterior: Posterior, points: Array) -> tuple[Array, Array]:
    """Points that spread evenly over the forecasts, and the one whose forecasts are most central.

    The formula only ranks the points. If it ranks them badly, they are still a fair sample.
    """
    reference, smallest = posterior.setups[0], min(one.nodes for one in posterior.setups)
    sizes = (smallest, *(factor * reference.nodes for factor in (1, 2, 4, 32)))
    setups = [reference._replace(nodes=nodes) for nodes in sizes]
    samples = list(map(posterior.model.parameters, points))
    curves = np.array(
        [log_formula_times(specs_at_each(one, setups, False))[:, 0] for one in samples]
    )
    simulated = posterior.emulator.log_times(points, samples)[..., 0]
    discrepancy = DiscrepancyPosterior(posterior.likelihood.discrepancy, simulated)
    shifts = np.median(discrepancy.at(setups)[0], axis=1)
    forecasts = curves + shifts
    deviations = (forecasts - np.median(forecasts, axis=0)) / (forecasts.std(axis=0) + 1e-3)
    # Among points with nearly the same forecasts, prefer ordinary values that need no correction.
    distances = np.square(points - np.median(points, axis=0)).sum(axis=1)
    distances += np.square(shifts[:, :2] / _SMALL_CORRECTION).sum(axis=1)
    typical = np.argmin(np.square(deviations).sum(axis=1) + distances / 5)
    return points[evenly_by_rank(forecasts[:, 3], SAMPLE_COUNT)], points[typical]
