"""Gathering what a gene finder is trained on, and checking that it is fit for that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from phylocrf.data.errors import InputError, some_of
from phylocrf.data.gene import Transcript
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.intervals import Intervals
from phylocrf.data.layout import Census
from phylocrf.data.region import Region
from phylocrf.genefinder import grammar as rules
from phylocrf.genefinder.grammar import Grammar
from phylocrf.genefinder.parses import take_census
from phylocrf.genefinder.pieces import Piece, cut_pieces
from phylocrf.genefinder.training.reference import OUTSIDE, PSEUDO, UNSEQUENCED, Reference
from phylocrf.io.genome import Genome

_LEAST_VALID_SHARE = 0.2  # with fewer valid genes than this, the annotation is not of this genome


@dataclass(frozen=True, eq=False)
class Corpus:
    genome: Genome
    parts: list[Region]
    reference: Reference
    census: Census
    grammar: Grammar
    pieces: list[Piece]

    @classmethod
    def gather(
        cls,
        genome: Genome,
        transcripts: Sequence[Transcript],
        regions: Sequence[Region] | None,
        code: GeneticCode,
        uncertain: Sequence[Region] = (),
    ) -> "Corpus":
        parts = _annotated_parts(genome, transcripts, regions)
        index, reference = (
            Intervals((t.region, t) for t in transcripts),
            Reference(uncertain=list(uncertain)),
        )
        for part in parts:
            if touching := index.overlapping(part):
                reference.add(part, genome.target(part), touching, code)
        shortest_intron = reference.settle_introns()
        _require_agreement(reference)
        between = sum(part.length for part in parts) - sum(
            gene.region.length for gene in reference.used
        )
        census = take_census(reference.used, between)
        pieces = cut_pieces(parts, reference, shortest_intron + 5)
        return cls(
            genome, parts, reference, census, grammar_for(census, code, shortest_intron), pieces
        )

    def sample(self, most: int) -> list[Piece]:
        """Pieces with genes, from all over the genome."""
        pieces = [piece for piece in self.pieces if any(piece.genes)]
        return pieces[:: -(-len(pieces) // most)]

    @property
    def long_gene(self) -> int:
        return int(np.quantile([gene.region.length for gene in self.reference.used], 0.99))

    @property
    def provenance(self) -> dict[str, Any]:
        return {
            "sequences": some_of(dict.fromkeys(part.sequence for part in self.parts), 10),
            "bases": sum(part.length for part in self.parts),
            "genes_used": len(self.reference.used),
            "genes_set_aside": dict(self.reference.set_aside),
        }


def shared_sequences(
    genome: Genome, regions: Sequence[Region], what: str = "annotation"
) -> list[Region]:
    """The genome's sequences that some annotated regions lie on."""
    mentioned = dict.fromkeys(region.sequence for region in regions)
    if mentioned.keys().isdisjoint(genome.lengths):
        raise InputError(
            f"the {what} and the genome share no sequence name: the {what} has"
            f" {some_of(mentioned)}; the genome has {some_of(genome.lengths)} (--rename maps names)"
        )
    for region in regions:
        # A gene may run past the end of a circular sequence, but it cannot start there.
        if region.start >= genome.lengths.get(region.sequence, region.end + 1):
            raise InputError(
                f"the {what} is of another assembly: {region} lies beyond the end of"
                f" {region.sequence}, which has {genome.lengths[region.sequence]:,} bases"
            )
    return [Region(name) for name in mentioned if name in genome.lengths]


def _annotated_parts(
    genome: Genome, transcripts: Sequence[Transcript], regions: Sequence[Region] | None
) -> list[Region]:
    shared = shared_sequences(genome, [transcript.region for transcript in transcripts])
    return genome.known_parts(regions or shared)


def _require_agreement(reference: Reference) -> None:
    faults = {
        why: n
        for why, n in reference.set_aside.items()
        if why not in (OUTSIDE, UNSEQUENCED, PSEUDO)
    }
    if len(reference.used) < _LEAST_VALID_SHARE * (len(reference.used) + sum(faults.values())):
        raise InputError(
            f"only {len(reference.used):,} annotated genes are valid on this genome, and"
            f" {max(faults.values()):,} have {max(faults, key=faults.__getitem__)}: the annotation"
            " is of another assembly, or the genetic code is wrong"
        )
    if not reference.used:
        raise InputError("no complete annotated gene lies wholly in the regions that have sequence")


def grammar_for(census: Census, code: GeneticCode, shortest_intron: int) -> Grammar:
    """Give explicit scores to the lengths that are common, within what is cheap to visit."""

    def bound(types: slice, share: float, most: int) -> int:
        lengths = np.concatenate(census.lengths[types])
        return int(min(np.quantile(lengths, share) + 1, most)) if len(lengths) else 1

    return Grammar(
        code,
        shortest_intron,
        intergenic_bound=bound(slice(rules.INTRON_LENGTH), 0.75, 1500),
        intron_bound=bound(slice(rules.INTRON_LENGTH, rules.SINGLE), 0.99, 2000),
        exon_bound=bound(slice(rules.SINGLE, None), 0.98, 4000),
    )
