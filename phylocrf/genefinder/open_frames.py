"""Open reading frames, which show where genes are without any model."""

from dataclasses import replace

import numpy as np

from phylocrf.data.alphabet import GAP, UNKNOWN, kmer_codes, reverse_complement
from phylocrf.data.candidates import NOT_FOUND
from phylocrf.data.gene import Transcript
from phylocrf.data.grammar import Grammar
from phylocrf.data.region import Region
from phylocrf.data.window import Window
from phylocrf.genefinder.sites import ASSEMBLY_GAP, find_sites, make_candidates

_BY_CHANCE = 1e-4  # how often a frame of random codons may stay open for a long frame's length


def long_open_frames(window: Window, grammar: Grammar) -> list[Transcript]:
    """Those that are too long for chance, given the window's stop codons, and mostly unmasked."""
    known = window.target[window.target < UNKNOWN]
    stops = grammar.code.is_stop[kmer_codes(known, 3)].sum()
    stop_share = min(max(stops, 1) / max(len(known), 2), 0.1)
    shortest = 3 * int(np.log(_BY_CHANCE) / np.log1p(-stop_share))
    frames = open_reading_frames(window.target, grammar, shortest)
    return [frame for frame in frames if window.masked[frame.start : frame.end].mean() <= 0.5]


def placed_in(region: Region, frame: Transcript) -> Transcript:
    """A frame that was found in a region's bases, in its sequence's coordinates."""
    return replace(frame.shifted(region.start), sequence=region.sequence)


def open_reading_frames(bases: np.ndarray, grammar: Grammar, shortest: int) -> list[Transcript]:
    """On both strands, each stop codon with its farthest start, if that makes `shortest` bases."""
    padded = np.pad(bases, ASSEMBLY_GAP, constant_values=GAP)
    plus = _forward_frames(padded, grammar, shortest)
    minus = _forward_frames(reverse_complement(padded), grammar, shortest)
    both = [*plus, *(orf.mirrored(len(padded)) for orf in minus)]
    return sorted((orf.shifted(-ASSEMBLY_GAP) for orf in both), key=lambda orf: orf.exons)


def _forward_frames(bases: np.ndarray, grammar: Grammar, shortest: int) -> list[Transcript]:
    sites = find_sites(bases, grammar)
    keep = (grammar.is_start | grammar.is_stop)[sites.kind].view(np.uint8)
    candidates = make_candidates(sites, grammar, keep)
    lengths = candidates.reach - candidates.position
    # A frame that runs into an edge can end on another frame's stop codon.
    is_long = grammar.is_start[candidates.kind] & (lengths >= shortest) & (lengths % 3 == 0)
    ends, farthest = np.unique(candidates.reach[is_long], return_index=True)
    starts = candidates.position[is_long][farthest]
    is_closed = candidates.find(ends, grammar.last_stop, 0) != NOT_FOUND
    spans = zip(starts[is_closed].tolist(), ends[is_closed].tolist(), strict=True)
    return [Transcript("", "+", (span,)) for span in spans]
