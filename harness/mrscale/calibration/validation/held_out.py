"""Compares the fit with the real runs, and with the baselines on held-out sizes."""

import math
from collections.abc import Collection, Mapping, Sequence
from statistics import fmean

import numpy as np

from mrscale.calibration.evidence.observations import Observation
from mrscale.calibration.evidence.setups import groups_of, specs_at
from mrscale.calibration.inference.estimation import Fit
from mrscale.calibration.validation.baselines import baseline_forecasts_s
from mrscale.forecast.correction import Correction, Corrector
from mrscale.forecast.draws import Draws
from mrscale.forecast.ensemble import Ensemble, simulate_ensembles
from mrscale.forecast.groups import RunGroups
from mrscale.forecast.setup import Setup
from mrscale.profile.evidence import Calibration, Check, Evidence, SampleOffsets, Validation
from mrscale.profile.parameters import Specs

# Budgets are in simulated maps. A reducer takes as long to simulate as so many of them.
_MAPS_A_REDUCER = 3
# For all fitted setups together. The posterior is narrow there, so a few runs give its median.
_FITTED_MAPS = 20_000
# The correction inherits this median's error, so noisy runs get up to so many times more.
_MOST_BUDGETS = 10
_FEWEST_SIZES = 3
# More held-out setups than these share one budget. Their score is a mean, so their errors shrink.
_MOST_FULL_FORECASTS, _HELD_OUT_MAPS, _SHARED_MEMBERS = 3, 80_000, 65
# A range needs several runs, so a large job still gets 3 to 9 on each.
_FEWEST_HELD_OUT_RUNS, _MOST_HELD_OUT_BUDGETS = 4, 3


def sizes_to_hold_out(measured: Collection[int]) -> list[int]:
    """The larger half of the sizes. Three are left to fit on, or two if there are only three."""
    sizes = sorted(measured)
    if len(sizes) < _FEWEST_SIZES:
        return []
    return sizes[min(len(sizes) - 1, max(_FEWEST_SIZES, len(sizes) // 2)) :]


def simulate_runs(
    fit: Fit, runs: Sequence[Observation], holdout: Collection[int], shared_host: bool
) -> tuple[list[Evidence], list[SampleOffsets]]:
    """Each run beside the simulator's own times, on the platform as it was measured.

    Held-out runs get theirs from `with_scores`.
    """
    groups = groups_of(runs, holdout)
    seen = {place: one for place, one in enumerate(groups.setups) if one.nodes not in holdout}
    ensembles = {}
    for place, setup in seen.items():
        samples = _specs(fit, setup, shared_host)
        budget = _in_tasks(_FITTED_MAPS / len(seen), samples)
        ensembles[place] = Ensemble(samples, budget, most_budgets=_MOST_BUDGETS)
    list(simulate_ensembles(list(ensembles.values())))
    times = {place: _simulated_times(ensemble) for place, ensemble in ensembles.items()}
    evidence = [
        Evidence.model_validate(
            run.setup._asdict()
            | {"makespan_s": run.makespan_s, "map_s": run.map_s, "reduce_s": run.reduce_s}
            | _scaled(times.get(place, {"simulated_makespan_s": 0.0}), factor)
        )
        for run, place, factor in zip(runs, groups.of_run, groups.factors.tolist(), strict=True)
    ]
    offsets = []
    for place, setup in seen.items():
        own_s = max(times[place]["simulated_makespan_s"], 1e-3)
        logs = ensembles[place].emulated_log_makespans() - math.log(own_s)
        offsets.append(SampleOffsets(**setup._asdict(), log_ratios=logs.round(3).tolist()))
    return evidence, offsets


def with_scores(
    calibration: Calibration, fit: Fit, runs: Sequence[Observation], shared_host: bool
) -> Calibration:
    """Forecasts the held-out runs in full, and adds the scores."""
    groups = groups_of(runs, {run.nodes for run in calibration.runs if run.held_out})
    corrector = Corrector(calibration, 1 + len(fit.samples))
    pairs = list(zip(calibration.runs, groups.of_run, strict=True))
    places = sorted({place for run, place in pairs if run.held_out})
    ensembles = {
        place: _forecast(
            _specs(fit, groups.setups[place], shared_host),
            corrector.at(groups.setups[place], shared_host=shared_host),
            len(places),
        )
        for place in places
    }
    list(simulate_ensembles(list(ensembles.values())))
    times = {place: _simulated_times(ensemble) for place, ensemble in ensembles.items()}
    completed = [
        run.model_copy(update=_scaled(times.get(place, {}), factor))
        for (run, place), factor in zip(pairs, groups.factors.tolist(), strict=True)
    ]
    validation = _score(completed, groups, {place: one.draws() for place, one in ensembles.items()})
    return calibration.model_copy(update={"runs": completed, "validation": validation})


def _forecast(samples: Sequence[Specs], correction: Correction, setups: int) -> Ensemble:
    """At one of so many held-out setups."""
    if setups <= _MOST_FULL_FORECASTS:
        return Ensemble(samples, correction=correction)
    tasks = fmean(job.maps + job.reduces for job, _ in samples)
    budget = max(_in_tasks(_HELD_OUT_MAPS / setups, samples), _FEWEST_HELD_OUT_RUNS * tasks)
    return Ensemble(samples, budget, _SHARED_MEMBERS, correction, _MOST_HELD_OUT_BUDGETS)


def _in_tasks(budget_maps: float, samples: Sequence[Specs]) -> float:
    """How many of these jobs' tasks take as long to simulate as so many maps."""
    maps, reduces = np.sum([(job.maps, job.reduces) for job, _ in samples], axis=0).tolist()
    return float(budget_maps * (maps + reduces) / (maps + _MAPS_A_REDUCER * reduces))


def _simulated_times(ensemble: Ensemble) -> dict[str, float]:
    """By the fields of `Evidence`."""
    makespan_s = ensemble.draws(rough=True, corrected=False).median_s
    map_s, reduce_s = ensemble.phases_s(makespan_s)
    return {
        "simulated_makespan_s": round(makespan_s, 2),
        "simulated_map_s": round(map_s, 2),
        "simulated_reduce_s": round(reduce_s, 2),
    }


def _scaled(times_s: Mapping[str, float], factor: float) -> dict[str, float]:
    return {name: round(factor * time_s, 2) for name, time_s in times_s.items()}


def _specs(fit: Fit, setup: Setup, shared_host: bool) -> list[Specs]:
    return [specs_at(sample, setup, shared_host) for sample in (fit.typical, *fit.samples)]


def _score(
    runs: Sequence[Evidence], groups: RunGroups, draws_at: Mapping[int, Draws]
) -> Validation:
    """Errors are against the mean of a setup's repeats, and each setup counts once."""
    seen, unseen = dict[Setup, list[float]](), dict[Setup, list[float]]()
    forecasts, inside = dict[Setup, Draws](), list[bool]()
    for run, place, time_s in zip(runs, groups.of_run, groups.makespans_s, strict=True):
        setup = groups.setups[place]
        if run.counts:
            seen.setdefault(setup, []).append(time_s)
        elif run.held_out:
            unseen.setdefault(setup, []).append(time_s)
            forecasts[setup] = draws = draws_at[place]
            inside.append(draws.low_s <= time_s <= draws.high_s)
    if not unseen:
        return Validation()
    measured_s = np.array(list(map(fmean, unseen.values())))
    forecasts_s = {"simulator": [draws.median_s for draws in forecasts.values()]}
    forecasts_s |= baseline_forecasts_s(list(seen), list(map(fmean, seen.values())), list(unseen))
    return Validation(
        status="validated",
        held_out_nodes=sorted({run.nodes for run in runs if run.held_out}),
        errors_pct={
            name: round(100 * float(np.mean(np.abs(np.array(times_s) / measured_s - 1))), 2)
            for name, times_s in forecasts_s.items()
        },
        inside_pct=round(100 * fmean(inside), 1),
        checks=[
            Check(
                nodes=setup.nodes,
                measured_s=round(measured_s[place], 2),
                low_s=round(draws.low_s, 2),
                high_s=round(draws.high_s, 2),
                forecasts_s={name: round(some[place], 2) for name, some in forecasts_s.items()},
            )
            for place, (setup, draws) in enumerate(forecasts.items())
        ][::-1],
    )
