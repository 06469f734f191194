"""The options that several commands share."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from mrscale.cli import completion
from mrscale.files.errors import InputError


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="How to print the table.")
]
InventoryOption = Annotated[
    str,
    typer.Option(
        "--inventory",
        "-i",
        help="An inventory or a list of hosts, or local, docker or slurm.",
        autocompletion=completion.inventories,
    ),
]
DebugOption = Annotated[bool, typer.Option("--debug", help="Show tracebacks and more of the log.")]
ProfileArgument = Annotated[
    Path, typer.Argument(help="A profile, or the study folder that holds it.")
]
SizesOption = Annotated[
    list[str] | None,
    typer.Option("--nodes", metavar="N,N,...", help="Cluster sizes, from 1 to 10000."),
]


def set_option(
    purpose: str, keys: Callable[[], list[str]] | None = completion.profile_keys
) -> object:
    return typer.Option(
        "--set", metavar="KEY=VALUE", help=f"{purpose} Repeatable.", autocompletion=keys
    )


WhatIfOption = Annotated[list[str] | None, set_option("Asks what if a value were different.")]


def parse_assignments(assignments: list[str] | None) -> dict[str, object]:
    settings: dict[str, object] = {}
    for assignment in assignments or ():
        key, _, value = (part.strip() for part in assignment.partition("="))
        if not key or not value:
            raise InputError(f"--set {assignment}: write KEY=VALUE, as in --set job.reduces=26")
        settings[key] = value
    return settings


def parse_choices(choices: list[str] | None, option: str) -> dict[str, object]:
    """By key, the text after its `=`, or None where there is none."""
    parsed: dict[str, object] = {}
    for choice in choices or ():
        key, _, values = (part.strip() for part in choice.partition("="))
        if not key or key in parsed:
            raise InputError(f"{option} {choice}: name each key once, as in job.reduces=4,16")
        parsed[key] = values or None
    return parsed
