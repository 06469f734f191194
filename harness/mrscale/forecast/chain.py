"""Two jobs in a row, of which the second reads the first one's output."""

from collections.abc import Sequence

import pandas as pd

from mrscale.forecast.table import forecast_table
from mrscale.profile.changes import what_if
from mrscale.profile.schema import Profile

_ADDED = ["makespan_s", "low_s", "high_s", "map_s", "reduce_s"]


def chain_table(
    first: Profile, second: Profile, sizes: Sequence[int], *, quick: bool
) -> pd.DataFrame:
    note = "The second job keeps its own profile, and starts when the first has written its output."
    if first.job.shuffle == "pipelined" and first.job.reduces:
        first, second = _piped(first, second)
        note = (
            "The first job's reducers feed the second's maps, so nothing is written to HDFS "
            "between them and the second is ready to start. Their work can't overlap."
        )
    one, other = (forecast_table(profile, sizes, quick=quick) for profile in (first, second))
    table = one.assign(**(one[_ADDED] + other[_ADDED]).round(2))

    def mean(column: str) -> pd.Series:
        weighted = one[column] * one.makespan_s + other[column] * other.makespan_s
        return weighted / table.makespan_s

    table = table.assign(
        speedup=mean("speedup").round(3),
        efficiency=mean("efficiency").round(6),
        utilisation_pct=mean("utilisation_pct").round(2),
        bottleneck=one.bottleneck.where(one.makespan_s >= other.makespan_s, other.bottleneck),
        beyond_data=one.beyond_data.combine(other.beyond_data, max),
    )
    table.attrs["notes"] = [
        f"{note} Times and ranges are added, and the bottleneck is the longer job's. The notes "
        "below are of the first job."
    ]
    return table


def _piped(first: Profile, second: Profile) -> tuple[Profile, Profile]:
    job, platform = first.job, first.platform
    # A reducer writes its replicas at the pace of its disk or its link.
    rate = min(platform.disk_bandwidth, platform.node_bandwidth if job.replicas > 1 else 1e30)
    writing_s = second.job.input_bytes / rate
    per_byte_s = job.reduce_s_per_byte - writing_s / max(1.0, job.input_bytes * job.shuffle_ratio)
    # Copied, not declared, so that the cost keeps its samples.
    unwritten = job.model_copy(update={"reduce_s_per_byte": max(0.0, per_byte_s)})
    return (
        what_if(first.model_copy(update={"job": unwritten}), {"platform.job_commit_s": 0})[0],
        what_if(second, {"platform.job_start_s": 0, "job.map_first_wave_s": 0})[0],
    )
