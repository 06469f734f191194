"""The job and the cluster that a forecast is for, in words."""

import math
from typing import Any

from mrscale.files.text import format_bytes, format_cores, format_count
from mrscale.profile import keys
from mrscale.profile.keys import Key
from mrscale.profile.parameters import DEFAULT_PARAMETERS, GUESSED, Parameters
from mrscale.profile.schema import Profile
from mrscale.profile.spark import in_spark_words
from mrscale.profile.values import MAX_RATE
from mrscale_sim.applications.mapreduce.task_capacity import capacity_of
from mrscale_sim.spec import JobSpec, Platform


def assumptions(profile: Profile) -> str:
    if profile.job.stages:
        return _spark_assumptions(profile)
    # Two nodes, as the first may hold the application master.
    job, platform = Parameters.of(profile).on(2)

    def origin(key: Key[Any]) -> str:
        is_default = Parameters.of(profile)[key] == DEFAULT_PARAMETERS[key]
        return profile.origins.get(key, "the default" if is_default else "as given")

    disk = f"a {format_bytes(platform.disk_bandwidth)}/s disk ({origin(keys.DISK_BANDWIDTH)})"

    def stated(key: str, words: str) -> str:
        is_guess = profile.origins.get(key) in GUESSED
        return f"{words} (a guess)" if is_guess else words

    return (
        f"The forecast is for {stated(keys.MAPS, format_count(job.maps, 'map'))} over "
        f"{stated(keys.INPUT_BYTES, format_bytes(job.input_bytes))} and "
        f"{stated(keys.REDUCES, format_count(job.reduces, 'reducer'))}. Each node is a dedicated "
        f"machine with {format_cores(platform.cores_per_node)}, {_room(job, platform)}, a "
        f"{_gigabits(platform.node_bandwidth)} link ({origin(keys.NODE_BANDWIDTH)}) and "
        f"{disk if platform.disk_bandwidth < MAX_RATE else 'no time spent on disks'}. The master "
        f"starts at most {platform.grants_per_s:,.0f} tasks a second "
        f"({origin(keys.GRANTS_PER_S)}). {_speeds(platform)}{_network(platform)} "
        f"{_faults(job, platform)}"
    )


def _spark_assumptions(profile: Profile) -> str:
    job, platform = profile.job, profile.platform
    following = sum(bool(stage.tasks_per_slot) for stage in job.stages)
    sentences = [
        f"The forecast is for {format_count(len(job.stages), 'stage')}"
        + f" over {format_bytes(job.input_bytes)} of input" * (job.input_bytes > 1)
        + ", on executors that no other job uses.",
        f"In {following:,} of them, the number of tasks follows the executors' cores."
        if following
        else "Each stage has the same number of tasks on any number of executors.",
        "Adaptive execution is assumed to choose the same plan on every size." * job.adaptive,
        "The runs could add and remove executors. The forecast is for a fixed number, and a run "
        "counts with the most that it had at once." * job.dynamic_allocation,
        "Fewer executors are assumed to have enough memory, so that no more is spilled or "
        "computed again.",
    ]
    if any(stage.shuffle_bytes for stage in job.stages):
        key, rate, subject = (
            str(keys.NODE_BANDWIDTH),
            platform.node_bandwidth,
            "An executor fetches",
        )
        if platform.nodes_per_rack and platform.rack_bandwidth:
            key, rate = keys.RACK_BANDWIDTH, platform.rack_bandwidth
            subject = f"Each host holds {platform.nodes_per_rack} executors. Together they fetch"
        origin = profile.origins.get(key, "as given")
        sentences.append(f"{subject} up to {format_bytes(rate)}/s of a shuffle ({origin}).")
        if core := platform.core_bandwidth:
            sentences.append(f"The network core carries {_gigabits(core)}.")
        else:
            sentences.append("The network core is assumed never to be the limit.")
    return " ".join(filter(None, sentences))


def question(profile: Profile) -> str:
    """In two sentences: the job, and what a node is."""
    if profile.job.stages:
        return (
            f"The application reads {format_bytes(profile.job.input_bytes)}. {about_nodes(profile)}"
        )
    job, platform = Parameters.of(profile).on(2)
    return (
        f"The job reads {format_bytes(job.input_bytes)} in {format_count(job.maps, 'map')}, with "
        f"{format_count(job.reduces, 'reducer')}. Each node has "
        f"{format_cores(platform.cores_per_node)}, "
        f"{_room(job, platform)}, a {_gigabits(platform.node_bandwidth)} link and a "
        f"{format_bytes(platform.disk_bandwidth)}/s disk."
    )


def subject_of(profile: Profile, name: str = "", *, as_measured: bool = False) -> str:
    """For a chart's title: the job and the nodes, without what is only a guess."""
    job, measured, cores = profile.job, profile.calibration, profile.platform.cores_per_node
    nodes = f"nodes with {format_cores(cores)}"
    if as_measured and measured and measured.isolation == "shared":
        nodes = f"all nodes on one machine with {format_cores(measured.cores)}"
    facts: dict[str, str] = {
        keys.INPUT_BYTES: format_bytes(job.input_bytes),
        keys.MAPS: format_count(job.maps, "map"),
        keys.REDUCES: format_count(job.reduces, "reducer"),
        keys.CORES_PER_NODE: nodes,
    }
    if job.stages:
        facts = {keys.STAGES: format_count(len(job.stages), "stage")} | facts
        facts[keys.CORES_PER_NODE] = in_spark_words(nodes)
        del facts[keys.MAPS], facts[keys.REDUCES]
        facts = {
            key: words
            for key, words in facts.items()
            if key != keys.INPUT_BYTES or job.input_bytes > 1
        }
    known = [words for key, words in facts.items() if profile.origins.get(key) not in GUESSED]
    return ": ".join(filter(None, [name, ", ".join(known)]))


def about_nodes(profile: Profile) -> str:
    """What a node is. Every answer that names a number of nodes comes with this sentence."""
    job, platform = Parameters.of(profile).on(2)
    name, memory = profile.platform.node_type, profile.platform.node_memory
    is_guess = profile.origins.get(keys.CORES_PER_NODE) in GUESSED
    if is_guess and profile.calibration and profile.calibration.evidence == "times":
        return "A node is a machine like those of your runs."
    cores = f"{platform.cores_per_node:g} core{'s' * (platform.cores_per_node != 1)}"
    if job.stages:
        kind = f" is one {name} and" if name else ""
        return f"An executor{kind} has {cores}, and it runs {_room(job, platform)}."
    verb = "has" if platform.scheduler == "slots" else "runs"
    return (
        f"A node is {f'one {name},' if name else 'a machine'} with {cores}{' (a guess)' * is_guess}"
        f"{f' and {memory / 2**30:.4g} GiB of memory' if memory else ''}, and it {verb} "
        f"{_room(job, platform)}."
    )


def _room(job: JobSpec, platform: Platform) -> str:
    if platform.scheduler == "slots":
        return f"{platform.map_slots} map and {platform.reduce_slots} reduce slots under Hadoop 1"
    return f"{format_count(capacity_of(job, platform).tasks_per_node, 'task')} at a time"


def _speeds(platform: Platform) -> str:
    speeds = platform.node_speeds
    if len(set(speeds)) < 2:
        return ""
    return f"The nodes' speeds range from {min(speeds):.2g} to {max(speeds):.2g} times the usual. "


def _network(platform: Platform) -> str:
    racks = ""
    if platform.nodes_per_rack and platform.rack_bandwidth < math.inf:
        uplink = _gigabits(platform.rack_bandwidth)
        racks = f"Racks of up to {platform.nodes_per_rack} have a {uplink} uplink. "
    if platform.core_bandwidth < math.inf:
        return f"{racks}The network core carries {_gigabits(platform.core_bandwidth)}."
    return f"{racks}The network core is assumed never to be the limit."


def _faults(job: JobSpec, platform: Platform) -> str:
    faults = {
        f"{100 * job.straggler_rate:.3g} % of attempts straggle": job.straggler_rate,
        f"{100 * job.failure_rate:.3g} % of attempts fail": job.failure_rate,
        f"up to {len(platform.node_failures_s)} of the nodes die": platform.node_failures_s,
    }
    if happening := [words for words, happens in faults.items() if happens]:
        speculation = "with" if job.speculation else "without"
        return f"In each run {' and '.join(happening)}, {speculation} speculative execution."
    return "It is assumed that no task fails or straggles."


def _gigabits(bytes_per_s: float) -> str:
    return f"{bytes_per_s * 8 / 1e9:.4g} Gbit/s"
