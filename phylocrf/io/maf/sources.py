"""Finding the species and the sequence that each row of an alignment names."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from phylocrf.data.errors import InputError
from phylocrf.io.maf.blocks import LEFT_OUT
from phylocrf.io.maf.rows import require_two_rows
from phylocrf.io.maf.species import conventional_species, is_ancestor
from phylocrf.io.maf.text import Opening, Pair, TextChunk
from phylocrf.io.names import Names, dotted_prefixes
from phylocrf.io.newick import parse_tree

MOST_SPECIES = 10_000


class RowName(NamedTuple):
    """A row's name, cut in two."""

    species: str
    sequence: str
    written_species: str  # before renaming
    written_sequence: str  # before renaming; empty if the name is only a species


@dataclass
class Naming:
    """What is known of the species' names before the rows are read."""

    names: Names
    is_fasta: bool = False
    from_header: set[str] = field(default_factory=set)  # as written
    ancestors: set[str] = field(default_factory=set)  # as written
    from_rows: set[str] = field(default_factory=set)  # as written; found by an earlier pass

    @classmethod
    def from_openings(cls, openings: Sequence[Opening], names: Names) -> Naming:
        naming = cls(names, is_fasta=all(opening.is_fasta for opening in openings))
        for newick in {opening.species_tree for opening in openings if opening.species_tree}:
            tree = parse_tree(newick)
            naming.from_header.update(filter(None, tree.names))
            naming.ancestors.update(set(tree.names) - set(tree.leaves))
        return naming

    def split(self, name: str, listed: Collection[str], is_complete: bool) -> RowName:
        """Cut a name after the longest species that is known, or else as conventions suggest.

        `listed` has species by their new names, and `is_complete` says that no other is wanted.
        """
        written, rename = self.names.for_parts(name)
        for written_species in dotted_prefixes(written):
            if rename(written_species) in listed:
                break
            if not is_complete and self._is_declared(written_species, name):
                break
        else:
            written_species = conventional_species(written, self.is_fasta)
        written_sequence = written[len(written_species) + 1 :]
        species = rename(written_species)
        sequence = rename(written_sequence) if written_sequence else species
        return RowName(species, sequence, written_species, written_sequence)

    def is_ancestor(self, source: RowName) -> bool:
        if source.written_species in self.from_header:
            return source.written_species in self.ancestors
        return is_ancestor(source.species)

    def _is_declared(self, prefix: str, name: str) -> bool:
        is_renamed = prefix in self.names.renamed and name not in self.names.renamed
        return is_renamed or prefix in self.from_header or prefix in self.from_rows


class Sources:
    """The names met in one pass, and a number for each species that is kept.

    Without `informants` all species but ancestors are kept, and only one thread may call `find`.
    """

    def __init__(self, naming: Naming, target: str, informants: Iterable[str] | None) -> None:
        self.naming = naming
        self.target = target
        self.keeps_all = informants is None
        listed = dict.fromkeys([target, *(informants or ())])
        self.numbers = {species: number for number, species in enumerate(listed)}
        self._listed = frozenset(listed)
        self._by_hash: dict[int, RowName] = {}

    def find(self, piece: TextChunk, rows: np.ndarray) -> tuple[list[RowName], np.ndarray]:
        """The distinct sources of some rows, and each row's index among them."""
        if piece.pair:
            self._tell_pair_apart(piece, piece.pair, rows)
        hashes, of_row = np.unique(rows["name_hash"], return_inverse=True)
        examples = np.empty(len(hashes), np.int64)
        examples[of_row] = np.arange(len(rows))
        sources = [
            self._by_hash.get(name_hash) or self._add(piece, rows, example)
            for name_hash, example in zip(hashes.tolist(), examples.tolist(), strict=True)
        ]
        return sources, of_row

    def species_numbers(self, sources: Iterable[RowName]) -> np.ndarray:
        return np.array([self.numbers.get(source.species, LEFT_OUT) for source in sources])

    def all_species(self) -> set[str]:
        return {source.species for source in self._by_hash.values()}

    def by_written_species(self) -> dict[str, list[RowName]]:
        grouped = defaultdict(list)
        for source in self._by_hash.values():
            grouped[source.written_species].append(source)
        return grouped

    def _tell_pair_apart(self, piece: TextChunk, pair: Pair, rows: np.ndarray) -> None:
        """Both genomes may have a chr1, so the species goes into each name's hash."""
        require_two_rows(piece, rows)
        if pair.informant == self.target:
            problem = f"this file's informant has the target's name, {self.target}"
            raise InputError(f"{problem}; a pairwise file serves one target only", piece.path)
        self.naming.from_header.update([self.target, pair.informant])
        rows["name_hash"][pair.target_row :: 2] ^= _species_hash(self.target)
        rows["name_hash"][1 - pair.target_row :: 2] ^= _species_hash(pair.informant)

    def _add(self, piece: TextChunk, rows: np.ndarray, index: int) -> RowName:
        row = rows[index]
        name = piece.text[row["name_start"] : row["name_end"]].tobytes().decode(errors="replace")
        if piece.pair is None:
            source = self.naming.split(name, self._listed, is_complete=not self.keeps_all)
        elif index % 2 == piece.pair.target_row:
            source = RowName(self.target, piece.pair.rename(name), self.target, name)
        else:
            source = RowName(piece.pair.informant, name, piece.pair.informant, name)
        if self.keeps_all and not self.naming.is_ancestor(source):
            self.numbers.setdefault(source.species, len(self.numbers))
        if len(self.numbers) > MOST_SPECIES:
            raise InputError(f"there are over {MOST_SPECIES:,} species", piece.path)
        self._by_hash[int(row["name_hash"])] = source
        return source


def _species_hash(species: str) -> int:
    return int.from_bytes(hashlib.sha256(species.encode()).digest()[:8], signed=True)
