from typing import Any

import click

import phylocrf
from phylocrf.cli import options
from phylocrf.progress import log


@options.command(
    "phylocrf fit-tree --alignment all.maf.gz --tree topology.nwk -o neutral.mod", name="fit-tree"
)
@options.alignment()
@options.genome
@click.option(
    "--tree", required=True, metavar="NWK", help="The topology; its lengths are not used."
)
@click.option(
    "--target",
    metavar="NAME",
    show_default="the first row of a MAF; every column of FASTA",
    help="Use the columns in which this genome has a base.",
)
@options.regions
@click.option(
    "--substitution",
    type=click.Choice(["jc69", "k80", "hky85", "gtr"], case_sensitive=False),
    default="gtr",
    help="The family of the rates.",
)
@click.option(
    "--gamma", type=click.IntRange(1, 16), default=1, help="Categories of gamma-distributed rates."
)
@options.output("A PHAST model if the name ends in .mod, else Newick.", default="-")
@options.running
def fit_tree(output: str, **arguments: Any) -> None:
    """Fit branch lengths and a substitution model."""
    options.require_alignment(arguments)
    options.check_outputs([output], arguments)
    model = phylocrf.fit_tree(**arguments)
    log.info("Log-likelihood: %.4f", model.log_likelihood)
    model.save(output)
