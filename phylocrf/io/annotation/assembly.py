"""Making transcripts from the rows of a GFF or GTF file."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from phylocrf.data.gene import Span, Transcript, merge_spans
from phylocrf.io.annotation.chains import Chain, ChainSplitter, has_overlap
from phylocrf.io.annotation.genes import Entry, GeneId
from phylocrf.io.annotation.parents import Parents, last_above
from phylocrf.io.annotation.restarts import ids_restart
from phylocrf.io.annotation.rows import GffRows, Key, ParentRow
from phylocrf.io.files import FilePath


class _GeneLink(NamedTuple):
    name: str
    standing: GeneId
    pseudo: bool = False


class Assembler:
    """Adds what it leaves out or mends to `notes`."""

    def __init__(self, rows: GffRows, path: FilePath, notes: Counter[str]) -> None:
        self._rows = rows
        self._path = path
        self._notes = notes
        self._transcript_rows = Parents(rows.transcript_rows)
        self._gene_rows = Parents(rows.gene_rows)

    def entries(self) -> Iterator[Entry]:
        restart = ids_restart(self._rows.groups)
        for key, group in self._rows.groups.items():
            if not group.coding:
                self._notes["stop codon rows without a CDS, left out"] += len(group.stop_codons)
                continue
            # A CDS may be the child of a gene, with no transcript between them.
            has_transcript_row = bool(self._transcript_rows.named(key))
            parents = self._transcript_rows if has_transcript_row else self._gene_rows
            splitter = ChainSplitter(key, group, parents, restart, self._path)
            chains = splitter.chains()
            cds_ids = {chain[0].identifiers.row_id for chain in chains}
            named_by_cds = len(chains) > 1 and len(cds_ids) == len(chains) and all(cds_ids)
            self._notes["IDs with several coding sequences, kept apart"] += len(chains) > 1
            for chain, stop_codons in zip(chains, splitter.stop_codons(chains), strict=True):
                name = chain[0].identifiers.row_id if named_by_cds else key.name
                entry = self._entry(key, name, chain, stop_codons, parents)
                # Where transcripts share an ID, there is no telling whose exons these are.
                if len(chains) == 1 and (transcribed := self._rows.transcribed.get(key)):
                    entry = entry._replace(transcript=entry.transcript.with_utrs(transcribed))
                yield entry

    def _entry(
        self, key: Key, name: str, chain: Chain, stop_codons: list[Span], parents: Parents
    ) -> Entry:
        spans = [row.span for row in chain]
        self._notes["repeated coding rows, left out"] += len(spans) - len(set(spans))
        self._notes["transcripts whose coding rows overlap, merged"] += has_overlap(chain)
        first = chain[0]
        candidates = parents.around(key, first) or parents.named(key)[:1]
        parent = last_above(candidates, first.line) if candidates else None
        exons = merge_spans(spans + stop_codons)
        gene = self._gene_of(key, chain, parent, is_child_of_gene=parents is self._gene_rows)
        pseudo = gene.pseudo or any(row.identifiers.pseudo for row in chain)
        transcript = Transcript(
            sequence=key.sequence,
            strand=key.strand,
            exons=exons,
            name=name,
            gene=gene.name or name,
            phase=first.phase,
            pseudo=pseudo or (parent is not None and parent.pseudo),
            probability=_score(chain, parent),
        )
        if not name:
            transcript = transcript.named_by_position()
        return Entry(transcript, gene.standing)

    def _gene_of(
        self, key: Key, chain: Chain, parent: ParentRow | None, is_child_of_gene: bool
    ) -> _GeneLink:
        start = min(row.start for row in chain)
        end = max(row.end for row in chain)
        names = [chain[0].identifiers.derives_from]
        if parent:
            names += [key.name] if is_child_of_gene else parent.genes
        names += [row.identifiers.gene_id for row in chain]
        names = list(dict.fromkeys(filter(None, names)))

        for name in names:
            gene_key = Key(key.sequence, key.strand, name)
            if around := self._gene_rows.overlapping(gene_key, start, end):
                is_unique = len(self._gene_rows.named(gene_key)) == 1
                standing = GeneId.DECLARED if is_unique else GeneId.REUSED
                return _GeneLink(name, standing, any(row.pseudo for row in around))
        if not names:
            return _GeneLink("", GeneId.ABSENT)
        # Converters that know no gene repeat the transcript's ID in its place.
        repeats_transcript = names[0] == chain[0].identifiers.transcript_id
        return _GeneLink(names[0], GeneId.ABSENT if repeats_transcript else GeneId.GIVEN)


def _score(chain: Chain, parent: ParentRow | None) -> float | None:
    """That of the transcript's row, or else that of its weakest exon."""
    if parent and parent.score is not None:
        return parent.score
    return min((row.score for row in chain if row.score is not None), default=None)
