"""What it takes to repeat a study. A page travels, so it names no host, user, path or secret."""

import re
from collections.abc import Mapping
from typing import Any

from mrscale.files.text import format_bytes, format_count, format_list
from mrscale.study.folder import Study
from mrscale.sweep.playbook import Playbook

_PLAIN_VALUE = re.compile(r"(?i)true|false|-?\d{1,12}(\.\d+)?[kmg]?")
_SECRET_NAME = re.compile(r"(?i)pass|secret|token|credential|key\b|pin\b")
_INVENTORY_KEYS = ("kind", "workers", "cores_per_node", "node_bandwidth", "container_memory")


def recipe_of(study: Study, playbook: Playbook) -> dict[str, str]:
    """Texts by their labels."""
    again = "Its study.yaml holds the whole playbook. In the study's folder, this makes the page "
    again += "again, with no cluster: mrscale report . -o report.html"
    if playbook.measured:
        return {
            "Runs": f"{len(playbook.measured.runs):,}, as the playbook reports them",
            "Their source": playbook.measured.source or "not stated",
            "Declared": _assignments(playbook.measured.facts) or "nothing",
            "The study": again,
        }
    manifest, runs = study.manifest(), study.runs()
    under, counted = manifest.conditions, [run for run in runs if run.counts]
    sizes = format_list([f"{nodes:,}" for nodes in sorted({run.nodes for run in counted})])
    hadoop = {
        name: value
        if _PLAIN_VALUE.fullmatch(str(value)) and not _SECRET_NAME.search(name)
        else "(see study.yaml)"
        for name, value in playbook.hadoop_settings().items()
        if not name.startswith("fs.")  # those may name an account or a bucket
    }
    machines = {key: one for key, one in manifest.inventory.items() if key in _INVENTORY_KEYS}
    recipe = {
        "Workload": playbook.workload,
        "Input": f"{format_bytes(under.input_bytes)}, with the digest {under.input_digest or '-'}",
        "Runs": f"{len(counted):,} on {sizes} nodes",
        "Left out": ", ".join(run.run_id for run in runs if not run.counts),
        "Hadoop settings": _assignments(hadoop),
        "Inventory": _assignments(machines),
        "A worker": f"{under.cores:g} cores ({under.isolation}), "
        f"{format_count(under.containers_per_node, 'task')} at a time",
        "Versions": ", ".join(f"{name} {version}" for name, version in under.versions.items()),
        "JVM options": " ".join(under.jvm_options),
        "The study": again,
    }
    return {label: text for label, text in recipe.items() if text}


def _assignments(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items())
