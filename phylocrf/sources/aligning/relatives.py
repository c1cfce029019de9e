"""Aligning whole relatives to the target, one after another, in bounded memory."""

import pickle
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import StringIO
from typing import Any, NamedTuple

import numpy as np

from phylocrf.data.alphabet import CODE_BITS, UNKNOWN
from phylocrf.data.intervals import Intervals
from phylocrf.data.region import Region, batch_regions
from phylocrf.io.extras import require
from phylocrf.io.fasta import Fasta, check_genome_start, letters_of_cells
from phylocrf.io.files import FilePath
from phylocrf.io.maf.text import Pair, TextChunk
from phylocrf.io.maf.writer import MafRow, write_block
from phylocrf.io.spool import Spool
from phylocrf.parallel import Workers
from phylocrf.progress import log, track
from phylocrf.sources.aligning.collinear import choose_matches
from phylocrf.sources.aligning.matches import Match
from phylocrf.sources.aligning.search import Index
from phylocrf.sources.aligning.summary import RelativeSummary

_TILE = 1_000_000  # bases of the target; each tile is aligned without regard to the others
_INDEXED_AT_ONCE = 100_000_000  # bases of a relative; this is what bounds the memory

Job = Sequence[Region]  # tiles


class Block(NamedTuple):
    """Two rows that name their sequences, and not their species."""

    target: MafRow
    relative: MafRow


class _Counts(NamedTuple):
    known: int  # bases of the target that are A, C, G or T
    paired: int  # of them, with such a base of the relative
    identical: int


class _Aligned(NamedTuple):
    blocks: list[Block]
    counts: _Counts


class _Kept:
    """A list whose items wait in scratch space."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._places: list[tuple[int, int]] = []

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: int) -> Any:
        offset, size = self._places[index]
        return pickle.loads(self._spool.read_into(np.empty(size, np.uint8), offset).data)

    def append(self, item: Any) -> None:
        data = np.frombuffer(pickle.dumps(item), np.uint8)
        self._places.append((self._spool.append(data), len(data)))


@dataclass(frozen=True, eq=False)
class AlignedRelative:
    path: FilePath
    summary: RelativeSummary
    _blocks: _Kept

    def blocks(self, job: int) -> list[Block]:
        """Those of one of the `plan_jobs`, in the target's order."""
        return self._blocks[job]

    def __iter__(self) -> Iterator[TextChunk]:
        pair = Pair(self.summary.name, target_row=0, rename=str)
        for job in range(len(self._blocks)):
            text = StringIO()
            for block in self.blocks(job):
                write_block(block, text)
            yield TextChunk.of(text.getvalue().encode(), self.path)._replace(pair=pair)


def plan_jobs(target: Fasta, regions: Sequence[Region] | None = None) -> list[Job]:
    """The tiles that overlap the regions. They are cut alike whatever the regions are."""
    sequences = (Region(name, 0, length) for name, length in target.lengths.items())
    tiles = [tile for sequence in sequences for tile in sequence.tiles(_TILE)]
    if regions:
        wanted = Intervals((region, region) for region in regions)
        tiles = [tile for tile in tiles if wanted.overlapping(tile)]
    return list(batch_regions(tiles, _TILE))


def align_relatives(
    target: Fasta, relatives: Mapping[str, FilePath], jobs: Sequence[Job], workers: Workers
) -> list[AlignedRelative]:
    """Align each relative in turn, and log how well it went."""
    require("mappy", "align")
    for path in relatives.values():
        check_genome_start(path)
    spool = Spool()
    aligned = []
    shared_target = workers.share(target)
    for name, path in relatives.items():
        relative = Fasta(path, role=f"Relative {name}")
        found = _search_relative(name, shared_target, relative, jobs, workers)
        with_found = (
            (job, [of_part[number] for of_part in found]) for number, job in enumerate(jobs)
        )
        outcomes = workers.map(_finish_job, with_found, shared_target, workers.share(relative))
        blocks = _Kept(spool)
        totals = np.zeros(len(_Counts._fields), np.int64)
        for outcome in track(outcomes, len(jobs), f"Filling gaps in {name}"):
            blocks.append(outcome.blocks)
            totals += outcome.counts
        summary = _summarise(name, _Counts(*totals.tolist()), target)
        (log.warning if summary.warning else log.info)("%s", summary)
        aligned.append(AlignedRelative(path, summary, blocks))
    return aligned


def _search_relative(
    name: str, target: Fasta, relative: Fasta, jobs: Sequence[Job], workers: Workers
) -> list[_Kept]:
    """The matches in each part of the relative, by job and then by tile."""
    sequences = (Region(sequence, 0, length) for sequence, length in relative.lengths.items())
    pieces = (piece for sequence in sequences for piece in sequence.tiles(_INDEXED_AT_ONCE))
    parts = batch_regions(pieces, _INDEXED_AT_ONCE)
    spool = Spool()
    found = []
    for number, part in enumerate(parts, 1):
        title = f"Aligning {name}" + (f", part {number} of {len(parts)}" if len(parts) > 1 else "")
        found.append(_Kept(spool))
        index = Index(relative, part, workers.count)
        for matches in track(
            workers.map(_search_job, jobs, workers.share(index), target), len(jobs), title
        ):
            found[-1].append(matches)
        index.close()
    return found


def _search_job(index: Index, target: Fasta, job: Job) -> list[list[Match]]:
    return [index.search(target, tile) for tile in job]


def _finish_job(
    target: Fasta, relative: Fasta, job: tuple[Job, list[list[list[Match]]]]
) -> _Aligned:
    tiles, by_part = job
    blocks = []
    known = 0
    paired = 0
    identical = 0
    for number, tile in enumerate(tiles):
        cells = target.cells(tile)
        known += int(np.count_nonzero((cells & CODE_BITS) < UNKNOWN))
        found = [match for of_part in by_part for match in of_part[number]]
        for match in choose_matches(found, cells, tile.start, relative):
            rows = match.rows(
                cells[match.start - tile.start : match.end - tile.start],
                match.strand.read(relative, match.relative_start, match.relative_end),
            )
            bases = rows & CODE_BITS
            is_paired = (bases[0] | bases[1]) < UNKNOWN
            paired += int(np.count_nonzero(is_paired))
            identical += int(np.count_nonzero(is_paired & (bases[0] == bases[1])))
            blocks.append(_block(match, rows, tile.sequence, target, relative))
    return _Aligned(blocks, _Counts(known, paired, identical))


def _block(match: Match, rows: np.ndarray, sequence: str, target: Fasta, relative: Fasta) -> Block:
    strand = match.strand
    return Block(
        target=MafRow(
            source=sequence,
            start=match.start,
            strand="+",
            source_size=target.lengths[sequence],
            text=letters_of_cells(rows[0]),
        ),
        relative=MafRow(
            source=strand.sequence,
            start=match.relative_start,
            strand="-" if strand.is_minus else "+",
            source_size=relative.lengths[strand.sequence],
            text=letters_of_cells(rows[1]),
        ),
    )


def _summarise(name: str, counts: _Counts, target: Fasta) -> RelativeSummary:
    coverage = counts.paired / max(counts.known, 1)
    identity = counts.identical / max(counts.paired, 1)
    return RelativeSummary.judged(name, coverage, identity, sum(target.lengths.values()))
