"""Counting the transitions and lengths of known genes."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from phylocrf.data.gene import Transcript
from phylocrf.data.grammar import Frame, Grammar
from phylocrf.data.layout import FREE, GeneLayout, LabelCounts
from phylocrf.genefinder.parses import Parse

# For each state, the share of its lengths that get scores of their own, and the most such lengths
# that it is cheap to visit.
_GAP_BOUND = (0.75, 1500)
_EXON_BOUND = (0.98, 4000)
_OTHER_BOUND = (0.99, 2000)


def count_labels(
    parses: Sequence[Parse], layout: GeneLayout, bases: int, others: Sequence[Transcript] = ()
) -> LabelCounts:
    """Count in whole genes that do not overlap, on sequence of so many bases.

    `others` are further genes, of which only the places are trusted.
    """
    grammar = layout.grammar
    uses = np.zeros(layout.transitions)
    lengths: list[list[int]] = [[] for _ in layout.segment_types]
    bases_in: Counter[str] = Counter()
    for parse in parses:
        sites = parse.sites(parse.gene.end)
        for site in sites:
            uses[layout.signal_transition(site.kind, site.phase)] += 1
        for first, last in pairwise(sites):
            segment_type = layout.segment_type(first.kind, last.kind)
            assert segment_type is not None
            lengths[segment_type].append(last.position - first.position)
            bases_in[grammar.kinds[first.kind].to_state] += last.position - first.position

    genes = sorted([*(parse.gene for parse in parses), *others], key=lambda gene: gene.region)
    for left, right in pairwise(genes):
        if left.sequence == right.sequence and right.start > left.end:
            gap_type = layout.gap_type(left.strand == "-", right.strand == "-")
            lengths[gap_type].append(right.start - left.end)
    between = max(bases - sum(gene.region.length for gene in genes), 0)
    bases_in[grammar.background.name] = between * len(parses) // len(genes)

    chances = np.ones(layout.transitions)
    _count_signal_chances(layout, bases_in, uses, chances)
    _count_stays(layout, bases_in, uses, chances)
    _count_edges(layout, bases_in, uses, chances)
    uses[FREE] = 1
    return LabelCounts(uses, chances, [np.array(found, int) for found in lengths])


def with_bounds(layout: GeneLayout, label_counts: LabelCounts) -> Grammar:
    """Give scores of their own to the lengths that are common."""
    grammar = layout.grammar
    rules = {grammar.background: _GAP_BOUND, grammar.exon: _EXON_BOUND}
    bounds = {}
    for state in layout.scored_states:
        share, most = rules.get(state, _OTHER_BOUND)
        types = zip(layout.segment_types, label_counts.lengths, strict=True)
        tail = layout.tail_type(state)
        lengths = np.concatenate([found for kind, found in types if kind.tail == tail])
        bounds[state.name] = int(min(np.quantile(lengths, share) + 1, most)) if len(lengths) else 1
    return grammar.with_lengths(bounds=bounds)


def _entries(layout: GeneLayout, uses: np.ndarray, state: str) -> np.ndarray:
    """How often a state was entered in each phase."""
    entries = np.zeros(3)
    for kind, signal in enumerate(layout.grammar.signals):
        if signal.to_state == state:
            entries += uses[layout.signal_transitions(kind)]
    return entries


def _count_signal_chances(
    layout: GeneLayout, bases_in: Counter[str], uses: np.ndarray, chances: np.ndarray
) -> None:
    grammar = layout.grammar
    for kind, signal in enumerate(grammar.signals):
        state = grammar.state(signal.from_state)
        if state is grammar.background:
            offered: np.ndarray | float = 2  # one for each strand
        elif state.frame is Frame.READ:
            offered = 1 / 3  # each phase at every third position
        elif state.frame is Frame.HELD:
            entries = _entries(layout, uses, state.name)  # one phase throughout
            offered = entries / max(entries.sum(), 1)
        else:
            offered = 1
        chances[layout.signal_transitions(kind)] = bases_in[state.name] * offered


def _count_stays(
    layout: GeneLayout, bases_in: Counter[str], uses: np.ndarray, chances: np.ndarray
) -> None:
    for scored in layout.scored_states:
        names = [state.name for state in layout.grammar.states if state.role == scored.name]
        bases = sum(bases_in[name] for name in names)
        segments = sum(_entries(layout, uses, name).sum() for name in names)
        uses[layout.stay(scored)] = max(bases - segments, 0)
        chances[layout.stay(scored)] = bases


def _count_edges(
    layout: GeneLayout, bases_in: Counter[str], uses: np.ndarray, chances: np.ndarray
) -> None:
    """A sequence can end anywhere, so the odds are those of the label, split over both ends."""
    grammar = layout.grammar
    for kind in np.flatnonzero(grammar.is_edge).tolist():
        edge = grammar.kinds[kind]
        (state,) = {edge.from_state, edge.to_state} - {grammar.background.name}
        in_each_label = bases_in[state] / (2 * grammar.phases[kind])
        uses[layout.signal_transitions(kind)] = np.sqrt(in_each_label * bases_in.total())
        chances[layout.signal_transitions(kind)] = bases_in.total()
