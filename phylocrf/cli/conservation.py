from typing import Any

import click

import phylocrf
from phylocrf.cli import options


def _parse_transitions(
    context: click.Context, option: click.Parameter, text: str | None
) -> tuple[float, float] | None:
    if text is None:
        return None
    return click.Tuple([float, float]).convert(text.split(","), option, context)


@options.command(
    "phylocrf conservation --alignment all.maf.gz --neutral neutral.mod \\\n"
    "  -o scores.wig --elements conserved.bed"
)
@options.alignment()
@options.genome
@click.option("--neutral", "--model", metavar="MOD", help="The model of unconserved sequence.")
@click.option(
    "--conserved",
    metavar="MOD",
    show_default="the neutral one, scaled by rho",
    help="The model of conserved sequence.",
)
@click.option("--tree", metavar="NWK", help="Instead of --neutral: fit it on this tree.")
@click.option("--target", metavar="NAME", show_default="the first row", help="The genome to score.")
@options.regions
@click.option("--rho", default=0.3, help="Scales the branches in conserved sequence.")
@click.option("--target-coverage", default=0.3, help="The expected share of conserved bases.")
@click.option("--expected-length", default=45.0, help="Of a conserved element.")
@click.option(
    "--transitions",
    metavar="MU,NU",
    callback=_parse_transitions,
    help="The chances of leaving and entering an element; overrides the last two.",
)
@options.output("The posteriors: bigWig if the name ends in .bw, else wig.", default="-")
@click.option(
    "--elements", "--most-conserved", metavar="BED", help="Also write the conserved elements."
)
@options.scheduler
@options.running
def conservation(output: str, elements: str | None, **arguments: Any) -> None:
    """Score conservation with the model of phastCons."""
    options.require_alignment(arguments)
    options.check_outputs([output, elements], arguments)
    phylocrf.conservation(**arguments).write(output, elements)
