"""The pipelined shuffle: what a playbook may ask, and jobs on a real, closed cluster."""

import json
import random
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

from mrscale import InputError
from mrscale.cluster.software.bundles import built_jar, hadoop_bundle
from mrscale.history.readers.jhist import read_jhist
from mrscale.online.functions import parse_pairs
from mrscale.online.pipelining import plug_in_bundle, require_tested_hadoop
from mrscale.sweep.configs import configs_of
from mrscale.sweep.loading import load_playbook
from tests.support import (
    ROOT,
    cli,
    cli_in_new_process,
    command_of,
    eventually,
    local_runner,
    processes_in,
    runs_of,
    slow_case,
)

PIPELINED = "nodes: 1\njob: {shuffle: Pipelined}\n"
MODULES = ROOT / "playbooks" / "modules"
SMALL_PIECES = {"mrscale.pipelining.piece.bytes": "200k"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PIPELINED + "hadoop: {mapreduce.shuffle.ssl.enabled: yes}", "an encrypted shuffle"),
        (PIPELINED + "hadoop: {mapreduce.job.encrypted-intermediate-data: on}", "encrypted spills"),
        (PIPELINED + "hadoop: {mapreduce.job.map.output.collector.class: X}", "another plug-in"),
        (
            PIPELINED + "workload: streaming\n"
            "program: {mapper: cat, arguments: -D mapreduce.job.ubertask.enable=TRUE}",
            "an uber job",
        ),
        ("nodes: 1\nworkload: wordcount\njob: {shuffle: pipelined, reduces: 0}", "no shuffle"),
        (PIPELINED + "online: {snapshots: 50%}", "terrier writes none"),
        ("nodes: 1\nworkload: wordcount\nonline: {snapshots: 50%}", "need job.shuffle: pipelined"),
        (PIPELINED + "workload: wordcount\nonline: {checkpoints: 1m}", "always include running"),
    ],
)
def test_what_the_plug_in_cannot_serve_is_refused_by_name(write, text, cause):
    with pytest.raises(InputError, match=cause):
        load_playbook(write("p.yaml", text), {})


def test_other_clusters_are_refused(tmp_path):
    result = cli("run", "pipelining", "-i", "existing", "--dry-run", cwd=tmp_path)
    assert result.returncode == 2 and "a cluster that mrscale deploys" in result.stderr
    with pytest.raises(InputError, match=r"has Hadoop 3\.3\.6"):
        require_tested_hadoop("3.3.6")


@pytest.mark.parametrize(("job", "slowstarts"), [("{}", [0.05, 0]), ("{slowstart: 1}", [1, 1])])
def test_pipelined_reducers_start_at_once_unless_the_playbook_says_when(write, job, slowstarts):
    text = f"nodes: 1\njob: {job}\nvary: {{job.shuffle: [pull, pipelined]}}"
    configs = configs_of(load_playbook(write("p.yaml", text), {}), "p.yaml")
    assert [one.playbook.job.slowstart for one in configs] == slowstarts


def history_of(runner, job_id, write):
    files = runner.history(job_id)
    return read_jhist(next(write(k, v) for k, v in files.items() if k.endswith(".jhist")))


def write_words(write, lines_by_name):
    generator, words = random.Random(0), [f"w{number}" for number in range(3000)]
    texts = {
        name: "".join(" ".join(generator.choices(words, k=10)) + "\n" for _ in range(lines))
        for name, lines in lines_by_name.items()
    }
    for name, text in texts.items():
        write(f"in/{name}", text)
    return texts


def commands_of(runner, write, tmp_path, text, shuffles):
    """By their output folders."""
    commands, path = {}, write("p.yaml", f"nodes: 1\n{text}")
    for shuffle in shuffles:
        playbook = load_playbook(path, {"job.shuffle": shuffle})
        workload, job, folder = playbook.make_workload(), playbook.job, f"/{tmp_path.name}"
        if not commands:
            data = workload.prepare(playbook.corpus, job.maps, job.input_bytes, tmp_path)
            workload.load(runner, data, f"{folder}/in", {}, lambda _: None)
        settings, output = playbook.hadoop_settings() | SMALL_PIECES, f"{folder}/{shuffle}"
        commands[output] = workload.command(f"{folder}/in", output, settings)
    return commands


def files_in(runner, folder):
    hdfs, files = runner.cluster.api.hdfs, {}
    for name in hdfs.list(folder):
        with hdfs.read(f"{folder}/{name}") as reader:
            files[name] = reader.read()
    return files


@pytest.mark.cluster
def test_a_pipelined_job_counts_right_and_its_digest_follows_its_bytes(runner, write, tmp_path):
    texts = write_words(write, {"a": 100_000})
    playbook = "workload: wordcount\ncorpus: {path: in}\njob: {reduces: 1}"
    ((output, command),) = commands_of(runner, write, tmp_path, playbook, ["pipelined"]).items()
    ending = runner.run_job(tmp_path.name, command, lambda _: None)
    assert ending.succeeded, ending.diagnostics
    assert history_of(runner, ending.job_id, write).is_pipelined
    right = "".join(f"{word}\t{n}\n" for word, n in sorted(Counter(texts["a"].split()).items()))
    assert files_in(runner, output)["part-r-00000"].decode() == right
    for name, text in {"same": right, "other": right.replace("w1", "w2", 1)}.items():
        runner.cluster.api.hdfs.write(f"{output}-{name}/part-r-00000", text)
    assert runner.digest(output) == runner.digest(f"{output}-same")
    assert runner.digest(f"{output}-other") not in ("", runner.digest(output))


# A map cuts no piece until a reducer listens, so the maps must outlast the reducers' start.
TWO_AND_TWO = "corpus: {size: 64m, files: 2}\njob: {maps: 2, reduces: 2}\n"
WORKLOADS = {
    "terrier": TWO_AND_TWO,
    "wordcount": f"{TWO_AND_TWO}workload: wordcount",
    "terasort": "workload: terasort\njob: {input_bytes: 400MB, maps: 2, reduces: 2}",
    "streaming": f"{TWO_AND_TWO}workload: streaming\nprogram: {{mapper: python3 streaming_map.py, "
    "reducer: python3 streaming_reduce.py, "
    f"files: [{MODULES}/streaming_map.py, {MODULES}/streaming_reduce.py]}}",
    "online": f"{TWO_AND_TWO}workload: online\n"
    f"online: {{job: {MODULES}/count_words.py, snapshots: [], checkpoints: 1m}}",
    # More tasks than containers, so that the reducers come late.
    "jar": "corpus: {size: 16m, files: 5}\njob: {maps: 5, reduces: 3}\nworkload: jar\n"
    "hadoop: {mapreduce.job.classloader: true, my.suffix: x}\n"
    "program: {jar: JAR, arguments: LineLengths a $input $output}",
}


@pytest.mark.cluster
@pytest.mark.parametrize("workload", [slow_case(name) for name in WORKLOADS])
def test_the_output_equals_the_stock_run_s(runner, write, tmp_path, workload):
    source = ROOT / "tests" / "workloads" / "java" / "LineLengths.java"
    jar = built_jar("line-lengths.jar", [source], [hadoop_bundle()])
    playbook, outputs = WORKLOADS[workload].replace("JAR", str(jar)), []
    commands = commands_of(runner, write, tmp_path, playbook, ["pull", "pipelined"])
    for output, command in commands.items():
        ending = runner.run_job(f"{workload}-{Path(output).name}", command, lambda _: None)
        assert ending.succeeded, ending.diagnostics
        outputs.append(files_in(runner, output))
    assert outputs[0] == outputs[1] and any(outputs[0].values())
    assert len({runner.digest(output) for output in commands} - {""}) == 1
    job = history_of(runner, ending.job_id, write)
    pieces, maps_and_reducers = (
        job.counters["Pipelining.PIECES"],
        job.total_maps * job.total_reduces,
    )
    assert pieces > maps_and_reducers or (workload == "jar" and pieces == maps_and_reducers)


@pytest.mark.slow
@pytest.mark.cluster
@pytest.mark.parametrize("victim", ["worker", "MRAppMaster"])
def test_word_count_survives_a_lost_node_and_a_restarted_master(write, tmp_path, victim):
    """The short map has ended, and the long one has handed over pieces, when the fault strikes."""
    texts = write_words(write, {"long": 1_500_000, "short": 50_000})
    playbook = (
        "workload: wordcount\ncorpus: {path: in}\njob: {reduces: 2}\n"
        "hadoop: {mapreduce.task.timeout: 20000, mapreduce.task.timeout.check-interval-ms: 2000, "
        "yarn.client.nodemanager-connect.max-wait-ms: 2000, "
        "yarn.client.nodemanager-connect.retry-interval-ms: 1000, "
        "ipc.client.connect.max.retries: 1}"
    )
    with local_runner(4, tmp_path / "logs", [plug_in_bundle()]) as runner:
        ((output, command),) = commands_of(runner, write, tmp_path, playbook, ["pipelined"]).items()
        api, folder = runner.cluster.api, Path(runner.host.folder)
        # run_job would stop at the lost daemon, as a sweep must.
        runner._launch_jar("faulty", command, {"mapreduce.job.tags": "faulty"})
        piece = eventually(lambda: next(folder.glob("**/output/*_m_000000_0_5"), None))
        (application,) = api.applications("faulty")
        eventually(lambda: api.succeeded_maps(application.job_id))
        assert len(api.succeeded_maps(application.job_id)) == 1
        node = next(
            one for one in runner.cluster.layout.workers if piece.is_relative_to(one.folder)
        )
        marks = (str(node.folder), str(node.conf_dir)) if victim == "worker" else (victim,)
        for process in processes_in(folder):
            words = command_of(process)
            if any(mark in words for mark in marks) and "DataNode" not in words:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        eventually(lambda: api.applications("faulty")[0].final_status != "UNDEFINED", 400, 2)
        assert api.applications("faulty")[0].final_status == "SUCCEEDED"
        lines = b"".join(files_in(runner, output).values()).decode().splitlines()
        assert sorted(lines) == sorted(
            f"{word}\t{count}" for word, count in Counter("".join(texts.values()).split()).items()
        )
        eventually(lambda: "faulty" in runner.host.ended())
        runner.cluster.wait_for = lambda probe, _: eventually(probe)
        job = history_of(runner, application.job_id, write)
    if victim == "worker":
        assert {one.attempt_id[-10:] for one in job.succeeded("map")} > {"m_000001_0"}
        assert all(not one.attempt_id.endswith("m_000000_0") for one in job.succeeded())
    else:
        assert len(job.master_starts_ms) == 2


@pytest.mark.slow
@pytest.mark.cluster
@pytest.mark.parametrize("workload", ["wordcount", "streaming"])
def test_a_sweep_stores_the_snapshots_of_the_job_s_own_reducers(write, tmp_path, workload):
    texts = write_words(write, {"a": 1_200_000, "b": 1_200_000})
    sums = """awk '{n[$1]+=$2} END {for (w in n) print w "\\t" n[w]}'"""
    write("sum.sh", sums)
    write("words.sh", """awk '{for (i = 1; i <= NF; i++) print $i "\\t1"}'""")
    program = (
        "{mapper: sh words.sh, combiner: sh sum.sh, reducer: sh sum.sh, files: [words.sh, sum.sh]}"
    )
    playbook = write(
        "p.yaml",
        f"workload: {workload}\ncorpus: {{path: in}}\nnodes: 4\nrepetitions: 1\n"
        "job: {reduces: 2, shuffle: pipelined}\nonline: {snapshots: [20%, 60%]}\n"
        + f"program: {program}"
        * (workload == "streaming"),
    )
    result = cli_in_new_process("run", playbook, "-o", tmp_path / "s")
    assert result.returncode == 0, result.stderr
    *_, (run_id, row) = runs_of(tmp_path / "s").items()  # long tasks are made a second time
    assert not row["excluded_reason"]
    assert row["shuffle"] == "pipelined" and float(row["early_shuffle_pct"]) > 30
    folders = sorted((tmp_path / "s" / "snapshots" / run_id).iterdir())
    assert [one.name for one in folders] == ["020", "060", "100"]
    early, _, final = (dict(parse_pairs((one / "result.tsv").read_bytes())) for one in folders)
    assert final == Counter("".join(texts.values()).split())
    about = json.loads((folders[0] / "about.json").read_text())
    if workload == "wordcount":  # a Streaming map has read further than its output shows
        lines = {name: text.splitlines() for name, text in texts.items()}
        by_reducer = [Counter(), Counter()]
        for split in about["input"]:
            covered = lines[split["file"][-1]][: split["lines"]]
            by_reducer[split["reducer"]].update(" ".join(covered).split())
        assert all(count in (one[word] for one in by_reducer) for word, count in early.items())
    assert sum(early.values()) / sum(final.values()) == pytest.approx(about["progress"], abs=0.1)
    curve = pd.read_csv(tmp_path / "s" / "snapshots.csv").set_index("run_id").loc[run_id]
    assert curve.distance.is_monotonic_decreasing and curve.distance.iloc[0] > 0
    assert "How early the job" in (tmp_path / "s" / "report.html").read_text()
