"""A table of results, read as a two-level experiment."""

import logging
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean

from mrscale.files.errors import InputError, parsed, suggest
from mrscale.files.tables import Row
from mrscale.files.text import format_list
from mrscale.files.thousands import refuse_thousands, thousands_or_not
from mrscale.files.units import (
    MAYBE_THOUSANDS,
    parse_bytes,
    parse_count,
    parse_number,
    parse_rate,
    parse_seconds,
)
from mrscale.profile.questions import EFFICIENCY, MAX_COMBINATIONS, MAX_FACTORS, NODES

log = logging.getLogger(__name__)

MAX_ROWS = 100_000

# Columns that may hold two values and still are no factors.
_BOOKKEEPING = re.compile(
    r"(run|job|config)_id|id|seed|status|excluded_reason|node_managers|notes?|comments?"
    r"|makespan_s|map_s|reduce_s|speedup|efficiency|outside_load_pct"
)
# Nor are these. But a `replication` that does not count 1, 2, 3 is HDFS's.
_COUNTER = re.compile(r"(run|rep|repeat|repetition|replicate|replication|trial)(_(no|number))?")
# From this share of distinct values on, a column is taken to be measured, not set.
_MEASURED_SHARE = 0.8
_LOW_WORDS = (
    *("-", "\N{MINUS SIGN}", "l", "lo", "low", "min"),
    *("off", "no", "n", "false", "small", "slow"),
)
_PARSERS: tuple[Callable[[str], float], ...] = (
    parse_number,
    parse_bytes,
    parse_rate,
    parse_seconds,
)


@dataclass(frozen=True)
class Experiment:
    source: str
    response: str
    levels: dict[str, tuple[str, str]]  # the low one and the high one, by factor
    results: dict[tuple[bool, ...], list[float]]  # by which factors are high
    has_baselines: bool = False


def experiment_of(
    rows: Sequence[Row], source: str, response: str, factors: Sequence[str] = ()
) -> Experiment:
    """Unless `factors` names them, they are the columns with two values."""
    if not 1 < len(rows) <= MAX_ROWS:
        raise InputError(f"{source} has {len(rows):,} runs that count. Give 2 to {MAX_ROWS:,}.")
    has_baselines = response == EFFICIENCY and response not in rows[0].cells
    column = "makespan_s" if has_baselines else response
    refuse_thousands(rows, [column])
    parse = parse_seconds if column.endswith("_s") else parse_number
    values = [_parsed(row, column, parse) for row in rows]
    sizes = [_parsed(row, NODES, parse_count) if has_baselines else 0 for row in rows]
    cells = [row for row, nodes in zip(rows, sizes, strict=True) if nodes != 1]
    settings, others = _varying(cells, column)
    if others and not factors:
        listed = format_list(others)
        log.warning("%s: taken to be no factor: %s. --factor names the factors.", source, listed)
    ranks = {name: _ranks(rows, name) for name in factors or settings}
    levels = {name: _levels(cells, name, rank, source) for name, rank in ranks.items()}
    if not 1 <= len(levels) <= MAX_FACTORS:
        raise InputError(
            f"{source} has {len(levels)} factors. Give 1 to {MAX_FACTORS} columns beside {column}, "
            "each with two levels."
        )

    def baseline_of(row: Row) -> tuple[object, ...]:
        names = (name for name in {*ranks, *settings} if name != NODES)
        cell = row.cells.get
        return tuple(
            ranks[name][row.cells[name]] if name in ranks else cell(name) for name in sorted(names)
        )

    baselines_s: dict[tuple[object, ...], list[float]] = {}
    results: dict[tuple[bool, ...], list[float]] = {}
    for row, nodes, value in zip(rows, sizes, values, strict=True):
        if nodes == 1:
            baselines_s.setdefault(baseline_of(row), []).append(value)
    for row, nodes, value in zip(rows, sizes, values, strict=True):
        if nodes > 1:
            if baseline_of(row) not in baselines_s or value <= 0:
                raise InputError(
                    f"{row.place}: its efficiency needs a time above 0, and a run of the same "
                    "settings on 1 node. Add that run."
                )
            value = fmean(baselines_s[baseline_of(row)]) / (nodes * value)
        if nodes != 1:
            highs = (rank[row.cells[key]] == rank[levels[key][1]] for key, rank in ranks.items())
            results.setdefault(tuple(highs), []).append(value)
    if len(results) > MAX_COMBINATIONS:
        raise InputError(
            f"{source} has {len(results):,} combinations, and the limit is {MAX_COMBINATIONS:,}."
        )
    return Experiment(source, response, levels, results, has_baselines)


def _parsed(row: Row, column: str, parse: Callable[[str], float]) -> float:
    if not row.cells.get(column):
        raise InputError(f"{row.place}: {column} is empty. Fill it in, or take the row out.")
    return parsed(f"{row.place}: {column}", parse, row.cells[column])


def _varying(rows: Sequence[Row], response: str) -> tuple[list[str], list[str]]:
    """The columns that seem to be set, and those that seem to be measured or counted."""
    settings, others = [], []
    for name in dict.fromkeys(name for row in rows for name in row.cells):
        texts = {row.cells.get(name, "") for row in rows}
        count = len(set(_in_order(texts).values()))
        if name == response or _BOOKKEEPING.fullmatch(name) or count == 1:
            continue
        counted = [{str(start + step) for step in range(len(texts))} for start in (0, 1)]
        if _COUNTER.fullmatch(name) and (name != "replication" or texts in counted):
            others += [name] * (name == "replication")
        elif count > 2 and count >= _MEASURED_SHARE * len(rows):
            others.append(name)
        else:
            settings.append(name)
    return settings, others


def _ranks(rows: Sequence[Row], name: str) -> dict[str, tuple[object, ...]]:
    if not any(name in row.cells for row in rows):
        raise InputError(f"--factor: there is no column {name}. {suggest(name, rows[0].cells)}")
    places = {row.cells.get(name, ""): row for row in reversed(rows)}
    if "" in places:
        raise InputError(f"{places[''].place}: {name} is empty. Give every row its level.")
    for text, row in places.items():
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            _parsed(row, name, parse_number)  # which says what it could mean
        # As thousands it would be the high level, and else the low one.
        for other in filter(str.isdecimal, places if MAYBE_THOUSANDS.fullmatch(text) else ()):
            if float(text) < int(other) <= 1000 * float(text):
                raise thousands_or_not(row, text, beside=other)
    return _in_order(places)


def _in_order(texts: Collection[str]) -> dict[str, tuple[object, ...]]:
    """By each text, something that sorts as people would, and is equal for its other forms."""
    for parse in _PARSERS:
        with suppress(ValueError):
            return {text: (parse(text),) for text in texts}
    return {text: (text.casefold() not in _LOW_WORDS, *_in_parts(text)) for text in texts}


def _in_parts(text: str) -> list[object]:
    """So that v9 comes before v10."""
    parts = re.split(r"(\d{1,18})", text.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def _levels(
    rows: Sequence[Row], name: str, rank: dict[str, tuple[object, ...]], source: str
) -> tuple[str, str]:
    users: dict[tuple[object, ...], list[Row]] = {}
    for row in rows:
        users.setdefault(rank[row.cells[name]], []).append(row)
    texts = [users[key][0].cells[name] for key in sorted(users)]
    if len(texts) != 2:
        odd = min(users.values(), key=len, default=None)
        raise InputError(
            f"{odd[0].place if odd else source}: a factor has two levels, and {name} has "
            f"{len(texts)}: {', '.join(texts[:6])}. Mend that, or name the factors with --factor."
        )
    return texts[0], texts[1]
