"""From a profile to a forecast."""

from pathlib import Path
from typing import Annotated

import typer

import mrscale
from mrscale.cli.options import (
    DebugOption,
    Format,
    FormatOption,
    ProfileArgument,
    SizesOption,
    WhatIfOption,
    parse_assignments,
)
from mrscale.cli.terminal import reporting

app = typer.Typer()


@app.command(
    epilog="Example: mrscale predict studies/quickstart --nodes 10,100 --set job.maps=1000"
)
def predict(
    profile: ProfileArgument,
    nodes: SizesOption = None,
    settings: WhatIfOption = None,
    grow_from: Annotated[
        int | None,
        typer.Option(metavar="N", help="The input is that of N nodes, and grows with the nodes."),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="One simulation a size: no range and no bottleneck.")
    ] = False,
    attempts: Annotated[
        bool, typer.Option("--attempts", help="The task timeline of one run on one size instead.")
    ] = False,
    then: Annotated[
        Path | None,
        typer.Option(metavar="PROFILE", help="A second job, which reads this one's output."),
    ] = None,
    output_format: FormatOption = Format.TABLE,
    debug: DebugOption = False,
) -> None:
    """Forecast the job's time on clusters of other sizes."""
    with reporting(debug):
        from mrscale.cli.output import print_forecast, print_notes, print_table
        from mrscale.forecast.table import DEFAULT_SIZES

        sizes = ",".join(nodes) if nodes else DEFAULT_SIZES
        table = mrscale.predict(
            profile,
            nodes=sizes,
            settings=parse_assignments(settings),
            grow_from=grow_from,
            quick=quick,
            attempts=attempts,
            then=then,
        )
        if attempts:
            print_table(table, output_format, "One simulated run")
        else:
            print_forecast(table, output_format)
        print_notes(table.attrs["notes"], output_format)
