"""A profile's keys, by the names that Hadoop has for them."""

from collections.abc import Mapping
from typing import Any

# The playbook has keys of its own for these.
HADOOP_NAMES = {
    "job.reduces": "mapreduce.job.reduces",
    "job.slowstart": "mapreduce.job.reduce.slowstart.completedmaps",
}
KEYS_BY_HADOOP_NAME = {name: key for key, name in HADOOP_NAMES.items()}

_SPLIT = "mapreduce.input.fileinputformat.split"
_JOB_NAMES = {
    "yarn": {
        **{key: [name] for key, name in HADOOP_NAMES.items()},
        "job.split_bytes": [f"{_SPLIT}.minsize", f"{_SPLIT}.maxsize"],
    },
    "slots": {
        "job.reduces": ["mapred.reduce.tasks"],
        "job.slowstart": ["mapred.reduce.slowstart.completed.maps"],
        "job.split_bytes": ["mapred.min.split.size", "mapred.max.split.size"],
    },
}
_SLOT_NAMES = {
    "platform.map_slots": "mapred.tasktracker.map.tasks.maximum",
    "platform.reduce_slots": "mapred.tasktracker.reduce.tasks.maximum",
}


def job_settings(changes: Mapping[str, Any], scheduler: str = "yarn") -> dict[str, Any]:
    """Those that a job is submitted with."""
    names = _JOB_NAMES[scheduler]
    return {name: value for key, value in changes.items() for name in names.get(key, ())}


def node_settings(changes: Mapping[str, Any], container_bytes: int) -> dict[str, Any]:
    """Those that each worker's daemon reads when it starts."""
    settings = {name: changes[key] for key, name in _SLOT_NAMES.items() if key in changes}
    if containers := changes.get("platform.containers_per_node"):
        settings["yarn.nodemanager.resource.memory-mb"] = containers * container_bytes >> 20
    return settings
