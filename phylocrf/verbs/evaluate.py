"""Comparing a prediction with a reference annotation."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from phylocrf.data import checks
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.gene import Transcript, checked_transcripts
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.intervals import Intervals
from phylocrf.data.isoforms import group_by_gene
from phylocrf.data.region import Region
from phylocrf.genefinder.evaluation import Accuracy, classify_errors, compare
from phylocrf.genefinder.stop_codons import add_stops_by_comparison, add_stops_from_genome
from phylocrf.genefinder.utrs.evaluation import compare_utrs
from phylocrf.io.annotation import load_annotation
from phylocrf.io.files import FilePath
from phylocrf.io.names import Names, Renames
from phylocrf.io.regions import RegionSpec
from phylocrf.io.sequences import open_fasta
from phylocrf.progress import log
from phylocrf.sources.inputs import Inputs

Genes = FilePath | Iterable[Transcript]


class _Sides(NamedTuple):
    reference: list[Transcript]
    prediction: list[Transcript]


def evaluate(
    reference: Genes,
    prediction: Genes,
    *,
    regions: RegionSpec = None,
    rename: Renames = None,
    genome: FilePath | None = None,
    genetic_code: int = 1,
) -> Accuracy:
    """Score predicted genes against trusted ones, by bases, exons, genes, transcripts and UTRs.

    Stop codons count as coding, whether or not a file has them in its CDS rows. Without `genome`,
    a side is taken to leave them out if its genes mostly end one codon before those of the other.

    :param reference: The trusted genes: the path of an annotation, or transcripts.
    :param prediction: The genes to score: the path of an annotation, or transcripts, such as the
        result of `predict`.
    :param regions: Score only the genes that lie wholly in these: text such as
        `"chr1,chr2:1000-5000"` (1-based, inclusive), a BED file, or a list of `Region`.
    :param rename: New names for the sequences in every file: a mapping from old to new, or a file
        with the two on each line.
    :param genome: A FASTA file. With it, the sequence decides for each transcript whether its stop
        codon was left out.
    :param genetic_code: NCBI's number for the code whose stop codons are looked for in `genome`.
    :return: Sensitivity, precision and F1 at each level, and the classes of the errors.
    :raises InputError: If an argument or a file cannot be used; if the reference has no gene in
        the regions; if the prediction has rows but none is coding; or if the sides have no
        sequence name in common.
    """
    names = Names.load(rename)
    code = GeneticCode.ncbi(genetic_code)
    wanted = Inputs(regions=regions, rename=names.renamed).open_regions(target="")
    sides = _Sides(
        reference=_open_genes("reference", reference, names),
        prediction=_open_genes("prediction", prediction, names),
    )
    if not sides.reference:
        path = reference if isinstance(reference, str | os.PathLike) else None
        raise InputError("the reference has no coding transcript (no CDS row)", path)
    _require_shared_names(sides)
    reference_names = some_of(_sequence_names(sides.reference))

    if wanted:
        # The genome need not have the sequences that are not scored.
        scored = {region.sequence for region in wanted}
        sides = _Sides(*([gene for gene in side if gene.sequence in scored] for side in sides))
    if genome is not None:
        completed = _with_stops_from(checks.file_path("genome", genome), sides, names, code)
    else:
        completed = _Sides(
            reference=add_stops_by_comparison(sides.reference, sides.prediction),
            prediction=add_stops_by_comparison(sides.prediction, sides.reference),
        )
    _report_added_stops(sides, completed)
    sides = completed

    if wanted:
        sides = _Sides(*(within(side, wanted) for side in sides))
        if not sides.reference:
            problem = f"no reference gene lies in the regions; its sequences are {reference_names}"
            raise InputError(problem)
    return replace(compare(*sides), errors=classify_errors(*sides), utrs=compare_utrs(*sides))


def within(transcripts: Iterable[Transcript], regions: Sequence[Region]) -> list[Transcript]:
    """The transcripts of the genes whose isoforms all lie wholly in a region."""
    transcripts = list(transcripts)
    index = Intervals((region, region) for region in regions)

    def is_inside(transcript: Transcript) -> bool:
        place = transcript.region
        return any(region.contains(place) for region in index.overlapping(place))

    genes = (gene for gene in group_by_gene(transcripts) if all(map(is_inside, gene)))
    kept = {isoform for gene in genes for isoform in gene}
    return [transcript for transcript in transcripts if transcript in kept]


def _open_genes(role: str, genes: Genes, names: Names) -> list[Transcript]:
    if not isinstance(genes, str | os.PathLike):
        return checked_transcripts(role, genes)
    annotation = load_annotation(checks.file_path(role, genes), names)
    # A file with no rows at all is what a gene finder writes when it finds nothing.
    if annotation.other_rows and not annotation.transcripts:
        problem = f"the {role} has no coding transcript (no CDS row)"
        raise InputError(f"{problem}, only {annotation.describe_other_rows()}", genes)
    return annotation.transcripts


def _sequence_names(transcripts: Iterable[Transcript]) -> list[str]:
    return list(dict.fromkeys(transcript.sequence for transcript in transcripts))


def _require_shared_names(sides: _Sides) -> None:
    in_reference = _sequence_names(sides.reference)
    in_prediction = _sequence_names(sides.prediction)
    if in_prediction and set(in_reference).isdisjoint(in_prediction):
        raise InputError(
            "the two files share no sequence name:"
            f" the reference has {some_of(in_reference)};"
            f" the prediction has {some_of(in_prediction)} (--rename maps names)"
        )


def _with_stops_from(path: FilePath, sides: _Sides, names: Names, code: GeneticCode) -> _Sides:
    genome = open_fasta(path, names)
    for transcript in (*sides.reference, *sides.prediction):
        if transcript.sequence not in genome.lengths:
            raise InputError(
                f"the genome lacks {transcript.sequence}; it has {some_of(genome.lengths)}"
                " (--rename maps names, and --regions leaves some out)",
                path,
            )
        if transcript.end > genome.lengths[transcript.sequence]:
            problem = f"the gene at {transcript.region} ends beyond its sequence"
            raise InputError(f"{problem}: is this another assembly?", path)
    return _Sides(*(add_stops_from_genome(side, genome, code) for side in sides))


def _report_added_stops(before: _Sides, after: _Sides) -> None:
    for role, given, completed in zip(_Sides._fields, before, after, strict=True):
        count = sum(old.exons != new.exons for old, new in zip(given, completed, strict=True))
        if count:
            log.info("Added the stop codon to %s transcripts of the %s", f"{count:,}", role)
