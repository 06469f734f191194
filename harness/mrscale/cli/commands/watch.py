"""A running cluster, live."""

from pathlib import Path
from typing import Annotated

import typer

from mrscale.cli.options import DebugOption, Format, FormatOption, InventoryOption
from mrscale.cli.terminal import reporting

app = typer.Typer()


def _time(purpose: str, *names: str) -> object:
    return typer.Option(*names, metavar="TIME", help=purpose)


@app.command(epilog="Example: mrscale watch -i docker --for 10min")
def watch(
    inventory: InventoryOption = "local",
    duration: Annotated[str | None, _time("Ends after that long, not at Ctrl-C.", "--for")] = None,
    query: Annotated[
        Path | None, typer.Option(metavar="MODULE", help="Your own, in place of the monitor.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="PATH", help="On each node: a log, or a file in /proc.")
    ] = None,
    window: Annotated[str | None, _time("How far back the query looks. 30s if unset.")] = None,
    every: Annotated[str | None, _time("Fires that often. 5s if nothing else fires.")] = None,
    every_records: Annotated[
        str | None, typer.Option(metavar="N", help="Fires after so many records.")
    ] = None,
    model: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="MODULE", help="A job whose output the query joins with. Twice chains."
        ),
    ] = None,
    model_input: Annotated[
        Path | None, typer.Option(metavar="PATH", help="On this machine: the files for that job.")
    ] = None,
    model_every: Annotated[str, _time("The pause between that job's runs.")] = "10min",
    output_format: FormatOption = Format.TABLE,
    debug: DebugOption = False,
) -> None:
    """Raise an alarm when other work loads a node, or run a continuous query of your own."""
    with reporting(debug):
        from mrscale.cli.output import print_live
        from mrscale.workflows import watching

        request = watching.request_of(
            {"query": query, "source": source, "window": window, "duration": duration}
            | {"every": every, "every_records": every_records}
            | {"model": model, "model_input": model_input, "model_every": model_every}
        )
        print_live(request.columns, watching.watch(inventory, request), output_format)
