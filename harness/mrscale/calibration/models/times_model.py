"""The model for a bare table of times, in which the tasks themselves are unknown.

Most of its priors are shares of the reference run, so they suit seconds and days alike.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from mrscale.calibration.evidence.assumptions import Origins
from mrscale.calibration.evidence.observations import Observation
from mrscale.forecast.arrays import Array
from mrscale.forecast.emulator.formula import formula_times
from mrscale.profile import keys
from mrscale.profile.keys import Key
from mrscale.profile.parameters import Parameters
from mrscale.profile.schema import SCHEDULER_KEYS
from mrscale.profile.settings import NO_SETTINGS, Settings
from mrscale.profile.values import MAX_REDUCES
from mrscale_sim.applications.mapreduce.task_capacity import capacity_of

USUAL_SPLIT_BYTES = 128 << 20

_NORMAL = NormalDist()
DIMENSIONS = 6
LOG_LEVEL_DEVIATION = 0.25
_MEAN_REDUCE_SHARE = 0.2  # of what is not serial
# Medians, and the standard deviations of their logs.
_REDUCE_WAVES = (2.0, 1.5)
_SPREAD = (0.2, 0.5)
# Below this many standard deviations, two priors' logs fall several times as fast.
_LONG_TAIL_BELOW = -1.25
# A job that has stopped scaling has fewer maps than containers. 4 jobs in 100 have that.
_FEW_MAPS_STRETCH = 3.0
# 5 jobs in 100 start within 10 s. Else no runs could show that a short job goes on scaling.
_QUICK_START_STRETCH = 5.0

_START_UP_DEVIATION = 0.5  # of its log
_JVM_START_S = 2.0
_MOST_FIXED_SHARE = 0.5  # of a task
_COMMIT_SHARE = 0.2  # of the serial part
_MOST_MAPS = 200_000  # more would change nothing on 10,000 nodes but the time to simulate
# Reducers' costs go by bytes, so they need some. These are too few to load a link or a disk.
_NOMINAL_SHUFFLE_RATIO = 1e-4


@dataclass(frozen=True)
class TablePrior:
    """At the largest measured size. benchmarks/priors.py scores these values beside others."""

    # People measure on sizes at which a job still scales, so its serial part is seldom large there.
    mean_serial_share: float = 0.1
    # In addition, every job waits for its master, its first containers and its commit. So a job of
    # two minutes stops scaling sooner than one of two hours. Real histories show 7 to 150 s.
    median_start_up_s: float = 50.0
    median_map_waves: float = 16.0


USUAL_TABLE_PRIOR = TablePrior()


class TimesModel:
    relative_cost = 2.0

    def __init__(
        self,
        nodes: int,
        makespan_s: float,
        defaults: Parameters,
        stated: Settings,
        prior: TablePrior = USUAL_TABLE_PRIOR,
        *,
        has_phases: bool = False,
    ) -> None:
        """The first two are the reference run's. What is `stated` is never changed."""
        self._nodes, self._makespan_s, self._stated = nodes, makespan_s, stated
        self._prior = prior
        # Part of the reducers' time may be one key, which can't be split. Only phases show that.
        is_stated = keys.LARGEST_KEY_SHARE in stated or keys.REDUCE_WEIGHTS in stated
        self._fits_key = has_phases and not is_stated and stated.get(keys.REDUCES) != 0
        self.dimensions = DIMENSIONS + self._fits_key
        self._known = defaults | Settings({keys.SHUFFLE_RATIO: _NOMINAL_SHUFFLE_RATIO}) | stated
        self._room = capacity_of(*self._known.on(nodes))

    def parameters(self, point: Array, random: np.random.Generator | None = None) -> Parameters:
        level, serial_z, reduce_z, map_waves_z, reduce_waves_z, spread_z, *key_z = point.tolist()
        total_s = self._makespan_s * math.exp(LOG_LEVEL_DEVIATION * level)
        start_up_z = _stretched(serial_z, _QUICK_START_STRETCH)
        start_up_s = _log_normal((self._prior.median_start_up_s, _START_UP_DEVIATION), start_up_z)
        parallel_share = (1 - _share(self._prior.mean_serial_share, serial_z)) / (
            1 + start_up_s / total_s
        )
        serial_s = total_s * (1 - parallel_share)
        reduce_s = (total_s - serial_s) * _share(_MEAN_REDUCE_SHARE, reduce_z)
        map_s = total_s - serial_s - reduce_s
        key_s = reduce_s * _NORMAL.cdf(key_z[0]) if key_z else 0.0
        reduce_s -= key_s
        map_waves, reduce_waves = self._waves(map_waves_z, reduce_waves_z)
        # No task is shorter than its JVM's start.
        map_waves = min(map_waves, max(1.0, map_s / _JVM_START_S))
        reduce_waves = min(reduce_waves, max(1.0, reduce_s / _JVM_START_S))
        maps = self._stated.get(keys.MAPS) or _count(map_waves * self._room.maps, _MOST_MAPS)
        spread = min(1.0, _log_normal(_SPREAD, spread_z))
        drawn = Settings(
            {
                keys.MAPS: maps,
                keys.INPUT_BYTES: maps * USUAL_SPLIT_BYTES,
                keys.REDUCES: _count(reduce_waves * self._room.reduces, MAX_REDUCES),
                keys.MAP_SPREAD: spread,
                keys.REDUCE_SPREAD: spread,
                keys.JOB_START_S: (1 - _COMMIT_SHARE) * serial_s,
                keys.JOB_COMMIT_S: _COMMIT_SHARE * serial_s,
            }
        )
        shaped = self._known | (drawn | self._stated)
        # Uneven last waves and waiting reducers add time. Scale the tasks to take that out.
        trial = self._with_costs(shaped, map_s, reduce_s)
        serial_s = shaped.platform.job_start_s + shaped.platform.job_commit_s
        tasks_s = formula_times(*trial.on(self._nodes)).makespan_s - serial_s
        scale = max(1e-3, (total_s - serial_s - key_s) / max(tasks_s, 1e-9))
        scaled = self._with_costs(shaped, scale * map_s, scale * reduce_s)
        return scaled | (_with_key(scaled, key_s) | self._stated) if key_z else scaled

    def origins(self, parameters: Parameters) -> Origins:
        fitted: list[Key[Any]] = [keys.MAPS, keys.MAP_S_PER_BYTE, keys.MAP_SPREAD, keys.JOB_START_S]
        if parameters.job.reduces:
            fitted += [keys.REDUCES, keys.REDUCE_S_PER_BYTE]
            fitted += [keys.LARGEST_KEY_SHARE] * self._fits_key
        return dict.fromkeys(fitted, "fitted")

    def _waves(self, map_z: float, reduce_z: float) -> tuple[float, float]:
        """Of maps and of reducers, on the reference's nodes."""
        maps = self._prior.median_map_waves * math.exp(_stretched(map_z, _FEW_MAPS_STRETCH))
        reduces = _log_normal(_REDUCE_WAVES, reduce_z)
        if maps >= 1:
            return maps, reduces
        # Such a job may have stopped scaling on far fewer nodes already, and has few reducers too.
        return maps**2, maps**2 * reduces

    def _with_costs(self, shaped: Parameters, map_s: float, reduce_s: float) -> Parameters:
        """With costs at which maps and reducers take these times on the reference's nodes."""
        job, room = shaped.job, self._room
        one_map_s = map_s / max(1.0, job.maps / room.maps)
        costs = self._costs(
            keys.MAP_FIXED_S, keys.MAP_S_PER_BYTE, one_map_s, job.input_bytes / job.maps
        )
        # An assumed disk must keep up with assumed splits.
        needed = 10 * room.tasks_per_node * job.input_bytes / job.maps / one_map_s
        costs |= Settings({keys.DISK_BANDWIDTH: max(shaped.platform.disk_bandwidth, needed)})
        if job.reduces:
            one_reduce_s = reduce_s / max(1.0, job.reduces / room.reduces)
            share_bytes = job.input_bytes * job.shuffle_ratio / job.reduces
            costs |= self._costs(
                keys.REDUCE_START_S, keys.REDUCE_S_PER_BYTE, one_reduce_s, share_bytes
            )
        return shaped | (costs | self._stated)

    def _costs(
        self, fixed: Key[float], per_byte: Key[float], task_s: float, task_bytes: float
    ) -> Settings:
        if not task_bytes:
            return Settings({fixed: task_s, per_byte: 0.0})
        if (fixed_s := self._stated.get(fixed)) is None:
            fixed_s = min(_JVM_START_S, _MOST_FIXED_SHARE * task_s)
        return Settings({fixed: fixed_s, per_byte: max(0.0, task_s - fixed_s) / task_bytes})


def possible_schedulers(runs: Sequence[Observation], declared: Settings) -> list[Settings]:
    """YARN's waiting reducers take room from the maps, and Hadoop 1's don't. Phases show which."""
    if keys.SCHEDULER in declared:
        return [NO_SETTINGS]
    implied = [name for name, own in SCHEDULER_KEYS.items() if any(key in declared for key in own)]
    has_phases = any(run.map_s for run in runs)
    names = implied if len(implied) == 1 else ["yarn", "slots"] if has_phases else ["yarn"]
    return [Settings({keys.SCHEDULER: name}) for name in names]


def _with_key(parameters: Parameters, key_s: float) -> Settings:
    """Adds so much work that one reducer must do alone. The others keep theirs."""
    job = parameters.job
    if not (shuffle_bytes := job.input_bytes * job.shuffle_ratio):
        return NO_SETTINGS
    work_s = job.reduce_s_per_byte * shuffle_bytes + key_s
    share = key_s / work_s if work_s else 0.0
    return Settings({keys.REDUCE_S_PER_BYTE: work_s / shuffle_bytes, keys.LARGEST_KEY_SHARE: share})


def _share(mean: float, z: float) -> float:
    """Beta(1, b): likeliest near nothing, and never all."""
    return min(0.999, 1 - math.pow(_NORMAL.cdf(-z), mean / (1 - mean)))


def _stretched(z: float, stretch: float) -> float:
    """Gives a prior a long lower tail."""
    return z + (stretch - 1) * min(0.0, z - _LONG_TAIL_BELOW)


def _log_normal(prior: tuple[float, float], z: float) -> float:
    return prior[0] * math.exp(prior[1] * z)


def _count(amount: float, most: int) -> int:
    return max(1, min(most, round(amount)))
