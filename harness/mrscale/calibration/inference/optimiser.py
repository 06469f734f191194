"""Derivative-free minimisation. A point's coordinates are standard deviations of their priors.

Tasks come in waves and start on heartbeats, so a makespan is a staircase with no useful gradient.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtri
from scipy.stats import qmc

from mrscale.forecast.arrays import Array

Loss = Callable[[Array], float]
Optimiser = Literal["hypercube", "bayesian"]

_BOUND = 4.0
_EXPLORED_SHARE = (0.01, 0.99)  # of each prior


@dataclass(frozen=True)
class SearchPlan:
    """How the evaluations are spent."""

    optimiser: Optimiser
    explored: int
    starts: int
    per_start: int


# benchmarks/optimisers.py compares these with other plans.
SEARCH_PLANS = {
    "hypercube": SearchPlan("hypercube", explored=120, starts=3, per_start=60),
    "bayesian": SearchPlan("bayesian", explored=30, starts=3, per_start=60),
}


def search(loss: Loss, dimensions: int, plan: SearchPlan, seed: int) -> list[Array]:
    """Explores, then descends from the best few points. Gives all of these, the best first."""
    explored = sorted(_explore(loss, dimensions, plan, seed), key=loss)
    optima = [_descend(loss, start, plan.per_start) for start in explored[: plan.starts]]
    return sorted(optima, key=loss) + explored


def _explore(loss: Loss, dimensions: int, plan: SearchPlan, seed: int) -> Array:
    if plan.optimiser == "hypercube":
        shares = qmc.LatinHypercube(dimensions, seed=seed).random(plan.explored)
        shares = qmc.scale(shares, *_EXPLORED_SHARE)
    else:
        from skopt import gp_minimize  # here, as the import is slow

        with warnings.catch_warnings(action="ignore", category=UserWarning):  # repeated points
            shares = gp_minimize(
                # The loss spans orders of magnitude, which a Gaussian process can't follow.
                lambda point: float(np.arcsinh(loss(ndtri(point)))),
                [_EXPLORED_SHARE] * dimensions,
                n_calls=plan.explored,
                acq_optimizer="sampling",
                random_state=seed,
            ).x_iters
    points: Array = ndtri(shares)
    return points


def _descend(loss: Loss, start: Array, evaluations: int) -> Array:
    options = {"maxfev": evaluations, "initial_tr_radius": 0.5, "final_tr_radius": 1e-2}
    bounds = [(-_BOUND, _BOUND)] * len(start)
    point: Array = minimize(loss, start, method="COBYQA", bounds=bounds, options=options).x
    return point
