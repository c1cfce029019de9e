import json
from typing import Any

import click

import phylocrf
from phylocrf.cli import options


@options.command("phylocrf evaluate --reference known.gff3 --prediction genes.gff3 --regions chr21")
@click.option("--reference", required=True, metavar="FILE", help="The trusted genes.")
@click.option("--prediction", required=True, metavar="FILE", help="The genes to score.")
@options.regions
@click.option(
    "--genome",
    metavar="FASTA",
    help="Let the sequence decide which transcripts were written without their stop codon.",
)
@options.genetic_code
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
@click.option("--errors", is_flag=True, help="Add the classes of wrong genes to the JSON.")
@options.rename
@options.quiet
def evaluate(as_json: bool, errors: bool, **arguments: Any) -> None:
    """Score predicted genes against a reference.

    Genes that cross the edge of a region are left out.
    """
    accuracy = phylocrf.evaluate(**arguments)
    if not as_json:
        click.echo(accuracy)
        return
    figures: dict[str, Any] = accuracy.to_dict()
    if errors:
        figures["errors"] = accuracy.errors
    click.echo(json.dumps(figures))
