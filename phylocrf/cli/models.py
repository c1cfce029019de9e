import click

import phylocrf
from phylocrf.cli import options

_ROW = "{:15}{:19}{:>8}{:>9}{:>7}  {}"


@options.command("phylocrf models")
def models() -> None:
    """List the bundled models.

    Each reads any relatives, or none. F1 is that on held-out genes of the model's own species,
    with the relatives that it was trained with. `annotate` chooses among them by itself.
    """
    click.echo(_ROW.format("model", "clade", "exon F1", "gene F1", "genes", "trained on"))
    for name, model in phylocrf.bundled_models().items():
        facts = (
            model.provenance[key] for key in ("clade", "exon_f1", "gene_f1", "genes_used", "data")
        )
        click.echo(_ROW.format(name, *facts))
