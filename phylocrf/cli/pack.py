from typing import Any

import click

import phylocrf
from phylocrf.cli import options


@options.command(
    "phylocrf pack --alignment chr*.maf.gz --target hg38 --genome hg38.fa -o hg38.zarr"
)
@options.alignment(required=True)
@click.option(
    "--target", metavar="NAME", show_default="the first row", help="Project onto this genome."
)
@click.option("--tree", metavar="NWK", help="Keep only its species.")
@options.genome
@options.output("The store to write, which is a folder.")
@options.running
def pack(alignment: tuple[str, ...], output: str, **arguments: Any) -> None:
    """Convert MAF to a store that reads by region."""
    options.check_outputs([output], alignment, arguments, folders=True)
    phylocrf.pack(alignment, output, **arguments)
