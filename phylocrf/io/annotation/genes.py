"""Deciding which transcripts are one gene, and giving each gene an ID that no other has."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from phylocrf.data.gene import Transcript
from phylocrf.data.intervals import Intervals
from phylocrf.data.isoforms import group_by_coding_bases
from phylocrf.data.region import Region, merge_regions

Gene = list[Transcript]


class GeneId(Enum):
    """How far the file vouches for a transcript's gene ID."""

    DECLARED = auto()  # one gene row has it, and lies there
    GIVEN = auto()  # no gene row has it
    REUSED = auto()  # several gene rows have it, or it is a symbol that copies share
    ABSENT = auto()


class Entry(NamedTuple):
    """A transcript as the file gives it."""

    transcript: Transcript
    gene_id: GeneId


def position(transcript: Transcript) -> tuple:
    """An order that does not depend on that of the file."""
    return (
        transcript.sequence,
        transcript.start,
        transcript.end,
        transcript.exons,
        transcript.strand,
        transcript.name,
    )


class GeneGrouper:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self._entries = sorted(entries, key=lambda entry: position(entry.transcript))
        self.renamed = 0  # genes whose ID an earlier gene has

    def genes(self) -> list[Gene]:
        """The genes in order of position. The second gene with the ID g1 becomes g1#2."""
        genes = sorted(self._grouped(), key=lambda gene: position(gene[0]))
        wanted_ids = [gene[0].gene for gene in genes]
        taken = set(wanted_ids)
        uses: Counter[str] = Counter()
        for gene, wanted in zip(genes, wanted_ids, strict=True):
            uses[wanted] += 1
            gene_id = wanted
            if uses[wanted] > 1:
                self.renamed += 1
                while (gene_id := f"{wanted}#{uses[wanted]}") in taken:
                    uses[wanted] += 1
            gene[:] = [
                isoform if isoform.gene == gene_id else replace(isoform, gene=gene_id)
                for isoform in gene
            ]
        return genes

    def _grouped(self) -> Iterator[Gene]:
        by_id = defaultdict(list)
        without_id = []
        for entry in self._entries:
            transcript = entry.transcript
            if entry.gene_id is GeneId.ABSENT:
                without_id.append(transcript)
            else:
                by_id[transcript.sequence, transcript.strand, transcript.gene].append(entry)
        yield from group_by_coding_bases(without_id)
        for entries in by_id.values():
            transcripts = [entry.transcript for entry in entries]
            if len(entries) == 1 or self._are_one_gene(entries):
                yield transcripts
            else:
                yield from group_by_coding_bases(transcripts)

    def _are_one_gene(self, entries: list[Entry]) -> bool:
        """Whether to believe an ID even where its transcripts share no coding base."""
        transcripts = [entry.transcript for entry in entries]
        standings = {entry.gene_id for entry in entries}
        if standings == {GeneId.DECLARED}:
            return True
        names_repeat = len({transcript.name for transcript in transcripts}) < len(transcripts)
        if standings != {GeneId.GIVEN} or names_repeat:
            return False
        # Short isoforms may lie at the two ends of a gene, but no other gene lies between them.
        first, *others = merge_regions(transcript.region for transcript in transcripts)
        if len(others) != 1:
            return not others
        between = Region(first.sequence, first.end, others[0].start)
        return not any(map(between.contains, self._regions.overlapping(between)))

    @cached_property
    def _regions(self) -> Intervals[Region]:
        regions = (entry.transcript.region for entry in self._entries)
        return Intervals((region, region) for region in regions)
