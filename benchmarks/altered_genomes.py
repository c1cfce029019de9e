"""Real genes in genomes that are made extreme: in GC content, in introns, or in repeats."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from common import letters

import phylocrf
from phylocrf import Transcript
from phylocrf.data.alphabet import UNKNOWN, A, C, G, T, reverse_complement
from phylocrf.genefinder.training.corpus import Corpus

CODE = phylocrf.GeneticCode.ncbi()
TRANSITION = np.array([G, T, A, C, UNKNOWN], np.uint8)
SPLICE_SITE = 6  # bases at each end of an intron that are never changed


class Annotated(NamedTuple):
    bases: np.ndarray
    genes: list[Transcript]

    @classmethod
    def read(cls, genome, annotation, region):
        """The region must start at 0. Only the genes that could be trained on are kept."""
        opened = phylocrf.open_alignment(genome=genome, target="target")
        known = phylocrf.read_annotation(annotation)
        corpus = Corpus.gather(opened, known, [region], phylocrf.Grammar.standard(CODE))
        return cls(opened.target(region), corpus.reference.used)

    def write(self, path):
        path.write_text(f">{self.genes[0].sequence}\n{letters(self.bases)}\n")

    def with_gc(self, share):
        """By transitions, until the whole has about that share. Proteins change the least."""
        random = np.random.default_rng(0)
        freedom = np.ones(len(self.bases))
        for gene in self.genes:
            by_codon = np.resize([0.3, 0.2, 1.0], gene.coding_length)
            by_codon[:3] = by_codon[-3:] = 0
            freedom[coding_positions(gene)] = by_codon
            for start, end in gene.introns:
                freedom[start : start + SPLICE_SITE] = freedom[end - 3 : end] = 0
        is_strong = np.isin(self.bases, (C, G))
        freedom *= is_strong == (share < is_strong.mean())
        chance = abs(share - is_strong.mean()) / freedom.mean()
        is_changed = random.random(len(freedom)) < chance * freedom
        bases = np.where(is_changed, TRANSITION[self.bases], self.bases)
        for gene in self.genes:
            is_stop = np.array(list(CODE.translate(gene.spliced(bases)))) == "*"
            broken = coding_positions(gene).reshape(-1, 3)[is_stop]
            bases[broken] = self.bases[broken]
        return self._replace(bases=bases)

    def with_introns(self, change):
        """`change` maps an intron's bases, from 5' to 3', to its new ones."""
        parts = []
        genes = []
        length = 0
        done = 0
        for gene in self.genes:
            flip = reverse_complement if gene.strand == "-" else np.asarray
            parts.append(self.bases[done : gene.start])
            length += len(parts[-1])
            exons = []
            for (start, end), (following, _) in pairwise([*gene.exons, (gene.end, None)]):
                is_joined = exons and exons[-1][1] == length
                exons.append((exons.pop()[0] if is_joined else length, length + end - start))
                intron = self.bases[end:following]
                parts += [
                    self.bases[start:end],
                    flip(change(flip(intron))) if len(intron) else intron,
                ]
                length = exons[-1][1] + len(parts[-1])
            genes.append(Transcript(gene.sequence, gene.strand, exons).named_by_position())
            done = gene.end
        return Annotated(np.concatenate([*parts, self.bases[done:]]), genes)

    def with_long_introns(self, median):
        """Each is filled with bits of other introns, reversed so that they hold no true sites."""
        random = np.random.default_rng(0)
        spans = (span for gene in self.genes for span in gene.introns)
        filler = np.concatenate([self.bases[start:end] for start, end in spans])[::-1]

        def lengthened(intron):
            length = int(random.lognormal(np.log(median), 1))
            starts = random.integers(len(filler) - 12, size=length // 12)
            inserted = filler[starts[:, None] + np.arange(12)].ravel()
            return np.insert(intron, len(intron) // 3, inserted)

        return self.with_introns(lengthened)

    def with_transposons(self, share):
        """Unmasked copies of 20 families, each with a long open frame, between the genes."""
        random = np.random.default_rng(0)
        sense = np.array(
            [
                codon
                for codon in np.ndindex(4, 4, 4)
                if CODE.translate(np.array(codon, np.uint8)) != "*"
            ],
            np.uint8,
        )
        families = [
            np.concatenate([[A, T, G], random.choice(sense, 1300).ravel(), [T, A, A]])
            for _ in range(20)
        ]
        copies = share / (1 - share) * len(self.bases) / len(families[0]) / len(self.genes)
        parts = []
        genes = []
        done = 0
        shift = 0
        for before, gene in pairwise([None, *self.genes]):
            middle = (before.end + gene.start) // 2 if before else 0
            parts.append(self.bases[done:middle])
            done = middle
            for family in random.integers(len(families), size=random.poisson(copies)):
                copy = families[family].astype(np.uint8)
                parts.append(np.where(random.random(len(copy)) < 0.01, TRANSITION[copy], copy))
                shift += len(copy)
            genes.append(gene.shifted(shift))
        return Annotated(np.concatenate([*parts, self.bases[done:]]), genes)


def coding_positions(gene):
    """From 5' to 3'."""
    positions = np.concatenate([np.arange(*exon) for exon in gene.exons])
    return positions if gene.strand == "+" else positions[::-1]
