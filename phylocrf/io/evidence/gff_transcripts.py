"""The intervals of one transcript, or of one spliced alignment, in GFF."""

import re
from collections.abc import Iterator
from itertools import pairwise

from phylocrf.data.evidence import CODING, INTRON, NO_FRAME, TRANSCRIBED
from phylocrf.data.gene import Span, merge_spans
from phylocrf.io.evidence.file import GENES, EvidenceFile
from phylocrf.io.evidence.gff_groups import Group
from phylocrf.io.evidence.gff_rows import HINT_KINDS, GffRow, Role
from phylocrf.io.evidence.intervals import Interval, Phases, SplicedParts, frame_of

_PROTEIN_ALIGNER = re.compile(
    r"protein2|protein_gff|miniprot|blastx|tblastn|wise|diamond", re.IGNORECASE
)
_UNSPLICED_ALIGNER = re.compile(r"^(ncbi.?|wu.?)?t?blast|diamond", re.IGNORECASE)
_GENE_FINDER = re.compile(r"snap|augustus|genemark|fgenesh|glimmer|^evm|^pred_gff", re.IGNORECASE)
_OPERATION = re.compile(r"([MDN])(\d{1,15})")  # those that advance along the genome
_LARGEST_QUERY_GAP = 10  # residues that may be unaligned, or aligned twice, across an intron


def group_intervals(group: Group, file: EvidenceFile) -> list[Interval]:
    """Rows that give nothing are counted as unused."""
    if not group.parent and group.parts and group.parts[0].is_unnamed:
        return [hint_interval(row, file) for row in group.parts]
    coding = group.having(Role.CDS)
    exons = group.having(Role.EXON)
    matches = group.having(Role.MATCH, Role.MATCH_PART)
    if coding:
        # GMAP adds an open reading frame to a transcript's alignment.
        is_aligned_transcript = bool(exons and exons[0].query) and not _is_protein(exons, group)
        intervals = list(_gene(group, file, with_introns=not is_aligned_transcript))
        used = [*coding, *group.having(Role.STOP)]
        if is_aligned_transcript:
            intervals += _blocks(exons, group).as_transcript()
            used += exons
    elif exons:
        intervals = list(_exons(exons, group, file))
        used = exons
    elif matches:
        intervals = list(_matches(matches, group, file))
        used = matches
    else:
        intervals = []
        used = []

    introns = {(found.start, found.end) for found in intervals if found.kind == INTRON}
    used_lines = {row.line_number for row in used}
    for row in group.parts:
        if row.line_number in used_lines or (row.role == Role.INTRON and row.span in introns):
            continue
        # A coding transcript's exons say all that these rows could.
        if row.role in (Role.INTRON, Role.START, Role.STOP) and not coding:
            intervals.append(hint_interval(row, file))
        else:
            file.tally.unused[row.type] += 1
    if group.parent and not group.parts:
        file.tally.unused[group.parent.type] += 1
    return intervals


def hint_interval(row: GffRow, file: EvidenceFile) -> Interval:
    """For a row that stands for itself."""
    row_type = row.type.lower()
    is_framed = row_type in ("cds", "cdspart", "cp")
    frame = frame_of(row.span, row.strand, row.phase) if is_framed else NO_FRAME
    score = 1.0 if row.score is None else row.score
    file.tally.records["hints"] += 1
    return Interval(row.sequence, *row.span, row.strand, HINT_KINDS[row_type], frame, score)


def _blocks(rows: list[GffRow], group: Group) -> SplicedParts:
    spans = merge_spans(row.span for row in rows)
    return SplicedParts(rows[0].sequence, _gene_strand(rows[0], group), spans, _score(rows, group))


def _score(rows: list[GffRow], group: Group) -> float:
    """The parent's, or else that of the weakest block."""
    if group.parent and group.parent.score is not None:
        return group.parent.score
    scores = [row.score for row in rows if row.score is not None and row.role != Role.STOP]
    return min(scores, default=1.0)


def _gene_strand(row: GffRow, group: Group) -> int:
    is_antisense = row.is_antisense or (group.parent is not None and group.parent.is_antisense)
    return -row.strand if is_antisense and row.role != Role.CDS else row.strand


def _is_protein(rows: list[GffRow], group: Group) -> bool:
    """Whether the rows are the alignment of a protein."""
    types = f"{rows[0].type} {group.parent.type if group.parent else ''}".lower()
    if "protein_match" in types:
        return True
    if any(word in types for word in ("cdna_", "est_", "expressed_", "nucleotide_match")):
        return False
    if _PROTEIN_ALIGNER.search(rows[0].source):
        return True
    residues = sum(row.query_length for row in rows)
    bases = sum(row.end - row.start for row in rows)
    return 0 < 2 * residues < bases and not any(row.gap for row in rows)


def _gene(group: Group, file: EvidenceFile, with_introns: bool) -> Iterator[Interval]:
    coding = group.having(Role.CDS)
    if not coding[0].strand:
        file.line_number = coding[0].line_number
        raise ValueError("a coding row must have the strand + or -")
    exons = _blocks(coding + group.having(Role.STOP), group)
    stated = _stated_phases(exons, coding)
    if _is_protein(coding, group):
        # An alignment may shift frame, so its phases cannot be counted.
        phases = exons.aligned_phases() if None in stated else stated
        file.tally.records["protein alignments"] += 1
    else:
        phases = _gene_phases(exons, stated, group, file)
        file.tally.records[GENES if with_introns else "transcript alignments"] += 1
    return exons.as_gene(phases) if with_introns else exons.coding_exons(phases)


def _stated_phases(exons: SplicedParts, rows: list[GffRow]) -> Phases:
    """The phase column's, for each exon. An exon with no CDS row is the rest of a stop codon."""
    is_forward = exons.strand > 0
    by_five_prime_end = {row.start if is_forward else row.end: row.phase for row in rows}
    return [
        by_five_prime_end.get(start if is_forward else end, (end - start) % 3)
        for start, end in exons.spans
    ]


def _gene_phases(exons: SplicedParts, stated: Phases, group: Group, file: EvidenceFile) -> Phases:
    """Some programs fill the phase column with zeros, or with the place in the codon."""
    first_phase = stated[:: exons.strand][0]
    if first_phase is None and group.having(Role.START):
        return exons.counted_phases(0)
    if first_phase is None and group.having(Role.STOP):
        return exons.counted_phases(exons.length % 3)
    if first_phase is None:
        return exons.inferred_phases(file.reference)

    counted = exons.counted_phases(first_phase)
    has_whole_codons = (exons.length - first_phase) % 3 == 0
    are_places_in_codon = stated == [-phase % 3 for phase in counted]
    if has_whole_codons or are_places_in_codon or None in stated or not any(stated):
        return counted
    return stated


def _exons(rows: list[GffRow], group: Group, file: EvidenceFile) -> Iterator[Interval]:
    blocks = _blocks(rows, group)
    if blocks.strand and _is_protein(rows, group):
        return _matches(rows, group, file)
    is_aligned = rows[0].query or rows[0].is_unnamed
    file.tally.records["transcript alignments" if is_aligned else "transcripts"] += 1
    return blocks.as_transcript()


def _matches(rows: list[GffRow], group: Group, file: EvidenceFile) -> Iterator[Interval]:
    is_protein = _is_protein(rows, group)
    # MAKER writes the predictions of gene finders as matches too.
    if _GENE_FINDER.search(rows[0].source) and rows[0].strand and not is_protein:
        file.tally.records[GENES] += 1
        exons = _blocks(rows, group)
        yield from exons.as_gene(exons.inferred_phases(file.reference))
        return
    file.tally.records["protein alignments" if is_protein else "transcript alignments"] += 1
    for chain in _spliced_chains(rows, group):
        yield from _chain_intervals(chain, group, is_protein)


def _chain_intervals(chain: list[GffRow], group: Group, is_protein: bool) -> Iterator[Interval]:
    """Each block has the score of its row, and each intron that of the whole."""
    sequence = chain[0].sequence
    strand = _gene_strand(chain[0], group)
    row_of_span = {span: row for row in chain for span in _aligned_spans(row)}
    blocks = SplicedParts(sequence, strand, list(row_of_span), _score(chain, group))
    phases = blocks.aligned_phases() if is_protein and strand else [None] * len(row_of_span)
    kind = CODING if is_protein else TRANSCRIBED
    for (span, row), phase in zip(row_of_span.items(), phases, strict=True):
        score = blocks.score if row.score is None else row.score
        yield Interval(sequence, *span, strand, kind, frame_of(span, strand, phase), score)
    yield from blocks.introns()


def _spliced_chains(rows: list[GffRow], group: Group) -> Iterator[list[GffRow]]:
    """Cut an alignment wherever the gap between two blocks is not known to be an intron."""
    is_unspliced = _UNSPLICED_ALIGNER.search(rows[0].source)
    chain = [rows[0]]
    for left, right in pairwise(rows):
        is_broken = right.start < left.end or not (group.parent or _are_consecutive(left, right))
        if is_unspliced or is_broken:
            yield chain
            chain = []
        chain.append(right)
    yield chain


def _are_consecutive(left: GffRow, right: GffRow) -> bool:
    """Whether two blocks follow each other in the query, as far as the rows tell."""
    if not (left.query_first and right.query_first):
        return True
    gap = max(left.query_first, right.query_first) - min(left.query_last, right.query_last) - 1
    return abs(gap) <= _LARGEST_QUERY_GAP


def _aligned_spans(row: GffRow) -> list[Span]:
    """GMAP may write a whole alignment on one row, with each intron as an N in `Gap`."""
    if not row.gap:
        return [row.span]
    spans = []
    start = row.start
    position = row.start
    for operation, length in _OPERATION.findall(row.gap):
        if operation == "N":
            spans.append((start, position))
            start = position + int(length)
        position += int(length)
    return [*spans, (start, row.end)] if position == row.end else [row.span]
