"""The mrscale program: its list of commands and its top-level options."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from mrscale.cli.commands import (
    calibrate,
    cluster,
    compare,
    export,
    factorial,
    history,
    importing,
    predict,
    prepare,
    replay,
    report,
    run,
    tune,
    watch,
)

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(run.app)
app.add_typer(predict.app)
app.add_typer(calibrate.app)
app.add_typer(report.app)
app.add_typer(compare.app)
app.add_typer(tune.app)
app.add_typer(factorial.app)
app.add_typer(history.app)
app.add_typer(replay.app)
app.add_typer(watch.app)
app.add_typer(export.app)
app.add_typer(importing.app)
app.add_typer(prepare.app)
app.add_typer(cluster.app, name="cluster")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(
            errors="backslashreplace"
        )  # the locale may lack a job name's letters
    atexit.register(gc.freeze)  # else Python spends half a second freeing SciPy and pandas
    app(prog_name="mrscale")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"mrscale {version('mrscale')}")
        raise typer.Exit


@app.callback(epilog="Example: mrscale run quickstart")
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Measure a MapReduce or Spark job on a small cluster, and forecast it on a large one."""
