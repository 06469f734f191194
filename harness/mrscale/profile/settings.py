"""The one registry of setting keys, such as job.reduces."""

from collections.abc import Mapping
from typing import Any

from mrscale.files.errors import InputError, parsed, suggest
from mrscale.files.schema import fold_key, validate
from mrscale.files.units import parse_bytes
from mrscale.profile.hadoop import KEYS_BY_HADOOP_NAME
from mrscale.profile.schema import SETTING_TYPES, Profile

# No profile holds it. It sets job.maps, and keeps the input.
SPLIT_KEY = "job.split_bytes"
CONTAINERS_KEY = "platform.containers_per_node"

_SECTIONS = ("job", "platform")
_PARTS = {key: key.split(".") for key in SETTING_TYPES}  # once, as a fit nests thousands of times


def values_of(profile: Profile) -> dict[str, Any]:
    return {
        f"{section}.{name}": value
        for section in _SECTIONS
        for name, value in getattr(profile, section)
    }


def nest(values: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """From dotted keys to a dictionary for each section."""
    nested: dict[str, dict[str, Any]] = {section: {} for section in _SECTIONS}
    for key, value in values.items():
        section, name = _PARTS[key]
        nested[section][name] = value
    return nested


# Holds only what a profile must have.
LEAST_PROFILE = Profile.model_validate(
    nest(
        {"job.maps": 1, "job.reduces": 1, "job.input_bytes": 1, "job.map_fixed_s": 0}
        | {"platform.cores_per_node": 1}
    )
)


def parse_settings(settings: Mapping[str, object], place: str = "--set") -> dict[str, Any]:
    """The user's keys and values in their checked form."""
    typed = {known_key(key, place): None if one == "null" else one for key, one in settings.items()}
    split = {SPLIT_KEY: _parse_split(typed.pop(SPLIT_KEY), place)} if SPLIT_KEY in typed else {}
    if split and "job.maps" in typed:
        raise InputError(f"{place}: {SPLIT_KEY} sets job.maps. Give one of the two.")
    whole = nest(values_of(LEAST_PROFILE) | typed)
    checked = values_of(validate(Profile, whole, lambda _: place))
    return {key: checked[key] for key in typed} | split


def _parse_split(given: object, place: str) -> int:
    if (size_bytes := parsed(f"{place}: {SPLIT_KEY}", parse_bytes, given)) < 1000:
        raise InputError(
            f"{place}: {SPLIT_KEY}: {given!r} is too small; a number without a unit is bytes."
        )
    return size_bytes


def known_key(typed: str, place: str) -> str:
    key, known = KEYS_BY_HADOOP_NAME.get(typed, fold_key(typed)), [*SETTING_TYPES, SPLIT_KEY]
    if key not in known:
        raise InputError(f"{place}: {typed}: unknown key. {suggest(key, known)}")
    return key
