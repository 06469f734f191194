"""A forecast keeps to the evidence, whatever the simulator says."""

import pytest

import mrscale
from mrscale.calibration.validation.comparison import comparison_table

# The simulator takes 800 s on 2 nodes, and halves that with each doubling.
JOB = {"maps": 64, "reduces": 0, "input_bytes": "1m", "map_fixed_s": 24}
SIMULATED_S = {2: 800, 4: 400, 8: 200}
MEASURED_S = {2: 800, 4: 560, 8: 520}
FAILED_CHECK = {
    "status": "validated",
    "held_out_nodes": [8],
    "errors_pct": {"simulator": 50, "amdahl": 3},
    "checks": [
        {"nodes": 8, "measured_s": 520, "low_s": 0, "high_s": 1, "forecasts_s": {"simulator": 260}}
    ],
}


def calibrated(measured_s=MEASURED_S, **calibration):
    runs = [
        {"nodes": n, "makespan_s": share * time_s, "simulated_makespan_s": 1600 / n}
        for n, time_s in measured_s.items()
        for share in (0.99, 1, 1.01)
    ]
    known = {"isolation": "dedicated", "cores": 1, "smallest_nodes": 2, "largest_nodes": 8}
    known |= {"input_bytes": "1m", "run_noise": 0.01, "runs": runs}
    platform = {"cores_per_node": 1, "containers_per_node": 1}
    return mrscale.Profile.model_validate(
        {"job": JOB, "platform": platform, "calibration": known | calibration}
    )


@pytest.mark.parametrize("quick", [False, True])
def test_the_forecast_at_a_measured_size_is_what_was_measured_and_phases_follow(quick):
    table = mrscale.predict(calibrated(), nodes=[2, 4, 8], quick=quick)
    assert list(table.makespan_s) == pytest.approx(list(MEASURED_S.values()), rel=0.03)
    assert (table.map_s / table.makespan_s).between(0.97, 1).all()


def test_a_what_if_is_corrected_by_the_same_factor():
    table = mrscale.predict(calibrated(), nodes=8, settings={"job.map_fixed_s": 49})
    assert table.makespan_s[0] == pytest.approx(2 * 520, rel=0.03)


def test_what_a_shared_host_may_have_caused_only_widens_the_range():
    row = mrscale.predict(calibrated(isolation="shared"), nodes=8).iloc[0]
    assert row.makespan_s == pytest.approx(200, rel=0.05) and row.high_s > 520


def test_when_a_baseline_wins_the_range_holds_the_held_out_error_beyond_the_runs():
    plain, failed = (
        mrscale.predict(calibrated(SIMULATED_S, **more), nodes=[8, 16])
        for more in ({}, {"validation": FAILED_CHECK})
    )
    assert failed.high_s[0] == plain.high_s[0]
    assert (
        plain.high_s[1] < 1.2 * plain.makespan_s[1] and failed.high_s[1] > 2 * plain.makespan_s[1]
    )


def test_a_lost_check_on_three_sizes_widens_the_range_more_than_one_on_two():
    def high_ratio(measured_s):
        profile = calibrated(measured_s, validation=FAILED_CHECK)
        row = mrscale.predict(profile, nodes=16).iloc[0]
        return row.high_s / row.makespan_s

    # The check missed by a factor of 2, and 95 % of a normal lies below 1.645 deviations.
    assert high_ratio(SIMULATED_S | {1: 1600}) == pytest.approx(2**1.645, rel=0.05)
    assert high_ratio(SIMULATED_S) == pytest.approx(2 ** (1.645 / 1.5), rel=0.05)


def test_a_bad_score_is_not_called_validated_and_held_out_rows_show_it():
    profile = calibrated(validation=FAILED_CHECK)
    assert profile.calibration.validation.status == "failed"
    table = comparison_table(profile, as_checked=True)
    assert list(table[table.held_out].error_pct) == pytest.approx([-50] * 3, abs=0.6)
    assert not comparison_table(profile).held_out.any()
