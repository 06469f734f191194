"""The cluster by itself."""

from pathlib import Path
from typing import Annotated

import typer

import mrscale
from mrscale.cli.options import DebugOption, Format, FormatOption, InventoryOption
from mrscale.cli.terminal import reporting
from mrscale.files.text import format_seconds

app = typer.Typer(
    no_args_is_help=True,
    help="Look after the machines of an inventory.",
    epilog="Example: mrscale cluster check -i lab.yaml",
)


@app.command(epilog="Example: mrscale cluster check -i lab.yaml")
def check(
    inventory: InventoryOption = "local",
    output_format: FormatOption = Format.TABLE,
    debug: DebugOption = False,
) -> None:
    """Measure the hosts, and list what would spoil a run, each with its cure."""
    with reporting(debug):
        from mrscale.cli.output import print_notes, print_table
        from mrscale.workflows.clusters import check_cluster

        table = check_cluster(inventory)
        if output_format is Format.TABLE:
            measured = table[table.cpu_mflops.notna()].drop_duplicates("host")
            if not measured.empty:
                print_table(measured[["host", "cpu_mflops", "bandwidth_mbps"]], output_format)
            problems = [
                f"{row.severity}: {row.host}: {row.problem}. {row.cure}"
                for row in table[table.severity != "ok"].itertuples()
            ]
            print_notes(problems or ["No problem was found."], output_format)
        else:
            print_table(table, output_format)
        if (table.severity == "error").any():
            raise mrscale.MrscaleError("The cluster is not ready.")


@app.command(epilog="Example: mrscale cluster up -i docker --nodes 2 --lease 1h")
def up(
    inventory: InventoryOption = "local",
    nodes: Annotated[
        int | None, typer.Option(min=1, help="Workers.", show_default="the inventory's")
    ] = None,
    lease: Annotated[str, typer.Option(help="The daemons stop after this long.")] = "8h",
    output_format: FormatOption = Format.TABLE,
    debug: DebugOption = False,
) -> None:
    """Start Hadoop and leave it running. The same command again renews its lease."""
    with reporting(debug):
        from mrscale.cli.output import print_notes, print_table
        from mrscale.workflows.clusters import cluster_status, start_cluster

        lease_s = start_cluster(inventory, nodes, lease)
        print_table(cluster_status(inventory), output_format)
        stays = f"It stays up for {format_seconds(lease_s)}, or until `mrscale cluster down`."
        print_notes([stays], output_format)


@app.command(epilog="Example: mrscale cluster status -i lab.yaml")
def status(
    inventory: InventoryOption = "local",
    output_format: FormatOption = Format.TABLE,
    debug: DebugOption = False,
) -> None:
    """List the nodes of the cluster that is running, be it from `up` or from a sweep."""
    with reporting(debug):
        from mrscale.cli.output import print_table
        from mrscale.workflows.clusters import cluster_status

        table = cluster_status(inventory)
        if table.empty and output_format is Format.TABLE:
            print("No cluster of mrscale's is running there.")
        else:
            print_table(table, output_format)


@app.command(epilog="Example: mrscale cluster logs -i lab.yaml -o logs")
def logs(
    inventory: InventoryOption = "local",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The folder.", show_default="mrscale-logs-DATE-TIME"),
    ] = None,
    debug: DebugOption = False,
) -> None:
    """Copy the logs of all daemons and containers to this machine."""
    with reporting(debug):
        from mrscale.workflows.clusters import fetch_logs

        print(f"The logs are in {fetch_logs(inventory, output)}")


@app.command(epilog="Example: mrscale cluster down -i docker")
def down(inventory: InventoryOption = "local", debug: DebugOption = False) -> None:
    """Stop Hadoop and delete its data. The uploaded software stays, for the next start."""
    with reporting(debug):
        from mrscale.workflows.clusters import stop_cluster

        stop_cluster(inventory, remove_software=False)
        print("Nothing of mrscale's is running there.")


@app.command(epilog="Example: mrscale cluster destroy -i docker")
def destroy(inventory: InventoryOption = "local", debug: DebugOption = False) -> None:
    """Remove all of mrscale's processes, containers and files. Studies are kept."""
    with reporting(debug):
        from mrscale.workflows.clusters import stop_cluster

        stop_cluster(inventory, remove_software=True)
        print("Nothing of mrscale's is left there.")
