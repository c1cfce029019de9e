"""Whether two files can be used together."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from phylocrf.data.errors import some_of
from phylocrf.io.evidence.sequence_names import look_alikes
from phylocrf.studies.inspection.descriptions import Description

_HINT = "(--rename maps names)"


class NameCheck(NamedTuple):
    text: str
    is_conflict: bool


def compare(first: Description, second: Description) -> Iterator[NameCheck]:
    for text, is_conflict in _findings(first, second):
        yield NameCheck(f"{first.path} and {second.path} {text}", is_conflict)


def _findings(first: Description, second: Description) -> Iterator[NameCheck]:
    if first.species and second.species:
        # The target alone is not enough to compare genomes.
        yield _shared_names("species", first.species, second.species, needed=2)
    # Alignments often come one to a chromosome.
    are_both_alignments = first.kind == second.kind == "alignment"
    if first.sequences and second.sequences and not are_both_alignments:
        yield _shared_sequences(first, second)
    for name, length in first.sequences.items():
        other_length = second.sequences.get(name)
        if length and other_length and length != other_length:
            text = f"are different assemblies: {name} has {length:,} and {other_length:,} bases"
            yield NameCheck(text, is_conflict=True)
            break


def _shared_sequences(first: Description, second: Description) -> NameCheck:
    finding = _shared_names("sequences", first.sequences, second.sequences, needed=1)
    if finding.is_conflict:
        return finding
    for ours, theirs in ((first, second), (second, first)):
        unknown = [name for name in ours.sequences if name not in theirs.sequences]
        if pairs := list(look_alikes(unknown, theirs.sequences)):
            return NameCheck(f"spell names differently: {some_of(pairs)} {_HINT}", is_conflict=True)
    return finding


def _shared_names(
    what: str, first: Collection[str], second: Collection[str], needed: int
) -> NameCheck:
    shared = set(first) & set(second)
    if len(shared) < min(needed, len(first), len(second)):
        text = f"do not share their {what}: {some_of(first)} against {some_of(second)} {_HINT}"
        return NameCheck(text, is_conflict=True)
    text = f"share {len(shared):,} {what}"
    if alone := sorted(set(first) ^ set(second)):
        text += f"; only in one: {some_of(alone)}"
    return NameCheck(text, is_conflict=False)
