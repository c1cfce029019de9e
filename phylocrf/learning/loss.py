"""The loss of some examples, as a function of one vector of standardised weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phylocrf.crf.potentials import Potentials
from phylocrf.learning.examples import Example
from phylocrf.learning.objectives import OBJECTIVES
from phylocrf.learning.pooling import VERSION
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.schedule import Schedule
from phylocrf.learning.scorer import Nested, Scorer
from phylocrf.parallel import Workers


class _Place(NamedTuple):
    """Where an array of weights lies in the vector."""

    feature: str
    name: str
    span: slice
    scale: float | np.ndarray


class Coordinates:
    """The trainable weights as one vector, measured from their start in widths of their prior."""

    def __init__(self, scorer: Scorer, recipe: Recipe, start: Nested) -> None:
        self.start = start
        self.size = 0
        self._places = []
        for feature, parameters in scorer.parameters.items():
            for name, (values, scale) in parameters.items():
                if np.any(scale) and recipe.trains(feature.partition(VERSION)[0], name):
                    span = slice(self.size, self.size + values.size)
                    self._places.append(_Place(feature, name, span, scale))
                    self.size += values.size

    def weights(self, point: np.ndarray) -> Nested:
        weights = {feature: dict(arrays) for feature, arrays in self.start.items()}
        for feature, name, span, scale in self._places:
            start = weights[feature][name]
            weights[feature][name] = start + scale * point[span].reshape(start.shape)
        return weights

    def gradient(self, by_weights: Nested) -> np.ndarray:
        vector = np.zeros(self.size)
        for feature, name, span, scale in self._places:
            if name in by_weights.get(feature, ()):
                vector[span] = (scale * by_weights[feature][name]).ravel()
        return vector


class TrainingData(NamedTuple):
    scorer: Scorer
    examples: Sequence[Example]


class _Visit(NamedTuple):
    """One use of an example. It also seeds the choice of what is hidden from it."""

    seed: int
    epoch: int
    example: int


@dataclass(frozen=True)
class Loss:
    scorer: Scorer
    data: object  # the `TrainingData`, as the workers hold it
    schedule: Schedule
    coordinates: Coordinates
    workers: Workers
    seed: int = 0

    def __call__(
        self, point: np.ndarray, batch: Sequence[int], epoch: int
    ) -> tuple[float, np.ndarray]:
        """The sum over a batch of examples, and its gradient."""
        weights = self.coordinates.weights(point)
        tables = self.workers.share(self.scorer.expand(weights))
        visits = [_Visit(self.seed, epoch, example) for example in batch]
        total = 0.0
        by_tables: Nested = {}
        for loss, gradient in self.workers.map(_visit, visits, self.data, self.schedule, tables):
            total += loss
            _accumulate(by_tables, gradient)
        return total, self.coordinates.gradient(self.scorer.contract(weights, by_tables))


def _visit(
    data: TrainingData, schedule: Schedule, tables: Nested, visit: _Visit
) -> tuple[float, Nested]:
    """One example's loss, and its gradient by the tables."""
    scorer, examples = data
    prepared, labels, weight = examples[visit.example]
    random = np.random.default_rng(visit)
    hidden = {source for source in scorer.sources if random.random() < schedule.hide}
    dropped = set()
    if len(examples) < schedule.dropout_below:
        dropped = {name for name in schedule.dropout if random.random() < 0.5}
    shown = {
        name: arrays
        for name, arrays in tables.items()
        if name in prepared.inputs[0]
        and name not in dropped
        and scorer.features[name].source not in hidden
    }
    potentials = scorer.potentials(shown, prepared)
    loss, gradient = OBJECTIVES[schedule.objective](labels, potentials, schedule.margin)
    if weight != 1:
        gradient = Potentials(*(weight * array for array in gradient.arrays()))
    return weight * loss, scorer.backward(shown, prepared, gradient)


def _accumulate(total: Nested, more: Nested) -> None:
    for feature, arrays in more.items():
        if feature not in total:
            total[feature] = arrays
            continue
        for name, array in arrays.items():
            total[feature][name] += array
