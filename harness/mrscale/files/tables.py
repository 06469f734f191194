"""The one way to read and write tables of text, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from mrscale.files.disk import read_text
from mrscale.files.errors import InputError
from mrscale.files.schema import R, fold_key, validate
from mrscale.files.text import printable

MAX_BYTES = 64 << 20
MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")

_SPREADSHEET_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")
_SEPARATORS = ",;\t|"
_HEADER_SEARCH_LINES = 50
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")


class MissingColumn(InputError):
    pass


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, str]

    def parse(self, record_type: type[R]) -> R:
        filled = {name: cell for name, cell in self.cells.items() if cell}
        return validate(record_type, filled, lambda _: self.place)


def refuse_spreadsheet(path: Path) -> None:
    if path.suffix.lower() in _SPREADSHEET_SUFFIXES:
        raise InputError(f"{path} is a spreadsheet. Save its table as CSV.")


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """The rows under the first line that names all `required` columns, whatever its separator."""
    lines = io.StringIO(read_text(path, MAX_BYTES), newline="").readlines()
    header_index, separator, names = _find_header(path, lines, required)
    reader = csv.reader(
        lines[header_index + 1 :], delimiter=separator, skipinitialspace=True, strict=True
    )
    rows = []
    try:
        for cells in reader:
            place = f"{path}, line {header_index + 1 + reader.line_num}"
            cells = [_unguard(cell.strip()) for cell in cells]
            if any(cells[len(names) :]):
                raise InputError(
                    f"{place}: {len(cells)} cells under {len(names)} columns. Quote any value "
                    f"that holds {separator!r}."
                )
            if any(cells):
                named = zip(names, cells + [""] * len(names), strict=False)
                rows.append(Row(place, {name: cell for name, cell in named if name}))
    except csv.Error as error:
        line = header_index + 1 + reader.line_num
        raise InputError(f"{path}, line {line}: {error}. Look for an unclosed quote.") from error
    return rows


def rows_of_frame(frame: pd.DataFrame, required: Sequence[str]) -> list[Row]:
    """As if it had been saved and read, with a named index among its columns."""
    frame = frame.reset_index(drop=not any(frame.index.names))
    names = [fold_key(name) for name in frame.columns]
    for name in required:
        if names.count(name) != 1:
            raise MissingColumn(f"The DataFrame needs one column named {name}.")
    return [
        Row(f"The DataFrame, row {number}", cells)
        for number, record in enumerate(records_of(frame), start=1)
        if (cells := {fold_key(k): _typed(v) for k, v in record.items() if v is not None})
    ]


def refuse_thousands(rows: Sequence[Row], columns: Sequence[str]) -> None:
    """19.088 beside 953 is more likely 19088."""
    cells = [(row, row.cells[key]) for row in rows for key in columns if row.cells.get(key)]
    dotted = [(row, cell) for row, cell in cells if MAYBE_THOUSANDS.fullmatch(cell)]
    whole = [int(cell) for _, cell in cells if re.fullmatch("[0-9]+", cell)]
    if dotted and any(whole) and len(dotted) + len(whole) == len(cells):

        def span(factor: int) -> float:
            numbers = [*filter(None, whole), *(factor * float(cell) for _, cell in dotted)]
            return max(numbers) / min(numbers)

        if span(1000) < span(1):
            raise thousands_or_not(*dotted[0], beside=max(whole))


def thousands_or_not(row: Row, cell: str, *, beside: object) -> InputError:
    return InputError(
        f"{row.place}: beside {beside}, {cell} could mean {cell.replace('.', '')}. Write that "
        f"without the dot, or else {cell}0."
    )


def _typed(cell: object) -> str:
    """A number gets a fourth decimal, so that nobody asks whether its dot parts thousands."""
    if isinstance(cell, pd.Timedelta):
        cell = cell.total_seconds()
    text = str(cell).strip()
    return text + "0" if isinstance(cell, float) and MAYBE_THOUSANDS.fullmatch(text) else text


def format_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_guard, columns))
    writer.writerows([_guard(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def format_frame_as_csv(frame: pd.DataFrame) -> str:
    return format_csv(list(frame.columns), records_of(frame))


def records_of(frame: pd.DataFrame) -> list[dict[str, object]]:
    """Rows of plain Python values, with None for an empty cell."""
    return [
        {str(name): None if pd.isna(cell) else cell for name, cell in row.items()}
        for row in frame.to_dict("records")
    ]


def _find_header(
    path: Path, lines: list[str], required: Sequence[str]
) -> tuple[int, str, list[str]]:
    missing = list(required)
    for index, line in enumerate(lines[:_HEADER_SEARCH_LINES]):
        for separator in _SEPARATORS:
            cells = line.rstrip(f"{separator} \r\n").split(separator)
            names = [fold_key(cell.strip().strip('"')) for cell in cells]
            missing = min(missing, [name for name in required if name not in names], key=len)
            if missing:
                continue
            if twice := next((name for name in names if name and names.count(name) > 1), None):
                raise InputError(f"{path}, line {index + 1}: two columns are named {twice}.")
            return index, separator, names
    raise MissingColumn(f"{path}: no header line with the column {', '.join(missing)}. Add it.")


def _guard(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(cell, str):
        return cell
    return "'" + printable(cell) if cell.startswith(_FORMULA_START) else printable(cell)


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_START) else cell
