from pathlib import Path
from typing import Any

import click

import phylocrf
from phylocrf.cli import options
from phylocrf.io.files import all_or_none
lazy from phylocrf.sources.inputs import file_stem


@options.command("phylocrf predict --model hg38.model --alignment all.maf.gz -o genes.gff3")
@options.model
@options.alignment()
@click.option(
    "--genome",
    multiple=True,
    metavar="FASTA",
    help="The target's sequence, for the bases that no block covers."
    " With --target all, give NAME=FASTA for each genome that has one.",
)
@options.regions
@options.tree
@click.option(
    "--target",
    metavar="NAME|all",
    show_default="the model's",
    help="The genome to annotate. With all, each of the model's tree, and -o names a folder.",
)
@options.model_inputs
@options.gene_outputs
@click.option(
    "--decoder",
    type=click.Choice(["gcrf", "chain"]),
    show_default="the model's",
    help="The chain needs a model that was trained for it.",
)
@click.option(
    "--window",
    type=click.IntRange(1000),
    metavar="BASES",
    show_default="from the model",
    help="How much is decoded at a time; never less than a long gene.",
)
@click.option("--force", is_flag=True, help="Predict although the model does not fit the genome.")
@options.scheduler
@options.running
def predict(
    output: str, format: str | None, proteins: str | None, genome: tuple[str, ...], **arguments: Any
) -> None:
    """Find genes, or labelled segments, with a trained model.

    The score column holds the posterior probability of each transcript and exon. The alignment may
    be of species that the model has never seen; without --tree, their tree is estimated.
    """
    if arguments["target"] == "all":
        _predict_all(output, format, proteins, genome, arguments)
        return
    if len(genome) > 1:
        raise click.UsageError("give one --genome")
    options.check_outputs([output, proteins], arguments, genome)
    prediction = phylocrf.predict(genome=next(iter(genome), None), stream=True, **arguments)
    prediction.write(output, format=format, proteins=proteins, command=options.command_line())


@all_or_none()
def _predict_all(
    output: str,
    format: str | None,
    proteins: str | None,
    genome: tuple[str, ...],
    arguments: dict[str, Any],
) -> None:
    if output == "-" or any(
        arguments[name]
        for name in ("relatives", "tree", "regions", "informants", "evidence", "scheduler")
    ):
        raise click.UsageError(
            "--target all needs -o FOLDER,"
            " and takes no relatives, tree, regions, informants, evidence or scheduler"
        )
    genomes = dict(options.Pair().convert(pair, None, None) for pair in genome)
    options.check_outputs({output, proteins}, arguments, genomes, folders=True)
    shared = {name: arguments[name] for name in ("alignment", "rename", "threads")}
    for name, prediction in phylocrf.predict_all(arguments["model"], genomes=genomes, **shared):
        for folder in filter(None, (output, proteins)):
            Path(folder).mkdir(exist_ok=True)
        genes = Path(output, f"{file_stem(name)}.{format or 'gff3'}")
        peptides = Path(proteins, f"{file_stem(name)}.faa") if proteins else None
        options.check_outputs([genes, peptides], arguments, genomes)
        prediction.write(genes, format=format, proteins=peptides, command=options.command_line())
