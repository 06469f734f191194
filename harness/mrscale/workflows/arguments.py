"""Checks on what callers pass to the public functions."""

import os
from collections.abc import Iterable
from pathlib import Path

from mrscale.files.errors import InputError, parsed
from mrscale.files.units import parse_node_counts
from mrscale.study.folder import Study

PathLike = str | os.PathLike[str]
Sizes = int | str | Iterable[int]


def as_sizes(sizes: Sizes, option: str) -> list[int]:
    listed = list(sizes) if isinstance(sizes, Iterable) and not isinstance(sizes, str) else sizes
    return parsed(option, parse_node_counts, listed)


def as_one_size(size: Sizes, option: str) -> int:
    nodes, *others = as_sizes(size, option)
    if others:
        raise InputError(f"{option}: it describes one cluster. Name one size, such as 8.")
    return nodes


def profile_path(source: PathLike) -> Path:
    """A study folder stands for its profile."""
    given = Path(source).expanduser()
    return Study(given).profile_path if given.is_dir() else given
