"""How well forecasts hold on sizes that the fit has not seen, beside four formulas.

    .venv/bin/python -m benchmarks.accuracy [PART...]

The parts are below; the default is all. One method with the same defaults serves every data set.
"""

import statistics
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import mrscale
from benchmarks.known_truth import (
    TRUTH,
    fitted_to_the_truth,
    fitted_to_times,
    recovery,
    simulated_run,
)
from benchmarks.priors import priors
from benchmarks.series import SHARED, all_series, job_of, largest_seen, scores, summary
from benchmarks.trials import WORKLOADS, forecasts
from mrscale.calibration.evidence.observations import observe_study
from mrscale.calibration.fit import fit_profile
from mrscale.calibration.validation.baselines import BASELINE_NAMES, baseline_forecasts_s
from mrscale.forecast.setup import Setup
from mrscale.profile.settings import parse_settings
from mrscale.study.folder import Study

ROOT = Path(__file__).parent.parent
TRIALS = ROOT / "benchmarks" / "trial-runs"
BASELINES = list(BASELINE_NAMES)
THESIS_FACTS = {
    **{"job.maps": 192, "job.reduces": 26, "job.input_bytes": 35_810_457_876},
    **{"platform.scheduler": "slots", "platform.cores_per_node": 2, "platform.map_slots": 2},
    **{"platform.reduce_slots": 2, "platform.node_bandwidth": "392Mbps"},
}
# A job has stopped scaling if its last two steps in size save less than this share of its time.
FLAT_SHARE = 0.03
SEEDS = 6


def held_out(runs: pd.DataFrame, largest: int, **options: object) -> dict[str, float]:
    """As a user would: the larger sizes are taken out of the table, and asked of `predict`."""
    seen, unseen = runs[runs.nodes <= largest], runs[runs.nodes > largest]
    seen_s, unseen_s = (some.groupby("nodes").makespan_s.mean() for some in (seen, unseen))
    profile = mrscale.calibrate(seen, **options)
    forecast = mrscale.predict(profile, nodes=unseen_s.index.tolist()).set_index("nodes")
    baselines_s = baseline_forecasts_s(
        list(map(Setup, seen_s.index)), list(seen_s), list(map(Setup, unseen_s.index))
    )
    errors_pct = {name: 100 * abs(some / unseen_s - 1).mean() for name, some in baselines_s.items()}
    return scores(forecast, unseen) | errors_pct


def in_parallel(action, items):
    return Parallel(n_jobs=-1)(delayed(action)(*item) for item in items)


def series() -> None:
    groups = all_series()
    rows = in_parallel(held_out, [(runs, largest_seen(runs)) for runs in groups.values()])
    table = pd.DataFrame(rows, index=list(groups))
    print(f"Median / mean error in %:\n{summary(table, ['mrscale', *BASELINES]).to_string()}")
    by_job = table.groupby(table.index.map(job_of))[["mrscale", *BASELINES, "bias"]].mean()
    print(f"Means by job:\n{by_job.round(1)}")


def worst_misfit_pct(runs: pd.DataFrame) -> float:
    """Among the sizes whose forecast lies outside their own runs."""
    times_s = runs.groupby("nodes").makespan_s
    forecast = mrscale.predict(mrscale.calibrate(runs), nodes=runs.nodes.unique())
    forecast_s = forecast.set_index("nodes").makespan_s
    is_outside = ~forecast_s.between(times_s.min(), times_s.max())
    return 100 * (is_outside * abs(forecast_s / times_s.mean() - 1)).max()


def flat() -> None:
    """Every series that stops scaling or gets slower, fitted whole and asked for its own sizes."""
    tables = [*SHARED.glob("cases/flat-times/*.csv"), SHARED / "cases/plateau-table/times.csv"]
    groups = {table.stem: pd.read_csv(table) for table in tables}
    for name, runs in all_series().items():
        means_s = runs.groupby("nodes").makespan_s.mean()
        if name.startswith("c3o") and means_s.iloc[-1] > (1 - FLAT_SHARE) * means_s.iloc[-3]:
            groups[name] = runs
    misfits = pd.Series(in_parallel(worst_misfit_pct, zip(groups.values())), index=list(groups))
    print(f"The worst of {len(groups)} series, in %:\n{misfits.nlargest(5).round(1).to_string()}")


def thesis() -> None:
    """Table 4.1: as it stands, with its true facts declared, and as makespans alone."""
    runs = pd.read_csv(SHARED / "thesis" / "table-4.1.csv")
    kinds = {
        "with facts": (runs, THESIS_FACTS),
        "with phases": (runs, {}),
        "times only": (runs[["nodes", "makespan_s"]], {}),
    }
    cases = {(kind, largest): one for kind, one in kinds.items() for largest in (24, 16, 12)}
    rows = in_parallel(
        lambda table, facts, largest: held_out(table, largest, settings=facts),
        [(*one, largest) for (_, largest), one in cases.items()],
    )
    print(f"Table 4.1:\n{pd.DataFrame(rows, index=list(cases)).round(1).to_string()}")


def seeds() -> None:
    """The sampling error: how much the same runs' forecasts differ between values of --seed."""
    table = pd.read_csv(SHARED / "thesis" / "table-4.1.csv")
    cases = {f"thesis with facts, {most}": (table, most, THESIS_FACTS) for most in (24, 16, 12)}
    for name, runs in list(all_series().items())[8::24]:
        cases[name] = (runs, largest_seen(runs), {})
    fits = list(product(cases, range(SEEDS)))
    rows = in_parallel(
        lambda runs, largest, facts, seed: held_out(runs, largest, settings=facts, seed=seed),
        [(*cases[name], seed) for name, seed in fits],
    )
    by_case = pd.DataFrame(rows, index=[name for name, _ in fits]).groupby(level=0, sort=False)
    errors = by_case.mrscale.agg(["min", "mean", "max"])
    errors = errors.assign(deviation=by_case.bias.std(), high_over_low=by_case.high_over_low.mean())
    print(f"Errors with {SEEDS} seeds, and the forecasts' standard deviation, in %:")
    print(errors.round(2).to_string())


def own_error_pct(file: Path, job_id: str | None) -> float:
    run = mrscale.calibrate(file, job=job_id).calibration.runs[0]
    return 100 * (run.simulated_makespan_s / run.makespan_s - 1)


def jobs() -> None:
    """Real jobs, each calibrated alone: the simulator's time without its correction."""
    listed = pd.read_csv(SHARED / "history" / "expected.csv")
    listed = listed[(listed.status == "SUCCEEDED") & (listed.successful_map_attempts > 0)]
    cases = {file.stem: (file, None) for file in sorted(SHARED.glob("hard-jobs/*.gz"))}
    cases |= {
        one.job_id: (SHARED / "history" / one.file, one.job_id) for one in listed.itertuples()
    }
    errors = pd.Series(in_parallel(own_error_pct, cases.values()), index=list(cases))
    print(errors.round(1).to_string())
    print(
        f"Median {errors.abs().median():.1f} %; {sum(errors.abs() > 15)} of {len(errors)} over 15 %"
    )


def mean_map_s(runs: list) -> float:
    """Every run of a trial has the same splits, so this shows how the machine's speed drifts."""
    return statistics.fmean(task.finish_s - task.start_s for run in runs for task in run.maps)


def trial_scores(folder: Path) -> pd.DataFrame:
    """A row for each question: the forecast as it was written down and as it would be now."""
    written = pd.read_csv(
        folder / "forecasts.csv", index_col="question", parse_dates=["written_at"]
    )
    now = forecasts(mrscale.calibrate(folder / "small"), folder.name)
    seen, rows = observe_study(Study(folder / "small")), {}
    for question, forecast in written.iterrows():
        real = mrscale.read_history(folder / question)
        assert forecast.written_at.timestamp() < real.submit_ms.min() / 1000
        runs = observe_study(Study(folder / question))
        times_s = pd.Series([run.makespan_s for run in runs])
        seen_s = [run.makespan_s for run in seen]
        baselines_s = baseline_forecasts_s([run.setup for run in seen], seen_s, [runs[0].setup])
        said_s = {"written": forecast.makespan_s, "now": now.makespan_s[question]}
        said_s |= {name: time_s for name, (time_s,) in baselines_s.items()}
        rows[question] = {
            "forecast_s": forecast.makespan_s,
            "real_s": times_s.mean(),
            "spread_pct": 100 * times_s.std() / times_s.mean(),
            "maps_slower_pct": 100 * (mean_map_s(runs) / mean_map_s(seen) - 1),
            "inside": times_s.between(forecast.low_s, forecast.high_s).sum(),
            **{name: 100 * (time_s / times_s.mean() - 1) for name, time_s in said_s.items()},
        }
    return pd.DataFrame(rows).T


def trials() -> None:
    """The kept runs of trials.py. The formulas know nothing of reducers."""
    table = pd.concat({name: trial_scores(TRIALS / name) for name in WORKLOADS})
    print(f"The mini-cluster, errors in %:\n{table.round(1).to_string()}")
    errors_pct = table.loc[:, "written":].abs().groupby(level=1).mean()
    print(f"Their means:\n{errors_pct.round(1)}")


def truth() -> None:
    print(f"Fitted to simulated runs:\n{recovery(fitted_to_the_truth()).round(3)}")
    fits = Parallel(n_jobs=-1)(delayed(fitted_to_times)(seed) for seed in range(10))
    values = pd.concat(recovery(*fit) for fit in fits)
    values["inside"] = values.truth.between(values.low, values.high)
    values["missed"] = ~values.inside & ~values.undetermined
    counts = values[["inside", "undetermined", "missed"]].groupby(level=0).sum()
    print(f"Fitted to the times alone of {len(fits)} random jobs:\n{counts}")


def many_runs(sizes: range) -> pd.DataFrame:
    nodes = np.resize(sizes, 10_000)
    noise = np.random.default_rng(0).lognormal(0, 0.05, len(nodes))
    return pd.DataFrame({"nodes": nodes, "makespan_s": (60 + 9000 / nodes) * noise})


def calibrate_as_a_command(table: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "mrscale", "calibrate", table, "-o", "profile.yaml"]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)


def speed() -> None:
    """The medians of three. Only the command's includes the time to start and to import."""
    study, table = ROOT / "tests/fixtures/study-format-1", SHARED / "thesis" / "table-4.1.csv"
    profile, conditions = mrscale.calibrate(study), Study(study).manifest().conditions
    sizes = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000]
    large = {"job.maps": 100_000, "job.reduces": 26}
    large_job = TRUTH.resized(parse_settings({"job.maps": 30_000}))
    large_runs = [simulated_run(large_job, nodes, seed=nodes) for nodes in (1, 2, 4)]
    # Bell's are the largest, with 15 sizes.
    public = {
        name: runs
        for place, (name, runs) in enumerate(all_series().items())
        if name.startswith("bell") or place % 32 == 0
    }
    actions = {
        "calibrating a study of 8 runs": partial(mrscale.calibrate, study),
        "calibrating Table 4.1": partial(mrscale.calibrate, table),
        "the same, as a command": partial(calibrate_as_a_command, table),
        **{
            f"calibrating {name}, of {runs.nodes.nunique()} sizes": partial(mrscale.calibrate, runs)
            for name, runs in public.items()
        },
        "10,000 runs on 8 sizes": partial(mrscale.calibrate, many_runs(range(4, 36, 4))),
        "10,000 runs on 198 sizes": partial(mrscale.calibrate, many_runs(range(2, 200))),
        "3 runs of 30,000 maps": partial(fit_profile, large_runs, conditions),
        "13 sizes with 100,000 maps": partial(
            mrscale.predict, profile, nodes=sizes, settings=large
        ),
    }
    for name, action in actions.items():
        print(f"{name}: {statistics.median(timeit.repeat(action, repeat=3, number=1)):.1f} s")


PARTS = {
    part.__name__: part
    for part in (trials, thesis, series, priors, seeds, flat, jobs, truth, speed)
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
