"""Losses, each with its gradient by the potentials."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phylocrf.crf.potentials import Decoder, Potentials

_STEP = 0.01  # in log odds, for the derivative of the marginals along a gain
_BASE_WORTH = 0.02  # of one rightly labelled position, where a right boundary is worth 1


class Target(NamedTuple):
    """One labelled window."""

    free: Decoder
    clamped: Decoder  # only the labelings that agree with the reference
    classes: np.ndarray  # (positions,) the reference's content class; negative for "don't care"
    boundaries: np.ndarray  # (sites,) 1 if the reference uses it, -1 if not, 0 for "don't care"


Objective = Callable[[Target, Potentials, float], tuple[float, Potentials]]


def conditional_likelihood(
    target: Target, potentials: Potentials, margin: float
) -> tuple[float, Potentials]:
    """-log P(reference | input), summed over whatever the reference leaves open.

    With a margin, rival labelings get that much of a head start for each boundary they miss or add.
    """
    rivals = replace(potentials, boundary=potentials.boundary - margin * target.boundaries)
    log_all, expected = target.free.marginals(rivals)
    log_right, observed = target.clamped.marginals(rivals)
    return log_all - log_right, expected - observed


def large_margin(target: Target, potentials: Potentials, margin: float) -> tuple[float, Potentials]:
    """The hinge loss: how far the best rival, with its head start, outscores the reference."""
    gain = (_boundary_gain if len(target.boundaries) else _label_gain)(target, potentials)
    rivals = _along(potentials, gain, -(margin or 1.0))
    top, made = target.free.best_counts(rivals)
    right, observed = target.clamped.best_counts(rivals)
    return top - right, made - observed


def label_accuracy(
    target: Target, potentials: Potentials, margin: float
) -> tuple[float, Potentials]:
    """The expected number of wrongly labelled positions."""
    return _expected_loss(target.free, potentials, _label_gain(target, potentials))


def boundary_accuracy(
    target: Target, potentials: Potentials, margin: float
) -> tuple[float, Potentials]:
    """The expected number of boundaries missed or added."""
    loss, gradient = _expected_loss(target.free, potentials, _boundary_gain(target, potentials))
    return loss + np.sum(target.boundaries > 0), gradient


def _label_gain(target: Target, potentials: Potentials) -> Potentials:
    gain = potentials.zeros_like()
    classes = np.arange(len(gain.content))[:, None]
    gain.content -= _BASE_WORTH * ((classes != target.classes) & (target.classes >= 0))
    return gain


def _boundary_gain(target: Target, potentials: Potentials) -> Potentials:
    return replace(potentials.zeros_like(), boundary=target.boundaries.astype(float))


def _along(potentials: Potentials, direction: Potentials, step: float) -> Potentials:
    pairs = zip(potentials.arrays(), direction.arrays(), strict=True)
    return Potentials(*(start + step * change for start, change in pairs))


def _expected_loss(
    decoder: Decoder, potentials: Potentials, gain: Potentials
) -> tuple[float, Potentials]:
    """The Hessian of log Z is symmetric, so the gradient of the expected gain is the derivative
    of the marginals along the gain, which two more passes give."""
    (log_up, up), (log_down, down) = (
        decoder.marginals(_along(potentials, gain, s * _STEP)) for s in (1, -1)
    )
    gradient = Potentials(*(array / (2 * _STEP) for array in (down - up).arrays()))
    return (log_down - log_up) / (2 * _STEP), gradient


OBJECTIVES: dict[str, Objective] = {
    "likelihood": conditional_likelihood,
    "margin": large_margin,
    "label-accuracy": label_accuracy,
    "boundary-accuracy": boundary_accuracy,
}
