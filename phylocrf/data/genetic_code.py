"""Which codons mean what."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
lazy from Bio.Data.CodonTable import unambiguous_dna_by_id as tables

from phylocrf.data import checks
from phylocrf.data.alphabet import UNKNOWN
from phylocrf.data.errors import InputError

CODONS = tuple("".join(bases) for bases in product("ACGT", repeat=3))
NO_CODON = len(CODONS)  # the number of a codon with an unknown base

_TABLE = re.compile(rf"[A-Z*]{{{len(CODONS)}}}")


@dataclass(frozen=True)
class GeneticCode:
    """A translation table.

    :param amino_acids: One letter for each of `CODONS`, with `*` for a stop.
    :raises InputError: If that is not 64 capital letters and stars.
    """

    amino_acids: str

    def __post_init__(self) -> None:
        if not (isinstance(self.amino_acids, str) and _TABLE.fullmatch(self.amino_acids)):
            wanted = f"{len(CODONS)} capital letters and stars"
            raise checks.refuse("a genetic code", wanted, self.amino_acids)

    @classmethod
    def ncbi(cls, number: int = 1) -> GeneticCode:
        """One of NCBI's translation tables.

        :param number: NCBI's number for it. 1 is the standard code.
        :return: The table.
        :raises InputError: If there is none of that number, or its stops depend on their context.
        """
        number = checks.whole_number("genetic_code", number)
        if number not in tables:
            raise InputError(f"there is no genetic code {number}; NCBI's are {sorted(tables)}")
        table = tables[number]
        if set(table.stop_codons) & set(table.forward_table):
            raise InputError(f"genetic code {number} has codons that only sometimes mean stop")
        return cls("".join(table.forward_table.get(codon, "*") for codon in CODONS))

    @cached_property
    def is_stop(self) -> np.ndarray:
        """A flag for each codon number, NO_CODON included."""
        return self._letters == ord("*")

    @cached_property
    def _letters(self) -> np.ndarray:
        return np.frombuffer(f"{self.amino_acids}X".encode(), np.uint8)

    def translate(self, bases: np.ndarray) -> str:
        """Translate the whole codons. One with an unknown base becomes X."""
        end = len(bases) - len(bases) % 3
        codons = codon_numbers(bases[0:end:3], bases[1:end:3], bases[2:end:3])
        return self._letters.take(codons).tobytes().decode()


def codon_numbers(first: np.ndarray, second: np.ndarray, third: np.ndarray) -> np.ndarray:
    """Each codon's place in CODONS, or NO_CODON if one of its bases is unknown."""
    known = (first | second | third) < UNKNOWN
    return np.where(known, 16 * first + 4 * second + third, np.uint8(NO_CODON))
