"""Finding the distinct columns of an alignment, so that each is scored once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import UNKNOWN, complement
from phylocrf.jit import inlined, kernel

_BLOCK = 2048
_BASE_BITS = 3
_CODON_BITS = 7
_WORD_BITS = 30


@dataclass(frozen=True, eq=False)
class Columns:
    """An alignment as its distinct columns, and which of them each position has.

    :param distinct: (species, distinct) uint8. Gaps and unaligned cells are UNKNOWN.
    :param index: (positions,) uint32.
    """

    distinct: np.ndarray
    index: np.ndarray

    @classmethod
    def of(cls, bases: np.ndarray) -> Columns:
        bases = np.ascontiguousarray(bases)
        index, first = number_keys(_digests(bases, np.uint8(UNKNOWN), (0,) * _BASE_BITS))
        return cls(np.minimum(bases.take(first, axis=1), UNKNOWN), index)

    @classmethod
    def of_codons(cls, codons: np.ndarray, missing: int) -> Columns:
        """Codes from `missing` on, which is below 128, are all alike."""
        index, first = number_keys(_digests(codons, np.uint8(missing), (0,) * _CODON_BITS))
        return cls(codons.take(first, axis=1), index)

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.index, minlength=self.distinct.shape[1])

    def reverse_complement(self) -> Columns:
        return Columns(complement(self.distinct), self.index[::-1].copy())


class ColumnCounts(NamedTuple):
    """Distinct columns, and how often each occurs under each label."""

    columns: np.ndarray  # (species, columns) uint8
    counts: np.ndarray  # (labels, columns)

    @classmethod
    def of(cls, bases: np.ndarray) -> ColumnCounts:
        """Count (species, positions) codes under a single label."""
        found = Columns.of(bases)
        return cls(found.distinct, found.counts[None])


def pool_columns(parts: Sequence[ColumnCounts]) -> ColumnCounts:
    """Merge sets of columns, adding up the counts of those that are the same."""
    pooled = Columns.of(np.hstack([part.columns for part in parts]))
    counts = np.hstack([part.counts for part in parts])
    pooled_counts = [np.bincount(pooled.index, label_counts) for label_counts in counts]
    return ColumnCounts(pooled.distinct, np.array(pooled_counts))


@kernel
def _digests(bases: np.ndarray, largest: np.uint8, bits: tuple[int, ...]) -> np.ndarray:
    """64 bits per column: exact up to two words of rows, and beyond that a hash.

    The bits of a code are the length of a tuple, so that they are known to the compiler.
    """
    rows_in_a_word = _WORD_BITS // len(bits)
    species, length = bases.shape
    digests = np.zeros(length, np.uint64)
    words = np.empty(_BLOCK, np.uint32)
    for start in range(0, length, _BLOCK):
        block = digests[start : start + _BLOCK]
        for first_row in range(0, species, rows_in_a_word):
            words[:] = 0
            for row in range(first_row, min(first_row + rows_in_a_word, species)):
                cells = bases[row, start : start + _BLOCK]
                for column in range(len(block)):
                    words[column] = words[column] << len(bits) | min(cells[column], largest)
            for column in range(len(block)):
                digest = block[column]
                if first_row > rows_in_a_word:
                    digest = (digest ^ digest >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
                    digest = (digest ^ digest >> np.uint64(32)) * np.uint64(0x94D049BB133111EB)
                else:
                    digest <<= np.uint64(_WORD_BITS)
                block[column] = digest ^ np.uint64(words[column])
    return digests


@inlined
def _home_slot(key: np.uint64, shift: np.uint64) -> np.uint64:
    """Fibonacci hashing."""
    return key * np.uint64(0x9E3779B97F4A7C15) >> shift


@kernel
def number_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number uint64 keys in order of appearance. Also return where each first appears.

    The hash table holds a key's number plus one, and 0 where it is empty. It grows with the
    distinct keys, so that it stays in cache when they are few.
    """
    index = np.empty(len(keys), np.uint32)
    first = np.empty(len(keys), np.uint32)
    seen = np.empty(len(keys) + 1, np.uint64)  # the key of each entry of the table
    bits = 14
    count = 0
    position = 0
    while position < len(keys):
        bits += 2
        table = np.zeros(1 << bits, np.uint32)
        shift = np.uint64(64 - bits)
        mask = np.uint64(len(table) - 1)
        for entry in range(1, count + 1):
            slot = _home_slot(seen[entry], shift)
            while table[slot]:
                slot = (slot + np.uint64(1)) & mask
            table[slot] = entry
        while position < len(keys) and 3 * count < len(table):
            key = keys[np.uint64(position)]
            slot = _home_slot(key, shift)
            while table[slot] and seen[table[slot]] != key:
                slot = (slot + np.uint64(1)) & mask
            if not table[slot]:
                first[count] = position
                count += 1
                table[slot] = count
                seen[count] = key
            index[np.uint64(position)] = table[slot] - 1
            position += 1
    return index, first[:count]
