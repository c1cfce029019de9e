"""Known genes in the grammar's terms: their sites, and the class of each base."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import decode, reverse_complement
from phylocrf.data.gene import Transcript
from phylocrf.data.grammar import Grammar, Signal
from phylocrf.data.layout import GeneLayout


class Site(NamedTuple):
    position: int  # on its gene's strand, read from 5' to 3'
    kind: int
    phase: int


class Parse(NamedTuple):
    """A whole gene, with the kind of each of its sites from 5' to 3'."""

    gene: Transcript
    kinds: tuple[int, ...]

    @classmethod
    def usual(cls, gene: Transcript, grammar: Grammar) -> Parse:
        """With the first of the grammar's starts, introns and stops, whatever the bases are."""
        start = int(grammar.is_start.argmax())
        stop = int(grammar.is_stop.argmax())
        return cls(gene, (start, *grammar.splice_pairs[0] * len(gene.introns), stop))

    def shifted(self, by: int) -> Parse:
        return Parse(self.gene.shifted(by), self.kinds)

    def sites(self, length: int) -> list[Site]:
        """`length` is that of the sequence, whose other end the minus strand counts from."""
        gene = self.gene if self.gene.strand == "+" else self.gene.mirrored(length)
        kinds = iter(self.kinds)
        sites = []
        for (start, end), phase in zip(gene.exons, gene.phases, strict=True):
            sites.append(Site(start, next(kinds), -phase % 3))
            sites.append(Site(end, next(kinds), (end - start - phase) % 3))
        return sites


class Reading(NamedTuple):
    """A gene's parse, and where the grammar has no signal for it."""

    parse: Parse
    has_start: bool
    has_splice_sites: bool


def read_gene(gene: Transcript, bases: np.ndarray, grammar: Grammar) -> Reading:
    """Find the signals whose motifs a gene has. A site that has none gets the usual kind."""
    local = gene.shifted(-gene.start)
    span = bases[gene.start : gene.end]
    if gene.strand == "-":
        local = local.mirrored(len(span))
        span = reverse_complement(span)
    text = decode(span)

    def has_motif(signal: Signal, position: int) -> bool:
        return text.startswith(signal.motifs, position + signal.offset)

    signals = grammar.signals
    kinds = list(Parse.usual(gene, grammar).kinds)
    starts = [kind for kind in np.flatnonzero(grammar.is_start) if has_motif(signals[kind], 0)]
    kinds[0] = int(starts[0]) if starts else kinds[0]
    has_splice_sites = True
    for number, (start, end) in enumerate(local.introns):
        for donor, acceptor in grammar.splice_pairs:
            if has_motif(signals[donor], start) and has_motif(signals[acceptor], end):
                kinds[2 * number + 1] = donor
                kinds[2 * number + 2] = acceptor
                break
        else:
            has_splice_sites = False
    return Reading(Parse(gene, tuple(kinds)), bool(starts), has_splice_sites)


def paint_genes(classes: np.ndarray, parses: Iterable[Parse], layout: GeneLayout) -> None:
    """Write each position's class of content. Genes may reach beyond the array."""
    grammar = layout.grammar
    for gene, kinds in parses:
        is_minus = gene.strand == "-"
        introns = gene.introns[::-1] if is_minus else gene.introns
        for (start, end), donor in zip(introns, kinds[1::2], strict=False):
            intron = grammar.state(grammar.signals[donor].to_state)
            classes[max(start, 0) : max(end, 0)] = layout.content_class(intron, is_minus)
        codon = layout.content_class(grammar.exon, is_minus)
        for (start, end), phase in zip(gene.exons, gene.phases, strict=True):
            inside = np.arange(max(start, 0), min(end, len(classes)))
            read_before = end - 1 - inside if is_minus else inside - start
            classes[inside] = codon + (read_before - phase) % 3
