"""From runs to a profile: one set of values for all cluster sizes, checked on held-out sizes."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import median
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from mrscale.calibration.background import in_background
from mrscale.calibration.evidence.assumptions import (
    InferredConditions,
    Origins,
    assumed_for_table,
    known_from_conditions,
)
from mrscale.calibration.evidence.observations import Observation
from mrscale.calibration.evidence.pieces import add_piece_values
from mrscale.calibration.evidence.scheduling import cap_delay_s, of_the_site_s_own_jobs
from mrscale.calibration.evidence.setups import groups_of, settings_of
from mrscale.calibration.evidence.starvation import starved_runs
from mrscale.calibration.inference.estimation import PROGRESS_STAGES, Fit, WarmUp, infer, warm_up
from mrscale.calibration.inference.optimiser import SEARCH_PLANS, SearchPlan
from mrscale.calibration.inference.posterior import Posterior
from mrscale.calibration.models.base import Model
from mrscale.calibration.models.measurements import job_shape
from mrscale.calibration.models.spark_model import SparkModel
from mrscale.calibration.models.task_model import TaskModel
from mrscale.calibration.models.times_model import TimesModel, possible_schedulers
from mrscale.calibration.validation.held_out import simulate_runs, sizes_to_hold_out, with_scores
from mrscale.calibration.validation.identifiability import (
    undetermined,
    with_uncertain_costs_as_fitted,
)
from mrscale.calibration.validation.next_run import next_runs
from mrscale.files.errors import InputError
from mrscale.files.progress import Step, step
from mrscale.profile import keys
from mrscale.profile.evidence import Calibration, Validation
from mrscale.profile.keys import Key
from mrscale.profile.parameters import (
    DEFAULT_PARAMETERS,
    GROWING_KEYS,
    TASKS_PER_NODE_KEYS,
    Parameters,
)
from mrscale.profile.samples import offsets_of, round_digits, round_parameters
from mrscale.profile.schema import NodeType, Profile
from mrscale.profile.settings import NO_SETTINGS, Multiple, Settings
from mrscale.profile.spark import refuse_foreign_keys
from mrscale.profile.values import Isolation
from mrscale.study.records import Conditions

log = logging.getLogger(__name__)

# A run is set aside, with its tasks, if it is more likely than this to be an outlier.
_OUTLIER_CHANCE = 0.9
_NODE_KEYS = (keys.CORES_PER_NODE, keys.NODE_MEMORY, *TASKS_PER_NODE_KEYS)


def fit_profile(
    runs: Sequence[Observation],
    conditions: Conditions | None,
    *,
    holdout: Collection[int] = (),
    declared: Settings = NO_SETTINGS,
    seed: int = 0,
    plan: SearchPlan = SEARCH_PLANS["hypercube"],
    validated: bool = True,
    table_isolation: Isolation = "dedicated",
    node_types: Sequence[NodeType] = (),
) -> Profile:
    """The profile is of the first run's job. A table of times has no conditions."""
    sizes = {run.nodes for run in runs}
    if not set(holdout) < sizes:
        raise InputError(
            f"--holdout: there are runs on {', '.join(map(str, sorted(sizes)))} nodes. Name "
            "some of these, and leave at least one to fit on."
        )
    isolation = conditions.isolation if conditions else table_isolation
    fitter = _Fitter(conditions, isolation, declared, plan, seed, tuple(node_types))
    larger = sizes_to_hold_out(sizes) if validated and not holdout else []
    calls = [partial(fitter.check, runs, larger)] if larger else []
    # The matrices are small, so BLAS's threads would only take the cores from the other processes.
    with threadpool_limits(1, "blas"), in_background(calls) as checks:
        fit, origins, calibration = fitter.calibrate(runs, holdout, "Calibrating")
        (validation,) = list(checks) or [calibration.validation]
    calibration = calibration.model_copy(update={"validation": validation})
    if not fit.has_converged:
        log.warning(
            "The fit's MCMC chains did not converge, so the forecast may change with --seed. "
            "Compare two seeds, or declare the values that you know with --set."
        )
    own = fit.typical
    if origins[keys.CONTAINER_RELEASE_S] == "fitted":
        # The runs' simulated times keep the cap's delay, so the correction does not bring it back.
        release_s = own.platform.container_release_s - cap_delay_s(runs)
        own |= Settings({keys.CONTAINER_RELEASE_S: max(0.0, release_s)})
    of_the_site = (
        NO_SETTINGS if keys.SPECULATION in declared else of_the_site_s_own_jobs(conditions)
    )
    origins |= dict.fromkeys(of_the_site, "declared")
    own = round_parameters(own | of_the_site)
    profile = Profile.model_validate(
        {
            "job": dict(own.job),
            "platform": dict(own.platform),
            "limits": conditions.limits if conditions else None,
            "node_types": list(node_types) or None,
            "origins": {str(key): origin for key, origin in origins.items()},
            "calibration": calibration,
            "samples": offsets_of(fit.typical, fit.samples),
        }
    )
    if profile.job.stages:
        refuse_foreign_keys(profile, declared, "--set")
    return with_next_runs(profile)


def with_next_runs(
    profile: Profile, asked: Profile | None = None, nodes: int | None = None
) -> Profile:
    assert profile.calibration
    advised = {"next_runs": next_runs(profile, asked, nodes)}
    return profile.model_copy(
        update={"calibration": profile.calibration.model_copy(update=advised)}
    )


def measured_parameters(runs: Sequence[Observation], conditions: Conditions) -> Parameters:
    """What the histories show, with the priors' medians for the rest. It takes no fit."""
    model = _Fitter(conditions, conditions.isolation).models(runs)[0][0]
    return model.parameters(np.zeros(model.dimensions))


@dataclass(frozen=True)
class _Fitter:
    conditions: Conditions | None
    isolation: Isolation
    declared: Settings = field(default_factory=Settings)
    plan: SearchPlan = field(default_factory=lambda: SEARCH_PLANS["hypercube"])
    seed: int = 0
    node_types: tuple[NodeType, ...] = ()

    @property
    def shared_host(self) -> bool:
        return self.isolation == "shared"

    def check(self, runs: Sequence[Observation], holdout: Collection[int]) -> Validation:
        """The scores of a second fit that does not see `holdout`."""
        return self.calibrate(runs, holdout, "Checking the fit on the larger sizes")[2].validation

    def calibrate(
        self, runs: Sequence[Observation], holdout: Collection[int], title: str
    ) -> tuple[Fit, Origins, Calibration]:
        seen = [run for run in runs if run.nodes not in holdout]
        is_quota = self.isolation == "quota" and runs[0].maps
        starved = set(map(id, starved_runs(seen) if is_quota else ()))
        fitted_on, outlier = [run for run in seen if id(run) not in starved], None
        with step(title, PROGRESS_STAGES) as progress:
            warm, given_origins = self._warm_up(fitted_on, progress)
            chances = warm.outlier_chances
            if chances.max() > _OUTLIER_CHANCE and len(fitted_on) > 2:
                outlier = fitted_on.pop(int(chances.argmax()))
                progress.update(done=0, detail="without an outlier")
                warm, given_origins = self._warm_up(fitted_on, progress)
            fit = infer(warm, progress)
        known = warm.posterior.model.origins(fit.typical) | given_origins
        origins: Origins = {key: known.get(key, "assumed") for key in fit.typical.settings()}
        origins = with_uncertain_costs_as_fitted(fit.samples, origins)
        simulated, offsets = simulate_runs(fit, runs, holdout, self.shared_host)
        evidence = [
            one.model_copy(
                update={
                    "held_out": run.nodes in holdout,
                    "set_aside": run is outlier or id(run) in starved,
                    "starved": id(run) in starved,
                }
            )
            for run, one in zip(runs, simulated, strict=True)
        ]
        conditions = self.conditions
        calibration = Calibration(
            evidence="times" if runs[0].is_only_times else "history",
            isolation=self.isolation,
            cores=round_digits(fit.typical.platform.cores_per_node),
            node_type=fit.typical.platform.node_type,
            cpu_mflops=conditions.cpu_mflops if conditions else [],
            smallest_nodes=min(run.nodes for run in fitted_on),
            largest_nodes=max(run.nodes for run in fitted_on),
            input_bytes=fit.typical.job.input_bytes,
            run_noise=round_digits(float(fit.discrepancy.noises.mean())),
            drift=round_digits(float(fit.discrepancy.scales.mean())),
            undetermined=undetermined(fit.samples, origins),
            runs=evidence,
            sample_offsets=offsets,
        )
        return fit, origins, with_scores(calibration, fit, runs, self.shared_host)

    def _warm_up(self, runs: Sequence[Observation], progress: Step) -> tuple[WarmUp, Origins]:
        models, origins = self.models(runs)
        if len(models) > 1:
            origins.setdefault(keys.SCHEDULER, "fitted")
        posteriors = [Posterior(model, runs, shared_host=self.shared_host) for model in models]
        return warm_up(posteriors, self.plan, self.seed, progress), origins

    def models(self, runs: Sequence[Observation]) -> tuple[list[Model], Origins]:
        """With the origins of the values that they are given."""
        groups, declared = groups_of(runs), self.declared
        reference = groups.setups[0]
        shown = job_shape(runs) if runs[0].maps else settings_of(reference)
        _refuse_contradiction(shown, declared, "history" if runs[0].maps else "table")
        of_type = self._facts_of(reference.node_type) if reference.node_type else NO_SETTINGS
        if self.conditions:
            known = known_from_conditions(self.conditions, declared, runs[0].conf)
            add_piece_values(known, runs[0])
        else:
            facts = of_type.without(keys.NODE_MEMORY) | declared
            known = assumed_for_table(facts, shared_host=self.shared_host)
        declared = of_type | declared
        given = DEFAULT_PARAMETERS | known.settings | shown
        origins: Origins = dict.fromkeys(shown, "measured")
        origins |= known.origins
        origins |= dict.fromkeys(declared, "declared")
        if runs[0].spark:
            # The log shows the executors' cores, and the shuffle's own rate stands for the link's.
            origins = {
                k: how
                for k, how in origins.items()
                if how != "assumed" and k != keys.NODE_BANDWIDTH
            }
            spark = SparkModel(runs, given, declared, shared_host=self.shared_host)
            return [spark], origins | dict.fromkeys(declared, "declared")
        if runs[0].maps:
            fits_link = keys.NODE_BANDWIDTH not in origins and isinstance(
                self.conditions, InferredConditions
            )
            model = TaskModel(
                runs,
                given,
                declared,
                shared_host=self.shared_host,
                fits_link=fits_link and not self.shared_host,
            )
            return [model], origins
        places = zip(groups.makespans_s, groups.of_run, strict=True)
        makespan_s = median(time_s for time_s, place in places if place == 0)
        has_phases = any(run.map_s for run in runs)
        guessed = frozenset((*GROWING_KEYS, *TASKS_PER_NODE_KEYS)).difference(shown, declared)
        given = replace(given, undeclared=guessed, node_types=self.node_types)
        return [
            TimesModel(
                reference.nodes,
                makespan_s,
                given | scheduler,
                shown | declared,
                has_phases=has_phases,
            )
            for scheduler in possible_schedulers(runs, declared)
        ], origins

    def _facts_of(self, name: str) -> Settings:
        """What the description of a node type says."""
        if len(self.node_types) > 1:
            for key in (key for key in self.declared if key in _NODE_KEYS):
                raise InputError(
                    f"--set: {key}: the runs are on several node types, so one value can't hold "
                    "for all. Describe each type in --node-types."
                )
        own = replace(DEFAULT_PARAMETERS, node_types=self.node_types).node_type(name)
        facts: dict[Key[Any], object] = {
            keys.NODE_TYPE: own.name,
            keys.CORES_PER_NODE: own.cores,
            keys.NODE_MEMORY: own.memory,
            keys.NODE_BANDWIDTH: own.bandwidth,
            keys.NODE_SPEEDS: [own.speed] * (own.speed != 1),
        }
        return Settings({key: value for key, value in facts.items() if value})


def _refuse_contradiction(shown: Settings, declared: Settings, evidence: str) -> None:
    if keys.SPLIT_BYTES in declared:
        raise InputError(
            f"--set: {keys.SPLIT_BYTES} is only for a what-if. Declare job.maps instead."
        )
    for key in (key for key, value in declared.items() if isinstance(value, Multiple)):
        raise InputError(
            f"--set: {key}: a multiple is only for a what-if. Give the value that the runs had."
        )
    for key in shown:
        if key in declared and declared[key] != shown[key]:
            raise InputError(
                f"--set: {key}: the {evidence} shows {shown[key]}. To ask what would happen with "
                "another value, give it to `predict`."
            )
