"""Scoring predicted coding structures against a reference. Every level minds the strand."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from phylocrf.data.gene import Span, Transcript
from phylocrf.data.intervals import Intervals
from phylocrf.data.isoforms import group_by_gene
from phylocrf.data.region import Region, merge_regions
from phylocrf.genefinder.utrs.evaluation import UtrAccuracy

ERROR_CLASSES = (
    "missed",
    "start only",
    "5' end",
    "3' end",
    "inner intron",
    "both ends",
    "split",
    "merged",
    "extra",
)


@dataclass(frozen=True)
class Level:
    """The accuracy for one kind of item: bases, exons, genes or transcripts.

    :param found: How many items of the reference were predicted.
    :param wanted: How many items the reference has.
    :param right: How many predicted items are in the reference. It differs from `found` only for
        genes, where each predicted isoform counts.
    :param made: How many items were predicted.
    """

    found: int
    wanted: int
    right: int
    made: int

    @property
    def sensitivity(self) -> float:
        """The percentage of the reference that was predicted; 0 if the reference is empty."""
        return 100 * (self.found / max(self.wanted, 1))

    @property
    def precision(self) -> float:
        """The percentage of the prediction that is right; 0 if the prediction is empty."""
        return 100 * (self.right / max(self.made, 1))

    @property
    def f1(self) -> float:
        """The harmonic mean of sensitivity and precision, in percent."""
        total = self.sensitivity + self.precision
        return 2 * self.sensitivity * self.precision / total if total else 0.0

    def to_dict(self) -> dict[str, float]:
        """The figures as `phylocrf evaluate --json` prints them.

        :return: `sn`, `pr` and `f1` to one decimal, and `n`, the number in the reference.
        """
        return {
            "sn": round(self.sensitivity, 1),
            "pr": round(self.precision, 1),
            "f1": round(self.f1, 1),
            "n": self.wanted,
        }


@dataclass(frozen=True, repr=False)
class Accuracy:
    """What `evaluate` returns. Printing it gives a table.

    :param base: The accuracy for coding bases.
    :param exon: The accuracy for coding exons. One is right if both of its ends are.
    :param gene: The accuracy for whole coding structures. A reference gene is found if any of its
        isoforms is, and every predicted transcript counts for or against precision.
    :param errors: How many reference genes were not found, by class of error, and how many
        predictions are `extra`. None if the errors were not classified.
    :param transcript: The accuracy for distinct coding structures, each isoform by itself.
    :param utrs: That of the UTRs, or None if no right transcript has UTRs on both sides.
    """

    base: Level
    exon: Level
    gene: Level
    errors: Counter[str] | None = None
    transcript: Level | None = None
    utrs: UtrAccuracy | None = None

    @property
    def levels(self) -> dict[str, Level]:
        """By the names `base`, `exon`, `gene` and, if it was measured, `transcript`."""
        levels = {"base": self.base, "exon": self.exon, "gene": self.gene}
        return levels | ({"transcript": self.transcript} if self.transcript else {})

    def to_dict(self) -> dict[str, dict[str, float]]:
        """The figures as `phylocrf evaluate --json` prints them.

        :return: For each level's name, the result of `Level.to_dict`, and for `utrs` that of
            `UtrAccuracy.to_dict`.
        """
        figures = {name: level.to_dict() for name, level in self.levels.items()}
        return figures | ({"utrs": self.utrs.to_dict()} if self.utrs else {})

    def records(self) -> list[dict[str, str | float]]:
        """A row for each level, which `pandas.DataFrame` takes as it is.

        :return: Dictionaries of `level`; `sensitivity`, `precision` and `f1`, in percent and not
            rounded; and the counts `found`, `in_reference`, `right` and `predicted`.
        """
        return [
            {
                "level": name,
                "sensitivity": level.sensitivity,
                "precision": level.precision,
                "f1": level.f1,
                "found": level.found,
                "in_reference": level.wanted,
                "right": level.right,
                "predicted": level.made,
            }
            for name, level in self.levels.items()
        ]

    def __repr__(self) -> str:
        lines = ["level       sensitivity  precision     F1  in reference"]
        for name, level in self.levels.items():
            figures = f"{level.sensitivity:13.1f}{level.precision:11.1f}{level.f1:7.1f}"
            lines.append(f"{name:10}{figures}{level.wanted:14,}")
        return "\n".join(lines)

    def __str__(self) -> str:
        lines = [repr(self)]
        if self.utrs:
            lines += ["", str(self.utrs)]
        if self.errors:
            lines += ["", "wrong genes"]
            lines += [f"  {name:13}{count:7,}" for name, count in self.errors.items()]
        return "\n".join(lines)


class Structure(NamedTuple):
    """All that two transcripts must share to be the same."""

    sequence: str
    strand: str
    exons: tuple[Span, ...]

    @classmethod
    def of(cls, transcript: Transcript) -> Structure:
        return cls(transcript.sequence, transcript.strand, transcript.exons)

    def on_strand(self, start: int, end: int) -> Region:
        """A region that can overlap only those of the same strand."""
        return Region(self.strand + self.sequence, start, end)

    @property
    def extent(self) -> Region:
        start, _ = self.exons[0]
        _, end = self.exons[-1]
        return self.on_strand(start, end)

    @property
    def boundaries(self) -> list[int]:
        """The start codon, the splice sites and the stop codon, from 5' to 3'."""
        edges = [edge for exon in self.exons for edge in exon]
        return edges if self.strand == "+" else edges[::-1]


def compare(reference: Sequence[Transcript], prediction: Sequence[Transcript]) -> Accuracy:
    """The accuracy at each level, without the classes of errors."""
    true_genes = _genes(reference)
    true_structures = set().union(*true_genes)
    true_exons = _exons(true_structures)
    true_bases = _bases_covered(true_exons)

    predicted_genes = _genes(prediction)
    predicted_structures = set().union(*predicted_genes)
    predicted_exons = _exons(predicted_structures)
    predicted_bases = _bases_covered(predicted_exons)

    shared_bases = true_bases + predicted_bases - _bases_covered(true_exons | predicted_exons)
    shared_exons = len(true_exons & predicted_exons)
    shared_structures = len(true_structures & predicted_structures)
    return Accuracy(
        base=Level(found=shared_bases, wanted=true_bases, right=shared_bases, made=predicted_bases),
        exon=Level(
            found=shared_exons,
            wanted=len(true_exons),
            right=shared_exons,
            made=len(predicted_exons),
        ),
        gene=Level(
            found=sum(not gene.isdisjoint(predicted_structures) for gene in true_genes),
            wanted=len(true_genes),
            right=shared_structures,
            made=sum(len(gene) for gene in predicted_genes),
        ),
        transcript=Level(
            found=shared_structures,
            wanted=len(true_structures),
            right=shared_structures,
            made=len(predicted_structures),
        ),
    )


def classify_errors(
    reference: Sequence[Transcript], prediction: Sequence[Transcript]
) -> Counter[str]:
    """Put each reference gene that was not found in one class, and count the extra predictions.

    Two genes touch if their spans overlap on the same strand.
    """
    true_genes = _genes(reference)
    predicted = set(map(Structure.of, prediction))
    true_gene_numbers = Intervals(
        (isoform.extent, number) for number, gene in enumerate(true_genes) for isoform in gene
    )
    predictions = Intervals((structure.extent, structure) for structure in predicted)

    def genes_touched(structure: Structure) -> int:
        return len(set(true_gene_numbers.overlapping(structure.extent)))

    errors = Counter(dict.fromkeys(ERROR_CLASSES, 0))
    for gene in true_genes:
        if not gene.isdisjoint(predicted):
            continue
        longest = max(gene, key=lambda isoform: (isoform.extent.length, isoform))
        touching = predictions.overlapping(longest.extent)
        if not touching:
            errors["missed"] += 1
        elif any(genes_touched(structure) > 1 for structure in touching):
            errors["merged"] += 1
        elif len(merge_regions((structure.extent for structure in touching), within=-1)) > 1:
            errors["split"] += 1
        else:
            errors[_difference(longest, min(touching))] += 1
    errors["extra"] = sum(genes_touched(structure) == 0 for structure in predicted)
    return errors


def _genes(transcripts: Iterable[Transcript]) -> list[set[Structure]]:
    return [set(map(Structure.of, isoforms)) for isoforms in group_by_gene(transcripts)]


def _exons(structures: Iterable[Structure]) -> set[Region]:
    return {structure.on_strand(*exon) for structure in structures for exon in structure.exons}


def _bases_covered(exons: Iterable[Region]) -> int:
    return sum(region.length for region in merge_regions(exons))


def _difference(truth: Structure, predicted: Structure) -> str:
    true_start, *true_splices, true_stop = truth.boundaries
    start, *splices, stop = predicted.boundaries
    if stop != true_stop:
        return "3' end" if start == true_start else "both ends"
    if splices == true_splices:
        return "start only"
    return "inner intron" if start == true_start else "5' end"
