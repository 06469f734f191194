"""An online job: counts the words in text or HTML."""

import re
from collections.abc import Iterable, Iterator

MARKUP = re.compile(r"<[^>]*>?|&\w+;")
WORD = re.compile(r"[a-z]+")


def map(file: str, line: str) -> Iterator[tuple[str, int]]:
    for word in WORD.findall(MARKUP.sub(" ", line).lower()):
        yield word, 1


def reduce(word: str, counts: Iterable[int]) -> Iterator[tuple[str, int]]:
    yield word, sum(counts)


combine = reduce
