"""Choosing which reference genes to train on.

A gene that the grammar cannot produce is set aside. Its positions become "don't care", never
intergenic, so the model is not punished for finding something there.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from phylocrf.data.alphabet import UNKNOWN, decode, reverse_complement
from phylocrf.data.candidates import SHORTEST_EXON
from phylocrf.data.gene import Transcript
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.region import Region

Tag = TypeVar("Tag")

OUTSIDE = "not wholly inside the regions with sequence"
UNSEQUENCED = "unknown bases"
NO_START, NO_STOP = "no start codon", "no stop codon"
PSEUDO = "pseudogene"


@dataclass
class Reference:
    used: list[Transcript] = field(default_factory=list)
    uncertain: list[Region] = field(default_factory=list)
    set_aside: Counter[str] = field(default_factory=Counter)
    other_isoforms: int = 0

    def add(
        self, part: Region, bases: np.ndarray, transcripts: Iterable[Transcript], code: GeneticCode
    ) -> None:
        """Sort out the transcripts that touch one stretch of sequence.

        Of a gene's valid isoforms the longest is used, and of overlapping genes the longest.
        """
        isoforms = defaultdict(list)
        for transcript in transcripts:
            isoforms[transcript.gene].append(_checked(transcript, part, bases, code))
        valid = []
        # Copies of a gene share its name in genePred, but not its place.
        for checked in (locus for gene in isoforms.values() for locus in loci(gene)):
            best, fault = min(checked, key=lambda pair: (bool(pair[1]), _rank(pair[0])))
            self.other_isoforms += len(checked) - 1
            if fault:
                self._put_aside(best, fault)
            else:
                valid.append(best)
            # Another isoform's own exons may lie beyond the chosen one.
            self.uncertain += [other.region for other, _ in checked if other is not best]

        taken = np.zeros(part.length + 2, bool)
        for gene in sorted(valid, key=_rank):
            if taken[gene.start - part.start : gene.end - part.start + 2].any():
                self._put_aside(gene, "overlaps a longer gene")
            else:
                taken[gene.start - part.start + 1 : gene.end - part.start + 1] = True
                self.used.append(gene)

    def settle_introns(self) -> int:
        """Learn the shortest plausible intron, and set aside the genes that have a shorter one."""
        self.used.sort(key=lambda gene: gene.region)
        lengths = [end - start for gene in self.used for start, end in gene.introns]
        shortest = max(int(0.75 * np.quantile(lengths, 0.003)), 4) if lengths else 20
        genes, self.used = self.used, []
        for gene in genes:
            if any(end - start < shortest for start, end in gene.introns):
                self._put_aside(gene, f"an intron shorter than {shortest} bases")
            else:
                self.used.append(gene)
        return shortest

    def _put_aside(self, gene: Transcript, fault: str) -> None:
        self.set_aside[fault] += 1
        # The true ends of an incomplete gene lie somewhere beyond the annotated ones.
        margin = max(gene.end - gene.start, 500) if fault in (NO_START, NO_STOP) else 0
        self.uncertain.append(Region(gene.sequence, gene.start - margin, gene.end + margin))

    def __str__(self) -> str:
        lines = [f"{len(self.used):,} genes used, {self.set_aside.total():,} set aside"]
        lines += [f"  {count:,}: {reason}" for reason, count in self.set_aside.most_common()]
        if self.other_isoforms:
            lines.append(f"  ({self.other_isoforms:,} further isoforms not used)")
        return "\n".join(lines)


def _rank(gene: Transcript) -> tuple:
    return -gene.coding_length, gene.exons, gene.strand


def loci(tagged: Iterable[tuple[Transcript, Tag]]) -> list[list[tuple[Transcript, Tag]]]:
    """Group transcripts, each with something that goes with it, into runs that overlap."""
    groups: list[list[tuple[Transcript, Tag]]] = []
    reach = ("", 0)
    for pair in sorted(tagged, key=lambda pair: pair[0].region):
        if not groups or (pair[0].sequence, pair[0].start) >= reach:
            groups.append([])
        groups[-1].append(pair)
        reach = max(reach, (pair[0].sequence, pair[0].end))
    return groups


def _checked(
    gene: Transcript, part: Region, bases: np.ndarray, code: GeneticCode
) -> tuple[Transcript, str]:
    """The gene with its stop codon inside, and what is wrong with it, if anything."""
    if not part.contains(gene.region):
        return gene, OUTSIDE
    if gene.pseudo:
        return gene, PSEUDO
    whole = replace(gene, phase=0).shifted(-part.start).with_stop_codon(bases, code)
    own, local = whole.shifted(-whole.start), bases[whole.start : whole.end]
    if gene.strand == "-":
        own, local = own.mirrored(len(local)), reverse_complement(local)
    return whole.shifted(part.start), _fault(own, local, code)


def _fault(gene: Transcript, bases: np.ndarray, code: GeneticCode) -> str:
    coding = gene.spliced(bases)
    splices = [decode(bases[[a, a + 1, b - 2, b - 1]]) for a, b in gene.introns]
    if (coding >= UNKNOWN).any() or any("N" in splice for splice in splices):
        return UNSEQUENCED
    if decode(coding[:3]) != "ATG":
        return NO_START
    if code.translate(coding[-3:]) != "*":
        return NO_STOP
    if len(coding) % 3:
        return "a length that is no multiple of 3"
    if "*" in code.translate(coding[:-3]):
        return "an in-frame stop codon"
    if any(splice not in ("GTAG", "GCAG") for splice in splices):
        return "a splice site other than GT-AG or GC-AG"
    if any(end - start < SHORTEST_EXON for start, end in gene.exons):
        return f"an exon shorter than {SHORTEST_EXON} bases"
    return ""
