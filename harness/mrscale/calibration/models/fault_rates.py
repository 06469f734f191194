"""How often attempts fail or straggle, and whether the job makes backups."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from mrscale.calibration.evidence.observations import Observation
from mrscale.calibration.models.slow_tasks import LEAST_SLOWDOWN
from mrscale.forecast.arrays import evenly_by_rank
from mrscale.profile import keys
from mrscale.profile.keys import Key
from mrscale.profile.settings import Settings
from mrscale_sim.trace import MAP, REDUCE

_MOST_FAILURE_TIMES = 32
_MOST_SLOWDOWN = 1000.0  # that a profile may hold


class FaultRates:
    def __init__(
        self, runs: Sequence[Observation], straggler_kinds: Sequence[str], *, has_slow_nodes: bool
    ) -> None:
        """Slow nodes explain why attempts were overtaken, so those are then no stragglers."""
        failed = [one for run in runs for one in run.wasted.failed]
        overtaken = [one for run in runs for one in run.wasted.overtaken]
        slow = [one for one in overtaken if one.slowdown > LEAST_SLOWDOWN and not has_slow_nodes]
        self._overtaken_slowdowns = [one.slowdown for one in slow]
        stragglers = Counter([*straggler_kinds, *(one.kind for one in slow)])
        tasks = Counter({MAP: sum(len(run.maps) for run in runs)})
        tasks[REDUCE] = sum(len(run.reduces) for run in runs)
        # For each rate: the attempts with that fault, and those without.
        self._counts: dict[Key[float], tuple[int, int]] = {}
        values: dict[Key[Any], object] = {keys.SPECULATION: True} if overtaken else {}
        if failures := Counter(one.kind for one in failed):
            self._counts[keys.FAILURE_RATE] = len(failed), tasks.total()
            values[keys.FAILURE_WEIGHTS] = _weights(failures, tasks + failures)
            times_s = np.array([one.time_s for one in failed])
            chosen = evenly_by_rank(times_s, min(len(failed), _MOST_FAILURE_TIMES))
            values[keys.FAILED_ATTEMPTS_S] = times_s[chosen].tolist()
        if count := stragglers.total():
            self._counts[keys.STRAGGLER_RATE] = count, max(1, tasks.total() - count)
            values[keys.STRAGGLER_WEIGHTS] = _weights(stragglers, tasks)
        self._values = Settings(values)

    def settings(
        self, straggler_slowdowns: Sequence[float], random: np.random.Generator | None = None
    ) -> Settings:
        """Only what the runs had. With `random`, each rate is a draw from its posterior."""

        def rate(count: int, others: int) -> float:
            # Jeffreys's prior
            return random.beta(count + 0.5, others + 0.5) if random else count / (count + others)

        drawn = {key: rate(*counts) for key, counts in self._counts.items()}
        if slowdowns := [*straggler_slowdowns, *self._overtaken_slowdowns]:
            drawn[keys.STRAGGLER_SLOWDOWN] = min(_MOST_SLOWDOWN, max(1.0, fmean(slowdowns)))
        return self._values | Settings(drawn)


def _weights(faults: Counter[str], attempts: Counter[str]) -> list[float]:
    """Maps and reducers run different code, so the faults of one say little about the other."""
    if not attempts[REDUCE]:
        return []
    overall = faults.total() / attempts.total()
    return [faults[kind] / attempts[kind] / overall for kind in (MAP, REDUCE)]
