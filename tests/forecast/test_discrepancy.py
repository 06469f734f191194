"""The discrepancy's shortcuts, beside the same sums over every run's full covariance matrix."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from mrscale.forecast import discrepancy as module
from mrscale.forecast import discrepancy_prior
from mrscale.forecast.discrepancy import Discrepancy, DiscrepancyPosterior
from mrscale.forecast.discrepancy_prior import DiscrepancyPrior, Kernel, prior_for
from mrscale.forecast.setup import Setup

SETUPS, SETUP_OF_RUN = [Setup(8), Setup(4), Setup(1)], np.array([0, 0, 1, 2, 2])
ERRORS, SIMULATED = np.array([0.01, 0, 0.04]), np.array([[0.0, 0.02, -0.01]])
PRIOR = DiscrepancyPrior(kernels=(Kernel(odds=1, scale=0.05),))


@pytest.fixture
def one_noise(monkeypatch):
    for one in (module, discrepancy_prior):
        monkeypatch.setattr(one, "NOISES", np.array([0.03]))


def written_out(logs):
    """For no anomaly and for each one: its density, and its mean discrepancy on 2 nodes."""
    doublings = np.array([0, 0, 1, 3, 3, 2])

    def variogram(apart):
        return 0.4**2 * apart + 2 * (apart - 1 + np.exp(-apart))

    apart = abs(np.subtract.outer(doublings, doublings))
    usual = 0.05**2 * (1 + (np.add.outer(*[variogram(doublings)] * 2) - variogram(apart)) / 2)
    usual[:5, :5] += np.diag(ERRORS**2 + 0.005**2)[np.ix_(SETUP_OF_RUN, SETUP_OF_RUN)]
    usual[:5, :5] += 0.03**2 * np.eye(5)
    first, second = np.array([0, 0, 0, 1, 1, 0.5]), np.array([0, 0, 1, 1, 1, 1])
    anomalies = [(0.02, np.eye(6)[run]) for run in range(5)]
    anomalies += [(0.3, first), (0.0025, 1 - first), (0.0025, second), (0.0025, 1 - second)]
    cases = [(1.0, usual)] + [
        (odds / 2, usual + size**2 * np.outer(direction, direction))
        for size in (0.3, 1.5)
        for odds, direction in anomalies
    ]
    residuals = logs - SIMULATED[0, SETUP_OF_RUN]
    densities = [odds * multivariate_normal(cov=one[:5, :5]).pdf(residuals) for odds, one in cases]
    means = [one[5, :5] @ np.linalg.solve(one[:5, :5], residuals) for _, one in cases]
    return np.array(densities), np.array(means)


@pytest.mark.parametrize(
    "logs", [[0.01, -0.02, 0.05, 0.1, 0.07], [0.01, 0.9, 0.05, 0.1, 0.07], [0, 0.02, 0, 1, 1.03]]
)
def test_the_likelihood_and_the_correction_are_those_of_the_full_covariance_matrix(logs, one_noise):
    densities, means = written_out(np.array(logs))
    chances = densities / densities.sum()
    discrepancy = Discrepancy(SETUPS, SETUP_OF_RUN, np.exp(logs), ERRORS, PRIOR)
    odds = 1 + 2  # of steady and of erratic runs, which share the one noise
    found = discrepancy.log_likelihoods(SIMULATED)[0]
    assert found == pytest.approx(np.log(odds * densities.sum()) + 2.5 * np.log(2 * np.pi))
    assert discrepancy.outlier_chances(SIMULATED) == pytest.approx(chances[1:6] + chances[10:15])
    drawn, _ = DiscrepancyPosterior(discrepancy, SIMULATED.repeat(50, 0)).at([Setup(2)])
    assert drawn.mean() == pytest.approx(chances @ means, abs=0.002)


def log_odds_of_a_plateau(scatter, **evidence):
    """Against linear scaling. Each curve goes through the means of its own runs."""
    setups, of_run = [Setup(8), Setup(6), Setup(4)], np.repeat([0, 1, 2], 8)
    likelihoods = []
    for curve in (np.zeros(3), np.log([1, 8 / 6, 2])):
        logs = curve[of_run] + scatter * np.resize([-1, 1], len(of_run))
        discrepancy = Discrepancy(setups, of_run, np.exp(logs), prior=prior_for(**evidence))
        likelihoods.append(discrepancy.log_likelihoods(curve[None])[0])
    return likelihoods[0] - likelihoods[1]


def test_only_an_erratic_table_from_dedicated_nodes_needs_more_evidence_for_a_plateau():
    table = {"is_table": True, "shared_host": False}
    assert log_odds_of_a_plateau(0.2, **table) < -np.log(20)
    assert log_odds_of_a_plateau(0.008, **table) == pytest.approx(0, abs=0.01)
    assert log_odds_of_a_plateau(0.2, is_table=True, shared_host=True) == pytest.approx(0)
    assert log_odds_of_a_plateau(0.2, is_table=False, shared_host=False) == pytest.approx(0)


def test_the_slope_is_that_of_the_input_with_the_most_sizes_whichever_row_is_first():
    setups = [Setup(4, 1), *(Setup(nodes, 10, reduces=nodes) for nodes in (8, 6, 4, 2))]
    assert np.log([7, 50, 80, 100, 150]) @ module._slope_weights(setups) == pytest.approx(-1)
