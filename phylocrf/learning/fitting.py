"""Fitting a scorer's weights to labelled examples: first by counting, then by an optimiser."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from phylocrf.data.errors import TrainingError
from phylocrf.data.layout import LabelCounts
from phylocrf.features.base import Arrays, Sample, Truth
from phylocrf.learning.checkpoint import Checkpoint
from phylocrf.learning.digests import digest
from phylocrf.learning.examples import Example
from phylocrf.learning.loss import Coordinates, Loss, TrainingData
from phylocrf.learning.optimisers import OPTIMISERS, Optimiser
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.schedule import GENERATIVE, Schedule
from phylocrf.learning.scorer import Nested, Scorer
from phylocrf.parallel import Workers
from phylocrf.progress import log, track

_STEPS_BETWEEN_SAVES = 10  # fewer are cheaper to repeat than to save
_PROBED_EXAMPLES = 4


@dataclass(frozen=True)
class Run:
    """How a job is carried out."""

    workers: Workers
    seed: int = 0
    checkpoint: Checkpoint = field(default_factory=Checkpoint)


@dataclass
class _Progress:
    """How far an optimiser has come, and its best point so far."""

    best: np.ndarray
    epochs: int = 0
    best_epoch: int = 0
    best_loss: float = np.inf

    def to_stored(self) -> Arrays:
        return {name: np.array(value) for name, value in vars(self).items()}

    @classmethod
    def from_stored(cls, arrays: Arrays) -> _Progress:
        epochs = int(arrays["epochs"])
        return cls(arrays["best"], epochs, int(arrays["best_epoch"]), float(arrays["best_loss"]))


def count_weights(
    scorer: Scorer,
    examples: Sequence[Example],
    label_counts: LabelCounts | Mapping[str, LabelCounts],
    known: Nested | None = None,
    *,
    recounts: bool = False,
) -> Nested:
    """The generative model. Features that have weights in `known` keep those instead.

    `label_counts` serve all the features, or are given for each. With `recounts`, the known
    weights are kept only where nothing is counted.
    """
    per_strand = len(scorer.setting.layout.classes) - 1
    # A feature that reads only some of the examples should see them from all over the genome.
    order = np.random.default_rng(0).permutation(len(examples)).tolist()

    def views(name: str) -> Iterator[tuple[object, Truth]]:
        for example in map(examples.__getitem__, order):
            for strand, inputs in enumerate(example.prepared.inputs):
                if name in inputs:
                    yield inputs[name], example.truth(strand, per_strand)

    weights = {}
    for name, feature in scorer.features.items():
        start = {key: parameter.start for key, parameter in scorer.parameters[name].items()}
        counted = {}
        if recounts or name not in (known or {}):
            counts = label_counts[name] if isinstance(label_counts, Mapping) else label_counts
            counted = feature.count(Sample(views(name), counts))
        start = (known or {}).get(name, start)
        weights[name] = {key: counted.get(key, values) for key, values in start.items()}
    return weights


def fit_weights(
    scorer: Scorer,
    recipe: Recipe,
    examples: Sequence[Example],
    weights: Nested,
    run: Run,
    task: str = "Training",
) -> Nested:
    """`weights` are the start, and the centre of the prior."""
    order = np.random.default_rng(run.seed).permutation(len(examples)).tolist()
    held = int(np.ceil(recipe.training.validation * (len(order) - 1)))
    held_out = order[:held]
    training = sorted(order[held:])
    data = run.workers.share(TrainingData(scorer, examples))
    for schedule in _phases(recipe.training):
        coordinates = Coordinates(scorer, recipe, weights)
        if not coordinates.size:
            break
        loss = Loss(scorer, data, schedule, coordinates, run.workers, run.seed)
        make_optimiser = OPTIMISERS[schedule.optimiser]
        optimiser = make_optimiser(schedule, loss, coordinates.size, training, run.seed)
        try:
            key = _checkpoint_key(recipe, loss, training) if run.checkpoint.path else ""
            point = _optimise(optimiser, loss, held_out, run.checkpoint, key, task)
        except FloatingPointError:
            raise TrainingError("the scores are NaN or infinite; try a lower rate") from None
        weights = coordinates.weights(point)
    return weights


def _phases(schedule: Schedule) -> list[Schedule]:
    if schedule.objective == GENERATIVE:
        return []
    if not schedule.objective.endswith("accuracy"):
        return [schedule]
    # Expected accuracy is flat far from a good model, so likelihood finds one first.
    refinement = replace(
        schedule, rate=schedule.rate / 3, epochs=-(-schedule.epochs // 2), prior=schedule.prior / 4
    )
    return [replace(schedule, objective="likelihood"), refinement]


def _checkpoint_key(recipe: Recipe, loss: Loss, training: Sequence[int]) -> str:
    """The checkpoint knows the data. This covers the rest of what a phase starts from.

    A gradient stands in for what has no digest, such as the code of a user's feature.
    """
    coordinates = loss.coordinates
    start = [array for arrays in coordinates.start.values() for array in arrays.values()]
    nothing_hidden = replace(loss, schedule=replace(loss.schedule, hide=0.0, dropout=()))
    _, gradient = nothing_hidden(np.zeros(coordinates.size), training[:_PROBED_EXAMPLES], 0)
    setting = loss.scorer.setting
    tree = (setting.tree.names, setting.tree.parent, setting.tree.lengths, setting.groups)
    return digest(recipe, loss.schedule, loss.seed, training, gradient, *tree, *start)


def _optimise(
    optimiser: Optimiser,
    loss: Loss,
    held_out: Sequence[int],
    checkpoint: Checkpoint,
    key: str,
    task: str,
) -> np.ndarray:
    """Return the last point or, with held-out examples, the best."""
    progress = _Progress(best=optimiser.point.copy())
    if saved := checkpoint.restore(key):
        optimiser.state = saved["state"]
        progress = _Progress.from_stored(saved)
        log.info("Resuming from %s after epoch %d", checkpoint.path, progress.epochs)
    epochs_between_saves = -(-_STEPS_BETWEEN_SAVES // optimiser.steps_per_epoch)

    def steps() -> Iterator[float]:
        while progress.epochs < optimiser.epochs:
            if progress.epochs - progress.best_epoch >= loss.schedule.patience:
                best = progress.best_epoch
                log.info("Stopped early: the held-out loss was lowest after epoch %d", best)
                return
            yield from optimiser.epoch(progress.epochs)
            progress.epochs += 1
            held_loss = loss(optimiser.point, held_out, 0)[0] if held_out else -np.inf
            if held_loss <= progress.best_loss:
                progress.best = optimiser.point.copy()
                progress.best_epoch = progress.epochs
                progress.best_loss = held_loss
            if progress.epochs % epochs_between_saves == 0:
                checkpoint.save(key, progress.to_stored() | {"state": optimiser.state})

    remaining = (optimiser.epochs - progress.epochs) * optimiser.steps_per_epoch
    for estimate in track(steps(), remaining, task):
        log.debug("%s, epoch %d: loss %.1f", task, progress.epochs + 1, estimate)
    return progress.best
