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


# From a window, its potentials and the margin, to the loss and its gradient.
Objective = Callable[[Target, Potentials, float], tuple[float, Potentials]]


def conditional_likelihood(
    target: Target, potentials: Potentials, margin: float
) -> tuple[float, Potentials]:
    """-log P(reference | input), summed over whatever the reference leaves open.

    With a margin, rival labelings get that much of a head start for each boundary they miss or add.
    """
    with_costs = replace(potentials, boundary=potentials.boundary - margin * target.boundaries)
    log_all, expected = target.free.marginals(with_costs)
    log_right, observed = target.clamped.marginals(with_costs)
    return log_all - log_right, expected - observed


def large_margin(target: Target, potentials: Potentials, margin: float) -> tuple[float, Potentials]:
    """The hinge loss: how far the best rival, with its head start, outscores the reference."""
    gain_of = _boundary_gain if len(target.boundaries) else _label_gain
    with_costs = _along(potentials, gain_of(target, potentials), -(margin or 1.0))
    rival_score, rival_counts = target.free.best_counts(with_costs)
    reference_score, reference_counts = target.clamped.best_counts(with_costs)
    return rival_score - reference_score, rival_counts - reference_counts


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
    is_wrong = (classes != target.classes) & (target.classes >= 0)
    gain.content -= _BASE_WORTH * is_wrong
    return gain


def _boundary_gain(target: Target, potentials: Potentials) -> Potentials:
    return replace(potentials.zeros_like(), boundary=target.boundaries.astype(float))


def _along(potentials: Potentials, direction: Potentials, step: float) -> Potentials:
    pairs = zip(potentials.arrays(), direction.arrays(), strict=True)
    return Potentials(*(start + step * change for start, change in pairs))


def _expected_loss(
    decoder: Decoder, potentials: Potentials, gain: Potentials
) -> tuple[float, Potentials]:
    """The expected gain is the derivative of log Z along the gain. The Hessian of log Z is
    symmetric, so its gradient is the derivative of the marginals along the gain."""
    log_z_above, marginals_above = decoder.marginals(_along(potentials, gain, _STEP))
    log_z_below, marginals_below = decoder.marginals(_along(potentials, gain, -_STEP))
    fall = marginals_below - marginals_above
    gradient = Potentials(*(array / (2 * _STEP) for array in fall.arrays()))
    return (log_z_below - log_z_above) / (2 * _STEP), gradient


OBJECTIVES: dict[str, Objective] = {
    "likelihood": conditional_likelihood,
    "margin": large_margin,
    "label-accuracy": label_accuracy,
    "boundary-accuracy": boundary_accuracy,
}
