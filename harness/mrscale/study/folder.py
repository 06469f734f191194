"""A study folder. Runs are only ever added to it."""

import glob
import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mrscale.files.csv_text import format_csv
from mrscale.files.disk import locked, write_atomically
from mrscale.files.documents import read_document, write_document
from mrscale.files.errors import InputError, parsed
from mrscale.files.tables import Row, read_table
from mrscale.files.units import parse_count, parse_number
from mrscale.study.records import RUN_COLUMNS, Manifest, Recipe, Run

_CURVE_COLUMNS = ("run_id", "progress", "elapsed_s", "distance")
_COUNTS = ("runs", "sizes", "nodes")
_CONVERGENCE_COLUMNS = (*_COUNTS, "makespan_s", "low_s", "high_s")


class Study:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest_path = folder / "study.yaml"
        self.runs_path = folder / "runs.csv"
        self.history_dir = folder / "history"
        self.profile_path = folder / "profile.yaml"
        self.forecast_path = folder / "forecast.csv"
        self.report_path = folder / "report.html"
        self.convergence_path = folder / "convergence.csv"
        self.curves_path = folder / "snapshots.csv"
        self.snapshot_dir = folder / "snapshots"
        self.tuning_dir = folder / "tuning"
        self.index_dir = folder / "index"
        self.log_dir = folder / "logs"
        self.scratch_dir = folder / ".scratch"
        self._running_path = folder / ".running.json"
        self._lock_path = folder / ".mrscale-lock"

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Makes the folder if need be, and keeps every other mrscale out of it."""
        if self._belongs_to_someone_else():
            raise InputError(
                f"{self.folder} is in use, and is no study. Name a new folder with -o."
            )
        busy = (
            f"Another mrscale is running in {self.folder}. Wait for it, or name a new one with -o."
        )
        with locked(self._lock_path, busy_message=busy):
            self._store_running()  # that of a harness that was killed
            try:
                yield
            finally:
                self._store_running()
                shutil.rmtree(self.scratch_dir, ignore_errors=True)

    def recipe(self) -> Recipe:
        if not self.manifest_path.exists():
            raise InputError(
                f"{self.folder} is not a study folder: it has no study.yaml. Give a folder that "
                "`mrscale run` made."
            )
        return read_document(self.manifest_path, Recipe)

    def manifest(self) -> Manifest:
        if self.recipe().is_of_times:
            raise InputError(
                f"{self.folder} holds only times that were measured elsewhere. Name another folder."
            )
        return read_document(self.manifest_path, Manifest)

    def save_manifest(self, manifest: Recipe) -> None:
        write_document(self.manifest_path, manifest, "What this study ran, where, and under what.")

    def runs(self) -> list[Run]:
        return [row.parse(Run) for row in self._rows()]

    def add_run(self, cells: Mapping[str, object]) -> None:
        # Earlier rows go back as they were read, with any columns that the user has added.
        earlier = [row.cells for row in self._rows()]
        columns = list(dict.fromkeys([*RUN_COLUMNS, *(earlier[0] if earlier else ())]))
        write_atomically(self.runs_path, format_csv(columns, [*earlier, cells]))
        self._running_path.unlink(missing_ok=True)

    def note_running(self, cells: Mapping[str, object]) -> None:
        """The row to store for a run in progress, should the next `add_run` never come."""
        write_atomically(self._running_path, json.dumps(cells))

    def add_history(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            path = self.history_dir / Path(name).name
            if not path.exists():
                write_atomically(path, content)

    def add_snapshot(self, run_id: str, name: str, files: Mapping[str, bytes]) -> None:
        for file, content in files.items():
            write_atomically(self.snapshot_dir / run_id / name / file, content)

    def add_curve(self, rows: Sequence[Mapping[str, object]]) -> None:
        whole = [*(row.cells for row in _rows_in(self.curves_path, _CURVE_COLUMNS)), *rows]
        columns = dict.fromkeys([*_CURVE_COLUMNS, *(name for row in whole for name in row)])
        write_atomically(self.curves_path, format_csv(list(columns), whole))

    def curves(self) -> list[dict[str, Any]]:
        """A row for each snapshot of each run."""
        return _with_numbers(_rows_in(self.curves_path, _CURVE_COLUMNS))

    def convergence(self) -> list[dict[str, Any]]:
        """The forecast for each size, as it stood after each run."""
        return _with_numbers(_rows_in(self.convergence_path, _CONVERGENCE_COLUMNS))

    def history_file(self, job_id: str) -> Path:
        pattern = f"{glob.escape(Path(job_id).name)}-*.jhist"
        for path in self.history_dir.glob(pattern):
            return path
        raise InputError(
            f"{self.history_dir} has no .jhist file for {job_id}. Put it back, or give that run "
            f"an excluded_reason in {self.runs_path}."
        )

    def holds_measurements_in(self, path: Path) -> bool:
        kept = [self.manifest_path, self.runs_path, self.history_dir, self.tuning_dir]
        kept += [self.curves_path, self.snapshot_dir]
        return any(path.resolve().is_relative_to(one.resolve()) for one in kept)

    def _store_running(self) -> None:
        if self._running_path.exists():
            cells = json.loads(self._running_path.read_bytes())
            if all(row.cells["job_id"] != cells["job_id"] for row in self._rows()):
                self.add_run(cells)
            self._running_path.unlink(missing_ok=True)

    def _rows(self) -> list[Row]:
        return _rows_in(self.runs_path, list(Run.model_fields))

    def _belongs_to_someone_else(self) -> bool:
        if not self.folder.exists() or self.manifest_path.exists() or self._lock_path.exists():
            return False
        return not self.folder.is_dir() or any(self.folder.iterdir())


def _rows_in(path: Path, required: Sequence[str]) -> list[Row]:
    return read_table(path, required) if path.exists() else []


def _with_numbers(rows: Sequence[Row]) -> list[dict[str, Any]]:
    def cell(row: Row, name: str) -> object:
        parse = str if name == "run_id" else parse_count if name in _COUNTS else parse_number
        return parsed(f"{row.place}: {name}", parse, row.cells[name])

    return [{name: cell(row, name) for name in filter(row.cells.get, row.cells)} for row in rows]
