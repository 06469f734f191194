import numpy as np
import pytest

from mrscale.calibration.inference.emulator import Emulator, _seeds
from mrscale.calibration.models.times_model import TimesModel
from mrscale.forecast.emulator.formula import formula_times
from mrscale.forecast.setup import Setup
from mrscale.profile.parameters import DEFAULT_PARAMETERS
from mrscale.profile.settings import parse_settings
from mrscale_sim.sweep import summarise


@pytest.mark.parametrize("skew", [{}, {"job.reduces": 6, "job.largest_key_share": 0.5}])
def test_the_luck_of_a_few_reducers_is_not_learnt_as_the_formula_s_error(skew):
    facts = {"job.maps": 100, "job.reduces": 3, "job.reduce_spread": 0.6, "job.slowstart": 1}
    model = TimesModel(4, 3000, DEFAULT_PARAMETERS, parse_settings(facts | skew))
    points = np.tile([0, 0, 3.0, 0, 0, -2.0], (48, 1))  # the reducers take most of the time
    specs = model.parameters(points[0]).on(4)
    usual_s = np.median([summarise(*specs, seed).makespan_s for seed in range(200)])
    emulator = Emulator(model, [Setup(4)], shared_host=False)
    emulator.train(points, task_budget=1000)
    assert np.exp(emulator.log_times(points)[0, 0, 0]) == pytest.approx(usual_s, rel=0.05)
    assert emulator.errors[0] < 0.01


@pytest.mark.parametrize("maps", [16, 20, 24])
def test_the_emulator_s_few_runs_hold_stragglers_in_their_true_proportion(maps):
    faults = {"job.straggler_rate": 0.05, "job.straggler_slowdown": 30, "job.failure_rate": 0.05}
    few_maps = {"job.maps": maps, "job.reduces": 0, "job.speculation": False}
    specs = DEFAULT_PARAMETERS.resized(parse_settings(few_maps | faults)).on(50)
    times_s = np.array([summarise(*specs, seed).makespan_s for seed in _seeds(specs.job, 12)])
    held_up = np.mean(times_s > 4 * times_s.min())
    assert held_up == pytest.approx(1 - 0.95**maps, abs=0.1)


@pytest.mark.parametrize("heartbeat_s", [1, 8])
def test_the_formula_follows_short_maps_whose_failed_attempts_hang(heartbeat_s):
    job = {"job.maps": 20, "job.map_fixed_s": 3, "job.map_s_per_byte": 0, "job.speculation": False}
    job |= {"job.input_bytes": 1000, "job.failure_rate": 0.1, "job.failed_attempts_s": [50]}
    slots = {"platform.scheduler": "slots", "platform.map_slots": 1}
    changes = parse_settings(job | slots | {"platform.heartbeat_s": heartbeat_s})
    specs = DEFAULT_PARAMETERS.resized(changes).on(5)
    usual_s = np.median([summarise(*specs, seed).map_s for seed in range(100)])
    assert formula_times(*specs).map_s == pytest.approx(usual_s, rel=0.2)
