"""What is said about each kind of file."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import UNKNOWN
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.gene import Transcript
from phylocrf.data.tree import Tree
from phylocrf.genefinder.model import Model
from phylocrf.io.annotation import read_annotation
from phylocrf.io.evidence import read_source
from phylocrf.io.evidence.file import GENES
from phylocrf.io.evidence.formats import UnknownFormatError
from phylocrf.io.evidence.reference import EvidenceGenome
from phylocrf.io.fasta import Fasta, parse_fasta
from phylocrf.io.files import FilePath, open_text
from phylocrf.io.genome import Genome
from phylocrf.io.maf.reader import Maf
from phylocrf.segmenter.model import LabelModel

_TILE = 10_000
_SAMPLED_CELLS = 20_000_000


@dataclass
class Description:
    """What :func:`inspect` found in one file.

    :param path: The file, as it was given.
    :param kind: One of alignment, annotation, evidence, genome, model and tree.
    :param lines: The facts that are printed.
    :param species: The names of its species, if it has any.
    :param sequences: The target's sequences that it names, with their lengths where it has them.
    """

    path: FilePath
    kind: str
    lines: list[str]
    species: list[str] = field(default_factory=list)
    sequences: dict[str, int | None] = field(default_factory=dict)

    def __str__(self) -> str:
        return "\n  ".join([f"{self.path}: {self.kind}", *self.lines])


def describe_tree(path: FilePath, tree: Tree) -> Description:
    polytomies = sum(len(children) > 2 for children in tree.children)
    if missing := np.isnan(tree.lengths).sum():
        lengths = f"{missing} branches have no length"
    else:
        lengths = f"total length {tree.lengths[:-1].sum():.3f}"
    lines = [
        f"{len(tree.leaves)} leaves: {some_of(tree.leaves)}",
        f"{polytomies} polytomies; {lengths}",
    ]
    return Description(path, "tree", lines, species=list(tree.leaves))


def describe_model(path: FilePath, model: Model | LabelModel) -> Description:
    tree = describe_tree(path, model.tree)
    lines = [
        *str(model).splitlines(),
        f"decoder: {model.recipe.decoder}; objective: {model.recipe.training.objective}",
        f"features: {', '.join(model.scorer.features)}",
        f"needs: {some_of(model.scorer.sources)}",
        *tree.lines,
    ]
    return Description(path, "model", lines, species=tree.species)


def describe_genome(path: FilePath, rename: Callable[[str], str]) -> Description:
    lengths = Fasta(path, rename).lengths
    line = f"{sum(lengths.values()):,} bases in {len(lengths):,} sequences: {some_of(lengths)}"
    return Description(path, "genome", [line], sequences=dict(lengths))


def describe_proteins(path: FilePath) -> Description:
    with open_text(path) as stream:
        count = sum(letters is None for _, letters in parse_fasta(stream, path))
    return Description(path, "evidence", [f"{count:,} proteins"])


def describe_alignment(
    path: FilePath, aligned: Genome, genome_lengths: Mapping[str, int | None]
) -> Description:
    """Coverage is of all the sequences that the alignment, or any genome that is given, names."""
    lengths = {**genome_lengths, **aligned.lengths}
    target_length = sum(filter(None, lengths.values()))
    estimate = _estimate_bases(aligned)
    lines = str(aligned.alignment.tally).splitlines() if isinstance(aligned.alignment, Maf) else []
    lines.append(f"target {aligned.species[0]}: {target_length:,} bases in {some_of(lengths)}")
    width = max(map(len, ["species", *aligned.species])) + 2
    lines.append(f"{'species':{width}}coverage  identity  (of the whole target, from a sample)")
    for row, species in enumerate(aligned.species):
        coverage = estimate.aligned[row] / target_length
        identity = estimate.identical[row] / max(estimate.aligned[row], 1)
        lines.append(f"{species:{width}}{coverage:8.1%}{identity:10.1%}")
    return Description(
        path, "alignment", lines, species=list(aligned.species), sequences=dict(aligned.lengths)
    )


class _BaseCounts(NamedTuple):
    """For each species, the target's bases to which it has a base aligned, and the same base."""

    aligned: np.ndarray
    identical: np.ndarray


def _estimate_bases(genome: Genome) -> _BaseCounts:
    """From evenly spaced tiles of the parts that have blocks."""
    tiles = [tile for part in genome.known_parts() for tile in part.tiles(_TILE)]
    wanted = max(_SAMPLED_CELLS // (_TILE * len(genome.species)), 1)
    sample = tiles[:: math.ceil(len(tiles) / wanted)]
    aligned = np.zeros(len(genome.species))
    identical = np.zeros(len(genome.species))
    for tile in sample:
        window = genome.window(tile)
        is_aligned = (window.bases < UNKNOWN) & (window.target < UNKNOWN)
        aligned += is_aligned.sum(axis=1)
        identical += (is_aligned & (window.bases == window.target)).sum(axis=1)
    scale = sum(tile.length for tile in tiles) / sum(tile.length for tile in sample)
    return _BaseCounts(scale * aligned, scale * identical)


def describe_intervals(path: FilePath, rename: Callable[[str], str]) -> Description:
    """A file is an annotation if it has genes, and not only alignments, junctions or the like."""
    try:
        source = read_source(path, EvidenceGenome(rename=rename))
    except UnknownFormatError:
        return _describe_annotation(path, read_annotation(path, rename))
    except InputError:
        if transcripts := _transcripts_if_any(path, rename):
            return _describe_annotation(path, transcripts)
        raise
    if source.tally.records[GENES] and (transcripts := _transcripts_if_any(path, rename)):
        return _describe_annotation(path, transcripts)
    sequences = sorted(source.tracks)
    lines = [*source.tally.lines(), f"evidence on {some_of(sequences)}"]
    return Description(path, "evidence", lines, sequences=dict.fromkeys(sequences))


def _transcripts_if_any(path: FilePath, rename: Callable[[str], str]) -> list[Transcript]:
    try:
        return read_annotation(path, rename)
    except InputError:
        return []


def _describe_annotation(path: FilePath, transcripts: list[Transcript]) -> Description:
    sequences = dict.fromkeys(transcript.sequence for transcript in transcripts)
    genes = {(transcript.sequence, transcript.gene) for transcript in transcripts}
    introns = [end - start for transcript in transcripts for start, end in transcript.introns]
    counts = f"{len(genes):,} coding genes with {len(transcripts):,} transcripts"
    lines = [f"{counts}, on {some_of(sequences)}"]
    if introns:
        lengths = f"{min(introns):,} to {max(introns):,} bases, median {np.median(introns):,.0f}"
        lines.append(f"{len(introns):,} introns of {lengths}")
    return Description(path, "annotation", lines, sequences=sequences)
