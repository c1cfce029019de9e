"""The weights that rank the UTRs that a coding sequence could have."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from phylocrf.features import lookup
from phylocrf.features.base import Arrays
from phylocrf.genefinder.utrs.codes import KMER, LEVELS, MEASURES, OFFSETS, Choices
from phylocrf.genefinder.utrs.flanks import SIDES
from phylocrf.io.archive import read_archive
from phylocrf.jit import kernel
from phylocrf.learning.model_file import BUNDLED

GENERAL = BUNDLED / "general.utrs"
_STORED_AS = "utrs"
_NEGLIGIBLE = 1e-5


class UtrTables(NamedTuple):
    """Those of one side. A UTR's probability is in proportion to exp(its score)."""

    measures: np.ndarray
    kmers: np.ndarray

    @classmethod
    def zeros(cls) -> UtrTables:
        return cls(np.zeros((len(MEASURES), LEVELS)), np.zeros((4**KMER + 1, OFFSETS)))

    def scores(self, choices: Choices) -> np.ndarray:
        """(ends,)"""
        of_splicings = np.zeros(choices.of_splicings.shape[1])
        lookup.gather_slots(
            self._in_each_slot(choices.of_splicings), choices.of_splicings, of_splicings
        )
        scores = of_splicings[choices.splicing]
        lookup.gather_slots(self._in_each_slot(choices.of_ends), choices.of_ends, scores)
        by_last_step = np.zeros(len(choices.kmers) + OFFSETS, np.float32)
        _gather_steps(
            np.ascontiguousarray(self.kmers[:, ::-1], np.float32), choices.kmers, by_last_step
        )
        return scores + by_last_step[choices.first_step + OFFSETS - 1]

    def gradient(self, choices: Choices, by_scores: np.ndarray) -> UtrTables:
        by_splicings = np.bincount(choices.splicing, by_scores, choices.of_splicings.shape[1])
        by_measures = np.zeros(self.measures.size)
        for cells, by_items in ((choices.of_ends, by_scores), (choices.of_splicings, by_splicings)):
            by_slot = np.zeros((len(cells), self.measures.size))
            lookup.scatter_slots(by_slot, cells, by_items)
            by_measures += by_slot.sum(axis=0)
        by_last_step = np.zeros(len(choices.kmers) + OFFSETS, np.float32)
        by_last_step[choices.first_step + OFFSETS - 1] = by_scores
        by_kmers = np.zeros(self.kmers.shape, np.float32)
        _scatter_steps(by_kmers, choices.kmers, by_last_step)
        return UtrTables(by_measures.reshape(self.measures.shape), by_kmers[:, ::-1].astype(float))

    def _in_each_slot(self, cells: np.ndarray) -> np.ndarray:
        return np.tile(self.measures.ravel(), (len(cells), 1))


@dataclass(frozen=True, eq=False, repr=False)
class UtrModel:
    sides: tuple[UtrTables, ...]  # as in SIDES

    def to_stored(self) -> Arrays:
        return {
            f"{_STORED_AS}/{side.name}/{name}": table.astype(np.float16)
            for side, tables in zip(SIDES, self.sides, strict=True)
            for name, table in tables._asdict().items()
        }

    @classmethod
    def from_stored(cls, arrays: Arrays) -> UtrModel | None:
        """None if there is none among the arrays."""
        if not any(name.startswith(_STORED_AS) for name in arrays):
            return None
        sides = []
        for side in SIDES:
            tables = [arrays[f"{_STORED_AS}/{side.name}/{name}"] for name in UtrTables._fields]
            for table, like in zip(tables, UtrTables.zeros(), strict=True):
                if table.shape != like.shape or not np.isfinite(table).all():
                    raise ValueError("the weights of UTRs are malformed")
            sides.append(UtrTables(*(table.astype(float) for table in tables)))
        return cls(tuple(sides))


@cache
def general_utr_model() -> UtrModel:
    """Learnt from an animal, a plant and a fungus together, with their RNA-seq."""
    model = UtrModel.from_stored(read_archive(GENERAL).arrays)
    assert model
    return model


@kernel
def _gather_steps(table: np.ndarray, kmers: np.ndarray, scores: np.ndarray) -> None:
    """scores[step + column] += table[kmer, column], for each k-mer of each step.

    With its columns reversed, the table so adds up all OFFSETS steps of an end at the last of them.
    """
    for step in range(len(kmers)):
        ahead = scores[step : step + table.shape[1]]
        for place in range(kmers.shape[1]):
            row = table[kmers[step, place]]
            for column in range(len(ahead)):
                ahead[column] += row[column]


@kernel
def _scatter_steps(table: np.ndarray, kmers: np.ndarray, gradient: np.ndarray) -> None:
    for step in range(len(kmers)):
        ahead = gradient[step : step + table.shape[1]]
        size = np.float32(0)
        for column in range(len(ahead)):
            size += abs(ahead[column])
        for place in range(kmers.shape[1] * (size > _NEGLIGIBLE)):
            row = table[kmers[step, place]]
            for column in range(len(ahead)):
                row[column] += ahead[column]
