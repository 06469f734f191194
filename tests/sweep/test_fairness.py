"""Runs that the machines treated unfairly, and settings that did not take hold."""

from dataclasses import replace

import pandas as pd
import pytest

import mrscale
from mrscale.cluster.daemons.site import to_xml
from mrscale.history.readers.jhist import read_jhist
from mrscale.study.folder import Study
from mrscale.sweep import hadoop_settings
from mrscale.sweep.fairness import RunSummary, unfair_runs
from tests.support import MINICLUSTER, SHARED, STUDY

RUN = RunSummary("a", 1, 50.0, 1000, 12, 4, start_s=4.0, map_s=3.0, map_cpu_s=1.0)


def reasons(*runs, first=(), isolation="dedicated"):
    return {run.job_id: reason for run, reason in unfair_runs(runs, first, isolation)}


def summaries(folder):
    study = Study(folder)
    return [
        RunSummary.of(read_jhist(study.history_file(run.job_id)), run.nodes)
        for run in study.runs()
        if run.counts
    ]


@pytest.mark.parametrize(("folder", "isolation"), [(STUDY, "shared"), (MINICLUSTER, "quota")])
def test_real_runs_on_an_idle_host_all_count(folder, isolation):
    runs = summaries(folder)
    assert all(2 < run.start_s < 12 for run in runs)
    assert not reasons(*runs, isolation=isolation)


@pytest.mark.skipif(not SHARED.exists(), reason="it needs ../shared")
def test_the_starved_runs_of_a_real_busy_host_are_found():
    runs = summaries(SHARED / "data/cases/busy-host/study")
    assert [run.nodes for run, _ in unfair_runs(runs, (), "quota")] == [6, 6]


def test_a_later_run_shows_that_an_earlier_one_was_starved():
    assert "2.0 times" in reasons(replace(RUN, map_s=6), replace(RUN, job_id="b"))["a"]


def test_more_nodes_may_really_slow_a_task():
    assert not reasons(RUN, replace(RUN, job_id="b", nodes=8, map_s=6))


def test_a_host_of_another_speed_is_not_pooled():
    assert "another speed" in reasons(RUN, replace(RUN, job_id="b", map_s=6, map_cpu_s=2))["b"]


def test_only_a_cluster_s_first_run_can_be_cold_and_drift_is_not_cold():
    slow, repeat = replace(RUN, makespan_s=59), replace(RUN, job_id="b")
    assert "18 % slower" in reasons(slow, repeat, first=["a"])["a"]
    assert not reasons(slow, repeat)
    assert not reasons(replace(slow, map_cpu_s=1.2), repeat, first=["a"])
    assert (
        "to start" in reasons(replace(RUN, start_s=9), replace(repeat, nodes=2), first=["a"])["a"]
    )


@pytest.mark.parametrize(
    ("name", "typed", "sent"),
    [
        ("mapreduce.map.output.compress", "Yes", "true"),
        ("mapreduce.map.output.compress", "0", "false"),
        ("mapreduce.ifile.readahead", "off", "false"),
        ("mapreduce.map.log.level", "OFF", "OFF"),
        ("mapreduce.task.io.sort.factor", "1", "1"),
        ("my.language", "no", "no"),
    ],
)
def test_booleans_are_sent_as_hadoop_reads_them(name, typed, sent):
    assert hadoop_settings.checked({name: typed}) == {name: sent}


def test_a_setting_that_did_not_take_hold_is_named_but_a_secret_is_not_shown():
    conf = to_xml({"mapreduce.task.io.sort.mb": 100, "db.pwd": "hunter2", "x.share": "0.50"})
    difference = hadoop_settings.first_difference
    assert difference({"mapreduce.task.io.sort.mb": "64"}, conf).endswith("sort.mb=100, not 64")
    assert difference({"db.pwd": "secret"}, conf) == "the job had another value of db.pwd"
    assert not difference({"db.pwd": "hunter2", "x.share": 0.5}, conf)


def test_a_table_of_a_shared_host_is_not_fitted_as_dedicated_nodes():
    table = pd.DataFrame({"nodes": [1, 2], "makespan_s": [1000, 980], "isolation": "Shared"})
    with pytest.raises(mrscale.InputError, match="how many cores"):
        mrscale.calibrate(table)
    profile = mrscale.calibrate(table, settings={"platform.cores_per_node": 1})
    assert profile.calibration.isolation == "shared"
    # Not half the time, because a waiting reducer holds one of the two containers.
    assert mrscale.predict(profile, nodes=2).makespan_s[0] < 800
