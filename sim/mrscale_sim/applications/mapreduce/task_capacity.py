"""How many tasks the cluster holds at once."""

import sys
from typing import NamedTuple

from mrscale_sim.spec import JobSpec, NoRoomError, Platform


class Capacity(NamedTuple):
    """Maps and reduces each count as if the other kind took no room."""

    maps: int
    reduces: int
    tasks: int
    tasks_per_node: int


def capacity_of(job: JobSpec, platform: Platform) -> Capacity:
    nodes = platform.nodes
    if platform.scheduler == "slots":
        per_node = platform.map_slots + (platform.reduce_slots if job.reduces else 0)
        return Capacity(
            nodes * platform.map_slots, nodes * platform.reduce_slots, nodes * per_node, per_node
        )
    first, other = yarn_room(job, platform, 0), yarn_room(job, platform, 1)

    on_other = (
        min(other[0], other[1] // job.map_memory),
        min(other[0], other[1] // job.reduce_memory),
    )
    maps = min(first[0], first[1] // job.map_memory) + (nodes - 1) * on_other[0]
    reduces = min(first[0], first[1] // job.reduce_memory) + (nodes - 1) * on_other[1]
    if min(first) < 0:
        raise NoRoomError("the application master does not fit on a node")
    if not maps or (job.reduces and not reduces):
        raise NoRoomError(f"no node has room for a {'reducer' if maps else 'map'}")
    if not job.reduces:
        return Capacity(maps, reduces, maps, on_other[0])
    return Capacity(maps, reduces, max(maps, reduces), max(on_other))


def yarn_room(job: JobSpec, platform: Platform, node: int) -> tuple[int, int]:
    """The containers and bytes of memory left for tasks. Node 0 holds the application master."""
    containers = platform.containers_per_node or sys.maxsize
    memory = platform.node_memory or sys.maxsize
    if node == 0 and job.master_memory:
        return containers - 1, memory - job.master_memory
    return containers, memory
