"""The generalized (semi-Markov) CRF."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from phylocrf.crf import arguments, sweeps
from phylocrf.crf.arguments import LARGEST_SCORE, LARGEST_TOTAL, ScoreError
from phylocrf.crf.graph import Graph, index_lattice
from phylocrf.crf.lattice import PERIOD, Lattice
from phylocrf.crf.potentials import Path, Potentials, checked_potentials
from phylocrf.crf.semimarkov_inference import Inference
from phylocrf.data import checks

_MASK_LEVELS = (-1e3, -1e6)  # content below one of these may be meant to forbid
_RELATIVE_ROUNDING = 1e-15


@dataclass(frozen=True, eq=False)
class SemiMarkov:
    """Inference over the paths through a lattice, in time linear in its length.

    `segment_decoder` is the usual way to make one.

    :param lattice: Where segments may begin and end.
    :raises InputError: If that is not a `Lattice`.
    """

    lattice: Lattice

    def __post_init__(self) -> None:
        checks.instance("lattice", self.lattice, Lattice)

    @cached_property
    def graph(self) -> Graph:
        """The lattice, indexed for the sweeps."""
        return index_lattice(self.lattice)

    def label_number(self, label: Hashable) -> int:
        """
        :param label: A label's number. The decoders of `segment_decoder` also take its name.
        :return: The number.
        :raises InputError: If there is no such label.
        """
        return checks.whole_number("a label", label, most=len(self.lattice.syntax.track) - 1)

    def given(self, allowed: np.ndarray) -> Self:
        """Keep only some labelings.

        :param allowed: (classes, positions) flags, such as `ChainSyntax.allowed` makes.
        :return: The decoder of the labelings that keep to these flags, and to any given before.
        :raises InputError: If `allowed` is not flags of that shape.
        """
        return replace(self, lattice=self.lattice.given(allowed))

    def infer(self, potentials: Potentials) -> Inference:
        """Start answering queries. Each sweep is made once, when first needed.

        :param potentials: The scores. Content of -inf forbids, and so in effect does a very low
            number. The result's decoder then has fewer junctions than this one.
        :return: The distribution over paths.
        :raises InputError: If a shape does not fit the lattice, a score is NaN or above 1e9, or
            scores that matter are too large to be added up without rounding errors.
        """
        potentials = checked_potentials(potentials)
        self._check_shapes(potentials)
        potentials.content = np.ascontiguousarray(potentials.content)
        sums, size = self._sum_content(potentials.content)
        if not size <= LARGEST_SCORE:
            arguments.require_scores("content", potentials.content)
            if inference := self._infer_with_walls(potentials):
                return inference
        return self._inference(potentials, sums, size)

    def best_path(self, potentials: Potentials) -> Path:
        """Find the labeling with the highest score.

        :param potentials: The scores.
        :return: Its segments, and its score.
        :raises InputError: As `infer` does, or if no labeling is possible.
        """
        return self.infer(potentials).best_path

    def log_partition(self, potentials: Potentials) -> float:
        """Sum over all labelings.

        :param potentials: The scores.
        :return: log Z, which is -inf if no labeling is possible.
        :raises InputError: As `infer` does.
        """
        return self.infer(potentials).log_partition

    def marginals(self, potentials: Potentials) -> tuple[float, Potentials]:
        """Run the forward and backward sweeps.

        :param potentials: The scores.
        :return: log Z, and its gradient: how often each potential is expected to be used.
        :raises InputError: As `infer` does, or if no labeling is possible.
        """
        inference = self.infer(potentials)
        return inference.log_partition, inference.marginals

    def best_counts(self, potentials: Potentials) -> tuple[float, Potentials]:
        """Count what the best labeling uses.

        :param potentials: The scores.
        :return: Its score, and that score's gradient: how often it uses each potential.
        :raises InputError: As `infer` does, or if no labeling is possible.
        """
        inference = self.infer(potentials)
        best_only = inference.decoder.lattice.only(inference.best_junctions)
        return SemiMarkov(best_only).marginals(inference.potentials)

    def _check_shapes(self, potentials: Potentials) -> None:
        self.lattice.check(potentials)

    def _sum_content(self, content: np.ndarray) -> tuple[np.ndarray, float]:
        """Each track's running sums, and a bound on their size."""
        cycle = self.lattice.syntax.cycle
        sums = np.empty((len(cycle), content.shape[1] // PERIOD + 1))
        return sums, sweeps.sum_periods(content, cycle, sums)

    def _inference(self, potentials: Potentials, sums: np.ndarray, size: float) -> Inference:
        lattice = self.lattice
        transition = np.append(potentials.transition, 0)  # NONE reads the last entry.
        if not size <= LARGEST_TOTAL:
            raise ScoreError(
                "the content is too large to add up: rounding would lose its smaller scores."
                " To forbid a label, give it -inf"
            )
        if np.abs(transition[lattice.syntax.stay]).max() > LARGEST_TOTAL / lattice.length:
            raise ScoreError(
                "a label's transition to itself is too far from 0 to add up along a segment."
                " To forbid long segments, give -inf to their durations"
            )
        scores = sweeps.JunctionScores(
            opening=np.empty(len(lattice.position)),
            closing=np.zeros(lattice.earliest.shape),
            duration=potentials.duration,
            segment=potentials.segment,
        )
        content = potentials.content
        sweeps.score_junctions(
            lattice.syntax, self.graph, content, sums, transition, potentials.boundary, scores
        )
        return Inference(self, potentials, scores)

    def _infer_with_walls(self, potentials: Potentials) -> Inference | None:
        """Take very low content out of the running sums, where it would swamp all that follows.

        Forbidding it gives a lower bound on Z, and raising it to the mask level an upper bound.
        If the two agree, forbidding it is right. Otherwise only -inf is taken out.
        """
        content = potentials.content
        forbidden = content == -np.inf
        for level in _MASK_LEVELS:
            masked = content < level
            if np.array_equal(masked, forbidden):
                break
            raised = replace(potentials, content=np.maximum(content, level))
            rounding = _RELATIVE_ROUNDING * np.abs(raised.content).sum(dtype=float)
            upper = self._infer_without(forbidden, raised).log_partition
            walled = self._infer_without(masked, potentials)
            if upper <= walled.log_partition + rounding + 1e-9:
                return walled
        return self._infer_without(forbidden, potentials) if forbidden.any() else None

    def _infer_without(self, cells: np.ndarray, potentials: Potentials) -> Inference:
        decoder = self.given(~cells)
        rest = replace(potentials, content=np.where(cells, 0, potentials.content))
        return decoder._inference(rest, *decoder._sum_content(rest.content))
