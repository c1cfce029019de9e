from pathlib import Path
from typing import Any

import click

import phylocrf
from phylocrf.cli import options
lazy from phylocrf.sources.sets import read_sets


@options.command(
    "phylocrf train --alignment all.maf.gz --tree tree.nwk --target hg38 \\\n"
    "  --annotation known.gff3 -o hg38.model"
)
@options.training_inputs
@click.option("--annotation", metavar="FILE", help=options.annotation_help)
@click.option("--labels", metavar="BED", help="Learn these labelled intervals instead of genes.")
@click.option("--sets", metavar="TOML", help="Several annotated data sets, as [[set]] tables.")
@options.output("The model to write.")
@click.option(
    "--recipe", metavar="NAME|TOML", show_default="default", help="Features and training."
)
@click.option("--decoder", type=click.Choice(["gcrf", "chain"]), help="Overrides the recipe's.")
@click.option(
    "--objective",
    metavar="NAME",
    help="Overrides the recipe's: generative, likelihood, margin, label-accuracy"
    " or boundary-accuracy.",
)
@click.option(
    "--from", "start_from", metavar="MODEL", help="Adapt this model, or add evidence to it."
)
@click.option(
    "--genetic-code", type=int, show_default="1", metavar="N", help="NCBI's number for it."
)
@click.option(
    "--complete-annotation",
    is_flag=True,
    help="Take all else for intergenic, however much it looks like genes.",
)
@click.option("--force", is_flag=True, help="Train although there are very few genes.")
@options.seed
@options.scheduler
@options.running
def train(output: str, **arguments: Any) -> None:
    """Train a model from known genes or labels.

    The genes may be a scattered sample: other stretches that look like genes are left open.
    Without --regions, only the sequences that the annotation mentions are used. With --genome and
    no alignment, the model learns from the target alone. An interrupted run leaves
    OUTPUT.checkpoint, and the same command goes on from there.
    """
    if sum(arguments[name] is not None for name in ("annotation", "labels", "sets")) != 1:
        raise click.UsageError("give either --annotation or --labels, or else --sets")
    of_sets = read_sets(arguments["sets"]) if Path(arguments["sets"] or "").is_file() else []
    checkpoint = None if output == "-" or output.startswith("/dev/") else f"{output}.checkpoint"
    options.check_outputs([output, checkpoint], arguments, of_sets)
    phylocrf.train(checkpoint=checkpoint, **arguments).save(output)
