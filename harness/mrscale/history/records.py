"""A job and its attempts, whatever format they were read from. Times are epoch milliseconds."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from itertools import count, takewhile
from pathlib import Path

from mrscale_sim.trace import MAP, SUCCEEDED, Attempt, NodeAddress

NODE_LOCAL = "node_local"
RACK_LOCAL = "rack_local"
OFF_SWITCH = "off_switch"
REMOTE = "remote"  # not on a node that has its input, and the history names no racks

# Counters are stored as group.NAME, with the group's package left off.
INPUT_BYTES = "FileInputFormatCounter.BYTES_READ"
SHUFFLE_BYTES = "TaskCounter.REDUCE_SHUFFLE_BYTES"
CPU_MS = "TaskCounter.CPU_MILLISECONDS"
MAP_INPUT_RECORDS = "TaskCounter.MAP_INPUT_RECORDS"
MAP_OUTPUT_BYTES = "TaskCounter.MAP_OUTPUT_BYTES"
MAP_OUTPUT_RECORDS = "TaskCounter.MAP_OUTPUT_RECORDS"
COMBINE_INPUT_RECORDS = "TaskCounter.COMBINE_INPUT_RECORDS"
REDUCE_INPUT_RECORDS = "TaskCounter.REDUCE_INPUT_RECORDS"
HDFS_READ_BYTES = "FileSystemCounter.HDFS_BYTES_READ"
HDFS_WRITTEN_BYTES = "FileSystemCounter.HDFS_BYTES_WRITTEN"
# A job may count its map output by the ranges of its partitioner, from KeyRanges.RANGE_0 on.
KEY_RANGE_BYTES = "KeyRanges.RANGE_{}"
UNSPLIT_KEY_BYTES = "KeyRanges.UNSPLIT"
# Only the pipelined shuffle's reducers count this.
EARLY_SHUFFLE_BYTES = "Pipelining.EARLY_BYTES"

Interval = tuple[int | None, int | None]


@dataclass(slots=True)
class JobConf:
    """The values that are kept from a job's configuration. None means that it does not say."""

    slowstart: float | None = None
    map_memory_mb: float | None = None
    reduce_memory_mb: float | None = None
    node_memory_mb: float | None = None
    min_allocation_mb: float | None = None
    map_slots: float | None = None
    # By Hadoop's names, those that shown_settings.py allows.
    shown: dict[str, str] = field(default_factory=dict, compare=False)

    def update(self, other: "JobConf") -> None:
        shown = self.shown | other.shown
        for one in fields(self):
            if (value := getattr(other, one.name)) is not None:
                setattr(self, one.name, value)
        self.shown = shown


@dataclass(slots=True)
class Job:
    file: Path | str  # text for a URL, or for a place inside an archive
    job_id: str = ""
    name: str = ""
    user: str = ""
    status: str | None = None  # None if the history ends before the job does
    submit_ms: int | None = None
    launch_ms: int | None = None
    finish_ms: int | None = None
    total_maps: int | None = None
    total_reduces: int | None = None
    attempts: list[Attempt] = field(default_factory=list)
    counters: dict[str, int] = field(default_factory=dict)
    queue: str = ""
    workflow_id: str = ""  # shared by the jobs of one Hive query or Pig script
    uber: bool | None = None  # its tasks ran one by one inside the application master
    master_starts_ms: list[int] = field(default_factory=list)
    admitted_ms: int | None = None  # when its master started, or under a JobTracker its first task
    queued_ms: int | None = None
    clock_shifts_ms: dict[str | None, int] = field(default_factory=dict)  # see clock_skew.py
    conf: JobConf = field(default_factory=JobConf)

    def succeeded(self, kind: str | None = None) -> list[Attempt]:
        return [a for a in self.attempts if a.status == SUCCEEDED and kind in (None, a.kind)]

    def results(self, kind: str | None = None) -> list[Attempt]:
        """Each task's successful attempt. If its backup succeeded too, the earlier of the two."""
        latest_first = sorted(self.succeeded(kind), key=lambda one: -(one.finish_ms or 0))
        earliest = {one.task_id: one for one in latest_first}
        return [one for one in self.succeeded(kind) if earliest[one.task_id] is one]

    def first_start_ms(self, kind: str | None = None) -> int | None:
        return min((a.start_ms for a in self.succeeded(kind) if a.start_ms), default=None)

    def last_finish_ms(self, kind: str | None = None) -> int | None:
        return max((a.finish_ms for a in self.succeeded(kind) if a.finish_ms), default=None)

    def intervals_ms(self, attempts: Iterable[Attempt]) -> Iterator[Interval]:
        """Starts and finishes on the master's clock. YARN already logs them on that clock."""
        shifts_ms = {} if self.on_yarn else self.clock_shifts_ms
        for attempt in attempts:
            shift_ms = shifts_ms.get(attempt.host, 0)
            start_ms, finish_ms = attempt.start_ms, attempt.finish_ms
            yield start_ms and start_ms + shift_ms, finish_ms and finish_ms + shift_ms

    def map_ends_ms(self) -> tuple[list[int], int]:
        """The sorted times at which maps succeeded, and the time by which every map had."""
        maps = [
            a for a in self.attempts if a.kind == MAP and (a.status == SUCCEEDED or a.withdrawn)
        ]
        pairs = zip(maps, self.intervals_ms(maps), strict=True)
        ends = sorted((finish_ms, one.task_id) for one, (_, finish_ms) in pairs if finish_ms)
        first_ends_ms = {task_id: finish_ms for finish_ms, task_id in reversed(ends)}
        return [finish_ms for finish_ms, _ in ends], max(first_ends_ms.values(), default=0)

    def phase_s(self, kind: str) -> float | None:
        """First start to last finish of one kind of task."""
        intervals_ms = list(self.intervals_ms(self.results(kind)))
        return seconds_between(
            min((start_ms for start_ms, _ in intervals_ms if start_ms), default=None),
            max((finish_ms for _, finish_ms in intervals_ms if finish_ms), default=None),
        )

    @property
    def origin_ms(self) -> int | None:
        """The submission time, or the master's start if clock skew makes that the earlier one."""
        return min(filter(None, (self.submit_ms, self.admitted_ms, self.launch_ms)), default=None)

    @property
    def makespan_s(self) -> float | None:
        """Submission to finish, less the time queued."""
        origin_ms = self.origin_ms
        return seconds_between(origin_ms and origin_ms + (self.queued_ms or 0), self.finish_ms)

    @property
    def on_yarn(self) -> bool:
        """A ResourceManager puts epoch milliseconds into its ids, a JobTracker a shorter date."""
        return bool(self.master_starts_ms or re.match(r"job_\d{13}_", self.job_id))

    @property
    def input_bytes(self) -> int | None:
        """The job's input counter. If a successful job has none, the sum over its maps."""
        if (total := self.counters.get(INPUT_BYTES)) or self.status != SUCCEEDED:
            return total
        known = [one.input_bytes for one in self.results(MAP) if one.input_bytes is not None]
        return sum(known) if known else total

    @property
    def key_range_bytes(self) -> list[int]:
        """Empty unless the job counted them."""
        names = takewhile(self.counters.__contains__, map(KEY_RANGE_BYTES.format, count()))
        return [max(0, self.counters[name]) for name in names]

    @property
    def is_pipelined(self) -> bool:
        return EARLY_SHUFFLE_BYTES in self.counters

    @property
    def early_shuffle_pct(self) -> float | None:
        """The share of the shuffled bytes that reached a reducer before their map ended."""
        if not (shuffled_bytes := self.counters.get(SHUFFLE_BYTES)):
            return None
        return round(100 * self.counters.get(EARLY_SHUFFLE_BYTES, 0) / shuffled_bytes, 1)

    @property
    def node_managers(self) -> set[NodeAddress]:
        """Where attempts succeeded. One host may run several, so the port counts too."""
        return {attempt.node for attempt in self.succeeded()}


def gaps_ms(spans_ms: Iterable[tuple[int, int]], since_ms: int) -> Iterator[tuple[int, int]]:
    """The start and the end of each time that none of the spans covers. These may overlap."""
    for start_ms, finish_ms in sorted(spans_ms):
        if start_ms > since_ms:
            yield since_ms, start_ms
        since_ms = max(since_ms, finish_ms)


def seconds_between(start_ms: int | None, finish_ms: int | None) -> float | None:
    return None if start_ms is None or finish_ms is None else (finish_ms - start_ms) / 1000
