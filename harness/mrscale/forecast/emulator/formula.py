"""A rough closed form of a job's times. It is only the mean of the emulator's regression.

The simulator alone defines how a job behaves. The formula is a thousand times as fast, and is far
off when nodes are unequal, fail or straggle, so no figure may come from it without a correction.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from mrscale.forecast.arrays import Array, log_times
from mrscale.forecast.emulator.spark_formula import spark_times_s
from mrscale.forecast.emulator.waves import longest, span_s, wait_for_beat_s
from mrscale_sim.applications.mapreduce.merge import disk_passes, map_pieces, merge_share
from mrscale_sim.applications.mapreduce.task_capacity import Capacity, capacity_of
from mrscale_sim.applications.mapreduce.work import draw_work, reduce_weights, unevenness
from mrscale_sim.cluster.faults import by_kind
from mrscale_sim.cluster.fetch_contention import collision_loss
from mrscale_sim.cluster.network import ACK_SHARE, PAYLOAD_SHARE, message_s
from mrscale_sim.engine.resource import slowdown
from mrscale_sim.schedulers.jobtracker import heartbeat_interval_s
from mrscale_sim.spec import JobSpec, Platform
from mrscale_sim.trace import MAP, REDUCE

# YARN's ramp-up is followed in at most so many steps.
_RAMP_STEPS = 12
# A reducer is decided on, asked for and granted on successive heartbeats.
_HEARTBEATS_FOR_A_REDUCER = 2.5


class Times(NamedTuple):
    makespan_s: float
    map_s: float
    reduce_s: float


def log_formula_times(specs: Iterable[tuple[JobSpec, Platform]]) -> Array:
    return log_times(formula_times(*one) for one in specs)


def formula_times(job: JobSpec, platform: Platform) -> Times:
    if job.stages:
        return Times(*spark_times_s(job, platform))
    return _Formula(_as_pulled(job) if job.is_pipelined else job, platform).times()


def with_drawn_reducers(job: JobSpec, platform: Platform, seed: int) -> tuple[JobSpec, Platform]:
    """The job with its longest reducer as long as the simulator draws it for this seed.

    With one wave of reducers, that one draw is most of the difference between runs.
    """
    if job.stages or not (
        job.reduce_spread and 0 < job.reduces <= capacity_of(job, platform).reduces
    ):
        return job, platform
    # Maps have a random stream of their own, so leaving them out changes no reducer.
    drawn = draw_work(replace(job, maps=1, map_weights=()), seed)
    costs_s = job.reduce_fixed_s + job.reduce_s_per_byte * max(drawn.reduce_bytes)
    factor = max(drawn.reduce_s) / costs_s if costs_s else 1.0
    return replace(
        job,
        reduce_spread=0.0,
        reduce_fixed_s=factor * job.reduce_fixed_s,
        reduce_s_per_byte=factor * job.reduce_s_per_byte,
    ), platform


def _as_pulled(job: JobSpec) -> JobSpec:
    """With the costs that are left if every piece is fetched at once."""
    return replace(
        job,
        shuffle_ratio=job.shuffle_ratio * (job.spill_ratio if map_pieces(job) > 1 else 1),
        map_s_per_byte=job.map_s_per_byte * (1 - merge_share(job)),
        reduce_s_per_byte=job.reduce_s_per_byte * (1 - job.reduce_sort_share),
    )


class _Formula:
    def __init__(self, job: JobSpec, platform: Platform) -> None:
        self._job, self._platform = job, platform
        self._capacity: Capacity = capacity_of(job, platform)
        speeds = platform.node_speeds[: platform.nodes] or (1.0,)
        self._map_slowdown = self._reduce_slowdown = len(speeds) / sum(speeds)
        if job.straggler_rate or job.failure_rate:
            slow = by_kind(job.straggler_rate * (job.straggler_slowdown - 1), job.straggler_weights)
            wasted = by_kind(job.failure_rate / 2, job.failure_weights)
            self._map_slowdown *= 1 + slow[MAP] + wasted[MAP]
            self._reduce_slowdown *= 1 + slow[REDUCE] + wasted[REDUCE]
        if platform.scheduler == "yarn":
            self._release_s, self._period_s = platform.container_release_s, platform.heartbeat_s
            self._reducer_grant_s = _HEARTBEATS_FOR_A_REDUCER * platform.heartbeat_s
            self._set_up_s = self._report_delay_s = self._fan_out_s = 0.0
            self._starts_per_s = platform.grants_per_s
            if platform.node_heartbeat_s and (grants := platform.grants_per_node_heartbeat):
                by_nodes = grants * platform.nodes / platform.node_heartbeat_s
                self._starts_per_s = min(platform.grants_per_s, by_nodes)
        else:
            message = message_s(platform.latency + platform.master_latency)
            period_s = max(heartbeat_interval_s(platform), platform.nodes * message)
            self._release_s, self._period_s, self._reducer_grant_s = 0.0, period_s, period_s / 2
            self._set_up_s, self._report_delay_s = platform.setup_task_s, 0.0
            if platform.heartbeat_model == "hadoop":
                self._set_up_s = math.ceil(platform.setup_task_s / period_s) * period_s
                self._report_delay_s = period_s / 2
            self._fan_out_s = period_s * min(1.0, job.maps / platform.nodes) / 2
            per_beat = platform.maps_per_heartbeat or platform.map_slots
            self._starts_per_s = min(platform.grants_per_s, per_beat * platform.nodes / period_s)
        self._gap_s = self._release_s + self._period_s / 2

    def times(self) -> Times:
        job, platform = self._job, self._platform
        rounds, room = self._map_rounds()
        map_s, one_map_s = self._map_phase_s(rounds, room)
        first_start_s = end_s = map_s
        if job.reduces:
            waves = max(1.0, job.maps / self._capacity.maps)
            due = job.slowstart  # the share of maps that are done by then
            if platform.scheduler == "yarn" and waves > 1:  # its ramp-up must allow one reducer
                due = max(due, 1 / self._capacity.reduces)
            waves_before = math.ceil(due * waves - 1e-9)
            first_start_s = self._reducer_grant_s + min(
                map_s, waves_before * (one_map_s + self._gap_s)
            )
            if due >= 1:
                first_start_s = self._reducer_grant_s + map_s
            last_share = min(1.0, room / job.maps) / (map_pieces(job) if job.is_pipelined else 1)
            end_s = self._reduces_end_s(map_s, first_start_s, last_share)
        fixed_s = platform.job_start_s + platform.job_commit_s + 2 * self._set_up_s
        return Times(fixed_s + end_s, map_s, end_s - first_start_s)

    def _map_rounds(self) -> tuple[float, int]:
        """How many maps follow each other in a container, and the containers left at the end."""
        job, capacity = self._job, self._capacity
        room = capacity.maps
        if self._platform.scheduler != "yarn" or not job.reduces or job.slowstart >= 1:
            return job.maps / room, room
        stride = math.ceil(job.maps / room / _RAMP_STEPS)
        rounds = started = 0
        while job.maps - started > stride * room:
            rounds += stride
            started += stride * room
            # Requests lag, so reducers get a wave's containers only as its second half ends.
            done = (started + (stride - 2) * room / 2) / job.maps
            if done >= job.slowstart:
                held = min(job.reduces, int(capacity.reduces * min(0.5, done)))
                room = max(1, capacity.maps - math.ceil(held * capacity.maps / capacity.reduces))
                if held == job.reduces or done >= 0.5:  # the ramp-up is over
                    break
        return rounds + (job.maps - started) / room, room

    def _map_phase_s(self, rounds: float, room: int) -> tuple[float, float]:
        """All maps, and one."""
        job, platform = self._job, self._platform
        split_bytes = job.input_bytes / job.maps
        at_once = min(job.maps / max(1.0, rounds), self._capacity.maps)
        bytes_s = job.map_s_per_byte * split_bytes
        work_s = job.map_fixed_s + bytes_s
        factor = self._map_slowdown * self._cpu_slowdown(
            at_once, work_s if rounds > 1 else math.inf
        )
        disk_s = split_bytes * (1 + job.shuffle_ratio) / platform.disk_bandwidth
        one_s = max(work_s * factor, disk_s * self._on_a_node(at_once) * (not platform.shared_host))
        largest, deviation = unevenness(job.map_weights, job.maps)
        longest_s = (job.map_fixed_s + largest * bytes_s) * factor
        spread = job.map_spread
        if rounds > 1 and work_s:  # the largest go first, so they blur the waves but end none
            spread = math.hypot(spread, deviation * bytes_s / work_s / 2)
        last_starts = min(job.maps, room, self._starts_per_s * one_s * job.map_spread)
        all_s = max(
            self._span_s(rounds, room, one_s, spread) + self._fan_out_s,
            longest_s,
            job.maps / self._starts_per_s - 1 + one_s * longest(last_starts, job.map_spread),
        )
        all_s = max(all_s, self._last_retry_s(all_s, one_s))
        return all_s + job.map_first_wave_s * factor + self._report_delay_s, one_s

    def _last_retry_s(self, maps_s: float, one_s: float) -> float:
        """When the map ends whose attempt failed last. One that hangs can outlast all others."""
        job = self._job
        if not job.failed_attempts_s or job.speculation:
            return 0.0
        failures = job.maps * by_kind(job.failure_rate, job.failure_weights)[MAP]
        if failures <= math.log(2):  # the median run has none
            return 0.0
        start_s = (maps_s - one_s) * (1 - math.log(2) / failures)
        return start_s + median(job.failed_attempts_s) + 2 * self._gap_s + one_s

    def _reduces_end_s(self, maps_end_s: float, first_start_s: float, last_share: float) -> float:
        """From the first map's start. `last_share` of the map output appears at the very end."""
        job, platform, room = self._job, self._platform, self._capacity.reduces
        at_once, rounds = min(job.reduces, room), job.reduces / room
        mean_bytes = job.input_bytes * job.shuffle_ratio / job.reduces
        largest, deviation = unevenness(reduce_weights(job), job.reduces, job.largest_key_share)
        bytes_s = job.reduce_s_per_byte * mean_bytes
        work_s = job.reduce_fixed_s + bytes_s
        factor = self._reduce_slowdown * self._cpu_slowdown(at_once, math.inf)
        start_s, copy_s = job.reduce_start_s * factor, self._copy_s(mean_bytes, at_once)
        # YARN has room for the second half of its first wave only as the last maps end.
        is_late = platform.scheduler == "yarn" and 2 * at_once > room and last_share < 1
        latest_start_s = max(first_start_s, maps_end_s + self._gap_s) if is_late else first_start_s

        def shuffle_end_s(begin_s: float, copying_s: float) -> float:
            caught_up_s = maps_end_s + platform.fetch_lag_s + last_share * copying_s
            return max(begin_s + start_s + copying_s, caught_up_s) + job.fetch_pause_s

        largest_copy_s = max(copy_s, self._copy_s(largest * mean_bytes, 1)) if deviation else copy_s
        # The largest has its node to itself once the others are done.
        largest_s = work_s * factor + (largest - 1) * bytes_s * self._reduce_slowdown
        end_s = shuffle_end_s(first_start_s, largest_copy_s) + largest_s
        if rounds <= 1:
            slowest_s = work_s * factor * longest(at_once, job.reduce_spread)
            return max(end_s, shuffle_end_s(latest_start_s, copy_s) + slowest_s)
        one_s = start_s + copy_s + work_s * factor + job.fetch_pause_s
        spread = math.hypot(job.reduce_spread, deviation * (bytes_s + copy_s) / (one_s or 1.0))
        ready_s = (shuffle_end_s(first_start_s, copy_s) + shuffle_end_s(latest_start_s, copy_s)) / 2
        all_s = self._span_s(rounds, room, one_s, spread)
        return max(end_s, ready_s + all_s - one_s + work_s * factor)

    def _span_s(self, rounds: float, room: int, task_s: float, spread: float) -> float:
        wait_s = wait_for_beat_s(task_s + self._release_s, task_s * spread, self._period_s)
        return span_s(rounds, room, task_s, self._release_s + wait_s, spread)

    def _copy_s(self, size_bytes: float, reducers: int) -> float:
        """A whole shuffle, beside so many like it."""
        job, platform, nodes = self._job, self._platform, self._platform.nodes
        hosts, copies = min(nodes, job.maps), job.parallel_copies
        alone_s = job.maps * platform.fetch_cost_s / min(copies, hosts)
        if platform.shared_host or not size_bytes:
            return alone_s
        neighbours, racks = math.ceil(reducers / nodes), platform.racks
        sent = min(1.0, (reducers - neighbours) / max(1, nodes - 1) / neighbours)
        passes = 1 / nodes + (1 - 1 / nodes) * sent + disk_passes(job, size_bytes)
        disk_s = size_bytes * passes * neighbours / platform.disk_bandwidth
        remote_bytes = size_bytes * (1 - bool(platform.loopback_bandwidth) / nodes)
        if not remote_bytes:
            return max(alone_s, disk_s)
        link_rate = PAYLOAD_SHARE * platform.node_bandwidth
        flow_rate = min(link_rate, platform.tcp_window / (4 * platform.latency or 1e-18))
        each_s = 2 * message_s(2 * platform.latency) + remote_bytes / hosts / flow_rate
        lost = collision_loss(neighbours * copies, sent, max(0.0, 1 - copies / hosts), 1.0)
        both_ways = (1 + ACK_SHARE) * (1 + sent) if platform.duplex == "half" else 1.0
        crossing_bytes = size_bytes * (1 - 1 / racks) if platform.nodes_per_rack else remote_bytes
        return max(
            alone_s + math.ceil(hosts / copies) * each_s,
            disk_s,
            remote_bytes * neighbours * (both_ways + lost) / link_rate,
            remote_bytes * reducers / hosts / link_rate,
            crossing_bytes * reducers / platform.core_bandwidth,
            size_bytes * (1 - 1 / racks) * math.ceil(reducers / racks) / platform.rack_bandwidth,
        )

    def _cpu_slowdown(self, tasks: float, each_s: float) -> float:
        """How many times its cost a task takes among so many, which pause between their turns."""
        job, platform = self._job, self._platform
        neighbours = tasks if platform.shared_host else self._on_a_node(tasks)
        demand = job.cores_per_task / platform.cores_per_node
        busy = 1 - self._gap_s / (
            self._gap_s + each_s * slowdown(neighbours * demand, job.cpu_share)
        )
        if platform.scheduler == "slots":  # a node's tasks start on the same beat
            busy = 1.0
        return slowdown((1 + (neighbours - 1) * busy) * demand, job.cpu_share)

    def _on_a_node(self, tasks: float) -> float:
        return min(math.ceil(tasks / self._platform.nodes - 1e-9), max(1.0, tasks))
