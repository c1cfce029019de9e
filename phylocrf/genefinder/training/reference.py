"""Choosing which reference genes to train on.

A gene that the grammar cannot produce is set aside. Its positions are left open, never labelled
intergenic, so the model is not punished for finding something there.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import UNKNOWN
from phylocrf.data.gene import Transcript
from phylocrf.data.grammar import Grammar
from phylocrf.data.region import Region
from phylocrf.genefinder.loci import group_loci
from phylocrf.genefinder.parses import Parse, Reading, read_gene

OUTSIDE = "not wholly inside the regions with sequence"
UNSEQUENCED = "unknown bases"
NO_START = "no start codon"
NO_STOP = "no stop codon"
PSEUDO = "pseudogene"

_LEAST_MARGIN = 500  # round an incomplete gene
_RARE_INTRONS = 0.003


class _Checked(NamedTuple):
    parse: Parse
    fault: str = ""


@dataclass
class Reference:
    grammar: Grammar
    parses: list[Parse] = field(default_factory=list)
    uncertain: list[Region] = field(default_factory=list)
    set_aside: Counter[str] = field(default_factory=Counter)
    other_isoforms: int = 0
    alternatives: dict[Parse, list[Parse]] = field(default_factory=dict)  # valid other isoforms
    unused: list[Transcript] = field(default_factory=list)  # set aside, or another isoform

    @property
    def used(self) -> list[Transcript]:
        return [parse.gene for parse in self.parses]

    @property
    def exon_count(self) -> int:
        return sum(len(gene.exons) for gene in self.used)

    @property
    def annotated(self) -> list[Region]:
        """The places of all the genes, whether they are used or not."""
        return [*(gene.region for gene in self.used), *self.uncertain]

    def add(self, part: Region, bases: np.ndarray, transcripts: Iterable[Transcript]) -> None:
        """Sort out the transcripts that touch one stretch of sequence.

        The longest of a gene's valid isoforms stands for it, and the others are as right as that
        one. Of overlapping genes the longest is used.
        """
        by_gene = defaultdict(list)
        for transcript in transcripts:
            by_gene[transcript.gene].append(self._check(transcript, part, bases))
        valid = []
        for named_alike in by_gene.values():
            # Copies of a gene share its name in genePred, but not its place.
            for isoforms in group_loci(named_alike, lambda checked: checked.parse.gene.region):
                best = min(
                    isoforms, key=lambda checked: (bool(checked.fault), _rank(checked.parse))
                )
                if best.fault:
                    self._put_aside(best.parse.gene, best.fault)
                else:
                    valid.append(best.parse)
                # Another isoform's own exons may lie beyond the chosen one.
                others = [checked.parse.gene for checked in isoforms if checked is not best]
                self.uncertain += [other.region for other in others]
                self.unused += others
                self.other_isoforms += len(others)
                chains = {each.parse.gene.exons: each.parse for each in isoforms if not each.fault}
                chains.pop(best.parse.gene.exons, None)
                if chains:
                    self.alternatives[best.parse] = sorted(chains.values(), key=_rank)

        # Position p is at p + 1, and genes must not even touch.
        is_taken = np.zeros(part.length + 2, bool)
        for parse in sorted(valid, key=_rank):
            start = parse.gene.start - part.start
            end = parse.gene.end - part.start
            if is_taken[start : end + 2].any():
                self._put_aside(parse.gene, "overlaps a longer gene")
            else:
                is_taken[start + 1 : end + 1] = True
                self.parses.append(parse)

    def settle_introns(self) -> None:
        """Learn the shortest plausible intron, and set aside the genes that have a shorter one."""
        parses = sorted(self.parses, key=lambda parse: parse.gene.region)
        lengths = [end - start for gene, _ in parses for start, end in gene.introns]
        shortest = self.grammar.introns[0].shortest
        if lengths:
            shortest = max(int(0.75 * np.quantile(lengths, _RARE_INTRONS)), 4)
        limits = {state.role: shortest for state in self.grammar.introns}
        self.grammar = self.grammar.with_lengths(shortest=limits)
        self.parses = []
        for parse in parses:
            if any(end - start < shortest for start, end in parse.gene.introns):
                self._put_aside(parse.gene, f"an intron shorter than {shortest} bases")
            else:
                self.parses.append(parse)

    def __str__(self) -> str:
        lines = [f"{len(self.parses):,} genes used, {self.set_aside.total():,} set aside"]
        lines += [f"  {count:,}: {reason}" for reason, count in self.set_aside.most_common()]
        if self.other_isoforms:
            lines.append(f"  ({self.other_isoforms:,} further isoforms count as right too)")
        return "\n".join(lines)

    def _put_aside(self, gene: Transcript, fault: str) -> None:
        self.set_aside[fault] += 1
        self.unused.append(gene)
        # The true ends of an incomplete gene lie somewhere beyond the annotated ones.
        margin = max(gene.region.length, _LEAST_MARGIN) if fault in (NO_START, NO_STOP) else 0
        self.uncertain.append(gene.region.widened(margin))

    def _check(self, gene: Transcript, part: Region, bases: np.ndarray) -> _Checked:
        """The gene with its stop codon inside, and what is wrong with it, if anything."""
        if not part.contains(gene.region):
            return _Checked(Parse.usual(gene, self.grammar), OUTSIDE)
        if gene.pseudo:
            return _Checked(Parse.usual(gene, self.grammar), PSEUDO)
        local = replace(gene, phase=0).shifted(-part.start)
        reading = read_gene(local.with_stop_codon(bases, self.grammar.code), bases, self.grammar)
        return _Checked(reading.parse.shifted(part.start), self._fault(reading, bases))

    def _fault(self, reading: Reading, bases: np.ndarray) -> str:
        gene = reading.parse.gene
        code = self.grammar.code
        coding = gene.spliced(bases)
        splice_sites = [
            at for start, end in gene.introns for at in (start, start + 1, end - 2, end - 1)
        ]
        if (coding >= UNKNOWN).any() or (bases[splice_sites] >= UNKNOWN).any():
            return UNSEQUENCED
        if not reading.has_start:
            return NO_START
        if code.translate(coding[-3:]) != "*":
            return NO_STOP
        if len(coding) % 3:
            return "a length that is no multiple of 3"
        if "*" in code.translate(coding[:-3]):
            return "an in-frame stop codon"
        if not reading.has_splice_sites:
            return f"a splice site other than {' or '.join(self.grammar.intron_motifs)}"
        if any(end - start < self.grammar.exon.shortest for start, end in gene.exons):
            return f"an exon shorter than {self.grammar.exon.shortest} bases"
        return ""


def _rank(parse: Parse) -> tuple:
    """The longest first, and then in an order that does not depend on the file's."""
    gene = parse.gene
    return -gene.coding_length, gene.exons, gene.strand
