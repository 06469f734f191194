"""Whole fits to tables of times."""

import pandas as pd
import pytest

import mrscale
from benchmarks.series import all_series, largest_seen, scores
from mrscale.calibration.evidence.tables.columns import time_rows
from mrscale.calibration.evidence.tables.times import observe_rows
from mrscale.calibration.fit import fit_profile
from tests.support import SHARED, slow_case


def fitted(runs, seed=0):
    observations = observe_rows(time_rows(runs), "runs", None).runs
    return fit_profile(observations, None, seed=seed, validated=False)


@pytest.mark.parametrize(
    "times_s",
    [
        slow_case({2: 1000, 4: 560, 8: 380, 16: 420, 32: 640}),
        {4: 610, 8: 595, 16: 602},
        slow_case({2: 300, 4: 420, 8: 700, 16: 1300}),
        slow_case({1: 2000, 2: 1100, 3: 1080, 4: 1080, 6: 1085, 8: 1090}),
    ],
    ids=["U-shaped", "flat", "rising", "plateau"],
)
def test_a_job_that_stops_scaling_is_forecast_as_it_was_measured(times_s):
    runs = pd.DataFrame(times_s.items(), columns=["nodes", "makespan_s"])
    largest = max(times_s)
    table = mrscale.predict(fitted(runs), nodes=[*times_s, 4 * largest])
    assert list(table.makespan_s[:-1]) == pytest.approx(list(times_s.values()), rel=0.1)
    assert table.makespan_s.iloc[-1] > 0.8 * times_s[largest]


def repeated_runs(time_s, sizes):
    """Three on each size."""
    rows = [(nodes, share * time_s(nodes)) for nodes in sizes for share in (0.98, 1, 1.02)]
    return pd.DataFrame(rows, columns=["nodes", "makespan_s"])


def test_runs_can_show_that_a_short_job_starts_quickly_and_goes_on_scaling():
    profile = fitted(repeated_runs(lambda nodes: 5 + 240 / nodes, [1, 2, 4, 8]))
    assert mrscale.predict(profile, nodes=32).makespan_s[0] == pytest.approx(12.5, rel=0.25)


def test_a_job_that_got_slower_on_every_size_is_forecast_to_get_slower_still():
    profile = fitted(repeated_runs(lambda nodes: 200 + 20 * nodes, [1, 2, 4, 8, 16, 32]))
    measured_s, twice_s, four_times_s = mrscale.predict(profile, nodes=[32, 64, 128]).makespan_s
    assert 1.15 * measured_s < twice_s < four_times_s
    # The simulator's job is flat too, so the correction need not undo a job that scales.
    simulated_s = [run.simulated_makespan_s for run in profile.calibration.runs]
    assert max(simulated_s) < 2 * min(simulated_s)


@pytest.mark.skipif(not SHARED.exists(), reason="needs the reference data in ../shared")
@pytest.mark.parametrize(
    ("name", "most_pct"),
    [
        ("scout-hadoop-wordcount-bigdata-c4.xlarge", 10),  # noisy, and goes on scaling
        ("c3o-kmeans-23", 15),  # far too slow on its smallest cluster; 8 to 12 % with other seeds
        slow_case("c3o-pagerank-10", 10),  # flat
    ],
)
def test_hidden_sizes_of_public_series_are_forecast_well(name, most_pct):
    runs = all_series()[name]
    is_seen = runs.nodes <= largest_seen(runs)
    forecast = mrscale.predict(fitted(runs[is_seen]), nodes=runs[~is_seen].nodes.unique())
    found = scores(forecast.set_index("nodes"), runs[~is_seen])
    assert found["mrscale"] < most_pct and found["inside"] >= 0.7 * found["runs"]
