"""Says in plain sentences whether a calibrated profile deserves trust."""

import math
from collections.abc import Sequence

from mrscale.calibration.validation.baselines import BASELINE_NAMES
from mrscale.calibration.validation.comparison import mean_error_pct
from mrscale.calibration.validation.held_out import sizes_to_hold_out
from mrscale.files.text import format_bytes, format_count, format_list
from mrscale.profile.evidence import POOR_FIT_PCT, Calibration, NextRun
from mrscale.profile.schema import Profile

# A smaller narrowing is not worth a sentence.
_USEFUL_NARROWING_PCT = 5


def about_accuracy(profile: Profile) -> list[str]:
    fitted_pct, calibration = mean_error_pct(profile, held_out=False), profile.calibration
    if fitted_pct is None or calibration is None:
        return []
    sentences = [
        f"The simulator is within {fitted_pct:.1f} % of the runs that it was fitted on, on "
        f"average. {_about_validation(calibration)}"
    ]
    if calibration.validation.status == "failed":
        sentences.append(
            f"The check failed, because its error is above {POOR_FIT_PCT} %. Beyond the measured "
            "sizes, plan with the whole range, and not with the median."
        )
    if fitted_pct > POOR_FIT_PCT:
        sentences.append(_about_misfit(calibration))
    sentences += [
        f"The run of {run.makespan_s:g} s on {format_count(run.nodes, 'node')} is set aside, "
        + (
            "because its tasks were slower although they used no more processor time. The host "
            "was probably busy. Repeat the run with nothing else running."
            if run.starved
            else "because it is far from what the other runs suggest. If its time is right, repeat "
            "the run. Two runs that agree are never set aside."
        )
        for run in calibration.runs
        if run.set_aside
    ]
    return sentences


def _about_misfit(calibration: Calibration) -> str:
    worst = max(
        (run for run in calibration.runs if run.counts),
        key=lambda run: abs(math.log(run.makespan_s / (run.simulated_makespan_s or 1e-3))),
    )
    text = (
        f"This is a poor fit. For example, a run on {format_count(worst.nodes, 'node')} took "
        f"{worst.makespan_s:,.0f} s, and the simulator gives {worst.simulated_makespan_s:,.0f} s. "
    )
    if calibration.isolation == "shared":
        text += "The forecast's range includes this difference. "
    else:
        text += "The forecast is corrected towards your runs. "
    return text + (
        "But the simulator does not know the cause, so do not rely on the phases, the bottleneck "
        "or a what-if. If you know the cause, declare it with `calibrate --set`."
    )


def about_uncertainty(profile: Profile, next_runs: Sequence[NextRun] | None = None) -> list[str]:
    """What the runs could not determine, and what to measure next: by default the stored advice."""
    if not (calibration := profile.calibration):
        return []
    sentences = []
    if calibration.undetermined:
        sentences.append(
            f"Your runs could not determine {format_list(calibration.undetermined)}. The range "
            "includes this uncertainty. If you know a value, declare it with `calibrate --set`."
        )
    if next_runs := calibration.next_runs if next_runs is None else next_runs:
        options = [run for run in next_runs if run.narrows_pct >= _USEFUL_NARROWING_PCT]
        target = f"the range at {format_count(next_runs[0].target_nodes, 'node')}"
        gains = [
            f"One more run {_described(run)} would narrow {target} by about "
            f"{run.narrows_pct:.0f} %."
            for run in options
        ]
        sentences.append(
            " ".join(gains)
            or f"One more run would hardly narrow {target}, even on twice the measured nodes."
        )
    return sentences


def _about_validation(calibration: Calibration) -> str:
    scores = calibration.validation
    if "simulator" not in scores.errors_pct:
        sizes = {run.nodes for run in calibration.runs if run.counts}
        if sizes_to_hold_out(sizes):
            return (
                "The profile is unvalidated. Run `mrscale calibrate` on its runs again. It then "
                "hides the largest sizes and checks its forecast for them."
            )
        return (
            f"The profile is unvalidated, because it has runs of only "
            f"{format_count(len(sizes), 'cluster size')}. With three or more sizes, `calibrate` "
            "hides the largest and checks its forecast for them."
        )
    own_pct = scores.errors_pct["simulator"]
    baselines = {
        name: scores.errors_pct[key]
        for key, name in BASELINE_NAMES.items()
        if key in scores.errors_pct
    }
    sizes_text = format_list([f"{nodes:,}" for nodes in scores.held_out_nodes])
    text = f"We hid the runs on {sizes_text} nodes and predicted them within {own_pct:.1f} %."
    if not baselines:
        return text
    errors = format_list([f"{error_pct:.1f} % for {name}" for name, error_pct in baselines.items()])
    text += f" On the same runs, the error is {errors}."
    if best := BASELINE_NAMES.get(scores.winning_baseline or ""):
        text += f" So for these runs, {best} forecasts better than mrscale."
        if not any(run.held_out for run in calibration.runs):
            text += " Beyond your runs, the range is wide enough to hold mrscale's error there."
    return text


def _described(run: NextRun) -> str:
    text = f"on {format_count(run.nodes, 'node')}"
    if run.input_bytes:
        text += f" with {format_bytes(run.input_bytes)} of input"
    if run.maps:
        text += f" in {format_count(run.maps, 'map')}"
    if run.reduces:
        text += f" with {format_count(run.reduces, 'reducer')}"
    return text
