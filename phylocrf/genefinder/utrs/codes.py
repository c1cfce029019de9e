"""What is known of each UTR that a gene could have, as codes into a table of weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import encode, kmer_codes
from phylocrf.data.gene import introns_between
from phylocrf.genefinder.utrs.flanks import STEP, Flanks, Placed, Splicing

LEVELS = 32  # of each measure; 0 means that it does not apply
KMER = 5
INWARD = 14  # steps of sequence that are read before an end
OFFSETS = 24  # and in all

# The rows of the table. Those that are numbered have one for each class of expression.
MEASURES = (
    *("length", "spliced_length", "last_exon", "start_codons"),
    *("to_tandem", "to_opposite", "share_of_gap", "retained"),
    *("intron_reads", "intron_to_gene", "intron_to_rivals", "intron_length", "exon_before"),
    *("intron_spans_gene", "intron_rank"),
    *(f"{name}{n}" for name in ("inside", "outside", "beyond", "drop", "holes") for n in range(3)),
)
_ROWS = {name: row for row, name in enumerate(MEASURES)}
_EXPRESSION = np.array([1.5, 8.0])  # times the median depth; where the higher classes begin
_FAR = 2**40


class Choices(NamedTuple):
    """Every end of every splicing."""

    of_ends: np.ndarray  # (slots, ends) cells of the table
    of_splicings: np.ndarray  # (slots, splicings) likewise
    kmers: np.ndarray  # (steps, STEP) those round the ends, splicing by splicing
    first_step: np.ndarray  # (ends,) the first of the OFFSETS steps that each reads
    splicing: np.ndarray  # (ends,) the number of each one's splicing


def describe(flanks: Flanks, splicings: Sequence[Splicing]) -> Choices:
    gene, start, count = np.array([(each.gene, each.start, each.ends) for each in splicings]).T
    splicing = np.repeat(np.arange(len(count)), count)
    first_end = count.cumsum() - count
    last_exon = (np.arange(len(splicing)) - first_end[splicing] + 1) * STEP
    ends = _Ends(gene[splicing], start[splicing], start[splicing] + last_exon)

    introns = np.full((len(flanks.side.choices), len(splicings)), -1)
    for number, each in enumerate(splicings):
        introns[: len(each.introns), number] = each.introns
    gene_reads = _gene_reads(flanks)
    of_introns, inner_length = _intron_cells(flanks, gene, introns, gene_reads)
    is_spliced = introns[0, splicing] >= 0
    length = _log_level(inner_length[splicing] + last_exon, STEP, per_doubling=3)
    of_ends = [
        _cells("length", length * ~is_spliced),
        _cells("spliced_length", length * is_spliced),
        _cells("last_exon", _log_level(last_exon, STEP, per_doubling=3) * is_spliced),
        _cells("start_codons", _start_codons(flanks, ends)),
        _cells("retained", _retained(flanks, ends, gene_reads)),
        *_neighbour_cells(flanks, ends),
        *_coverage_cells(flanks, ends),
    ]

    steps = count + OFFSETS - 1
    first_step = steps.cumsum() - steps
    step_starts = np.repeat(start + (1 - INWARD - first_step) * STEP, steps)
    step_starts += np.arange(len(step_starts)) * STEP
    places = step_starts[:, None] + np.arange(STEP)
    return Choices(
        of_ends=np.array(of_ends),
        of_splicings=np.array(of_introns),
        kmers=kmer_codes(flanks.bases, KMER).take(places, mode="clip"),
        first_step=np.arange(len(splicing)) + (first_step - first_end)[splicing],
        splicing=splicing,
    )


class _Ends(NamedTuple):
    gene: np.ndarray
    start: np.ndarray  # of the last exon
    end: np.ndarray


def _cells(measure: str, level: np.ndarray, row_offset: np.ndarray | int = 0) -> np.ndarray:
    return ((_ROWS[measure] + row_offset) * LEVELS + level).astype(np.uint16)


def _log_level(amount: np.ndarray, least: float | np.ndarray, per_doubling: float) -> np.ndarray:
    """1 for `least` or less."""
    doublings = np.log2(np.maximum(amount / least, 1), dtype=np.float32)
    return np.minimum(1 + (per_doubling * doublings).astype(np.int16), LEVELS - 1)


def _start_codons(flanks: Flanks, ends: _Ends) -> np.ndarray:
    """A 5' UTR has few, since translation would begin there."""
    codon = kmer_codes(encode("ATG"[:: -1 if flanks.side.is_upstream else 1]), 3)[0]
    before = np.append(0, np.cumsum(kmer_codes(flanks.bases, 3) == codon, dtype=np.int32))
    return np.minimum(before[ends.end] - before[ends.start], 12)


def _gene_reads(flanks: Flanks) -> np.ndarray:
    """For each gene, the median reads of its coding introns that have any, or 0."""
    starts, ends, reads = (column.tolist() for column in flanks.junctions)
    known = dict(zip(zip(starts, ends, strict=True), reads, strict=True))
    medians = []
    for gene in flanks.genes:
        introns = introns_between(gene.exons)
        found = sorted(known[intron] for intron in introns if intron in known)
        medians.append(found[len(found) // 2] if found else 0.0)
    return np.array(medians)


def _intron_cells(
    flanks: Flanks, gene: np.ndarray, introns: np.ndarray, gene_reads: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Also the length of each splicing's exons before the last. -1 in `introns` is for none."""
    junctions = flanks.junctions
    start, end, reads, share = (np.append(column, 1) for column in (*junctions, junctions.shares()))
    of_gene = gene_reads[gene]
    next_gene = _next_starts(flanks.others, start)
    edge = np.array([each.exons[-1][1] for each in flanks.genes])[gene]
    inner_length = np.zeros(len(gene), int)
    cells = []
    for rank, intron in enumerate(introns, 1):
        exon = (start[intron] - edge) * (intron >= 0)
        relative = _log_level(reads[intron] / np.maximum(of_gene, 1e-3), 2**-8, per_doubling=2)
        levels = {
            "intron_reads": _log_level(reads[intron], 1, per_doubling=1),
            "intron_to_gene": relative * (of_gene > 0),
            "intron_to_rivals": _log_level(share[intron], 2**-7, per_doubling=2),
            "intron_length": _log_level(end[intron] - start[intron], 32, per_doubling=2),
            "exon_before": _log_level(exon, 4, per_doubling=2),
            "intron_spans_gene": next_gene[intron] < end[intron],
            "intron_rank": 8 * rank,
        }
        cells += [_cells(name, level * (intron >= 0)) for name, level in levels.items()]
        inner_length += exon
        edge = end[intron]
    return cells, inner_length


def _retained(flanks: Flanks, ends: _Ends, gene_reads: np.ndarray) -> np.ndarray:
    """The reads of the junctions that begin in the last exon, against those of the gene."""
    junctions = flanks.junctions
    before = np.append(0, np.cumsum(junctions.reads))
    first, last = junctions.start.searchsorted([ends.start, ends.end])
    relative = (before[last] - before[first]) / np.maximum(gene_reads, 2)[ends.gene]
    return _log_level(relative, 2**-6, per_doubling=1) * (first < last)


def _next_starts(genes: Sequence[Placed], positions: np.ndarray) -> np.ndarray:
    """Where the next coding exon begins."""
    starts = np.sort([_FAR, *(start for gene in genes for start, _ in gene.exons)])
    return starts[starts.searchsorted(positions)]


def _neighbour_cells(flanks: Flanks, ends: _Ends) -> list[np.ndarray]:
    tandem = _next_starts(flanks.others, ends.start)
    opposite = _next_starts(flanks.opposite, ends.start)
    gap = np.minimum(tandem, opposite) - ends.start
    share = np.minimum(1 + 20 * (ends.end - ends.start) // np.maximum(gap, 1), 24)
    ahead = opposite - ends.end
    # A UTR may run into a gene on the other strand, which the first levels are for.
    to_opposite = 8 + np.sign(ahead) * np.minimum(
        _log_level(abs(ahead), 25, 1.5), 7 + 7 * (ahead > 0)
    )
    return [
        _cells("to_tandem", np.minimum(_log_level(tandem - ends.end, 25, per_doubling=2), 16)),
        _cells("to_opposite", to_opposite),
        _cells("share_of_gap", share * (gap < 2 * flanks.side.longest_exon)),
    ]


def _coverage_cells(flanks: Flanks, ends: _Ends) -> list[np.ndarray]:
    """Depths are taken against that of the gene's nearest coding bases, where those have reads."""
    length = len(flanks.bases)
    items = flanks.coverage
    edges = np.clip(np.append(items.start, items.end), 0, length)
    depth = np.bincount(edges, np.append(items.score, -items.score), length + 1).cumsum()
    total = np.append(0, depth.cumsum())
    holes = np.append(0, np.cumsum(depth < 1e-6, dtype=np.int32))

    def mean(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return (total.take(end, mode="clip") - total.take(start, mode="clip")) / (end - start)

    start, end = np.array([gene.exons[-1] for gene in flanks.genes]).T
    of_gene = mean(np.maximum(start, end - 500), end)
    expression = np.digitize(of_gene, _EXPRESSION)[ends.gene]
    is_covered = (of_gene > 0.1)[ends.gene]
    if not is_covered.any():
        return [np.zeros(len(ends.end), np.uint16)] * 5
    floor = np.maximum(of_gene, 0.1)[ends.gene] / 128
    inside = mean(np.maximum(ends.end - 60, ends.start), ends.end)
    outside = mean(ends.end, ends.end + 60)
    levels = {
        "inside": _log_level(inside, floor, per_doubling=1.5),
        "outside": _log_level(outside, floor, per_doubling=1.5),
        "beyond": _log_level(mean(ends.end + 60, ends.end + 300), floor, per_doubling=1.5),
        "drop": _log_level((inside + floor) / (outside + floor), 2**-4, per_doubling=2),
        "holes": _log_level(holes[ends.end] - holes[ends.start], 8, per_doubling=2),
    }
    return [_cells(f"{name}0", level * is_covered, expression) for name, level in levels.items()]
