"""The two errors that users see."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any, TypeVar

T = TypeVar("T")


class MrscaleError(Exception):
    """Something failed. The message says where, and what to do next."""


class InputError(MrscaleError, ValueError):
    """A file, argument or setting that the user gave is wrong."""


def parsed(place: str, parse: Callable[[Any], T], value: object) -> T:
    """If the value is wrong, the error says where it was given."""
    try:
        return parse(value)
    except ValueError as error:
        raise InputError(f"{place}: {error}.") from None


def suggest(word: str, valid: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest valid one, or all of them."""
    choices = list(valid)
    nearest = get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Use one of: {', '.join(choices)}."
