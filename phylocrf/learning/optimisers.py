"""Minimising a sum of losses under a Gaussian prior.

Optimisers work on standardised weights: the distance from the start in units of the prior's
width. That preconditions families of features whose gradients differ by orders of magnitude.
All that an optimiser remembers between epochs is in `state`, so it can be saved and resumed.
"""

from collections.abc import Callable, Iterator, Sequence
from math import ceil

import numpy as np
lazy from scipy.optimize import minimize

from phylocrf.data.errors import TrainingError
from phylocrf.learning.schedule import Schedule

# From a point, some examples' numbers and the epoch, to their summed loss and its gradient.
Loss = Callable[[np.ndarray, Sequence[int], int], tuple[float, np.ndarray]]

PASSES = 10  # over the data, in one epoch of an optimiser that takes it all at once


class Optimiser:
    """`state` has a row for the point, and then one for each of `remembers`."""

    remembers: tuple[str, ...] = ()

    def __init__(
        self, schedule: Schedule, loss: Loss, size: int, examples: Sequence[int], seed: int
    ) -> None:
        self.schedule = schedule
        self.examples = examples
        self.seed = seed
        self.state = np.zeros((1 + len(self.remembers), size))
        self._loss = loss

    @property
    def point(self) -> np.ndarray:
        """The weights to use, if training stops now."""
        return self.state[0]

    @property
    def steps_per_epoch(self) -> int:
        return PASSES

    @property
    def epochs(self) -> int:
        return self.schedule.epochs

    def epoch(self, epoch: int) -> Iterator[float]:
        """Do one epoch, yielding after each step an estimate of the loss of all examples."""
        raise NotImplementedError

    def _finite_loss(
        self, point: np.ndarray, batch: Sequence[int], epoch: int
    ) -> tuple[float, np.ndarray]:
        value, gradient = self._loss(point, batch, epoch)
        if not (np.isfinite(value) and np.isfinite(gradient).all()):
            raise TrainingError("the loss or its gradient is NaN or infinite; try a lower rate")
        return value, gradient

    def _penalised(
        self, point: np.ndarray, batch: Sequence[int], epoch: int = 0
    ) -> tuple[float, np.ndarray]:
        """The batch's estimate of the loss of all examples, plus the prior's penalty."""
        value, gradient = self._finite_loss(point, batch, epoch)
        share = len(batch) / len(self.examples)
        pull = self.schedule.prior * point
        return value / share + pull @ point / 2, gradient / share + pull


class _Stochastic(Optimiser):
    """It steps after every few examples, so a small training set needs more epochs."""

    @property
    def epochs(self) -> int:
        least = ceil(self.schedule.least_steps / self.steps_per_epoch)
        most = ceil(self.schedule.most_steps / self.steps_per_epoch)
        return max(min(self.schedule.epochs, most), least)

    def _batches(self, epoch: int) -> list[list[int]]:
        order = np.random.default_rng([self.seed, epoch]).permutation(self.examples)
        return [batch.tolist() for batch in np.array_split(order, self.steps_per_epoch)]


class Adam(_Stochastic):
    """Stochastic steps that shrink linearly to nothing."""

    remembers = ("mean gradient", "mean squared gradient")

    _MEAN_RATE = 0.1
    _SQUARE_RATE = 0.005
    _WARM_UP_STEPS = 20

    @property
    def steps_per_epoch(self) -> int:
        return ceil(len(self.examples) / self.schedule.batch)

    def epoch(self, epoch: int) -> Iterator[float]:
        point, mean, square = self.state
        steps = self.steps_per_epoch
        for step, batch in enumerate(self._batches(epoch), epoch * steps + 1):
            value, gradient = self._penalised(point, batch, epoch)
            mean += (gradient - mean) * self._MEAN_RATE
            square += (gradient**2 - square) * max(self._SQUARE_RATE, 1 / step)
            remaining = 1 - (step - 1) / (self.epochs * steps)
            rate = self.schedule.rate * remaining * min(1, step / self._WARM_UP_STEPS)
            # A weight that the data pin down takes smaller steps, in the end in proportion to the
            # width of its posterior. Those that are paid all along a long intron need that.
            information = square / steps
            beyond = 1 + information / 1000
            damping = _eighth_root((1 + information / 100) * beyond * beyond * beyond)
            point -= rate * mean / (np.sqrt(square + 1) * damping)
            yield value


def _eighth_root(values: np.ndarray) -> np.ndarray:
    """Square roots vectorise, and powers do not."""
    return np.sqrt(np.sqrt(np.sqrt(values)))


class Mira(_Stochastic):
    """The online large-margin update, for the hinge loss.

    After each example the weights make the smallest move that lets the reference outscore its best
    rival by that rival's cost: hinge / |gradient|^2 times the gradient, downhill. The prior caps
    that factor at 1 / prior, so one bad label cannot undo the rest. The result is the mean of the
    weights after every example.
    """

    remembers = ("latest weights",)

    _ROUNDING = 1e-12  # a squared gradient below this is what is left of equal counts

    @property
    def steps_per_epoch(self) -> int:
        return len(self.examples)

    def epoch(self, epoch: int) -> Iterator[float]:
        mean, latest = self.state
        for step, batch in enumerate(self._batches(epoch), epoch * self.steps_per_epoch + 1):
            hinge, gradient = self._finite_loss(latest, batch, epoch)
            squared_norm = gradient @ gradient
            if hinge > 0 and squared_norm > self._ROUNDING:
                latest -= gradient / max(squared_norm / hinge, self.schedule.prior)
            mean += (latest - mean) / step
            yield hinge * len(self.examples)


class Rprop(Optimiser):
    """Riedmiller and Braun's RPROP, which reads only the sign of each partial derivative.

    Each weight has its own step, which starts at the rate and grows while the sign holds. When
    the sign changes, the last move is taken back and the step shrinks.
    """

    remembers = ("step", "last move")

    _GROWTH = 1.2
    _SHRINKAGE = 0.5
    _SMALLEST_STEP = 1e-6
    _LARGEST_STEP = 1.0  # one width of the prior

    def epoch(self, epoch: int) -> Iterator[float]:
        point, step, last_move = self.state
        if epoch == 0:
            step[:] = self.schedule.rate
        for _ in range(PASSES):
            value, gradient = self._penalised(point, self.examples)
            downhill = -np.sign(gradient)
            holds = downhill * last_move > 0
            changes = downhill * last_move < 0
            step[holds] = np.minimum(step[holds] * self._GROWTH, self._LARGEST_STEP)
            step[changes] = np.maximum(step[changes] * self._SHRINKAGE, self._SMALLEST_STEP)
            point += np.where(changes, -last_move, downhill * step)
            # Forgetting the move keeps the step from shrinking twice for one change of sign.
            last_move[:] = np.where(changes, 0, downhill * step)
            yield value


class Lbfgs(Optimiser):
    """Each epoch measures the curvature anew and starts scipy's L-BFGS in those coordinates."""

    _MOST_SAMPLED = 100  # examples, to measure the curvature

    def epoch(self, epoch: int) -> Iterator[float]:
        units = self._units()
        origin = self.point.copy()

        def loss(moved: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self._penalised(origin + units * moved, self.examples)
            return value, units * gradient

        start = np.zeros(len(origin))
        result = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": PASSES})
        self.point[:] = origin + units * result.x
        yield from [result.fun] * PASSES

    def _units(self) -> np.ndarray:
        """About 1 / sqrt(curvature), from the spread of single examples' gradients."""
        sample = self.examples[:: ceil(len(self.examples) / self._MOST_SAMPLED)]
        squares = sum(self._loss(self.point, [example], 0)[1] ** 2 for example in sample)
        curvature = squares * len(self.examples) / len(sample) + self.schedule.prior
        return (curvature + 1e-3) ** -0.5


OPTIMISERS: dict[str, type[Optimiser]] = {
    "adam": Adam,
    "mira": Mira,
    "rprop": Rprop,
    "lbfgs": Lbfgs,
}
