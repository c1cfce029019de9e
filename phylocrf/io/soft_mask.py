"""Telling a soft-masked genome from one that is merely written in lower case."""

from dataclasses import dataclass

import numpy as np

from phylocrf.data.alphabet import LOWER_CASE, UNKNOWN
from phylocrf.jit import kernel

# The most repetitive genomes, such as those of wheat and lungfish, are up to about 90% repeats.
_MOST_MASKED = 0.95


@dataclass(frozen=True)
class CaseCount:
    """How many of A, C, G and T are in each case. Gaps of N say nothing about a mask."""

    lower: int = 0
    upper: int = 0

    @classmethod
    def of_cells(cls, cells: np.ndarray) -> CaseCount:
        """Count base codes that have LOWER_CASE set where the letter was lower case."""
        return cls(*_count_cases(cells))

    @property
    def lower_share(self) -> float:
        return self.lower / max(self.lower + self.upper, 1)

    @property
    def is_nearly_all_lower(self) -> bool:
        return self.lower_share >= _MOST_MASKED

    def __add__(self, other: CaseCount) -> CaseCount:
        return CaseCount(lower=self.lower + other.lower, upper=self.upper + other.upper)

    def __str__(self) -> str:
        verdict = "not taken as a soft mask" if self.is_nearly_all_lower else "the soft mask"
        return f"{self.lower_share:.1%} lower case, which is {verdict}"


@kernel
def _count_cases(cells: np.ndarray) -> tuple[int, int]:
    """For fewer than 2**31 cells. The narrow types let the loop vectorise."""
    lower = np.int32(0)
    upper = np.int32(0)
    for index in range(len(cells)):
        lower = np.int32(lower + (np.uint8(cells[index] ^ LOWER_CASE) < UNKNOWN))
        upper = np.int32(upper + (cells[index] < UNKNOWN))
    return int(lower), int(upper)
