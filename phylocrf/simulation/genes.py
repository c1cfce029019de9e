"""Simulating a sequence whose genes are known, by a walk through the model's grammar."""

from itertools import pairwise
from typing import IO

import numpy as np

from phylocrf.data.alphabet import encode, reverse_complement
from phylocrf.data.gene import Transcript
from phylocrf.data.genetic_code import codon_numbers
from phylocrf.data.grammar import Frame, Signal, State
from phylocrf.data.layout import BACKGROUND, GAP_TYPES
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.parses import Parse, Site, paint_genes
from phylocrf.io.gff import write_gff3
from phylocrf.learning.simulation_parameters import SIGNAL_OFFSETS
from phylocrf.simulation.contigs import Contig
from phylocrf.simulation.selection import CodonSelection
from phylocrf.simulation.simulator import Drawn, Simulator

# The offsets that are drawn from a signal's own profile. The rest follow the class's Markov chain.
_PROFILED = {"start": range(-6, 3), "donor": range(7), "acceptor": range(-20, 0)}
_CLEARANCE = 20  # indels keep this far from signals
_LEAST_ROOM = 30  # in an intron, for both profiles
_SHORTEST_GAP = 50
_CODING_INDELS = 0.3  # of those that fall before a codon are allowed


class GeneSimulator(Simulator[Model]):
    suffix = "gff3"

    def draw(self, length: int) -> Drawn:
        """Everything is made on the plus strand, and then each gene is mirrored on a coin toss."""
        layout = self.model.crf.layout
        parses = self._plan_genes(length)
        sites = [site for parse in parses for site in parse.sites(length)]
        classes = np.zeros(length, np.int8)
        paint_genes(classes, parses, layout)
        bases = self.draw_bases(classes)
        profiles = self._draw_signals(bases, sites)

        first_codon = layout.content_class(layout.grammar.exon)
        is_coding = (classes >= first_codon) & (classes < first_codon + 3)
        codons = np.flatnonzero(is_coding).reshape(-1, 3)
        codons = codons[~np.isin(codons[:, 2] + 1, [parse.gene.end for parse in parses])]
        while (is_stop := layout.code.is_stop[codon_numbers(*bases[codons.T])]).any():
            bases[codons[is_stop, 0]] = self.random.integers(4, size=is_stop.sum())

        # Every codon position mutates like the third, and selection then slows the others.
        neutral = np.where(is_coding, first_codon + 2, classes)
        selection = CodonSelection(self.model.simulation, layout, classes, codons, profiles)
        rows = self.evolve(bases, neutral, selection)
        self._add_harmless_indels(rows, classes, sites)
        return Drawn(rows, genes=self._mirror_some(rows, [parse.gene for parse in parses]))

    def truth_on(self, contig: Contig, drawn: Drawn) -> list[Transcript]:
        """The genes that the contig's ends cut are partial."""
        genes = filter(None, (_part_on(contig, gene) for gene in drawn.genes))
        if contig.is_minus:
            return [gene.mirrored(contig.length).named_by_position() for gene in genes][::-1]
        return [gene.named_by_position() for gene in genes]

    def write_truth(
        self, truth: list[Transcript], stream: IO[str], lengths: dict[str, int]
    ) -> None:
        write_gff3(truth, stream, lengths)

    def _plan_genes(self, length: int) -> list[Parse]:
        parses: list[Parse] = []
        while True:
            gap_type = self.choose(self.model.simulation.counts[: len(GAP_TYPES)])
            gap = max(self.draw_length(gap_type), _SHORTEST_GAP)
            parse = self._plan_gene(gap + (parses[-1].gene.end if parses else 0), length)
            if parse is None:
                return parses
            parses.append(parse)

    def _plan_gene(self, position: int, length: int) -> Parse | None:
        """None if it runs past the end of the sequence."""
        layout = self.model.crf.layout
        grammar = layout.grammar
        kinds = [self._choose_exit(grammar.background, entry=None)]
        exons = []
        while (state := grammar.state(grammar.signals[kinds[-1]].to_state)) != grammar.background:
            kinds.append(self._choose_exit(state, entry=kinds[-1]))
            segment_type = layout.segment_type(*kinds[-2:])
            assert segment_type is not None
            if state.frame is Frame.READ:
                size = max(self.draw_length(segment_type), 2 * state.shortest)
                exons.append((position, position + size))
            else:
                size = max(self.draw_length(segment_type), state.shortest + 10, _LEAST_ROOM)
            position += size
            if position > length - _SHORTEST_GAP:
                return None
        start, end = exons.pop()
        end += -(sum(last - first for first, last in exons) + end - start) % 3
        return Parse(Transcript("", "+", (*exons, (start, end))), tuple(kinds))

    def _choose_exit(self, state: State, entry: int | None) -> int:
        """As often as that type of segment occurred; among its signals, as often as each did."""
        layout = self.model.crf.layout
        parameters = self.model.simulation
        exits = [k for k, s in enumerate(layout.grammar.signals) if s.from_state == state.name]
        odds = np.array([parameters.uses[layout.signal_transitions(k)].sum() for k in exits])
        if entry is not None:
            types = np.array([layout.segment_type(entry, kind) for kind in exits])
            of_same_type = (types[:, None] == types) @ odds
            odds *= parameters.counts[types] / np.maximum(of_same_type, 1)
        return exits[self.choose(odds)]

    def _draw_signals(self, bases: np.ndarray, sites: list[Site]) -> np.ndarray:
        """Write them into `bases`, and give (positions, 4) the profiles that selection keeps."""
        signals = self.model.crf.grammar.signals
        profiles = np.zeros((len(bases), 4), np.float32)
        for kind, signal in enumerate(signals):
            positions = np.array([site.position for site in sites if site.kind == kind], int)
            offsets = np.array(_PROFILED.get(signal.role, ()), int)
            profile = self.model.simulation.signals[kind, offsets - SIGNAL_OFFSETS[0]]
            places = positions[:, None] + offsets
            dice = self.random.random((*places.shape, 1))
            bases[places] = (dice >= profile.cumsum(axis=1)[:, :3]).sum(axis=2)
            profiles[places] = profile

        odds = [self._motif_odds(kind, signal) for kind, signal in enumerate(signals)]
        for position, kind, _ in sites:
            motif = encode(signals[kind].motifs[self.choose(odds[kind])])
            start = position + signals[kind].offset
            bases[start : start + len(motif)] = motif
            profiles[start : start + len(motif)] = np.eye(4)[motif]
        return profiles

    def _motif_odds(self, kind: int, signal: Signal) -> list[float]:
        profile = self.model.simulation.signals[kind, signal.offset - SIGNAL_OFFSETS[0] :]
        return [profile[range(len(motif)), encode(motif)].prod() for motif in signal.motifs]

    def _add_harmless_indels(
        self, rows: np.ndarray, classes: np.ndarray, sites: list[Site]
    ) -> None:
        """In an exon they are whole codons, and rare."""
        layout = self.model.crf.layout
        first_codon = layout.content_class(layout.grammar.exon)
        is_free = np.ones(len(classes), bool)

        def protect(start: int, end: int) -> None:
            is_free[max(start - _CLEARANCE, 0) : end + _CLEARANCE] = False

        def allow(start: int, size: int) -> int:
            if first_codon <= classes[start] < first_codon + 3:
                is_allowed = classes[start] == first_codon and self.random.random() < _CODING_INDELS
                size *= 3 * is_allowed
            if not (size and is_free[start : start + size].all()):
                return 0
            if classes[start] != BACKGROUND:
                protect(start, start + size)
            return size

        for site in sites:
            protect(site.position, site.position)
        self.add_indels(rows, allow)

    def _mirror_some(self, rows: np.ndarray, genes: list[Transcript]) -> list[Transcript]:
        middles = [(left.end + right.start) // 2 for left, right in pairwise(genes)]
        placed = []
        for gene, (start, end) in zip(genes, pairwise([0, *middles, rows.shape[1]]), strict=False):
            if self.random.random() < 0.5:
                rows[:, start:end] = reverse_complement(rows[:, start:end])
                gene = gene.mirrored(start + end)
            placed.append(gene)
        return placed


def _part_on(contig: Contig, gene: Transcript) -> Transcript | None:
    first = contig.columns.start
    last = contig.columns.stop
    clipped = [(max(start, first), min(end, last)) for start, end in gene.exons]
    exons = [
        (contig.position(start), contig.position(end)) for start, end in clipped if start < end
    ]
    exons = [(start, end) for start, end in exons if start < end]
    if not exons:
        return None
    is_plus = gene.strand == "+"
    lost_left = sum(max(min(end, first) - start, 0) for start, end in gene.exons)
    lost_right = sum(max(end - max(start, last), 0) for start, end in gene.exons)
    lost_head, lost_tail = (lost_left, lost_right) if is_plus else (lost_right, lost_left)
    return Transcript(
        contig.name,
        gene.strand,
        tuple(exons),
        phase=-lost_head % 3,
        has_start=not lost_head,
        has_stop=not lost_tail,
    )
