"""The range comes from estimates that a few simulations correct. Here every sample is simulated."""

import numpy as np
import pytest

from mrscale.forecast.ensemble import Ensemble, affordable_cases, corrections
from mrscale.profile.changes import resized
from mrscale.profile.scenario import scenario
from mrscale.profile.settings import values_of
from mrscale_sim.sweep import sweep

SLOTS = {"platform.scheduler": "slots", "platform.heartbeat_s": None}
# With all splits local, as the estimate knows no remote reads.
SLOW_LINK = {"platform.node_bandwidth": 2e5}


@pytest.mark.parametrize(
    ("nodes", "changes"),
    [
        (3, {"job.maps": 100}),
        (40, {"job.maps": 300, "job.reduces": 26, "job.slowstart": 0.05}),
        (10, {"job.maps": 100, "job.reduces": 60, "job.replicas": 10, **SLOW_LINK}),
        (16, {"job.maps": 200, **SLOTS}),
        (500, {"job.maps": 300, "job.reduces": 0}),
    ],
)
def test_the_percentiles_are_within_three_percent_of_the_simulators(profile, nodes, changes):
    values, random = resized(values_of(profile), changes), np.random.default_rng(0)
    costs = ("job.map_fixed_s", "job.map_s_per_byte", "job.reduce_s_per_byte")
    scenarios = [
        scenario(
            values | {key: values[key] * random.lognormal(0, 0.3) for key in costs},
            nodes,
            shared_host=False,
        )
        for _ in range(40)
    ]
    cases = affordable_cases(scenarios, task_budget=np.inf, most=4 * len(scenarios))
    runs = list(sweep(cases))
    quick = Ensemble(scenarios, corrections(cases[:12], runs[:12])).makespans_s(0, 0)
    assert quick == pytest.approx(
        np.percentile([run.makespan_s for run in runs], [5, 50, 95]), 0.03
    )
