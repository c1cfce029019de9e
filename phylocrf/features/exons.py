"""Whether a whole candidate exon exists in the informants."""

from dataclasses import dataclass

import numpy as np

from phylocrf.features.base import INFORMANTS
from phylocrf.features.conservation import ABSENT, KEPT, signal_states
from phylocrf.features.tables import ExonTable, combine, digits
from phylocrf.features.ties import Part
from phylocrf.features.view import Indels, View
from phylocrf.jit import lean_kernel

UNSEEN, WHOLE, LOST_BOUNDARY, SHIFTED, STOPPED = STATES = range(5)
_TYPES = 4  # with or without a start codon, and a stop codon
_LENGTHS = np.array([30, 90, 270, 810])
# What is counted before each site: the net length of the indels, how many of them shift the frame,
# and the stop codons in the site's frame.
_NET_LENGTH, _SHIFTS, _STOPS = range(3)


def exon_states(view: View) -> np.ndarray:
    """(clades, exons) the worst thing that befell each candidate exon in each clade."""
    sites = view.candidates
    grammar = sites.grammar
    flags = view.clade_flags(grammar)
    signals = signal_states(view, flags)
    # A stop codon is inside an exon if it straddles its start, and outside if it is its own.
    lookahead = np.select([grammar.opens_exon & ~grammar.is_edge, grammar.is_stop], [3, 0], 1)
    horizon = sites.position + lookahead.astype(np.int32)[sites.kind]

    states = np.empty((len(flags), len(sites.exons)), np.uint8)
    before = np.empty((len(sites), 3), np.int64)
    for clade, indels in enumerate(view.indels):
        _count_indels(sites.position, indels, before)
        _count_stops(sites.position, sites.phase, horizon, flags[clade], grammar.last_stop, before)
        _judge(sites.exons, signals[clade], before, states[clade])
    return states


@lean_kernel
def _count_indels(position: np.ndarray, indels: Indels, before: np.ndarray) -> None:
    passed = net_length = shifts = 0
    for site in range(len(position)):
        while passed < len(indels.position) and indels.position[passed] < position[site]:
            net_length += indels.length[passed]
            shifts += indels.length[passed] % 3 != 0
            passed += 1
        before[site, _NET_LENGTH] = net_length
        before[site, _SHIFTS] = shifts


@lean_kernel
def _count_stops(
    position: np.ndarray,
    phase: np.ndarray,
    horizon: np.ndarray,
    flags: np.ndarray,
    stop: int,
    before: np.ndarray,
) -> None:
    """Those in each site's frame that end before its horizon."""
    counted = in_frame_0 = in_frame_1 = in_frame_2 = 0
    bit = np.uint16(1 << stop)
    for site in range(len(position)):
        here = position[site]
        codons = flags[counted : here - here % 3 - 3]
        for codon in range(len(codons) // 3):
            in_frame_0 += codons[3 * codon] & bit != 0
            in_frame_1 += codons[3 * codon + 1] & bit != 0
            in_frame_2 += codons[3 * codon + 2] & bit != 0
        counted += len(codons)
        frame = (here - phase[site]) % 3
        stops = in_frame_0 if frame == 0 else in_frame_1 if frame == 1 else in_frame_2
        for end in range(counted + frame, horizon[site], 3):
            stops += flags[end] & bit != 0
        before[site, _STOPS] = stops


@lean_kernel
def _judge(exons: np.ndarray, signals: np.ndarray, before: np.ndarray, states: np.ndarray) -> None:
    for exon in range(len(exons)):
        first = exons[exon, 0]
        last = exons[exon, 1]
        # Between two shifts that cancel, the frame is not the target's, so its stops do not count.
        keeps_frame = before[last, _SHIFTS] == before[first, _SHIFTS]
        if signals[first] == ABSENT or signals[last] == ABSENT:
            states[exon] = UNSEEN
        elif (before[last, _NET_LENGTH] - before[first, _NET_LENGTH]) % 3:
            states[exon] = SHIFTED
        elif keeps_frame and before[last, _STOPS] > before[first, _STOPS]:
            states[exon] = STOPPED
        else:
            states[exon] = WHOLE if signals[first] == signals[last] == KEPT else LOST_BOUNDARY


@dataclass(frozen=True, eq=False)
class WholeExons(ExonTable):
    """Both boundaries and an open frame in each clade, by the exon's type and length."""

    name = "whole_exons"
    source = INFORMANTS

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, len(STATES) ** len(self.setting.groups), _TYPES, len(_LENGTHS) + 1

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        _, code, exon_type, size = axes
        parts = {"jointly": Part(0.2, (code - 1,))}
        for clade, state in enumerate(digits(code, len(STATES), len(self.setting.groups))):
            parts[f"type{clade}"] = Part(0.3, (state - 1, exon_type))
            parts[f"length{clade}"] = Part(0.2, (state - 1, exon_type, size))
        return parts

    def prepare(self, view: View) -> np.ndarray:
        sites = view.candidates
        grammar = sites.grammar
        first, last = sites.exons.T
        exon_type = 2 * grammar.is_start[sites.kind[first]] + grammar.is_stop[sites.kind[last]]
        size = np.searchsorted(_LENGTHS, sites.position[last] - sites.position[first])
        states = combine(exon_states(view), len(STATES))
        code = (states * _TYPES + exon_type) * (len(_LENGTHS) + 1) + size
        return code.astype(np.uint16)[None]
