"""Scoring predicted coding structures against a reference. Every level minds the strand."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from phylocrf.data.gene import Span, Transcript
from phylocrf.data.intervals import Intervals
from phylocrf.data.region import Region, merge_regions

Chain = tuple[str, str, tuple[Span, ...]]  # sequence, strand, exons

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
    found: int  # reference items that were predicted
    wanted: int
    right: int  # predicted items that are in the reference
    made: int

    @property
    def sensitivity(self) -> float:
        return 100 * (self.found / max(self.wanted, 1))

    @property
    def precision(self) -> float:
        return 100 * (self.right / max(self.made, 1))

    @property
    def f1(self) -> float:
        total = self.sensitivity + self.precision
        return 2 * self.sensitivity * self.precision / total if total else 0.0

    def to_dict(self) -> dict[str, float]:
        figures = {"sn": self.sensitivity, "pr": self.precision, "f1": self.f1}
        return {key: round(value, 1) for key, value in figures.items()} | {"n": self.wanted}


@dataclass(frozen=True)
class Accuracy:
    """In percent. A gene is found if any isoform is, and every predicted transcript counts."""

    base: Level
    exon: Level
    gene: Level
    errors: Counter[str] | None = None  # the genes that were not found, by class

    @property
    def levels(self) -> dict[str, Level]:
        return {"base": self.base, "exon": self.exon, "gene": self.gene}

    def to_dict(self) -> dict[str, dict[str, float]]:
        return {name: level.to_dict() for name, level in self.levels.items()}

    def __str__(self) -> str:
        lines = ["level  sensitivity  precision     F1  in reference"]
        for name, row in self.to_dict().items():
            lines.append(
                f"{name:5}{row['sn']:13.1f}{row['pr']:11.1f}{row['f1']:7.1f}{row['n']:14,}"
            )
        if self.errors:
            lines += [
                "",
                "wrong genes",
                *(f"  {name:13}{count:7,}" for name, count in self.errors.items()),
            ]
        return "\n".join(lines)


def compare(reference: Sequence[Transcript], prediction: Sequence[Transcript]) -> Accuracy:
    true_genes, made_genes = group_isoforms(reference), group_isoforms(prediction)
    true_chains, made_chains = set().union(*true_genes), set().union(*made_genes)
    true_exons, made_exons = _exons(true_chains), _exons(made_chains)
    true_bases, made_bases = _covered(true_exons), _covered(made_exons)
    bases = true_bases + made_bases - _covered(true_exons | made_exons)
    exons = len(true_exons & made_exons)
    genes = sum(not gene.isdisjoint(made_chains) for gene in true_genes)
    return Accuracy(
        Level(bases, true_bases, bases, made_bases),
        Level(exons, len(true_exons), exons, len(made_exons)),
        Level(genes, len(true_genes), len(true_chains & made_chains), sum(map(len, made_genes))),
    )


def chain_of(transcript: Transcript) -> Chain:
    return transcript.sequence, transcript.strand, transcript.exons


def group_isoforms(transcripts: Iterable[Transcript]) -> list[set[Chain]]:
    genes = defaultdict(set)
    for transcript in transcripts:
        genes[transcript.sequence, transcript.gene or chain_of(transcript)].add(
            chain_of(transcript)
        )
    return list(genes.values())


def _exons(chains: Iterable[Chain]) -> set[Region]:
    return {Region(strand + name, *exon) for name, strand, exons in chains for exon in exons}


def _covered(exons: Iterable[Region]) -> int:
    return sum(region.length for region in merge_regions(exons))


def classify_errors(
    reference: Sequence[Transcript], prediction: Sequence[Transcript]
) -> Counter[str]:
    """Put each reference gene that was not found in one class, and count the extra predictions.

    Two genes touch if their spans overlap on the same strand.
    """
    true_genes, made = group_isoforms(reference), set(map(chain_of, prediction))
    true_index = Intervals((_span(chain), n) for n, gene in enumerate(true_genes) for chain in gene)
    made_index = Intervals((_span(chain), chain) for chain in made)
    errors: Counter[str] = Counter()
    for gene in true_genes:
        if not gene.isdisjoint(made):
            continue
        chain = max(gene, key=lambda chain: (_span(chain).length, chain))
        touching = made_index.overlapping(_span(chain))
        if not touching:
            errors["missed"] += 1
        elif any(len(set(true_index.overlapping(_span(other)))) > 1 for other in touching):
            errors["merged"] += 1
        elif len(merge_regions(map(_span, touching), within=-1)) > 1:
            errors["split"] += 1
        else:
            errors[_difference(chain, min(touching))] += 1
    errors["extra"] = sum(not true_index.overlapping(_span(chain)) for chain in made)
    return Counter({name: errors[name] for name in ERROR_CLASSES})


def _span(chain: Chain) -> Region:
    name, strand, exons = chain
    return Region(strand + name, exons[0][0], exons[-1][1])


def _difference(truth: Chain, made: Chain) -> str:
    step = 1 if truth[1] == "+" else -1
    ours, theirs = ([end for exon in chain[2] for end in exon][::step] for chain in (truth, made))
    if ours[1:] == theirs[1:]:
        return "start only"
    same_start, same_stop = ours[0] == theirs[0], ours[-1] == theirs[-1]
    if same_start:
        return "inner intron" if same_stop else "3' end"
    return "5' end" if same_stop else "both ends"
