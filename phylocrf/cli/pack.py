from typing import Any

import click

import phylocrf
from phylocrf.cli import options


@options.command(
    "phylocrf pack --alignment chr*.maf.gz --target hg38 --genome hg38.fa -o hg38.zarr"
)
@options.alignment()
@click.option(
    "--target", metavar="NAME", show_default="the first row", help="Project onto this genome."
)
@click.option("--tree", metavar="NWK", help="Keep only its species.")
@options.genome
@options.output("The store to write, which is a folder.")
@options.running
def pack(output: str, **arguments: Any) -> None:
    """Convert MAF to a store that reads by region."""
    options.require_alignment(arguments)
    options.check_outputs([output], arguments, folders=True)
    phylocrf.pack(arguments.pop("alignment"), output, **arguments)
