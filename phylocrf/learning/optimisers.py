"""Minimising a sum of losses under a Gaussian prior.

Optimisers work on standardised weights: the distance from the start in units of the prior's
width. That preconditions families of features whose gradients differ by orders of magnitude.
All that an optimiser remembers between epochs is in `state`, so it can be saved and resumed.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from phylocrf.data.errors import TrainingError
from phylocrf.learning.schedule import Schedule

# From a point, some examples' numbers and the epoch, to their summed loss and its gradient.
Loss = Callable[[np.ndarray, Sequence[int], int], tuple[float, np.ndarray]]

PASSES = 10  # over the data, in one epoch of an optimiser that takes it all at once


class Optimiser:
    def __init__(
        self, schedule: Schedule, loss: Loss, size: int, examples: Sequence[int], seed: int
    ) -> None:
        self.schedule, self.examples, self.seed, self._loss = schedule, examples, seed, loss
        self.epochs, self.steps_per_epoch = schedule.epochs, PASSES
        self.state = np.zeros((3, size))

    @property
    def point(self) -> np.ndarray:
        return self.state[0]

    def epoch(self, epoch: int) -> Iterator[float]:
        """Do one epoch, yielding after each step an estimate of the loss of all examples."""
        raise NotImplementedError

    def _penalised(
        self, point: np.ndarray, batch: Sequence[int], epoch: int = 0
    ) -> tuple[float, np.ndarray]:
        value, gradient = self._loss(point, batch, epoch)
        if not (np.isfinite(value) and np.isfinite(gradient).all()):
            raise TrainingError("the loss or its gradient is NaN or infinite; try a lower rate")
        share, pull = len(batch) / len(self.examples), self.schedule.prior * point
        return value / share + pull @ point / 2, gradient / share + pull

    def _step_sizes(self) -> np.ndarray:
        """About 1 / sqrt(curvature), from the spread of the examples' own gradients."""
        sample = self.examples[:: -(-len(self.examples) // 100)]
        squares = sum(self._loss(self.point, [example], 0)[1] ** 2 for example in sample)
        return (squares * len(self.examples) / len(sample) + self.schedule.prior + 1e-3) ** -0.5


class Adam(Optimiser):
    """Stochastic steps that shrink linearly to nothing."""

    def __init__(
        self, schedule: Schedule, loss: Loss, size: int, examples: Sequence[int], seed: int
    ) -> None:
        super().__init__(schedule, loss, size, examples, seed)
        self.steps_per_epoch = -(-len(examples) // schedule.batch)
        self.epochs = max(schedule.epochs, -(-schedule.least_steps // self.steps_per_epoch))

    def epoch(self, epoch: int) -> Iterator[float]:
        point, mean, square = self.state
        order = np.random.default_rng([self.seed, epoch]).permutation(self.examples)
        batches = np.array_split(order, self.steps_per_epoch)
        for step, batch in enumerate(batches, epoch * len(batches) + 1):
            value, gradient = self._penalised(point, batch.tolist(), epoch)
            mean += (gradient - mean) * 0.1
            square += (gradient**2 - square) * max(0.005, 1 / step)
            rate = (
                self.schedule.rate
                * (1 - (step - 1) / (self.epochs * len(batches)))
                * min(1, step / 20)
            )
            # Weights that the data pin down tightly take somewhat smaller steps.
            damping = np.sqrt(np.sqrt(np.sqrt(1 + square / (100 * len(batches)))))
            point -= rate * mean / (np.sqrt(square + 1) * damping)
            yield value


class Rprop(Optimiser):
    """Each weight has its own step, which grows until its gradient changes sign."""

    def epoch(self, epoch: int) -> Iterator[float]:
        point, step, previous = self.state
        if epoch == 0:
            step[:] = np.minimum(self.schedule.rate / 4, self._step_sizes() * 5)
        for _ in range(PASSES):
            value, gradient = self._penalised(point, self.examples)
            agreement = np.sign(gradient) * previous
            step[:] = np.minimum(step * np.select([agreement > 0, agreement < 0], [1.2, 0.5], 1), 1)
            previous[:] = np.sign(gradient) * (agreement >= 0)
            point -= step * previous
            yield value


class Lbfgs(Optimiser):
    """Each epoch measures the curvature anew and starts scipy's L-BFGS in those coordinates."""

    def epoch(self, epoch: int) -> Iterator[float]:
        from scipy.optimize import minimize

        sizes, origin = self._step_sizes(), self.point.copy()

        def loss(moved: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self._penalised(origin + sizes * moved, self.examples)
            return value, sizes * gradient

        result = minimize(
            loss, origin * 0, jac=True, method="L-BFGS-B", options={"maxiter": PASSES}
        )
        self.state[0] = origin + sizes * result.x
        yield from [result.fun] * PASSES


OPTIMISERS: dict[str, type[Optimiser]] = {"adam": Adam, "rprop": Rprop, "lbfgs": Lbfgs}
