"""One run: any number of applications on one cluster."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from mrscale_sim.applications.application import Application, Scheduler
from mrscale_sim.applications.mapreduce.job import MapReduceJob
from mrscale_sim.applications.mapreduce.work import Work
from mrscale_sim.applications.spark.driver import SparkSubmission
from mrscale_sim.cluster.hardware import Hardware
from mrscale_sim.engine.clock import Clock
from mrscale_sim.schedulers.jobtracker import JobTracker
from mrscale_sim.schedulers.ordering import OrderingPolicy, fifo
from mrscale_sim.schedulers.queues.manager import QueueManager
from mrscale_sim.schedulers.queues.spec import SchedulerSpec
from mrscale_sim.schedulers.resource_manager import ResourceManager
from mrscale_sim.spec import JobSpec, Platform
from mrscale_sim.trace import Trace

T = TypeVar("T")


def simulate(job: JobSpec, platform: Platform, seed: int = 0, work: Work | None = None) -> Trace:
    """One job on an idle cluster. `work` replaces its costs with durations, as of a real run."""
    application: Application[Trace] = (
        SparkSubmission(job, seed=seed) if job.stages else MapReduceJob(job, seed=seed, work=work)
    )
    return simulate_together([application], platform, seed)[0]


def simulate_together(
    applications: Sequence[Application[T]],
    platform: Platform,
    seed: int = 0,
    ordering: OrderingPolicy = fifo,
    queues: SchedulerSpec | None = None,
) -> list[T]:
    """Returns the applications' results, in the order given. `seed` chooses the nodes that die.

    `queues` take the place of `ordering`. They need a node's memory, and masters that take some.
    """
    is_yarn = platform.scheduler == "yarn"
    if not is_yarn and ordering is not fifo:
        raise ValueError("the JobTracker serves jobs only in the order of their submission")
    if not all(application.submit_s >= 0 for application in applications):
        raise ValueError("an application's submit_s must be 0 or more")
    clock = Clock()
    hardware = Hardware(clock, platform)
    for application in applications:
        hardware.expect(application.peak_load(platform))
    has_masters = is_yarn and any(application.master_memory for application in applications)
    hardware.failures.draw(seed, spare_first_node=has_masters)
    scheduler: Scheduler
    if not is_yarn:
        scheduler = JobTracker(hardware)
    else:
        scheduler = (
            QueueManager(hardware, queues) if queues else ResourceManager(hardware, ordering)
        )
    results: dict[int, T] = {}

    def submit(index: int) -> None:
        applications[index].submit(hardware, scheduler, partial(finish, index))

    def finish(index: int, result: T) -> None:
        results[index] = result
        if len(results) == len(applications):
            clock.stop()

    with collector_paused():
        for index, application in enumerate(applications):
            if application.submit_s:
                clock.at(application.submit_s, submit, index)
            else:
                submit(index)
        hardware.failures.start()
        clock.run()
    if stuck := [index for index in range(len(applications)) if index not in results]:
        raise RuntimeError(f"the simulation stopped with applications {stuck} unfinished")
    return [results[index] for index in range(len(applications))]


@contextmanager
def collector_paused() -> Iterator[None]:
    """Tasks make no garbage in cycles, and searching their attempts for some costs a quarter."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
