"""What to change."""

import sys
from typing import Annotated

import typer

import mrscale
from mrscale.cli.options import (
    DebugOption,
    Format,
    FormatOption,
    ProfileArgument,
    parse_assignments,
    parse_choices,
    set_option,
)
from mrscale.cli.terminal import reporting

app = typer.Typer()


@app.command(epilog="Example: mrscale tune studies/quickstart --goal cost --deadline 20s")
def tune(
    profile: ProfileArgument,
    goal: Annotated[
        str, typer.Option(metavar="time|node-hours|cost", help="What to make least.")
    ] = "time",
    deadline: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="What the range's upper end must keep to: 90s, 2h."),
    ] = None,
    price: Annotated[str, typer.Option(metavar="NUMBER", help="Of one node for an hour.")] = "1",
    nodes: Annotated[
        list[str] | None,
        typer.Option("--nodes", metavar="N,N-N,...", help="The sizes to choose from."),
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY[=VALUE,...]", help="Search only this key, or these values. Repeatable."
        ),
    ] = None,
    settings: Annotated[
        list[str] | None, set_option("Changes the job or the settings to start from.")
    ] = None,
    budget: Annotated[
        int | None, typer.Option(metavar="N", help="The most configurations to forecast.")
    ] = None,
    confirm: Annotated[
        bool, typer.Option("--confirm", help="Run the advice and the present settings for real.")
    ] = False,
    inventory: Annotated[
        str | None,
        typer.Option("--inventory", "-i", help="Where to confirm, if not where the study ran."),
    ] = None,
    output_format: FormatOption = Format.TABLE,
    debug: DebugOption = False,
) -> None:
    """Search for the nodes and settings that take the least time or cost."""
    with reporting(debug):
        from mrscale.cli.output import print_notes, print_table

        table = mrscale.tune(
            profile,
            goal=goal,
            deadline=deadline,
            price=price,
            nodes=",".join(nodes) if nodes else None,
            vary=parse_choices(vary, "--vary"),
            settings=parse_assignments(settings),
            budget=budget,
            confirm=confirm,
            inventory=inventory,
        )
        is_readable, (verdict, *notes) = output_format is Format.TABLE, table.attrs["notes"]
        short = table.rename(columns=lambda name: name.partition(".")[2] or name)
        short = short.drop(columns=["low_s", "cost" if price == "1" else "node_hours"])
        title = "The advice, and the frontier from cheap to fast"
        print_table(short if is_readable else table, output_format, title)
        print_notes([verdict], output_format)
        pastes = {
            "Submit the job with:": [f"-D {k}={v}" for k, v in table.attrs["hadoop_job"].items()],
            "Set on each worker:": [f"{k}={v}" for k, v in table.attrs["hadoop_nodes"].items()],
        }
        for heading in filter(pastes.get, pastes):
            lines = "".join(f"\n  {line}" for line in pastes[heading])
            print(f"\n{heading}{lines}", file=sys.stdout if is_readable else sys.stderr)
        print_notes(notes, output_format)
