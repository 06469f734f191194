"""A dot before three digits may part thousands. The other cells of its column tell."""

import logging
import re
from collections.abc import Sequence

from mrscale.files.errors import InputError
from mrscale.files.tables import Row
from mrscale.files.units import MAYBE_THOUSANDS, parse_number

log = logging.getLogger(__name__)

_WITHOUT_A_DECIMAL_POINT = re.compile(r"\d+|(\d+|\d{1,3}(\.\d{3})+),\d+|\d{1,3}(\.\d{3}){2,}")


def refuse_thousands(rows: Sequence[Row], columns: Sequence[str]) -> None:
    """19.088 beside 953 is more likely 19088."""
    cells = [
        (row, row.cells[key].rstrip("s ")) for row in rows for key in columns if row.cells.get(key)
    ]
    dotted = [(row, cell) for row, cell in cells if MAYBE_THOUSANDS.fullmatch(cell)]
    others = [cell for _, cell in cells if not MAYBE_THOUSANDS.fullmatch(cell)]
    plain = [one for one in others if _WITHOUT_A_DECIMAL_POINT.fullmatch(one)]
    # A point before more or fewer digits shows that points are decimal here.
    if not dotted or any("." in one for one in set(others) - set(plain)):
        return
    if telling := next((one for one in plain if not one.isdecimal()), None):
        raise thousands_or_not(*dotted[0], beside=telling)

    def span(factor: int) -> float:
        numbers = [*filter(None, map(int, plain)), *(factor * float(one) for _, one in dotted)]
        return max(numbers) / min(numbers)

    if any(map(int, plain)) and span(1000) < span(1):
        raise thousands_or_not(*dotted[0], beside=max(plain, key=int))
    if not others and (row := dotted[0][0]).separator == ";":
        log.warning(
            "%s: %s is read as about %.0f. If its dot parts thousands, write it without.",
            *(row.place, dotted[0][1], parse_number(dotted[0][1])),
        )


def thousands_or_not(row: Row, cell: str, *, beside: str) -> InputError:
    return InputError(
        f"{row.place}: beside {beside}, {cell} could mean {cell.replace('.', '')}. Write that "
        f"without the dot, or else {cell}0."
    )
