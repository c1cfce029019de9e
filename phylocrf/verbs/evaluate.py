"""Comparing a prediction with a reference annotation."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

from phylocrf.data.errors import InputError, some_of
from phylocrf.data.gene import Transcript
from phylocrf.data.intervals import Intervals
from phylocrf.data.region import Region
from phylocrf.genefinder.evaluation import Accuracy, classify_errors, compare
from phylocrf.io.annotation import read_annotation
from phylocrf.io.files import FilePath
from phylocrf.io.names import Names, Renames
from phylocrf.io.regions import RegionSpec
from phylocrf.sources import inputs


def evaluate(
    reference: FilePath | Iterable[Transcript],
    prediction: FilePath | Iterable[Transcript],
    *,
    regions: RegionSpec = None,
    rename: Renames = None,
) -> Accuracy:
    """Base, exon and gene accuracy. Genes that cross the edge of a region are left out."""
    names = Names.load(rename)
    truth = inputs.open_annotation(reference, "", names)
    made = (
        read_annotation(prediction, names)
        if isinstance(prediction, str | os.PathLike)
        else list(prediction)
    )
    true_names, made_names = ({t.sequence: None for t in side} for side in (truth, made))
    if made and true_names.keys().isdisjoint(made_names):
        raise InputError(
            f"the two files share no sequence name: the reference has {some_of(true_names)};"
            f" the prediction has {some_of(made_names)} (--rename maps names)"
        )
    if chosen := inputs.open_regions(regions, "", names):
        truth, made = within(truth, chosen), within(made, chosen)
        if not truth:
            raise InputError(
                f"no reference gene lies in the regions; its sequences are {some_of(true_names)}"
            )
    return replace(compare(truth, made), errors=classify_errors(truth, made))


def within(transcripts: Iterable[Transcript], regions: Sequence[Region]) -> list[Transcript]:
    """The transcripts that lie wholly in a region, unless an isoform crosses its edge."""
    index, inside, crossing = Intervals((region, region) for region in regions), [], set()
    for transcript in transcripts:
        touched = index.overlapping(transcript.region)
        if any(region.contains(transcript.region) for region in touched):
            inside.append(transcript)
        elif touched and transcript.gene:
            crossing.add((transcript.sequence, transcript.gene))
    return [t for t in inside if (t.sequence, t.gene) not in crossing]
