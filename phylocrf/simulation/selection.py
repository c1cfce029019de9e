"""Which of the changes on a branch a simulated gene survives."""

from dataclasses import dataclass

import numpy as np

from phylocrf.data.genetic_code import codon_numbers
from phylocrf.data.layout import GeneLayout
from phylocrf.jit import kernel
from phylocrf.learning.simulation_parameters import KMER, SimulationParameters


@dataclass(frozen=True, eq=False)
class CodonSelection:
    """It rejects stop codons and most changes of amino acid, and keeps the composition steady."""

    parameters: SimulationParameters
    layout: GeneLayout
    classes: np.ndarray  # (positions,)
    codons: np.ndarray  # (codons, 3) the positions of each but the stop codons
    profiles: np.ndarray  # (positions, 4) round signals; zeros elsewhere

    def __call__(
        self, before: np.ndarray, after: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        parameters = self.parameters
        first, second, third = self.layout.content_class(self.layout.grammar.exon) + np.arange(3)
        drift = parameters.frequencies.copy()
        drift[[first, second]] = drift[third]
        dice = random.random(len(before))
        after = _keep_composition(
            before, after, self.classes, parameters.markov, self.profiles, drift, dice
        )

        code = self.layout.code
        acids = np.frombuffer(code.amino_acids.encode(), np.uint8)
        old = codon_numbers(*before[self.codons.T])
        new = codon_numbers(*after[self.codons.T])
        # Every change at a second position is one of amino acid, so its speed says how many pass.
        is_tolerated = (
            random.random(len(old)) < parameters.speeds[second] / parameters.speeds[third]
        )
        undone = self.codons[code.is_stop[new] | ((acids[old] != acids[new]) & ~is_tolerated)]
        after[undone] = before[undone]
        return after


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
    bases = before.copy()
    has_profile = profiles[:, 0] + profiles[:, 1] + profiles[:, 2] + profiles[:, 3] > 0
    for at in np.flatnonzero(before[KMER:-KMER] != after[KMER:-KMER]) + KMER:
        old = before[at]
        new = after[at]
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
