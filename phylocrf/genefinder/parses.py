"""From paths to genes, and from genes to the labels that training needs."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from phylocrf.crf.semimarkov import Inference
from phylocrf.data import candidates as sites
from phylocrf.data.alphabet import reverse_complement
from phylocrf.data.gene import Transcript
from phylocrf.data.layout import Census
from phylocrf.data.region import Region
from phylocrf.data.window import spaced_offsets
from phylocrf.genefinder import grammar as rules
from phylocrf.genefinder.grammar import CODON, INTERGENIC, INTRON, PER_STRAND, PLUS, Grammar


def genes_on_path(
    grammar: Grammar,
    inference: Inference,
    path: np.ndarray,
    bases: np.ndarray,
    regions: Sequence[Region],
) -> list[list[Transcript]]:
    """The genes along some junctions, with their posteriors, for each region of a joined window."""
    lattice, offsets = (
        inference.decoder.lattice,
        spaced_offsets([region.length for region in regions]),
    )
    shares, visits = inference.shares(path[:-1], path[1:]), inference.usage.junction[path]
    each = np.minimum(shares * visits[1:], 1).tolist()
    position, labels = lattice.position[path], lattice.syntax.opens[lattice.kind[path]]
    between = np.flatnonzero(labels <= INTERGENIC)
    shares[between[:-1]] = 1
    whole = np.minimum(np.multiply.reduceat(shares, between[:-1]) * visits[between[1:]], 1).tolist()
    owner = np.searchsorted(offsets, position[between[1:]]) - 1
    kinds = [grammar.kinds[kind] for kind in lattice.kind[path].tolist()]
    closes_exon, position = (
        grammar.tables.closes_exon[lattice.kind[path]].tolist(),
        position.tolist(),
    )
    strands = bases.tobytes(), reverse_complement(bases).tobytes()

    found, codons = [], []
    for (before, last), probability, number in zip(
        pairwise(between.tolist()), whole, owner.tolist(), strict=True
    ):
        ends = [index for index in range(before + 1, last + 1) if closes_exon[index]]
        if not ends:
            continue
        spans, strand = [(position[end - 1], position[end]) for end in ends], kinds[last].strand
        head, tail = (kinds[ends[0] - 1], kinds[ends[-1]])[:: 1 if strand == PLUS else -1]
        read = spans if strand == PLUS else [(-end, -start) for start, end in spans[::-1]]
        coding = b"".join([strands[strand][start:end] for start, end in read])[-head.phase % 3 :]
        found.append((ends, spans, head, tail, probability, number))
        codons.append(coding[: len(coding) // 3 * 3])

    # One call for all the genes: a call for each would cost more than the translation.
    acids, at = grammar.code.translate(np.frombuffer(b"".join(codons), np.uint8)), 0
    genes: list[list[Transcript]] = [[] for _ in regions]
    for (ends, spans, head, tail, probability, number), coding in zip(found, codons, strict=True):
        if protein := acids[at : (at := at + len(coding) // 3)].removesuffix("*"):
            shift = regions[number].start - int(offsets[number])
            gene = Transcript(
                regions[number].sequence,
                "+-"[head.strand],
                tuple([(start + shift, end + shift) for start, end in spans]),
                phase=-head.phase % 3,
                has_start=head.site == sites.START,
                has_stop=tail.site == sites.STOP,
                probability=probability,
                exon_probabilities=tuple([each[end - 1] for end in ends]),
                protein=protein,
            )
            genes[number].append(gene)
    return genes


def paint_genes(classes: np.ndarray, genes: Iterable[Transcript]) -> None:
    """Write each position's content class. Genes may reach beyond the array."""
    for gene in genes:
        minus = gene.strand == "-"
        classes[max(gene.start, 0) : max(gene.end, 0)] = INTRON + PER_STRAND * minus
        for (start, end), phase in zip(gene.exons, gene.phases, strict=True):
            inside = np.arange(max(start, 0), min(end, len(classes)))
            read = end - 1 - inside if minus else inside - start
            classes[inside] = CODON + PER_STRAND * minus + (read - phase) % 3


def signals_of(gene: Transcript) -> list[tuple[int, int, int]]:
    """The position, kind and phase of each site of a plus-strand gene."""
    found = []
    for index, ((start, end), phase) in enumerate(zip(gene.exons, gene.phases, strict=True)):
        is_first, is_last = index == 0, index == len(gene.exons) - 1
        found.append((start, sites.START if is_first else sites.ACCEPTOR, -phase % 3))
        found.append((end, sites.STOP if is_last else sites.DONOR, (end - start - phase) % 3))
    return found


def take_census(genes: Sequence[Transcript], intergenic_bases: int) -> Census:
    """Count transitions and lengths in complete genes that are sorted and do not overlap."""
    uses = np.zeros(rules.TRANSITIONS)
    lengths: list[list[int]] = [[] for _ in range(rules.TERMINAL + 1)]
    for gene in genes:
        signals = signals_of(gene if gene.strand == "+" else gene.mirrored(gene.end))
        for _, kind, phase in signals:
            uses[rules.signal_transition(kind, phase)] += 1
        for (start, first, _), (end, last, _) in pairwise(signals):
            lengths[rules.EXON_TYPES.get((first, last), rules.INTRON_LENGTH)].append(end - start)
    facing = {"+-": rules.CONVERGENT, "-+": rules.DIVERGENT}
    for left, right in pairwise(genes):
        if left.sequence == right.sequence:
            kind = facing.get(left.strand + right.strand, rules.TANDEM)
            lengths[kind].append(right.start - left.end)

    exon_bases = sum(map(sum, lengths[rules.SINGLE :]))
    intron_bases = sum(lengths[rules.INTRON_LENGTH])
    chances = np.ones(rules.TRANSITIONS)
    for stay, bases, segments in (
        (rules.STAY_INTERGENIC, intergenic_bases, len(genes)),
        (rules.STAY_INTRON, intron_bases, len(lengths[rules.INTRON_LENGTH])),
        (rules.STAY_EXON, exon_bases, sum(map(len, lengths[rules.SINGLE :]))),
    ):
        uses[stay], chances[stay] = max(bases - segments, 0), bases
    all_bases = intergenic_bases + exon_bases + intron_bases
    for phase in range(3):
        # An exon offers each phase at a third of its positions; an intron has one phase throughout.
        intron_share = uses[rules.signal_transition(sites.DONOR, phase)] / max(
            len(lengths[rules.INTRON_LENGTH]), 1
        )
        for kind, used, offered in (
            (sites.START, None, 2 * intergenic_bases),
            (sites.STOP, None, exon_bases / 3),
            (sites.DONOR, None, exon_bases / 3),
            (sites.ACCEPTOR, None, intron_bases * intron_share),
            # A sequence can end anywhere: the odds are those of the label, split over both ends.
            (sites.EXON_IN, exon_bases / 6, all_bases),
            (sites.EXON_OUT, exon_bases / 6, all_bases),
            (sites.INTRON_IN, intron_bases / 6, all_bases),
            (sites.INTRON_OUT, intron_bases / 6, all_bases),
        ):
            transition = rules.signal_transition(kind, phase)
            chances[transition] = offered
            if used is not None:
                uses[transition] = np.sqrt(used * offered)
    uses[rules.FREE] = 1
    return Census(uses, chances, [np.array(found, int) for found in lengths])
