"""The places on one strand where a gene could start, stop or be spliced."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from phylocrf.data.alphabet import encode
from phylocrf.data.grammar import MOTIF_REACH, Grammar
from phylocrf.jit import lean_kernel

NOT_FOUND = -1
_MOST_EXONS_PER_SITE = 200  # bounds the list of exons in a long repeat with no stop codon
_BLOCK = 8192  # positions; they stay in the fastest cache while each motif is looked for


@dataclass(frozen=True, eq=False, repr=False)
class Candidates:
    """Sites in order from 5' to 3', in the strand's own coordinates.

    A position lies between two bases: before ATG and GT, and after AG and a stop codon.

    :param grammar: The table that they were found by.
    :param position: (sites,) int32.
    :param kind: (sites,) uint8: an index into `grammar.kinds`. Usually 0 to 3 are start, stop,
        donor and acceptor.
    :param phase: (sites,) uint8: how many bases of the current codon lie 5' of the site.
    :param reach: (sites,) int32: how far the site's exon can go and keep its frame open.
    """

    grammar: Grammar
    position: np.ndarray
    kind: np.ndarray
    phase: np.ndarray
    reach: np.ndarray

    @classmethod
    def in_order(cls, grammar: Grammar, sites: np.ndarray) -> tuple[Candidates, np.ndarray]:
        """Candidates from rows of a position, a kind and a phase, and the row that each is from."""
        order = sites[:, 0].argsort(kind="stable")
        position, kind, phase = sites[order].T
        position = position.astype(np.int32)
        candidates = cls(grammar, position, kind.astype(np.uint8), phase.astype(np.uint8), position)
        return candidates, order

    @classmethod
    def of_exons(cls, grammar: Grammar, sites: np.ndarray) -> tuple[Candidates, np.ndarray]:
        """The same, whose `exons` are just the given ones: each one's first site, then its last."""
        candidates, order = cls.in_order(grammar, sites)
        vars(candidates)["exons"] = order.argsort().reshape(-1, 2)
        return candidates, order

    def __len__(self) -> int:
        return len(self.position)

    @cached_property
    def exons(self) -> np.ndarray:
        """Every exon that the sites can form, as (exons, 2) numbers of its first and last site."""
        frames = (self.position - self.phase) % 3
        opens = self.grammar.opens_exon[self.kind]
        closes = self.grammar.closes_exon[self.kind]
        pairs = []
        for frame in range(3):
            openers = np.flatnonzero(opens & (frames == frame))
            closers = np.flatnonzero(closes & (frames == frame))
            ends = self.position[closers]
            nearest = np.searchsorted(ends, self.position[openers] + self.grammar.exon.shortest)
            beyond = np.searchsorted(ends, self.reach[openers], "right")
            counts = np.clip(beyond - nearest, 0, _MOST_EXONS_PER_SITE)
            chosen = np.arange(counts.sum()) + np.repeat(nearest + counts - counts.cumsum(), counts)
            pairs.append(np.column_stack([np.repeat(openers, counts), closers[chosen]]))
        return np.concatenate(pairs)

    def select(self, chosen: np.ndarray) -> Candidates:
        """Some of the sites, by their numbers in order."""
        arrays = (self.position, self.kind, self.phase, self.reach)
        return Candidates(self.grammar, *(array[chosen] for array in arrays))

    def find(
        self, position: np.ndarray, kind: np.ndarray | int, phase: np.ndarray | int
    ) -> np.ndarray:
        """The number of each of some sites, or NOT_FOUND."""
        wanted = self._keys(position, kind, phase)
        keys = self._keys(self.position, self.kind, self.phase)
        order = np.append(keys.argsort(kind="stable"), NOT_FOUND)
        found = order[np.searchsorted(keys[order[:-1]], wanted)]
        return np.where(np.append(keys, -1)[found] == wanted, found, NOT_FOUND)

    def introns(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """(introns, 2) the donor and acceptor of each distinct span, in every possible phase."""
        found = [np.zeros((0, 2), int)]
        if len(start):
            start, end = np.unique([start, end], axis=1)[:, :, None]
            for donor, acceptor in self.grammar.splice_pairs:
                donors = self.find(start, donor, np.arange(3))
                acceptors = self.find(end, acceptor, np.arange(3))
                pairs = np.dstack([donors, acceptors])
                found.append(pairs[(pairs != NOT_FOUND).all(axis=2)])
        return np.concatenate(found)

    def _keys(
        self, position: np.ndarray, kind: np.ndarray | int, phase: np.ndarray | int
    ) -> np.ndarray:
        return (np.asarray(position, np.int64) * len(self.grammar.kinds) + kind) * 3 + phase


def no_flags(shape: int | tuple[int, ...], grammar: Grammar) -> np.ndarray:
    """Zeros that have room for a bit for each signal."""
    return np.zeros(shape, np.uint8 if len(grammar.signals) <= 8 else np.uint16)


def signal_flags(bases: np.ndarray, grammar: Grammar) -> np.ndarray:
    """For each position, bit `kind` is set if a motif of that signal is there.

    The first and last three positions have no flags.
    """
    flags = no_flags(len(bases), grammar)
    places, wanted, bits = _motif_table(grammar)
    _flag_motifs(bases, places, wanted, bits, flags[MOTIF_REACH:-MOTIF_REACH])
    return flags


@cache
def _motif_table(grammar: Grammar) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each motif, three places, the bases that must be there, and its signal's bit.

    A shorter motif repeats some of its places.
    """
    places = []
    wanted = []
    bits = []
    for kind, signal in enumerate(grammar.signals):
        for motif in signal.motifs:
            places.append(MOTIF_REACH + signal.offset + np.resize(range(len(motif)), 3))
            wanted.append(np.resize(encode(motif), 3))
            bits.append(1 << kind)
    return np.array(places), np.array(wanted), np.array(bits, no_flags(0, grammar).dtype)


@lean_kernel
def _flag_motifs(
    bases: np.ndarray, places: np.ndarray, wanted: np.ndarray, bits: np.ndarray, flags: np.ndarray
) -> None:
    for start in range(0, len(flags), _BLOCK):
        block = flags[start : start + _BLOCK]
        for motif in range(len(bits)):
            first = bases[start + places[motif, 0] :]
            second = bases[start + places[motif, 1] :]
            third = bases[start + places[motif, 2] :]
            first_base = wanted[motif, 0]
            second_base = wanted[motif, 1]
            third_base = wanted[motif, 2]
            bit = bits[motif]
            for at in range(len(block)):
                matches = (
                    (first[at] == first_base)
                    & (second[at] == second_base)
                    & (third[at] == third_base)
                )
                block[at] |= bit * matches
