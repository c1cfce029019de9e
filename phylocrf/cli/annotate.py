from typing import Any

import click

import phylocrf
from phylocrf.cli import options
from phylocrf.io.files import all_or_none


@options.command(
    "phylocrf annotate --alignment all.maf.gz --tree tree.nwk --target new -o genes.gff3"
)
@options.training_inputs
@options.gene_outputs
@click.option("--save-model", metavar="MODEL", help="Also write the model that it arrives at.")
@click.option("--recipe", default="default", metavar="NAME|TOML", help="For the last rounds.")
@options.genetic_code
@options.seed
@options.running
def annotate(
    output: str, format: str | None, proteins: str | None, save_model: str | None, **arguments: Any
) -> None:
    """Find genes with no annotation and no model.

    It seeds from long open reading frames that evolve like coding sequence, and then predicts and
    retrains until the genes settle. Without --tree it uses the MAF's own or estimates one.
    """
    options.check_outputs([output, proteins, save_model], arguments)
    prediction, model = phylocrf.annotate(**arguments)
    with all_or_none():
        if save_model:
            model.save(save_model)
        prediction.write(output, format=format, proteins=proteins, command=options.command_line())
