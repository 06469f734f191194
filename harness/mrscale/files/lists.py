"""Several values for one key, as a list or as text. A comma may part them, or be a decimal one."""

import logging
import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

log = logging.getLogger(__name__)

_WITH_DECIMAL_COMMAS = re.compile(r"\d+(,\d+)?[A-Za-z%]*")


class WrittenList(list[Any]):
    """One that stood between brackets, with the text that it had there."""

    text = ""


def _words(given: object, between: str) -> list[Any]:
    if isinstance(given, list | tuple | range) and not isinstance(given, WrittenList):
        return list(given)
    text = (given.text if isinstance(given, WrittenList) else str(given)).strip("[] ")
    if ";" in text and text[0].isdecimal():  # as people part numbers who write decimal commas
        return [word.strip() for word in text.split(";") if word.strip()]
    words = [word.strip() for word in re.split(between, text) if word.strip()]
    groups = re.split(r",?\s+(?=\d)", text)
    if 1 < len(groups) < len(words) and all(map(_WITH_DECIMAL_COMMAS.fullmatch, groups)):
        log.warning(
            "%.60s is read as %d values. If it has decimal commas, put `;` between the values.",
            *(text, len(words)),
        )
    return list(given) if isinstance(given, list) else words


def _choices(given: object) -> list[Any]:
    if re.fullmatch(r"\s*0,\d+\s*", str(given)):
        raise ValueError(f"{given!r} could be one value or two; write it as a list, as in [0.5, 1]")
    return _words(given, "[,;]")


Numbers = BeforeValidator(lambda given: _words(given, r"[\s,]"))
# The key's own type parses each later.
Choices = Annotated[list[str], BeforeValidator(_choices), Field(min_length=1)]
