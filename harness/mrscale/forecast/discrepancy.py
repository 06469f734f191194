"""Model discrepancy: how far real runs are from the simulator. The fit and the forecast share it.

The log of a run's makespan is the simulator's, plus the discrepancy, plus the run's own noise. The
discrepancy is a Gaussian process over the doublings of nodes, input, split size and reducers. It
has a level, a random walk, and a trend that fades soon or late. The runs may also hold one anomaly:
an outlier, or a cliff between two cluster sizes, as when the data starts to fit in memory. Each
node type has a level of its own too, because cores alone do not say how fast a machine is.

The sizes of the noise and of the discrepancy are unknown. They are summed over a grid, and the rest
is Gaussian, so none of this adds a dimension to the sampler's space.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrscale.forecast.arrays import Array
from mrscale.forecast.discrepancy_prior import NOISES, USUAL_PRIOR, DiscrepancyPrior
from mrscale.forecast.setup import Setup

# All sizes in this module are standard deviations of the log of a makespan.
_ANOMALY_SIZES = (0.3, 1.5)
# Keeps the covariance invertible when two setups are almost the same.
_LEAST_SETUP_ERROR = 0.005
DRAWS_A_SAMPLE = 48


class _Anomaly(NamedTuple):
    odds: float
    run: int = -1  # an outlier has only this
    below_nodes: float = 0  # a cliff lies between these two sizes
    above_nodes: float = 0
    moves_larger: bool = False  # or else it moves the smaller sizes

    def cliff_share(self, nodes: float) -> float:
        """How much of the cliff's height the runs on so many nodes get."""
        if self.run >= 0:
            return 0.0
        passed = math.log(nodes / self.below_nodes) / math.log(self.above_nodes / self.below_nodes)
        passed = min(1.0, max(0.0, passed))
        return passed if self.moves_larger else 1 - passed


class Discrepancy:
    """It works on the setups' means, so its cost does not grow with the repeats.

    Below, `simulated` has a row for each set of parameters, with its log makespan at each setup.
    A cell is one pair of a kernel and a noise on the grid.
    """

    def __init__(
        self,
        setups: Sequence[Setup],
        setup_of_run: Sequence[int],
        makespans_s: Sequence[float],
        setup_errors: Array | float = 0.0,
        prior: DiscrepancyPrior = USUAL_PRIOR,
    ) -> None:
        """The first setup is the reference. `setup_errors` are those of `simulated`."""
        self.setups, self.prior, self._run_count = setups, prior, len(makespans_s)
        of_run, logs = np.array(setup_of_run), np.log(makespans_s)
        repeats = np.bincount(of_run)
        self.means = np.bincount(of_run, logs) / repeats
        deviations = logs - self.means[of_run]
        scales = [kernel.scale for kernel in prior.kernels]
        self.noises, self.scales = (grid.ravel() for grid in np.meshgrid(NOISES, scales))
        variances = self.noises[:, None] ** 2
        own = variances / repeats + np.square(setup_errors) + _LEAST_SETUP_ERROR**2
        covariances = self.covariances(setups, setups)
        covariances += own[:, :, None] * np.eye(len(setups))
        self.precisions = np.linalg.inv(covariances)
        self._cell_logs = (
            (len(setups) - len(logs)) * np.log(self.noises)
            - (deviations @ deviations) / self.noises**2 / 2
            - (np.linalg.slogdet(covariances)[1] + np.log(repeats).sum()) / 2
        )
        self._slope_weights = _slope_weights(setups)
        # An anomaly adds one direction to the covariance, so it needs no inversion of its own.
        kinds = [*_outliers(of_run, logs, prior), *_cliffs(setups, prior)]
        self.anomalies = kinds * len(_ANOMALY_SIZES)
        sizes = np.repeat(_ANOMALY_SIZES, len(kinds))
        runs = np.array([one.run for one in self.anomalies])
        shares = np.where(runs >= 0, 1 / repeats[of_run[runs]], 0.0)
        self.directions = self.cliff_shares(setups)  # how each moves the setups' means
        self.directions[of_run[runs], np.arange(len(runs))] += shares
        pulls = self.precisions @ self.directions
        self.height_precisions = (pulls * self.directions).sum(axis=1) + 1 / sizes**2
        self.height_precisions += (runs >= 0) * (1 - shares) / variances
        odds = np.array([one.odds for one in self.anomalies]) / len(_ANOMALY_SIZES)
        anomaly_logs = np.log(odds) - np.log(self.height_precisions * sizes**2) / 2
        # The last pull is that of the repeats, which no residual changes.
        pulls = np.array([*pulls.swapaxes(0, 1), (runs >= 0) * deviations[runs] / variances])
        self._pulls = np.insert(pulls / np.sqrt(2 * self.height_precisions), 0, 0.0, axis=-1)
        self._anomaly_logs = np.insert(anomaly_logs, 0, 0.0, axis=-1)

    def log_likelihoods(self, simulated: Array) -> Array:
        """For each row, up to a constant."""
        logs = self.joint_logs(simulated)
        most = logs.max(axis=(1, 2))
        logs -= most[:, None, None]
        # Far smaller terms add nothing, and are slow to compute.
        terms = np.exp(logs.clip(-30, out=logs), out=logs)
        likelihoods: Array = most + np.log(terms.sum(axis=(1, 2)))
        return likelihoods

    def joint_logs(self, simulated: Array) -> Array:
        """The log density, by row, cell and anomaly. One more entry, for no anomaly, is first."""
        residuals = self.means - simulated
        misfits = ((residuals @ self.precisions) * residuals).sum(axis=2).T
        steepness = None if self._slope_weights is None else -simulated @ self._slope_weights
        cell_logs = self.prior.cell_logs(steepness) + self._cell_logs - misfits / 2
        # In place, because a fit spends much of its time on arrays of this size.
        logs = self._scores(simulated)
        logs *= logs
        logs += self._anomaly_logs
        logs += cell_logs[:, :, None]
        return logs

    def heights(self, simulated: Array) -> Array:
        """The mean height of the anomaly, by row, cell and anomaly."""
        heights: Array = self._scores(simulated)[:, :, 1:] * np.sqrt(2 / self.height_precisions)
        return heights

    def _scores(self, simulated: Array) -> Array:
        """Their squares are what each anomaly explains of the log density."""
        residuals = np.column_stack([self.means - simulated, np.ones(len(simulated))])
        return np.tensordot(residuals, self._pulls, axes=1)

    def covariances(self, some: Sequence[Setup], others: Sequence[Setup]) -> Array:
        """For each cell."""
        here, there = (
            np.array([one.doublings_from(self.setups[0]) for one in group])
            for group in (some, others)
        )
        away = self._variogram(here[:, None]) + self._variogram(there[None])
        kernel = (1 + (away - self._variogram(here[:, None] - there)) / 2).repeat(len(NOISES), 0)
        of_some, of_others = (self._type_variogram(one, self.setups[:1]) for one in (some, others))
        of_types = (of_some + of_others.T - self._type_variogram(some, others)) / 2
        covariances: Array = self.scales[:, None, None] ** 2 * kernel + of_types
        return covariances

    def cliff_shares(self, setups: Sequence[Setup]) -> Array:
        """By setup and anomaly."""
        sizes = [at.nodes_like(self.setups[0]) for at in setups]
        return np.array([[one.cliff_share(nodes) for one in self.anomalies] for nodes in sizes])

    def outlier_chances(self, simulated: Array) -> Array:
        """For each run."""
        logs = self.joint_logs(simulated)
        chances = _normalised(logs).sum(axis=1).mean(axis=0)[1:]
        runs = np.array([one.run for one in self.anomalies])
        return np.bincount(runs[runs >= 0], chances[runs >= 0], self._run_count).astype(float)

    def _variogram(self, doublings: Array) -> Array:
        """By kernel, the variance of the change over a matrix of doublings of each kind."""
        reach = np.reshape([one.trend_doublings for one in self.prior.kernels], (-1, 1, 1, 1))
        apart = np.abs(doublings)
        trend = 2 * reach**2 * (apart / reach + np.expm1(-apart / reach))
        variances: Array = (self.prior.walk_share**2 * apart + trend).sum(axis=-1)
        return variances

    def _type_variogram(self, some: Sequence[Setup], others: Sequence[Setup]) -> Array:
        """The variance of the change from one node type to another."""

        def between(one: Setup, other: Setup) -> float:
            if not one.has_other_nodes_than(other):
                return 0.0
            doublings = abs(math.log2(one.nodes_like(other) / one.nodes))
            return self.prior.node_type_scale**2 + doublings * self.prior.node_size_scale**2

        return np.array([[between(one, other) for other in others] for one in some])


class DiscrepancyPosterior:
    """The discrepancy given the runs. Each row gets equally likely draws of a cell and an anomaly.

    Given those, the discrepancy at any setup is Gaussian.
    """

    def __init__(self, discrepancy: Discrepancy, simulated: Array) -> None:
        self._model, self._residuals = discrepancy, discrepancy.means - simulated
        logs, heights = discrepancy.joint_logs(simulated), discrepancy.heights(simulated)
        sums = np.cumsum(_normalised(logs).reshape(len(logs), -1), axis=1)
        places = np.array(
            [np.searchsorted(row, _strata(index) * row[-1]) for index, row in enumerate(sums)]
        )
        self._cells, anomalies = np.divmod(places, logs.shape[2])
        self._rows = np.arange(len(logs))[:, None]
        self._anomalies, has_one = (anomalies - 1).clip(0), anomalies > 0
        self._heights = has_one * heights[self._rows, self._cells, self._anomalies]
        self._height_variances = (
            has_one / discrepancy.height_precisions[self._cells, self._anomalies]
        )
        self.noises: Array = discrepancy.noises[self._cells]
        self.scales: Array = discrepancy.scales[self._cells]

    def at(self, setups: Sequence[Setup]) -> tuple[Array, Array]:
        """By row and draw: the means at these setups, and their covariance matrix."""
        model = self._model
        between = model.covariances(setups, model.setups)
        weights = between @ model.precisions
        covariances = model.covariances(setups, setups) - weights @ between.swapaxes(1, 2)
        effects = model.cliff_shares(setups) - weights @ model.directions
        effects = effects[self._cells, :, self._anomalies]
        means = (weights @ self._residuals.T)[self._cells, :, self._rows]
        spread = (
            self._height_variances[..., None, None] * effects[..., None] * effects[..., None, :]
        )
        return means + effects * self._heights[..., None], covariances[self._cells] + spread


def _slope_weights(setups: Sequence[Setup]) -> Array | None:
    """Times the setups' logs, they give the slope over about the last doubling of the nodes.

    That is for the input and node type which were measured on the most sizes.
    """
    series = dict[Setup, dict[int, int]]()
    for place, one in enumerate(setups):
        series.setdefault(one._replace(nodes=0, reduces=None), {}).setdefault(one.nodes, place)
    places = max(series.values(), key=len)
    *smaller, largest = sorted(places)
    if not smaller:
        return None
    other = min(smaller, key=lambda nodes: abs(math.log2(largest / nodes) - 1))
    weights = np.zeros(len(setups))
    weights[[places[largest], places[other]]] = 1, -1
    return weights / math.log(largest / other)


def _outliers(of_run: NDArray[np.intp], logs: Array, prior: DiscrepancyPrior) -> list[_Anomaly]:
    """Only a setup's longest or shortest run can be one."""
    suspects = set[int]()
    for setup in range(of_run.max() + 1):
        runs = np.flatnonzero(of_run == setup)
        suspects |= {int(runs[logs[runs].argmin()]), int(runs[logs[runs].argmax()])}
    return [_Anomaly(prior.outlier_odds, run) for run in sorted(suspects)]


def _cliffs(setups: Sequence[Setup], prior: DiscrepancyPrior) -> list[_Anomaly]:
    sizes, cliffs = sorted({one.nodes_like(setups[0]) for one in setups}), []
    for place in range(len(sizes) - 1):
        odds, (below, above) = prior.cliff_odds / (len(sizes) - 1) / 2, sizes[place : place + 2]
        smaller_odds = odds if place else prior.smallest_size_cliff_odds
        cliffs += [_Anomaly(smaller_odds, -1, below, above), _Anomaly(odds, -1, below, above, True)]
    return cliffs


def _normalised(logs: Array) -> Array:
    """Each row's chances."""
    terms = np.exp(logs - logs.max(axis=(1, 2), keepdims=True))
    chances: Array = terms / terms.sum(axis=(1, 2), keepdims=True)
    return chances


def _strata(row: int) -> Array:
    """Evenly spaced shares. The golden ratio shifts each row's, so that rows miss no rare case."""
    return (np.arange(DRAWS_A_SAMPLE) + (0.5 + 0.618034 * row) % 1) / DRAWS_A_SAMPLE
