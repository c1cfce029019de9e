"""Fitting a scorer's weights to labelled examples: first by counting, then by an optimiser."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from phylocrf.data.errors import TrainingError
from phylocrf.data.layout import Census
from phylocrf.features.base import Sample, Truth
from phylocrf.learning.checkpoint import Checkpoint, digest
from phylocrf.learning.examples import Example
from phylocrf.learning.objectives import OBJECTIVES
from phylocrf.learning.optimisers import OPTIMISERS, Optimiser
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.schedule import GENERATIVE, Schedule
from phylocrf.learning.scorer import Nested, Scorer
from phylocrf.parallel import Workers
from phylocrf.progress import log, track


@dataclass(frozen=True)
class Run:
    """How a job is carried out."""

    workers: Workers
    seed: int = 0
    checkpoint: Checkpoint = field(default_factory=Checkpoint)


def count_weights(
    scorer: Scorer, examples: Sequence[Example], census: Census, known: Nested | None = None
) -> Nested:
    """The generative model. Features that have weights in `known` keep those instead."""
    per_strand = len(scorer.setting.layout.classes) - 1
    # A feature that reads only some of the examples should see them from all over the genome.
    order = np.random.default_rng(0).permutation(len(examples)).tolist()

    def views(name: str) -> Iterator[tuple[object, Truth]]:
        for example in map(examples.__getitem__, order):
            for strand, inputs in enumerate(example.prepared.inputs):
                if name in inputs:
                    yield inputs[name], example.truth(strand, per_strand)

    return {
        name: (known or {}).get(name)
        or {key: parameter.start for key, parameter in scorer.parameters[name].items()}
        | feature.count(Sample(views(name), census))
        for name, feature in scorer.features.items()
    }


class Coordinates:
    """The trainable weights as one vector, measured from their start in widths of their prior."""

    def __init__(self, scorer: Scorer, recipe: Recipe, start: Nested) -> None:
        self.start, self.size = start, 0
        self._places: dict[tuple[str, str], tuple[slice, float]] = {}
        for name, parameters in scorer.parameters.items():
            for key, (values, scale) in parameters.items():
                if scale and recipe.trains(name, key):
                    self._places[name, key] = slice(self.size, self.size + values.size), scale
                    self.size += values.size

    def weights(self, point: np.ndarray) -> Nested:
        weights = {name: dict(own) for name, own in self.start.items()}
        for (name, key), (place, scale) in self._places.items():
            weights[name][key] = weights[name][key] + scale * point[place].reshape(
                weights[name][key].shape
            )
        return weights

    def gradient(self, by_weights: Nested) -> np.ndarray:
        vector = np.zeros(self.size)
        for (name, key), (place, scale) in self._places.items():
            if name in by_weights:
                vector[place] = scale * by_weights[name][key].ravel()
        return vector


def example_loss(
    shared: tuple[Scorer, Sequence[Example]],
    schedule: Schedule,
    tables: Nested,
    job: tuple[int, int, int],
) -> tuple[float, Nested]:
    """One example's loss and its gradient by the tables.

    The job is a seed, an epoch and a number.
    """
    scorer, examples = shared
    prepared, target = examples[job[-1]]
    random = np.random.default_rng(job)
    shown = {"", *(source for source in scorer.sources if random.random() >= schedule.hide)}
    tables = {name: own for name, own in tables.items() if scorer.features[name].source in shown}
    for name in schedule.dropout if len(examples) < schedule.dropout_below else ():
        if random.random() < 0.5:
            tables.pop(name, None)
    potentials = scorer.potentials(tables, prepared)
    value, gradient = OBJECTIVES[schedule.objective](target, potentials, schedule.margin)
    return value, scorer.backward(tables, prepared, gradient)


@dataclass
class Fit:
    """The loss as a function of standardised weights."""

    scorer: Scorer
    schedule: Schedule
    shared: object  # what the workers made of the scorer and the examples
    coordinates: Coordinates
    run: Run

    def loss(self, point: np.ndarray, batch: Sequence[int], epoch: int) -> tuple[float, np.ndarray]:
        workers, weights = self.run.workers, self.coordinates.weights(point)
        tables = workers.share(self.scorer.expand(weights))
        jobs = [(self.run.seed, epoch, number) for number in batch]
        total = 0.0
        by_tables: Nested = {}
        for value, by in workers.map(example_loss, jobs, self.shared, self.schedule, tables):
            total += value
            for name, own in by.items():
                if by_tables.setdefault(name, own) is not own:
                    for key, array in own.items():
                        by_tables[name][key] += array
        return total, self.coordinates.gradient(self.scorer.contract(weights, by_tables))


def fit_weights(
    scorer: Scorer,
    recipe: Recipe,
    examples: Sequence[Example],
    start: Nested,
    run: Run,
    task: str = "Training",
) -> Nested:
    schedule = recipe.training
    if schedule.objective == GENERATIVE:
        return start
    phases = [schedule]
    if schedule.objective.endswith("accuracy"):
        # Expected accuracy is flat far from a good model, so likelihood finds one first.
        refine = replace(
            schedule,
            rate=schedule.rate / 3,
            epochs=-(-schedule.epochs // 2),
            prior=schedule.prior / 4,
        )
        phases = [replace(schedule, objective="likelihood"), refine]
    order = np.random.default_rng(run.seed).permutation(len(examples)).tolist()
    held = int(np.ceil(schedule.validation * (len(order) - 1)))
    shared = run.workers.share((scorer, examples))
    for phase in phases:
        fit = Fit(scorer, phase, shared, Coordinates(scorer, recipe, start), run)
        if not fit.coordinates.size:
            break
        optimiser = OPTIMISERS[phase.optimiser](
            phase, fit.loss, fit.coordinates.size, sorted(order[held:]), run.seed
        )
        key = digest(
            recipe,
            phase,
            run.seed,
            len(order),
            *(a for own in start.values() for a in own.values()),
        )
        try:
            start = fit.coordinates.weights(_optimise(fit, optimiser, order[:held], key, task))
        except FloatingPointError:
            raise TrainingError("the scores are NaN or infinite; try a lower rate") from None
    return start


def _optimise(
    fit: Fit, optimiser: Optimiser, held_out: Sequence[int], key: str, task: str
) -> np.ndarray:
    """Return the last point or, with held-out examples, the best."""
    fresh = {
        "state": optimiser.state,
        "best": optimiser.point.copy(),
        "progress": np.array([0, 0, np.inf]),
    }
    saved = fit.run.checkpoint.restore(key) or fresh
    optimiser.state, best, progress = saved["state"], saved["best"], saved["progress"]

    def steps() -> Iterator[None]:
        for epoch in range(int(progress[0]), optimiser.epochs):
            if epoch - progress[1] >= fit.schedule.patience:
                log.info("Stopped early: the held-out loss was lowest after epoch %d", progress[1])
                return
            losses = []
            for value in optimiser.epoch(epoch):
                losses.append(value)
                yield
            log.debug("%s, epoch %d: loss %.1f", task, epoch + 1, np.mean(losses))
            held_loss = fit.loss(optimiser.point, held_out, 0)[0] if held_out else -np.inf
            progress[0] = epoch + 1
            if held_loss <= progress[2]:
                best[:], progress[1:] = optimiser.point, (epoch + 1, held_loss)
            # Epochs of a few steps are cheaper to repeat than to save.
            if (epoch + 1) % -(-10 // optimiser.steps_per_epoch) == 0:
                fit.run.checkpoint.save(key, saved)

    for _ in track(steps(), int(optimiser.epochs - progress[0]) * optimiser.steps_per_epoch, task):
        pass
    return best
