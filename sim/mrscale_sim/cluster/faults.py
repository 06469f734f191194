"""Draws which attempts straggle or fail, and which nodes die."""

from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import Protocol
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from mrscale_sim.engine.attempt import RunningAttempt
from mrscale_sim.engine.clock import Clock
from mrscale_sim.spec import JobSpec, Platform
from mrscale_sim.trace import MAP, REDUCE

# mapreduce.map.maxattempts. A forecast is of a run that succeeds, so the last attempt never fails.
_MAX_ATTEMPTS = 4


class AttemptFaults:
    """Of one application."""

    def __init__(self, job: JobSpec, seed: int) -> None:
        self._job, self._random = job, Random(seed)
        self._straggling = {kind: Random(_straggling_seed(kind, seed)) for kind in (MAP, REDUCE)}
        self._straggler_rates = by_kind(job.straggler_rate, job.straggler_weights)
        self._failure_rates = by_kind(job.failure_rate, job.failure_weights)
        self._failures: Counter[tuple[str, int]] = Counter()

    def delay_s(self, attempt: RunningAttempt, size_bytes: float) -> float:
        """A straggler's slowdown is of the usual cost, because it holds all of its bad luck."""
        job = self._job
        if self._straggling[attempt.kind].random() >= self._straggler_rates[attempt.kind]:
            return 0.0
        if attempt.kind is MAP:
            usual_s = job.map_fixed_s + job.map_s_per_byte * size_bytes
        else:
            usual_s = job.reduce_fixed_s + job.reduce_s_per_byte * size_bytes
        return (job.straggler_slowdown - 1) * usual_s

    def fails_after_s(self, attempt: RunningAttempt, duration_s: float) -> float | None:
        """None if it does not fail. An attempt that hangs may outlast its `duration_s`."""
        task = (attempt.kind, attempt.task)
        fails = self._random.random() < self._failure_rates[attempt.kind]
        if not fails or self._failures[task] == _MAX_ATTEMPTS - 1:
            return None
        self._failures[task] += 1
        known_s = self._job.failed_attempts_s
        return self._random.choice(known_s) if known_s else duration_s * self._random.random()


def will_straggle(job: JobSpec, seed: int, kind: str, attempts: int) -> NDArray[np.bool_]:
    """For the first attempts of this kind, from the numbers that `AttemptFaults` will draw."""
    draws = np.random.RandomState([_straggling_seed(kind, seed)]).random_sample(attempts)
    return draws < by_kind(job.straggler_rate, job.straggler_weights)[kind]


def _straggling_seed(kind: str, seed: int) -> int:
    """Each kind has a stream of its own, which failures and the other kind's backups don't move."""
    return crc32(f"{kind} {seed}".encode())


def by_kind(rate: float, weights: Sequence[float]) -> dict[str, float]:
    of_maps, of_reduces = weights or (1.0, 1.0)
    return {MAP: rate * of_maps, REDUCE: rate * of_reduces}


class NodeListener(Protocol):
    def node_died(self, node: int) -> None:
        """All work there stops, but masters still believe in it."""

    def node_expired(self, node: int) -> None:
        """It has been silent for so long that masters give it up."""


class NodeFailures:
    def __init__(self, clock: Clock, platform: Platform) -> None:
        self._clock, self._platform = clock, platform
        self.listeners: dict[NodeListener, None] = {}  # told in the order in which they came
        self.doomed: dict[int, float] = {}  # the nodes that die, and when
        self.dead: set[int] = set()

    def draw(self, seed: int, *, spare_first_node: bool) -> None:
        """The first node is where the first master runs. One node for tasks is always spared."""
        nodes = range(spare_first_node, self._platform.nodes)
        if times_s := sorted(self._platform.node_failures_s)[: max(0, len(nodes) - 1)]:
            chosen = Random(f"nodes {seed}").sample(nodes, len(times_s))
            self.doomed.update(zip(chosen, times_s, strict=True))

    def start(self) -> None:
        for node, time_s in self.doomed.items():
            self._clock.at(time_s, self._die, node)

    def _die(self, node: int) -> None:
        self.dead.add(node)
        for listener in list(self.listeners):
            listener.node_died(node)
        self._clock.at(self._clock.now_s + self._platform.node_expiry_s, self._expire, node)

    def _expire(self, node: int) -> None:
        for listener in list(self.listeners):
            listener.node_expired(node)
