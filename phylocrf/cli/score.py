from typing import Any

import click

import phylocrf
from phylocrf.cli import options
from phylocrf.io.files import all_or_none
lazy from phylocrf.verbs.score import track_files


@options.command(
    "phylocrf score --model hg38.model --alignment all.maf.gz \\\n"
    "  --annotation candidates.gtf -o scores.tsv --tracks browser --track-format wig"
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
    help="Write coding and intron posteriors on each strand.",
)
@click.option(
    "--track-format", type=click.Choice(["bw", "wig"]), default="bw", help="bigWig or wig."
)
@options.model_inputs
@options.running
def score(
    annotation: str | None,
    orfs: int | None,
    output: str,
    tracks: str | None,
    track_format: str,
    **arguments: Any,
) -> None:
    """Score transcripts or ORFs, and write posterior tracks."""
    if not (annotation or orfs or tracks):
        raise click.UsageError("give --annotation, --orfs or --tracks")
    options.check_outputs(
        [output, *(track_files(tracks, track_format).values() if tracks else ())],
        annotation,
        arguments,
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
            scoring.write_tracks(tracks, format=track_format)
