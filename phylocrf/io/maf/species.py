"""Telling where a species' name ends in `species.sequence`, when no tree lists the species.

Both parts may contain dots. The usual cut is at the first, but that would make one species of
`GCA_1.1.chr1` and `GCA_1.2.chr1`. So each name is first cut by the conventions for naming genomes,
and after a pass each species is checked for being several.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from phylocrf.data.errors import InputError, some_of

_SEQUENCE_WORD = (
    r"(?i:chr(om(osome)?)?|scaf(f|fold)?|contig|ctg|node|super(contig|scaffold)?|lg|group"
    r"|unitig|[hpu]\d?tg|tig|seq|unplaced|unknown|plasmid|mito(chondri[a-z]+)?|chloroplast)"
)
_ACCESSION = r"[A-Z]{1,6}_?[A-Z]{0,6}\d{5,}"
_SEQUENCE_START = (
    rf"(?:{_SEQUENCE_WORD}(?![a-z]{{2}})"  # chr1, scaffold_5
    r"|[^.]*(?i:chr|scaffold|contig)_?\d"  # HiC_scaffold_5
    rf"|{_ACCESSION}(?:\.\d|[^.]*$))"  # NC_000001.11
)
_EPITHET = r"[a-z]{3,}(?:[_-][^.]*)?"
_DOTTED_SPECIES = re.compile(
    r"[^.]*GC[AF]_\d+\.\d[^.]*(?=\.)"  # GCA_000001405.15
    rf"|[A-Z]\.(?!{_SEQUENCE_START}){_EPITHET}(?=\.|$)"  # Z.tritici
    rf"|[^.]+(?:\.[vp]?\d+)+(?=\.{_SEQUENCE_START})"  # GRCh38.p14, HG002.1
)
_VERSIONED_ACCESSION = re.compile(rf"(?:GC[AF]_\d+|{_ACCESSION})\.\d+")
_ANCESTOR = re.compile(r"Anc\d+|ancestral_sequences")  # as Cactus and Ensembl name them


class Candidate(NamedTuple):
    """What a pass took for one species."""

    name: str
    sequences: Collection[str]  # what follows the name in its rows
    is_crowded: bool  # whether much of it is aligned to bases that it already has a row for
    has_relative: bool  # whether another species' name is this one's with more dotted parts


def conventional_species(source: str, is_fasta: bool = False) -> str:
    """The start of a row's name that names its species, as far as that name alone can tell."""
    if is_fasta and _VERSIONED_ACCESSION.fullmatch(source):
        return source
    dotted = _DOTTED_SPECIES.match(source)
    return dotted[0] if dotted else source.partition(".")[0]


def is_ancestor(species: str) -> bool:
    return bool(_ANCESTOR.fullmatch(species))


def is_plain_sequence(name: str, is_fasta: bool) -> bool:
    """Whether this is surely a sequence's name, with no part of a species' name before it."""
    if not name or _starts_as_sequence(name):
        return True
    return not (is_fasta or "." in name or re.fullmatch(_EPITHET, name))


def species_within(candidate: Candidate, is_fasta: bool) -> set[str]:
    """The species that a candidate stands for if they are several, or else none.

    :raises InputError: if neither the names nor the rows decide.
    """
    prefix = candidate.name
    sequences = list(candidate.sequences)
    if not candidate.has_relative:
        while shared := _shared_first_part(sequences):
            prefix = f"{prefix}.{shared}"
            sequences = [name.partition(".")[2] for name in sequences]
    if _most([_starts_as_sequence(name) for name in sequences]):
        return set()

    tails = defaultdict(list)  # by the part that follows the prefix
    for name in sequences:
        part, _, tail = name.partition(".")
        tails[part].append(tail)
    species = {f"{prefix}.{part}" for part in tails if part}
    if len(tails) == 1 and not candidate.has_relative:
        return set()
    if is_fasta:  # It has one record for each species.
        return species

    every_tail = [tail for of_part in tails.values() for tail in of_part]
    if not all(every_tail):
        are_epithets = all(re.fullmatch(_EPITHET, part) for part in tails)
        are_species = are_epithets and (candidate.is_crowded or candidate.has_relative)
        return species if are_species else set()
    if candidate.has_relative or _most([_holds_sequence(tail) for tail in every_tail]):
        return species
    if not candidate.is_crowded:
        return set()
    # A sequence has one version, and a number in its name.
    if len(every_tail) > len(tails) or not any(re.search(r"\d", part) for part in tails):
        return species
    raise InputError(
        f"cannot tell whether {some_of(sorted(species), 3)} are species or sequences of {prefix};"
        " give a tree that names the species (--tree)"
    )


def _starts_as_sequence(name: str) -> bool:
    return bool(re.match(_SEQUENCE_START, name))


def _holds_sequence(name: str) -> bool:
    return bool(re.search(rf"(?:^|\.){_SEQUENCE_START}", name))


def _shared_first_part(names: Collection[str]) -> str | None:
    """The part before the first dot, if several names all have the same one."""
    if len(names) < 2 or not all("." in name for name in names):
        return None
    first_parts = {name.partition(".")[0] for name in names}
    if len(first_parts) > 1 or any(map(_starts_as_sequence, names)):
        return None
    return first_parts.pop()


def _most(facts: Collection[bool]) -> bool:
    return 2 * sum(facts) > len(facts)
