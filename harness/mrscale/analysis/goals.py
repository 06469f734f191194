"""What tuning is for."""

from dataclasses import dataclass

from mrscale.files.errors import InputError, suggest
from mrscale.files.schema import fold_key
from mrscale.forecast.table import Range

TIME, NODE_HOURS, COST = "time", "node-hours", "cost"
_NAMES = {
    **dict.fromkeys(("time", "makespan", "makespan_s"), TIME),
    **dict.fromkeys(("node_hours", "nodehours"), NODE_HOURS),
    **dict.fromkeys(("cost", "deadline"), COST),
}


@dataclass(frozen=True)
class Goal:
    name: str
    deadline_s: float | None = None  # for the upper end of the range
    price: float = 1.0  # of a node for an hour

    def lateness(self, times: Range) -> float:
        """The share by which the deadline is missed."""
        return max(0.0, times.high_s / self.deadline_s - 1) if self.deadline_s else 0.0

    def value(self, nodes: int, times: Range) -> float:
        return times.makespan_s if self.name == TIME else node_hours(nodes, times)


def goal_name(typed: str) -> str:
    if (key := fold_key(typed)) not in _NAMES:
        raise InputError(f"--goal: {typed} is unknown. {suggest(key, [TIME, NODE_HOURS, COST])}")
    return _NAMES[key]


def node_hours(nodes: int, times: Range) -> float:
    return nodes * times.makespan_s / 3600
