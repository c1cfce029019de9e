from typing import Any

import click

import phylocrf
from phylocrf.cli import options


@options.command(
    "phylocrf plot --model hg38.model --alignment all.maf.gz --reference known.gff3 \\\n"
    "  --regions chr21:5020000-5050000 -o locus.png"
)
@options.model
@options.alignment()
@options.genome
@click.option("--regions", required=True, metavar="R", help="What to draw.")
@click.option("--reference", "--annotation", metavar="FILE", help=options.annotation_help)
@options.model_inputs
@options.transcript_parts
@options.output("The picture: PNG, SVG or PDF.")
@options.running
def plot(model: str, output: str, **arguments: Any) -> None:
    """Draw a locus: genes, posteriors, informants and evidence."""
    options.check_outputs([output], model, arguments)
    phylocrf.plot(model, output, **arguments)
