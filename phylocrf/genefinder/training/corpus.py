"""Gathering what a gene finder is trained on, and checking that it is fit for that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from phylocrf.data.errors import InputError
from phylocrf.data.gene import Transcript
from phylocrf.data.grammar import Grammar
from phylocrf.data.intervals import Intervals
from phylocrf.data.layout import GeneLayout, LabelCounts
from phylocrf.data.region import Region
from phylocrf.genefinder.training.counts import count_labels, with_bounds
from phylocrf.genefinder.training.pieces import Piece, cut_pieces
from phylocrf.genefinder.training.reference import OUTSIDE, PSEUDO, UNSEQUENCED, Reference
from phylocrf.io.genome import Genome
from phylocrf.learning.examples import EXAMPLE_LENGTH
from phylocrf.sources.sequences import shared_sequences

_LEAST_VALID_SHARE = 0.2  # with fewer valid genes than this, the annotation is not of this genome
_CLEARANCE = 5  # beyond the shortest intron, between a cut and an exon's end
_ALONE_IF_LOCI = 0.8  # of the genes, each on a stretch of its own


@dataclass(frozen=True, eq=False)
class Corpus:
    genome: Genome
    parts: list[Region]
    reference: Reference
    label_counts: LabelCounts
    unannotated: int = 0  # how many stretches look like genes that the annotation lacks

    @classmethod
    def gather(
        cls,
        genome: Genome,
        transcripts: Sequence[Transcript],
        regions: Sequence[Region] | None,
        grammar: Grammar,
        uncertain: Sequence[Region] = (),
    ) -> Corpus:
        """Without `regions`, the sequences that the transcripts lie on are used."""
        annotated = shared_sequences(genome, [transcript.region for transcript in transcripts])
        parts = genome.known_parts(regions or annotated)
        index = Intervals((transcript.region, transcript) for transcript in transcripts)
        reference = Reference(grammar, uncertain=list(uncertain))
        for part in parts:
            if touching := index.overlapping(part):
                reference.add(part, genome.target(part), touching)
        reference.settle_introns()
        _require_agreement(reference)
        bases = sum(part.length for part in parts)
        label_counts = count_labels(reference.parses, GeneLayout(reference.grammar), bases)
        return cls(genome, parts, reference, label_counts)

    def leaving_open(self, genes: Sequence[Transcript], stretches: Sequence[Region]) -> Corpus:
        """The same corpus, given that there are probably more genes, within some stretches."""
        reference = replace(self.reference, uncertain=[*self.reference.uncertain, *stretches])
        label_counts = count_labels(
            reference.parses, GeneLayout(reference.grammar), self.bases, genes
        )
        return replace(self, reference=reference, label_counts=label_counts, unannotated=len(genes))

    def with_shortest_intron(self, least: int) -> Corpus:
        """The same corpus, whose grammar allows no intron below a length."""
        grammar = self.reference.grammar
        shortest = {state.role: max(state.shortest, least) for state in grammar.introns}
        reference = replace(self.reference, grammar=grammar.with_lengths(shortest=shortest))
        return replace(self, reference=reference)

    @cached_property
    def grammar(self) -> Grammar:
        """With the limits on lengths that these genes suggest."""
        return with_bounds(GeneLayout(self.reference.grammar), self.label_counts)

    @cached_property
    def pieces(self) -> list[Piece]:
        return self.cut(EXAMPLE_LENGTH, whole_genes=False)

    def cut(self, length: int, *, whole_genes: bool) -> list[Piece]:
        """Pieces of about a length. With `whole_genes`, most of them end between genes."""
        clearance = max(state.shortest for state in self.grammar.introns) + _CLEARANCE
        pieces = cut_pieces(self.parts, self.reference, length, clearance, whole_genes=whole_genes)
        return [piece for piece in pieces if not piece.is_open]

    def sample(self, most: int) -> list[Piece]:
        """Pieces with genes, from all over the genome."""
        pieces = [piece for piece in self.pieces if piece.has_genes]
        return pieces[:: -(-len(pieces) // most)]

    @property
    def bases(self) -> int:
        return sum(part.length for part in self.parts)

    @cached_property
    def are_loci(self) -> bool:
        """Whether the genes were cut out of their genome one by one."""
        genes = Intervals((gene.region, gene) for gene in self.reference.used)
        alone = sum(len(genes.overlapping(part)) == 1 for part in self.parts)
        return alone >= _ALONE_IF_LOCI * len(self.reference.parses)


def _require_agreement(reference: Reference) -> None:
    faults = reference.set_aside.copy()
    for blameless in (OUTSIDE, UNSEQUENCED, PSEUDO):
        del faults[blameless]
    valid = len(reference.parses)
    if valid < _LEAST_VALID_SHARE * (valid + faults.total()):
        fault, count = faults.most_common(1)[0]
        raise InputError(
            f"only {valid:,} annotated genes are valid on this genome, and {count:,} have {fault}:"
            " the annotation is of another assembly, or the genetic code is wrong"
        )
    if not valid:
        raise InputError("no complete annotated gene lies wholly in the regions that have sequence")
