"""Reads the table of `--node-types`, and relates its types to the nodes that were measured."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from mrscale.files.cells import EMPTY, Cell, label_of
from mrscale.files.errors import InputError
from mrscale.files.headers import Columns
from mrscale.files.rows import Row
from mrscale.files.tables import read_table, rows_of_frame
from mrscale.files.text import format_cores, format_list
from mrscale.profile import keys
from mrscale.profile.parameters import GUESSED
from mrscale.profile.schema import NodeType, Profile

log = logging.getLogger(__name__)

MAX_NODE_TYPES = 50

_RATE = r"[kmgt]i?(?:bps|b/s|bits?/s|bit)"
_HOUR = r"(?:(?:per|an?)?(?:node)?(?:hour|hr|h))"
_CURRENCY = r"(?:[$€£¥]|usd|eur|gbp|chf|brl|inr)"
# For each column, a pattern for its name without punctuation. A group holds the header's unit.
_SPELLINGS = {
    "name": r"name|(?:node|instance|machine|vm)?type(?:name)?|instance(?:name)?|flavou?r",
    "cores": r"(?:v?cores|v?cpus?)(?:pernode)?",
    "memory": r"(?:memory|mem|ram)(?:in)?([mgt]i?b)?",
    "price": rf"(?:hourly)?(?:price|cost|{_CURRENCY})(?:/?(?:{_CURRENCY}|{_HOUR}))*",
    "bandwidth": rf"(?:(?:network|node|link)?bandwidth|network)({_RATE})?",
    "disk_bandwidth": rf"disk(?:bandwidth|throughput)({_RATE})?",
    "speed": r"(?:relative)?speed",
}
# No node has so few MB, so a smaller number without a unit is in GB.
_MOST_BARE_GB = 1000
_NO_TYPE = re.compile(r"(?is)#.*|totals?|sum|average|mean")
_LEAST_BARE_RATE = 1e6
_MOST_SPEED_RATIO = 100


class _TypeColumns(Columns):
    def standard_name(self, name: str) -> str:
        return _meaning(name)[0]


def read_node_types(table: Path | pd.DataFrame) -> list[NodeType]:
    columns, source = _TypeColumns("name", "cores"), "--node-types"
    if isinstance(table, pd.DataFrame):
        rows = rows_of_frame(table, columns)
    else:
        rows, source = read_table(table, columns), str(table)
    rows = [row for row in rows if not (row.is_hidden or _NO_TYPE.fullmatch(_name_of(row)))]
    if not 1 <= len(rows) <= MAX_NODE_TYPES:
        raise InputError(
            f"{source} has {len(rows):,} node types. Give 1 to {MAX_NODE_TYPES}, each in a row "
            "with its name, cores, memory and price."
        )
    if unused := [name for name in rows[0].cells if not _meaning(name)[0]]:
        log.warning(
            "%s: not used: %s. The known columns are %s.",
            *(source, format_list(unused), format_list(list(_SPELLINGS))),
        )
    types: dict[str, NodeType] = {}
    for row in rows:
        one = replace(row, cells=_standardised(row)).parse(NodeType)
        if types.setdefault(one.name.casefold(), one) is not one:
            raise InputError(
                f"{row.place}: {one.name} is there twice. Give each type its own name."
            )
        if one.speed > _MOST_SPEED_RATIO:
            raise InputError(
                f"{row.place}: speed is {one.speed:g}, but it is a ratio: 1 for the cores that you "
                "measured, and 1.2 for cores that are a fifth faster."
            )
    return list(types.values())


def with_node_types(profile: Profile, types: Sequence[NodeType]) -> tuple[Profile, list[str]]:
    """The profile with these types to choose from, and notes about them.

    A type that was measured keeps the hardware with which it was fitted, and gets only its price.
    """
    profile, notes = _with_own_type_named(profile, types)
    measured, own = profile.calibration, profile.platform
    fitted = {one.name.casefold(): one for one in profile.node_types or () if measured}
    own_name, listed = (own.node_type or "").casefold(), {t.name.casefold(): t for t in types}
    if measured and own.node_type and own_name not in fitted:
        fitted[own_name] = NodeType(name=own.node_type, cores=own.cores_per_node)
        if (link := listed[own_name].bandwidth if own_name in listed else None) not in (
            None,
            own.node_bandwidth,
        ):
            notes.append(
                f"{own.node_type} keeps the link with which it was fitted. To use the table's, "
                f"calibrate again with --set {keys.NODE_BANDWIDTH}={link:g}."
            )
    # Speeds are ratios, so they count from the profile's own type.
    is_listed = own_name in fitted and own_name in listed
    speed_factor = fitted[own_name].speed / listed[own_name].speed if is_listed else 1.0
    merged = []
    for name, one in listed.items():
        if not (earlier := fitted.get(name)):
            merged.append(one.model_copy(update={"speed": speed_factor * one.speed}))
        elif earlier.cores == one.cores:
            merged.append(earlier.model_copy(update={"price": one.price}))
        else:
            raise InputError(
                f"--node-types: {one.name} has {format_cores(one.cores)}, but it was calibrated "
                f"with {earlier.cores:g}. Correct the table, or calibrate again with it."
            )
    if measured and (new := [one.name for one in merged if one.name not in measured.node_types]):
        notes.append(
            f"You have no runs on {format_list(new)}. The forecast there assumes that a core is "
            "as fast as a measured one, unless the table gives a speed, and its range is wider."
        )
    return profile.model_copy(update={"node_types": merged}), notes


def _with_own_type_named(profile: Profile, types: Sequence[NodeType]) -> tuple[Profile, list[str]]:
    measured, own = profile.calibration, profile.platform
    if not measured:
        return profile, []
    if profile.origins.get(keys.CORES_PER_NODE) in GUESSED:
        if measured.evidence == "history":
            return profile, [
                f"Job history does not state a node's cores. Each type is compared with "
                f"{measured.cores:g}, because that many tasks ran at once. If your nodes had more, "
                f"the forecast is too short: calibrate again with --set {keys.CORES_PER_NODE}=N."
            ]
        raise InputError(
            "--node-types: the runs do not say how many cores their nodes had, so other nodes "
            "can't be compared with them. Calibrate again with a column node_type or "
            f"cores_per_node, or with --set {keys.CORES_PER_NODE}=N."
        )
    alike = [one.name for one in types if (one.cores, one.speed) == (measured.cores, 1)]
    if own.node_type or len(alike) != 1 or measured.isolation in ("shared", "quota"):
        return profile, []
    named = {"node_type": alike[0]}
    changes = {
        "platform": own.model_copy(update=named),
        "calibration": measured.model_copy(update=named),
    }
    return profile.model_copy(update=changes), [
        f"The runs are taken to be on {alike[0]}, because only that type has their "
        f"{format_cores(measured.cores)}. If they were not, calibrate again with --set "
        f"{keys.NODE_TYPE}=NAME."
    ]


def _meaning(name: str) -> tuple[str, str]:
    """The column, and the unit in its header."""
    joined = re.sub(r"[_.,()\[\]]", "", name[:100])
    for column, pattern in _SPELLINGS.items():
        if found := re.fullmatch(pattern, joined):
            return column, "".join(filter(None, found.groups()))
    return "", ""


def _name_of(row: Row) -> str:
    return next(row.label(name) for name in row.cells if _meaning(name)[0] == "name")


def _standardised(row: Row) -> dict[str, Cell]:
    cells: dict[str, Cell] = {}
    for name, cell in row.cells.items():
        column, unit = _meaning(name)
        if column in cells:
            raise InputError(f"{row.place}: two columns could be {column}. Remove one.")
        if column:
            cells[column] = cell if cell == EMPTY else _with_unit(row, column, cell, unit)
    return cells


def _with_unit(row: Row, column: str, cell: Cell, unit: str) -> Cell:
    text = label_of(cell)
    if column == "price" and isinstance(cell, str):
        return re.sub(rf"(?i){_CURRENCY}|/ ?{_HOUR}$", "", text).strip()
    if not re.fullmatch(r"[\d.,]+", text):
        return text if column == "name" else cell
    text = f"{cell:.4f}" if isinstance(cell, float) else text  # so that no 1.024 means 1024
    whole = int(re.split(r"[.,]", text)[0] or 0)
    if column == "memory" and (unit or whole < _MOST_BARE_GB):
        return f"{text} {unit or 'GiB'}"
    if column == "memory" and whole < 1 << 26:
        raise InputError(f"{row.place}: memory is {text}, without a unit. Write it like 32GiB.")
    if column.endswith("bandwidth") and (unit or whole < _LEAST_BARE_RATE):
        if not unit:
            raise InputError(
                f"{row.place}: {column} is {text}, without a unit. Write it like 10Gbps or 500MB/s."
            )
        # A header has lost its letter case. People write MB/s for bytes, and Mbps for bits.
        return f"{text} {unit.replace('b/s', 'B/s') if column == 'disk_bandwidth' else unit}"
    return cell
