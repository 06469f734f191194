"""What a change of a setting means for the rest of a profile, and what to say about it."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from mrscale.files.errors import InputError
from mrscale.files.schema import validate
from mrscale.files.text import format_bytes, format_count
from mrscale.profile.samples import Values, offsets_of, samples_from
from mrscale.profile.schema import PIPELINE_KEYS, SCHEDULER_KEYS, Profile
from mrscale.profile.settings import SPLIT_KEY, nest, parse_settings, values_of
from mrscale.profile.values import MAX_MAPS

# Hadoop lets a file's last split be a tenth larger than the others.
_SPLIT_SLOP = 0.1


def resized(values: Values, changes: Values) -> Values:
    """With the changes. If they name only the maps or only the input, splits keep their size."""
    maps, input_bytes = changes.get("job.maps"), changes.get("job.input_bytes")
    split_bytes = values["job.input_bytes"] / values["job.maps"]
    changed = values | changes
    if new_split_bytes := changed.pop(SPLIT_KEY, None):
        splits = changed["job.input_bytes"] / new_split_bytes
        changed["job.maps"] = max(1, math.ceil(splits - _SPLIT_SLOP))
    elif input_bytes and not maps:
        changed["job.maps"] = max(1, round(input_bytes / split_bytes))
    elif maps and not input_bytes:
        changed["job.input_bytes"] = round(maps * split_bytes)
    return changed


def what_if(
    profile: Profile, settings: Mapping[str, object], place: str = "--set"
) -> tuple[Profile, list[str]]:
    """The changed profile, and sentences that say what else changed or was held constant."""
    if not settings:
        return profile, []
    before, changes = values_of(profile), parse_settings(settings, place)
    notes = [*_settle_scheduling(profile, changes), *_settle_shuffle(profile, changes)]
    samples = [resized(sample, changes) for sample in samples_from(before, profile.samples)]
    after = resized(before, changes)
    changed = _with_values(profile, after, samples, changes, place)
    return changed, [
        *_about_input(profile, changes, after),
        *_about_reducers(profile, changes),
        *notes,
    ]


def grown(profile: Profile, factor: float) -> Profile:
    """With so many times the input. Where that is only a guess, each sample grows from its own."""

    def larger(values: Values) -> Values:
        input_bytes = max(1, round(factor * values["job.input_bytes"]))
        return resized(values, {"job.input_bytes": input_bytes})

    samples = samples_from(values := values_of(profile), profile.samples)
    return _with_values(profile, larger(values), list(map(larger, samples)), (), "--grow-from")


def _with_values(
    profile: Profile, after: Values, samples: list[Values], declared: Collection[str], place: str
) -> Profile:
    if after["job.maps"] > MAX_MAPS:
        raise InputError(
            f"{place}: that makes {after['job.maps']:,} maps, and the limit is {MAX_MAPS:,}. Set "
            f"larger splits with {SPLIT_KEY}."
        )
    for sample in samples:
        sample["job.maps"] = min(sample["job.maps"], MAX_MAPS)
    before = values_of(profile)
    moved = [key for key in after if key in declared or after[key] != before[key]]
    changed = {
        **dict(profile),
        **nest(after),
        "origins": profile.origins | dict.fromkeys(moved, "declared"),
        "samples": offsets_of(after, samples),
    }
    return validate(Profile, changed, lambda _: place)


def _about_input(profile: Profile, changes: Values, after: Values) -> list[str]:
    job, notes = profile.job, []
    named = [key for key in ("job.maps", "job.input_bytes") if key in changes]
    if SPLIT_KEY in changes:
        if profile.limits and profile.limits.splittable is False:
            notes.append("Hadoop can't split these files: for other splits, pack the input anew.")
        named = ["job.maps"]
    elif len(named) == 1:
        notes.append(
            f"Splits stay as near to {format_bytes(job.input_bytes / job.maps)} as they can: "
            f"{format_bytes(after['job.input_bytes'])} in {format_count(after['job.maps'], 'map')}."
        )
    # Where both are named, the input alone says how the work grows.
    if named and profile.origins.get(named[-1]) in ("assumed", "fitted"):
        notes.append(
            f"The runs did not state {named[-1]}, so how much the work grows is a guess. Calibrate "
            f"again with --set {named[-1]}=..., as it was in the runs."
        )
    return notes


def _about_reducers(profile: Profile, changes: Values) -> list[str]:
    job = profile.job
    if changes.get("job.reduces", job.reduces) == job.reduces or "job.reduce_weights" in changes:
        return []
    if not changes["job.reduces"]:
        return ["Without reducers this is another job: its shuffle and reduce work are left out."]
    if not job.reduces:
        return ["The profile has no reducers, so the new ones cost only what --set gives them."]
    if "job.shuffle_ratio" in changes:  # so it is not the same work
        return []
    if not job.reduce_weights:
        return ["The same reduce work is divided anew, assuming even keys."]
    return [
        f"The same reduce work is divided anew along the {len(job.reduce_weights)} key ranges of "
        "job.reduce_weights, assuming even keys within each. Finer skew is unknown and would make "
        "the job slower: measure with this many reducers to see it."
    ]


def _settle_scheduling(profile: Profile, changes: dict[str, Any]) -> list[str]:
    """Unsets the values that would silently undo a change, and says what has no effect."""
    platform, notes = profile.platform, []
    scheduler = changes.get("platform.scheduler", platform.scheduler)
    if scheduler != platform.scheduler and "platform.heartbeat_s" not in changes:
        changes["platform.heartbeat_s"] = None
    if (
        changes.get("platform.node_memory")
        and platform.containers_per_node
        and "platform.containers_per_node" not in changes
    ):
        changes["platform.containers_per_node"] = None
        notes.append("Memory alone now limits a node's tasks, not platform.containers_per_node.")
    for other, keys in SCHEDULER_KEYS.items():
        if other != scheduler and (unread := [key for key in keys if changes.get(key)]):
            room = "containers_per_node" if scheduler == "yarn" else "map_slots"
            notes.append(
                f"Without platform.scheduler={other}, setting {' and '.join(unread)} has no "
                f"effect. Under {scheduler}, platform.{room} gives a node's tasks at a time."
            )
    is_by_count = not changes.get("platform.node_memory", platform.node_memory) and changes.get(
        "platform.containers_per_node", platform.containers_per_node
    )
    if scheduler == "yarn" and is_by_count and "job.map_memory" in changes:
        notes.append("Without platform.node_memory, job.map_memory has no effect.")
    is_rackless = not changes.get("platform.nodes_per_rack", platform.nodes_per_rack)
    if changes.get("platform.rack_bandwidth") and is_rackless:
        notes.append("Without platform.nodes_per_rack, platform.rack_bandwidth has no effect.")
    return notes


def _settle_shuffle(profile: Profile, changes: dict[str, Any]) -> list[str]:
    if changes.get("job.shuffle", profile.job.shuffle) == "pull":
        unread = [key for key in PIPELINE_KEYS if key in changes]
        return [f"Without job.shuffle=pipelined, setting {key} has no effect." for key in unread]
    if profile.job.shuffle == "pull" and "job.slowstart" not in changes:
        changes["job.slowstart"] = 0.0
        return ["Reducers start at once, with job.slowstart=0, so that the maps can push to them."]
    return []
