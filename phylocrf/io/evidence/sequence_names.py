"""Telling evidence about other sequences from evidence that names the genome's in another way."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from phylocrf.data.errors import InputError, some_of
from phylocrf.io.files import FilePath

_PREFIX = re.compile(r"^(chromosome|chrom|chr)[\W_]*")
_PUNCTUATION = re.compile(r"[-_ ]|(?<![\d.])0+(?=\d)")  # and the zeros that pad a number
_VERSION = re.compile(r"\.\d+$")
_NEARLY_ALL = 0.9
_HINT = "(--rename maps names)"


def check_sequence_names(
    counts: Counter[str], lengths: Mapping[str, int], path: FilePath
) -> Counter[str]:
    """Of the number of intervals on each sequence, those on sequences that the genome lacks.

    Such intervals are usual: a run may cover one chromosome of many.

    :raises InputError: If they seem to be on the genome's sequences after all.
    """
    unknown = Counter({name: count for name, count in counts.items() if name not in lengths})
    if not unknown:
        return unknown
    both_sides = f"the evidence has {some_of(sorted(unknown))}; the genome has {some_of(lengths)}"
    if len(unknown) == len(counts):
        problem = "the evidence and the genome share no sequence name"
        raise InputError(f"{problem}: {both_sides} {_HINT}", path)

    if pairs := list(look_alikes(sorted(unknown), lengths)):
        problem = "the evidence seems to call the genome's sequences by other names"
        raise InputError(f"{problem}: {some_of(pairs)} {_HINT}", path)

    # As when accessions stand for chromosomes, and only an organelle's name agrees.
    bases_without_evidence = sum(length for name, length in lengths.items() if name not in counts)
    is_genome_bare = bases_without_evidence >= _NEARLY_ALL * sum(lengths.values())
    if is_genome_bare and unknown.total() >= _NEARLY_ALL * counts.total():
        problem = "nearly all of the evidence is on unknown sequences, and the genome has little"
        raise InputError(f"{problem}: {both_sides} {_HINT}", path)
    return unknown


def look_alikes(unknown: list[str], known: Collection[str]) -> Iterator[str]:
    """Each unknown name that seems to be a known one, as `Chr1 for chr_1`."""
    # Only one side is shortened at a time: contig1.1 and contig1.2 are different sequences.
    whole = {_plain(name): name for name in known}
    shortened = {short: name for name in known for short in _shortened(name)}
    for name in unknown:
        matches = [whole.get(_plain(name)), shortened.get(_plain(name))]
        matches += [whole.get(short) for short in _shortened(name)]
        if match := next(filter(None, matches), None):
            yield f"{name} for {match}"


def _plain(name: str) -> str:
    """The same for Chr01, chr_1 and 1."""
    plain = _PUNCTUATION.sub("", _PREFIX.sub("", name.casefold()))
    return "mt" if plain in ("m", "mito") else plain


def _shortened(name: str) -> list[str]:
    """Without a version, or without what stands before it: `ref|NC_1|`, `hg38#0#chr1`."""
    last_part = re.split(r"[|#]", name.rstrip("|"))[-1]
    without_species = last_part.partition(".")[2]
    shortened = [last_part, _VERSION.sub("", last_part)]
    if without_species[:1].isalpha():
        shortened.append(without_species)
    return [_plain(short) for short in shortened if short != name]
