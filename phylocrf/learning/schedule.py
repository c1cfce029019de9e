"""The `[training]` table of a recipe."""

from dataclasses import dataclass
from typing import Annotated, Literal

from click import FloatRange, IntRange

from phylocrf.learning.options import check_fields

GENERATIVE = "generative"

ObjectiveName = Literal["generative", "likelihood", "margin", "label-accuracy", "boundary-accuracy"]
OptimiserName = Literal["adam", "mira", "rprop", "lbfgs"]


@dataclass(frozen=True)
class Schedule:
    """How a model is trained. `Recipe.with_training` takes the same keywords.

    :param objective: What is minimised. `generative` only counts.
    :param optimiser: How it is minimised. `mira` is meant for the objective `margin`.
    :param epochs: Passes over the examples.
    :param least_steps: Small training sets get more epochs of Adam or MIRA, to make this many
        steps.
    :param most_steps: Large ones get fewer, down to one, to make about this many.
    :param batch: Examples in one step of Adam.
    :param rate: Adam's step size, or RPROP's first, in widths of the prior.
    :param prior: The precision of the Gaussian prior on standardised weights.
    :param margin: The head start that a rival labeling gets for each wrong boundary.
    :param validation: The share of the examples that is held out for early stopping.
    :param patience: Epochs without a better held-out loss, after which training stops.
    :param dropout: Features that are each left out of half the examples.
    :param dropout_below: `dropout` applies only with fewer examples than this.
    :param hide: The chance that an example is shown without its informants, or without a source.
    :param cross_fit_below: With fewer genes than this, the first pass is also trained on two
        thirds of them at a time, to learn from its mistakes on the rest.
    :raises InputError: If a value has the wrong type or is out of range.
    """

    objective: ObjectiveName = "likelihood"
    optimiser: OptimiserName = "adam"
    epochs: Annotated[int, IntRange(1, 10_000)] = 6
    least_steps: Annotated[int, IntRange(0, 10**6)] = 300
    batch: Annotated[int, IntRange(1, 10**5)] = 4
    rate: Annotated[float, FloatRange(0, 10**6)] = 0.15
    prior: Annotated[float, FloatRange(0, 10**9)] = 4.0
    margin: Annotated[float, FloatRange(0, 100)] = 0.0
    validation: Annotated[float, FloatRange(0, 0.5)] = 0.0
    patience: Annotated[int, IntRange(1, 10_000)] = 2
    dropout: tuple[str, ...] = ()
    dropout_below: Annotated[int, IntRange(min=0)] = 10**9
    hide: Annotated[float, FloatRange(0, 1)] = 0.15
    most_steps: Annotated[int, IntRange(min=1)] = 10**9
    cross_fit_below: Annotated[int, IntRange(min=0)] = 0

    def __post_init__(self) -> None:
        check_fields(self, "training")
