"""One pass over alignment files, which checks the text, counts, and stores the encoded blocks."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from phylocrf.data.errors import InputError
from phylocrf.io.files import FilePath
from phylocrf.io.maf.blocks import LEFT_OUT, TARGET, count_cases, encode_blocks, select_rows
from phylocrf.io.maf.pages import Page, Pages
from phylocrf.io.maf.rows import Problem, find_rows, line_number, row_error
from phylocrf.io.maf.sources import RowName, Sources
from phylocrf.io.maf.tally import Tally
from phylocrf.io.maf.text import NAME_THE_INFORMANT, NO_BLOCK, TextChunk
from phylocrf.io.soft_mask import CaseCount
from phylocrf.parallel import Workers

# Tools that slice an alignment leave a few informants' size fields stale. The target's positions
# do not depend on those, but more than this share of the blocks would mean a corrupt file.
_MOST_WRONG_SIZES = 0.004


class _Rows(NamedTuple):
    """The rows of a piece, and whose they are."""

    piece: TextChunk
    table: np.ndarray  # of ROW
    sources: list[RowName]  # the distinct ones
    source_index: np.ndarray  # (rows,)
    species: np.ndarray  # (rows,) numbers
    targets: np.ndarray  # the indices of the target's rows


class _Outcome(NamedTuple):
    """What one piece held."""

    path: FilePath
    tally: Tally
    pages: list[tuple[str, Page]]  # each with its sequence
    size_error: InputError | None


class Scan:
    """The result of reading some files once. Only `sequences` of the target are stored, or all."""

    def __init__(
        self,
        pieces: Iterable[TextChunk],
        sources: Sources,
        *,
        sequences: Collection[str] | None,
        threads: int | None,
    ) -> None:
        self.sources = sources
        self.lengths: dict[str, int] = {}
        self.tally = Tally()
        self.pages = Pages()
        self._wanted = sequences
        with Workers(1 if sources.keeps_all else threads) as workers:
            self.pages.index(self._gather(workers.map(self._read, pieces)))

        overlaps = self.pages.count_overlaps(len(sources.numbers))
        self.tally.covered -= int(overlaps[TARGET])
        overlaps[TARGET] = 0  # Its bases are the same in every block, so none is lost.
        self.tally.overlaps = self._by_species(overlaps)

    def _gather(self, outcomes: Iterator[_Outcome]) -> Iterator[tuple[str, Page]]:
        """Yield the pages, add up the tallies, and then refuse what only the totals show."""
        size_error = None
        with_blocks = set()
        with_unknown_lines = []
        for outcome in outcomes:
            yield from outcome.pages
            self.tally.add(outcome.tally)
            size_error = size_error or outcome.size_error
            if outcome.tally.blocks:
                with_blocks.add(outcome.path)
            elif outcome.tally.unknown_lines:
                with_unknown_lines.append(outcome.path)
        for path in with_unknown_lines:
            if path not in with_blocks:
                raise InputError(NO_BLOCK, path)
        if size_error and self.tally.wrong_size > _MOST_WRONG_SIZES * self.tally.blocks:
            raise size_error

    def _read(self, piece: TextChunk) -> _Outcome:
        table, unknown_lines = find_rows(piece)
        tally = Tally(unknown_lines=unknown_lines)
        if not len(table):
            return _Outcome(piece.path, tally, pages=[], size_error=None)
        sources, source_index = self.sources.find(piece, table)
        species = self.sources.species_numbers(sources)[source_index]
        targets = np.flatnonzero(species == TARGET)
        rows = _Rows(piece, table, sources, source_index, species, targets)

        size_error = _check_sizes(rows, tally)
        self._record_lengths(rows)
        self._count(rows, tally)
        return _Outcome(piece.path, tally, self._store(rows, tally), size_error)

    def _record_lengths(self, rows: _Rows) -> None:
        source_index = rows.source_index[rows.targets]
        lengths = rows.table["sequence_length"][rows.targets]
        changes = (np.diff(source_index, prepend=-1) != 0) | (np.diff(lengths, prepend=-1) != 0)
        for change in np.flatnonzero(changes).tolist():
            source = rows.sources[source_index[change]]
            sequence = source.sequence
            length = int(lengths[change])
            earlier = self.lengths.setdefault(sequence, length)
            if earlier != length:
                line = line_number(rows.piece, rows.table[rows.targets[change]])
                problem = f"{sequence} has two lengths, {length} and {earlier}"
                if not source.written_sequence:
                    problem += f" ({NAME_THE_INFORMANT})"
                raise InputError(problem, rows.piece.path, line)

    def _count(self, rows: _Rows, tally: Tally) -> None:
        """Count what does not depend on the sequences that are wanted."""
        block = rows.table["block"]
        bases = rows.table["bases"]
        targets = rows.targets[bases[rows.targets] > 0]
        has_target = np.zeros(block[-1] + 1, bool)
        has_target[block[targets]] = True
        tally.blocks = _count_distinct(block)
        tally.without_target = tally.blocks - int(has_target.sum())
        tally.flipped = _count_distinct(block[targets[rows.table["is_minus"][targets] == 1]])
        tally.cases = CaseCount(*count_cases(rows.piece.text, rows.table, targets))

        is_kept = rows.species != LEFT_OUT
        used_bases = bases * (is_kept & has_target[block])
        tally.bases = self._by_species(np.bincount(rows.species * is_kept, used_bases))
        further_targets = targets[np.diff(block[targets], prepend=-1) == 0]
        tally.repeated_bases = self._by_species(np.array([bases[further_targets].sum()]))

        left_out = tally.ancestors if self.sources.keeps_all else tally.ignored
        rows_of_source = np.bincount(rows.source_index[~is_kept])
        for index in np.flatnonzero(rows_of_source).tolist():
            left_out[rows.sources[index].species] += int(rows_of_source[index])

    def _store(self, rows: _Rows, tally: Tally) -> list[tuple[str, Page]]:
        block = rows.table["block"]
        bases = rows.table["bases"]
        species = rows.species
        if self._wanted is not None:
            is_wanted = np.array([source.sequence in self._wanted for source in rows.sources])
            species = np.where(
                (species == TARGET) & ~is_wanted[rows.source_index], LEFT_OUT, species
            )
        selection = select_rows(rows.piece.text, rows.table, species)
        targets = selection.members[selection.bounds[:-1]]
        dropped = selection.dropped
        tally.covered = int(bases[targets].sum())
        tally.outside_regions = (
            tally.blocks - tally.without_target - _count_distinct(block[targets])
        )
        tally.repeated_rows = len(dropped)
        tally.repeated_bases += self._by_species(np.bincount(species[dropped], bases[dropped]))

        blocks = encode_blocks(rows.piece.text, rows.table, species, selection)
        pages = self.pages.write(blocks, rows.source_index[blocks.origins])
        return [(rows.sources[index].sequence, page) for index, page in pages]

    def _by_species(self, counts: np.ndarray) -> Counter[str]:
        """Name the counts that are not zero. They may stop before the last species."""
        named = zip(self.sources.numbers, counts.tolist(), strict=False)
        return Counter({species: int(count) for species, count in named if count})


def _check_sizes(rows: _Rows, tally: Tally) -> InputError | None:
    """Raise for a wrong size field that matters. Return the error for one that may pass."""
    block = rows.table["block"]
    wrong = np.flatnonzero(rows.table["bases"] != rows.table["size_field"])
    if not len(wrong):
        return None
    # A row that is alone in its block has no other to show that it was cut short.
    is_alone = np.bincount(block)[block[wrong]] == 1
    fatal = wrong[(rows.species[wrong] == TARGET) | is_alone]
    if len(fatal):
        raise row_error(rows.piece, rows.table[fatal[0]], Problem.SIZE)
    tally.wrong_size = _count_distinct(block[wrong])
    return row_error(rows.piece, rows.table[wrong[0]], Problem.SIZE)


def _count_distinct(ascending: np.ndarray) -> int:
    return int(np.count_nonzero(ascending[1:] != ascending[:-1])) + bool(len(ascending))
