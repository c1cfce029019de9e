"""The likely ways in which a gene may depart from its best parse, one event at a time."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from phylocrf.crf.semimarkov import Inference
from phylocrf.data.layout import BACKGROUND

LEAST_PROBABILITY = 0.02  # of an event; it also bounds how many there can be


class Detour(NamedTuple):
    steps: list[int]  # the junctions of the whole gene
    probability: float  # of the part that differs


class Detours:
    """A path is a Markov chain from right to left, so each is found by walking back."""

    def __init__(self, inference: Inference) -> None:
        lattice = inference.decoder.lattice
        self._inference = inference
        self._visits = inference.usage.junction
        self._likely = np.flatnonzero(self._visits >= LEAST_PROBABILITY)
        self._position = lattice.position[self._likely]
        self._ends_gene = lattice.syntax.opens[lattice.kind] == BACKGROUND
        self._begins_gene = lattice.syntax.closes[lattice.kind, 0] == BACKGROUND

    def of(self, best: list[int], start: int, end: int) -> Iterator[Detour]:
        """Those that share a junction with a gene's, and lie between two positions."""
        nearby = self._likely[slice(*self._position.searchsorted([start, end]))]
        places = {junction: place for place, junction in enumerate(best)}

        @cache
        def steps_back(junction: int) -> list[tuple[int, float]]:
            earlier = nearby[nearby < junction]
            shares = self._inference.shares(earlier, np.full(len(earlier), junction))
            chosen = shares * self._visits[junction] >= LEAST_PROBABILITY
            return list(zip(earlier[chosen].tolist(), shares[chosen].tolist(), strict=True))

        # Each walk holds the junctions that it has passed, and the shared ones to their right.
        walks: list[tuple[list[int], list[int], float]] = [
            ([junction], best[place + 1 :], self._visits[junction])
            for place, junction in enumerate(best)
            if place
        ]
        other_ends = nearby[self._ends_gene[nearby] & ~self._begins_gene[nearby]].tolist()
        walks += [([last], [], self._visits[last]) for last in other_ends if last not in places]
        while walks:
            passed, right, probability = walks.pop()
            for junction, share in steps_back(passed[0]):
                reached = probability * share
                if reached < LEAST_PROBABILITY:
                    continue
                if junction in places:
                    steps = [*best[: places[junction] + 1], *passed, *right]
                    if steps != best:
                        yield Detour(steps, reached)
                elif not self._begins_gene[junction]:
                    walks.append(([junction, *passed], right, reached))
                elif passed[-1] in places:
                    yield Detour([junction, *passed, *right], reached)
