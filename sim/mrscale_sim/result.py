"""What one simulated run shows."""

from collections.abc import Sequence
from dataclasses import dataclass

from mrscale_sim.attempt import SUCCEEDED, Attempt


@dataclass(frozen=True, slots=True)
class Result:
    """`maps` and `reduces` are the timeline: every attempt, in the order of their starts."""

    makespan_s: float
    maps: Sequence[Attempt]
    reduces: Sequence[Attempt]
    fetched_bytes: float
    task_capacity: int
    snapshots_s: Sequence[float] = ()

    @property
    def map_s(self) -> float:
        return _span_s(self.maps)

    @property
    def reduce_s(self) -> float:
        return _span_s(self.reduces)

    @property
    def utilisation(self) -> float:
        """The share of the containers' or slots' time in which they held an attempt."""
        held_s = sum(
            one.finish_s - one.start_s for kind in (self.maps, self.reduces) for one in kind
        )
        return held_s / (self.task_capacity * self.makespan_s) if self.makespan_s else 0.0


def _span_s(attempts: Sequence[Attempt]) -> float:
    """From the first start to the last finish of those that succeeded, as in a job's history."""
    succeeded = [one for one in attempts if one.status is SUCCEEDED]
    return max([one.finish_s for one in succeeded]) - succeeded[0].start_s if succeeded else 0.0
