"""Saving aligned relatives as one MAF file."""

from collections.abc import Iterator, Sequence

from phylocrf.data.intervals import subtract
from phylocrf.data.region import Region, merge_regions
from phylocrf.data.tree import Tree
from phylocrf.io.fasta import Fasta, letters_of_cells
from phylocrf.io.files import FilePath, open_output
from phylocrf.io.maf.writer import MafRow, write_block, write_header
from phylocrf.progress import track
from phylocrf.sources.aligning.relatives import AlignedRelative, Job


def write_maf(
    path: FilePath,
    *,
    target: str,
    genome: Fasta,
    relatives: Sequence[AlignedRelative],
    jobs: Sequence[Job],
    tree: Tree,
) -> None:
    """Pairwise blocks in the target's order. Its other bases get blocks of one row."""
    with open_output(path) as stream:
        write_header(stream, tree)
        for number, job in enumerate(track(jobs, len(jobs), "Writing")):
            blocks = [
                [block.target, _with_species(block.relative, relative.summary.name)]
                for relative in relatives
                for block in relative.blocks(number)
            ]
            blocks += [[row] for row in _unaligned_rows(genome, job, [rows[0] for rows in blocks])]
            ranks = {tile.sequence: rank for rank, tile in enumerate(job)}
            blocks.sort(key=lambda rows: (ranks[rows[0].source], rows[0].start))
            for target_row, *others in blocks:
                write_block([_with_species(target_row, target), *others], stream)


def _unaligned_rows(genome: Fasta, job: Job, aligned: Sequence[MafRow]) -> Iterator[MafRow]:
    covered = merge_regions(Region(row.source, row.start, row.start + row.size) for row in aligned)
    for region in subtract(job, covered):
        yield MafRow(
            source=region.sequence,
            start=region.start,
            strand="+",
            source_size=genome.lengths[region.sequence],
            text=letters_of_cells(genome.cells(region)),
        )


def _with_species(row: MafRow, species: str) -> MafRow:
    return row._replace(source=f"{species}.{row.source}")
