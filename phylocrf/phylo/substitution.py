"""Reversible substitution models for any number of states, and their derivatives."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phylocrf.caching import cached_property

FIXED = -1  # an exchangeability that is held at 1

FAMILIES = ("jc69", "k80", "hky85", "gtr")
FAMILIES_OF_BASES = ("k80", "hky85")  # they tell transitions from transversions
FAMILIES_WITH_FREQUENCIES = ("hky85", "gtr")


def exchangeability_ties(family: str, states: int) -> np.ndarray:
    """For each pair of states, the number of the free parameter that is its exchangeability."""
    pairs = states * (states - 1) // 2
    if family == "gtr":
        return np.append(np.arange(pairs - 1), FIXED)
    if family in FAMILIES_OF_BASES:
        return np.array([FIXED, 0, FIXED, FIXED, 0, FIXED])  # AG and CT are the transitions.
    return np.full(pairs, FIXED)


class RateGradient(NamedTuple):
    by_length: np.ndarray
    by_exchangeability: np.ndarray
    by_frequency: np.ndarray


class _Spectrum(NamedTuple):
    """rates = right @ diag(values) @ left"""

    values: np.ndarray
    right: np.ndarray
    left: np.ndarray


@dataclass(frozen=True, eq=False)
class RateMatrix:
    """The rate from i to j is exchangeability[i, j] * frequency[j], scaled so that there is one
    substitution for each unit of branch length."""

    exchangeabilities: np.ndarray  # the upper triangle by rows; for bases AC, AG, AT, CG, CT, GT
    frequencies: np.ndarray  # (states,)

    @property
    def states(self) -> int:
        return len(self.frequencies)

    @cached_property
    def rates(self) -> np.ndarray:
        flow = self._symmetric * self.frequencies
        return (flow - np.diag(flow.sum(axis=1))) / self._unscaled_speed

    def transitions(self, lengths: np.ndarray) -> np.ndarray:
        """exp(rates * length) for each length, as (..., states, states)."""
        values, right, left = self._spectrum
        # expm1 keeps the tiny off-diagonal entries of a very short branch accurate.
        return np.eye(self.states) + (right * np.expm1(lengths[..., None, None] * values)) @ left

    def pull_back(self, lengths: np.ndarray, by_transition: np.ndarray) -> RateGradient:
        """Turn a gradient by `transitions(lengths)` into one by what they are made from."""
        values, right, left = self._spectrum
        rotated = right.T @ by_transition @ left.T
        growth = values * np.exp(lengths[..., None] * values)
        by_length = np.einsum("...ii,...i->...", rotated, growth)

        # Divided differences of exp(time * x) between eigenvalues, stable when two are equal.
        times = lengths[..., None, None]
        gap = np.minimum(-np.abs(values[:, None] - values) * times, -1e-300)
        larger = np.maximum(values[:, None], values)
        slopes = times * np.exp(larger * times) * np.expm1(gap) / gap
        by_rotated_rates = (rotated * slopes).reshape(-1, self.states, self.states).sum(axis=0)
        by_rates = left.T @ by_rotated_rates @ right.T

        frequencies = self.frequencies
        by_speed = -np.sum(by_rates * self.rates) / self._unscaled_speed
        by_flow = (by_rates - np.diag(by_rates)[:, None]) / self._unscaled_speed
        by_symmetric = by_flow * frequencies + by_speed * np.outer(frequencies, frequencies)
        by_frequency = (by_flow * self._symmetric).sum(axis=0)
        by_frequency += 2 * by_speed * self._symmetric @ frequencies
        return RateGradient(by_length, (by_symmetric + by_symmetric.T)[self._pairs], by_frequency)

    @cached_property
    def _pairs(self) -> np.ndarray:
        """A mask of the upper triangle."""
        numbers = np.arange(self.states)
        return numbers[:, None] < numbers

    @cached_property
    def _symmetric(self) -> np.ndarray:
        upper = np.zeros((self.states, self.states))
        upper[self._pairs] = self.exchangeabilities
        return upper + upper.T

    @cached_property
    def _unscaled_speed(self) -> float:
        return self.frequencies @ self._symmetric @ self.frequencies

    @cached_property
    def _spectrum(self) -> _Spectrum:
        # Reversibility makes the rates similar to a symmetric matrix.
        roots = np.sqrt(self.frequencies)
        values, vectors = np.linalg.eigh(roots[:, None] * self.rates / roots)
        return _Spectrum(values, right=vectors / roots[:, None], left=vectors.T * roots)


def gamma_rates(shape: float, categories: int) -> np.ndarray:
    """The mean rate in each of some equally likely slices of a gamma distribution with mean 1."""
    if categories == 1:
        return np.ones(1)
    from scipy.special import gammainc, gammaincinv

    cuts = gammaincinv(shape, np.linspace(0, 1, categories + 1))
    return np.diff(gammainc(shape + 1, cuts)) * categories
