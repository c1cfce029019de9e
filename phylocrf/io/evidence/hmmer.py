"""HMMER's `domtblout`. It counts amino acids, so each protein must say where it came from."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from phylocrf.data.errors import InputError
from phylocrf.data.evidence import CODING
from phylocrf.io.annotation import whole_number
from phylocrf.io.evidence.file import EvidenceFile, read_score, require_columns
from phylocrf.io.evidence.intervals import Interval
from phylocrf.io.evidence.reference import EvidenceGenome, count_stops

fits = re.compile(r"(\S+\s+\S+\s+\d+\s+){2}(\S+\s+){9}(\d+\s+){6}\S").match

# As bedtools getfasta, samtools faidx and seqkit sliding name them, perhaps then translated by
# seqkit translate -F.
_RANGE_NAME = re.compile(
    r"(?:.*::)?(?P<sequence>.+?)(?P<sliding>_sliding)?:(?P<first>\d{1,15})-(?P<last>\d{1,15})"
    r"(?:\((?P<strand>[-+])\))?(?:_frame=(?P<frame>-?[123]))?"
)
_FRAME_NAME = re.compile(r"(?P<sequence>.+)_frame=(?P<frame>-?[123])")
_EASEL_DESCRIPTION = re.compile(r"source=(\S+) coords=(\d{1,15})\.\.(\d{1,15})")
_GETORF_TITLE = re.compile(r"(\S+)_\d+ \[(\d{1,15}) - (\d{1,15})\]")
_LONGEST_NAME = 500


class _Origin(NamedTuple):
    """The stretch of the genome that a protein was translated from."""

    sequence: str
    start: int
    end: int
    strand: int
    skipped: int = 0  # bases before the first codon
    may_be_one_based: bool = False  # then `start` is as the name has it

    @property
    def length(self) -> int:
        return self.end - self.start - self.skipped


class _Domain(NamedTuple):
    origin: _Origin
    protein_length: int
    first: int  # amino acids, 1-based
    last: int
    score: float

    def counted_from(self, base: int) -> _Domain:
        """With the positions in the protein's name taken as 0-based or as 1-based."""
        if not self.origin.may_be_one_based:
            return self
        return self._replace(origin=self.origin._replace(start=self.origin.start - base))

    def interval(self) -> Interval:
        origin = self.origin
        before = origin.skipped + 3 * (self.first - 1)
        through = origin.skipped + 3 * self.last
        start = origin.start + before if origin.strand > 0 else origin.end - through
        end = start + through - before
        return Interval(origin.sequence, start, end, origin.strand, CODING, start % 3, self.score)


def read_domtblout(file: EvidenceFile) -> Iterator[Interval]:
    base = _decide_base(file)
    for domain in _domains(file):
        file.tally.records["protein domains"] += 1
        yield domain.counted_from(base).interval()


def _domains(file: EvidenceFile) -> Iterator[_Domain]:
    """hmmsearch names the protein first, and hmmscan fourth. `ali` counts its residues in both."""
    for line in file.records():
        fields = line.split(None, 22)
        require_columns(fields, 22, "domtblout")
        target, _, target_length, query, _, query_length = fields[:6]
        if origin := _find_origin(target, "".join(fields[22:]), file.reference):
            protein_length = whole_number(target_length)
        elif origin := _find_origin(query, "", file.reference):
            protein_length = whole_number(query_length)
        else:
            raise ValueError(
                f"neither {target} nor {query} says where in the genome it was translated from; "
                "translate with esl-translate or getorf, or name proteins like chr1:100-400(+)"
            )
        domain = _Domain(
            origin,
            protein_length,
            first=whole_number(fields[17]),
            last=whole_number(fields[18]),
            score=read_score(fields[13]),
        )
        if origin.may_be_one_based:
            _check_length(domain)
        yield domain


def _check_length(domain: _Domain) -> None:
    # A stop codon and a partial codon may have been dropped, or a partial one translated.
    codons = domain.origin.length // 3
    if domain.protein_length < codons - 2 or domain.last > codons + 1:
        raise ValueError(
            f"a protein of {domain.protein_length:,} amino acids is named for a stretch of "
            f"{domain.origin.length:,} bases; a spliced protein cannot be placed by its name"
        )


def _find_origin(name: str, description: str, reference: EvidenceGenome) -> _Origin | None:
    name = name[-_LONGEST_NAME:]
    found = _EASEL_DESCRIPTION.match(description) or _GETORF_TITLE.match(f"{name} {description}")
    if found:
        first = int(found[2])
        last = int(found[3])
        return _Origin(found[1], min(first, last) - 1, max(first, last), 1 if first < last else -1)

    found = _RANGE_NAME.fullmatch(name)
    if found and (found["strand"] or found["frame"]) and not reference.has(_unframed(name)):
        frame = int(found["frame"] or 1)
        is_one_based = bool(found["sliding"])
        return _Origin(
            found["sequence"],
            start=int(found["first"]) - is_one_based,
            end=int(found["last"]),
            strand=1 if (frame > 0) == (found["strand"] != "-") else -1,
            skipped=abs(frame) - 1,
            may_be_one_based=not is_one_based,
        )

    if found := _FRAME_NAME.fullmatch(name):
        frame = int(found["frame"])
        if frame < 0 and reference.lengths is None:
            raise ValueError(f"{name} is counted from its sequence's end; give the genome")
        # The length does not matter on a sequence that the genome lacks: it is left out.
        length = reference.length(found["sequence"]) or 2**52
        return _Origin(found["sequence"], 0, length, 1 if frame > 0 else -1, abs(frame) - 1)
    return None


def _unframed(name: str) -> str:
    return name.rpartition("_frame=")[0]


class _Agreement:
    """How well the proteins agree with their names, if those count from one base."""

    def __init__(self) -> None:
        self.stops = 0  # inside the domains
        self.whole_codons = 0  # stretches whose length is a multiple of 3
        self.right_lengths = 0  # proteins with as many amino acids as their stretch has codons

    def add(self, domain: _Domain, reference: EvidenceGenome) -> None:
        self.whole_codons += domain.origin.length % 3 == 0
        self.right_lengths += domain.origin.length // 3 == domain.protein_length
        sequence, start, end, strand, *_ = domain.interval()
        if strand > 0 and start < end and reference.can_read(sequence, end):
            self.stops += count_stops(reference.read(sequence, start, end))


def _decide_base(file: EvidenceFile) -> int:
    """Whether names like chr1:100-400(+) count from 0, as bedtools does, or from 1, as samtools."""
    from_zero = _Agreement()
    from_one = _Agreement()
    named = 0
    does_it_matter = False
    for domain in _domains(file):
        if not domain.origin.may_be_one_based:
            continue
        if domain.origin.start == 0:
            return 0
        named += 1
        # On the minus strand translation begins at the end, which is the same number either way.
        does_it_matter |= domain.origin.strand > 0
        from_zero.add(domain.counted_from(0), file.reference)
        from_one.add(domain.counted_from(1), file.reference)

    if not does_it_matter:
        return 0
    if from_zero.stops != from_one.stops:
        return int(from_one.stops < from_zero.stops)
    if named in (from_zero.whole_codons, from_one.whole_codons):
        return int(from_one.whole_codons == named)
    if from_zero.right_lengths != from_one.right_lengths:
        return int(from_one.right_lengths > from_zero.right_lengths)
    raise InputError(
        "nothing tells whether the positions in the proteins' names count from 0 or from 1; "
        "give the genome, or name stretches of whole codons",
        file.path,
    )
