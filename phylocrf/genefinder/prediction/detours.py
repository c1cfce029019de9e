"""The likely ways in which genes may depart from their best parse, one event at a time."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from phylocrf.crf.semimarkov import Inference
from phylocrf.data.layout import BACKGROUND

_LEAST_PROBABILITY = 0.02  # of an event; it also bounds how many there can be
_LONGEST_SEGMENT = 100_000


class Detour(NamedTuple):
    gene: int  # the one that it shares junctions with
    steps: list[int]  # the junctions of the whole transcript
    probability: float  # of the part that differs


class _Walk(NamedTuple):
    passed: list[int]  # junctions, from left to right
    probability: float


def find_detours(inference: Inference, genes: Sequence[list[int]]) -> Iterator[Detour]:
    """`genes` are lists of junctions. A path is a Markov chain from right to left, so a walk goes
    back from a gene, or from another end of one, until it meets a gene or begins one."""
    lattice = inference.decoder.lattice
    visits = inference.usage.junction
    likely = np.flatnonzero(visits >= _LEAST_PROBABILITY)
    positions = lattice.position[likely]
    begins_gene = lattice.syntax.closes[lattice.kind, 0] == BACKGROUND
    ends_gene = (lattice.syntax.opens[lattice.kind] == BACKGROUND) & ~begins_gene
    places = {
        junction: (gene, place)
        for gene, steps in enumerate(genes)
        for place, junction in enumerate(steps)
    }

    @cache
    def steps_back(junction: int) -> list[tuple[int, float]]:
        first = positions.searchsorted(lattice.position[junction] - _LONGEST_SEGMENT)
        earlier = likely[first : likely.searchsorted(junction)]
        shares = inference.shares(earlier, np.full(len(earlier), junction))
        chosen = shares * visits[junction] >= _LEAST_PROBABILITY
        return list(zip(earlier[chosen].tolist(), shares[chosen].tolist(), strict=True))

    def completed(passed: list[int], probability: float) -> Iterator[Detour]:
        """With the junctions that the walk's gene has on each side of it."""
        left = places.get(passed[0])
        right = places.get(passed[-1])
        met = {end[0] for end in (left, right) if end}
        if len(met) == 1:
            best = genes[gene := met.pop()]
            steps = (
                (best[: left[1]] if left else []) + passed + (best[right[1] + 1 :] if right else [])
            )
            if steps != best:
                yield Detour(gene, steps, probability)

    origins = {
        *likely[ends_gene[likely]].tolist(),
        *(each for steps in genes for each in steps[1:]),
    }
    walks = [_Walk([origin], visits[origin]) for origin in sorted(origins) if origin]
    while walks:
        passed, probability = walks.pop()
        for junction, share in steps_back(passed[0]):
            walk = _Walk([junction, *passed], probability * share)
            if walk.probability < _LEAST_PROBABILITY:
                continue
            if junction in places or begins_gene[junction]:
                yield from completed(*walk)
            else:
                walks.append(walk)
