import logging

import click

import phylocrf
from phylocrf.cli import options


@options.command(
    "phylocrf inspect all.maf.gz tree.nwk known.gff3\nphylocrf inspect --as-evidence hints.gff"
)
@click.argument("files", nargs=-1, required=True)
@click.option(
    "--as-evidence",
    is_flag=True,
    help="Print one file's intervals: sequence, start (0-based), end, strand, kind, frame, score.",
)
@click.option(
    "--genome", metavar="FASTA", help="The target's sequence, to check the files against."
)
@click.option("--target", metavar="NAME", show_default="the model's, or the first row")
@options.rename
@options.quiet
def inspect(
    files: tuple[str, ...],
    as_evidence: bool,
    genome: str | None,
    target: str | None,
    rename: str | None,
) -> None:
    """Describe files, and check that their names agree.

    It reads alignments, trees, annotations, evidence, genomes and models, and exits with 1 if they
    disagree.
    """
    if as_evidence:
        if len(files) > 1:
            raise click.UsageError("--as-evidence takes one file; give a genome with --genome")
        phylocrf.read_evidence(files[0], genome=genome, target=target, rename=rename).write("-")
        return
    # The descriptions already hold what the readers would log.
    logging.getLogger("phylocrf").setLevel(logging.ERROR)
    inspection = phylocrf.inspect(files, genome=genome, target=target, rename=rename)
    click.echo(inspection)
    click.get_current_context().exit(bool(inspection.conflicts))
