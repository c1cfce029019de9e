"""Finding the candidate sites on one strand."""

from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import UNKNOWN
from phylocrf.data.candidates import Candidates, signal_flags
from phylocrf.data.grammar import Grammar
from phylocrf.jit import kernel

ALL_PHASES = 0b111
ASSEMBLY_GAP = 10  # this many unknown bases in a row end the known sequence
_BLOCK = 4096


class Sites(NamedTuple):
    """Sites in order, before they are given phases."""

    position: np.ndarray  # int32
    kind: np.ndarray  # uint8


class _ExonRules(NamedTuple):
    """What the grammar says about the kinds of site that bound an exon."""

    phases: np.ndarray
    opens: np.ndarray
    closes: np.ndarray
    stop: int
    entering: int
    leaving: int
    shortest: int


def known_stretches(bases: np.ndarray) -> np.ndarray:
    """(stretches, 2) the spans between spacers and assembly gaps."""
    edges = np.flatnonzero(np.diff(bases >= UNKNOWN, prepend=True, append=True))
    starts, ends = edges.reshape(-1, 2).T
    if not len(starts):
        return np.zeros((0, 2), int)
    is_gap = starts[1:] - ends[:-1] >= ASSEMBLY_GAP
    return np.column_stack([starts[np.append(True, is_gap)], ends[np.append(is_gap, True)]])


def find_sites(bases: np.ndarray, grammar: Grammar, flags: np.ndarray | None = None) -> Sites:
    """Every signal's motif, and the edges of the known sequence. `flags` saves the scan."""
    if flags is None:
        flags = signal_flags(bases, grammar)
    edges = np.flatnonzero(grammar.is_edge)
    each_signal = (0,) * len(grammar.signals)
    return Sites(*_list_sites(flags, known_stretches(bases), each_signal, edges[::2], edges[1::2]))


def make_candidates(sites: Sites, grammar: Grammar, keep: np.ndarray | None = None) -> Candidates:
    """One candidate for each phase in which a site can be used.

    The sites must include every stop codon and every edge, but `keep` may leave any out: it holds
    a bit for each phase.
    """
    if keep is None:
        keep = np.full(len(sites.kind), ALL_PHASES, np.uint8)
    is_wall = (sites.kind == grammar.last_stop) | (sites.kind >= len(grammar.signals))
    needed = np.flatnonzero((keep > 0) | is_wall)
    rules = _ExonRules(
        phases=grammar.phases,
        opens=grammar.opens_exon,
        closes=grammar.closes_exon,
        stop=grammar.last_stop,
        entering=grammar.kind(f"{grammar.exon.name}_in"),
        leaving=grammar.kind(f"{grammar.exon.name}_out"),
        shortest=grammar.exon.shortest,
    )
    sites = Sites(sites.position.take(needed), sites.kind.take(needed))
    return Candidates(grammar, *_add_phases(sites, keep.take(needed), rules))


def all_candidates(bases: np.ndarray, grammar: Grammar) -> Candidates:
    return make_candidates(find_sites(bases, grammar), grammar)


@kernel
def _list_sites(
    flags: np.ndarray,
    stretches: np.ndarray,
    each_signal: tuple[int, ...],
    entering: np.ndarray,
    leaving: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The number of signals is the length of a tuple, so that it is known to the compiler."""
    room = len(each_signal) * (len(flags) + 1) + 2 * len(entering) * len(stretches)
    position = np.empty(room, np.int32)
    kind = np.empty(room, np.uint8)
    flagged = np.empty(_BLOCK, np.uint32)
    count = np.uint64(0)
    for start, end in stretches:
        for edge in entering:
            position[count] = start
            kind[count] = edge
            count += np.uint64(1)
        # Writing always and advancing on a hit avoids branches that cannot be predicted.
        for block in range(start, end + 1, _BLOCK):
            hits = np.uint64(0)
            for here in range(block, min(block + _BLOCK, end + 1)):
                flagged[hits] = here
                hits += np.uint64(flags[np.uint64(here)] != 0)
            for hit in range(hits):
                found = flags[flagged[hit]]
                for signal in range(len(each_signal)):
                    position[count] = flagged[hit]
                    kind[count] = signal
                    count += np.uint64(found >> signal & 1)
        for edge in leaving:
            position[count] = end
            kind[count] = edge
            count += np.uint64(1)
    return position[:count], kind[:count]


@kernel
def _farthest_ends(sites: Sites, rules: _ExonRules) -> np.ndarray:
    """(sites, frames) where an exon that opens at each site must have ended."""
    farthest = np.empty((len(sites.kind), 3), np.int32)
    next_stop = np.zeros(3, np.int32)
    stop_after_next = np.zeros(3, np.int32)
    for site in range(len(sites.kind) - 1, -1, -1):
        here = sites.position[site]
        if sites.kind[site] == rules.leaving:
            next_stop[:] = here
            stop_after_next[:] = here
        for frame in range(3):
            is_whole = next_stop[frame] >= here + 3
            farthest[site, frame] = next_stop[frame] if is_whole else stop_after_next[frame]
        if sites.kind[site] == rules.stop:
            stop_after_next[here % 3] = next_stop[here % 3]
            next_stop[here % 3] = here
    return farthest


@kernel
def _add_phases(
    sites: Sites, keep: np.ndarray, rules: _ExonRules
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The arrays of `Candidates`."""
    farthest_end = _farthest_ends(sites, rules)
    earliest_start = np.zeros(3, np.int32)  # by frame
    positions = np.empty(3 * len(keep), np.int32)
    kinds = np.empty(3 * len(keep), np.uint8)
    phases = np.empty(3 * len(keep), np.uint8)
    reaches = np.empty(3 * len(keep), np.int32)
    count = 0
    for site in range(len(keep)):
        here = sites.position[site]
        kind = sites.kind[site]
        if kind == rules.entering:
            earliest_start[:] = here
        bounds_exon = rules.opens[kind] | rules.closes[kind]
        for phase in range(rules.phases[kind]):
            frame = (here - phase) % 3
            reach = farthest_end[site, frame] if rules.opens[kind] else earliest_start[frame]
            room = reach - here if rules.opens[kind] else here - reach
            positions[count] = here
            kinds[count] = kind
            phases[count] = phase
            reaches[count] = reach
            count += ((not bounds_exon) | (room >= rules.shortest)) & (keep[site] >> phase & 1)
        if kind == rules.stop:
            earliest_start[here % 3] = here - 2
    return (
        positions[:count].copy(),
        kinds[:count].copy(),
        phases[:count].copy(),
        reaches[:count].copy(),
    )
