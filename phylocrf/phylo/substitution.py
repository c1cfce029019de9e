"""Reversible substitution models for any number of states, and their derivatives."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from scipy.special import gammainc, gammaincinv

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
    """rates = right @ diag(values) @ left. `values` is a row, and all have an axis for lengths."""

    values: np.ndarray
    right: np.ndarray
    left: np.ndarray


@dataclass(frozen=True, eq=False)
class RateMatrix:
    """The rate from i to j is exchangeability[i, j] * frequency[j], scaled so that there is one
    substitution for each unit of branch length.

    The arrays may have a first axis for several matrices. Lengths then have that axis too.
    """

    exchangeabilities: np.ndarray  # the upper triangle by rows; for bases AC, AG, AT, CG, CT, GT
    frequencies: np.ndarray  # (states,)

    @property
    def states(self) -> int:
        return self.frequencies.shape[-1]

    @cached_property
    def rates(self) -> np.ndarray:
        flow = self._symmetric * self.frequencies[..., None, :]
        outflow = np.eye(self.states) * flow.sum(axis=-1, keepdims=True)
        return (flow - outflow) / self._unscaled_speed

    def transitions(self, lengths: np.ndarray) -> np.ndarray:
        """exp(rates * length) for each length, as (..., states, states)."""
        values, right, left = self._spectrum
        # expm1 keeps the tiny off-diagonal entries of a very short branch accurate.
        changes = (right * np.expm1(self._times(lengths) * values)) @ left
        changes += np.eye(self.states)
        return changes.reshape(*lengths.shape, self.states, self.states)

    def pull_back(self, lengths: np.ndarray, by_transition: np.ndarray) -> RateGradient:
        """Turn a gradient by `transitions(lengths)` into one by what they are made from."""
        values, right, left = self._spectrum
        times = self._times(lengths)
        by_transition = by_transition.reshape(*times.shape[:-2], self.states, self.states)
        rotated = _transposed(right) @ by_transition @ _transposed(left)
        decay = np.exp(times * values)
        by_length = np.einsum("...ii,...i->...", rotated, (values * decay)[..., 0, :])

        # Divided differences of exp(time * x) between eigenvalues, stable when two are equal.
        gap = np.minimum(-np.abs(_transposed(values) - values), -1e-150)
        slopes = np.expm1(gap * times)
        slopes *= np.maximum(_transposed(decay), decay)
        by_rotated_rates = np.einsum("...nij,...nij->...ij", rotated, slopes)[..., None, :, :] / gap
        by_rates = (_transposed(left) @ by_rotated_rates @ _transposed(right))[..., 0, :, :]

        row = self.frequencies[..., None, :]
        by_speed = -_total(by_rates * self.rates) / self._unscaled_speed
        by_diagonal = np.einsum("...ii->...i", by_rates)[..., None]
        by_flow = (by_rates - by_diagonal) / self._unscaled_speed
        by_symmetric = (by_flow + by_speed * _transposed(row)) * row
        by_frequency = ((by_flow + 2 * by_speed * _transposed(row)) * self._symmetric).sum(axis=-2)
        by_pair = (by_symmetric + _transposed(by_symmetric))[..., self._pairs]
        return RateGradient(by_length.reshape(lengths.shape), by_pair, by_frequency)

    def _times(self, lengths: np.ndarray) -> np.ndarray:
        """(..., each matrix's lengths, 1, 1)"""
        return lengths.reshape(*self.frequencies.shape[:-1], -1, 1, 1)

    @cached_property
    def _pairs(self) -> np.ndarray:
        """A mask of the upper triangle."""
        numbers = np.arange(self.states)
        return numbers[:, None] < numbers

    @cached_property
    def _symmetric(self) -> np.ndarray:
        upper = np.zeros((*self.frequencies.shape, self.states))
        upper[..., self._pairs] = self.exchangeabilities
        return upper + _transposed(upper)

    @cached_property
    def _unscaled_speed(self) -> np.ndarray:
        row = self.frequencies[..., None, :]
        return row @ self._symmetric @ _transposed(row)

    @cached_property
    def _spectrum(self) -> _Spectrum:
        # Reversibility makes the rates similar to a symmetric matrix.
        roots = np.sqrt(self.frequencies)[..., None, :]
        values, vectors = np.linalg.eigh(_transposed(roots) * self.rates / roots)
        return _Spectrum(
            values=values[..., None, None, :],
            right=(vectors / _transposed(roots))[..., None, :, :],
            left=np.ascontiguousarray(_transposed(vectors) * roots)[..., None, :, :],
        )


def _transposed(matrices: np.ndarray) -> np.ndarray:
    return matrices.swapaxes(-1, -2)


def _total(matrices: np.ndarray) -> np.ndarray:
    return matrices.sum(axis=(-1, -2), keepdims=True)


def gamma_rates(shape: float, categories: int) -> np.ndarray:
    """The mean rate in each of some equally likely slices of a gamma distribution with mean 1."""
    if categories == 1:
        return np.ones(1)
    cuts = gammaincinv(shape, np.linspace(0, 1, categories + 1))
    return np.diff(gammainc(shape + 1, cuts)) * categories
