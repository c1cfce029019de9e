"""Dividing the coding rows that share an ID into the coding sequences that they really are.

A chain is the rows of one coding sequence. IDs repeat in files that were concatenated, some are
placeholders, and GFF3 lets one mRNA have several CDS. Joining such rows would invent an intron.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import pairwise

from phylocrf.data.errors import InputError
from phylocrf.data.gene import CODON_LENGTH, Span
from phylocrf.io.annotation.parents import Parents, last_above
from phylocrf.io.annotation.rows import CodingRow, Key, ParentRow, RowsOfId
from phylocrf.io.files import FilePath

Chain = list[CodingRow]  # from 5' to 3'

# A frameshift or a recoded stop is written as two rows that overlap or lie apart by this much.
_LONGEST_SLIP = 4


class ChainSplitter:
    """Splits one group, by each kind of evidence in turn."""

    def __init__(
        self, key: Key, group: RowsOfId, parents: Parents, ids_restart: bool, path: FilePath
    ) -> None:
        self._key = key
        self._group = group
        self._parents = parents
        self._ids_restart = ids_restart
        self._path = path
        self._exons = sorted(group.exons)
        self._start_codons = self._whole_codons(group.start_codons)
        self._stop_codons = self._whole_codons(group.stop_codons)

    def chains(self) -> list[Chain]:
        chains = [sorted(self._group.coding, key=lambda row: self._along_strand(row.span))]
        for split in (
            self._by_gene_and_protein,
            self._by_parent_row,
            self._by_place_in_file,
            self._by_cds_id,
            self._at_boundaries,
        ):
            if len(chains) < len(self._group.coding):
                chains = [part for chain in chains for part in split(chain)]
        for chain in chains:
            self._refuse_if_undecided(chain)
        return chains

    def stop_codons(self, chains: list[Chain]) -> list[list[Span]]:
        """The stop codon rows of each chain. A stop may be split, or alone in the next exon."""
        if len(chains) == 1:
            return [self._group.stop_codons]
        ends = [self._along_strand(chain[-1].span)[1] for chain in chains]
        ordered_ends = sorted(ends)
        coding_ends = {self._along_strand(row.span)[1] for row in self._group.coding}
        stops_by_end = defaultdict(list)
        for stop in self._group.stop_codons:
            stop_start, stop_end = self._along_strand(stop)
            upstream_chains = bisect_right(ordered_ends, stop_end)
            if upstream_chains == 0:
                continue
            nearest_end = ordered_ends[upstream_chains - 1]
            is_in_inner_exon = stop_end in coding_ends and nearest_end < stop_start
            if not is_in_inner_exon:
                stops_by_end[nearest_end].append(stop)
        return [stops_by_end[end] for end in ends]

    def _by_gene_and_protein(self, chain: Chain) -> list[Chain]:
        chains = [chain]
        for label in (
            lambda row: row.identifiers.gene_id,
            lambda row: row.identifiers.derives_from,
            lambda row: row.identifiers.protein_id,
        ):
            # A label that some rows merely leave out divides nothing.
            if len(set(filter(None, map(label, chain)))) > 1:
                chains = [part for rows in chains for part in _split_by(rows, label)]
        return chains

    def _by_parent_row(self, chain: Chain) -> list[Chain]:
        """Give each row to the transcript row that it lies in, or else that it is listed under."""
        parents = self._parents.named(self._key)
        if len(parents) < 2:
            return [chain]
        copies = Counter(row.span for row in chain)
        is_listed_twice = min(copies.values()) >= len(parents)
        if is_listed_twice and len({(parent.start, parent.end) for parent in parents}) == 1:
            return [chain]

        by_parent: dict[ParentRow | None, Chain] = defaultdict(list)
        guessed = set()
        for row in chain:
            around = self._parents.around(self._key, row)
            parent = last_above(around, row.line) if around else None
            by_parent[parent].append(row)
            if len(around) > 1:
                guessed.add(parent)
        for parent in guessed:
            if not self._keeps_frame(by_parent[parent]):
                raise self._shared_id_error(by_parent[parent])
        return list(by_parent.values())

    def _by_place_in_file(self, chain: Chain) -> list[Chain]:
        is_one_run = len({(row.section, row.run) for row in chain}) == 1
        if is_one_run or self._has_parent_row(chain):
            return [chain]
        chains = []
        for section in _split_by(chain, lambda row: row.section):
            if self._ids_restart or has_overlap(section):
                chains += _split_by(section, lambda row: row.run)
            else:
                chains.append(section)
        return chains

    def _by_cds_id(self, chain: Chain) -> list[Chain]:
        """An ID may name a whole CDS or only one row. Rows that are exons of one CDS stay one."""
        parts = _split_by(chain, lambda row: row.identifiers.row_id)
        if len(parts) == 1 or any(part[0].phase for part in parts):
            return [chain]
        if any(len({row.span for row in part}) > 1 for part in parts):
            return parts
        are_whole = all((part[0].end - part[0].start) % CODON_LENGTH == 0 for part in parts)
        return parts if are_whole and has_overlap(chain) else [chain]

    def _at_boundaries(self, chain: Chain) -> list[Chain]:
        """Cut after a stop codon, before a start codon, and where the gap is not spliced out."""
        start_codons = self._start_codons
        stop_codons = self._stop_codons
        if not (start_codons or stop_codons or self._exons):
            return [chain]
        chains = [[chain[0]]]
        for upstream, downstream in pairwise(chain):
            _, gap_start = self._along_strand(upstream.span)
            gap_end, _ = self._along_strand(downstream.span)
            after_stop = gap_start in stop_codons or gap_start - CODON_LENGTH in stop_codons
            before_start = gap_end in start_codons
            # One stray codon row proves nothing: JGI marks inner codons of partial genes.
            if gap_end - gap_start > _LONGEST_SLIP and (
                (after_stop and before_start)
                or (after_stop and len(stop_codons) > 1)
                or (before_start and len(start_codons) > 1)
                or self._are_two_cds_in_one_exon(upstream, downstream)
            ):
                chains.append([])
            chains[-1].append(downstream)
        return chains

    def _are_two_cds_in_one_exon(self, upstream: CodingRow, downstream: CodingRow) -> bool:
        row_id = upstream.identifiers.row_id
        if downstream.phase or (row_id and row_id == downstream.identifiers.row_id):
            return False
        gap_start = min(upstream.end, downstream.end)
        gap_end = max(upstream.start, downstream.start)
        exons_before = bisect_left(self._exons, gap_start, key=lambda exon: exon[0])
        if exons_before == 0:
            return False
        _, exon_end = self._exons[exons_before - 1]
        return gap_end < exon_end

    def _refuse_if_undecided(self, chain: Chain) -> None:
        if self._key.name and not has_overlap(chain):
            return
        if self._has_parent_row(chain):
            return
        if self._key.name:
            raise self._shared_id_error(chain)
        # With no ID at all, only codon rows can have marked the genes off from each other.
        if has_overlap(chain) or not self._group.stop_codons:
            problem = "column 9 does not say which transcript this coding row belongs to"
            raise InputError(problem, self._path, min(row.line for row in chain))

    def _shared_id_error(self, chain: Chain) -> InputError:
        problem = (
            f"overlapping transcripts share the ID '{self._key.name}',"
            " and their rows cannot be told apart; give each an ID of its own"
        )
        return InputError(problem, self._path, min(row.line for row in chain))

    def _has_parent_row(self, chain: Chain) -> bool:
        """Whether one transcript row reaches all of the rows."""
        start = min(row.end for row in chain)
        end = max(row.start for row in chain)
        around = self._parents.around(self._key, chain[0])
        return any(parent.start < start and end < parent.end for parent in around)

    def _keeps_frame(self, chain: Chain) -> bool:
        """Whether rows can be one CDS: they lie apart, and each phase follows from the last."""
        rows = {row.span: row for row in chain}.values()
        if has_overlap(chain):
            return False
        if not any(row.phase for row in rows):  # The file may give no phases.
            return True
        return all(
            (upstream.phase - (upstream.end - upstream.start)) % CODON_LENGTH == downstream.phase
            for upstream, downstream in pairwise(rows)
        )

    def _whole_codons(self, codons: Iterable[Span]) -> set[int]:
        """Where along the strand the codons start that no intron splits."""
        spans = map(self._along_strand, codons)
        return {start for start, end in spans if end - start == CODON_LENGTH}

    def _along_strand(self, span: Span) -> Span:
        """The span in coordinates that grow from 5' to 3'."""
        start, end = span
        return span if self._key.strand == "+" else (-end, -start)


def has_overlap(chain: Chain) -> bool:
    """Whether two different rows share more bases than a frameshift explains."""
    if len(chain) == 1:
        return False
    spans = sorted({row.span for row in chain})
    return any(end - start > _LONGEST_SLIP for (_, end), (start, _) in pairwise(spans))


def _split_by(chain: Chain, label: Callable[[CodingRow], Hashable]) -> list[Chain]:
    parts = defaultdict(list)
    for row in chain:
        parts[label(row)].append(row)
    return list(parts.values())
