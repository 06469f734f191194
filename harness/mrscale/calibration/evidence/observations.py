"""What one real run showed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from mrscale.calibration.evidence.spark_stages import RanStage, first_submission_ms, ran_stages
from mrscale.calibration.evidence.wasted_attempts import WastedAttempts, wasted_attempts
from mrscale.files.errors import InputError
from mrscale.files.units import parse_bytes
from mrscale.forecast.setup import Setup
from mrscale.history.readers.conf import parse_conf
from mrscale.history.records import UNSPLIT_KEY_BYTES, Job, JobConf
from mrscale.history.runs import reason_to_exclude, same_input
from mrscale.history.spans import Span, result_spans, spans_of
from mrscale.history.spark import SparkApplication
from mrscale.study.folder import Study
from mrscale.study.records import BASE_CONFIG
from mrscale_sim.trace import MAP, REDUCE, SUCCEEDED

# The parts of a config_id that the simulator follows, so that runs may differ in them.
_SHAPE_IN_CONFIG = re.compile(
    r"(job\.(maps|input_bytes|split_bytes|reduces)|corpus\.(size|files))=(?!0(?!\S))\S+"
)


@dataclass(frozen=True)
class SparkRun:
    application: SparkApplication
    stages: list[RanStage]
    start_s: float  # until the first stage
    stop_s: float  # after the last task
    arrivals_s: tuple[float, float]  # of the first executor and of the last


@dataclass(frozen=True)
class Observation:
    """A table of times gives no tasks, but may state how many there were."""

    nodes: int
    makespan_s: float
    map_s: float | None
    reduce_s: float | None
    # Each task's successful attempt, in the order of the task ids. The job is submitted at time 0.
    maps: tuple[Span, ...] = ()
    reduces: tuple[Span, ...] = ()
    stated: Setup | None = None
    hosts_matter: bool = True  # if the hosts' cores are unknown, tasks are taken not to compete
    wasted: WastedAttempts = field(default_factory=WastedAttempts)
    key_range_bytes: tuple[int, ...] = ()
    unsplit_key_bytes: int = 0
    spark: SparkRun | None = None  # which has its tasks in place of `maps` and `reduces`
    is_pipelined: bool = False
    counters: Mapping[str, int] = field(default_factory=dict)
    conf: JobConf = field(default_factory=JobConf)
    copying_s: tuple[float, ...] = ()  # of each reducer: what links and disks add to its shuffle

    @property
    def is_only_times(self) -> bool:
        return not (self.maps or self.spark)

    @cached_property
    def setup(self) -> Setup:
        input_bytes = max(1, sum(span.input_bytes for span in self.maps))
        return self.stated or Setup(self.nodes, input_bytes, len(self.maps), len(self.reduces))

    @cached_property
    def maps_end_s(self) -> float:
        return max(span.finish_s for span in self.maps)

    def host_of(self, span: Span) -> str:
        return span.attempt.host or "" if self.hosts_matter else span.attempt.attempt_id

    def reducers_ready_s(self) -> list[tuple[Span, float]]:
        """Each reducer, with the time at which its shuffle would end if copying took no time."""
        pairs = zip(self.reduces, self.copying_s or [0.0] * len(self.reduces), strict=True)
        return [(span, span.shuffle_end_s - copying_s) for span, copying_s in pairs]


def choose_config(study: Study, wanted: str | None) -> str:
    """By its config_id or its number. The default is the first that has a run that counts."""
    measured = dict.fromkeys(run.config_id for run in study.runs() if run.counts)
    if not measured:
        raise InputError(
            f"{study.folder} holds no run that can be used. Finish its `mrscale run`, or clear an "
            f"excluded_reason in {study.runs_path.name}."
        )
    ids = [one for one in study.manifest().configs | measured if one in measured]
    by_name = {str(number): one for number, one in enumerate(ids, start=1)} | {i: i for i in ids}
    if (wanted := (wanted or "1").strip()) not in by_name:
        listed = "".join(f"\n  {number}: {one}" for number, one in enumerate(ids, start=1))
        raise InputError(f"--config: the study has no runs of {wanted}. It has:{listed}")
    return by_name[wanted]


def observe_study(study: Study, config: str | None = None) -> list[Observation]:
    """One configuration's runs, then those of the others that differ only in input and tasks."""
    chosen = choose_config(study, config)
    ids = dict.fromkeys([chosen, *(run.config_id for run in study.runs() if run.counts)])
    related = [one for one in ids if _without_shape(one) == _without_shape(chosen)]
    return [run for config_id in related for run in observe_config(study, config_id)]


def _without_shape(config_id: str) -> list[str]:
    return [] if config_id == BASE_CONFIG else _SHAPE_IN_CONFIG.sub("", config_id).split()


def observe_config(study: Study, config_id: str) -> list[Observation]:
    manifest = study.manifest()
    is_capped = manifest.conditions.isolation == "capped"
    container_mb = parse_bytes(manifest.inventory.get("container_memory") or 0) / 2**20 or None
    observations, job_ids, input_bytes = [], set(), None
    for run in (run for run in study.runs() if run.counts and run.config_id == config_id):
        job = study.job(run.job_id)
        job.conf = JobConf(map_memory_mb=container_mb, reduce_memory_mb=container_mb)
        for conf_file in study.history_dir.glob(f"{run.job_id}*_conf.xml"):
            job.conf.update(parse_conf(conf_file.read_bytes()))
        observations.append(observe(job, run.nodes, hosts_matter=not is_capped))
        read_bytes, used = job.input_bytes or 0, len(job.node_managers)
        input_bytes = read_bytes if input_bytes is None else input_bytes
        contradictions = {
            "has the job_id of an earlier row": job.job_id in job_ids,
            f"ran on {used} NodeManagers": used > run.nodes and not is_capped,
            f"read {read_bytes} bytes, not {input_bytes}": not same_input(read_bytes, input_bytes),
        }
        for what in filter(contradictions.get, contradictions):
            raise InputError(
                f"{study.runs_path}: {run.run_id} on {run.nodes} nodes {what}. Correct the row, or "
                "give it an excluded_reason."
            )
        job_ids.add(job.job_id)
    return observations


def observe(job: Job, nodes: int, *, hosts_matter: bool = True) -> Observation:
    if isinstance(job, SparkApplication):
        if reason := reason_to_exclude(job):
            raise InputError(
                f"{job.file} can't be used ({reason}). Give its run an excluded_reason."
            )
        return observe_application(job, nodes)
    all_spans = spans_of(job)
    spans = result_spans(job, all_spans)
    wasted = wasted_attempts(all_spans, spans, on_yarn=job.on_yarn)
    makespan_s, finish_ms = job.makespan_s, job.finish_ms
    is_whole = job.status == SUCCEEDED and job.succeeded(MAP) and len(spans) == len(job.results())
    is_whole = is_whole and len(spans) >= (job.total_maps or 0) + (job.total_reduces or 0)
    if not (is_whole and makespan_s and finish_ms):
        raise InputError(
            f"{job.file} is not the whole history of a successful job. Put the file back as Hadoop "
            "wrote it, or give its run an excluded_reason in runs.csv."
        )
    origin_ms = finish_ms - round(1000 * makespan_s)  # the submission, had it not been queued
    spans = sorted((span.since(origin_ms) for span in spans), key=lambda span: span.attempt.task_id)
    maps, reduces = (
        tuple(span for span in spans if span.attempt.kind == kind) for kind in (MAP, REDUCE)
    )
    phases_s = (job.phase_s(MAP) or 0.0, job.phase_s(REDUCE) or 0.0)
    return Observation(
        nodes,
        makespan_s,
        *phases_s,
        maps,
        reduces,
        hosts_matter=hosts_matter,
        wasted=wasted,
        key_range_bytes=tuple(job.key_range_bytes),
        unsplit_key_bytes=max(0, job.counters.get(UNSPLIT_KEY_BYTES, 0)),
        is_pipelined=job.is_pipelined,
        counters=job.counters,
        conf=job.conf if job.on_yarn else JobConf(),
    )


def observe_application(application: SparkApplication, nodes: int | None = None) -> Observation:
    """With `nodes`, it is a run of a study, which knows what a node is."""
    stages, origin_ms = ran_stages(application), application.submit_ms or 0
    arrivals_ms = sorted(one.added_ms for one in application.executors.values())
    arrivals_s = [
        max(0, one - origin_ms) / 1000 for one in arrivals_ms[: application.peak_executors]
    ]
    run = SparkRun(
        application=application,
        stages=stages,
        start_s=max(0, first_submission_ms(application) - origin_ms) / 1000,
        stop_s=max(0, application.last_ms - max(one.finish_ms for one in stages)) / 1000,
        arrivals_s=(arrivals_s[0], arrivals_s[-1]),
    )
    setup = Setup(nodes or application.peak_executors, max(1, application.input_bytes))
    return Observation(
        setup.nodes,
        (application.last_ms - origin_ms) / 1000,
        _span_s([one for one in stages if not one.shuffle_bytes]),
        _span_s([one for one in stages if one.shuffle_bytes]),
        stated=setup if nodes else setup._replace(cores=application.cores_per_executor),
        spark=run,
    )


def _span_s(stages: Sequence[RanStage]) -> float:
    start_ms = min((one.start_ms for one in stages), default=0)
    return (max((one.finish_ms for one in stages), default=0) - start_ms) / 1000
