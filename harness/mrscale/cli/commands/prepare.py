"""Getting ready for a first run."""

from pathlib import Path
from typing import Annotated

import typer

from mrscale.cli import completion
from mrscale.cli.options import (
    DebugOption,
)
from mrscale.cli.terminal import reporting
from mrscale.files.shipped import INVENTORIES, PLAYBOOKS, shipped

app = typer.Typer()


@app.command(epilog="Example: mrscale init mine --playbook streaming -i lab")
def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write them.")] = Path(),
    playbook: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help=f"One of: {', '.join(shipped(PLAYBOOKS))}.",
            autocompletion=completion.playbooks,
        ),
    ] = "quickstart",
    inventory: Annotated[
        str,
        typer.Option(
            "--inventory",
            "-i",
            metavar="NAME",
            help=f"One of: {', '.join(shipped(INVENTORIES))}.",
            autocompletion=completion.inventories_to_copy,
        ),
    ] = "local",
    debug: DebugOption = False,
) -> None:
    """Write a commented playbook and inventory to start from."""
    with reporting(debug):
        import shlex

        from mrscale.workflows.preparing import write_starter_files

        what, where = map(str, write_starter_files(folder.expanduser(), playbook, inventory))
        command = shlex.join(["mrscale", "run", what, "-i", where])
        print(f"Edit {what} and {where}, then:\n  {command}")


@app.command(epilog="Example: MRSCALE_CACHE=/scratch/cache mrscale setup")
def setup(debug: DebugOption = False) -> None:
    """Fetch Hadoop, Terrier and the sample corpus, and install a JDK if there is none."""
    with reporting(debug):
        from mrscale.workflows.preparing import fill_cache

        print(f"Hadoop, Terrier and the indexing job are ready in {fill_cache()}")
