"""The page of a replay: the waits, their causes, and each queue's use over time."""

from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mrscale.analysis.replay.answers import job_table, queue_table
from mrscale.analysis.replay.playing import Played
from mrscale.files.text import format_count, format_time, printable
from mrscale.report.axes import time_unit
from mrscale.report.figures import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    RED,
    SKY,
    Chart,
    add_legend_below,
    canvas,
    chart_style,
)
from mrscale.report.page import PageText, write_sections
from mrscale.report.sections import Section
from mrscale.report.tables import html_table

_COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, RED, GREY)
_HATCHES = ("", "//", "..", "\\\\", "xx", "--", "||")
_MAX_PANELS, _MAX_BARS, _MAX_STEPS, _MAX_LABEL_LENGTH = 4, 24, 3000, 40


def write_replay(page: Path, plays: list[Played], record: Played | None, notes: list[str]) -> None:
    jobs = job_table(plays)
    queues, use = queue_table(jobs), pd.concat(map(_use_table, plays), ignore_index=True)
    waited = jobs[jobs.wait_s > 0].groupby(["nodes", "queue", "wait_cause"], as_index=False)
    causes = waited.agg(jobs=("job_id", "size"), total_wait_s=("wait_s", "sum")).round(1)
    with chart_style():
        sections = [
            Section(
                "waits",
                "Waits by queue",
                [
                    "A job's wait is how much longer it takes than it would alone on the same "
                    "nodes. On fewer nodes a job is slower also when alone, so compare the sizes "
                    "by the makespan too: the time from submission to finish."
                ],
                table=html_table(queues),
                files={"waits": queues, "jobs": jobs},
            ),
            Section(
                "use",
                "Use by queue over time",
                chart=_use_chart(use),
                caption="The running tasks of each queue, stacked. Masters are not counted."
                + f" The chart has the {_MAX_PANELS} smallest sizes." * (len(plays) > _MAX_PANELS),
                files={"use": use},
            ),
        ]
        if not causes.empty:
            caption = "The sum of the jobs' waits. Each counts under the limit that cost it most."
            chart = _causes_chart(causes)
            sections.insert(
                1, Section("causes", "Why jobs wait", [], chart, caption, files={"causes": causes})
            )
        if record:
            recorded = job_table([record])[["job_id", "recorded_s", "simulated_s"]]
            sections.append(
                Section(
                    "record",
                    "The replay beside the record",
                    chart=_record_chart(recorded),
                    caption="Each mark is a job, from its submission to its finish, on the "
                    "recorded cluster with today's settings. On the line, the two agree.",
                    files={"record": recorded},
                )
            )
    answer = []
    for played in plays:
        size = format_count(played.nodes, "node")
        worst = queues[queues.nodes == played.nodes].nlargest(1, "wait_p95_s").iloc[0]
        answer.append(
            f"On {size}, {worst.queue} waits longest: 95 % of its jobs wait up to "
            f'{format_time(worst.wait_p95_s)}. The main cause is "{worst.main_cause}".'
            if worst.wait_p95_s
            else f"On {size}, 95 % of each queue's jobs do not wait."
        )
        slow_s = float(jobs[jobs.nodes == played.nodes].simulated_s.quantile(0.95))
        answer[-1] += f" 95 % of all jobs end within {format_time(slow_s)} of their submission."
    title = f"{format_count(len(plays[0].rows), 'job')} in "
    title += format_count(jobs.queue.nunique(), "queue")
    values = pd.DataFrame(
        {"key": "nodes", "value": [one.nodes for one in plays], "origin": "asked"}
    )
    write_sections(page, PageText("replay", title, [*answer, *notes]), sections, values)


def _use_table(played: Played) -> pd.DataFrame:
    changes = pd.DataFrame(played.usage.changes).sort_index().fillna(0).cumsum()
    last = int(changes.index.max())
    steps = np.unique(np.linspace(0, last, min(_MAX_STEPS, last + 1)).round().astype(int))
    held = changes.reindex(steps, method="ffill").fillna(0).astype(int)
    held.index = pd.Index((steps * played.usage.step_s).round(1), name="elapsed_s")
    table = held.melt(var_name="queue", value_name="tasks", ignore_index=False).reset_index()
    return table.assign(nodes=played.nodes)[["nodes", "elapsed_s", "queue", "tasks"]]


def _use_chart(use: pd.DataFrame) -> Figure:
    sizes, (unit, unit_s) = sorted(set(use.nodes))[:_MAX_PANELS], time_unit([use.elapsed_s.max()])
    largest = use.groupby("queue").tasks.sum().nlargest(len(_COLOURS) - 1).index
    use = use.assign(queue=use.queue.where(use.queue.isin(largest), "all others"))
    figure = Chart(figsize=(8, 1.2 + 1.6 * len(sizes)))
    panels = figure.subplots(len(sizes), sharex=True, squeeze=False)[:, 0]
    for nodes, axes in zip(sizes, panels, strict=True):
        held = use[use.nodes == nodes].pivot_table("tasks", "elapsed_s", "queue", "sum")
        labels = list(map(_label, held.columns))
        axes.stackplot(held.index / unit_s, held.T, labels=labels, colors=_COLOURS, step="post")
        axes.set(ylabel="running tasks", title=format_count(nodes, "node"))
        axes.locator_params("y", integer=True)
    panels[-1].set(xlabel=f"{unit} since the first submission", xlim=0)
    add_legend_below(figure, 4)
    return figure


def _causes_chart(causes: pd.DataFrame) -> Figure:
    table = causes.pivot_table("total_wait_s", ["queue", "nodes"], "wait_cause", fill_value=0)
    table = table.loc[table.sum(axis="columns").nlargest(_MAX_BARS).index].sort_index()
    unit, unit_s = time_unit([table.sum(axis="columns").max()])
    figure, axes = canvas(None, (8, 1.4 + 0.3 * len(table)))
    labels = [f"{_label(queue)}, {format_count(nodes, 'node')}" for queue, nodes in table.index]
    left = np.zeros(len(table))
    for cause, colour, hatch in zip(table.columns, cycle(_COLOURS), cycle(_HATCHES)):
        widths = table[cause].to_numpy() / unit_s
        axes.barh(labels, widths, left=left, color=colour, hatch=hatch, ec="white", label=cause)
        left = left + widths
    axes.set(xlabel=f"waiting in all, {unit}")
    axes.invert_yaxis()
    add_legend_below(figure, 4)
    return figure


def _record_chart(jobs: pd.DataFrame) -> Figure:
    figure, axes = canvas(None, (8, 3.3))
    most_s = max(jobs.recorded_s.max(), jobs.simulated_s.max())
    unit, unit_s = time_unit([most_s])
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    times = jobs.recorded_s / unit_s, jobs.simulated_s / unit_s
    axes.plot(*times, "o", color=BLUE, markersize=3.5, alpha=0.7, rasterized=len(jobs) > 1000)
    axes.set(xlabel=f"recorded time, {unit}", ylabel=f"simulated time, {unit}", xlim=0, ylim=0)
    return figure


def _label(queue: str) -> str:
    return printable(queue).lstrip("_")[:_MAX_LABEL_LENGTH]
