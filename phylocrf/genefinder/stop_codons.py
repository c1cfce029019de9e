"""Giving their stop codons to the transcripts of a file that leaves them out of the CDS."""

from collections.abc import Sequence
from typing import NamedTuple

from phylocrf.data.gene import CODON_LENGTH, Transcript
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.io.genome import Genome


class _End(NamedTuple):
    """The 3' end of a transcript."""

    sequence: str
    strand: str
    position: int

    @classmethod
    def of(cls, transcript: Transcript) -> _End:
        position = transcript.end if transcript.strand == "+" else transcript.start
        return cls(transcript.sequence, transcript.strand, position)

    def one_codon_on(self) -> _End:
        step = CODON_LENGTH if self.strand == "+" else -CODON_LENGTH
        return self._replace(position=self.position + step)


def add_stops_from_genome(
    transcripts: Sequence[Transcript], genome: Genome, code: GeneticCode
) -> list[Transcript]:
    """Lengthen each transcript that does not end in a stop codon but is followed by one."""
    completed = []
    for transcript in transcripts:
        around = transcript.region.widened(CODON_LENGTH)
        around = around.clip(0, genome.lengths[transcript.sequence])
        local = transcript.shifted(-around.start).with_stop_codon(genome.target(around), code)
        completed.append(local.shifted(around.start))
    return completed


def add_stops_by_comparison(
    transcripts: Sequence[Transcript], others: Sequence[Transcript]
) -> list[Transcript]:
    """Lengthen the transcripts if more of them end one codon before one of `others` than with it.

    Two genes in one frame end at the same stop codon, so only a convention puts them a codon apart.
    """
    other_ends = set(map(_End.of, others))
    ends = set(map(_End.of, transcripts))
    short_ends = {end for end in ends - other_ends if end.one_codon_on() in other_ends}
    if len(short_ends) <= len(ends & other_ends):
        return list(transcripts)

    def lacks_stop(transcript: Transcript) -> bool:
        end = _End.of(transcript)
        could_have_one = transcript.has_stop and transcript.ends_on_whole_codon
        has_room = end.one_codon_on().position >= 0
        return end in short_ends or (could_have_one and has_room and end not in other_ends)

    return [
        transcript.with_next_codon() if lacks_stop(transcript) else transcript
        for transcript in transcripts
    ]
