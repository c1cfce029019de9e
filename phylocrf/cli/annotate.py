from typing import Any

import click

import phylocrf
from phylocrf.cli import options
from phylocrf.io.files import all_or_none


@options.command("phylocrf annotate --genome mine.fa --relatives a.fa b.fa c.fa -o genes.gff3")
@options.training_inputs
@options.gene_outputs
@click.option("--save-model", metavar="MODEL", help="Also write the model that it arrives at.")
@click.option(
    "--from",
    "start_from",
    metavar="MODEL|none",
    show_default="the bundled model that fits best",
    help="The model to start from.",
)
@click.option("--recipe", metavar="NAME|TOML", show_default="default", help="For the last rounds.")
@options.genetic_code
@options.seed
@options.scheduler
@options.running
def annotate(output: str, save_model: str | None, **arguments: Any) -> None:
    """Find the genes of a genome, with no known genes to learn from.

    It starts from the bundled model that fits best. Unless that fits already, it predicts and
    retrains in turn, and stops with the cause if the genes do not settle or are implausible.
    Relatives help, but are not needed. Without --tree it uses the MAF's own or estimates one.
    """
    writing = options.take_writing(arguments)
    options.check_outputs([output, *map(writing.get, options.FASTA_OUTPUTS), save_model], arguments)
    prediction, model = phylocrf.annotate(**arguments)
    with all_or_none():
        if save_model:
            model.save(save_model)
        prediction.write(output, **writing)
