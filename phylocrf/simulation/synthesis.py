"""Drawing one simulated sequence, with its genes or labels, and its relatives."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import GAP, encode, reverse_complement
from phylocrf.data.candidates import ACCEPTOR, DONOR, SHORTEST_EXON, START, STOP
from phylocrf.data.gene import Transcript
from phylocrf.data.genetic_code import CODONS, GeneticCode, codon_numbers
from phylocrf.data.tree import Tree
from phylocrf.genefinder import grammar as rules
from phylocrf.genefinder.grammar import Grammar
from phylocrf.genefinder.parses import paint_genes, signals_of
from phylocrf.genefinder.training.portrait import KMER, SIGNAL_OFFSETS, Portrait
from phylocrf.jit import kernel
from phylocrf.phylo.evolution import evolve, sides
from phylocrf.phylo.substitution import RateMatrix

# The offsets that are drawn from a signal's own profile. The rest follow the class's Markov chain.
_PROFILES = {START: (-6, 3), STOP: (-3, 0), DONOR: (0, 7), ACCEPTOR: (-20, 0)}
_CONSENSUS = {START: (0, 3), STOP: (-3, 0), DONOR: (0, 2), ACCEPTOR: (-2, 0)}
_CLEARANCE = 20  # indels keep this far from signals


class Drawn(NamedTuple):
    """In the alignment's columns. The target has gaps where another genome has an insertion."""

    rows: np.ndarray  # (species, columns)
    classes: np.ndarray  # (columns,) for labels only
    genes: list[Transcript]


@dataclass(frozen=True, eq=False)
class Synthesiser:
    portrait: Portrait
    tree: Tree
    target: str
    indels: float  # per substitution
    random: np.random.Generator

    def labels(self, length: int) -> Drawn:
        count = len(self.portrait.markov)
        following = self.portrait.uses.reshape(count, count) * (1 - np.eye(count)) + 1e-9 * (
            1 - np.eye(count)
        )
        classes, label, filled = np.zeros(length, np.int8), 0, 0
        while filled < length:
            size = max(self._length(label), 1)
            classes[filled : filled + size], filled = label, filled + size
            label = self.random.choice(count, p=following[label] / following[label].sum())
        bases = _draw_chain(self.portrait.markov, classes, self.random.random(length))
        rows = self._evolve(bases, classes)
        self._add_indels(rows, np.zeros(length, np.int8), np.ones(length, bool))
        return Drawn(rows, classes, [])

    def genes(self, length: int, grammar: Grammar) -> Drawn:
        """Everything is made on the plus strand, and then each gene is mirrored on a coin toss."""
        genes, classes = (
            self._plan_genes(length, grammar.shortest_intron),
            np.zeros(length, np.int8),
        )
        paint_genes(classes, genes)
        bases = _draw_chain(self.portrait.markov, classes, self.random.random(length))
        signals = np.array([site[:2] for gene in genes for site in signals_of(gene)], int).reshape(
            -1, 2
        )
        profiles, free = np.zeros((length, 4), np.float32), np.ones(length, bool)
        for kind, (first, last) in _PROFILES.items():
            at = signals[signals[:, 1] == kind, :1] + np.arange(first, last)
            profile = self.portrait.signals[kind, np.arange(first, last) - SIGNAL_OFFSETS[0]]
            drawn = (self.random.random((*at.shape, 1)) >= profile.cumsum(axis=1)[:, :3]).sum(
                axis=2
            )
            bases[at], profiles[at] = drawn, profile
        stop_codons = [CODONS[number] for number in np.flatnonzero(grammar.code.is_stop)]
        for position, kind in signals.tolist():
            span = slice(position + _CONSENSUS[kind][0], position + _CONSENSUS[kind][1])
            text = (
                self.random.choice(stop_codons)
                if kind == STOP
                else {START: "ATG", DONOR: "GT", ACCEPTOR: "AG"}[kind]
            )
            bases[span] = encode(text)
            profiles[span] = np.eye(4)[bases[span]]
            free[max(position - _CLEARANCE, 0) : position + _CLEARANCE] = False

        codons = np.flatnonzero(classes >= rules.CODON).reshape(-1, 3)
        codons = codons[~np.isin(codons[:, 2] + 1, signals[signals[:, 1] == STOP, 0])]
        while (stops := grammar.code.is_stop[codon_numbers(*bases[codons.T])]).any():
            bases[codons[stops, 0]] = self.random.integers(4, size=stops.sum())
        # Every codon position mutates like the third, and selection then slows the others.
        neutral = np.where(classes >= rules.CODON, rules.CODON + 2, classes)
        rows = self._evolve(
            bases, neutral, partial(self._select, grammar.code, codons, classes, profiles)
        )
        self._add_indels(rows, classes, free)

        cuts = [
            0,
            *((a.end + b.start) // 2 for a, b in pairwise(genes)),
            length,
        ]
        for number, gene in enumerate(genes):
            if self.random.random() < 0.5:
                start, end = cuts[number : number + 2]
                rows[:, start:end], genes[number] = (
                    reverse_complement(rows[:, start:end]),
                    gene.mirrored(start + end),
                )
        return Drawn(rows, classes[:0], genes)

    def _length(self, kind: int) -> int:
        quantiles = self.portrait.lengths[kind]
        return round(np.interp(self.random.random(), np.linspace(0, 1, len(quantiles)), quantiles))

    def _plan_genes(self, length: int, shortest_intron: int) -> list[Transcript]:
        counts, end = self.portrait.counts, 0
        genes: list[Transcript] = []
        while True:
            at, exons = (
                end
                + max(
                    self._length(self._choose(rules.TANDEM, rules.CONVERGENT, rules.DIVERGENT)), 50
                ),
                [],
            )
            kind = self._choose(rules.SINGLE, rules.INITIAL)
            while True:
                exons.append((at, at + max(self._length(kind), 2 * SHORTEST_EXON)))
                if kind in (rules.SINGLE, rules.TERMINAL) or not counts[rules.TERMINAL]:
                    break
                at = exons[-1][1] + max(self._length(rules.INTRON_LENGTH), shortest_intron + 10, 30)
                kind = self._choose(rules.INTERNAL, rules.TERMINAL)
            end = exons[-1][1] + -sum(b - a for a, b in exons) % 3
            if end > length - 50:
                return genes
            genes.append(Transcript("", "+", (*exons[:-1], (exons[-1][0], end))))

    def _choose(self, *kinds: int) -> int:
        odds = self.portrait.counts[list(kinds)] + 1e-9
        return kinds[np.searchsorted(odds.cumsum(), self.random.random() * odds.sum())]

    def _evolve(
        self, bases: np.ndarray, labels: np.ndarray, select: partial | None = None
    ) -> np.ndarray:
        if len(self.tree) == 1:
            return bases[None]
        rates = zip(
            self.portrait.exchangeabilities,
            self.portrait.frequencies,
            self.portrait.speeds,
            strict=True,
        )
        matrices = [
            RateMatrix(*rate).transitions(speed * self.tree.lengths) for *rate, speed in rates
        ]
        return evolve(
            self.tree, self.target, bases, labels, np.array(matrices), self.random, select
        )

    def _select(
        self,
        code: GeneticCode,
        codons: np.ndarray,
        classes: np.ndarray,
        profiles: np.ndarray,
        before: np.ndarray,
        after: np.ndarray,
        random: np.random.Generator,
    ) -> np.ndarray:
        drift = self.portrait.frequencies.copy()
        drift[rules.CODON :] = drift[-1]
        after = _keep_composition(
            before,
            after,
            classes,
            self.portrait.markov,
            profiles,
            drift,
            random.random(len(before)),
        )
        acids = np.frombuffer(code.amino_acids.encode(), np.uint8)
        old, new = codon_numbers(*before[codons.T]), codon_numbers(*after[codons.T])
        tolerated = (
            random.random(len(codons))
            < self.portrait.speeds[rules.CODON + 1] / self.portrait.speeds[-1]
        )
        undone = codons[code.is_stop[new] | ((acids[old] != acids[new]) & ~tolerated)]
        after[undone] = before[undone]
        return after

    def _add_indels(self, rows: np.ndarray, classes: np.ndarray, free: np.ndarray) -> None:
        """One side of a branch loses some columns. In an exon these are whole codons, and rare."""
        below, lengths = sides(self.tree, self.target), self.tree.lengths[:-1]
        for branch in np.repeat(
            range(len(lengths)), self.random.poisson(self.indels * lengths * len(free))
        ):
            start, size = self.random.integers(len(free)), min(self.random.geometric(0.4), 6)
            if classes[start] >= rules.CODON:
                size *= 3 * (classes[start] == rules.CODON) * (self.random.random() < 0.3)
            if size and free[start : start + size].all():
                rows[below[branch] == self.random.integers(2), start : start + size] = GAP
                free[max(start - _CLEARANCE, 0) : start + size + _CLEARANCE] &= (
                    classes[start] == rules.INTERGENIC
                )


@kernel
def _draw_chain(markov: np.ndarray, classes: np.ndarray, dice: np.ndarray) -> np.ndarray:
    bases, context = np.empty(len(classes), np.uint8), 0
    for position in range(len(classes)):
        base, left = 0, dice[position] - markov[classes[position], context]
        while base < 3 and left >= 0:
            base += 1
            left -= markov[classes[position], context + base]
        bases[position], context = base, (context + base) * 4 % markov.shape[1]
    return bases


@kernel
def _keep_composition(
    before: np.ndarray,
    after: np.ndarray,
    classes: np.ndarray,
    markov: np.ndarray,
    profiles: np.ndarray,
    drift: np.ndarray,
    dice: np.ndarray,
) -> np.ndarray:
    """Accept changes by Metropolis's rule, so that every genome looks like the one that was drawn.

    A position with a profile follows that, and any other its class's Markov chain. `drift` holds
    the frequencies that the changes alone would lead to.
    """
    bases, has_profile = (
        before.copy(),
        profiles[:, 0] + profiles[:, 1] + profiles[:, 2] + profiles[:, 3] > 0,
    )
    for at in np.flatnonzero(before[KMER:-KMER] != after[KMER:-KMER]) + KMER:
        old, new = before[at], after[at]
        odds = drift[classes[at], old] / drift[classes[at], new]
        if has_profile[at]:
            odds *= profiles[at, new] / max(profiles[at, old], 1e-9)
        for end in range(at, at + KMER):
            kmer = 0
            for place in range(end - KMER + 1, end + 1):
                kmer = 4 * kmer + bases[place]
            if not has_profile[end]:
                changed = kmer + (np.int64(new) - np.int64(old)) * 4 ** (end - at)
                odds *= markov[classes[end], changed] / markov[classes[end], kmer]
        bases[at] = new if dice[at] < odds else old
    return bases
