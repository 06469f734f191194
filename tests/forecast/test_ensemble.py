"""A forecast simulates only some of its members. Here it is compared with many more runs."""

import numpy as np
import pytest

from mrscale.forecast import ensemble as ensembles
from mrscale.forecast.ensemble import MEMBERS, Ensemble, simulate_ensembles
from mrscale.profile import keys
from mrscale.profile.parameters import Parameters
from mrscale.profile.settings import Settings, parse_settings
from mrscale_sim.sweep import sweep

SLOTS = {"platform.scheduler": "slots", "platform.heartbeat_s": None}
SLOW_LINK = {"platform.node_bandwidth": 2e5}
SLOW_NODES = {"platform.node_speeds": "1,1,1,0.1"}
STRAGGLERS = {"job.straggler_rate": 0.02, "job.straggler_slowdown": 20}


@pytest.fixture(autouse=True)
def as_for_a_large_job(monkeypatch):
    monkeypatch.setattr(ensembles, "_FIRST_TASKS", 2000)


def samples_of(profile, nodes, changes, spread=0.3):
    own, random = Parameters.of(profile).resized(parse_settings(changes)), np.random.default_rng(0)
    costs = (keys.MAP_FIXED_S, keys.MAP_S_PER_BYTE, keys.REDUCE_S_PER_BYTE)
    return [
        (own | Settings({key: own[key] * random.lognormal(0, spread) for key in costs})).on(nodes)
        for _ in range(40)
    ]


def compare(samples):
    (ensemble,) = simulate_ensembles([Ensemble(samples)])
    runs = sweep([(*one, 1000 + seed) for seed, one in enumerate(4 * samples)])
    draws, simulated_s = ensemble.draws(), [run.makespan_s for run in runs]
    for percentile, forecast_s in {5: draws.low_s, 50: draws.median_s, 95: draws.high_s}.items():
        # The percentiles of 160 runs have an error of their own.
        least_s, most_s = np.percentile(simulated_s, [percentile - 4, percentile + 4])
        assert 0.97 * least_s <= forecast_s <= 1.03 * most_s
    return ensemble


@pytest.mark.parametrize(
    ("nodes", "changes"),
    [
        (3, {"job.maps": 100}),
        (40, {"job.maps": 300, "job.reduces": 26, "job.slowstart": 0.05}),
        (10, {"job.maps": 100, "job.reduces": 60, **SLOW_LINK}),
        (16, {"job.maps": 200, **SLOTS}),
        (500, {"job.maps": 300, "job.reduces": 0}),
    ],
)
def test_a_few_runs_give_percentiles_within_three_percent(profile, nodes, changes):
    assert len(compare(samples_of(profile, nodes, changes)).runs) < MEMBERS


@pytest.mark.parametrize("faults", [SLOW_NODES, STRAGGLERS])
def test_where_the_formula_is_far_off_the_simulator_decides(profile, faults):
    ensemble = compare(samples_of(profile, 20, {"job.maps": 60, **faults}, spread=0.1))
    assert ensemble.formula_error > 0.5
    assert len(ensemble.runs) >= 33


@pytest.mark.parametrize("maps", [80, 95, 110])
def test_a_few_runs_hold_rare_stragglers_in_their_true_proportion(profile, monkeypatch, maps):
    for budget in ("_FIRST_TASKS", "_MOST_TASKS_WITH_FAULTS"):  # as for a very large job
        monkeypatch.setattr(ensembles, budget, 0)
    job = {"job.maps": maps, "job.reduces": 8, "job.reduce_fixed_s": 5, "job.speculation": False}
    rare = {"job.straggler_rate": 0.02, "job.straggler_slowdown": 20}
    assert len(compare(samples_of(profile, 200, job | rare, spread=0.0)).runs) == 9


def test_one_lucky_run_among_a_few_gives_no_time_below_its_own():
    times_s = np.array([950, 925, 175, 955, 960, 957, 963, 945, 949.0])
    widened_s = np.exp(ensembles._widened(np.log(times_s)[:, None]))[:, 0]
    assert np.percentile(widened_s, [0, 50, 100]) == pytest.approx([175, 950, 963])
    assert widened_s[1] < 925 and widened_s[4] > 960


def test_the_emulated_time_of_a_skewed_job_is_its_simulated_median(profile):
    skewed = {"job.reduces": 16, "job.largest_key_share": 0.05, "job.reduce_spread": 0.4}
    long_reducers = {"job.reduce_s_per_byte": 0.01, "job.reduce_weights": []}
    (ensemble,) = simulate_ensembles([Ensemble(samples_of(profile, 40, skewed | long_reducers, 0))])
    emulated_s = np.exp(ensemble.emulated_log_makespans()[0])
    assert emulated_s == pytest.approx(ensemble.draws().median_s, rel=0.02)
