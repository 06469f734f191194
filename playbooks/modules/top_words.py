"""A chained job: the 20 commonest words, and how far two such lists differ."""

import heapq
from collections.abc import Iterable, Iterator


def map(word: str, count: int) -> Iterator[tuple[str, tuple[int, str]]]:
    yield "all", (-count, word)


def reduce(_: str, entries: Iterable[tuple[int, str]]) -> Iterator[tuple[str, int]]:
    for negated, word in heapq.nsmallest(20, entries):
        yield word, -negated


def sig(result: list[tuple[str, int]]) -> list[str]:
    return [word for word, _ in result]


def dif(one: list[str], other: list[str]) -> dict[str, float]:
    return {f"top_{k}": len(set(one[:k]) - set(other[:k])) / k for k in (5, 10, 20)}
