"""Scoring the UTRs of transcripts whose coding sequence is right."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from phylocrf.data.gene import Span, Transcript, introns_between

NEAR = 50  # bases; an end is right if it lies so near a true one


@dataclass(frozen=True)
class UtrAccuracy:
    """A transcript is judged if the reference has its coding sequence with both UTRs.

    :param five_prime: The percentage whose 5' end is within 50 bases of that of such a transcript.
    :param three_prime: The same for the 3' end.
    :param intron_f1: The F1 of the introns in UTRs, against the transcript that fits best.
    :param judged: How many were judged.
    """

    five_prime: float
    three_prime: float
    intron_f1: float
    judged: int

    def to_dict(self) -> dict[str, float]:
        """The figures as `phylocrf evaluate --json` prints them.

        :return: The percentages to one decimal, and `n`, the number that were judged.
        """
        return {
            "five_prime": round(self.five_prime, 1),
            "three_prime": round(self.three_prime, 1),
            "intron_f1": round(self.intron_f1, 1),
            "n": self.judged,
        }

    def __str__(self) -> str:
        return (
            f"UTRs of {self.judged:,} right transcripts\n"
            f"  5' end within {NEAR} bases {self.five_prime:6.1f}\n"
            f"  3' end within {NEAR} bases {self.three_prime:6.1f}\n"
            f"  intron F1              {self.intron_f1:6.1f}"
        )


def compare_utrs(
    reference: Sequence[Transcript], prediction: Sequence[Transcript]
) -> UtrAccuracy | None:
    known = defaultdict(list)
    for true in reference:
        if true.five_prime_utr and true.three_prime_utr:
            known[true.sequence, true.strand, true.exons].append(true)
    judged = [
        (predicted, truths)
        for predicted in prediction
        if (truths := known.get((predicted.sequence, predicted.strand, predicted.exons)))
    ]
    if not any(predicted.utrs for predicted, _ in judged):
        return None

    right_ends = [0, 0]
    shared_introns = 0
    all_introns = 0
    for predicted, truths in judged:
        for side, end in enumerate(_ends(predicted)):
            right_ends[side] += any(abs(end - _ends(true)[side]) <= NEAR for true in truths)
        ours = _utr_introns(predicted)
        theirs = min(map(_utr_introns, truths), key=lambda introns: len(introns ^ ours))
        shared_introns += len(ours & theirs)
        all_introns += len(ours) + len(theirs)
    five_prime, three_prime = (100 * count / len(judged) for count in right_ends)
    return UtrAccuracy(
        five_prime, three_prime, 200 * shared_introns / max(all_introns, 1), len(judged)
    )


def _ends(transcript: Transcript) -> tuple[int, int]:
    """The 5' and the 3' end."""
    _, start, end = transcript.extent
    return (start, end) if transcript.strand == "+" else (end, start)


def _utr_introns(transcript: Transcript) -> set[Span]:
    return set(introns_between(transcript.whole_exons)) - set(transcript.introns)
