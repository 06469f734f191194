"""Sleep jobs in the queues of a real YARN, with one rule changed at a time.

    .venv/bin/python -m tests.queues.scenarios [NAME...]

records those that tests/fixtures/queues lacks. It needs an idle machine. The cluster has two nodes
of four containers, and a master takes one.
"""

import gzip
import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from mrscale.cluster.daemons import site
from mrscale.cluster.jobs.runner import JarCommand
from mrscale.cluster.software.bundles import built_jar, hadoop_bundle
from mrscale.study.job_conf import stored_conf
from tests.support import ROOT, local_runner

FIXTURES = ROOT / "tests" / "fixtures" / "queues"
CONTAINER_MB, NODE_MB = 512, 2048
SCHEDULERS = "org.apache.hadoop.yarn.server.resourcemanager.scheduler"


class Scenario(NamedTuple):
    jobs: str  # each is QUEUE:SUBMIT_S:MAPS:SLEEP_S[:REDUCES[:USER]]
    causes: list[str]  # of each job's wait, by the rule that the scenario is made to show
    files: dict[str, bytes]
    yarn: dict[str, object]


def capacity(jobs, causes, changes=(), yarn=()):
    """Two queues of half each, in which no limit holds a job back."""
    settings = {"root.queues": "a,b", "maximum-am-resource-percent": 0.5}
    for queue in ("root.a", "root.b"):
        settings |= {f"{queue}.capacity": 50, f"{queue}.user-limit-factor": 2}
    named = {f"yarn.scheduler.capacity.{k}": v for k, v in (settings | dict(changes)).items()}
    return Scenario(jobs, causes, {"capacity-scheduler.xml": site.to_xml(named)}, dict(yarn))


def fair(jobs, causes, a="", b="", yarn=(), defaults=""):
    queues = f'<queue name="a">{a}</queue>\n<queue name="b">{b}</queue>{defaults}'
    own = {
        "yarn.resourcemanager.scheduler.class": f"{SCHEDULERS}.fair.FairScheduler",
        "yarn.scheduler.increment-allocation-mb": CONTAINER_MB,
    }
    files = {"fair-scheduler.xml": f"<allocations>\n{queues}\n</allocations>\n".encode()}
    return Scenario(jobs, causes, files, own | dict(yarn))


TWO_IN_A = "a:0:2:15 a:3:2:10 b:6:1:10"
SCENARIOS = {
    "capacity-other-queues": capacity("a:0:7:20 b:14:2:5", ["", "other queues"]),
    "capacity-user-limit": capacity(
        "a:0:5:15 b:3:1:10", ["user limit", ""], {"root.a.user-limit-factor": 0.75}
    ),
    "capacity-ceiling": capacity(
        "a:0:5:15 b:3:1:10", ["queue ceiling", ""], {"root.a.maximum-capacity": 50}
    ),
    "capacity-masters-limit": capacity(
        TWO_IN_A, ["", "masters' limit", ""], {"root.a.maximum-am-resource-percent": 0.1}
    ),
    "capacity-preemption": capacity(
        "a:0:7:40 b:14:1:5",
        ["preemption", "other queues"],
        yarn={
            "yarn.resourcemanager.scheduler.monitor.enable": True,
            "yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round": 0.5,
            "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill": 5000,
        },
    ),
    "capacity-two-users": capacity(
        "a:0:14:12:0:first a:10:6:12:0:second",
        ["user limit", "cluster full"],
        {"root.a.minimum-user-limit-percent": 50},
    ),
    "capacity-reducers": capacity(
        "a:0:8:10:2 b:3:1:10:1", ["queue ceiling", ""], {"root.a.maximum-capacity": 50}
    ),
    "fair-user-applications": fair(
        "a:0:1:15:0:first b:3:1:10:0:first b:6:1:10:0:second",
        ["", "application limit", ""],
        defaults="\n<userMaxAppsDefault>1</userMaxAppsDefault>",
    ),
    "fair-running-applications": fair(
        TWO_IN_A, ["", "application limit", ""], a="<maxRunningApps>1</maxRunningApps>"
    ),
    "fair-ceiling": fair(
        "a:0:5:15 b:3:1:10",
        ["queue ceiling", ""],
        a="<maxResources>2048 mb, 8 vcores</maxResources>",
    ),
    "fair-masters-limit": fair(
        "a:0:2:15 a:3:2:10", ["", "masters' limit"], a="<maxAMShare>0.2</maxAMShare>"
    ),
    "fair-preemption": fair(
        "a:0:7:40 b:14:1:5",
        ["preemption", "other queues"],
        b="<fairSharePreemptionTimeout>2</fairSharePreemptionTimeout>",
        yarn={
            "yarn.scheduler.fair.preemption": True,
            "yarn.scheduler.fair.waitTimeBeforeKill": 5000,
        },
    ),
}


def record(scenario, folder):
    yarn = scenario.yarn | {
        "yarn.nodemanager.resource.memory-mb": NODE_MB,
        "yarn.scheduler.minimum-allocation-mb": CONTAINER_MB,
    }
    usual_yarn, usual_hdfs, usual_files = site._yarn, site._hdfs, site.site_files
    groups = {"hadoop.user.group.static.mapping.overrides": "first=supergroup;second=supergroup"}
    # The master's NodeManager becomes a worker like the other.
    for_tasks = {"yarn.nodemanager.aux-services": "mapreduce_shuffle"}
    source = Path(__file__).parent / "java" / "SleepJobs.java"
    command = JarCommand(
        built_jar("sleep-jobs.jar", [source], [hadoop_bundle()]),
        ["SleepJobs", *scenario.jobs.split()],
        {
            "yarn.app.mapreduce.am.resource.mb": CONTAINER_MB,
            "yarn.app.mapreduce.am.command-opts": "-Xmx400m",
        },
    )
    inventory = {"containers_per_node": NODE_MB // CONTAINER_MB}
    if any(job.count(":") == 5 for job in scenario.jobs.split()):
        inventory["authentication"] = "none"  # a closed cluster has only one user
    with (
        patch.object(site, "_yarn", lambda *given: usual_yarn(*given) | yarn | for_tasks),
        patch.object(site, "_hdfs", lambda *given: usual_hdfs(*given) | groups),
        patch.object(site, "site_files", lambda *given: usual_files(*given) | scenario.files),
        tempfile.TemporaryDirectory() as logs,
        local_runner(1, Path(logs), **inventory) as runner,
    ):
        runner._launch_jar("sleep", command, {"mapreduce.job.tags": "sleep"})
        runner.host.finish("sleep", timeout_s=300)
        files = {}
        for application in runner.cluster.api.applications("sleep"):
            files |= runner.history(application.job_id)
    (folder / "history").mkdir(parents=True)
    for name, content in (scenario.files | {"yarn-site.xml": site.to_xml(yarn)}).items():
        (folder / name).write_bytes(content)
    for name, content in files.items():
        if name.endswith(".xml"):
            (folder / "history" / name).write_bytes(stored_conf(content, "", ""))
        else:
            short = re.match(r"job_\d+_\d+", name)[0]
            (folder / "history" / f"{short}.jhist.gz").write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    for name in sys.argv[1:] or SCENARIOS:
        if not (FIXTURES / name).exists():
            record(SCENARIOS[name], FIXTURES / name)
