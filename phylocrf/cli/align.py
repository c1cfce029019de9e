from typing import Any

import click

import phylocrf
from phylocrf.cli import options


@options.command("phylocrf align --genome mine.fa --relatives a.fa b.fa other=c.fa -o all.maf.gz")
@click.option(
    "--genome", required=True, metavar="FASTA", help="The target's sequence, as FASTA or 2bit."
)
@options.relatives(required=True)
@click.option(
    "--target", metavar="NAME", show_default="its file's", help="The name to give the genome."
)
@options.output("A packed store if the name ends in .zarr, else MAF.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@options.running
def align(output: str, **arguments: Any) -> None:
    """Align related genomes to a target, and keep the result.

    It prints how much of the target each relative covers, and how alike the two are there. The
    output holds the whole target and the estimated tree, and serves as --alignment.
    """
    options.check_outputs([output], arguments, folders=True)
    click.echo(phylocrf.align(output, **arguments), err=output in ("-", "/dev/stdout"))
