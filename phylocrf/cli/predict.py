from pathlib import Path
from typing import Any

import click

import phylocrf
from phylocrf.cli import options
from phylocrf.io.files import all_or_none
lazy from phylocrf.sources.inputs import file_stem

_SUFFIXES = {"proteins": "faa", "cds": "cds.fna", "transcripts": "mrna.fna"}
_OF_ALL_GENOMES = ("alignment", "utrs", "isoforms", "min_probability", "rename", "threads")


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
def predict(output: str, genome: tuple[str, ...], **arguments: Any) -> None:
    """Find genes, or labelled segments, with a trained model.

    The score column holds the posterior probability of each transcript and exon. The alignment may
    be of species that the model has never seen; without --tree, their tree is estimated.
    """
    writing = options.take_writing(arguments)
    if arguments["target"] == "all":
        _predict_all(output, writing, genome, arguments)
        return
    if len(genome) > 1:
        raise click.UsageError("give one --genome")
    options.check_outputs([output, *map(writing.get, options.FASTA_OUTPUTS)], arguments, genome)
    prediction = phylocrf.predict(genome=next(iter(genome), None), stream=True, **arguments)
    prediction.write(output, **writing)


@all_or_none()
def _predict_all(
    output: str, writing: dict[str, Any], genome: tuple[str, ...], arguments: dict[str, Any]
) -> None:
    of_one_genome = ("relatives", "tree", "regions", "informants", "evidence", "scheduler")
    if output == "-" or writing["prefix"] or any(arguments[name] for name in of_one_genome):
        raise click.UsageError(
            "--target all needs -o FOLDER,"
            " and takes no relatives, tree, regions, informants, evidence, prefix or scheduler"
        )
    genomes = dict(options.Pair().convert(pair, None, None) for pair in genome)
    folders = {kind: writing[kind] for kind in _SUFFIXES if writing[kind]}
    options.check_outputs({output, *folders.values()}, arguments, genomes, folders=True)
    shared = {name: arguments[name] for name in _OF_ALL_GENOMES}
    for name, prediction in phylocrf.predict_all(arguments["model"], genomes=genomes, **shared):
        for folder in (output, *folders.values()):
            Path(folder).mkdir(exist_ok=True)
        stem = file_stem(name)
        genes = Path(output, f"{stem}.{writing['format'] or 'gff3'}")
        fasta: dict[str, Any] = {
            kind: Path(folders[kind], f"{stem}.{_SUFFIXES[kind]}") for kind in folders
        }
        options.check_outputs([genes, *fasta.values()], arguments, genomes)
        prediction.write(genes, **writing | fasta)
