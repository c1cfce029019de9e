"""Finding, very quickly, the sites that lie on some nearly best parse under a small model.

This is Viterbi in both directions on a relaxed grammar: exons have no length model, split codons
are not checked, and introns stop at assembly gaps. Content is cumulative, so a parse scores the
sum of its sites' *gains* plus its introns' durations, whichever way it is read.
"""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from phylocrf.data import candidates as sites
from phylocrf.data.candidates import EXON_OUT, INTRON_OUT, STOP
from phylocrf.genefinder.grammar import SIDES
from phylocrf.jit import lean_kernel

KMER = 6
STRIDE, LOOKUPS = 4, 6  # a signal's score is read from this many k-mers, this far apart

_BETWEEN, _EXON, _INTRON = range(3)
_SIDES = np.array(
    [
        [("intergenic", "exon", "intron").index(side) for side in SIDES[kind]]
        for kind in range(sites.KINDS)
    ]
)
_BLOCK = 1024


class Sieve(NamedTuple):
    content: np.ndarray  # (k-mers, 4) intron and the codon positions, less intergenic
    signal: np.ndarray  # (kinds, LOOKUPS, k-mers)
    first_offset: np.ndarray  # (kinds,) where the first of a signal's k-mers ends
    least_signal: np.ndarray  # (kinds,) weaker sites are dropped at once
    transition: np.ndarray  # (kinds, phases); -inf for a phase that cannot occur
    # By length; entry 0 is for all lengths beyond the table, and too short a length has -inf.
    intron: np.ndarray


class Scored(NamedTuple):
    """The sites of one strand."""

    position: np.ndarray
    kind: np.ndarray
    gain: np.ndarray  # (sites, phases)


def score_sites(
    sieve: Sieve, position: np.ndarray, kind: np.ndarray, kmers: np.ndarray, forced: np.ndarray
) -> Scored:
    """Drop the weak sites, unless `forced` has their bit set. Overwrites `position` and `kind`."""
    signal = np.empty(len(position), np.float32)
    count = _score_signals(sieve, position, kind, kmers, forced, signal)
    scored = Scored(position[:count], kind[:count], np.empty((count, 3)))
    _add_content(sieve, scored, signal, kmers, _SIDES, np.empty((_BLOCK, 4)))
    return scored


def find_slack(sieve: Sieve, strands: Sequence[Scored], length: int) -> list[np.ndarray]:
    """For each strand, (sites, phases) how far the best parse through a site is below the best."""
    plus, minus = strands
    both = Scored(*map(np.concatenate, zip(plus, minus, strict=True)))
    order = np.empty(len(both.kind), np.uint32)
    _interleave(both.position, len(plus.kind), length, order)
    through = both.gain.copy()
    state, waiting = np.empty((2, 3, 3)), np.empty((2, len(order), 4))
    for rightward in (True, False):
        state[:] = -inf
        best = _sweep(
            both,
            order,
            len(plus.kind),
            rightward,
            sieve.intron,
            _SIDES,
            state,
            waiting,
            np.zeros((2, 2), int),
            through,
        )
    return np.split(np.subtract(best, through, out=through), [len(plus.kind)])


@lean_kernel
def _score_signals(
    sieve: Sieve,
    position: np.ndarray,
    kind: np.ndarray,
    kmers: np.ndarray,
    forced: np.ndarray,
    signal: np.ndarray,
) -> int:
    count = np.uint64(0)
    for site in range(len(position)):
        here, own = position[site], kind[site]
        first, score = np.uint64(here + sieve.first_offset[own]), np.float32(0)
        for lookup in range(LOOKUPS):
            score += sieve.signal[own, lookup, kmers[first + np.uint64(STRIDE * lookup)]]
        position[count], kind[count], signal[count] = here, own, score
        count += np.uint64(
            (score >= sieve.least_signal[own]) | (forced[np.uint32(here)] >> own & 1)
        )
    return int(np.int64(count))


@lean_kernel
def _add_content(
    sieve: Sieve,
    scored: Scored,
    signal: np.ndarray,
    kmers: np.ndarray,
    sides: np.ndarray,
    sums: np.ndarray,
) -> None:
    # The content so far of an intron, and of the frames that are now in phase 0, 1 and 2.
    intron = zero = one = two = 0.0
    site = np.uint64(0)
    for start in range(0, len(kmers), _BLOCK):
        block = kmers[start : start + _BLOCK]
        for at in range(len(block)):
            sums[at, 0], sums[at, 1], sums[at, 2], sums[at, 3] = zero, one, two, intron
            own = sieve.content[block[at]]
            intron, one, two, zero = intron + own[0], zero + own[1], one + own[2], two + own[3]
        while site < np.uint64(len(scored.kind)) and scored.position[site] < start + _BLOCK:
            kind, before = scored.kind[site], sums[np.uint64(scored.position[site] - start)]
            ends_exon = (sides[kind, 0] == _EXON) - (sides[kind, 1] == _EXON)
            ends_intron = (sides[kind, 0] == _INTRON) - (sides[kind, 1] == _INTRON)
            common = signal[site] + ends_intron * before[3]
            for phase in range(3):
                scored.gain[site, phase] = (
                    common + sieve.transition[kind, phase] + ends_exon * before[phase]
                )
            site += np.uint64(1)


@lean_kernel
def _interleave(position: np.ndarray, on_plus: int, length: int, order: np.ndarray) -> None:
    plus, minus = 0, len(position) - 1
    for place in range(len(order)):
        is_minus = (plus == on_plus) | (
            (minus >= on_plus) & (length - position[minus] < position[min(plus, minus)])
        )
        order[place] = minus if is_minus else plus
        plus, minus = plus + 1 - is_minus, minus - is_minus


@lean_kernel
def _sweep(
    scored: Scored,
    order: np.ndarray,
    on_plus: int,
    rightward: bool,
    intron: np.ndarray,
    sides: np.ndarray,
    state: np.ndarray,
    waiting: np.ndarray,
    queue: np.ndarray,
    through: np.ndarray,
) -> float:
    """Add to `through` the best score of reaching each site, and return the best of all.

    state[strand, _EXON] is by frame and state[strand, _INTRON] by phase. The latter holds only
    long introns: the others are in waiting[strand], from queue[strand, 0] to queue[strand, 1].
    """
    between = 0.0
    for place in range(len(order)):
        site = order[place] if rightward else order[len(order) - 1 - place]
        strand, kind, here = np.uint8(site >= on_plus), scored.kind[site], scored.position[site]
        downstream = np.uint8(rightward != strand)  # whether this strand is read from 5' to 3'
        source, sink = sides[kind, 1 - downstream], sides[kind, downstream]
        exons, tails, recent = state[strand, _EXON], state[strand, _INTRON], waiting[strand]
        first = np.uint32(here) % np.uint32(3)
        frames = (
            first,
            np.uint32(first - 1 if first else 2),
            np.uint32(first + 1 if first < 2 else 0),
        )

        if source == _EXON:
            zero, one, two = exons[frames[0]], exons[frames[1]], exons[frames[2]]
        elif source == _INTRON:
            zero, one, two = tails[0], tails[1], tails[2]
            for entry in range(np.uint64(queue[strand, 0]), np.uint64(queue[strand, 1])):
                length = np.uint64(abs(here - recent[entry, 3]))
                is_long = length >= np.uint64(len(intron))
                duration = intron[np.uint64(0) if is_long else max(length, np.uint64(1))]
                zero = max(zero, recent[entry, 0] + duration)
                one = max(one, recent[entry, 1] + duration)
                two = max(two, recent[entry, 2] + duration)
                tails[0] = zero if is_long else tails[0]
                tails[1] = one if is_long else tails[1]
                tails[2] = two if is_long else tails[2]
                queue[strand, 0] += is_long
        else:
            zero = one = two = between
        through[site, 0] += zero
        through[site, 1] += one
        through[site, 2] += two
        zero, one, two = (
            zero + scored.gain[site, 0],
            one + scored.gain[site, 1],
            two + scored.gain[site, 2],
        )

        # Nothing passes a stop codon in its frame, or the end of the known sequence.
        if kind == STOP:
            exons[first] = -inf
        elif kind == EXON_OUT:
            exons[0] = exons[1] = exons[2] = -inf
        elif kind == INTRON_OUT:
            tails[0] = tails[1] = tails[2] = -inf
            queue[strand, 0] = queue[strand, 1]

        if sink == _EXON:
            exons[frames[0]] = max(exons[frames[0]], zero)
            exons[frames[1]] = max(exons[frames[1]], one)
            exons[frames[2]] = max(exons[frames[2]], two)
        elif sink == _INTRON:
            slot = recent[queue[strand, 1]]
            slot[0], slot[1], slot[2], slot[3] = zero, one, two, here
            queue[strand, 1] += 1
        else:
            between = max(between, zero, one, two)
    return between
