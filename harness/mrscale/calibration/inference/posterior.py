"""The posterior density of a point: its prior, and the likelihood of the runs' times."""

import math
from collections.abc import Sequence

import numpy as np

from mrscale.calibration.evidence.observations import Observation
from mrscale.calibration.evidence.setups import groups_of
from mrscale.calibration.inference.emulator import Emulator
from mrscale.calibration.inference.likelihood import Likelihood
from mrscale.calibration.models.base import Model
from mrscale.forecast.arrays import Array
from mrscale.forecast.discrepancy_prior import prior_for

_FARTHEST = 8  # standard deviations; beyond them the priors' functions overflow


class Posterior:
    def __init__(self, model: Model, runs: Sequence[Observation], *, shared_host: bool) -> None:
        self._runs, self._grouped = runs, groups_of(runs)
        self.model, self.setups, self.dimensions = model, self._grouped.setups, model.dimensions
        self.emulator = Emulator(model, self.setups, shared_host=shared_host)
        self._prior = prior_for(is_table=runs[0].is_only_times, shared_host=shared_host)
        self.likelihood = Likelihood(runs, self._grouped, self.emulator.errors, self._prior)

    def train_emulator(self, points: Array, task_budget: int) -> None:
        self.emulator.train(points, task_budget)
        self.likelihood = Likelihood(self._runs, self._grouped, self.emulator.errors, self._prior)

    def log_densities(self, points: Array) -> Array:
        """Up to a constant."""
        densities = np.full(len(points), -math.inf)
        is_inside = np.abs(points).max(axis=1) <= _FARTHEST
        if len(inside := points[is_inside]):
            likelihoods = self.likelihood.log_likelihoods(self.emulator.log_times(inside))
            densities[is_inside] = likelihoods - np.square(inside).sum(axis=1) / 2
        return densities

    def loss(self, point: Array) -> float:
        return -float(self.log_densities(point[None])[0])
