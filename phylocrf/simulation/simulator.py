"""What simulating genes and simulating labels have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import IO, Any, ClassVar, NamedTuple

import numpy as np

from phylocrf.data.alphabet import GAP
from phylocrf.data.gene import Transcript
from phylocrf.data.tree import Tree
from phylocrf.jit import kernel
from phylocrf.learning.model import TrainedModel
from phylocrf.phylo.evolution import evolve, sides
from phylocrf.phylo.substitution import RateMatrix
from phylocrf.simulation.contigs import Contig

# From the bases above a branch and those proposed below it, to those that are kept.
Selection = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]

_LONGEST_INDEL = 6


class Drawn(NamedTuple):
    """In the alignment's columns. The target has gaps where another genome has an insertion."""

    rows: np.ndarray  # (species, columns)
    classes: np.ndarray = np.zeros(0, np.int8)  # (columns,) for labels
    genes: Sequence[Transcript] = ()


@dataclass(frozen=True, eq=False)
class Simulator[AnyModel: TrainedModel](ABC):
    model: AnyModel
    tree: Tree
    target: str
    indels: float  # for each substitution
    random: np.random.Generator

    suffix: ClassVar[str]  # of the files that hold the truth

    @abstractmethod
    def draw(self, length: int) -> Drawn:
        """One sequence and its relatives."""

    @abstractmethod
    def truth_on(self, contig: Contig, drawn: Drawn) -> list[Any]:
        """The genes or segments of one contig, in its own coordinates."""

    @abstractmethod
    def write_truth(self, truth: list[Any], stream: IO[str], lengths: dict[str, int]) -> None: ...

    def draw_length(self, segment_type: int) -> int:
        quantiles = self.model.simulation.lengths[segment_type]
        return round(np.interp(self.random.random(), np.linspace(0, 1, len(quantiles)), quantiles))

    def choose(self, odds: Sequence[float] | np.ndarray) -> int:
        """An index. If all the odds are 0, they are even."""
        cumulative = np.cumsum(np.add(odds, 1e-9))
        return int(np.searchsorted(cumulative, self.random.random() * cumulative[-1]))

    def draw_bases(self, classes: np.ndarray) -> np.ndarray:
        return _draw_chain(self.model.simulation.markov, classes, self.random.random(len(classes)))

    def evolve(
        self, bases: np.ndarray, classes: np.ndarray, select: Selection | None = None
    ) -> np.ndarray:
        """(species, columns) from the target's bases."""
        if len(self.tree) == 1:
            return bases[None]
        parameters = self.model.simulation
        matrices = map(
            RateMatrix, parameters.exchangeabilities, parameters.frequencies, strict=True
        )
        transitions = [
            matrix.transitions(speed * self.tree.lengths)
            for matrix, speed in zip(matrices, parameters.speeds, strict=True)
        ]
        on_branches = np.array(transitions)
        return evolve(self.tree, self.target, bases, classes, on_branches, self.random, select)

    def add_indels(self, rows: np.ndarray, allow: Callable[[int, int], int]) -> None:
        """One side of a branch loses some columns.

        `allow` takes an indel's first column and its size, and gives the size that it may have.
        """
        is_below = sides(self.tree, self.target)
        counts = self.random.poisson(self.indels * self.tree.lengths[:-1] * rows.shape[1])
        for branch in np.repeat(range(len(counts)), counts):
            start = int(self.random.integers(rows.shape[1]))
            if size := allow(start, min(self.random.geometric(0.4), _LONGEST_INDEL)):
                rows[is_below[branch] == self.random.integers(2), start : start + size] = GAP


@kernel
def _draw_chain(markov: np.ndarray, classes: np.ndarray, dice: np.ndarray) -> np.ndarray:
    bases = np.empty(len(classes), np.uint8)
    context = 0
    for position in range(len(classes)):
        base = 0
        left = dice[position] - markov[classes[position], context]
        while base < 3 and left >= 0:
            base += 1
            left -= markov[classes[position], context + base]
        bases[position] = base
        context = (context + base) * 4 % markov.shape[1]
    return bases
