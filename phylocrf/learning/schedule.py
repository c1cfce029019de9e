"""The `[training]` table of a recipe."""

from dataclasses import dataclass

from phylocrf.data.errors import InputError

GENERATIVE = "generative"
_CHOICES = {
    "objective": (GENERATIVE, "likelihood", "margin", "label-accuracy", "boundary-accuracy"),
    "optimiser": ("adam", "rprop", "lbfgs"),
}
_RANGES = {
    "epochs": (1, 10_000),
    "least_steps": (0, 10**6),
    "batch": (1, 10**5),
    "rate": (0, 1e6),
    "prior": (0, 1e9),
    "margin": (0, 100),
    "validation": (0, 0.5),
    "patience": (1, 10_000),
    "hide": (0, 1),
}


@dataclass(frozen=True)
class Schedule:
    objective: str = "likelihood"
    optimiser: str = "adam"
    epochs: int = 6
    least_steps: int = 300  # small training sets get more epochs of Adam, to make this many steps
    batch: int = 4
    rate: float = 0.15
    prior: float = 4.0  # the precision of the Gaussian prior on standardised weights
    margin: float = 0.0
    validation: float = 0.0  # the share of examples held out for early stopping
    patience: int = 2  # epochs without a better validation loss
    dropout: tuple[str, ...] = ()  # features that are each left out of half the examples
    dropout_below: int = 10**9  # but only with fewer examples than this
    hide: float = 0.15  # the chance that an example is shown without its informants, or a source

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"the {name} must be one of {', '.join(choices)}")
        for name, (least, most) in _RANGES.items():
            if not least <= getattr(self, name) <= most:
                raise InputError(f"{name} must be between {least} and {most}")
