from typing import Any

import click

import phylocrf
from phylocrf.cli import options


@options.command(
    "phylocrf experiment --alignment all.maf.gz --tree tree.nwk --target hg38 \\\n"
    "  --annotation known.gff3 --regions chr20 --test-regions chr21 --leave-one-out -o study"
)
@options.training_inputs
@click.option("--annotation", required=True, metavar="FILE", help=options.annotation_help)
@click.option("--test-regions", metavar="R", help="Score here. They are never trained on.")
@click.option("--folds", type=click.IntRange(2, 100), default=3, help="Without --test-regions.")
@click.option("--leave-one-out", is_flag=True, help="Drop each informant and source in turn.")
@click.option("--add-one", is_flag=True, help="Use each informant and source by itself.")
@click.option(
    "--subset",
    type=options.Pair(),
    multiple=True,
    callback=options.as_mapping,
    metavar="NAME=A,B",
    help="Use these informants and sources. Repeatable.",
)
@click.option(
    "--recipe",
    multiple=True,
    default=["default"],
    metavar="NAME|TOML",
    help="Repeat it to compare recipes.",
)
@click.option("--learning-curve", metavar="N,N", help="Train on this many genes.")
@options.output("The folder for results.tsv, report.html and the finished runs.")
@options.genetic_code
@options.seed
@options.scheduler
@options.running
def experiment(
    output: str,
    subset: dict[str, str],
    learning_curve: str | None,
    **arguments: Any,
) -> None:
    """Measure which informants, evidence and recipes help.

    Finished runs are kept, so the same command resumes. With nothing else to compare, it leaves
    one out.
    """
    options.check_outputs([output], arguments, folders=True)
    sizes = learning_curve.split(",") if learning_curve else []
    findings = phylocrf.experiment(
        output,
        subset={name: members.split(",") for name, members in subset.items()},
        learning_curve=[click.IntRange(1)(size) or 1 for size in sizes],
        command=options.command_line(),
        **arguments,
    )
    click.echo(findings)
