"""Protein-coding gene structures."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from phylocrf.data import checks
from phylocrf.data.alphabet import decode, reverse_complement
from phylocrf.data.errors import InputError
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.region import Region
lazy from phylocrf.io.sequences import read_bases

Span = tuple[int, int]  # start and end: 0-based, half-open

CODON_LENGTH = 3

_FLAG_TYPES = (bool, np.bool_)


@dataclass(frozen=True)
class Transcript:
    """One protein-coding transcript. Its `exons` are the coding part, stop codon included.

    The fields from `utrs` on play no part in comparing two transcripts.

    :param sequence: The name of the chromosome or scaffold.
    :param strand: `"+"` or `"-"`.
    :param exons: The start and end of each coding exon: 0-based, half-open, and from left to right
        on either strand.
    :param name: The transcript's ID.
    :param gene: The gene's ID, which isoforms share. Transcripts that have none are isoforms if
        they share coding bases.
    :param phase: The number of bases before the first whole codon: 0, 1 or 2.
    :param has_start: False if a predicted gene is cut off before its start codon.
    :param has_stop: False if a predicted gene is cut off before its stop codon.
    :param pseudo: Whether the annotation calls it a pseudogene.
    :param probability: The posterior probability of a predicted transcript. In a file that was
        read, whatever its score column holds.
    :param exon_probabilities: The posterior probability of each of `exons`, or empty.
    :param protein: The translation of a predicted transcript, or empty.
    :param utrs: The untranslated stretches of its exons, from left to right. Empty if unknown.
    :param mrna: The spliced bases of a predicted transcript, with any UTRs, or empty.
    :param support: Which of `"informants"`, `"reads"` and `"proteins"` bear a prediction out.
    :param in_repeat: Whether most of a prediction's coding bases lie in repeats.
    :raises InputError: If a value has the wrong type, or the exons are not in order.
    """

    sequence: str
    strand: str
    exons: tuple[Span, ...]
    name: str = ""
    gene: str = ""
    phase: int = 0
    has_start: bool = True
    has_stop: bool = True
    pseudo: bool = False
    probability: float | None = None
    exon_probabilities: tuple[float, ...] = ()
    protein: str = ""
    utrs: tuple[Span, ...] = field(default=(), compare=False)
    mrna: str = field(default="", compare=False, repr=False)
    support: tuple[str, ...] = field(default=(), compare=False)
    in_repeat: bool = field(default=False, compare=False)

    def __post_init__(self) -> None:
        for name in ("sequence", "name", "gene", "protein", "mrna"):
            checks.instance(name, getattr(self, name), str)
        for name in ("has_start", "has_stop", "pseudo", "in_repeat"):
            if not isinstance(getattr(self, name), _FLAG_TYPES):
                raise checks.refuse(name, "True or False", getattr(self, name))
        checks.choice("strand", self.strand, ("+", "-"))
        checks.whole_number("phase", self.phase, most=2)
        if self.probability is not None:
            checks.real_number("probability", self.probability)
        # Lists become tuples, so that equal transcripts compare and hash alike.
        object.__setattr__(self, "exons", _checked_exons(self.exons))
        scores = _checked_scores(self.exon_probabilities, len(self.exons))
        object.__setattr__(self, "exon_probabilities", scores)
        if self.support != ():
            object.__setattr__(self, "support", tuple(checks.names("support", self.support)))
        if self.utrs != ():
            object.__setattr__(self, "utrs", _checked_utrs(self.utrs, self.start, self.end))

    @property
    def start(self) -> int:
        """The leftmost coding position, 0-based."""
        return self.exons[0][0]

    @property
    def end(self) -> int:
        """The position after the rightmost coding base."""
        return self.exons[-1][1]

    @property
    def region(self) -> Region:
        """The stretch from `start` to `end`, introns included."""
        return Region(self.sequence, self.start, self.end)

    @property
    def introns(self) -> list[Span]:
        """The spans between the coding exons, from left to right."""
        return introns_between(self.exons)

    @property
    def five_prime_utr(self) -> tuple[Span, ...]:
        """Those of `utrs` that precede the start codon."""
        return self._utrs_on(left=self.strand == "+")

    @property
    def three_prime_utr(self) -> tuple[Span, ...]:
        """Those of `utrs` that follow the stop codon."""
        return self._utrs_on(left=self.strand == "-")

    @property
    def whole_exons(self) -> tuple[Span, ...]:
        """The exons with their untranslated parts, from left to right."""
        return merge_spans(self.exons + self.utrs) if self.utrs else self.exons

    @property
    def extent(self) -> Region:
        """As `region`, with the UTRs."""
        exons = self.whole_exons
        return Region(self.sequence, exons[0][0], exons[-1][1])

    @property
    def coding_length(self) -> int:
        """The number of bases in the coding exons."""
        return spliced_length(self.exons)

    @property
    def phases(self) -> list[int]:
        """For each exon, the bases from its 5' end to its first whole codon, as in GFF3."""
        direction = 1 if self.strand == "+" else -1
        phases = []
        bases_read = -self.phase
        for start, end in self.exons[::direction]:
            phases.append(-bases_read % CODON_LENGTH)
            bases_read += end - start
        return phases[::direction]

    @property
    def ends_on_whole_codon(self) -> bool:
        """Whether the last three bases are a codon of the reading frame."""
        return (self.coding_length - self.phase) % CODON_LENGTH == 0

    def coding_sequence(self, genome: Any) -> str:
        """The spliced coding sequence, from 5' to 3'.

        :param genome: The path of a FASTA file; the result of `open_alignment`; a mapping from
            sequence names to strings, Biopython records or anything else that can be sliced; or
            the bases of this transcript's sequence, as a string. The last FASTA file that was
            used stays open, so a loop over transcripts reads it once.
        :return: Upper-case letters, with N for an unknown or ambiguous base. The first whole codon
            starts at index `phase`.
        :raises InputError: If the genome is none of these, lacks the sequence, or is too short.
        """
        bases = read_bases(genome, self.region)
        return decode(self.shifted(-self.start).spliced(bases))

    def with_utrs(self, transcribed: Iterable[Span]) -> Transcript:
        """The same transcript with other UTRs.

        :param transcribed: Spans of its exons. Whatever lies beyond the coding part is UTR.
        :return: The copy.
        """
        start = self.start
        end = self.end
        merged = merge_spans((first, last) for first, last in transcribed if first < last)
        left = [(first, min(last, start)) for first, last in merged if first < start]
        right = [(max(first, end), last) for first, last in merged if last > end]
        return self._changed(utrs=(*left, *right))

    def named_by_position(self) -> Transcript:
        """The same transcript with IDs that depend on nothing but its place.

        :return: A copy whose `gene` is such as `chr1.g1001_2500p`: the sequence, the first and
            last base (1-based), and `p` or `m` for the strand. Its `name` adds `.t1`.
        """
        strand = "p" if self.strand == "+" else "m"
        gene = f"{self.sequence}.g{self.start + 1}_{self.end}{strand}"
        return self._changed(gene=gene, name=f"{gene}.t1")

    def shifted(self, by: int) -> Transcript:
        """The same transcript at another place on its sequence.

        :param by: How many bases to move it to the right. It may be negative.
        :return: The moved copy.
        :raises InputError: If `by` is not a whole number.
        """
        by = checks.whole_number("by", by, least=-(2**62))
        return self._changed(
            exons=tuple([(start + by, end + by) for start, end in self.exons]),
            utrs=tuple([(start + by, end + by) for start, end in self.utrs]),
        )

    def mirrored(self, length: int) -> Transcript:
        """The same transcript on the reverse complement of its sequence.

        :param length: The length of the sequence.
        :return: A copy on the other strand.
        :raises InputError: If `length` is not a whole number.
        """
        length = checks.whole_number("length", length)
        return self._changed(
            strand="-" if self.strand == "+" else "+",
            exons=tuple((length - end, length - start) for start, end in reversed(self.exons)),
            utrs=tuple((length - end, length - start) for start, end in reversed(self.utrs)),
            exon_probabilities=self.exon_probabilities[::-1],
        )

    def spliced(self, bases: np.ndarray) -> np.ndarray:
        """The coding sequence from 5' to 3', as base codes.

        :param bases: The codes of the sequence from position 0, such as a `Window`'s `target`.
        :return: The codes of the exons, reverse-complemented on the minus strand.
        :raises InputError: If `bases` is not one row of integers, or an exon lies outside it.
        """
        self._require_inside(bases)
        joined = np.concatenate([bases[start:end] for start, end in self.exons])
        return joined if self.strand == "+" else reverse_complement(joined)

    def with_next_codon(self) -> Transcript:
        """The same transcript, three bases longer at its 3' end."""
        exons = list(self.exons)
        if self.strand == "+":
            start, end = exons[-1]
            exons[-1] = (start, end + CODON_LENGTH)
        else:
            start, end = exons[0]
            exons[0] = (start - CODON_LENGTH, end)
        return self._changed(exons=tuple(exons)).with_utrs(self.utrs)

    def with_stop_codon(self, bases: np.ndarray, code: GeneticCode) -> Transcript:
        """Take in the stop codon that follows a CDS which was written without it.

        :param bases: The codes of the sequence from position 0, such as a `Window`'s `target`.
        :param code: The genetic code.
        :return: The longer transcript, or this one if it ends in a stop codon or none follows.
        :raises InputError: If `bases` is not one row of integers or `code` is no genetic code.
        """
        checks.instance("code", code, GeneticCode)
        _require_base_codes(bases)
        longer = self.with_next_codon()
        if not self.ends_on_whole_codon or longer.start < 0 or longer.end > len(bases):
            return self
        last_two = code.translate(longer.spliced(bases)[-2 * CODON_LENGTH :])
        return longer if last_two.endswith("*") and not last_two.startswith("*") else self

    def _utrs_on(self, *, left: bool) -> tuple[Span, ...]:
        return tuple(span for span in self.utrs if (span[0] < self.start) == left)

    def _changed(self, **fields: Any) -> Transcript:
        """A copy with values that are known to be valid. Prediction makes several for each gene."""
        changed = object.__new__(type(self))
        vars(changed).update(vars(self), **fields)
        return changed

    def _require_inside(self, bases: np.ndarray) -> None:
        _require_base_codes(bases)
        if self.start < 0 or self.end > len(bases):
            raise InputError(f"{self.region} does not lie within the {len(bases):,} bases given")


def checked_transcripts(name: str, value: Any) -> list[Transcript]:
    """The argument of a public call as a list of transcripts, each at a possible place."""
    if not isinstance(value, Iterable) or isinstance(value, str | bytes | np.ndarray):
        raise checks.refuse(name, "the path of an annotation, or transcripts", value)
    transcripts = [checks.instance(f"each item of {name}", item, Transcript) for item in value]
    for transcript in transcripts:
        if transcript.start < 0 or any(start == end for start, end in transcript.exons):
            raise InputError(f"{name} has an empty or negative exon among {transcript.exons}")
    return transcripts


def introns_between(exons: Iterable[Span]) -> list[Span]:
    return [(start, end) for (_, start), (end, _) in pairwise(exons)]


def spliced_length(spans: Iterable[Span]) -> int:
    return sum(end - start for start, end in spans)


def merge_spans(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Sort spans, and join those that overlap or touch."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            start, previous_end = merged.pop()
            end = max(end, previous_end)
        merged.append((start, end))
    return tuple(merged)


def _checked_exons(exons: Any, name: str = "exons") -> tuple[Span, ...]:
    """Negative positions pass, for a transcript may be shifted into a window that cuts it."""
    try:
        spans = tuple((operator.index(start), operator.index(end)) for start, end in exons)
    except TypeError, ValueError:
        raise checks.refuse(name, "pairs of whole numbers", exons) from None
    edges = [edge for span in spans for edge in span]
    if not edges or edges != sorted(edges):
        raise checks.refuse(name, "one or more (start, end) from left to right", exons)
    return spans


def _checked_utrs(utrs: Any, start: int, end: int) -> tuple[Span, ...]:
    spans = _checked_exons(utrs, "utrs") if checks.items("utrs", utrs) else ()
    if any(first < end and last > start for first, last in spans):
        raise checks.refuse("utrs", "outside the coding part", utrs)
    return spans


def _checked_scores(scores: Any, exon_count: int) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, scores))
        if len(numbers) in (0, exon_count):
            return numbers
    except TypeError, ValueError, OverflowError:
        pass
    raise checks.refuse("exon_probabilities", "empty, or a number for each exon", scores)


def _require_base_codes(bases: Any) -> None:
    if not (isinstance(bases, np.ndarray) and bases.ndim == 1 and bases.dtype.kind in "iu"):
        raise checks.refuse("bases", "one row of base codes (coding_sequence takes text)", bases)
