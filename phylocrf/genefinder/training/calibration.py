"""Choosing the inverse temperature, so that exons are right as often as their posteriors say."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phylocrf.crf.semimarkov import Inference, SemiMarkov
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.learning.examples import Example

_MOST_PIECES = 150
_RANGE = (0.1, 1.5)
_HALVINGS = 7
_MOST_FLATTERY = 0.2


class _Verdicts(NamedTuple):
    """The exons of an example's best parse that the reference can judge."""

    inference: Inference
    first: np.ndarray  # the junction at which each begins
    last: np.ndarray
    right: int  # how many of them the reference has

    def expected_right(self, inverse_temperature: float) -> float:
        inference = self.inference.sharpened(inverse_temperature)
        return inference.shares(self.first, self.last) @ inference.usage.junction[self.last]


def calibrate(crf: GeneCRF, examples: Sequence[Example], inherited: float = 0.0) -> float:
    """`inherited` is the share of the model that comes from other genes than these."""
    step = -(-len(examples) // _MOST_PIECES)
    verdicts = [_judge(crf, examples[number]) for number in range(0, len(examples), step)]
    # The model has seen these genes. The fewer they are, the more it flatters them.
    seen = sum(len(each.last) for each in verdicts) * max(len(examples) / _MOST_PIECES, 1)
    flattery = min(2.5 / np.sqrt(seen + 1), _MOST_FLATTERY) * (1 - inherited)
    goal = sum(each.right for each in verdicts) * (1 - flattery)

    low, high = _RANGE
    for _ in range(_HALVINGS):
        middle = np.sqrt(low * high)
        if sum(each.expected_right(middle) for each in verdicts) < goal:
            low = middle
        else:
            high = middle
    return float(np.sqrt(low * high))


def _judge(crf: GeneCRF, example: Example) -> _Verdicts:
    prepared, labels = example
    assert isinstance(labels.free, SemiMarkov)
    lattice = labels.free.lattice
    inference = labels.free.infer(crf.potentials(prepared))
    path = inference.best_junctions
    verdicts = np.append(labels.boundaries, 0)[lattice.site[path]]
    ends = np.flatnonzero(crf.junctions.tables.closes_exon[lattice.kind[path]])
    ends = ends[(verdicts[ends] != 0) & (verdicts[ends - 1] != 0)]
    right = np.count_nonzero((verdicts[ends] > 0) & (verdicts[ends - 1] > 0))
    # The potentials are large, and the sweeps no longer need them.
    slim = replace(inference, potentials=None)  # type: ignore[arg-type]
    return _Verdicts(slim, path[ends - 1], path[ends], int(right))
