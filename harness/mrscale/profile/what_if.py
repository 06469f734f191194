"""A what-if: how changed settings affect the rest of a profile, and what to tell the user."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import Any, NamedTuple, cast

import numpy as np

from mrscale.files.errors import InputError
from mrscale.files.schema import validate
from mrscale.files.text import format_bytes, format_cores, format_count, format_time
from mrscale.profile import keys
from mrscale.profile.keys import Key
from mrscale.profile.parameters import GUESSED, TASKS_PER_NODE_KEYS, Parameters, split_count
from mrscale.profile.samples import offsets_of, round_digits, samples_of
from mrscale.profile.schema import Profile
from mrscale.profile.settings import NO_SETTINGS, Multiple, Settings, with_multiples_of
from mrscale.profile.spark import refuse_foreign_keys
from mrscale.profile.unused_keys import about_unused_keys
from mrscale.profile.values import MAX_MAPS

_SHARES = (keys.CPU_SHARE, keys.FAILURE_RATE, keys.STRAGGLER_RATE, keys.LARGEST_KEY_SHARE)
_GUESSED = (keys.LARGEST_KEY_SHARE, keys.BLOCK_BYTES, keys.MAP_S_PER_BYTE)
_FAULT_KEYS = (
    (keys.FAILURE_RATE, keys.FAILURE_WEIGHTS),
    (keys.STRAGGLER_RATE, keys.STRAGGLER_WEIGHTS),
)
_KEY_SKEW_SAMPLES = 40  # for a profile that has none
_USUAL_BLOCK_BYTES = 128 << 20
_LARGER_SPLIT = 1.1  # Hadoop's own splits differ by this factor


class WhatIf(NamedTuple):
    profile: Profile
    notes: list[str]  # what else changed, or was held constant


def what_if(profile: Profile, settings: Settings, place: str = "--set") -> WhatIf:
    refuse_chain(profile)
    if not settings:
        return WhatIf(profile, [])
    refuse_foreign_keys(profile, settings, place)
    before = Parameters.of(profile)
    multiples = frozenset(key for key, value in settings.items() if isinstance(value, Multiple))
    settings = with_multiples_of(profile, settings, place)
    _refuse_too_many_reducers(profile, settings, place)
    implied, implied_notes = _implied_changes(before, settings)
    changes = settings | implied
    after = changed_parameters(profile, changes)
    # A multiple of a guess is still a guess.
    after = replace(after, undeclared=after.undeclared | (multiples & before.undeclared))
    samples = _moved_samples(profile, after)
    if after[keys.LARGEST_KEY_SHARE] != (before | changes)[keys.LARGEST_KEY_SHARE]:
        samples = samples or [after] * _KEY_SKEW_SAMPLES
        ranks = (np.random.default_rng(0).permutation(len(samples)) + 0.5) / len(samples)
        samples = list(map(_with_key_skew, samples, ranks))
    notes = [
        *(_about_stages if profile.job.stages else _about_input)(profile, changes, after),
        *_about_growth(profile, changes, after, multiples),
        *_about_reducers(profile, changes, after),
        *_about_cores(profile, changes, after, multiples),
        *implied_notes,
        *about_unused_keys(after, changes),
    ]
    return WhatIf(_changed_profile(profile, after, samples, changes, place), notes)


def refuse_chain(profile: Profile) -> None:
    if profile.steps:
        raise InputError(
            "This profile is of a chain of jobs, which only `predict`, `tune` and `report` take. "
            "Calibrate one of its jobs with --job."
        )


def changed_parameters(profile: Profile, changes: Settings) -> Parameters:
    """Only the profile's own values after a what-if. It is quick, and checks nothing."""
    before = Parameters.of(profile)
    after = before.resized(_with_splits_by_file(profile, changes))
    if after.job.stages:
        return after
    costs = _costs_of_larger_splits(_largest_split_bytes(profile), after)
    after |= Settings({key: value for key, value in costs.items() if key not in changes})
    return _with_key_skew(after, 0.5) if _key_skew_is_unknown(profile, after, changes) else after


def with_input_scaled(profile: Profile, factor: float) -> Profile:
    input_bytes = max(1, round(factor * profile.job.input_bytes))
    after = Parameters.of(profile).resized(Settings({keys.INPUT_BYTES: input_bytes}))
    samples = _moved_samples(profile, after)
    return _changed_profile(profile, after, samples, NO_SETTINGS, "--grow-from")


def _refuse_too_many_reducers(profile: Profile, settings: Settings, place: str) -> None:
    most = profile.limits and profile.limits.max_reduces
    if most and (settings.get(keys.REDUCES) or 0) > most:
        raise InputError(
            f"{place}: {keys.REDUCES}: this job can use at most {most:,} reducers. Give that "
            "number or a smaller one."
        )


def _with_splits_by_file(profile: Profile, changes: Settings) -> Settings:
    """Hadoop cuts each file separately, so a split is never larger than a file."""
    split_bytes, file_bytes = changes.get(keys.SPLIT_BYTES), _file_bytes(profile)
    if not (split_bytes and file_bytes):
        return changes
    input_bytes = changes.get(keys.INPUT_BYTES) or profile.job.input_bytes
    maps = max(1, round(input_bytes / file_bytes)) * split_count(file_bytes, split_bytes)
    return changes.without(keys.SPLIT_BYTES) | Settings(
        {keys.MAPS: maps, keys.INPUT_BYTES: input_bytes}
    )


def _file_bytes(profile: Profile) -> int | None:
    """After a what-if, the splits can be larger than the measured files. The files then are too."""
    if not (profile.limits and profile.limits.file_bytes):
        return None
    return max(profile.limits.file_bytes, profile.job.input_bytes // profile.job.maps)


def _moved_samples(profile: Profile, after: Parameters) -> list[Parameters]:
    """Each sample moves in proportion, because its values fit the runs only as a whole set."""
    before, sampled = Parameters.of(profile), [keys.PROFILE_KEYS[key] for key in profile.samples]

    def moved(key: Key[Any], value: float) -> float:
        if after[key] == before[key]:
            return value
        if not (after[key] and before[key]):
            return cast(float, after[key])
        scaled = value * after[key] / before[key]
        if isinstance(after[key], int):
            return max(1, round(scaled))
        return cast(float, min(1.0, scaled) if key in _SHARES else scaled)

    return [
        after | Settings({key: moved(key, sample[key]) for key in sampled})
        for sample in samples_of(profile)
    ]


def _largest_split_bytes(profile: Profile) -> float:
    runs = [run for run in profile.calibration.runs if run.counts] if profile.calibration else []
    measured = [run.input_bytes / run.maps for run in runs if run.input_bytes and run.maps]
    return max([profile.job.input_bytes / profile.job.maps, *measured])


def _costs_of_larger_splits(old: float, after: Parameters) -> Settings:
    """The profile's costs hold what splits of `old` bytes need, but not what larger ones add."""
    new = after.job.input_bytes / after.job.maps
    job, costs = after.job, NO_SETTINGS
    if new <= _LARGER_SPLIT * old:
        return costs
    if job.block_bytes is None and new > _LARGER_SPLIT * _USUAL_BLOCK_BYTES:
        costs |= Settings({keys.BLOCK_BYTES: max(_USUAL_BLOCK_BYTES, math.ceil(old))})
    if job.reduces and old * job.shuffle_ratio <= job.spill_bytes < new * job.shuffle_ratio:
        costs |= Settings({keys.MAP_S_PER_BYTE: job.map_s_per_byte * (1 + job.map_merge_share)})
    return costs


def _key_skew_is_unknown(profile: Profile, after: Parameters, changes: Settings) -> bool:
    job = after.job
    is_divided = job.reduces > max(profile.job.reduces, len(_finest_weights(after)))
    is_stated = job.largest_key_share is not None or keys.REDUCE_WEIGHTS in changes
    return is_divided and sum(job.reduce_weights) > 0 and not is_stated


def _finest_weights(parameters: Parameters) -> Sequence[float]:
    return max(parameters.job.reduce_weights, parameters.job.key_range_weights, key=len)


def _with_key_skew(parameters: Parameters, quantile: float) -> Parameters:
    """A guess. The largest reducer's excess over the usual one is more likely one key than many.

    Even reducers can still hide a key, from a ten-thousandth to a tenth of one reducer's share.
    """
    weights = _finest_weights(parameters)
    excess = (max(weights) - median(weights)) * math.sqrt(quantile)
    share = max(excess, max(weights) * 10 ** (3 * quantile - 4)) / sum(weights)
    return parameters | Settings({keys.LARGEST_KEY_SHARE: round_digits(share)})


def _changed_profile(
    profile: Profile,
    after: Parameters,
    samples: Sequence[Parameters],
    declared: Settings,
    place: str,
) -> Profile:
    if after.job.maps > MAX_MAPS:
        raise InputError(
            f"{place}: that makes {after.job.maps:,} maps, and the limit is {MAX_MAPS:,}. For "
            f"larger splits, set both {keys.INPUT_BYTES} and {keys.MAPS}."
        )
    limit = Settings({keys.MAPS: MAX_MAPS})
    samples = [sample | limit if sample.job.maps > MAX_MAPS else sample for sample in samples]
    before = Parameters.of(profile)
    moved = [
        dotted
        for dotted, key in keys.PROFILE_KEYS.items()
        if key in declared or after[key] != before[key]
    ]
    unmoved = {key for key in keys.PROFILE_KEYS.values() if after[key] == before[key]}
    changed = dict(profile) | {
        "job": dict(after.job),
        "platform": dict(after.platform),
        "origins": profile.origins
        | dict.fromkeys(moved, "declared")
        | {
            key: "fitted" if profile.origins[key] == "fitted" else "assumed"
            for key in moved
            if key in after.undeclared
        }
        | {key: "assumed" for key in moved if key in _GUESSED and key not in declared},
        "samples": offsets_of(after, samples)
        | {key: offsets for key, offsets in profile.samples.items() if key in unmoved},
    }
    return validate(Profile, changed, lambda _: place)


def _implied_changes(before: Parameters, asked: Settings) -> tuple[Settings, list[str]]:
    """Changes the values that would otherwise cancel what the user asked for."""
    after, implied, notes = before.resized(asked), NO_SETTINGS, []
    if after.platform.scheduler != before.platform.scheduler and keys.HEARTBEAT_S not in asked:
        implied |= Settings({keys.HEARTBEAT_S: None})
    if (
        asked.get(keys.NODE_MEMORY)
        and before.platform.containers_per_node
        and keys.CONTAINERS_PER_NODE not in asked
    ):
        implied |= Settings({keys.CONTAINERS_PER_NODE: None})
        notes.append(
            "Only memory now limits the tasks on a node; platform.containers_per_node is not used."
        )
    if before.job.key_range_weights and after.job.reduce_weights != before.job.reduce_weights:
        unused: dict[Key[Any], object] = {keys.KEY_RANGE_WEIGHTS: [], keys.LARGEST_KEY_SHARE: None}
        implied |= Settings({key: value for key, value in unused.items() if key not in asked})
    for rate, weights in _FAULT_KEYS:
        if after[rate] != before[rate] and before[weights] and weights not in asked:
            implied |= Settings({weights: []})
            notes.append(f"The new {rate} applies to maps and reducers alike.")
    starts_pipelining = (before.job.shuffle, after.job.shuffle) == ("pull", "pipelined")
    if starts_pipelining and keys.SLOWSTART not in asked:
        implied |= Settings({keys.SLOWSTART: 0.0})
        notes.append(
            "Reducers start at once, with job.slowstart=0, so that the maps can push to them."
        )
    return implied, notes


def _about_input(profile: Profile, changes: Settings, after: Parameters) -> Iterator[str]:
    job = profile.job
    if keys.SPLIT_BYTES in changes:
        if profile.limits and profile.limits.splittable is False:
            yield "Hadoop can't split these files. For another split size, pack the input again."
        if (file_bytes := _file_bytes(profile)) and changes[keys.SPLIT_BYTES] > 2 * file_bytes:
            yield (
                f"A split is never larger than a file, and the files have about "
                f"{format_bytes(file_bytes)}. So the job has {format_count(after.job.maps, 'map')}."
                f" To ask about larger files, set both {keys.INPUT_BYTES} and {keys.MAPS}."
            )
    elif (keys.MAPS in changes) != (keys.INPUT_BYTES in changes):
        yield (
            f"Splits keep their size of about {format_bytes(job.input_bytes / job.maps)}, so the "
            f"job reads {format_bytes(after.job.input_bytes)} in "
            f"{format_count(after.job.maps, 'map')}."
        )
    if after.job.block_bytes != job.block_bytes and keys.BLOCK_BYTES not in changes:
        yield (
            f"The splits are larger than a block of {format_bytes(after.job.block_bytes or 0)}, so "
            "maps read most of them from other nodes. For other blocks, set job.block_bytes."
        )
    if after.job.map_s_per_byte != job.map_s_per_byte and keys.MAP_S_PER_BYTE not in changes:
        yield (
            f"A map's output no longer fits in one spill of {format_bytes(job.spill_bytes)}. "
            f"Merging the spills is assumed to add {100 * job.map_merge_share:g} % to its cost for "
            "each byte. To change that, set job.spill_bytes or job.map_merge_share."
        )


def _about_stages(profile: Profile, changes: Settings, after: Parameters) -> Iterator[str]:
    if (growth := after.job.input_bytes / profile.job.input_bytes) != 1:
        yield (
            f"Every stage is assumed to have {growth:.3g} times the work and the bytes, even one "
            "that reads a small table. Stages that read input get more tasks. The executors are "
            "assumed to have enough memory, so that they spill no more than they did."
        )
    if keys.SHUFFLE_PARTITIONS in changes:
        yield "More partitions divide a stage's work, but not that of a task with one large key."


def _about_growth(
    profile: Profile, changes: Settings, after: Parameters, multiples: frozenset[str]
) -> Iterator[str]:
    # If both are named, the input alone says how the work grows.
    named = [key for key in (keys.MAPS, keys.INPUT_BYTES) if key in changes]
    named = [keys.MAPS] if keys.SPLIT_BYTES in changes else named
    if named and named[-1] not in multiples and profile.origins.get(named[-1]) in GUESSED:
        yield (
            f"The growth of the work is a guess, because your runs did not state {named[-1]}. "
            f"Give a multiple, as in {keys.INPUT_BYTES}=10x. Or calibrate again with --set "
            f"{named[-1]}=... and the value that the runs had."
        )
    is_table = profile.calibration and profile.calibration.evidence == "times"
    if is_table and after.job.input_bytes >= 2 * profile.job.input_bytes:
        serial_s = after.platform.job_start_s + after.platform.job_commit_s
        yield (
            f"About {format_time(serial_s)} of a run does not get shorter on more nodes. That is "
            "assumed to be start-up, which does not grow with the input. If it is one task that "
            "reads all the data, the job will take longer. A run with more input would show it."
        )
    if keys.REDUCES in changes or not profile.job.reduces or profile.job.stages:
        return
    if after.job.reduces != profile.job.reduces:
        yield (
            f"The reducers follow the input, from {profile.job.reduces:,} to "
            f"{after.job.reduces:,}, because their number is only a guess. If your job has a fixed "
            f"number, calibrate again with --set {keys.REDUCES}=N."
        )
    elif after.job.input_bytes >= 2 * profile.job.input_bytes:
        yield (
            f"The job keeps its {format_count(after.job.reduces, 'reducer')}, so each gets more "
            "work. `mrscale tune` searches for a better number."
        )


def _about_cores(
    profile: Profile, changes: Settings, after: Parameters, multiples: frozenset[str]
) -> Iterator[str]:
    old, new = profile.platform, after.platform
    if keys.CORES_PER_NODE not in changes or new.cores_per_node == old.cores_per_node:
        return
    if profile.origins.get(keys.CORES_PER_NODE) in GUESSED and keys.CORES_PER_NODE not in multiples:
        yield (
            f"The measured nodes are assumed to have {format_cores(old.cores_per_node)}, because "
            f"your runs did not state it. If they had more or fewer, calibrate again with --set "
            f"{keys.CORES_PER_NODE}=N."
        )
    if any(key in changes for key in (*TASKS_PER_NODE_KEYS, keys.NODE_MEMORY)):
        return
    key: Key[Any] = keys.MAP_SLOTS
    if new.scheduler == "yarn":
        key = keys.CONTAINERS_PER_NODE if new.containers_per_node else keys.NODE_MEMORY
    if after[key] == Parameters.of(profile)[key]:
        yield (
            f"A node runs as many tasks at a time as before, because the profile declares {key}. "
            "To run more or fewer, set that too."
        )
    else:
        yield "The number of tasks that a node runs at a time changes in proportion to its cores."


def _about_reducers(profile: Profile, changes: Settings, after: Parameters) -> Iterator[str]:
    job, reduces = profile.job, changes.get(keys.REDUCES)
    if reduces in (None, job.reduces) or keys.REDUCE_WEIGHTS in changes:
        return
    if not reduces:
        yield "Without reducers this is a different job: its shuffle and reduce work are left out."
    elif not job.reduces:
        yield "The profile has no reducers, so the new reducers cost only what --set gives them."
    elif keys.SHUFFLE_RATIO in changes:  # so it is not the same work
        return
    elif reduces <= len(job.key_range_weights):
        yield (
            "The same reduce work is divided among the new reducers. Each gets some of the "
            f"{len(job.key_range_weights)} key ranges of job.key_range_weights."
        )
    elif share := after.job.largest_key_share:
        is_guess = job.largest_key_share is None and keys.LARGEST_KEY_SHARE not in changes
        yield (
            "The same reduce work is divided among the new reducers. But "
            f"{100 * share:.2g} % of it has keys that can't be split, and stays in one reducer."
            + is_guess
            * (
                f" That share is a guess from the {len(_finest_weights(after))} measured reducers, "
                "and the range covers other shares. If you know it, set job.largest_key_share."
            )
        )
    elif not job.reduce_weights:
        yield "The same reduce work is divided among the new reducers, assuming even keys."
    else:
        yield (
            "The same reduce work is divided among the new reducers. It follows the "
            f"{len(job.reduce_weights)} key ranges of job.reduce_weights."
        )
