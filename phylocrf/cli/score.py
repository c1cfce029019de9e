from typing import Any

import click

import phylocrf
from phylocrf.cli import options
from phylocrf.io.files import all_or_none


@options.command(
    "phylocrf score --model hg38.model --alignment all.maf.gz \\\n"
    "  --annotation candidates.gtf -o scores.tsv --tracks browser"
)
@options.model
@options.alignment()
@options.genome
@options.regions
@options.tree
@options.target
@click.option("--annotation", metavar="FILE", help="Score these transcripts.")
@click.option(
    "--orfs",
    type=click.IntRange(6),
    metavar="BASES",
    help="Score every open reading frame at least this long.",
)
@options.output("The table of scores.", default="-")
@click.option(
    "--tracks",
    metavar="PREFIX",
    help="Write coding and intron posteriors on each strand as bigWig.",
)
@options.model_inputs
@options.running
def score(
    annotation: str | None, orfs: int | None, output: str, tracks: str | None, **arguments: Any
) -> None:
    """Score transcripts or ORFs, and write posterior tracks."""
    from phylocrf.verbs.score import track_files

    if not (annotation or orfs or tracks):
        raise click.UsageError("give --annotation, --orfs or --tracks")
    options.check_outputs(
        [output, *(track_files(tracks).values() if tracks else ())], annotation, arguments
    )
    scoring = phylocrf.score(**arguments)
    with all_or_none():
        if annotation or orfs:
            given = scoring.transcripts(annotation) if annotation else []
            phylocrf.write_scores(
                given + scoring.transcripts(scoring.open_reading_frames(orfs) if orfs else []),
                output,
            )
        if tracks:
            scoring.write_tracks(tracks)
