"""Simulated runs of one job on one cluster size, across the profile's posterior samples.

Each member of the ensemble is a posterior sample with a seed. A small job is simulated for every
member. A large job is simulated for a few, and the emulator gives the others, but only if it
predicts held-out runs well. If it does not, more members are simulated, and only those count.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from random import Random
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from mrscale.forecast.arrays import Array, evenly_by_rank, from_log_s, log_times
from mrscale.forecast.correction import Correction
from mrscale.forecast.draws import Draws
from mrscale.forecast.emulator.formula import log_formula_times, with_drawn_reducers
from mrscale.forecast.emulator.regression import Regression
from mrscale.forecast.emulator.straggling import likely_straggling_s
from mrscale.profile.parameters import Specs
from mrscale_sim.spec import JobSpec, Platform
from mrscale_sim.sweep import Case, Summary, sweep

# The emulator is used if its held-out errors put its forecast this close to the simulator's, in
# the log of the makespan and with 90 % confidence.
EMULATOR_TOLERANCE = 0.03
_BOOTSTRAPS = 40

# Members are ranked by the formula. Each round of runs halves the gaps between simulated ranks.
MEMBERS = 129
_RUN_COUNTS = (1, 3, 5, 9, 17, 33, 65, MEMBERS)
_FEWEST_RUNS_FOR_A_CHECK = 3
# A fault or a slow node holds up only some runs, so a few runs can agree by chance.
_FEWEST_RUNS_WITH_FAULTS = 33
# Where reducers and stragglers vary the time more than this, members are picked from more seeds.
_LARGE_LUCK, _SEEDS_A_MEMBER = 0.05, 5
_HEARTBEAT_JITTER = 0.1

# Budgets count simulated tasks, not seconds, so a slower machine gives the same forecast.
_FIRST_TASKS = 10_000
_MOST_TASKS, _MOST_TASKS_WITH_FAULTS = 200_000, 400_000
_RUNS_ALWAYS_AFFORDED = 9


class Ensemble:
    """It plans its runs, and `simulate_ensembles` makes them."""

    def __init__(
        self,
        samples: Sequence[Specs],
        task_budget: float | None = None,
        members: int = MEMBERS,
        correction: Correction | None = None,
        most_budgets: int = 1,
    ) -> None:
        """With `task_budget`, it makes a round of about so many tasks, and at least one run.

        If the emulator then fails its check, it goes on up to `most_budgets` times as many.
        """
        self._sample_logs = log_formula_times(samples)[:, 0]
        self.correction = correction or Correction.none(len(samples))
        self._shifts = self.correction.shifts
        chosen, cases, logs = self._candidates(samples, members)
        is_rough = task_budget and most_budgets == 1
        ranked = logs if is_rough else _with_stragglers(logs, cases)
        if np.std(ranked - self._sample_logs[chosen]) > _LARGE_LUCK and not is_rough:
            chosen, cases, logs = self._candidates(samples, _SEEDS_A_MEMBER * members)
            ranked = _with_stragglers(logs, cases)
        in_turn = evenly_by_rank(ranked + self._shifts[chosen], members)[_ranks_in_turn(members)]
        self._cases: list[Case] = [cases[member] for member in in_turn]
        self._member_logs, self._member_samples = logs[in_turn], chosen[in_turn]
        tasks = fmean(job.maps + job.reduces for job, _ in samples)
        first = max(_FEWEST_RUNS_FOR_A_CHECK, _FIRST_TASKS / tasks)
        self._has_faults = has_faults(*samples[0])
        most_tasks = _MOST_TASKS_WITH_FAULTS if self._has_faults else _MOST_TASKS
        most = max(_RUNS_ALWAYS_AFFORDED, most_tasks / tasks)
        if task_budget:
            first, most = task_budget / tasks, most_budgets * task_budget / tasks
        self._first_runs, self._most_runs = (_run_count(min(members, n)) for n in (first, most))
        self._runs_for_a_check = _FEWEST_RUNS_FOR_A_CHECK
        if self._has_faults:
            affordable = max(_RUNS_ALWAYS_AFFORDED, self._most_runs)
            self._runs_for_a_check = min(_FEWEST_RUNS_WITH_FAULTS, affordable)
            if not task_budget:  # one large round keeps all cores busy
                self._first_runs = max(self._first_runs, min(members, self._runs_for_a_check))
        self.runs: list[Summary] = []

    def _candidates(
        self, samples: Sequence[Specs], count: int
    ) -> tuple[NDArray[np.intp], list[Case], Array]:
        """So many samples, each with a seed, and the logs of their makespans by the formula."""
        chosen = evenly_by_rank(self._sample_logs + self._shifts, count)
        cases = [_case(samples[at], seed) for seed, at in enumerate(chosen)]
        logs = log_formula_times(with_drawn_reducers(*case) for case in cases)[:, 0]
        luck = logs - self._sample_logs[chosen]
        self._reducer_noise, self._usual_luck = float(np.std(luck)), float(np.median(luck))
        return chosen, cases, logs

    def planned_runs(self) -> list[Case]:
        """Empty once more runs are not needed, or cost too much."""
        done = len(self.runs)
        if done and (self.emulator_is_accurate or done >= self._most_runs):
            return []
        return self._cases[done : max(done + 2, 2 * done - 1) if done else self._first_runs]

    def add(self, runs: Sequence[Summary]) -> None:
        self.runs += runs
        self._simulated_logs = log_times(self.runs)[:, 0]
        formula = self._member_logs[: len(self.runs)]
        self._regression = Regression(formula[:, None], self._simulated_logs - formula)
        is_checked = len(self.runs) >= self._runs_for_a_check
        self.emulator_is_accurate = is_checked and self._emulator_error() <= EMULATOR_TOLERANCE

    def _emulator_error(self) -> float:
        """Of its median and of the ends of its range, from its errors on held-out runs."""
        errors = self._regression.held_out_errors
        members = self._emulated(self._member_logs) + self._shifts[self._member_samples]
        runs = len(errors)
        resampled = [errors, *np.random.default_rng(0).choice(errors, (_BOOTSTRAPS, runs))]
        sums = (members[:, None] + np.array(resampled)[:, None]).reshape(len(resampled), -1)
        own, *others = np.percentile(np.sort(sums), (5, 50, 95), axis=1).T
        by_bootstrap = np.percentile(np.abs(others - own).max(axis=1), 90)
        # A bootstrap of very few runs is too hopeful, and Student's t is not.
        by_t = stdtrit(runs - 1, 0.95) * self._regression.held_out_error / math.sqrt(runs)
        return float(max(by_bootstrap, by_t))

    @property
    def sampling_noise(self) -> float:
        """How much the log of a run's makespan differs from the emulator's for its sample."""
        return math.hypot(self._reducer_noise, self._regression.held_out_error)

    def emulated_log_makespans(self) -> Array:
        """For each sample."""
        return self._emulated(self._sample_logs + self._usual_luck)

    @property
    def formula_error(self) -> float:
        """How far the formula alone is from the simulator for the first sample, as a share."""
        return math.expm1(abs(self.emulated_log_makespans()[0] - self._sample_logs[0]))

    def draws(self, *, rough: bool = False, corrected: bool = True) -> Draws:
        """`rough` uses the emulator even if it fails its check, so it is not for users to see."""
        logs = self._simulated_logs[:, None]
        if len(self.runs) < len(self._cases) and (rough or self.emulator_is_accurate):
            logs = np.add.outer(self._emulated(self._member_logs), self._regression.held_out_errors)
        elif len(self.runs) < len(self._cases):
            logs = _widened(logs)
        if corrected:
            samples, noise = self._member_samples[: len(logs)], self.sampling_noise
            most_noise = float(self.correction.noises.mean())
            if (
                self.correction.limits_sampling_noise
                and noise > most_noise
                and not self._has_faults
            ):
                usual = self.emulated_log_makespans()[samples, None]
                logs, noise = usual + (logs - usual) * most_noise / noise, most_noise
            logs = logs[:, :, None] + self.correction.log_factors(noise)[samples, None]
        tasks = sum(job.maps + job.reduces for job, _, _ in self._cases[: len(self.runs)])
        return Draws.of(from_log_s(logs), tasks)

    def phases_s(self, makespan_s: float) -> tuple[float, float]:
        """The map and reduce phases of a run of this length, by their simulated shares."""
        shares = np.median(
            [np.array([run.map_s, run.reduce_s]) / (run.makespan_s or 1) for run in self.runs], 0
        )
        return float(shares[0] * makespan_s), float(shares[1] * makespan_s)

    def _emulated(self, formula_logs: Array) -> Array:
        return formula_logs + self._regression.predict(formula_logs[:, None])


def simulate_ensembles(ensembles: Sequence[Ensemble]) -> Iterator[Ensemble]:
    """Makes all the runs that they need, and yields each ensemble when it is complete."""
    unfinished = list(ensembles)
    while unfinished:
        # All go into one sweep, so that no core waits for another.
        plans = [ensemble.planned_runs() for ensemble in unfinished]
        runs = sweep([case for plan in plans for case in plan])
        for ensemble, plan in zip(unfinished, plans, strict=True):
            ensemble.add(list(islice(runs, len(plan))))
            if not ensemble.planned_runs():
                yield ensemble
        unfinished = [ensemble for ensemble in unfinished if ensemble.planned_runs()]


def _case(specs: Specs, seed: int) -> Case:
    """Tasks of equal length end on the same heartbeat in every run, and get the same nodes.

    Real heartbeats are not that exact. Fewer than half of the members vary, so the median stays.
    """
    job, platform = specs
    if not job.map_spread and seed % 5 in (1, 3):
        factor = 1 + _HEARTBEAT_JITTER * Random(seed).uniform(-1, 1)
        platform = replace(platform, heartbeat_s=factor * platform.heartbeat_s)
    return job, platform, seed


def _with_stragglers(logs: Array, cases: Sequence[Case]) -> Array:
    """Only to rank the cases, so that a few runs hold rare stragglers in their true proportion."""
    delays_s = [likely_straggling_s(job, seed) for job, _, seed in cases]
    ranked: Array = np.log(np.exp(logs) + delays_s)
    return ranked


def _widened(logs: Array) -> Array:
    """The percentiles of a few runs lie too close together to hold 90 % of further runs.

    So each run moves outwards, to the quantile that its rank has among further runs.
    """
    ranks = logs.argsort(axis=0).argsort(axis=0)
    widened: Array = np.quantile(logs, ranks / max(1, len(logs) - 1), method="weibull")
    return widened


def has_faults(job: JobSpec, platform: Platform) -> bool:
    has_unequal_nodes = len(set(platform.node_speeds)) > 1
    return any((job.straggler_rate, job.failure_rate, platform.node_failures_s, has_unequal_nodes))


@cache
def _ranks_in_turn(members: int) -> list[int]:
    """The median, the 5th and 95th percentiles, and then ranks that halve the gaps."""
    low, last = round(0.05 * (members - 1)), members - 1
    middle, *others = sorted(range(1, last), key=lambda rank: -(rank & -rank))
    ends = {low: 0, last - low: last}
    return [middle, low, last - low, *(ends.get(rank, rank) for rank in others)]


def _run_count(most: float) -> int:
    return max((count for count in _RUN_COUNTS if count <= most), default=_RUN_COUNTS[0])
