"""The section "How to repeat the study".

People share the page, so the section names no host, user, path or secret.
"""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mrscale.files.text import format_bytes, format_cores, format_count, format_list
from mrscale.history.shown_settings import may_be_shown
from mrscale.study.folder import Study
from mrscale.sweep.playbook import Playbook

_INVENTORY_KEYS = ("kind", "workers", "cores_per_node", "node_bandwidth", "container_memory")
_HOW_TO_REBUILD = (
    "The study's study.yaml holds the whole playbook. To write this page again without a cluster, "
    "run this command in the study folder: mrscale report . -o report.html"
)


def recipe_of(study: Study, playbook: Playbook) -> dict[str, str]:
    """The lines of the section, each under its label."""
    if playbook.measured:
        return {
            "Runs": f"{len(playbook.measured.runs):,}, copied from the playbook",
            "Source of the runs": playbook.measured.source or "not stated",
            "Declared values": _assignments(playbook.measured.facts) or "none",
            "The study": _HOW_TO_REBUILD,
        }
    manifest, runs = study.manifest(), study.runs()
    conditions, counted = manifest.conditions, [run for run in runs if run.counts]
    sizes = format_list([f"{nodes:,}" for nodes in sorted({run.nodes for run in counted})])
    settings = playbook.hadoop_settings()
    shown = {name: value for name, value in settings.items() if may_be_shown(name, value)}
    hidden = len(settings) - len(shown)
    machines = {key: value for key, value in manifest.inventory.items() if key in _INVENTORY_KEYS}
    recipe = {
        "Workload": playbook.workload,
        "Input": f"{format_bytes(conditions.input_bytes)}, "
        f"checksum {conditions.content_digest or conditions.input_digest or '-'}",
        "Runs": f"{len(counted):,} on {sizes} nodes",
        "Excluded runs": ", ".join(run.run_id for run in runs if not run.counts),
        "Hadoop settings": _assignments(shown) + f" ({hidden} more in study.yaml)" * bool(hidden),
        "Inventory": _assignments(machines),
        "Each worker": f"{format_cores(conditions.cores)} (isolation: {conditions.isolation}), "
        f"{format_count(conditions.containers_per_node, 'task')} at a time",
        "Versions": ", ".join(map(" ".join, conditions.versions.items())),
        "Authentication": conditions.authentication or "",
        "JVM options": " ".join(conditions.jvm_options),
        "The study": _HOW_TO_REBUILD,
    }
    return {label: text for label, text in recipe.items() if text}


def _assignments(values: Mapping[str, object]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items())


def report_command(
    source: Path, options: Mapping[str, Any], files: Mapping[str, Sequence[object]]
) -> str:
    """Without folders, because the page may be sent to other people."""
    words = ["mrscale", "report", source.resolve().name, "-o", "report.html"]
    for flag, given in options.items():
        values = given if isinstance(given, list | tuple) else [given]
        if isinstance(given, Mapping):
            values = [f"{key}={value}" for key, value in given.items()]
        elif flag == "nodes" and given:
            is_range = len(values) > 3 and values == [*range(values[0], values[-1] + 1)]
            values = [f"{values[0]}-{values[-1]}" if is_range else ",".join(map(str, values))]
        words += [word for one in values if one is not None for word in (f"--{flag}", str(one))]
    for flag, paths in files.items():
        names = [Path(one).name for one in paths if isinstance(one, str | Path)]
        words += [word for name in names for word in (f"--{flag}", name)]
    return shlex.join(words)
