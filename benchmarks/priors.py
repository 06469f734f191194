"""How much of the accuracy on the public series comes from having chosen the priors on them.

    .venv/bin/python -m benchmarks.accuracy priors

Each job is left out in turn. The best of the candidate priors is chosen on the other jobs, and
scored on that one. To afford so many fits, importance sampling takes the place of MCMC, and the
emulator's formula takes the place of the simulator.
"""

import math
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import norm, qmc

from benchmarks.series import all_series, job_of, largest_seen, scores, summary
from mrscale.calibration.evidence.assumptions import assumed_for_table
from mrscale.calibration.models.times_model import (
    DIMENSIONS,
    LOG_LEVEL_DEVIATION,
    USUAL_TABLE_PRIOR,
    TablePrior,
    TimesModel,
)
from mrscale.forecast.correction import Correction
from mrscale.forecast.discrepancy import Discrepancy, DiscrepancyPosterior
from mrscale.forecast.discrepancy_prior import PRIOR_FOR_A_TABLE, DiscrepancyPrior
from mrscale.forecast.emulator.formula import log_formula_times
from mrscale.forecast.setup import Setup
from mrscale.profile.parameters import DEFAULT_PARAMETERS
from mrscale.profile.settings import NO_SETTINGS

POINTS = norm.ppf(qmc.Sobol(DIMENSIONS, seed=0).random(2048))
SAMPLES, LEVEL_PROPOSAL = 60, 0.08
TABLE_PRIORS = [TablePrior(*one) for one in product((0.05, 0.1, 0.2), (0.0, 25.0, 50.0))]
ERRATIC_ODDS = (None, (0.03, 1.0), (0.03, 2.0), (0.03, 4.0))
DISCREPANCY_PRIORS = [
    replace(PRIOR_FOR_A_TABLE, erratic_odds=erratic, smallest_size_cliff_odds=odds, walk_share=walk)
    for erratic, odds, walk in product(ERRATIC_ODDS, (0.01, 0.3), (0.4, 1.0))
]


@cache
def curves(sizes: tuple[int, ...], reference: int, makespan_s: float, prior: TablePrior):
    """For each point: the log of its time at each size, over its time at the reference."""
    given = DEFAULT_PARAMETERS | assumed_for_table(NO_SETTINGS, shared_host=False).settings
    model = TimesModel(reference, makespan_s, given, NO_SETTINGS, prior)
    samples = (model.parameters(np.array([0, *point[1:]])) for point in POINTS)
    logs = np.array([log_formula_times(map(one.on, sizes))[:, 0] for one in samples])
    return logs - logs[:, [sizes.index(reference)]]


def forecast(runs: pd.DataFrame, table: TablePrior, prior: DiscrepancyPrior) -> pd.DataFrame:
    sizes, reference = tuple(sorted(set(runs.nodes))), largest_seen(runs)
    seen, count = runs[runs.nodes <= reference], sizes.index(reference) + 1
    setups = [Setup(nodes) for nodes in sizes[:count][::-1]]
    places = [setups.index(Setup(nodes)) for nodes in seen.nodes]
    discrepancy = Discrepancy(setups, places, list(seen.makespan_s), 0.01, prior)
    levels = LEVEL_PROPOSAL * POINTS[:, :1]
    rounded_s = 2.0 ** round(discrepancy.means[0] / math.log(2))  # so that series share curves
    logs = discrepancy.means[0] + levels + curves(sizes, reference, rounded_s, table)
    fitted = logs[:, :count][:, ::-1]
    weights = discrepancy.log_likelihoods(fitted)
    weights += (POINTS[:, 0] ** 2 - (levels[:, 0] / LOG_LEVEL_DEVIATION) ** 2) / 2
    ranked = np.argsort(logs[:, -1])  # as the fit does, so that few samples cover the forecasts
    sums = np.cumsum(np.exp(weights - weights.max())[ranked])
    chosen = ranked[np.searchsorted(sums, (np.arange(SAMPLES) + 0.5) / SAMPLES * sums[-1])]
    posterior, rows = DiscrepancyPosterior(discrepancy, fitted[chosen]), {}
    for place, nodes in enumerate(sizes):
        means, covariances = posterior.at([Setup(nodes)])
        correction = Correction(means[..., 0], covariances[..., 0, 0], posterior.noises)
        draws = logs[chosen, place, None] + correction.log_factors(0.0)
        rows[nodes] = np.exp(np.percentile(draws, [50, 5, 95]))
    return pd.DataFrame(rows, index=["makespan_s", "low_s", "high_s"]).T


def scored(table: TablePrior, priors: list[DiscrepancyPrior]) -> list[pd.DataFrame]:
    def score(runs: pd.DataFrame, prior: DiscrepancyPrior) -> dict[str, float]:
        unseen = runs[runs.nodes > largest_seen(runs)]
        return scores(forecast(runs, table, prior).loc[unseen.nodes.unique()], unseen)

    series = all_series()
    return [pd.DataFrame({k: score(v, prior) for k, v in series.items()}).T for prior in priors]


def best_prior(errors_by_job: pd.DataFrame) -> int:
    """Hadoop and Spark count equally."""
    return sum(errors_by_job.filter(like=one).mean(axis=1) for one in ("scout", "c3o")).idxmin()


def described(table: TablePrior, prior: DiscrepancyPrior) -> str:
    return (
        f"serial share {table.mean_serial_share}, start-up {table.median_start_up_s:.0f} s, "
        f"erratic odds {prior.erratic_odds}, cliff odds {prior.smallest_size_cliff_odds}, "
        f"walk {prior.walk_share}"
    )


def priors() -> None:
    groups = Parallel(n_jobs=-1)(delayed(scored)(one, DISCREPANCY_PRIORS) for one in TABLE_PRIORS)
    tables = [table for group in groups for table in group]
    names = list(product(TABLE_PRIORS, DISCREPANCY_PRIORS))
    jobs = tables[0].index.map(job_of)
    by_job = pd.DataFrame([table.mrscale.groupby(jobs).mean() for table in tables])
    by_job = by_job.reset_index(drop=True).filter(regex="^(scout|c3o)")
    left_out = []
    for job in by_job:
        best = best_prior(by_job.drop(columns=job))
        left_out.append(tables[best][jobs == job])
        print(f"Without {job}: {described(*names[best])}; on it {by_job[job][best]:.1f} %")
    print(f"With all jobs: {described(*names[best_prior(by_job)])}")
    shipped = tables[names.index((USUAL_TABLE_PRIOR, PRIOR_FOR_A_TABLE))]
    print(f"The shipped priors; median / mean error in %:\n{summary(shipped, ['mrscale'])}")
    print(f"The best of {len(tables)} priors on the other jobs:")
    print(summary(pd.concat(left_out), ["mrscale"]))
