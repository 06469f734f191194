from statistics import median

import numpy as np
import pytest

import mrscale
from benchmarks.known_truth import TRUTH, fitted_to_the_truth, recovery, span_of
from mrscale.calibration.evidence.observations import Observation, observe_study
from mrscale.calibration.fit import fit_profile
from mrscale.calibration.models.cpu_contention import CpuContention
from mrscale.calibration.models.task_costs import CostReader
from mrscale.calibration.validation.comparison import mean_error_pct
from mrscale.calibration.validation.summary import about_accuracy
from mrscale.profile import keys
from mrscale.profile.parameters import Parameters
from mrscale.profile.settings import NO_SETTINGS
from mrscale.study.folder import Study
from mrscale_sim.simulation import simulate
from tests.support import MINICLUSTER, STUDY

CONDITIONS = Study(STUDY).manifest().conditions


@pytest.fixture(scope="module")
def without_four():
    return mrscale.calibrate(STUDY, holdout=[4])


def test_one_set_of_parameters_is_within_ten_percent_of_real_runs(without_four):
    assert mean_error_pct(without_four, held_out=False) < 10
    assert mean_error_pct(without_four, held_out=True) < 10
    assert set(without_four.origins) == set(Parameters.of(without_four).settings())
    assert without_four.origins["job.cores_per_task"] == "fitted"
    # On this shared host, it trades against the competition for cores.
    assert without_four.origins["job.reduce_s_per_byte"] == "fitted"
    assert "job.reduce_s_per_byte" in without_four.calibration.undetermined
    assert without_four.origins["job.map_s_per_byte"] == "assumed"  # the splits are all alike
    assert without_four.origins["platform.node_bandwidth"] == "assumed"


@pytest.mark.slow
def test_the_mini_clusters_scale_out_is_forecast_from_its_two_smallest_sizes():
    profile = mrscale.calibrate(MINICLUSTER, holdout=[3, 4])
    assert (profile.calibration.isolation, profile.platform.cores_per_node) == ("quota", 0.4)
    assert profile.calibration.validation.errors_pct["simulator"] < 10
    assert mrscale.predict(profile, nodes=4).speedup[0] > 2.5


def test_held_out_runs_have_no_say_and_the_fit_is_repeatable(without_four):
    smaller = [run for run in observe_study(Study(STUDY)) if run.nodes != 4]
    again = fit_profile(smaller, CONDITIONS, validated=False)
    assert (again.job, again.platform) == (without_four.job, without_four.platform)
    assert again.samples == without_four.samples
    assert without_four.calibration.largest_nodes == 3


@pytest.mark.slow
def test_a_declared_value_is_kept_and_a_false_one_is_called_a_poor_fit():
    false = {"job.cores_per_task": "0,25", "job.cpu_share": 0}
    profile = mrscale.calibrate(STUDY, holdout=4, settings=false)
    assert (profile.job.cores_per_task, profile.origins["job.cpu_share"]) == (0.25, "declared")
    assert "job.cores_per_task" not in profile.samples
    assert "a poor fit" in " ".join(about_accuracy(profile))


def test_cpu_contention_is_undone_machine_by_machine():
    spans = [("a", 0, 4), ("a", 0, 2), ("b", 0, 4), ("b", 4, 4)]
    assert CpuContention(spans).alone_s(lambda tasks: max(1, tasks)).tolist() == [3, 1, 4, 0]


def test_a_known_truth_is_recovered_from_a_shared_host_and_forecast_for_dedicated_nodes():
    fitted = fitted_to_the_truth()
    values = recovery(fitted)
    assert len(values) == 3
    assert (values.truth.between(values.low, values.high) | values.undetermined).all(), values
    for forecast in mrscale.predict(fitted, nodes=[3, 12]).itertuples():
        dedicated = TRUTH.on(forecast.nodes)
        true_s = median(simulate(*dedicated, seed).makespan_s for seed in range(50))
        assert forecast.makespan_s == pytest.approx(true_s, rel=0.05)
        assert forecast.low_s < true_s < forecast.high_s


def test_maps_that_read_no_bytes_keep_their_time():
    maps = tuple(span_of("h", 61 * i, 61 * i + 60, 0) for i in range(3))
    reader = CostReader([Observation(1, 190, 182, 0, maps)], [1], NO_SETTINGS)
    assert reader.costs(lambda _: 1, np.ones(3))[keys.MAP_FIXED_S] == pytest.approx(60)


def test_a_wide_spread_is_read_as_that_of_the_log():
    durations_s = np.random.default_rng(0).lognormal(3, 0.9, 5000).tolist()
    maps = tuple(span_of(f"h{i}", 0, one_s, 0) for i, one_s in enumerate(durations_s))
    reader = CostReader([Observation(5000, 999, 990, 0, maps)], [5000], NO_SETTINGS)
    spread = reader.costs(lambda _: 1, np.ones(5000))[keys.MAP_SPREAD]
    assert spread == pytest.approx(0.9, rel=0.05)


@pytest.mark.parametrize("holdout", ["8", "1-4"])
def test_a_holdout_must_be_some_of_the_measured_sizes(holdout):
    with pytest.raises(mrscale.InputError, match="runs on 1, 2, 3, 4 nodes"):
        mrscale.calibrate(STUDY, holdout=holdout)


def test_a_cut_history_is_refused_not_fitted(study):
    victim = next((study / "history").glob("*.jhist"))
    victim.write_bytes(victim.read_bytes()[:-2000])
    with pytest.raises(mrscale.InputError, match="is not the whole history"):
        mrscale.calibrate(study)


def test_the_profile_never_replaces_a_measurement(study):
    with pytest.raises(mrscale.InputError, match="can't replace"):
        mrscale.calibrate(study, output=study / "runs.csv")


def test_a_declared_fixed_cost_leaves_the_rest_of_the_work_to_the_bytes(without_four):
    # On a shared host, a map's cost depends on the fitted contention, so both fits get the same.
    own = without_four.job
    contention = {"job.cores_per_task": own.cores_per_task, "job.cpu_share": own.cpu_share}
    declared = mrscale.calibrate(STUDY, holdout=4, settings={"job.map_fixed_s": 0.3} | contention)
    split_bytes = declared.job.input_bytes / declared.job.maps
    map_s = [
        p.job.map_fixed_s + p.job.map_s_per_byte * split_bytes for p in (declared, without_four)
    ]
    assert declared.job.map_fixed_s == 0.3 and map_s[0] == pytest.approx(map_s[1], rel=0.1)
    assert declared.origins["job.map_s_per_byte"] == "measured"


def test_a_declaration_cannot_contradict_the_history():
    with pytest.raises(mrscale.InputError, match=r"job\.maps: the history shows 12"):
        mrscale.calibrate(STUDY, settings={"job.maps": 24})


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace("n4-r1,base,4", "n4-r1,base,2"), "n4-r1 .* 4 NodeManagers"),
        (lambda text: text + text.splitlines()[-1], "n4-r2 .* earlier row"),
    ],
)
def test_a_row_cannot_contradict_the_history(study, edit, message):
    (study / "runs.csv").write_text(edit((study / "runs.csv").read_text()))
    with pytest.raises(mrscale.InputError, match=message):
        mrscale.calibrate(study)


@pytest.mark.slow
def test_a_history_is_calibrated_even_if_nothing_is_left_to_fit():
    declared = {"job.cores_per_task": 3, "job.cpu_share": 1, "platform.container_release_s": 0.1}
    profile = mrscale.calibrate(STUDY.with_name("study-format-2"), settings=declared)
    assert "fitted" not in profile.origins.values() and profile.job.cpu_share == 1
    assert mrscale.predict(profile, nodes=1).makespan_s[0] == pytest.approx(
        profile.calibration.runs[0].makespan_s, rel=0.15
    )


def test_an_unchecked_profile_with_enough_sizes_is_not_said_to_have_too_few(profile):
    assert "unvalidated. Run `mrscale calibrate`" in about_accuracy(profile)[0]
