"""Stands in for the simulator inside the fit, which needs far more makespans than it can simulate.

At each measured setup it is the formula, corrected by a regression on simulated runs.
"""

import math
from collections.abc import Sequence
from itertools import islice
from statistics import fmean

import numpy as np

from mrscale.calibration.evidence.setups import specs_at, specs_at_each
from mrscale.calibration.models.base import Model
from mrscale.forecast.arrays import Array, evenly_by_rank, log_times
from mrscale.forecast.emulator.formula import log_formula_times, with_drawn_reducers
from mrscale.forecast.emulator.regression import Regression
from mrscale.forecast.emulator.straggling import likely_straggling_s
from mrscale.forecast.setup import Setup
from mrscale.profile.parameters import Parameters, Specs
from mrscale_sim.spec import JobSpec
from mrscale_sim.sweep import Case, sweep

# With fewer points, all runs have their own seeds and show only the level.
_FEWEST_POINTS_FOR_A_TREND = 10
# One run in so many has a seed of its own, to take the common seed's noise out of the level.
_RUNS_A_FRESH_SEED = 3
# Once the runs hold so many times the budget, the remaining setups are not simulated.
_MOST_BUDGETS = 5
_SEEDS_TO_CHOOSE_FROM = 200


class _FormulaError:
    """The log of simulated over formula times, at one setup."""

    def __init__(self, points: Array, log_ratios: Array) -> None:
        common = _runs_with_one_seed(len(points))
        self._trend = Regression(points[:common], log_ratios[:common, 0]) if common else None
        left = log_ratios[common:, 0] - self._trend_at(points[common:])
        self._level = float(np.median(left))
        self.phase_shifts = np.median(log_ratios - log_ratios[:, :1], axis=0)
        level_error = float(left.std(ddof=1)) / math.sqrt(len(left)) if len(left) > 1 else 0.0
        self.error = math.hypot(level_error, self._trend.held_out_error if self._trend else 0.0)

    def at(self, points: Array) -> Array:
        return self._level + self._trend_at(points)

    def _trend_at(self, points: Array) -> Array:
        return self._trend.predict(points) if self._trend else np.zeros(len(points))


class Emulator:
    """Until it is trained, it is the formula alone."""

    def __init__(self, model: Model, setups: Sequence[Setup], *, shared_host: bool) -> None:
        self._model, self._setups, self._shared_host = model, setups, shared_host
        self._corrections: list[_FormulaError] = []
        self.errors: Array = np.zeros(len(setups))  # held out, in the log of each setup's makespan

    def log_times(self, points: Array, samples: Sequence[Parameters] = ()) -> Array:
        """By point and setup: the makespan, the map phase and the reduce phase.

        `samples` are the points' parameters, if the caller has them.
        """
        specs = [
            one
            for parameters in samples or map(self._model.parameters, points)
            for one in specs_at_each(parameters, self._setups, self._shared_host)
        ]
        logs = log_formula_times(specs).reshape(len(points), len(self._setups), 3)
        for index, correction in enumerate(self._corrections):
            logs[:, index] += correction.at(points)[:, None] + correction.phase_shifts
        return logs

    def train(self, points: Array, task_budget: int) -> None:
        """Simulates as many of the points as the budget allows, and at least one, at each setup."""
        samples = [self._model.parameters(point) for point in points]
        by_setup = [
            [specs_at(sample, setup, self._shared_host) for sample in samples]
            for setup in self._setups
        ]
        plans = _plans(by_setup, task_budget)
        runs = sweep([case for cases in plans for case in cases])
        trained = []
        for cases, specs in zip(plans, by_setup, strict=False):
            log_ratios = log_times(islice(runs, len(cases)))
            # Otherwise one unlucky reducer among a few runs would pass for the formula's error.
            log_ratios -= log_formula_times(with_drawn_reducers(*case) for case in cases)
            log_ratios += _usual_luck(specs)
            trained.append(_FormulaError(points[: len(cases)], log_ratios))
        # A setup that was not simulated takes the nearest correction. Its error then includes how
        # much the corrections differ between setups.
        between = float(np.std([one.at(points[:1]) for one in trained]))
        self._corrections = []
        for index, setup in enumerate(self._setups):
            nearest = min(range(len(trained)), key=lambda at: setup.doublings_to(self._setups[at]))
            is_trained = index < len(trained)
            self._corrections.append(trained[index if is_trained else nearest])
            self.errors[index] = math.hypot(self._corrections[-1].error, between * (not is_trained))


def _plans(by_setup: Sequence[Sequence[Specs]], task_budget: int) -> list[list[Case]]:
    plans, tasks_left = [], float(_MOST_BUDGETS * task_budget)
    for specs in by_setup:
        tasks = fmean(job.maps + job.reduces for job, _ in specs)
        count = max(1, min(len(specs), int(task_budget / len(by_setup) / tasks)))
        seeds = _seeds(specs[0].job, count)
        plans.append([(*one, seed) for one, seed in zip(specs, seeds, strict=False)])
        if (tasks_left := tasks_left - count * tasks) < 0:
            break
    return plans


def _runs_with_one_seed(runs: int) -> int:
    """The first runs share a seed, so that they differ only by their parameters."""
    common = runs - runs // _RUNS_A_FRESH_SEED
    return common if common >= _FEWEST_POINTS_FOR_A_TREND else 0


def _seeds(job: JobSpec, runs: int) -> list[int]:
    """With too few stragglers in these runs, the fit would blame their delay on something else."""
    common = _runs_with_one_seed(runs)
    if not job.straggler_rate or job.stages:
        return [0] * common + list(range(1 + common, 1 + runs))
    delays_s = np.array([likely_straggling_s(job, seed) for seed in range(_SEEDS_TO_CHOOSE_FROM)])
    usual = int(evenly_by_rank(delays_s, 1)[0])
    return [usual] * common + [int(seed) for seed in evenly_by_rank(delays_s, runs - common)]


def _usual_luck(specs: Sequence[Specs]) -> Array:
    """What the reducers' draws usually add to the logs of the formula's times."""
    drawn = log_formula_times(with_drawn_reducers(*one, seed) for seed, one in enumerate(specs))
    luck: Array = np.median(drawn - log_formula_times(specs), axis=0)
    return luck
