"""Several annotated genomes, from which one gene finder is learnt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from phylocrf.data.errors import some_of
from phylocrf.data.gene import Transcript
from phylocrf.data.grammar import Grammar
from phylocrf.data.layout import GeneLayout, LabelCounts
from phylocrf.data.tree import Tree
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.counts import with_bounds


class WeightedCorpus(NamedTuple):
    corpus: Corpus
    tree: Tree
    weight: float = 1.0  # multiplies the loss of each of its examples


@dataclass(frozen=True, eq=False)
class Corpora:
    sets: Sequence[WeightedCorpus]

    @classmethod
    def of(cls, corpus: Corpus, tree: Tree) -> Corpora:
        return cls([WeightedCorpus(corpus, tree)])

    @cached_property
    def main(self) -> WeightedCorpus:
        """The set whose target and tree the model takes: the first with informants, if any has."""
        return min(self.sets, key=lambda each: (len(each.tree) == 1, self.are_loci(each)))

    @property
    def alone(self) -> Corpora:
        """The targets, without informants or evidence."""
        sets = []
        for corpus, _, weight in self.sets:
            genome = corpus.genome.alone
            tree = Tree.lone(genome.species[0])
            sets.append(WeightedCorpus(replace(corpus, genome=genome), tree, weight))
        return Corpora(sets)

    def are_loci(self, member: WeightedCorpus) -> bool:
        """Whether its genes were cut out one by one, while another set shows how genes lie.

        Such loci tell nothing of how far apart genes are, and are often picked for being short.
        """
        return member.corpus.are_loci and not all(each.corpus.are_loci for each in self.sets)

    @cached_property
    def label_counts(self) -> LabelCounts:
        counted = [each.corpus.label_counts for each in self._continuous]
        weights = np.array([each.weight for each in self._continuous])
        weights = weights / weights.mean()
        by_type = zip(*(counts.lengths for counts in counted), strict=True)
        return LabelCounts(
            uses=weights @ np.array([counts.uses for counts in counted]),
            chances=weights @ np.array([counts.chances for counts in counted]),
            lengths=[np.concatenate(lengths) for lengths in by_type],
        )

    @cached_property
    def grammar(self) -> Grammar:
        """With the limits on lengths that these genes suggest."""
        grammars = [each.corpus.reference.grammar for each in self.sets]
        most_lenient = min(grammars, key=lambda grammar: grammar.introns[0].shortest)
        return with_bounds(GeneLayout(most_lenient), self.label_counts)

    @property
    def intron_scale(self) -> float:
        """How much shorter exons are than introns, if they are."""
        genes = self._genes
        introns = [end - start for gene in genes for start, end in gene.introns]
        exons = [end - start for gene in genes for start, end in gene.exons]
        return min(float(np.mean(exons) / np.mean(introns or [1])), 1.0)

    @property
    def gene_count(self) -> int:
        return sum(len(each.corpus.reference.parses) for each in self.sets)

    @property
    def exon_count(self) -> int:
        return sum(each.corpus.reference.exon_count for each in self.sets)

    @property
    def long_gene(self) -> int:
        return int(np.quantile([gene.region.length for gene in self._genes], 0.99))

    @property
    def provenance(self) -> dict[str, Any]:
        corpora = [each.corpus for each in self.sets]
        sequences = (part.sequence for corpus in corpora for part in corpus.parts)
        set_aside = corpora[0].reference.set_aside.copy()
        for corpus in corpora[1:]:
            set_aside += corpus.reference.set_aside
        return {
            "sequences": some_of(dict.fromkeys(sequences), 10),
            "bases": sum(corpus.bases for corpus in corpora),
            "genes_used": self.gene_count,
            "genes_set_aside": dict(set_aside),
            "unannotated_left_open": sum(corpus.unannotated for corpus in corpora),
        }

    @property
    def _genes(self) -> list[Transcript]:
        return [gene for each in self._continuous for gene in each.corpus.reference.used]

    @property
    def _continuous(self) -> list[WeightedCorpus]:
        return [each for each in self.sets if not self.are_loci(each)]
