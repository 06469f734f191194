"""A Spark application, as its event log shows it. Times are epoch milliseconds."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrscale.history.records import Job, gaps_ms
from mrscale_sim.trace import FAILED, KILLED, MAP, REDUCE, SUCCEEDED, Attempt


class TaskEnd(IntEnum):
    SUCCEEDED = 0
    FAILED = 1
    KILLED = 2
    RESUBMITTED = 3  # the second end of a task that had succeeded, and whose output was lost


# A log may have millions of tasks, so they are rows of numbers and not objects.
TASK_FIELDS = (
    *("end", "index", "executor", "launch_ms", "finish_ms", "run_ms", "cpu_ms", "fetch_wait_ms"),
    *("input_bytes", "shuffle_bytes", "remote_bytes", "shuffle_write_bytes", "spilled_bytes"),
)
_TASK_TYPE = np.dtype([(name, np.int64) for name in TASK_FIELDS])
Tasks = NDArray[Any]  # with a column for each of TASK_FIELDS

DRIVER = -1  # as an executor's number, in local mode
_STATUSES = {TaskEnd.SUCCEEDED: SUCCEEDED, TaskEnd.FAILED: FAILED, TaskEnd.KILLED: KILLED}


@dataclass(slots=True)
class StagePlan:
    """What a job says of a stage, whether that then runs or is skipped."""

    name: str = ""  # where in the program it comes from
    task_count: int = 0
    parents: tuple[int, ...] = ()
    rdd_id: int = -1  # of its last RDD, which a skipped stage shares with its twin that ran
    operators: tuple[str, ...] = ()


@dataclass(slots=True)
class StageAttempt:
    stage_id: int
    attempt: int
    task_count: int = 0
    submit_ms: int | None = None
    finish_ms: int | None = None
    status: str | None = None
    rows: "array[int]" = field(default_factory=lambda: array("q"))

    @property
    def tasks(self) -> Tasks:
        return np.frombuffer(self.rows, _TASK_TYPE)

    @property
    def succeeded(self) -> Tasks:
        tasks: Tasks = self.tasks[self.tasks["end"] == TaskEnd.SUCCEEDED]
        return tasks


@dataclass(slots=True)
class SparkJob:
    """One action of the program, or under adaptive execution one step of a query."""

    submit_ms: int | None = None
    finish_ms: int | None = None
    has_failed: bool = False
    stage_ids: tuple[int, ...] = ()


@dataclass(slots=True)
class Executor:
    host: str
    cores: int
    added_ms: int
    removed_ms: int | None = None


@dataclass(slots=True)
class SparkApplication(Job):
    """Its `attempts` are empty, until `with_attempts` makes them."""

    version: str = ""
    settings: dict[str, str] = field(default_factory=dict)  # only those on the reader's list
    jobs: dict[int, SparkJob] = field(default_factory=dict)
    plans: dict[int, StagePlan] = field(default_factory=dict)
    stages: list[StageAttempt] = field(default_factory=list)
    executors: dict[int, Executor] = field(default_factory=dict)
    peak_executors: int = 0
    peak_cores: int = 0
    exit_code: int = 0
    is_whole_cluster: bool = False  # Databricks logs a cluster's life, and no end
    lacks_events: bool = False  # a part of the log is missing, or was compacted

    def count(self, end: TaskEnd) -> int:
        return sum(int((stage.tasks["end"] == end).sum()) for stage in self.stages)

    def total(self, column: str) -> int:
        """Over the tasks that succeeded."""
        return sum(int(stage.succeeded[column].sum()) for stage in self.stages)

    @property
    def input_bytes(self) -> int:
        return self.total("input_bytes")

    @property
    def skipped_stages(self) -> int:
        return len(self.plans.keys() - {stage.stage_id for stage in self.stages})

    @property
    def last_ms(self) -> int:
        """Its end, or else the last time at which the log shows work."""
        tasks_ms = (int(stage.tasks["finish_ms"].max(initial=0)) for stage in self.stages)
        jobs_ms = (job.finish_ms or 0 for job in self.jobs.values())
        return self.finish_ms or max([self.submit_ms or 0, *tasks_ms, *jobs_ms])

    @property
    def executor_hours(self) -> float:
        last_ms = self.last_ms
        held_ms = ((one.removed_ms or last_ms) - one.added_ms for one in self.executors.values())
        return sum(max(0, one) for one in held_ms) / 3_600_000

    @property
    def cores_per_executor(self) -> int:
        """The mean, if they differ."""
        return max(1, round(self.peak_cores / max(1, self.peak_executors)))

    @property
    def slots_per_executor(self) -> int:
        return max(1, self.cores_per_executor // (self.number("spark.task.cpus") or 1))

    @property
    def is_adaptive(self) -> bool:
        release = tuple(int(part) for part in self.version.split(".")[:2] if part.isdecimal())
        default = "true" if release >= (3, 2) or self.is_whole_cluster else "false"
        return self.settings.get("spark.sql.adaptive.enabled", default) == "true"

    def number(self, setting: str) -> int | None:
        text = self.settings.get(setting, "")
        return int(text) if text.isdecimal() else None

    def size_mb(self, setting: str) -> float:
        """0 if it is not set. A bare number is in MiB."""
        found = re.fullmatch(r"(\d+)([kmgt]?)b?", self.settings.get(setting, ""))
        return int(found[1]) * 1024.0 ** ("kmgt".index(found[2] or "m") - 1) if found else 0.0

    def driver_s(self) -> float:
        """The time outside all jobs, which may overlap."""
        return sum(end_ms - start_ms for start_ms, end_ms in self.pauses_ms()) / 1000

    def pauses_ms(self) -> Iterator[tuple[int, int]]:
        """The start and the end of each time in which no job ran."""
        timed = [
            (job.submit_ms, job.finish_ms or self.last_ms)
            for job in self.jobs.values()
            if job.submit_ms
        ]
        return gaps_ms([*timed, (self.last_ms, self.last_ms)], self.submit_ms or self.last_ms)

    def cut_out(self, start_ms: int, end_ms: int) -> None:
        """Moves all later times forward, as if this pause had not been."""

        def moved(time_ms: int) -> int:
            return time_ms - max(0, min(time_ms, end_ms) - start_ms)

        timed: list[Job | SparkJob | StageAttempt] = [self, *self.jobs.values(), *self.stages]
        for one in timed:
            one.submit_ms = one.submit_ms and moved(one.submit_ms)
            one.finish_ms = one.finish_ms and moved(one.finish_ms)
        for executor in self.executors.values():
            executor.added_ms = moved(executor.added_ms)
            executor.removed_ms = executor.removed_ms and moved(executor.removed_ms)
        for stage in self.stages:
            for times_ms in (stage.tasks["launch_ms"], stage.tasks["finish_ms"]):
                times_ms -= times_ms.clip(start_ms, end_ms) - start_ms

    def with_attempts(self) -> Job:
        """A task of a stage that reads a shuffle counts as a reducer, and any other as a map."""
        return replace(self, attempts=list(self._attempts()))

    def _attempts(self) -> Iterator[Attempt]:
        for stage in self.stages:
            kind = REDUCE if stage.tasks["shuffle_bytes"].any() else MAP
            for number, task in enumerate(stage.tasks):
                if task["end"] == TaskEnd.RESUBMITTED:
                    continue
                executor = self.executors.get(int(task["executor"]))
                task_id = f"stage_{stage.stage_id}.{stage.attempt}_task_{task['index']}"
                yield Attempt(
                    attempt_id=f"{task_id}_{number}",
                    task_id=task_id,
                    kind=kind,
                    status=_STATUSES[task["end"]],
                    host=executor.host if executor else None,
                    port=max(0, int(task["executor"])),  # tells one host's executors apart
                    start_ms=int(task["launch_ms"]),
                    finish_ms=int(task["finish_ms"]),
                    input_bytes=int(task["input_bytes"] + task["shuffle_bytes"]),
                    cpu_ms=int(task["cpu_ms"]) or None,
                )


def with_attempts(job: Job) -> Job:
    return job.with_attempts() if isinstance(job, SparkApplication) and not job.attempts else job
