"""What a search found, as a table and in words."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from mrscale.analysis.goals import COST, NODE_HOURS, TIME, Goal, node_hours
from mrscale.analysis.space import Point, Space
from mrscale.analysis.tuning import Search, simulator_for
from mrscale.files.text import format_bytes, format_count, format_list, format_number, format_time
from mrscale.forecast.knee import about_knee, knee_of
from mrscale.forecast.table import Range, beyond_data
from mrscale.profile.changes import what_if
from mrscale.profile.hadoop import job_settings, node_settings
from mrscale.profile.schema import Profile
from mrscale.profile.settings import SPLIT_KEY

ADVICE, PRESENT, FRONTIER = "advice", "as it is", "frontier"

_AIMS = {TIME: "the shortest time", NODE_HOURS: "the fewest node-hours", COST: "the least cost"}
# A dearer row of the frontier must be faster by this share, or it shows only the simulator's luck.
_VISIBLE_GAIN = 0.01


def advice_table(profile: Profile, space: Space, goal: Goal, budget: int) -> pd.DataFrame:
    """The advice, the present settings on its nodes, and the frontier from cheap to fast."""
    guess, forecast = simulator_for(profile, space)
    search = Search(space, goal, guess, forecast, budget)
    best, seen = search.best(), search.seen
    rows = [(ADVICE, best, seen[best])]
    if guess(present := space.as_it_is(best[0])) < float("inf"):
        rows.append((PRESENT, present, seen.get(present) or next(iter(forecast([present])))))
    rows += [(FRONTIER, point, seen[point]) for point in _frontier(seen)]
    table = pd.DataFrame(
        {"choice": choice, **dict(zip(space.axes, point, strict=True))}
        | {name: round(getattr(times, name), 2) for name in ("makespan_s", "low_s", "high_s")}
        | {"node_hours": float(f"{node_hours(point[0], times):.6g}")}
        | {"cost": float(f"{goal.price * node_hours(point[0], times):.6g}")}
        | {"beyond_data": beyond_data(profile, point[0])}
        for choice, point, times in rows
    )
    changes, shortest_s = space.changes(best), dict[int, float]()
    for point, times in sorted(seen.items(), key=lambda item: -item[1].makespan_s):
        shortest_s[point[0]] = times.makespan_s
    table.attrs = {
        "settings": changes,
        "hadoop_job": job_settings(changes, profile.platform.scheduler),
        "hadoop_nodes": node_settings(changes, _container_bytes(profile)),
        "knee_nodes": knee_of(shortest_s),
        "meets_deadline": not goal.lateness(seen[best]),
        "evaluations": len(seen),
        "notes": [
            " ".join(
                _verdict(goal, changes, best[0], [times for _, _, times in rows[:2]], rows[1][0])
            ),
            *([about_knee(shortest_s)] if len(shortest_s) > 1 else []),
            *_cautions(profile, space, changes),
            *space.notes,
            f"{len(seen):,} of {format_count(space.size, 'configuration')} were forecast. Cost is "
            f"node-hours at {goal.price:g} each, without the master.",
        ],
    }
    return table.astype({"beyond_data": "float64"}).round({"beyond_data": 2})


def _container_bytes(profile: Profile) -> int:
    return max(profile.job.map_memory, profile.job.reduce_memory)


def _frontier(seen: Mapping[Point, Range]) -> Iterator[Point]:
    """Those that nothing cheaper is as fast as."""
    bar_s = float("inf")
    for point in sorted(seen, key=lambda one: (node_hours(one[0], seen[one]), one)):
        if seen[point].makespan_s < bar_s:
            bar_s = (1 - _VISIBLE_GAIN) * seen[point].makespan_s
            yield point


def _verdict(
    goal: Goal, changes: Mapping[str, Any], nodes: int, times: list[Range], second: str
) -> Iterator[str]:
    best, aim = times[0], _AIMS[goal.name]
    if goal.deadline_s and goal.lateness(best):
        yield f"Nothing that was tried meets the deadline of {format_time(goal.deadline_s)}."
        aim = "the nearest miss"
    elif goal.deadline_s:
        aim += f" within {format_time(goal.deadline_s)}, in 19 runs of 20"
    shown = [
        f"{key}={format_bytes(value) if key == SPLIT_KEY else value}"
        for key, value in changes.items()
    ]
    yield (
        f"For {aim}, take {format_count(nodes, 'node')} and "
        f"{f'set {format_list(shown)}' if shown else 'change no setting'}. The job then takes "
        f"{format_time(best.makespan_s)} ({format_time(best.low_s)} to "
        f"{format_time(best.high_s)}), or {format_number(node_hours(nodes, best), 3)} node-hours."
    )
    if changes and second == PRESENT:
        saved = 1 - best.makespan_s / max(1e-9, times[1].makespan_s)
        yield (
            f"That is {abs(100 * saved):.0f} % {'less' if saved >= 0 else 'more'} than the present "
            "settings take on those nodes."
        )


def _cautions(profile: Profile, space: Space, changes: Mapping[str, Any]) -> Iterator[str]:
    yield from what_if(profile, changes)[1]
    if "job.reduces" in changes and profile.job.reduces == 1:
        yield "More reducers write more files. If the job's answer needs a single one, keep it."
    if "job.replicas" in changes:
        yield (
            f"Give the input its replicas with `hdfs dfs -setrep {changes['job.replicas']} PATH`. "
            "The disk space that they take is not priced."
        )
    if "platform.containers_per_node" in changes:
        yield (
            f"A worker's memory is given for containers of {_container_bytes(profile) >> 20} MB, "
            "the profile's job.map_memory or job.reduce_memory. Scale it if yours differ."
        )
    if any(key.startswith("platform.") for key in changes):
        share = profile.origins.get("job.cpu_share", "assumed")
        yield (
            f"How tasks slow each other on a node is {share}, and the nodes are taken to have the "
            "memory for them. Confirm the change with real runs."
        )
    at_the_edge = [
        key
        for key in changes.keys() & {"job.reduces", SPLIT_KEY}
        if changes[key] == space.axes[key][-1 if key == "job.reduces" else 0]
        and not (profile.limits and changes[key] == profile.limits.max_reduces)
    ]
    if at_the_edge:
        yield f"The search went no further in {format_list(sorted(at_the_edge))}; --vary can."
