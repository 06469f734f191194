"""The jobs of one Hive query or Pig script, found by the workflow id in their histories."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from mrscale.history.records import Job, gaps_ms, seconds_between
from mrscale_sim.trace import SUCCEEDED


class ChainRow(NamedTuple):
    chain_id: str
    jobs: int
    makespan_s: float | None
    client_s: float | None
    succeeded: bool
    submit_ms: int | None
    finish_ms: int | None
    user: str


def chain_rows(jobs: Iterable[Job]) -> Iterator[ChainRow]:
    chains: dict[str, list[Job]] = {}
    for job in (job for job in jobs if job.workflow_id):
        # Without its tasks, so that a folder of any size fits in memory.
        chains.setdefault(job.workflow_id, []).append(replace(job, attempts=[], counters={}))
    for chain_id, own in chains.items():
        submit_ms = min(filter(None, (job.submit_ms for job in own)), default=None)
        is_finished = all(job.finish_ms for job in own)
        finish_ms = max(job.finish_ms or 0 for job in own) if is_finished else None
        yield ChainRow(
            chain_id=chain_id,
            jobs=len(own),
            makespan_s=seconds_between(submit_ms, finish_ms),
            client_s=_client_s(own) if is_finished and submit_ms else None,
            succeeded=all(job.status == SUCCEEDED for job in own),
            submit_ms=submit_ms,
            finish_ms=finish_ms,
            user=own[0].user,
        )


def critical_path(jobs: Sequence[Job]) -> list[Job]:
    """The job that ended last, and before each job the one that ended last before it began."""
    path, earlier = list[Job](), list(jobs)
    while earlier:
        path.insert(0, last := max(earlier, key=lambda job: job.finish_ms or 0))
        earlier = [
            job
            for job in earlier
            if job is not last and (job.finish_ms or 0) <= (last.submit_ms or 0)
        ]
    return path


def _client_s(jobs: Sequence[Job]) -> float:
    """The time in which none of the jobs had been submitted and was unfinished."""
    spans_ms = [(job.submit_ms or 0, job.finish_ms or 0) for job in jobs]
    return sum(end - start for start, end in gaps_ms(spans_ms, min(spans_ms)[0])) / 1000
