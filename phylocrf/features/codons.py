"""How the informants' codons differ from the target's."""

from dataclasses import dataclass
from functools import cache

import numpy as np
lazy from Bio.Align import substitution_matrices

from phylocrf.data.alphabet import kmer_codes
from phylocrf.data.genetic_code import NO_CODON, GeneticCode
from phylocrf.features.base import INFORMANTS
from phylocrf.features.tables import ContentTable, digits, unless
from phylocrf.features.ties import Part
from phylocrf.features.view import View

_CODES = NO_CODON + 1
MIDDLE_OF_CODON = slice(3, 4)
SAME, SYNONYMOUS, CONSERVATIVE, NEUTRAL, RADICAL, NONSENSE = range(6)


@cache
def codon_changes(code: GeneticCode) -> np.ndarray:
    """The kind of change between each two codons, by BLOSUM62; -1 if one is unknown."""
    blosum = substitution_matrices.load("BLOSUM62")
    letters = np.array([blosum.alphabet.index(acid) for acid in code.amino_acids])
    score = np.array(blosum)[letters[:, None], letters]
    stop = code.is_stop[:-1]
    kinds = np.select(
        [
            np.eye(len(letters), dtype=bool),
            letters[:, None] == letters,
            stop[:, None] | stop,
            score > 0,
            score >= -1,
        ],
        [SAME, SYNONYMOUS, NONSENSE, CONSERVATIVE, NEUTRAL],
        RADICAL,
    )
    return np.pad(kinds, (0, 1), constant_values=-1)


@dataclass(frozen=True, eq=False)
class CodonChanges(ContentTable):
    """Each clade's codon against the target's, scored at the codon's middle base."""

    name = "codon_changes"
    source = INFORMANTS
    needs_genes = True

    @property
    def classes(self) -> slice:
        return MIDDLE_OF_CODON

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.setting.groups), 1, _CODES**2

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        clade, _, pair = axes
        code = self.setting.layout.code
        assert code
        ours, theirs = divmod(pair, _CODES)
        change = codon_changes(code)[ours, theirs]
        acid = np.unique([*code.amino_acids, "X"], return_inverse=True)[1]
        differs = [a != b for a, b in zip(digits(ours, 4, 3), digits(theirs, 4, 3), strict=True)]
        where = 4 * differs[0] + 2 * differs[1] + differs[2]
        changed = unless(change <= SAME)
        return {
            "change": Part(0.06, (clade, changed, change)),
            "same": Part(0.018, (clade, unless(change != SAME))),
            "places": Part(0.03, (clade, changed, change, where)),
            "acids": Part(0.03, (changed, acid[ours], acid[theirs])),
            "kept": Part(0.012, (unless(change != SAME, ours),)),
            "codons": Part(0.018, (changed, pair)),
        }

    def prepare(self, view: View) -> np.ndarray:
        codons = kmer_codes(view.clades.bases, 3)[:, :-1]
        pairs = np.full((len(codons) - 1, len(view)), _CODES**2 - 1, np.uint16)
        np.add(codons[0] * np.uint16(_CODES), codons[1:], out=pairs[:, 1:])
        return pairs
