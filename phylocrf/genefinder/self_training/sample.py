"""The part of a genome that a model teaches itself on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from phylocrf.data.gene import Transcript
from phylocrf.data.grammar import Grammar
from phylocrf.data.region import Region, merge_regions
from phylocrf.data.tiling import spread_sample
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.prediction.windows import GeneFinder, find_genes
from phylocrf.genefinder.self_training.trust import trusted_corpus
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.io.genome import Genome
from phylocrf.parallel import Workers

_TILES = 24
_SHORTEST_TILE = 250_000


class Finder(NamedTuple):
    """A gene finder between two rounds: as much of a `Model` as predicting needs."""

    crf: GeneCRF
    context: int


@dataclass(frozen=True, eq=False)
class GenomeSample:
    genome: Genome
    whole: Sequence[Region]  # all that is to be annotated
    parts: Sequence[Region]
    grammar: Grammar
    workers: Workers

    def resized(self, bases: float) -> GenomeSample:
        """From all over the genome, with up to about so many bases."""
        tile = max(int(bases) // _TILES, _SHORTEST_TILE)
        chosen = merge_regions(spread_sample(self.whole, tile, int(bases)))
        return replace(self, parts=self.genome.known_parts(chosen))

    @property
    def bases(self) -> int:
        return sum(part.length for part in self.parts)

    def reading(self, crf: GeneCRF) -> Genome:
        """The genome, without informants or evidence if the CRF would not look at them."""
        return self.genome if crf.scorer.sources else self.genome.alone

    def genes(self, finder: GeneFinder) -> list[Transcript]:
        return list(find_genes(finder, self.reading(finder.crf), self.parts, self.workers))

    def corpus(self, genes: Sequence[Transcript]) -> Corpus:
        return trusted_corpus(genes, self.genome, self.parts, self.grammar)
