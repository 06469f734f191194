"""Many runs, on all cores where that pays."""

from collections.abc import Callable, Generator, Iterator, Sequence
from multiprocessing import parent_process
from typing import NamedTuple, TypeVar

from mrscale_sim.simulation import collector_paused, simulate
from mrscale_sim.spec import JobSpec, Platform

T = TypeVar("T")
Case = tuple[JobSpec, Platform, int]  # the last is the seed

# Starting the worker processes takes as long as simulating about a third of these.
_TASKS_WORTH_PROCESSES = 30_000
# Handing a batch to running processes takes as long as simulating about a third of these.
_TASKS_WORTH_A_BATCH = 2000

_tasks_so_far = 0  # a search makes many small batches, which pay for the processes together


class Summary(NamedTuple):
    makespan_s: float
    map_s: float
    reduce_s: float
    utilisation: float
    first_snapshot_s: float | None = None


@collector_paused()  # until the trace is gone too, or the collector would search it again and again
def summarise(job: JobSpec, platform: Platform, seed: int) -> Summary:
    result = simulate(job, platform, seed)
    times_s = result.makespan_s, result.map_s, result.reduce_s
    return Summary(*times_s, result.utilisation, *result.snapshots_s[:1])


def sweep(cases: Sequence[Case]) -> Iterator[Summary]:
    """In the order of the cases. The results do not depend on the number of cores."""
    global _tasks_so_far
    tasks = sum(job.maps + job.reduces for job, _, _ in cases)
    _tasks_so_far += tasks
    if len(cases) < 2 or tasks < _TASKS_WORTH_A_BATCH or _tasks_so_far < _TASKS_WORTH_PROCESSES:
        return (summarise(*case) for case in cases)
    return in_processes(summarise, cases)


def in_processes(
    function: Callable[..., T], arguments: Sequence[Sequence[object]], processes: int = -1
) -> Generator[T, None, None]:
    """All callers share one pool. With other options, each would wait for the other's to end."""
    from joblib import Parallel, delayed  # here, as the import alone outlasts a small sweep

    # Within a worker all cores are busy already, and joblib would only start competing threads.
    processes = processes if parent_process() is None else 1
    parallel = Parallel(n_jobs=processes, return_as="generator", max_nbytes=None)
    results: Generator[T, None, None] = parallel(delayed(function)(*one) for one in arguments)
    return results
